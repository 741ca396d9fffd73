//! Holds a run's findings against those of earlier runs: what is new, and what is fixed. No I/O.

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::redaction::redact_report;
use super::survey::Survey;
use super::{AuditRun, Background, Coverage, Finding, Referrer, Report};
use crate::admission::{get_page_identity, get_pattern_id};
use crate::link::{Reason, UrlKey, Verdict, digest, is_route, split_fragment};
use crate::traverse::RunContext;

/// A finding that is neither found again nor fixed is forgotten after this many runs.
const RUNS_REMEMBERED: u32 = 100;

/// The most unread referrers that are remembered for one target.
const MAX_UNREAD_REFERRERS: usize = 100_000;

/// How many runs a report's chart goes back.
const RUNS_COUNTED: usize = 30;

/// What is stored of an audit: all that the next one needs.
#[derive(Serialize, Deserialize)]
pub(super) struct Audited {
    report: Report,
    background: Background,
    /// Earlier findings on which this run had no clear word.
    undecided: Vec<Open>,
    /// The run was degraded: `undecided` has all earlier findings, and those of `report` do not count.
    #[serde(default)]
    is_degraded: bool,
    /// As in [`History`].
    #[serde(default)]
    unread_referrers: HashMap<u64, Vec<u64>>,
}

/// A finding that has not been shown to be fixed.
#[derive(Serialize, Deserialize)]
struct Open {
    url: String,
    verdict: Verdict,
    reason: Reason,
    since: Timestamp,
    /// The pages that linked to it, sorted.
    pages: Vec<String>,
    /// The runs in a row that have not come to it.
    missed: u32,
}

#[derive(Default)]
pub(super) struct History {
    /// By [`identity`].
    open: HashMap<u64, Open>,
    /// For a broken target, by [`identity`]: the page identities of earlier referrers that later runs
    /// have not read. A link on one of those is not new when it is seen again.
    unread_referrers: HashMap<u64, Vec<u64>>,
    runs: Vec<AuditRun>,
}

/// A trap is the same one though its entrance has another date, or another session id.
fn identity(url: &str, reason: Reason) -> u64 {
    (reason == Reason::Trap).then(|| get_pattern_id(url)).flatten().unwrap_or_else(|| digest(url))
}

impl Audited {
    pub fn into_report(self) -> Report {
        let mut report = Report { background: self.background, ..self.report };
        redact_report(&mut report);
        report
    }
}

impl History {
    pub fn after(
        Audited { report, background, undecided, is_degraded, unread_referrers }: Audited,
    ) -> Self {
        // Where a URL is in both, the earlier finding is the graver, and stands.
        let open =
            report.findings.into_iter().filter(|_| !is_degraded).map(Open::of).chain(undecided);
        let open = open.map(|open| (identity(&open.url, open.reason), open)).collect();
        Self { open, unread_referrers, runs: background.runs }
    }

    /// The URLs of which a survey should note whether anything links to them.
    pub fn targets(&self) -> HashSet<UrlKey> {
        self.open.values().map(|open| UrlKey::of(open.split_target().0)).collect()
    }

    pub fn compare(mut self, mut survey: Survey, context: &RunContext) -> Audited {
        let (run, is_degraded) = (&context.summary, context.summary.is_degraded());
        if is_degraded {
            survey
                .findings
                .iter_mut()
                .for_each(|finding| self.date_unreliable(finding, run.started));
        }
        let summary = survey.coverage(run);
        let mut findings = std::mem::take(&mut survey.findings);
        let (fixed, undecided) = match is_degraded {
            true => (Vec::new(), self.open.drain().map(|(_, open)| open).collect()),
            false => self.settle_findings(&mut findings, &survey, context),
        };
        let open_targets = findings.iter().map(|finding| digest(&finding.url));
        let open_targets: HashSet<_> =
            open_targets.chain(undecided.iter().map(|open| digest(&open.url))).collect();
        self.unread_referrers.retain(|target, _| open_targets.contains(target));
        let Coverage { broken, warning, unverified, complete, .. } = summary;
        let (number, started) = (run.run, run.started);
        self.runs.push(AuditRun { number, started, broken, warning, unverified, complete });
        let runs = self.runs.split_off(self.runs.len().saturating_sub(RUNS_COUNTED));
        Audited {
            report: Report { summary, findings, fixed, background: Background::default() },
            background: Background { site: context.traverser().site().to_string(), runs },
            undecided,
            is_degraded,
            unread_referrers: self.unread_referrers,
        }
    }

    /// Whether a page links to the broken target of `finding` that did not when it was `open`.
    fn detect_new_referrer(&mut self, finding: &Finding, open: &Open, survey: &Survey) -> bool {
        let unread = self.unread_referrers.remove(&digest(&open.url)).unwrap_or_default();
        let earlier = open.pages.iter().map(|page| get_page_identity(page));
        let known: HashSet<_> = earlier.chain(unread.iter().copied()).collect();
        let current: HashSet<_> =
            finding.referrers.iter().map(|link| get_page_identity(&link.page)).collect();

        let newly_unread = open.pages.iter().filter(|page| !survey.index.has_read(page));
        let unread = newly_unread.map(|page| get_page_identity(page)).chain(unread);
        let unread: Vec<_> =
            unread.filter(|page| !current.contains(page)).take(MAX_UNREAD_REFERRERS).collect();
        self.unread_referrers.extend((!unread.is_empty()).then(|| (digest(&open.url), unread)));
        !current.is_subset(&known)
    }

    /// For a `finding` of a degraded run, which began at `started`: it is broken only if it was before.
    fn date_unreliable(&self, finding: &mut Finding, started: Timestamp) {
        let open = self.open.get(&identity(&finding.url, finding.problem.reason));
        let open = open.filter(|open| open.verdict <= finding.problem.verdict);
        (finding.new, finding.since) = (open.is_none(), open.map_or(started, |open| open.since));
        if finding.new && finding.problem.verdict == Verdict::Broken {
            finding.problem.verdict = Verdict::Unverified;
        }
    }

    /// Dates `findings`, and returns the earlier ones that are fixed and those that stay undecided.
    fn settle_findings(
        &mut self,
        findings: &mut [Finding],
        survey: &Survey,
        context: &RunContext,
    ) -> (Vec<String>, Vec<Open>) {
        let (run, is_complete) = (&context.summary, context.summary.is_complete());
        let (mut fixed, mut undecided) = (Vec::new(), Vec::new());
        for finding in findings {
            (finding.new, finding.since) = (true, run.started);
            let Some(open) = self.open.remove(&identity(&finding.url, finding.problem.reason))
            else {
                continue;
            };
            let verdict = finding.problem.verdict;
            if verdict == Verdict::Warning
                && open.verdict == Verdict::Broken
                && !finding.problem.reason.is_misleading()
                && is_complete
            {
                fixed.push(open.url);
            } else if verdict >= open.verdict && !open.is_replaced_by(finding) {
                finding.new =
                    verdict == Verdict::Broken && self.detect_new_referrer(finding, &open, survey);
                finding.since = open.since;
                undecided.extend((verdict > open.verdict).then_some(Open { missed: 0, ..open }));
            }
        }
        for (_, open) in self.open.drain() {
            if is_complete && open.is_fixed(survey, context) {
                fixed.push(open.url);
            } else if open.missed < RUNS_REMEMBERED {
                undecided.push(Open { missed: open.missed + 1, ..open });
            }
        }
        fixed.sort();
        (fixed, undecided)
    }
}

impl Open {
    fn of(Finding { url, problem, since, referrers, .. }: Finding) -> Self {
        let pages = referrers.into_iter().map(|referrer| referrer.page).collect();
        Self { url, verdict: problem.verdict, reason: problem.reason, since, pages, missed: 0 }
    }

    /// The URL that is visited for it, and the fragment that is checked there. A route is visited.
    fn split_target(&self) -> (&str, Option<&str>) {
        match split_fragment(&self.url) {
            (_, Some(fragment)) if is_route(fragment) => (&self.url, None),
            parts => parts,
        }
    }

    /// Whether its links had dropped out of sight, and others have taken their place.
    fn is_replaced_by(&self, finding: &Finding) -> bool {
        let is_old = |referrer: &Referrer| self.pages.binary_search(&referrer.page).is_ok();
        self.missed > 0 && !self.pages.is_empty() && !finding.referrers.iter().any(is_old)
    }

    /// For one that is not among the findings: whether that is because it is mended.
    fn is_fixed(&self, Survey { index, linked, .. }: &Survey, context: &RunContext) -> bool {
        // No one has looked for it.
        if matches!(self.reason, Reason::InvalidUrl | Reason::UrlTooLong | Reason::MixedContent)
            && context.excludes(&self.url)
        {
            return false;
        }
        let (url, fragment) = self.split_target();
        let target = UrlKey::of(url);
        let answers = match self.reason {
            Reason::MissingFragment => {
                index.is_sound(url) && index.destination(target).check(fragment).is_none()
            }
            _ => index.is_visited(url),
        };
        let is_linked = linked.contains(&fragment.map_or(target, |name| target.and(name)));
        let was_read = |page: &String| {
            index.is_gone(page)
                || !index.is_visited(page) && context.would_list(page)
                || index.has_read(page) && context.traverses(page)
                || page.ends_with("/robots.txt") && context.would_read_sitemap(url)
        };
        let were_all_read = !self.pages.is_empty() && self.pages.iter().all(was_read);
        // Their targets answered all along.
        let lies_in_link = matches!(self.reason, Reason::MixedContent | Reason::Trap);
        answers && !lies_in_link || were_all_read && (answers || !is_linked)
    }
}
