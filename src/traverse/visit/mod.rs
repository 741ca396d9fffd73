//! Carries out one job. Many of these run at once, and share no state of the run.
//!
//! `request` gets an answer and judges it; `render` may run its scripts; `read` takes its links and
//! anchors, and runs the inspectors; `signals` describes its content; `regression` compares that
//! with the visit before, and keeps the last good content after a failure.

mod backlog;
mod read;
mod regression;
mod render;
mod request;
mod route;
mod signals;

use std::sync::Arc;

use url::Url;

use super::frontier::Unlinked;
use super::identity::compute_identity;
use super::plan::{Job, Plan};
use super::scope::Scope;
use super::sitemap_probe::{ProbedSitemap, SitemapProbe};
use super::soft404::Probes;
use super::{Config, Event, Preset};
use crate::fetch::{Fetcher, OutageDetector, Response, robots_url};
use crate::link::{LinkKind, Links, host_of};
use crate::queue::Run;
use crate::store::{Count, Entry, Role, RunId, Source, Visit};
pub(super) use backlog::{Backlog, BacklogEntry, MAX_BACKLOG_SIZE};
use request::Ask;
pub(super) use signals::classify_body;

/// What the jobs of one worker share.
pub(super) struct Visitor {
    pub config: Arc<Config>,
    /// A digest of the headers, cookies and proxy with which it requests pages.
    pub identity: u64,
    run: RunId,
    /// The last run that was not degraded.
    healthy_run: RunId,
    fetcher: Fetcher,
    probes: Probes,
    sitemap_probe: SitemapProbe,
    pub outage: OutageDetector,
    /// The finished visits that await their commit. No page is read while it is full.
    backlog: Backlog,
}

/// A finished job.
pub(super) struct Done {
    pub entry: Entry,
    pub visit: Visit,
    /// How the first look was counted, if this was the second.
    pub replaces: Option<Count>,
    /// It was counted towards `max_total_links`, and then made no request.
    pub is_refunded: bool,
    /// The page on which the redirects ended. It gets a visit of its own, unless it has had one.
    pub landed: Option<Response>,
    pub unlinked: Option<Unlinked>,
    pub sitemap: Option<Box<ProbedSitemap>>,
    /// To be kept until the visit is committed.
    pub backlog_entry: Option<BacklogEntry>,
}

/// A job under way.
struct Task<'a> {
    visitor: &'a Visitor,
    scope: &'a Scope,
    entry: &'a Entry,
    url: &'a Url,
    visit: Visit,
    is_early_retry: bool,
}

impl Visitor {
    pub fn new(config: Arc<Config>, run: &Run, fetcher: Fetcher) -> Self {
        let (probes, sitemap_probe, outage, backlog) = Default::default();
        let healthy_run = run.baseline.healthy_run;
        let identity = compute_identity(&config.settings.fetch);
        Self {
            config,
            identity,
            run: run.id,
            healthy_run,
            fetcher,
            probes,
            sitemap_probe,
            outage,
            backlog,
        }
    }

    pub fn fetcher(&self) -> &Fetcher {
        &self.fetcher
    }

    pub async fn carry_out(&self, job: Job, scope: &Scope) -> Done {
        let is_paid = job.needs_budget() && self.config.settings.max_total_links.is_some();
        let replaces = job.first_look().map(Visit::count);
        let Job { entry, url, plan, before, is_early_retry } = job;
        let is_first =
            matches!(plan, Plan::Request { previous: None } | Plan::Read { previous: None, .. });
        let mut task = Task {
            visitor: self,
            scope,
            entry: &entry,
            url: &url,
            visit: Visit { is_first, ..Visit::begin(&entry, self.run) },
            is_early_retry,
        };
        let mut landed = None;
        match plan {
            // Without its robots.txt, a site's sitemaps would be taken for gone.
            Plan::Reuse(last) if entry.role == Role::Start && self.is_robots_down(&last).await => {
                landed = task.request(Some(last), Ask::Whole).await;
            }
            Plan::Reuse(last) => task.reuse(*last),
            Plan::Read { response, previous } => task.take_over(*response, previous).await,
            Plan::Request { previous } => landed = task.request(previous, Ask::Whole).await,
            Plan::Revalidate(last) => landed = task.request(Some(last), Ask::IfChanged).await,
        }
        let mut visit = task.visit;
        if self.config.preset == Preset::Crawl {
            before.compare(&mut visit);
        }

        let final_url = visit.outcome.final_url().and_then(|url| Url::parse(url).ok());
        let final_url = final_url.as_ref().unwrap_or(&url);
        visit.on_site = entry.role == Role::Start || scope.is_site(host_of(final_url));
        if !visit.on_site && visit.outcome.status.is_some() && !scope.is_site(&entry.host) {
            self.outage.record_response(&url);
        }
        let unlinked = self.unlinked(&visit).await;
        let is_refunded = is_paid && visit.source == Source::Withheld;
        let sitemap = match entry.role {
            Role::Start => Box::pin(self.probe_sitemap(&visit, unlinked.as_ref(), scope)).await,
            _ => None,
        };
        // A large page is requested again, instead of waiting in memory for its own visit.
        let landed = landed.filter(|response| !response.body.is_large());
        // It comes last, so that only the commit stands between it and a job that waits for it.
        let backlog_entry = self.backlog.add_visit(&visit);
        Done { entry, visit, replaces, is_refunded, landed, unlinked, sitemap, backlog_entry }
    }

    /// For a `start` page whose robots.txt, as `named` has it, names no sitemap.
    async fn probe_sitemap(
        &self,
        start: &Visit,
        named: Option<&Unlinked>,
        scope: &Scope,
    ) -> Option<Box<ProbedSitemap>> {
        let is_due = start.outcome.opens()
            && start.signals.is_some()
            && named.is_none_or(|named| named.links.is_empty())
            && self.config.folder.is_none()
            && self.config.settings.scope.max_depth.is_none();
        let url = end_of(start).filter(|_| is_due)?;
        self.sitemap_probe
            .find_sitemap(&url, &self.config, &self.fetcher, scope)
            .await
            .map(Box::new)
    }

    async fn is_robots_down(&self, start: &Visit) -> bool {
        let Some(url) = end_of(start) else { return false };
        self.fetcher.heeds_robots(&url) && self.fetcher.robots(&url).await.is_none()
    }

    /// What a start URL that opens brings besides its links.
    pub async fn unlinked(&self, visit: &Visit) -> Option<Unlinked> {
        if visit.role != Role::Start || !visit.outcome.opens() {
            return None;
        }
        let start = end_of(visit)?;
        let robots = self.fetcher.robots(&start).await;
        if let Some(delay) = robots.as_ref().and_then(|robots| robots.crawl_delay) {
            self.config.subscribers.emit(Event::CrawlDelay { url: start.as_str(), delay });
        }
        // A page that no page links to is no number of links away.
        if self.config.settings.scope.max_depth.is_some() {
            return None;
        }
        let mut links = Links::default();
        let Some(robots) = robots else {
            let pages = self.fetcher.folder_pages().await?;
            pages.iter().for_each(|page| links.push_unplaced(page.as_str(), LinkKind::Listed));
            return Some(Unlinked { source: start, links });
        };
        let source = robots_url(&start);
        for sitemap in robots.sitemaps.iter().filter_map(|sitemap| source.join(sitemap).ok()) {
            links.push_unplaced(sitemap.as_str(), LinkKind::Sitemap);
        }
        Some(Unlinked { source, links })
    }
}

/// Where a visit's redirects end, or else its own URL.
fn end_of(visit: &Visit) -> Option<Url> {
    Url::parse(visit.outcome.final_url().unwrap_or(&visit.url)).ok()
}

impl Task<'_> {
    fn reuse(&mut self, last: Visit) {
        self.adopt(last, Source::Reused);
        self.emit(Event::AlreadyChecked(&self.visit));
    }

    /// Takes the last visit's result for this run.
    fn adopt(&mut self, last: Visit, source: Source) {
        let is_regression = self.is_unresolved(&last);
        let (from, depth, run) = (self.visit.from.take(), self.visit.depth, self.visit.run);
        self.visit =
            Visit { from, depth, run, source, role: self.entry.role, is_regression, ..last };
    }

    fn announce(&self) {
        self.emit(Event::Inspect { from: self.entry.from.as_deref(), url: &self.entry.url });
    }

    fn emit(&self, event: Event<'_>) {
        self.visitor.config.subscribers.emit(event);
    }
}
