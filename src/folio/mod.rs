//! Reports the bad URLs in a FOLIO library catalogue.
//!
//! ```no_run
//! use webtraverser::CancellationToken;
//! use webtraverser::folio::{self, Event, Properties};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let mut settings = Properties::parse(&std::fs::read("folio.properties")?, None)?.settings;
//! settings.output_dir = "results".into();
//! let tell = |event: Event<'_>| {
//!     if let Event::Written { path, rows, .. } = event {
//!         println!("{}: {rows} rows", path.display());
//!     }
//! };
//! let tally = folio::run(&settings, tell, &CancellationToken::new()).await?;
//! println!("{tally}");
//! # Ok(())
//! # }
//! ```

// The `catalogue` is read as fast as FOLIO gives it, into a `ledger` on disk. The `rota` hands each
// host's URLs to the driver that `check` has. The `run` owns both, and writes a `batch` when all
// of its URLs have their `finding`.
mod batch;
mod catalogue;
mod earlier_rows;
mod finding;
mod ini;
mod ledger;
mod properties;
mod rota;
mod run;
mod scratch;
mod settings;
mod tally;
mod values;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::FetchError;
use crate::check::{CheckError, Wait};
pub use properties::{PASSWORD_VARIABLE, Properties, PropertiesError};
pub use run::run;
pub use settings::Settings;
pub use tally::{Skip, Tally};

/// Why a run could not end. What it has done is kept for the next. No message holds a secret.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it all")]
pub enum FolioError {
    #[error("the end offset must be above the start offset")]
    Offsets,
    #[error(transparent)]
    Check(#[from] CheckError),
    #[error(transparent)]
    Fetch(#[from] FetchError),
    #[error(
        "FOLIO refused the login of {username} ({cause}); check `username` and `password` before you try again, as five failures block the account"
    )]
    LoginRefused { username: String, cause: String },
    #[error("{route} at FOLIO failed: {cause}")]
    Call { route: &'static str, cause: String },
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("another run with this start offset is at work on {}", .0.display())]
    InUse(PathBuf),
    #[error("cannot keep the run's progress: {0}")]
    Progress(String),
    #[error("the network seems to be down")]
    NetworkDown,
    #[error("interrupted")]
    Cancelled,
}

impl FolioError {
    fn file(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::File { path: path.into(), cause }
    }
}

impl From<rusqlite::Error> for FolioError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Progress(error.to_string())
    }
}

type Result<T> = std::result::Result<T, FolioError>;

/// What a run tells of as it goes.
#[derive(Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the variants say what their fields are")]
pub enum Event<'a> {
    /// An unfinished run goes on.
    Resumed { begun: Timestamp },
    /// The unfinished run had other settings or ids. All is done again, but for the URLs that worked.
    ReadingAgain,
    /// The search for instance ids begins, which may take minutes.
    Searching,
    /// The ids of an earlier search are used.
    ReusingIds { path: &'a Path, count: u64 },
    /// A call to FOLIO will be repeated.
    Retrying { error: &'a FolioError, pause: Duration },
    /// No more records can be read. Those that were are still tested, and then the run fails.
    ReadingFailed(&'a FolioError),
    /// All records have been read, and this host has the most URLs still to test.
    Read { longest_wait: Option<&'a Wait> },
    /// A URL has its code. One that is not 200 has a cause. Secrets are redacted in both.
    Tested { url: &'a str, code: i16, cause: Option<&'a str> },
    /// A batch's file is complete.
    Written { path: &'a Path, rows: u64, tally: &'a Tally },
    /// A file just written has this many rows of an earlier run, whose links this run did not test.
    RowsKept { path: &'a Path, count: u64 },
    /// A batch's file from an earlier run is left unchanged, because no link could be tested.
    FileKept { path: &'a Path },
    /// These result files are from an earlier run, and are left as they are.
    Leftovers(&'a [PathBuf]),
    /// The counts so far, ten times a second.
    Progress(&'a Tally),
}

type Observer = Arc<dyn Fn(Event<'_>) + Send + Sync>;
