//! Reads a run's visits from the store. After a cancellation it reads as many as time allows.

use std::sync::Arc;

use foldhash::HashSet;
use futures_util::{TryStreamExt, future};

use super::collect::Collector;
use super::entrances::Entrances;
use super::index::Index;
use super::suggestions::Suggestions;
use super::{Coverage, Finding, template};
use crate::fetch::Files;
use crate::link::{UrlKey, Verdict};
use crate::store::{Result, Scan, Visit};
use crate::task::unwind;
use crate::traverse::{RunContext, Step, Summary};

pub(super) struct Survey {
    pub index: Index,
    pages: u64,
    pub findings: Vec<Finding>,
    /// Those of the watched targets that a page links to, and each fragment of those links.
    pub linked: HashSet<UrlKey>,
    pub is_cut_short: bool,
}

impl Survey {
    pub async fn of(context: &RunContext, watched: HashSet<UrlKey>) -> Result<Self> {
        let mut passes = Passes { context, is_cut_short: false };
        let folder = context.traverser().folder();
        // Should the folder be gone by now, there are only fewer suggestions.
        let files = folder.and_then(|folder| Files::open(folder).ok()).map(Arc::new);
        let (mut index, mut suggestions, mut pages) =
            (Index::default(), Suggestions::new(files.clone()), 0);
        // These come first, so that even a hurried report has every link that fails.
        let add_fault = |visit| {
            suggestions.seek_url(&visit);
            index.add_fault(visit);
        };
        passes.read(Scan::Faults, Step::Last, add_fault).await?;
        let add = |visit: Visit| {
            let is_page = visit.anchors.is_some() && visit.outcome.redirects.is_empty();
            pages += u64::from(is_page && context.traverses(&visit.url));
            suggestions.offer_visit(&visit);
            index.add(visit);
        };
        passes.read(Scan::Anchors, Step::ReadAnchors, add).await?;

        let mut entrances = Entrances::new(&context.summary.traps);
        if !context.summary.traps.is_empty() {
            passes.read(Scan::Links, Step::ReadAnchors, |page| entrances.consider(page)).await?;
        }
        let mut collector = Collector::new(&index, files.as_deref(), entrances.findings(), watched);
        passes.read(Scan::Links, Step::ReadLinks, |page| collector.add_links_of(&page)).await?;
        let (mut findings, linked) = collector.finish(|link| context.excludes(link));

        if suggestions.seek_anchors(&findings, &index) {
            let offer = |page| suggestions.offer_anchors(&page);
            passes.read(Scan::Anchors, Step::ReadLinks, offer).await?;
        }
        // The file that was meant may be one that no link has led to.
        if let Some(files) = files.filter(|_| suggestions.seeks_urls()) {
            let urls = unwind(tokio::task::spawn_blocking(move || files.walk(|_| true)).await);
            urls.iter().for_each(|url| suggestions.offer_url(url.as_str()));
        }
        for finding in &mut findings {
            finding.suggestion = suggestions.of(finding, &index);
            finding.template = template::element(&finding.referrers, pages);
            let Some(folder) = folder else { continue };
            finding.file = folder.file_of(&finding.url).filter(|_| finding.referrers.is_empty());
            finding.referrers.iter_mut().for_each(|link| link.file = folder.file_of(&link.page));
        }
        Ok(Self { index, pages, findings, linked, is_cut_short: passes.is_cut_short })
    }

    pub fn coverage(&self, run: &Summary) -> Coverage {
        let count = |is_counted: &dyn Fn(&Finding) -> bool| {
            self.findings.iter().filter(|finding| is_counted(finding)).count() as u64
        };
        let with = |verdict: Verdict| count(&|finding| finding.problem.verdict == verdict);
        let visits = if self.is_cut_short { run.tally.visited } else { self.index.visits };
        let checked = visits + count(&|finding| !self.index.is_visited(&finding.url));
        Coverage {
            checked,
            pages: self.pages,
            ok: checked.saturating_sub(self.findings.len() as u64),
            broken: with(Verdict::Broken),
            warning: with(Verdict::Warning),
            unverified: with(Verdict::Unverified),
            skipped: run.skipped.clone(),
            complete: run.is_complete(),
            incomplete: run.incomplete.clone(),
        }
    }
}

struct Passes<'a> {
    context: &'a RunContext,
    is_cut_short: bool,
}

impl Passes<'_> {
    async fn read(&mut self, scan: Scan, step: Step, mut take: impl FnMut(Visit)) -> Result<()> {
        let (traverser, run) = (self.context.traverser(), self.context.summary.id);
        let visits = traverser.store().backend().scan(traverser.name(), run, scan);
        let pass = visits.try_for_each(|visit| {
            take(visit);
            future::ok(())
        });
        self.is_cut_short |= traverser.grace().allow(step, pass).await.transpose()?.is_none();
        Ok(())
    }
}
