//! A worker's traffic with the store: committing results, claiming entries and starting their jobs.

use std::sync::Arc;

use foldhash::HashMap;
use tokio::time::Instant;

use super::{POLL, Pending, Result, Worker, lane};
use crate::fetch::Response;
use crate::queue::Run;
use crate::store::{Batch, Entry, NewEntry, Patience, Visit};
use crate::traverse::Event;
use crate::traverse::plan::Job;
use crate::traverse::visit::MAX_BACKLOG_SIZE;

/// An entry that this worker holds.
pub(super) struct LeasedEntry {
    entry: Entry,
    /// Its response, if a redirect or a probe has brought that already.
    response: Option<Response>,
    is_early_retry: bool,
}

impl Worker<'_> {
    /// Stores what is pending, and returns the new entries that are leased to this worker.
    pub(super) async fn commit(&mut self) -> Result<Vec<LeasedEntry>> {
        self.record_notes().await?;
        let Pending {
            batch, mut landed, early_retries, replaced, backlog_entries: _entries, ..
        } = std::mem::take(&mut self.pending);
        if batch.found.is_empty() && batch.finished.is_empty() {
            return Ok(Vec::new());
        }
        let batch = Arc::new(batch);
        let (config, lease) = (&self.config, self.member.lease());
        // Starting over would do too, but a batch that did get through would go unannounced.
        let commit = || config.backend().commit(&config.name, lease, batch.clone());
        let inserted = Patience::retry(commit).await?;
        self.member.patience = Patience::default();
        self.stock.committed();
        replaced.iter().for_each(|first| self.member.so_far.remove(first));
        for visit in &batch.visits {
            self.member.so_far.add(&visit.count());
            if !visit.provisional {
                self.config.subscribers.emit(Event::Visited(visit));
            }
        }
        let mut kept = Vec::new();
        for (NewEntry { entry, leased }, is_new) in batch.found.iter().zip(inserted) {
            if !is_new {
                self.frontier.dequeued();
            } else if *leased {
                let (response, is_early_retry) =
                    (landed.remove(&entry.url), early_retries.contains(&entry.url));
                kept.push(LeasedEntry { entry: entry.clone(), response, is_early_retry });
            }
        }
        if self.member.has_company() && self.config.settings.max_queue_size.is_some() {
            self.measure_queue().await?;
        }
        self.report_progress();
        Ok(kept)
    }

    /// What the visits say about the run goes into its record first, as they will not be repeated.
    async fn record_notes(&mut self) -> Result<()> {
        let Pending { moves, traps, shortfalls, has_page, has_anomaly, .. } = &self.pending;
        let (dropped, recorded) =
            (self.frontier.skipped.get_queue_full_count(), self.dropped_recorded);
        let unused = std::mem::take(&mut self.budget.unused);
        let contacts = self.visitor.outage.merge_reachability(&self.member.run().contacts);
        let health = self.member.run().health;
        if moves.is_empty()
            && !(*has_page && health.lacks_page)
            && (!has_anomaly || health.has_anomaly)
            && contacts.is_none()
            && traps.is_empty()
            && shortfalls.is_empty()
            && dropped == recorded
            && unused == 0
        {
            return Ok(());
        }
        let note = |run: &mut Run| {
            run.moves.retain(|known| moves.iter().all(|new| new.start != known.start));
            run.moves.extend_from_slice(moves);
            traps.iter().for_each(|trap| run.add_trap(trap.clone()));
            shortfalls.iter().for_each(|shortfall| run.add_shortfall(shortfall.clone()));
            contacts.iter().for_each(|contacts| run.contacts.merge(contacts));
            run.dropped = (run.dropped + dropped).saturating_sub(recorded);
            run.health.lacks_page &= !has_page;
            run.health.has_anomaly |= has_anomaly;
            run.drawn = run.drawn.saturating_sub(unused);
        };
        self.member.update(note).await?;
        self.dropped_recorded = dropped;
        Ok(())
    }

    pub(super) async fn measure_queue(&mut self) -> Result<()> {
        let size =
            self.config.backend().queue_size(&self.config.name, self.member.run().id).await?;
        self.frontier.set_queued(size.entries);
        Ok(())
    }

    /// Claims entries for the hosts that are running low.
    pub(super) async fn refill(&mut self) -> Result<()> {
        self.synchronize_policies().await?;
        if self.member.has_company()
            && !self.stock.has_backlog()
            && self.last_poll.elapsed() >= POLL
        {
            self.find_backlog().await?;
        }
        while !self.budget.is_exhausted()
            && self.deferred.is_empty()
            && let Some((hosts, limit)) =
                self.stock.next_claim(|host| lane(&self.config, &self.scope, host))
        {
            let (name, lease, wave) =
                (&self.config.name, self.member.lease(), self.member.run().wave);
            let entries =
                self.config.backend().claim(name, lease, wave, hosts.clone(), limit).await?;
            if entries.len() < limit {
                self.stock.drained(&hosts);
            }
            let lease = |entry| LeasedEntry { entry, response: None, is_early_retry: false };
            self.dispatch(entries.into_iter().map(lease).collect()).await?;
        }
        Ok(())
    }

    /// Reads the run's record again, and goes for what workers that have left it held.
    pub(super) async fn look_around(&mut self) -> Result<()> {
        if self.member.look_around().await? {
            self.find_backlog().await?;
        }
        Ok(())
    }

    /// Asks the store which hosts have entries in the current wave.
    pub(super) async fn find_backlog(&mut self) -> Result<()> {
        self.last_poll = Instant::now();
        let Run { id, wave, .. } = *self.member.run();
        for host in self.config.backend().queued_hosts(&self.config.name, id, wave).await? {
            self.stock.note_backlog(&host, lane(&self.config, &self.scope, &host));
        }
        Ok(())
    }

    /// Starts the jobs of entries that this worker holds. It looks in `visited` only now, because
    /// until it held the lease another worker could have finished any of them.
    pub(super) async fn dispatch(&mut self, held: Vec<LeasedEntry>) -> Result<()> {
        self.deferred.extend(held);
        if self.deferred.is_empty() || self.previous_visits.is_full() {
            return Ok(());
        }
        let mut held = std::mem::take(&mut self.deferred);
        self.idle_polls = 0;
        self.follow_moves();
        let urls = held.iter().map(|leased| leased.entry.url.clone()).collect();
        let visits =
            self.config.backend().load_visits(&self.config.name, urls, MAX_BACKLOG_SIZE).await?;
        let size = visits.iter().map(Visit::estimate_content_size).sum::<usize>();
        let mut previous: HashMap<_, _> =
            visits.into_iter().map(|visit| (visit.url.clone(), visit)).collect();
        if size > MAX_BACKLOG_SIZE {
            (held, self.deferred) =
                held.into_iter().partition(|leased| previous.contains_key(&leased.entry.url));
        }

        let (mut jobs, mut redundant) = (Vec::with_capacity(held.len()), Vec::new());
        for LeasedEntry { entry, response, is_early_retry } in held {
            self.frontier.mark_seen(&entry.url);
            if response.is_none() && self.frontier.skip_if_redundant(&entry) {
                redundant.push(entry);
                continue;
            }
            let previous = previous.remove(&entry.url);
            let (run, identity) = (self.member.run(), self.visitor.identity);
            match Job::plan(entry, previous, response, run, &self.config, identity, &self.scope) {
                Ok(job) => jobs.push(Job { is_early_retry, ..job }),
                Err(visited) => self.finish(visited),
            }
        }
        if !redundant.is_empty() {
            // In a commit of their own. The next one may enqueue such a URL again, which it must not then remove.
            let batch = Arc::new(Batch { finished: redundant, ..Batch::default() });
            self.config.backend().commit(&self.config.name, self.member.lease(), batch).await?;
        }
        self.start_within_budget(jobs).await
    }

    pub(super) fn start(&mut self, job: Job) {
        self.stock.started(&job.entry.host, lane(&self.config, &self.scope, &job.entry.host));
        let (visitor, scope) = (self.visitor.clone(), self.scope.clone());
        let entry = job.get_previous().and_then(|visit| self.previous_visits.add_visit(visit));
        self.jobs.spawn(async move {
            let _entry = entry;
            visitor.carry_out(job, &scope).await
        });
    }
}
