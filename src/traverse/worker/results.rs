//! Takes a finished job into the next commit: its visit, the entries for its links, and what it
//! says about the run.

use std::sync::Arc;

use tokio::time::Instant;

use super::{Worker, lane};
use crate::fetch::Response;
use crate::link::PageClass;
use crate::queue::{Move, Phase, Shortfall};
use crate::store::{Entry, NewEntry, Role, Visit};
use crate::traverse::sitemap_probe::ProbedSitemap;
use crate::traverse::visit::Done;

impl Worker<'_> {
    pub(super) fn absorb(&mut self, mut done: Done) {
        self.stock.finished(&done.entry.host);
        self.frontier.dequeued();
        if done.is_refunded {
            self.spend_one();
        }
        let is_start = done.entry.role == Role::Start;
        if done.visit.provisional {
            self.frontier.observe_failure(&done.visit);
            self.early_retries.schedule_retry(&done.entry, &done.visit, Instant::now());
        } else {
            self.note_health(&done.visit);
            if is_start {
                self.note_start(&done.visit);
            }
            // When the site is down, its last good links would only fail one by one.
            let is_site_down = done.entry.role.is_start() && !done.visit.outcome.opens();
            if !is_site_down && !self.member.run().is_out_of_budget() {
                self.follow_links(&mut done);
            }
        }
        self.pending.backlog_entries.extend(done.backlog_entry);
        self.pending.replaced.extend(done.replaces);
        self.pending.batch.visits.push(done.visit);
        self.pending.batch.finished.push(done.entry);
    }

    fn follow_links(&mut self, Done { entry, visit, landed, unlinked, sitemap, .. }: &mut Done) {
        // Sitemaps go first, since a page may link to one as to any other file.
        if let Some(unlinked) = unlinked {
            let entries = self.frontier.unlinked(unlinked, entry.wave, &self.scope);
            self.enqueue(entries);
        }
        if let Some(ProbedSitemap { url, response }) = sitemap.take().map(|sitemap| *sitemap) {
            let sitemap = self.frontier.enter_sitemap(&url, entry.wave);
            self.enqueue_with_response(sitemap, response);
        }
        let landing = self.frontier.landing(visit, entry.wave, &self.scope);
        self.enqueue_with_response(landing, landed.take());
        let (entries, trap) = self.frontier.follow(visit, entry.wave, &self.scope);
        self.enqueue(entries);
        self.pending.traps.extend(trap.filter(|trap| self.member.run().would_list(trap)));
    }

    /// With a `response`, the entry is leased to this worker, which reads that in place of a request.
    fn enqueue_with_response(&mut self, entry: Option<Entry>, response: Option<Response>) {
        match (entry, response) {
            (Some(entry), Some(response)) => {
                self.pending.landed.insert(entry.url.clone(), response);
                self.pending.batch.found.push(NewEntry { entry, leased: true });
            }
            (entry, _) => self.enqueue(entry),
        }
    }

    /// Queues the early retries that are due. They are leased at once, and so pass any backlog.
    pub(super) fn enqueue_early_retries(&mut self) {
        let run = self.member.run();
        if !matches!(run.phase, Phase::Crawling | Phase::SecondLook)
            || run.is_out_of_budget()
            || self.budget.is_exhausted()
        {
            return;
        }
        while !self.frontier.is_queue_full()
            && let Some(entry) = self.early_retries.pop_due(Instant::now())
        {
            self.frontier.set_queued(self.frontier.queued() + 1);
            self.pending.early_retries.insert(entry.url.clone());
            let entry = Entry { wave: run.wave, ..entry };
            self.pending.batch.found.push(NewEntry { entry, leased: true });
        }
    }

    /// Notes what a final `visit` means for the run's health check.
    fn note_health(&mut self, visit: &Visit) {
        let (class, opens) = (visit.signals.map(|signals| signals.class), visit.outcome.opens());
        let is_wall = class.is_some_and(PageClass::is_wall);
        let is_failure =
            !opens && (visit.role.is_start() || visit.on_site && !visit.outcome.is_gone());
        self.pending.has_anomaly |= visit.is_regression || is_wall || is_failure;
        self.pending.has_page |= self.member.run().health.lacks_page && visit.is_read_page();
    }

    /// Finishes an entry that needs no job.
    pub(super) fn finish(&mut self, entry: Entry) {
        self.frontier.dequeued();
        self.pending.batch.finished.push(entry);
    }

    fn note_start(&mut self, visit: &Visit) {
        let start = visit.url.clone();
        match (&visit.outcome.problem, visit.outcome.final_url()) {
            (Some(problem), _) if !visit.outcome.opens() => {
                self.pending.shortfalls.push(Shortfall::StartFailed {
                    url: start,
                    cause: problem.reason,
                    message: problem.message.clone(),
                });
            }
            (_, Some(to)) => {
                self.pending.moves.push(Move { start, to: to.into() });
                // Its sitemaps are judged before the move is stored.
                self.follow_moves();
            }
            _ => {}
        }
    }

    /// Brings the scope up to date with the start URLs' moves, stored or still pending.
    pub(super) fn follow_moves(&mut self) {
        let (stored, pending) = (&self.member.run().moves, &self.pending.moves);
        if stored.len() + pending.len() != self.moves_known {
            let moves = [&stored[..], pending].concat();
            self.moves_known = moves.len();
            self.scope = Arc::new(self.config.scope(&moves));
        }
    }

    pub(super) fn enqueue(&mut self, entries: impl IntoIterator<Item = Entry>) {
        for entry in entries {
            let lane = lane(&self.config, &self.scope, &entry.host);
            let is_due = entry.wave == self.member.run().wave;
            if is_due && self.budget.is_exhausted() {
                self.stock.note_backlog(&entry.host, lane);
            }
            let leased = is_due && self.stock.keep(&entry.host, lane);
            self.pending.batch.found.push(NewEntry { entry, leased });
        }
    }
}
