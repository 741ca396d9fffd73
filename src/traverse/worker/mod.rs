//! The one task that owns a worker's state. Jobs run beside it and only hand back results.
//!
//! Its loop gathers finished jobs, commits them as one batch, and claims more. `results` takes in
//! what the jobs bring, `exchange` has the traffic with the store, `budget` the limit on requests,
//! `phases` what a worker does when it has nothing in hand, and `catch_up` how it enters a run
//! that is under way. `early_retries` confirms failures during the crawl, and `skip_counts` settles
//! what the run has left out.

mod budget;
mod catch_up;
mod early_retries;
mod exchange;
mod phases;
mod results;
mod skip_counts;

use std::sync::Arc;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use super::frontier::Frontier;
use super::scope::Scope;
use super::stock::{Lane, Stock};
use super::visit::{Backlog, BacklogEntry, Done, Visitor};
use super::{Config, Event};
use crate::fetch::{Access, LOOK_SLOTS_PER_HOST, Response};
use crate::link::Trap;
use crate::queue::{Membership, Move, Phase, QueueError, Shortfall};
use crate::store::{Batch, Count};
use crate::task::unwind;
use budget::Budget;
use early_retries::EarlyRetries;
use exchange::LeasedEntry;

/// How long a result may wait for its commit, and so the most finished work that a crash repeats.
const COMMIT_WITHIN: Duration = Duration::from_millis(100);

/// How often a worker looks for what other workers may have brought.
const POLL: Duration = Duration::from_millis(50);

type Result<T> = std::result::Result<T, QueueError>;

pub(super) struct Worker<'a> {
    config: Arc<Config>,
    visitor: Arc<Visitor>,
    member: &'a mut Membership,
    scope: Arc<Scope>,
    /// The number of moved start URLs that `scope` knows of.
    moves_known: usize,
    frontier: Frontier,
    stock: Stock,
    jobs: JoinSet<Done>,
    /// The previous visits that `jobs` hold.
    previous_visits: Backlog,
    /// Entries whose jobs start when `previous_visits` is no longer full.
    deferred: Vec<LeasedEntry>,
    pending: Pending,
    budget: Budget,
    early_retries: EarlyRetries,
    /// The wave as of which the frontier's policies know the other workers' visits.
    synchronized_wave: u32,
    /// How many of the frontier's dropped URLs the run's record counts.
    dropped_recorded: u64,
    last_poll: Instant,
    /// How many polls in a row have found nothing.
    idle_polls: u32,
}

/// What the next commit stores.
#[derive(Default)]
struct Pending {
    batch: Batch,
    backlog_entries: Vec<BacklogEntry>,
    /// Answers that redirects ended on, by the URL of their new entry.
    landed: HashMap<String, Response>,
    /// The URLs of the new entries that are early retries.
    early_retries: HashSet<String>,
    /// The first looks whose place the visits take.
    replaced: Vec<Count>,
    moves: Vec<Move>,
    traps: Vec<Trap>,
    shortfalls: Vec<Shortfall>,
    /// For the run's `HealthState`.
    has_page: bool,
    has_anomaly: bool,
}

impl<'a> Worker<'a> {
    pub fn new(visitor: Arc<Visitor>, member: &'a mut Membership) -> Self {
        let config = visitor.config.clone();
        Self {
            scope: Arc::new(config.scope(&[])),
            moves_known: 0,
            frontier: Frontier::new(config.clone()),
            stock: Stock::new(),
            jobs: JoinSet::new(),
            previous_visits: Backlog::default(),
            deferred: Vec::new(),
            pending: Pending::default(),
            budget: Budget::default(),
            early_retries: EarlyRetries::default(),
            synchronized_wave: member.run().wave,
            dropped_recorded: 0,
            last_poll: Instant::now(),
            idle_polls: 0,
            config,
            visitor,
            member,
        }
    }

    /// Works until the run is closed or is this worker's to close, or until cancelled.
    pub async fn work(mut self) -> Result<()> {
        let cancellation = self.config.grace.token().clone();
        cancellation.run_until_cancelled(self.take_up()).await.transpose()?;
        while self.member.run().phase != Phase::Closed && !self.member.is_closer() {
            self.gather().await;
            if self.member.is_out_of_date() {
                self.look_around().await?;
            }
            if cancellation.is_cancelled() || self.member.run().phase == Phase::Closed {
                return self.stop().await;
            }
            self.enqueue_early_retries();
            let kept = self.commit().await?;
            self.dispatch(kept).await?;
            self.refill().await?;
            if self.jobs.is_empty()
                && self.deferred.is_empty()
                && self.pending.batch.finished.is_empty()
            {
                self.move_on().await?;
            }
        }
        Ok(())
    }

    /// Stores what is finished, and drops what is not.
    async fn stop(&mut self) -> Result<()> {
        self.absorb_ready();
        self.jobs.abort_all();
        if self.member.run().phase != Phase::Closed {
            self.commit().await?;
            self.store_partial_skip_counts().await?;
        }
        Ok(())
    }

    /// Collects results until it is time to go to the store. Waiting makes for larger commits,
    /// but only while there is work to go on with: a chain of pages never waits for the timer.
    async fn gather(&mut self) {
        let wait = if self.member.has_company() && !self.stock.has_backlog() {
            POLL
        } else {
            COMMIT_WITHIN
        };
        let deadline = sleep_until(Instant::now() + wait);
        let cancellation = self.config.grace.token().clone();
        let cancelled = cancellation.cancelled();
        tokio::pin!(deadline, cancelled);
        self.absorb_ready();
        while !self.jobs.is_empty() && !self.needs_store() {
            tokio::select! {
                biased;
                () = &mut cancelled => return,
                () = &mut deadline => return,
                Some(done) = self.jobs.join_next() => self.absorb(unwind(done)),
            }
            self.absorb_ready();
        }
    }

    fn needs_store(&self) -> bool {
        !self.pending.landed.is_empty()
            || self.deferred.is_empty()
                && !self.budget.is_exhausted()
                && self.stock.is_running_low()
    }

    fn absorb_ready(&mut self) {
        while let Some(done) = self.jobs.try_join_next() {
            self.absorb(unwind(done));
        }
    }

    fn report_progress(&self) {
        let (phase, visited, queued) =
            (self.member.run().phase, self.member.so_far.visited, self.frontier.queued());
        self.config.subscribers.emit(Event::Progress { phase, visited, queued });
    }
}

fn lane(config: &Config, scope: &Scope, host: &str) -> Lane {
    let access = scope.access(host);
    let slots = if access == Access::Look {
        LOOK_SLOTS_PER_HOST
    } else {
        config.settings.fetch.max_concurrent
    };
    Lane { slots, is_site: access == Access::Site }
}
