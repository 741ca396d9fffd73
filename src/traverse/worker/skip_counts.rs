//! Settles how many URLs a run has skipped, for each reason.

use futures_util::TryStreamExt;

use super::{Result, Worker};
use crate::admission::get_trap_patterns;
use crate::link::{SkipCounts, SkipReason};
use crate::queue::Run;
use crate::store::Scan;
use crate::traverse::frontier::Frontier;

impl Worker<'_> {
    /// Stores the final counts. It is for the worker that closes the run.
    pub(super) async fn store_skip_counts(&mut self) -> Result<()> {
        let run = self.member.run();
        let has_seen_all = run.last_worker == 1 && !run.is_out_of_budget();
        let counts = match has_seen_all {
            true => self.frontier.skipped.count_by_reason(),
            false => self.recount_skipped().await?,
        };
        let store = |run: &mut Run| {
            // What one worker has dropped, another may have dropped too, or queued later.
            run.dropped = run.dropped.min(counts.get(&SkipReason::QueueFull).copied().unwrap_or(0));
            run.skipped.clone_from(&counts);
        };
        self.member.update(store).await.map(drop)
    }

    /// Stores this worker's own counts when it is cancelled. They are a lower bound for the run's.
    pub(super) async fn store_partial_skip_counts(&mut self) -> Result<()> {
        let counts = self.frontier.skipped.count_by_reason();
        let merge = |run: &mut Run| {
            for (&reason, &count) in &counts {
                let stored = run.skipped.entry(reason).or_default();
                *stored = count.max(*stored);
            }
        };
        self.member.update(merge).await.map(drop)
    }

    /// Counts the links of the run's stored pages that have no visit.
    async fn recount_skipped(&mut self) -> Result<SkipCounts> {
        self.follow_moves();
        let run = self.member.run();
        let limit_reason = match run.is_out_of_budget() {
            true => Some(SkipReason::MaxLinks),
            false => (run.dropped > 0).then_some(SkipReason::QueueFull),
        };
        let mut frontier = Frontier::for_replay(self.config.clone());
        Self::read_seen_urls(&self.config, run.id, &mut frontier).await?;
        let mut pages = self.config.backend().scan(&self.config.name, run.id, Scan::Links);
        while let Some(page) = pages.try_next().await? {
            let is_in_trap = || {
                let patterns = get_trap_patterns(&page.as_page());
                run.traps.iter().any(|trap| patterns.contains(&trap.pattern))
            };
            // Which stateful policy has skipped a link is not stored.
            let reason = match limit_reason {
                Some(reason) => reason,
                None if !run.traps.is_empty() && is_in_trap() => SkipReason::Trap,
                None => SkipReason::View,
            };
            frontier.count_unqueued(&page, reason, &self.scope);
            if let Some(unlinked) = self.visitor.unlinked(&page).await {
                frontier.skip_links(unlinked.source.as_str(), &unlinked.links, reason, &self.scope);
            }
        }
        Ok(frontier.skipped.count_by_reason())
    }
}
