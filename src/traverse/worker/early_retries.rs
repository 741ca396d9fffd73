//! Retries failures while the crawl goes on, so that an interrupted run has confirmed findings.
//!
//! The schedule is in memory only. A failure that it misses is retried at the end of the run.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use crate::link::{Reason, Verdict};
use crate::store::{Entry, Visit};

/// The time between a failure and its early retry.
const RETRY_DELAY: Duration = Duration::from_secs(2);

/// Retry entries, each with the time at which it is due.
#[derive(Default)]
pub(super) struct EarlyRetries(VecDeque<(Instant, Entry)>);

impl EarlyRetries {
    /// Schedules a retry of `entry`, whose `visit` is provisional, if that is a first failure.
    pub fn schedule_retry(&mut self, entry: &Entry, visit: &Visit, now: Instant) {
        // Another timeout would hold a slot for as long again, and the retry at the end remains.
        let is_cheap = visit.outcome.reason() != Some(Reason::Timeout);
        if !entry.second_look && visit.outcome.verdict() == Verdict::Broken && is_cheap {
            self.0.push_back((now + RETRY_DELAY, Entry { second_look: true, ..entry.clone() }));
        }
    }

    pub fn pop_due(&mut self, now: Instant) -> Option<Entry> {
        self.0.pop_front_if(|(due, _)| *due <= now).map(|(_, entry)| entry)
    }

    /// For when the retry pass has queued all failures.
    pub fn clear(&mut self) {
        self.0.clear();
    }
}
