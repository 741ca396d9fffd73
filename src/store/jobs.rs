//! The contract for the records of a service's jobs. Their queue is that of a crawl.

use async_trait::async_trait;

use super::{CrawlName, Result};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct StoredJob {
    /// From 1.
    pub id: i64,
    /// Counts its writes, from 1.
    pub revision: i64,
    /// Something is still to be done for it.
    pub is_open: bool,
    /// An object, of which the store understands nothing.
    pub record: serde_json::Value,
}

/// Which jobs to read, the highest id first.
#[derive(Clone, Copy)]
pub(crate) struct JobPage {
    pub below: i64,
    pub skip: u32,
    pub limit: u32,
    pub only_open: bool,
}

impl JobPage {
    pub fn below(below: i64, limit: u32) -> Self {
        Self { below, skip: 0, limit, only_open: false }
    }
}

/// [`Backend::remove`](super::Backend::remove) drops them with their queue.
#[async_trait]
pub(crate) trait JobBackend {
    /// Makes whatever is missing for the other calls.
    async fn create_jobs(&self, queue: &CrawlName) -> Result<()>;

    /// An id that is higher than all before it. No job has it until it is put.
    async fn next_job_id(&self, queue: &CrawlName) -> Result<i64>;

    /// Stores `job` only if the stored revision is the one before it, or none for revision 1.
    async fn put_job(&self, queue: &CrawlName, job: StoredJob) -> Result<bool>;

    /// The page's `limit` is at least 1.
    async fn jobs(&self, queue: &CrawlName, page: JobPage) -> Result<Vec<StoredJob>>;
}
