//! A process's time at a queue of jobs: it claims as many as it has slots for.
//!
//! After an eviction or a fault of the store it drops them all and joins again, as after a crash.

use std::convert::Infallible;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use jiff::SignedDuration;
use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::{Held, JobQueue, JobRecord};
use crate::queue::{Begin, Membership, QueueError, Result, Terms};
use crate::store::{Batch, JobPage, NewEntry};
use crate::task::unwind;

/// How often an idle process looks for the jobs that others have taken in.
const POLL: Duration = Duration::from_millis(250);

const PAUSE_AFTER_FAULT: Duration = Duration::from_secs(1);

/// What `status` shows where a crawl has its start URL.
const PURPOSE: &str = "the jobs of `serve`";

pub(crate) struct Shift<R> {
    queue: Arc<JobQueue<R>>,
    member: Membership,
}

impl<R: JobRecord> Shift<R> {
    pub(super) async fn begin(queue: Arc<JobQueue<R>>) -> Result<Self> {
        let terms = Terms {
            identity: None,
            scope: PURPOSE.into(),
            limits: String::new(),
            start: PURPOSE.into(),
            inspectors: Vec::new(),
            resume_within: SignedDuration::MAX,
            fresh: false,
            begin: Begin::Always,
        };
        let JobQueue { store, name, .. } = &*queue;
        if store
            .status(name)
            .await?
            .is_some_and(|crawl| !crawl.runs.is_empty() && crawl.start != PURPOSE)
        {
            return Err(QueueError::IsACrawl(name.clone()));
        }
        store.backend().create_jobs(name).await?;
        let (member, _) =
            Membership::join(store, name, &terms).await?.expect("these terms always give a run");
        *queue.lease.lock().unwrap_or_else(PoisonError::into_inner) = member.lease();
        let mut shift = Self { queue, member };
        shift.enqueue_open_jobs().await?;
        shift.catch_up().await.map(|()| shift)
    }

    /// Carries out jobs until it is cancelled. Those that it then holds pass to the next process.
    pub async fn run<F>(
        self,
        work: impl Fn(Held<R>) -> F + Clone + Send + 'static,
        on_fault: impl Fn(&QueueError),
        cancellation: &CancellationToken,
    ) where
        F: Future<Output = Result<Held<R>>> + Send + 'static,
    {
        let (queue, mut begun) = (self.queue.clone(), Ok(self));
        loop {
            let fault = match begun {
                Ok(mut shift) => {
                    match cancellation.run_until_cancelled(shift.work(work.clone())).await {
                        Some(Err(fault)) => fault,
                        // Should this fail, its leases run out by themselves.
                        None => return drop(shift.member.leave().await),
                    }
                }
                Err(fault) => fault,
            };
            on_fault(&fault);
            let again = async {
                sleep(PAUSE_AFTER_FAULT).await;
                Self::begin(queue.clone()).await
            };
            let Some(again) = cancellation.run_until_cancelled(again).await else { return };
            begun = again;
        }
    }

    async fn work<F>(
        &mut self,
        work: impl Fn(Held<R>) -> F + Clone + Send + 'static,
    ) -> Result<Infallible>
    where
        F: Future<Output = Result<Held<R>>> + Send + 'static,
    {
        let heartbeat = self.member.heartbeat();
        tokio::select! {
            fault = self.claim_jobs(work) => fault,
            never = heartbeat => match never {},
        }
    }

    async fn claim_jobs<F>(
        &mut self,
        work: impl Fn(Held<R>) -> F + Clone + Send + 'static,
    ) -> Result<Infallible>
    where
        F: Future<Output = Result<Held<R>>> + Send + 'static,
    {
        let (queue, mut jobs) = (self.queue.clone(), JoinSet::new());
        loop {
            if self.member.is_out_of_date() {
                self.catch_up().await?;
            }
            let own =
                std::mem::take(&mut *queue.own.lock().unwrap_or_else(PoisonError::into_inner));
            for lane in &queue.lanes {
                let mut entries =
                    Vec::from_iter(own.iter().filter(|entry| entry.host == lane.name).cloned());
                if let free @ 1.. = lane.slots.available_permits().saturating_sub(entries.len()) {
                    let (lease, lanes) = (self.member.lease(), vec![lane.name.into()]);
                    entries.extend(
                        queue.store.backend().claim(&queue.name, lease, 0, lanes, free).await?,
                    );
                }
                for entry in entries {
                    let slot = (lane.slots.clone(), lane.slots.clone().try_acquire_owned().ok());
                    jobs.spawn(Held::see_through(queue.clone(), entry, slot, work.clone()));
                }
            }
            tokio::select! {
                () = queue.news.notified() => {}
                () = sleep(POLL) => {}
                Some(ended) = jobs.join_next() => unwind(ended)?,
            }
            while let Some(ended) = jobs.try_join_next() {
                unwind(ended)?;
            }
        }
    }

    /// Frees the jobs of processes that are gone, and counts those of the others.
    async fn catch_up(&mut self) -> Result<()> {
        self.member.look_around().await?;
        let JobQueue { store, name, open, .. } = &*self.queue;
        let open = open.write().await;
        open.store(
            store.backend().queue_size(name, self.member.lease().run).await?.entries,
            Relaxed,
        );
        Ok(())
    }

    /// For those whose process died between their record and their entry.
    async fn enqueue_open_jobs(&self) -> Result<()> {
        // Their leases were under the number that it had before.
        self.queue.own.lock().unwrap_or_else(PoisonError::into_inner).clear();
        let mut page = JobPage { only_open: true, ..JobPage::below(i64::MAX, 1000) };
        loop {
            let jobs = self.queue.list(page).await?;
            let Some(last) = jobs.last() else { return Ok(()) };
            page.below = last.id;
            let found = jobs.iter().rev().map(|job| NewEntry { entry: job.entry(), leased: false });
            self.queue.commit(Batch { found: found.collect(), ..Batch::default() }).await?;
        }
    }
}

#[cfg(test)]
mod tests {
    /// `serve` rejects a stored queue that has another text.
    #[test]
    fn purpose_matches_format_1() {
        assert_eq!(super::PURPOSE, "the jobs of `serve`");
    }
}
