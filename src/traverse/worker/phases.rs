//! Moves a run through its phases. Any worker with nothing in hand may take the next step, and
//! every step may be taken twice.

use futures_util::{StreamExt, TryStreamExt};

use super::{POLL, Result, Worker};
use crate::queue::{Phase, Run};
use crate::store::Scan;

/// The most second looks that are queued in one go.
const SECOND_LOOKS: u64 = 20_000;

/// After this many idle polls, entries are freed that an evicted worker has leased late, or that
/// this one has leased without learning of it.
const POLLS_PER_SWEEP: u32 = 40;

impl Worker<'_> {
    /// Finds the next thing to do, or waits a moment for the workers that are still busy.
    pub(super) async fn move_on(&mut self) -> Result<()> {
        self.look_around().await?;
        let Run { id, phase, wave, .. } = *self.member.run();
        if phase >= Phase::Closing {
            return self.close().await;
        }
        if let Some(limit) =
            self.config.settings.max_total_links.filter(|_| self.budget.is_exhausted())
        {
            return self.settle_budget(limit).await;
        }
        let is_depth_limited = self.config.settings.scope.max_depth.is_some();
        match self.config.backend().first_wave(&self.config.name, id).await? {
            // A page that recovers must have its links queued before a longer path leads to them.
            Some(next) if next > wave && is_depth_limited && self.queue_second_looks().await? => {
                Ok(())
            }
            Some(next) if next != wave => {
                let advance = |run: &mut Run| {
                    if run.wave == wave {
                        (run.wave, run.phase) = (next, run.phase.max(Phase::Crawling));
                    }
                };
                self.member.update(advance).await?;
                self.find_backlog().await
            }
            Some(_) => {
                self.wait().await?;
                self.find_backlog().await
            }
            None if self.queue_second_looks().await? => self
                .member
                .update(|run| run.phase = run.phase.max(Phase::SecondLook))
                .await
                .map(drop),
            // Another worker may have finished a second look, and found links, during the search.
            None if self.config.backend().first_wave(&self.config.name, id).await?.is_some() => {
                Ok(())
            }
            None => self.close().await,
        }
    }

    /// Pauses, at first hardly at all: most waits are for a page or two of another worker's.
    pub(super) async fn wait(&mut self) -> Result<()> {
        if self.idle_polls > 0 {
            let pause = tokio::time::sleep(POLL.min(POLL / 20 * self.idle_polls));
            self.config.grace.token().run_until_cancelled(pause).await;
        }
        self.idle_polls += 1;
        if self.idle_polls.is_multiple_of(POLLS_PER_SWEEP) {
            self.member.free_own().await?;
        }
        Ok(())
    }

    async fn close(&mut self) -> Result<()> {
        self.member.take_charge().await?;
        match self.member.run().phase {
            Phase::Closing if self.member.is_closer() => self.store_skip_counts().await,
            Phase::Closing => self.wait().await,
            _ => Ok(()),
        }
    }

    /// Returns whether there were any failures left to look at again.
    async fn queue_second_looks(&mut self) -> Result<bool> {
        let Run { id, wave, .. } = *self.member.run();
        let room = self
            .config
            .settings
            .max_queue_size
            .map_or(SECOND_LOOKS, |limit| limit.min(SECOND_LOOKS));
        let failures = self
            .config
            .backend()
            .scan(&self.config.name, id, Scan::Provisional)
            .take(room as usize);
        let failures: Vec<_> = failures.try_collect().await?;
        let entries: Vec<_> =
            failures.iter().filter_map(|first| self.frontier.second_look(first, wave)).collect();
        self.early_retries.clear();
        let found_any = !entries.is_empty();
        self.enqueue(entries);
        Ok(found_any)
    }
}
