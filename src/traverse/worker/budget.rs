//! Holds a run to `max_total_links`, exactly.
//!
//! A worker draws from the run's record before it requests, and only for entries that it holds.
//! So whenever no lease is held, nothing drawn is still to be used, and the visits can be counted
//! to win back what a crash has wasted.

use std::collections::VecDeque;

use super::{Result, Worker};
use crate::queue::{Phase, Run, Shortfall};
use crate::store::Visit;
use crate::traverse::Event;
use crate::traverse::plan::{Job, Plan};

#[derive(Default)]
pub(super) struct Budget {
    /// Jobs for which there was nothing to draw. Their entries stay leased.
    waiting: VecDeque<Job>,
    /// Drawn for jobs that made no request after all. The next commit gives it back.
    pub unused: u64,
}

impl Budget {
    /// While it is, there is no point in claiming more.
    pub fn is_exhausted(&self) -> bool {
        !self.waiting.is_empty()
    }
}

impl Worker<'_> {
    /// Starts the jobs that cost nothing, and as many of the others as the budget covers.
    pub(super) async fn start_within_budget(&mut self, jobs: Vec<Job>) -> Result<()> {
        let limit = self.config.settings.max_total_links;
        for job in jobs {
            if limit.is_none() || !job.needs_budget() {
                self.start(job);
            } else if self.member.run().is_out_of_budget() {
                self.give_up(job);
            } else {
                self.budget.waiting.push_back(job);
            }
        }
        if let Some(limit) = limit.filter(|_| self.budget.is_exhausted()) {
            let wanted = self.budget.waiting.len() as u64;
            let granted = self.member.update(|run| run.draw(wanted, limit)).await?.unwrap_or(0);
            (0..granted).for_each(|_| self.spend_one());
        }
        Ok(())
    }

    /// Passes one request of the budget to the next job in line.
    pub(super) fn spend_one(&mut self) {
        match self.budget.waiting.pop_front() {
            Some(job) => self.start(job),
            None => self.budget.unused += 1,
        }
    }

    fn give_up(&mut self, Job { entry, plan, .. }: Job) {
        // A first look that made no request must now do without its second.
        if let (true, Plan::Request { previous: Some(first) }) = (entry.second_look, plan) {
            self.pending.replaced.push(first.count());
            self.pending.batch.visits.push(Visit { provisional: false, ..*first });
        }
        self.finish(entry);
    }

    /// For a worker whose only jobs are those that wait: finds out whether the limit is really met.
    /// It claims nothing meanwhile, so that a moment comes when all have let go.
    pub(super) async fn settle_budget(&mut self, limit: u64) -> Result<()> {
        self.budget.waiting.clear();
        self.member.free_own().await?;
        while let run @ &Run { id, drawn, ever_drawn, phase, .. } = self.member.run()
            && drawn >= limit
            && phase < Phase::Closing
            && !run.is_out_of_budget()
            && !self.config.grace.token().is_cancelled()
        {
            if self.config.backend().queue_size(&self.config.name, id).await?.leased > 0 {
                self.wait().await?;
                self.member.look_around().await?;
                continue;
            }
            let requested = self.member.tally().await?.requested;
            if requested >= limit {
                self.stop_at_limit(limit).await?;
            } else {
                let win_back = |run: &mut Run| {
                    if run.ever_drawn == ever_drawn {
                        run.drawn = requested;
                    }
                };
                self.member.update(win_back).await?;
            }
        }
        self.find_backlog().await
    }

    async fn stop_at_limit(&mut self, limit: u64) -> Result<()> {
        self.member.update(|run| run.add_shortfall(Shortfall::MaxLinks { limit })).await?;
        self.config.backend().clear_queue(&self.config.name, self.member.run().id).await?;
        self.config.subscribers.emit(Event::MaxTotalLinks { limit });
        self.measure_queue().await
    }
}
