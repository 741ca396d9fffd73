//! One worker's place in a run.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::ledger::Ledger;
use super::record::{Phase, Record, Run};
use super::worker::Presence;
use super::{Begin, Joined, QueueError, Result, Tally, Terms};
use crate::store::{self, CrawlName, Lease, Patience, Store};

/// How often leases are renewed: many times within their life.
const HEARTBEAT: Duration = Duration::from_secs(2);

/// For how long a busy worker goes by what it last read of the run.
const NEWS_WITHIN: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub(crate) struct Membership {
    store: Store,
    name: CrawlName,
    presence: Arc<Presence>,
    holder: u32,
    /// The run as it was last read.
    run: Run,
    last_look: Instant,
    /// How many of the run's workers had left it when their entries were last freed.
    departed: usize,
    /// The run's visits as of this worker's joining, and its own since.
    pub so_far: Tally,
    pub patience: Patience,
}

impl Membership {
    pub async fn join(
        store: &Store,
        name: &CrawlName,
        terms: &Terms,
    ) -> Result<Option<(Self, Joined)>> {
        Patience::retry(|| Self::try_join(store, name, terms)).await?
    }

    async fn try_join(
        store: &Store,
        name: &CrawlName,
        terms: &Terms,
    ) -> store::Result<Result<Option<(Self, Joined)>>> {
        let (ledger, backend) = (Ledger { store, name }, store.backend());
        // Refuses a newer format before anything is written.
        let runs = ledger.read().await?.unwrap_or_default().runs;
        backend.create(name).await?;
        let mut so_far = Tally::default();
        if let Some(run) = runs.first().filter(|run| run.phase != Phase::Closed) {
            so_far = Tally::of(backend.count(name, run.id).await?);
        }
        let now = backend.now().await?;
        let presence = Arc::new(Presence::new(terms.begin == Begin::First));
        let admit = |record: &mut Record| {
            let Some(joined) = terms.decide(name, record, now)? else { return Ok(None) };
            if joined == Joined::Began {
                let same_scope = record.runs.first().filter(|run| run.scope == terms.scope);
                let scope_since = same_scope.map(|run| run.scope_since);
                record.begin(so_far, now);
                record.runs[0].scope_since = scope_since.unwrap_or(record.runs[0].id);
                record.start.clone_from(&terms.start);
                if let Begin::Due { serves, .. } = terms.begin {
                    record.served = Some(serves);
                }
            }
            let run = &mut record.runs[0];
            (run.scope, run.limits) = (terms.scope.clone(), terms.limits.clone());
            run.inspectors.clone_from(&terms.inspectors);
            run.identity = run.identity.take().or_else(|| terms.identity.clone());
            run.last_active = Some(now);
            if joined == Joined::Resumed {
                // The budget may be new, and what was drawn but never used is free again.
                run.drawn = so_far.requested;
                run.workers.clear();
            }
            let member = Self {
                store: store.clone(),
                name: name.clone(),
                presence: presence.clone(),
                holder: run.admit(presence.status(now)),
                run: run.clone(),
                last_look: Instant::now(),
                departed: 0,
                so_far: if joined == Joined::Began { Tally::default() } else { so_far },
                patience: Patience::default(),
            };
            Ok(Some((member, joined)))
        };
        ledger.update(admit).await
    }

    pub fn run(&self) -> &Run {
        &self.run
    }

    pub fn lease(&self) -> Lease {
        Lease { run: self.run.id, holder: self.holder }
    }

    pub fn has_company(&self) -> bool {
        self.run.workers.len() > 1
    }

    pub fn is_closer(&self) -> bool {
        self.run.closer == Some(self.holder)
    }

    /// Changes the run's record. Returns `None`, and changes nothing, if the run is over.
    pub async fn update<T>(&mut self, mut change: impl FnMut(&mut Run) -> T) -> Result<Option<T>> {
        let holder = self.holder;
        let as_member = |run: &mut Run| run.has_worker(holder).then(|| change(run));
        self.update_open(as_member)
            .await?
            .map(|result| result.ok_or(QueueError::Evicted))
            .transpose()
    }

    async fn update_open<T>(&mut self, mut change: impl FnMut(&mut Run) -> T) -> Result<Option<T>> {
        let Run { id, number, .. } = self.run;
        let of_own_run = |record: &mut Record| {
            let is_overtaken = record.runs.last().is_some_and(|oldest| oldest.number > number);
            match record.runs.iter_mut().find(|run| run.id == id) {
                Some(run) => Ok(((run.phase != Phase::Closed).then(|| change(run)), run.clone())),
                None if is_overtaken => Err(QueueError::Evicted),
                None => Err(QueueError::Reset(self.name.clone())),
            }
        };
        let (result, run) =
            Ledger { store: &self.store, name: &self.name }.update(of_own_run).await??;
        self.run = run;
        Ok(result)
    }

    /// Renews this worker's leases for as long as it is polled, and evicts those who do not.
    pub fn heartbeat(&self) -> impl Future<Output = Infallible> + use<> {
        let mut member = self.clone();
        async move {
            loop {
                tokio::time::sleep(HEARTBEAT).await;
                // Whatever is wrong, the worker itself meets it too.
                member.beat().await.ok();
            }
        }
    }

    async fn beat(&mut self) -> Result<()> {
        let renewed = self.presence.status(self.store.backend().now().await?);
        let renew = |run: &mut Run| {
            if let Some(me) = run.workers.iter_mut().find(|worker| worker.is_same(&renewed)) {
                // As of the beat before, so that after the store was away all have time to return.
                let before = std::mem::replace(&mut me.last_heard, renewed.last_heard);
                run.workers.retain(|worker| worker.is_alive(before));
                run.last_active = Some(renewed.last_heard);
            }
        };
        self.update_open(renew).await.map(drop)
    }

    /// Whether to [look around](Self::look_around) before the next write. A worker that was frozen
    /// learns there that it has been evicted.
    pub fn is_out_of_date(&self) -> bool {
        self.last_look.elapsed() >= NEWS_WITHIN
    }

    /// Reads the record again. Returns whether workers have left, whose entries it has then freed.
    pub async fn look_around(&mut self) -> Result<bool> {
        self.last_look = Instant::now();
        let is_open =
            self.update(|run| run.workers.retain(|worker| !worker.has_exited())).await?.is_some();
        let departed = self.run.last_worker as usize - self.run.workers.len();
        if !is_open || departed == self.departed {
            return Ok(false);
        }
        self.free_all_but(|_| true).await?;
        self.departed = departed;
        Ok(true)
    }

    /// Frees this worker's own entries, and those of every worker that is no longer in the run.
    pub async fn free_own(&self) -> Result<()> {
        self.free_all_but(|number| number != self.holder).await
    }

    async fn free_all_but(&self, keeps: impl Fn(u32) -> bool) -> Result<()> {
        let Run { id, last_worker, workers, .. } = &self.run;
        let keep = workers.iter().map(|worker| worker.number).filter(|&number| keeps(number));
        Ok(self.store.backend().release(&self.name, *id, *last_worker, keep.collect()).await?)
    }

    /// Starts over under a new number, after an eviction or when it has lost track of its leases.
    pub async fn rejoin(&mut self) -> Result<()> {
        self.so_far = self.tally().await?;
        let me = self.presence.status(self.store.backend().now().await?);
        self.holder = self.update_open(|run| run.admit(me.clone())).await?.unwrap_or(self.holder);
        Ok(())
    }

    /// Gives up this worker's place, and leaves the run and its leases to others.
    pub async fn leave(&mut self) -> Result<()> {
        let holder = self.holder;
        self.update_open(|run| run.workers.retain(|worker| worker.number != holder)).await.map(drop)
    }

    /// Ends the crawling, and becomes the run's closer unless another worker is. One on standby
    /// gives way, since no one waits for its results.
    pub async fn take_charge(&mut self) -> Result<()> {
        let (holder, is_on_standby) = (self.holder, self.presence.is_on_standby);
        let take_charge = |run: &mut Run| {
            let gives_way = is_on_standby && run.workers.iter().any(|worker| !worker.is_on_standby);
            let closer = run.closer.filter(|&closer| run.has_worker(closer));
            (run.phase, run.closer) = (Phase::Closing, closer.or((!gives_way).then_some(holder)));
        };
        self.update(take_charge).await.map(drop)
    }

    /// The closer's last act. Every step may be repeated, also by one that has been replaced.
    pub async fn close(&mut self, tally: Tally) -> Result<()> {
        let backend = self.store.backend();
        backend.clear_queue(&self.name, self.run.id).await?;
        // Only a run that has seen everything knows what is no longer there.
        if self.run.prunes_all() {
            backend.prune(&self.name, self.run.id).await?;
        }
        let now = backend.now().await?;
        self.update_open(|run| run.close(tally, now)).await.map(drop)
    }

    /// The last run that was seen through to its end, if that is later than this worker's.
    pub async fn later_run(&self) -> store::Result<Option<Run>> {
        let record = Ledger { store: &self.store, name: &self.name }.read().await?;
        let mut later =
            record.unwrap_or_default().runs.into_iter().filter(|run| run.id > self.run.id);
        Ok(later.find(|run| run.phase == Phase::Closed && !run.is_given_up()))
    }

    /// Counts the run's visits so far.
    pub async fn tally(&self) -> store::Result<Tally> {
        Ok(Tally::of(self.store.backend().count(&self.name, self.run.id).await?))
    }
}
