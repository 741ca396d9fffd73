//! The counts of a run.

use serde::{Deserialize, Serialize};

use crate::link::Verdict;
use crate::store::{Count, Source};

/// A run's visits, counted by verdict and by source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tally {
    /// All of them.
    pub visited: u64,
    /// Those that open.
    pub ok: u64,
    /// Those that are dead ends.
    pub broken: u64,
    /// Those that open but want attention.
    pub warning: u64,
    /// Those that we were kept from knowing about.
    pub unverified: u64,
    /// Those that count towards `max_total_links`.
    pub requested: u64,
    /// Those of the requested that the server said were unchanged.
    pub unchanged: u64,
    /// Those that were inside the last-check window.
    pub reused: u64,
}

impl Tally {
    pub(crate) fn of(counts: Vec<Count>) -> Self {
        let mut tally = Self::default();
        counts.iter().for_each(|count| tally.add(count));
        tally
    }

    pub(crate) fn add(&mut self, count: &Count) {
        self.counters(count).for_each(|counter| *counter += count.visits);
    }

    pub(crate) fn remove(&mut self, count: &Count) {
        self.counters(count).for_each(|counter| *counter = counter.saturating_sub(count.visits));
    }

    fn counters(&mut self, count: &Count) -> impl Iterator<Item = &mut u64> {
        let by_verdict = match count.verdict {
            Verdict::Ok => &mut self.ok,
            Verdict::Broken => &mut self.broken,
            Verdict::Warning => &mut self.warning,
            Verdict::Unverified => &mut self.unverified,
        };
        let by_source = match count.source {
            Source::Requested => [Some(&mut self.requested), None],
            Source::Unchanged => [Some(&mut self.requested), Some(&mut self.unchanged)],
            Source::Reused => [Some(&mut self.reused), None],
            Source::Redirected | Source::Withheld | Source::Probed => [None, None],
        };
        [&mut self.visited, by_verdict].into_iter().chain(by_source.into_iter().flatten())
    }
}
