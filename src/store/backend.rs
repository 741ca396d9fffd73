//! The contract that both stores meet. `suite.rs` tests it against each.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::stream::BoxStream;
use jiff::Timestamp;

use super::{
    Batch, Count, CrawlName, Entry, Gathered, JobBackend, Lease, QueueSize, Result, ResultKey,
    RunId, Scan, State, Visit,
};

/// Moves batches and decides nothing: every rule of a run lives above this trait.
///
/// Each call may be cut short by a crash and made again. None needs a transaction over more than
/// one record. All but the first five need the crawl to have been [created](Self::create).
#[async_trait]
pub(crate) trait Backend: JobBackend + Send + Sync {
    /// The store's clock, which all workers share.
    async fn now(&self) -> Result<Timestamp>;

    /// Every crawl that has a state, sorted.
    async fn crawls(&self) -> Result<Vec<CrawlName>>;

    /// Fails if the crawl was stored in a newer format.
    async fn load_state(&self, crawl: &CrawlName) -> Result<Option<State>>;

    /// Makes whichever of the crawl's collections and indexes are missing, and migrates older ones.
    async fn create(&self, crawl: &CrawlName) -> Result<()>;

    /// Removes the crawl's collections and no others, except for what an application has added to
    /// them. Returns the names of those that existed.
    async fn remove(&self, crawl: &CrawlName) -> Result<Vec<String>>;

    /// Stores `state` only if the stored revision is the one before it, or none for revision 1.
    async fn swap_state(&self, crawl: &CrawlName, state: State) -> Result<bool>;

    /// Enqueues what was found, then records the visits, then removes the finished entries.
    ///
    /// An entry that its wave already has is left as it is, a visit does not replace one as recent,
    /// and only entries held by `lease` are removed. Returns, for each entry found, if it was new.
    async fn commit(&self, crawl: &CrawlName, lease: Lease, batch: Arc<Batch>)
    -> Result<Vec<bool>>;

    /// Leases up to `limit` free entries of these hosts, each host's oldest first.
    ///
    /// No entry goes to two holders. Fewer than `limit` come back only if no more are free.
    async fn claim(
        &self,
        crawl: &CrawlName,
        lease: Lease,
        wave: u32,
        hosts: Vec<String>,
        limit: usize,
    ) -> Result<Vec<Entry>>;

    /// Frees the entries of every holder up to `last` that is not in `keep`.
    async fn release(&self, crawl: &CrawlName, run: RunId, last: u32, keep: Vec<u32>)
    -> Result<()>;

    /// The lowest wave that has an entry, leased or free, as of one moment.
    async fn first_wave(&self, crawl: &CrawlName, run: RunId) -> Result<Option<u32>>;

    /// The hosts that have an entry in a wave, leased or free.
    async fn queued_hosts(&self, crawl: &CrawlName, run: RunId, wave: u32) -> Result<Vec<String>>;

    async fn queue_size(&self, crawl: &CrawlName, run: RunId) -> Result<QueueSize>;

    /// Removes the entries of `run` and of all before it, except those for a second look in `run`.
    async fn clear_queue(&self, crawl: &CrawlName, run: RunId) -> Result<()>;

    /// The stored visits of those `urls` that have one, whole and in any order.
    async fn visits(&self, crawl: &CrawlName, urls: Vec<String>) -> Result<Vec<Visit>> {
        self.load_visits(crawl, urls, usize::MAX).await
    }

    /// The same, but it may leave out the rest once the sum of [`Visit::estimate_content_size`]
    /// is over `size_limit`.
    async fn load_visits(
        &self,
        crawl: &CrawlName,
        urls: Vec<String>,
        size_limit: usize,
    ) -> Result<Vec<Visit>>;

    /// Visits in bounded memory and any order. Those of a later run count as made in `run`.
    fn scan(&self, crawl: &CrawlName, run: RunId, scan: Scan) -> BoxStream<'_, Result<Visit>>;

    /// Every URL that `run` has queued or visited. Some may come twice.
    fn urls(&self, crawl: &CrawlName, run: RunId) -> BoxStream<'_, Result<String>>;

    /// Counts the visits made in `run`.
    async fn count(&self, crawl: &CrawlName, run: RunId) -> Result<Vec<Count>>;

    /// Removes the visits made and the turns taken before `run`.
    async fn prune(&self, crawl: &CrawlName, run: RunId) -> Result<()>;

    /// Removes those visits of `urls` that were made before `run`.
    async fn remove_visits(&self, crawl: &CrawlName, run: RunId, urls: Vec<String>) -> Result<()>;

    /// Takes a turn at `host` if the last was at least `gap` ago, by the store's clock. Otherwise
    /// it returns how long that is to go.
    async fn take_turn(
        &self,
        crawl: &CrawlName,
        run: RunId,
        host: String,
        gap: Duration,
    ) -> Result<Option<Duration>>;

    /// Stores records in place of those of their keys, unless a later run has written these.
    async fn put_records(
        &self,
        crawl: &CrawlName,
        run: RunId,
        records: Vec<Gathered>,
    ) -> Result<()>;

    /// Removes records, unless a later run has written them.
    async fn drop_records(&self, crawl: &CrawlName, run: RunId, keys: Vec<String>) -> Result<()>;

    /// The memo of each record, in any order.
    fn memos(&self, crawl: &CrawlName) -> BoxStream<'_, Result<String>>;

    /// Every record in its order, in bounded memory.
    fn records(&self, crawl: &CrawlName) -> BoxStream<'_, Result<serde_json::Value>>;

    /// Stores what a run has come to, whole or not at all. Returns false, and leaves that in place,
    /// if the run has a result of this kind already.
    async fn save_result(&self, crawl: &CrawlName, key: ResultKey, bytes: Vec<u8>) -> Result<bool>;

    async fn load_result(&self, crawl: &CrawlName, key: ResultKey) -> Result<Option<Vec<u8>>>;

    /// The runs that have a result of this kind, the earliest first.
    async fn result_runs(&self, crawl: &CrawlName, kind: &'static str) -> Result<Vec<RunId>>;

    async fn drop_result(&self, crawl: &CrawlName, key: ResultKey) -> Result<()>;
}
