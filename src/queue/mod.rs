//! Runs, their phases, and the workers that hold leases in them.
//!
//! A crawl has one [`record`], changed only by compare-and-set through the [`ledger`]. A worker
//! joins a run on its [`Terms`], and holds its leases for as long as it is in the record.
//! [`Membership`] keeps it there, and frees the entries of those that have dropped out.
//! A service's `jobs` are leased in the same way.

#[cfg(feature = "serve")]
mod jobs;
mod ledger;
mod membership;
mod record;
mod status;
mod tally;
mod terms;
mod worker;

#[cfg(feature = "serve")]
pub(crate) use jobs::{Held, Job, JobQueue, JobRecord, Lane, Part, Shift, Taker};
pub(crate) use membership::Membership;
pub use record::{HealthIssue, Phase, Shortfall};
pub(crate) use record::{Move, Run};
pub use status::{CrawlStatus, RunStatus};
pub use tally::Tally;
pub(crate) use terms::{Begin, Joined, Terms};
pub use worker::WorkerStatus;

use crate::store::{CrawlName, StoreError};

/// Why a crawl cannot be worked on, or reset.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it all")]
pub enum QueueError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the crawl {name} is in use by process {} on {}", worker.process, worker.machine)]
    InUse { name: CrawlName, worker: WorkerStatus },
    #[error("the crawl {0} was reset while it ran")]
    Reset(CrawlName),
    #[error("the store has a crawl named {0}, and the jobs need that name; use another store")]
    IsACrawl(CrawlName),
    #[error("this worker was silent for too long, and its leases have passed to others")]
    Evicted,
}

type Result<T> = std::result::Result<T, QueueError>;
