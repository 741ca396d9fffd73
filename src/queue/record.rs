//! A crawl's own record: its current run and the last few before.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Tally, WorkerStatus};
use crate::fetch::Reachability;
use crate::link::{Reason, SkipCounts, Trap};
use crate::store::RunId;

/// How many runs are remembered, with the current one.
const RUNS_KEPT: usize = 6;

/// The record is rewritten whole, so it lists no more traps or failed start URLs than this.
const MAX_LISTED: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    /// The first start URL.
    pub start: String,
    /// The latest first. There are none while a schedule waits for its first.
    pub runs: Vec<Run>,
    /// The time up to which a schedule has had its runs begun.
    pub served: Option<Timestamp>,
}

/// One pass over a crawl.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Run {
    pub id: RunId,
    /// Counts the crawl's runs from 1.
    pub number: u64,
    /// A digest of the settings that decide which URLs belong to it.
    pub scope: String,
    /// The first of the consecutive runs with this `scope`.
    #[serde(default)]
    pub scope_since: RunId,
    /// The limits of the workers that are at it, which must agree.
    pub limits: String,
    /// The last run before it that was seen through to its end.
    pub follows: RunId,
    /// The last run before it that pruned all that it had not reached.
    floor: RunId,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
    pub phase: Phase,
    /// The wave of entries that is being worked on.
    pub wave: u32,
    pub workers: Vec<WorkerStatus>,
    pub last_worker: u32,
    /// The worker that is closing it.
    pub closer: Option<u32>,
    pub moves: Vec<Move>,
    /// Requests that workers have drawn from the budget, made or not.
    pub drawn: u64,
    /// All that was ever drawn. Unlike `drawn`, it never comes back to a value that it has had.
    pub ever_drawn: u64,
    /// URLs that found the queue full, and no room later.
    pub dropped: u64,
    pub shortfalls: Vec<Shortfall>,
    pub traps: Vec<Trap>,
    pub contacts: Reachability,
    /// Counted at the close.
    pub tally: Tally,
    /// Counted by the worker that closes it.
    #[serde(default)]
    pub skipped: SkipCounts,
    /// The names of its inspectors.
    #[serde(default)]
    pub inspectors: Vec<String>,
    #[serde(default)]
    pub baseline: Baseline,
    #[serde(default)]
    pub health: HealthState,
    /// The visits of earlier runs that lie outside its scope, and so are not pruned.
    #[serde(default)]
    pub retained_count: u64,
    /// A digest of the headers, cookies and proxy with which it requests pages.
    #[serde(default)]
    pub identity: Option<String>,
    /// When a worker last joined it or renewed its leases.
    #[serde(default)]
    pub last_active: Option<Timestamp>,
}

/// How far a run has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Phase {
    /// The start URLs are being visited, which settles what the site is.
    #[default]
    Seeding,
    /// Links are being followed.
    Crawling,
    /// Every failure is being asked again.
    SecondLook,
    /// One worker is handing over the results, and tidying up.
    Closing,
    /// It is over.
    Closed,
}

/// A start URL that redirects.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Move {
    pub start: String,
    pub to: String,
}

/// What a run carries over from those before it, for its health check.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Baseline {
    /// The last run that ended without being degraded.
    pub healthy_run: RunId,
    /// The last run that ended was degraded.
    pub is_degraded: bool,
    /// The names of the inspectors that made the stored records, if they are known.
    pub inspectors: Vec<String>,
}

/// What the workers have noted for the health check, and whether that has been made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct HealthState {
    /// No page has been read yet.
    pub lacks_page: bool,
    /// A page of the site has failed or shown a wall, so the run's visits must be examined.
    pub has_anomaly: bool,
    /// The result is among the run's shortfalls.
    pub is_assessed: bool,
}

/// How a run failed to see its site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum HealthIssue {
    /// Pages show a login wall in place of their content.
    LoginWall,
    /// Pages ask for proof of a human visitor.
    Challenge,
    /// Pages are blank, or show a placeholder.
    Placeholder,
    /// Pages are empty until their scripts have run.
    ScriptShell,
    /// Most pages fail, or the site went down during the run.
    MassFailure,
    /// Records are gone from pages that still answer.
    RecordsVanished,
    /// An inspector failed on every page.
    InspectorFailure,
    /// No page was read.
    NoPage,
}

/// Why a run did not cover everything.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "reason", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Shortfall {
    /// A start URL did not open.
    #[non_exhaustive]
    StartFailed {
        /// The start URL.
        url: String,
        /// The kind of cause.
        cause: Reason,
        /// Why not.
        message: String,
    },
    /// `max_total_links` was reached with URLs still in the queue.
    MaxLinks {
        /// The limit.
        limit: u64,
    },
    /// The queue had no room for some URLs.
    QueueFull {
        /// How many were never queued.
        dropped: u64,
    },
    /// It was stopped before its end.
    Interrupted,
    /// A start URL opened, but the run did not see the site behind it.
    #[non_exhaustive]
    Degraded {
        /// The start URL.
        url: String,
        /// The kind of cause.
        cause: HealthIssue,
        /// The evidence.
        message: String,
    },
}

impl Shortfall {
    /// The start URL whose site the run did not see, if this shortfall is about one.
    pub(crate) fn get_degraded_start(&self) -> Option<&str> {
        match self {
            Self::StartFailed { url, .. } | Self::Degraded { url, .. } => Some(url),
            _ => None,
        }
    }
}

impl Record {
    /// Makes a new run the current one. An unfinished one before it is given up at `tally`.
    pub fn begin(&mut self, tally: Tally, now: Timestamp) {
        let mut run =
            Run { id: RunId(now.as_millisecond()), number: 1, started: now, ..Run::default() };
        if let Some(last) = self.runs.first_mut() {
            if last.phase != Phase::Closed {
                last.add_shortfall(Shortfall::Interrupted);
                last.close(tally, now);
            }
            (run.id, run.number) = (run.id.max(RunId(last.id.0 + 1)), last.number + 1);
            run.follows = if last.is_given_up() { last.follows } else { last.id };
            run.floor = last.floor();
            run.baseline = last.get_next_baseline();
        }
        run.health.lacks_page = true;
        self.runs.insert(0, run);
        self.runs.truncate(RUNS_KEPT);
    }
}

impl Run {
    /// Gives a worker a new number, in place of any that it has.
    pub(super) fn admit(&mut self, worker: WorkerStatus) -> u32 {
        self.workers.retain(|other| !other.is_same(&worker));
        self.last_worker += 1;
        self.workers.push(WorkerStatus { number: self.last_worker, ..worker });
        self.last_worker
    }

    /// Whether it has reached all that it ever will, and that is everything.
    pub fn is_complete(&self) -> bool {
        self.phase >= Phase::Closing && self.all_shortfalls().is_empty()
    }

    pub(super) fn is_given_up(&self) -> bool {
        self.shortfalls.contains(&Shortfall::Interrupted)
    }

    fn get_next_baseline(&self) -> Baseline {
        if self.is_given_up() {
            return self.baseline.clone();
        }
        let is_degraded = self.shortfalls.iter().any(|cause| cause.get_degraded_start().is_some());
        // A run without inspectors leaves the records as they are.
        let inspectors =
            if self.inspectors.is_empty() { &self.baseline.inspectors } else { &self.inspectors };
        Baseline {
            healthy_run: if is_degraded { self.baseline.healthy_run } else { self.id },
            is_degraded,
            inspectors: inspectors.clone(),
        }
    }

    /// Whether more start URLs may be degraded than its shortfalls list.
    pub fn has_unlisted_shortfalls(&self) -> bool {
        self.shortfalls.len() >= MAX_LISTED
    }

    /// Whether every visit that it has not reached is gone.
    pub fn prunes_all(&self) -> bool {
        self.is_complete() && self.retained_count == 0
    }

    /// The last run that has pruned all. What is older than that is no longer on the site.
    pub fn floor(&self) -> RunId {
        if self.prunes_all() { self.id } else { self.floor }
    }

    /// The [`floor`](Self::floor) when it began.
    pub fn get_previous_floor(&self) -> RunId {
        self.floor
    }

    pub fn has_worker(&self, number: u32) -> bool {
        self.workers.iter().any(|worker| worker.number == number)
    }

    /// Draws up to `wanted` requests from a budget, and returns how many there were.
    pub fn draw(&mut self, wanted: u64, budget: u64) -> u64 {
        let granted = wanted.min(budget.saturating_sub(self.drawn));
        self.drawn += granted;
        self.ever_drawn += granted;
        granted
    }

    pub fn is_out_of_budget(&self) -> bool {
        self.shortfalls.iter().any(|shortfall| matches!(shortfall, Shortfall::MaxLinks { .. }))
    }

    pub fn add_shortfall(&mut self, shortfall: Shortfall) {
        let has_room = !self.has_unlisted_shortfalls() || shortfall.get_degraded_start().is_none();
        if has_room && !self.shortfalls.contains(&shortfall) {
            self.shortfalls.push(shortfall);
        }
    }

    pub fn would_list(&self, trap: &Trap) -> bool {
        self.traps.len() < MAX_LISTED
            && self.traps.iter().all(|known| known.pattern != trap.pattern)
    }

    pub fn add_trap(&mut self, trap: Trap) {
        if self.would_list(&trap) {
            self.traps.push(trap);
        }
    }

    /// Everything that keeps the run from being complete, so far.
    pub fn all_shortfalls(&self) -> Vec<Shortfall> {
        let full = (self.dropped > 0).then_some(Shortfall::QueueFull { dropped: self.dropped });
        self.shortfalls.iter().cloned().chain(full).collect()
    }

    pub fn close(&mut self, tally: Tally, now: Timestamp) {
        (self.phase, self.ended, self.tally, self.closer) = (Phase::Closed, Some(now), tally, None);
        self.workers.clear();
        self.contacts = Reachability::default();
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Seeding => "seeding",
            Self::Crawling => "crawling",
            Self::SecondLook => "second look",
            Self::Closing => "closing",
            Self::Closed => "closed",
        })
    }
}

impl fmt::Display for Shortfall {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::StartFailed { url, message, .. } => {
                write!(formatter, "{url} did not open: {message}")
            }
            Self::Degraded { url, message, .. } => {
                write!(formatter, "{url} is degraded: {message}")
            }
            Self::MaxLinks { limit } => write!(formatter, "the limit of {limit} links was reached"),
            Self::QueueFull { dropped } => {
                write!(formatter, "the queue was full for {dropped} of the URLs found")
            }
            Self::Interrupted => formatter.write_str("it was interrupted"),
        }
    }
}
