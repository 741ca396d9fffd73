//! A job that this process has leased.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{Job, JobQueue, JobRecord, Part};
use crate::queue::{QueueError, Result};
use crate::store::{Batch, Entry};

pub(crate) struct Held<R> {
    pub job: Job<R>,
    pub queue: Arc<JobQueue<R>>,
    slots: Arc<Semaphore>,
    slot: Option<OwnedSemaphorePermit>,
}

impl<R: JobRecord> Held<R> {
    /// Has `work` do what is left of the entry's job, and then closes that.
    pub(super) async fn see_through<F: Future<Output = Result<Self>>>(
        queue: Arc<JobQueue<R>>,
        entry: Entry,
        (slots, slot): (Arc<Semaphore>, Option<OwnedSemaphorePermit>),
        work: impl FnOnce(Self) -> F,
    ) -> Result<()> {
        let job = queue.get(entry.url.parse().unwrap_or_default()).await?;
        if let Some(job) = job.filter(|job| job.is_open) {
            let mut held = work(Self { job, queue: queue.clone(), slots, slot }).await?;
            if held.job.is_open {
                held.close().await?;
            }
        }
        let open = queue.open.read().await;
        queue.commit(Batch { finished: vec![entry], ..Batch::default() }).await?;
        open.try_update(Relaxed, Relaxed, |open| open.checked_sub(1)).ok();
        Ok(())
    }

    /// Waits for a slot of its lane, unless it has one.
    pub async fn take_slot(&mut self) {
        if self.slot.is_none() {
            self.slot = self.slots.clone().acquire_owned().await.ok();
        }
    }

    /// A job that only waits keeps its lease, and holds up no other.
    pub fn give_up_slot(&mut self) {
        self.slot = None;
        self.queue.news.notify_one();
    }

    /// Writes its record.
    pub async fn save(&mut self) -> Result<()> {
        let is_written = self.queue.put(&mut self.job).await?;
        self.queue.changes.notify_waiters();
        if is_written { Ok(()) } else { Err(QueueError::Evicted) }
    }

    /// Writes its record for the last time.
    pub async fn close(&mut self) -> Result<()> {
        self.job.is_open = false;
        self.save().await
    }

    /// For when its input is needed no more.
    pub async fn drop_input(&self) -> Result<()> {
        let (queue, key) = (&self.queue, Part::Input.key(self.job.id));
        Ok(queue.store.backend().drop_result(&queue.name, key).await?)
    }
}
