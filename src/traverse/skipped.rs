//! The URLs that a worker has not queued, each with the reason. No I/O.

use foldhash::HashMap;

use crate::link::{SkipCounts, SkipReason, UrlKey};

#[derive(Default)]
pub(super) struct SkippedUrls {
    reasons: HashMap<UrlKey, SkipReason>,
    queue_full_count: u64,
}

impl SkippedUrls {
    pub fn get_reason(&self, url: UrlKey) -> Option<SkipReason> {
        self.reasons.get(&url).copied()
    }

    /// Returns whether `url` is new. It keeps its first reason, unless it has now found the queue full.
    pub fn insert(&mut self, url: UrlKey, reason: SkipReason) -> bool {
        let previous = self.get_reason(url);
        let is_dropped = reason == SkipReason::QueueFull && previous != Some(reason);
        if previous.is_none() || is_dropped {
            self.reasons.insert(url, reason);
        }
        self.queue_full_count += u64::from(is_dropped);
        previous.is_none() || is_dropped
    }

    /// For a URL that another link has brought into the queue after all.
    pub fn remove(&mut self, url: UrlKey) {
        let reason = self.reasons.remove(&url);
        self.queue_full_count -= u64::from(reason == Some(SkipReason::QueueFull));
    }

    pub fn get_queue_full_count(&self) -> u64 {
        self.queue_full_count
    }

    pub fn count_by_reason(&self) -> SkipCounts {
        let mut counts = SkipCounts::new();
        self.reasons.values().for_each(|&reason| *counts.entry(reason).or_default() += 1);
        counts
    }
}
