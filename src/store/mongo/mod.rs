//! The shared store: MongoDB, with each crawl's collections under its name.

mod annotations;
mod connect;
mod documents;
mod errors;
mod jobs;
mod overflow;
mod ownership;
mod parts;
mod queue;
mod records;
mod results;
mod turns;
mod visits;
mod writes;

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use bson::{Document, doc};
use futures_util::stream::{self, BoxStream, StreamExt, TryStreamExt};
use futures_util::{TryFutureExt, try_join};
use jiff::Timestamp;
use mongodb::options::{
    Acknowledgment, CollectionOptions, CommitQuorum, CreateIndexOptions, FindOneOptions,
    IndexOptions, ReadConcern, ReadPreference, WriteConcern,
};
use mongodb::{Collection, Database, IndexModel};
use serde::de::DeserializeOwned;
use tokio::sync::OnceCell;

use super::{
    Backend, Batch, Count, CrawlName, Entry, FORMAT, Gathered, Lease, QueueSize, Result, ResultKey,
    RunId, Scan, State, StoreError, Visit,
};
pub(super) use connect::{connect, shut_down, without_secrets};
use ownership::{COLLECTIONS, restrict_to_own};

const QUEUE: &str = "queue";
const VISITED: &str = "visited";
const OVERFLOW: &str = "overflow";
const RECORDS: &str = "records";
const HOSTS: &str = "hosts";
const RESULTS: &str = "results";
const JOBS: &str = "jobs";
const STATE: &str = "state";

/// The `_id` of the one document in a state collection, which tells it from an application's own.
const STATE_ID: &str = "webtraverser";

/// URLs in one filter. At their longest, they still fit a command.
const URLS_PER_FILTER: usize = 400;

/// The server works on each command with one thread, so a large batch goes as several at once.
const COMMANDS_AT_ONCE: usize = 4;
const LEAST_PER_COMMAND: usize = 64;

/// How long a write waits for replication, unless the URI has `wtimeoutMS`. A worker that is stalled
/// for longer loses its leases in any case.
const WRITE_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, PartialEq)]
enum Topology {
    Standalone,
    ReplicaSet,
    Sharded,
}

pub(super) struct Mongo {
    database: Database,
    last_order: AtomicI64,
    write_concern: WriteConcern,
    topology: OnceCell<Topology>,
}

impl Mongo {
    pub fn new(database: Database) -> Self {
        let mut write_concern = database.write_concern().cloned().unwrap_or_default();
        write_concern.w.get_or_insert(Acknowledgment::Majority);
        write_concern.w_timeout.get_or_insert(WRITE_TIMEOUT);
        Self { database, last_order: AtomicI64::new(0), write_concern, topology: OnceCell::new() }
    }

    /// Whatever the caller's client prefers, leases cannot be read from a secondary that lags.
    /// Unless it asks otherwise, a write counts only once no restart or election can undo it.
    fn collection<T: Send + Sync>(&self, crawl: &CrawlName, suffix: &str) -> Collection<T> {
        let options = CollectionOptions::builder()
            .selection_criteria(Some(ReadPreference::Primary.into()))
            .write_concern(self.write_concern.clone())
            .build();
        self.database.collection_with_options(&crawl.collection(suffix), options)
    }

    fn plain(&self, crawl: &CrawlName, suffix: &str) -> Collection<Document> {
        self.collection(crawl, suffix)
    }

    async fn has_state(&self, crawl: &CrawlName) -> Result<bool> {
        Ok(self.plain(crawl, STATE).count_documents(doc! { "_id": STATE_ID }).await? > 0)
    }

    async fn hello(&self) -> Result<Document> {
        Ok(self.database.run_command(doc! { "hello": 1 }).await?)
    }

    async fn get_topology(&self) -> Result<Topology> {
        let detect = async || {
            let hello = self.hello().await?;
            Ok(match hello.get_str("msg") {
                Ok("isdbgrid") => Topology::Sharded,
                _ if hello.contains_key("setName") => Topology::ReplicaSet,
                _ => Topology::Standalone,
            })
        };
        self.topology.get_or_try_init(detect).await.copied()
    }

    /// Through `mongos`, a plain read sees each shard at a moment of its own.
    async fn at_one_moment(&self) -> Result<Option<ReadConcern>> {
        Ok((self.get_topology().await? == Topology::Sharded).then(ReadConcern::snapshot))
    }

    /// By default an index build waits, with no timeout, for every voting member that holds data.
    async fn create_indexes(
        &self,
        crawl: &CrawlName,
        suffix: &str,
        indexes: Vec<IndexModel>,
    ) -> Result<()> {
        let is_replicated = self.get_topology().await? != Topology::Standalone;
        let quorum = is_replicated.then_some(CommitQuorum::Nodes(1));
        let options = CreateIndexOptions::builder().commit_quorum(quorum).build();
        self.plain(crawl, suffix).create_indexes(indexes).with_options(options).await?;
        Ok(())
    }

    /// Finds only our documents.
    fn find<T>(
        &self,
        crawl: &CrawlName,
        suffix: &str,
        filter: Document,
        projection: Document,
    ) -> BoxStream<'static, Result<T>>
    where
        T: DeserializeOwned + Send + Sync + Unpin + 'static,
    {
        let (collection, filter) =
            (self.collection(crawl, suffix), restrict_to_own(suffix, filter));
        let cursor = async move { collection.find(filter).projection(projection).await };
        cursor.try_flatten_stream().err_into().boxed()
    }
}

/// Runs a command on each share of a batch, and returns what they give in the batch's order.
async fn in_shares<'a, T, R, F>(batch: &'a [T], command: impl Fn(&'a [T]) -> F) -> Result<Vec<R>>
where
    F: Future<Output = Result<R>>,
{
    let share = batch.len().div_ceil(COMMANDS_AT_ONCE).clamp(LEAST_PER_COMMAND, URLS_PER_FILTER);
    let commands: Vec<_> = batch.chunks(share).map(command).collect();
    stream::iter(commands).buffered(COMMANDS_AT_ONCE).try_collect().await
}

#[async_trait]
impl Backend for Mongo {
    async fn now(&self) -> Result<Timestamp> {
        let hello = self.hello().await?;
        Ok(Timestamp::from_millisecond(hello.get_datetime("localTime")?.timestamp_millis())
            .unwrap_or_default())
    }

    async fn crawls(&self) -> Result<Vec<CrawlName>> {
        let mut crawls = Vec::new();
        for collection in self.database.list_collection_names().await? {
            if let Some(Ok(crawl)) = collection.strip_suffix(&format!("_{STATE}")).map(str::parse)
                && self.has_state(&crawl).await?
            {
                crawls.push(crawl);
            }
        }
        crawls.sort();
        Ok(crawls)
    }

    async fn load_state(&self, crawl: &CrawlName) -> Result<Option<State>> {
        let Some(document) = self.plain(crawl, STATE).find_one(doc! { "_id": STATE_ID }).await?
        else {
            return Ok(None);
        };
        #[derive(serde::Deserialize)]
        struct Versioned {
            format: i64,
        }
        let Versioned { format: found } = bson::deserialize_from_document(document.clone())?;
        if found > FORMAT {
            return Err(StoreError::NewerFormat { place: format!("the crawl {crawl}"), found });
        }
        let value = bson::deserialize_from_document(document.get_document("state")?.clone())?;
        Ok(Some(State { revision: document.get_i64("revision")?, value }))
    }

    async fn create(&self, crawl: &CrawlName) -> Result<()> {
        if !self.has_state(crawl).await? {
            for (suffix, _) in COLLECTIONS.into_iter().filter(|(suffix, _)| *suffix != JOBS) {
                self.check_collection_is_free(crawl, suffix).await?;
            }
        }
        // The lease is in no index: changing an indexed field costs five times as much.
        let order =
            IndexModel::builder().keys(doc! { "run": 1, "wave": 1, "host": 1, "order": 1 }).build();
        let [faults, provisional] = ["reason", "provisional"].map(|field| {
            let sparse = IndexOptions::builder().sparse(true).build();
            IndexModel::builder().keys(doc! { field: 1 }).options(sparse).build()
        });
        let by_url = IndexModel::builder().keys(doc! { "url": 1 }).build();
        try_join!(
            self.create_indexes(crawl, QUEUE, vec![order]),
            self.create_indexes(crawl, VISITED, vec![faults, provisional, by_url])
        )?;
        Ok(())
    }

    async fn remove(&self, crawl: &CrawlName) -> Result<Vec<String>> {
        let existing = self.database.list_collection_names().await?;
        let is_crawl = self.has_state(crawl).await?;
        let mut dropped = Vec::new();
        // The state goes last, so that a removal that was cut short still shows as a crawl.
        for (suffix, _) in COLLECTIONS {
            if existing.contains(&crawl.collection(suffix))
                && self.remove_collection(crawl, suffix, is_crawl).await?
            {
                dropped.push(crawl.collection(suffix));
            }
        }
        Ok(dropped)
    }

    async fn swap_state(
        &self,
        crawl: &CrawlName,
        State { revision, value }: State,
    ) -> Result<bool> {
        let state = bson::serialize_to_document(&value)?;
        let document =
            doc! { "_id": STATE_ID, "format": FORMAT, "revision": revision, "state": state };
        let states = self.plain(crawl, STATE);
        if revision == 1 {
            return Ok(writes::insert_new(&states, &[document]).await?[0]);
        }
        Ok(states
            .update_one(
                doc! { "_id": STATE_ID, "revision": revision - 1 },
                doc! { "$set": document },
            )
            .await?
            .matched_count
            == 1)
    }

    async fn commit(
        &self,
        crawl: &CrawlName,
        lease: Lease,
        batch: Arc<Batch>,
    ) -> Result<Vec<bool>> {
        let inserted = self.enqueue(crawl, lease, &batch.found).await?;
        in_shares(&batch.visits, |visits| self.record(crawl, visits)).await?;
        in_shares(&batch.finished, |entries| self.dequeue(crawl, lease, entries)).await?;
        Ok(inserted)
    }

    async fn claim(
        &self,
        crawl: &CrawlName,
        lease: Lease,
        wave: u32,
        hosts: Vec<String>,
        limit: usize,
    ) -> Result<Vec<Entry>> {
        self.lease(crawl, lease, wave, hosts, limit).await
    }

    async fn release(
        &self,
        crawl: &CrawlName,
        run: RunId,
        last: u32,
        keep: Vec<u32>,
    ) -> Result<()> {
        let abandoned = doc! { "run": run.0, "lease": { "$lte": last, "$nin": keep } };
        self.plain(crawl, QUEUE).update_many(abandoned, doc! { "$set": { "lease": null } }).await?;
        Ok(())
    }

    async fn first_wave(&self, crawl: &CrawlName, run: RunId) -> Result<Option<u32>> {
        let first = self
            .collection::<Entry>(crawl, QUEUE)
            .find_one(doc! { "run": run.0 })
            .with_options(
                FindOneOptions::builder().read_concern(self.at_one_moment().await?).build(),
            )
            .sort(doc! { "wave": 1 })
            .await?;
        Ok(first.map(|entry| entry.wave))
    }

    async fn queued_hosts(&self, crawl: &CrawlName, run: RunId, wave: u32) -> Result<Vec<String>> {
        let hosts =
            self.plain(crawl, QUEUE).distinct("host", doc! { "run": run.0, "wave": wave }).await?;
        Ok(hosts.iter().filter_map(|host| host.as_str().map(String::from)).collect())
    }

    async fn queue_size(&self, crawl: &CrawlName, run: RunId) -> Result<QueueSize> {
        let queue = self.plain(crawl, QUEUE);
        let entries = queue.count_documents(doc! { "run": run.0 }).await?;
        let leased = queue.count_documents(doc! { "run": run.0, "lease": { "$ne": null } }).await?;
        Ok(QueueSize { entries, leased })
    }

    async fn clear_queue(&self, crawl: &CrawlName, run: RunId) -> Result<()> {
        let over =
            doc! { "$or": [{ "run": { "$lt": run.0 } }, { "run": run.0, "second_look": false }] };
        self.delete_own(crawl, QUEUE, over).await
    }

    async fn load_visits(
        &self,
        crawl: &CrawlName,
        urls: Vec<String>,
        size_limit: usize,
    ) -> Result<Vec<Visit>> {
        let size = &AtomicUsize::new(0);
        let find = |urls| async move {
            let mut found = self.find_visits(crawl, doc! { "_id": { "$in": urls } }, doc! {});
            let mut visits = Vec::new();
            while size.load(Ordering::Relaxed) <= size_limit
                && let Some(visit) = found.try_next().await?
            {
                size.fetch_add(visit.estimate_content_size(), Ordering::Relaxed);
                visits.push(visit);
            }
            Ok(visits)
        };
        Ok(in_shares(&urls, find).await?.into_iter().flatten().collect())
    }

    fn scan(&self, crawl: &CrawlName, run: RunId, scan: Scan) -> BoxStream<'_, Result<Visit>> {
        let of_run = doc! { "$gte": run.0 };
        let filter = match scan {
            Scan::Anchors | Scan::Links | Scan::Records | Scan::Bare => doc! { "run": of_run },
            Scan::Faults => doc! { "run": of_run, "reason": { "$exists": true } },
            Scan::Provisional => doc! { "run": of_run, "provisional": true },
            Scan::LeftBehind => doc! { "run": { "$lt": run.0 } },
        };
        self.find_visits(crawl, filter, documents::projection(scan))
    }

    fn urls(&self, crawl: &CrawlName, run: RunId) -> BoxStream<'_, Result<String>> {
        #[derive(serde::Deserialize)]
        struct OnlyUrl {
            url: String,
        }
        let of =
            |suffix| self.find(crawl, suffix, doc! { "run": run.0 }, doc! { "_id": 0, "url": 1 });
        of(QUEUE).chain(of(VISITED)).map_ok(|OnlyUrl { url }| url).boxed()
    }

    async fn count(&self, crawl: &CrawlName, run: RunId) -> Result<Vec<Count>> {
        let pipeline = [
            doc! { "$match": restrict_to_own(VISITED, doc! { "run": run.0 }) },
            doc! { "$group": { "_id": { "verdict": "$verdict", "source": "$source" }, "visits": { "$sum": 1 } } },
            doc! { "$set": { "verdict": "$_id.verdict", "source": "$_id.source" } },
        ];
        Ok(self.plain(crawl, VISITED).aggregate(pipeline).with_type().await?.try_collect().await?)
    }

    async fn prune(&self, crawl: &CrawlName, run: RunId) -> Result<()> {
        for suffix in [VISITED, OVERFLOW, HOSTS] {
            self.delete_own(crawl, suffix, doc! { "run": { "$lt": run.0 } }).await?;
        }
        Ok(())
    }

    async fn remove_visits(&self, crawl: &CrawlName, run: RunId, urls: Vec<String>) -> Result<()> {
        for urls in urls.chunks(URLS_PER_FILTER) {
            let outdated = doc! { "_id": { "$in": urls }, "run": { "$lt": run.0 } };
            self.delete_own(crawl, VISITED, outdated).await?;
        }
        Ok(())
    }

    async fn take_turn(
        &self,
        crawl: &CrawlName,
        run: RunId,
        host: String,
        gap: Duration,
    ) -> Result<Option<Duration>> {
        turns::take(&self.plain(crawl, HOSTS), run, &host, gap).await
    }

    async fn put_records(
        &self,
        crawl: &CrawlName,
        run: RunId,
        records: Vec<Gathered>,
    ) -> Result<()> {
        // Only a crawl that has records gets the collection.
        let order = IndexModel::builder().keys(doc! { "_order": 1, "_id": 1 }).build();
        self.create_indexes(crawl, RECORDS, vec![order]).await?;
        records::put(&self.plain(crawl, RECORDS), run, &records).await
    }

    async fn drop_records(&self, crawl: &CrawlName, run: RunId, keys: Vec<String>) -> Result<()> {
        let outdated = doc! { "_id": { "$in": keys }, "_run": { "$lte": run.0 } };
        self.delete_own(crawl, RECORDS, outdated).await
    }

    fn memos(&self, crawl: &CrawlName) -> BoxStream<'_, Result<String>> {
        self.find(crawl, RECORDS, doc! {}, doc! { "_memo": 1 })
            .map_ok(|records::Memo { _memo }| _memo)
            .boxed()
    }

    fn records(&self, crawl: &CrawlName) -> BoxStream<'_, Result<serde_json::Value>> {
        records::in_order(self.collection(crawl, RECORDS))
    }

    async fn save_result(&self, crawl: &CrawlName, key: ResultKey, bytes: Vec<u8>) -> Result<bool> {
        results::save(&self.plain(crawl, RESULTS), key, &bytes).await
    }

    async fn load_result(&self, crawl: &CrawlName, key: ResultKey) -> Result<Option<Vec<u8>>> {
        results::load(&self.plain(crawl, RESULTS), key).await
    }

    async fn result_runs(&self, crawl: &CrawlName, kind: &'static str) -> Result<Vec<RunId>> {
        results::runs(&self.plain(crawl, RESULTS), kind).await
    }

    async fn drop_result(&self, crawl: &CrawlName, key: ResultKey) -> Result<()> {
        results::remove(&self.plain(crawl, RESULTS), key).await
    }
}
