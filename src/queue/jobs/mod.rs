//! A service's jobs, on the leases of a crawl whose one run never closes.
//!
//! A job has a record, and while it is open an entry that names it. The record is written first and
//! closed first, so the entries can always be made again from the records.

mod held;
mod shift;

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::{Notify, RwLock, Semaphore};

use crate::store::{
    self, Batch, CrawlName, Entry, JobPage, Lease, NewEntry, Patience, ResultKey, Role, RunId,
    Store, StoredJob,
};
pub(crate) use held::Held;
pub(crate) use shift::Shift;

/// What a service keeps of a job.
pub(crate) trait JobRecord: Serialize + DeserializeOwned + Send + Sync + 'static {
    /// Jobs that need the same kind of slot, and wait in line for that.
    fn lane(&self) -> &'static str;
}

pub(crate) struct Job<R> {
    pub id: i64,
    pub record: R,
    revision: i64,
    is_open: bool,
}

/// The large parts of a job, which are stored once, beside its record.
#[derive(Clone, Copy)]
pub(crate) enum Part {
    Input,
    Output,
}

/// Who is to carry a job out.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Taker {
    /// The first process to have a slot, in its turn.
    Any,
    /// This one, ahead of the line, unless it dies.
    Me,
}

pub(crate) struct Lane {
    name: &'static str,
    slots: Arc<Semaphore>,
}

impl Lane {
    /// This process works on at most `slots` of its jobs at once.
    pub fn new(name: &'static str, slots: usize) -> Self {
        Self { name, slots: Arc::new(Semaphore::new(slots)) }
    }
}

pub(crate) struct JobQueue<R> {
    store: Store,
    name: CrawlName,
    lanes: Vec<Lane>,
    limit: u64,
    /// This process's latest.
    lease: Mutex<Lease>,
    /// The open jobs of all processes. Whoever adds or ends one shares the lock, which a recount takes alone.
    open: RwLock<AtomicU64>,
    /// Entries that were made already leased to this process.
    own: Mutex<Vec<Entry>>,
    /// There may be a job to take, or a slot to take one with.
    news: Notify,
    /// A job of this process has been written.
    pub changes: Notify,
    record: PhantomData<R>,
}

impl<R: JobRecord> JobQueue<R> {
    /// Joins the processes that work on the queue. It holds at most `limit` open jobs.
    pub async fn open(
        store: &Store,
        name: &str,
        lanes: Vec<Lane>,
        limit: u64,
    ) -> super::Result<(Arc<Self>, Shift<R>)> {
        let queue = Arc::new(Self {
            store: store.clone(),
            name: name.parse().expect("a queue's name is a valid one"),
            lanes,
            limit,
            lease: Mutex::new(Lease { run: RunId::default(), holder: 0 }),
            open: RwLock::default(),
            own: Mutex::default(),
            news: Notify::new(),
            changes: Notify::new(),
            record: PhantomData,
        });
        Ok((queue.clone(), Shift::begin(queue).await?))
    }

    /// When this returns a job, that is stored. `None` if the queue is full.
    pub async fn submit(
        self: &Arc<Self>,
        record: R,
        input: Option<Vec<u8>>,
        taker: Taker,
    ) -> store::Result<Option<Job<R>>> {
        let queue = self.clone();
        // A client that hangs up must not leave half of a job.
        let submitted = tokio::spawn(async move {
            let open = queue.open.read().await;
            if open
                .try_update(Relaxed, Relaxed, |open| (open < queue.limit).then_some(open + 1))
                .is_err()
            {
                return Ok(None);
            }
            queue.add(record, input, taker).await.map(Some)
        });
        crate::task::unwind(submitted.await)
    }

    async fn add(&self, record: R, input: Option<Vec<u8>>, taker: Taker) -> store::Result<Job<R>> {
        let id = self.store.backend().next_job_id(&self.name).await?;
        if let Some(input) = input {
            self.keep(id, Part::Input, input).await?;
        }
        let mut job = Job { id, record, revision: 0, is_open: true };
        self.put(&mut job).await?;
        let new = [NewEntry { entry: job.entry(), leased: taker == Taker::Me }];
        let is_new = self.commit(Batch { found: new.into(), ..Batch::default() }).await?[0];
        if is_new && taker == Taker::Me {
            self.own.lock().unwrap_or_else(PoisonError::into_inner).push(job.entry());
        }
        self.news.notify_one();
        Ok(job)
    }

    pub async fn get(&self, id: i64) -> store::Result<Option<Job<R>>> {
        Ok(self
            .list(JobPage::below(id.saturating_add(1), 1))
            .await?
            .pop()
            .filter(|job| job.id == id))
    }

    pub async fn list(&self, page: JobPage) -> store::Result<Vec<Job<R>>> {
        let stored = Patience::retry(|| self.store.backend().jobs(&self.name, page)).await?;
        let job = |StoredJob { id, revision, is_open, record }| {
            Ok(Job { id, record: serde_json::from_value(record)?, revision, is_open })
        };
        stored.into_iter().map(job).collect()
    }

    /// The first bytes that are kept for a part stand.
    pub async fn keep(&self, id: i64, part: Part, bytes: Vec<u8>) -> store::Result<()> {
        self.store.backend().save_result(&self.name, part.key(id), bytes).await.map(drop)
    }

    pub async fn part(&self, id: i64, part: Part) -> store::Result<Option<Vec<u8>>> {
        self.store.backend().load_result(&self.name, part.key(id)).await
    }

    /// Returns false if another process has written it in the meantime.
    async fn put(&self, job: &mut Job<R>) -> store::Result<bool> {
        job.revision += 1;
        let Job { id, revision, is_open, .. } = *job;
        let stored =
            StoredJob { id, revision, is_open, record: serde_json::to_value(&job.record)? };
        self.store.backend().put_job(&self.name, stored).await
    }

    async fn commit(&self, batch: Batch) -> store::Result<Vec<bool>> {
        let lease = *self.lease.lock().unwrap_or_else(PoisonError::into_inner);
        self.store.backend().commit(&self.name, lease, batch.into()).await
    }
}

impl<R: JobRecord> Job<R> {
    fn entry(&self) -> Entry {
        let (url, host) = (self.id.to_string(), self.record.lane().into());
        Entry {
            url,
            host,
            from: None,
            depth: 0,
            wave: 0,
            role: Role::Link,
            second_look: false,
            charset: None,
        }
    }
}

impl Part {
    fn key(self, id: i64) -> ResultKey {
        ResultKey { kind: ["input", "output"][self as usize], run: RunId(id) }
    }
}
