//! Crawls a site recursively, keeps its queue and visited URLs in a database, and runs your
//! inspectors on each page.
//!
//! ```no_run
//! use webtraverser::scraper::Selector;
//! use webtraverser::{Page, Traverser};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), webtraverser::Error> {
//! let traverser = Traverser::builder(["https://example.org/"])
//!     .max_total_links(1000)
//!     .inspect(|page: Page| async move {
//!         let headings = Selector::parse("h1").unwrap();
//!         for heading in page.dom().select(&headings) {
//!             page.emit(heading.text().collect::<String>())?;
//!         }
//!         Ok(())
//!     })
//!     .build()
//!     .await?;
//! let summary = traverser.start().await?;
//! println!("visited {} URLs", summary.tally.visited);
//! # Ok(())
//! # }
//! ```
//!
//! Start at [`Traverser`] and [`TraverserBuilder`]. [`Store`] chooses between SQLite and MongoDB,
//! and [`Traverser::audit`] finds a site's broken links. A [`Schedule`] repeats either.
//! A [`Checker`] checks lists of URLs, and [`folio`] those of a library catalogue.
//! [`capture`] opens pages in a browser, and [`serve`] offers that and checks over HTTP.
//!
//! Those two need the Cargo features `browser` and `serve`. The default, `cli`, has both and the
//! command line, so a library that wants none of them sets `default-features = false`.

#![cfg_attr(
    not(feature = "serve"),
    allow(
        dead_code,
        unused_imports,
        reason = "the lower layers have parts that only those features call"
    )
)]

mod admission;
mod api;
mod audit;
pub mod capture;
pub mod check;
mod classify;
mod events;
mod extract;
mod fetch;
mod finalize;
pub mod folio;
mod gather;
mod inspect;
mod json_size;
mod link;
mod notify;
mod queue;
mod redact;
pub mod report;
mod schedule;
#[cfg(feature = "serve")]
pub mod serve;
mod store;
mod task;
mod text;
mod traverse;
mod words;

pub use admission::{OffSite, ScopeSettings};
pub use async_trait::async_trait;
pub use audit::{AuditRun, Background, Coverage, FailOn, Finding, Referrer, Report};
pub use check::{Checker, check_urls};
pub use extract::dom::LimitError;
pub use fetch::{
    FetchError, FetchSettings, Folder, InvalidStatusCodes, StatusCodes, parse_duration, parse_proxy,
};
pub use finalize::{Ending, Publication};
pub use gather::{Changes, EventName, Harvest, PageNote};
pub use inspect::{Dom, Events, Exec, InspectError, Inspector, InvalidSelect, Page, Select};
pub use link::{Outcome, Problem, Reason, Redirect, SkipCounts, SkipReason, Trap, Verdict};
pub use notify::{NoticeFormat, Notifier, NotifyError};
pub use queue::{
    CrawlStatus, HealthIssue, Phase, QueueError, RunStatus, Shortfall, Tally, WorkerStatus,
};
pub use redact::redact_secrets;
pub use schedule::{Schedule, Timetable, TimetableError};
pub use store::{
    Change, CrawlName, Draft, InvalidName, Note, NoteKind, Source, Store, StoreError, Visit,
};
pub use text::{InvalidText, decode_text};
pub use tokio_util::sync::CancellationToken;
pub use traverse::{
    Error, Event, Preset, Record, Settings, Summary, Traverser, TraverserBuilder, parse_start_url,
};
// The crates whose types appear in the interface, in the versions that it is built with.
pub use {
    bytes, futures_util, ipnet, jiff, mongodb, regex, reqwest::header, scraper, serde_json, url,
};

/// Makes a property test give the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        rng_seed,
        cases: 1000,
        failure_persistence: None,
        ..Default::default()
    }
}

/// Compiles the manual's examples.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/library.md")]
#[doc = include_str!("../docs/lists.md")]
struct Manual;
