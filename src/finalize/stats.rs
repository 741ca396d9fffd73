//! Collects the [`RunStats`] of each start URL from a run's visits.

use foldhash::{HashMap, HashSet};
use futures_util::TryStreamExt;

use super::health::RunStats;
use super::start_index::StartIndex;
use crate::gather::Update;
use crate::link::{Problem, Reason};
use crate::store::{Result, Role, Scan, Visit};
use crate::traverse::RunContext;

/// This many failures, with no run to compare them with, may be an outage that began halfway.
const MIN_OUTAGE_FAILURES: u64 = 3;

/// The most pages besides the start page that are requested again.
const MAX_RECHECKED_PAGES: usize = 3;

/// The signs that a site has changed during the run, and the pages on which to check that.
#[derive(Default)]
struct Suspicion {
    has_wall: bool,
    failure_count: u64,
    /// The page at which the start URL ends.
    start_page: Option<String>,
    /// Pages that link to walls. They were read before those.
    referrers: Vec<String>,
    /// For each new short text, the different pages that it has replaced.
    replacements: HashMap<u32, HashSet<u32>>,
}

/// The stats of each start URL. `update` is what the run would do to the stored records.
pub(super) async fn collect_stats(
    context: &RunContext,
    starts: &StartIndex,
    update: Option<&Update<'_>>,
) -> Result<Vec<RunStats>> {
    let (traverser, run) = (context.traverser(), context.run());
    let new_stats = |_| RunStats {
        // The audit of a folder begins only if that has a page.
        lacks_page: run.health.lacks_page && traverser.folder().is_none(),
        has_credentials: traverser.has_credentials(),
        ..RunStats::default()
    };
    let mut stats: Vec<_> = traverser.starts().iter().map(new_stats).collect();
    let update = update.filter(|update| update.removes_records());
    if !run.health.has_anomaly && update.is_none() {
        return Ok(stats);
    }
    let mut suspicions: Vec<_> = stats.iter().map(|_| Suspicion::default()).collect();
    let mut visits = traverser.store().backend().scan(traverser.name(), run.id, Scan::Bare);
    while let Some(visit) = visits.try_next().await? {
        let Some(start) = starts.find_start(&visit.url) else { continue };
        if let Some(update) = update.filter(|_| visit.outcome.opens()) {
            let losses = update.get_losses(&visit.url);
            stats[start].events.add_page(losses.events);
            stats[start].records.add_page(losses.records);
        }
        count_visit(&mut stats[start], &visit);
        suspicions[start].add_visit(visit);
    }
    for (stats, suspicion) in stats.iter_mut().zip(suspicions) {
        // Where inspectors run, the records tell more exactly whether pages have expired or are hidden.
        if run.inspectors.is_empty() {
            stats.identical_count =
                suspicion.find_common_text().map_or(0, |(_, count)| count as u64);
        }
        stats.recheck_problem = suspicion.recheck_site(context).await?;
    }
    Ok(stats)
}

fn count_visit(stats: &mut RunStats, visit: &Visit) {
    match visit.outcome.problem.as_ref().filter(|_| !visit.outcome.opens()) {
        Some(problem) if visit.role == Role::Home => stats.home_problem = Some(problem.clone()),
        Some(problem) if visit.is_regression => {
            stats.regressions.add_problem(problem.reason, visit.outcome.is_gone())
        }
        Some(_) => {}
        None => stats.content_count += u64::from(shows_content(visit) && !visit.role.is_start()),
    }
}

fn shows_content(visit: &Visit) -> bool {
    visit.outcome.opens() && visit.signals.is_some_and(|signals| signals.class.is_content())
}

impl Suspicion {
    fn add_visit(&mut self, visit: Visit) {
        if visit.role.is_start() && shows_content(&visit) {
            self.start_page.get_or_insert(visit.url);
            return;
        }
        let signals = visit.signals.filter(|_| visit.outcome.opens());
        if let Some((text, replaced)) =
            signals.and_then(|signals| signals.text_hash.zip(signals.replaced_hash))
            && visit.is_regression
        {
            self.replacements.entry(text).or_default().insert(replaced);
        }
        let is_wall = match visit.outcome.opens() {
            true => signals.is_some_and(|signals| signals.class.is_wall()),
            false => visit.on_site && visit.outcome.reason().is_some_and(is_wall_reason),
        };
        let is_failure = visit.on_site
            && !visit.outcome.opens()
            && visit.outcome.reason() != Some(Reason::Robots)
            && (visit.is_regression || !visit.outcome.is_gone());
        self.has_wall |= is_wall;
        self.failure_count += u64::from(is_failure);
        if let Some(from) = visit.from.filter(|from| is_wall && !self.referrers.contains(from))
            && self.referrers.len() < MAX_RECHECKED_PAGES
        {
            self.referrers.push(from);
        }
    }

    /// The hash of the text that has replaced most pages, and their number, if that is several.
    fn find_common_text(&self) -> Option<(u32, usize)> {
        let counts = self.replacements.iter().map(|(&text, replaced)| (text, replaced.len()));
        counts.max_by_key(|&(_, count)| count).filter(|&(_, count)| count > 1)
    }

    /// The first problem of those pages that showed content during the run, when requested again.
    async fn recheck_site(self, context: &RunContext) -> Result<Option<Problem>> {
        let wall_hash = self.find_common_text().map(|(text, _)| text);
        if !self.has_wall && wall_hash.is_none() && self.failure_count < MIN_OUTAGE_FAILURES {
            return Ok(None);
        }
        let traverser = context.traverser();
        let mut urls: Vec<_> = self.start_page.into_iter().chain(self.referrers).collect();
        urls.sort();
        urls.dedup();
        let pages = traverser.store().backend().visits(traverser.name(), urls).await?;
        for page in pages.iter().filter(|page| shows_content(page)) {
            // An ordinary page may fail once on a healthy site.
            let is_evidence =
                |problem: &Problem| page.role.is_start() || is_wall_reason(problem.reason);
            if let Some(problem) = context.recheck_page(page, wall_hash).await.filter(is_evidence) {
                return Ok(Some(problem));
            }
        }
        Ok(None)
    }
}

fn is_wall_reason(reason: Reason) -> bool {
    matches!(reason, Reason::LoginRequired | Reason::BotChallenge | Reason::Maintenance)
}
