//! Brings a worker up to date with what its run has done before it came.

use foldhash::HashMap;
use futures_util::TryStreamExt;

use super::{Result, Worker};
use crate::queue::{Phase, Run};
use crate::store::{RunId, Scan};
use crate::traverse::Config;
use crate::traverse::frontier::Frontier;

/// Whole visits in memory at a time.
const VISITS_AT_ONCE: usize = 256;

impl Worker<'_> {
    /// Learns what the run has done so far, and seeds it if that may not have happened yet.
    pub(super) async fn take_up(&mut self) -> Result<()> {
        let Run { phase, last_worker, .. } = *self.member.run();
        if last_worker > 1 && phase < Phase::Closing {
            self.member.look_around().await?;
            self.restore_frontier().await?;
            self.measure_queue().await?;
            self.find_backlog().await?;
        }
        if phase == Phase::Seeding {
            let entries = self.frontier.start_entries();
            self.enqueue(entries);
        }
        Ok(())
    }

    /// In a shared run, learns from the other workers' visits when a new wave begins. Whether a view
    /// shows anything new depends on all of them.
    pub(super) async fn synchronize_policies(&mut self) -> Result<()> {
        let wave = self.member.run().wave;
        let is_new_wave = std::mem::replace(&mut self.synchronized_wave, wave) != wave;
        if is_new_wave
            && self.member.has_company()
            && self.config.settings.scope.max_depth.is_none()
        {
            self.restore_frontier().await?;
        }
        Ok(())
    }

    async fn restore_frontier(&mut self) -> Result<()> {
        self.follow_moves();
        let replayed = self.replay_visits().await?;
        self.frontier.adopt_policies(replayed);
        Self::read_seen_urls(&self.config, self.member.run().id, &mut self.frontier).await
    }

    /// Marks all that the run has queued as seen in `frontier`.
    pub(super) async fn read_seen_urls(
        config: &Config,
        run: RunId,
        frontier: &mut Frontier,
    ) -> Result<()> {
        let mut urls = config.backend().urls(&config.name, run);
        while let Some(url) = urls.try_next().await? {
            frontier.mark_seen(&url);
        }
        Ok(())
    }

    /// A frontier that has gone over the run's visits in order, so that its policies decide as
    /// those of a worker that had been there all along.
    async fn replay_visits(&self) -> Result<Frontier> {
        let (backend, name) = (self.config.backend(), &self.config.name);
        let (mut order, mut has_sketches) = (Vec::new(), false);
        let mut visits = backend.scan(name, self.member.run().id, Scan::Bare);
        while let Some(visit) = visits.try_next().await? {
            has_sketches |= visit.sketch.is_some();
            order.push((
                visit.depth,
                visit.last_checked.as_millisecond(),
                visit.url.into_boxed_str(),
            ));
        }
        // On a site without generated URLs, only the start pages tell the policies anything.
        order.retain(|&(depth, ..)| has_sketches || depth == 0);
        order.sort_unstable();

        let mut frontier = Frontier::for_replay(self.config.clone());
        for chunk in order.chunks(VISITS_AT_ONCE) {
            let urls = || chunk.iter().map(|(_, _, url)| &**url);
            let visits = backend.visits(name, urls().map(String::from).collect()).await?;
            let visits: HashMap<_, _> =
                visits.iter().map(|visit| (visit.url.as_str(), visit)).collect();
            urls()
                .filter_map(|url| visits.get(url))
                .for_each(|page| frontier.replay_visit(page, &self.scope));
        }
        Ok(frontier)
    }
}
