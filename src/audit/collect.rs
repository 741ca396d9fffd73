//! Holds each link against the index, and gathers the referrers of those that are not ok.

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::index::{Fault, Index};
use super::referrers::merge_referrers;
use super::{Finding, Referrer};
use crate::classify::is_editor_url;
use crate::fetch::Files;
use crate::link::{
    LinkKind, Mention, Outcome, Problem, Reason, Target, TargetUrl, UrlKey, Verdict,
};
use crate::store::{Role, Visit};

pub(super) struct Collector<'a> {
    index: &'a Index,
    files: Option<&'a Files>,
    /// The links to each of the index's faults.
    links_to_faults: HashMap<UrlKey, LinksTo>,
    /// Faults that lie in the link, and not in its target.
    bad_links: HashMap<(String, Reason, Verdict), Finding>,
    /// By their entrance.
    traps: HashMap<UrlKey, Finding>,
    watched: HashSet<UrlKey>,
    linked: HashSet<UrlKey>,
    /// The pages that are views of others.
    views: HashSet<UrlKey>,
}

#[derive(Default)]
struct LinksTo {
    referrers: Vec<Referrer>,
    /// Whether any is more than a form's action, or the like.
    is_opened: bool,
}

impl<'a> Collector<'a> {
    pub fn new(
        index: &'a Index,
        files: Option<&'a Files>,
        traps: Vec<Finding>,
        watched: HashSet<UrlKey>,
    ) -> Self {
        Self {
            index,
            files,
            links_to_faults: HashMap::default(),
            bad_links: HashMap::default(),
            traps: traps.into_iter().map(|trap| (UrlKey::of(&trap.url), trap)).collect(),
            watched,
            linked: HashSet::default(),
            views: HashSet::default(),
        }
    }

    pub fn add_links_of(&mut self, page: &Visit) {
        self.views.extend((page.role == Role::View).then(|| UrlKey::of(&page.url)));
        let mut targets = page.links.targets();
        while let Some(target) = targets.next() {
            let first = || Referrer::first(&page.url, &target);
            match target.url {
                // These are not requested, so what a GET for their URL gives says nothing of them.
                _ if target.is(LinkKind::Landing)
                    || target.is_only(&[LinkKind::Submission, LinkKind::Api]) => {}
                TargetUrl::Resolved(url) => self.add_target(url, &target, &page.url),
                TargetUrl::Invalid { written, cause } => {
                    let problem = Problem::invalid_url(cause);
                    self.add_bad_link(written.into(), problem, first());
                }
                TargetUrl::TooLong(start) => {
                    let problem = Problem::url_too_long();
                    self.add_bad_link(format!("{start}…"), problem, first());
                }
            }
        }
    }

    fn add_target(&mut self, url: &str, target: &Target<'_>, page: &str) {
        let key = UrlKey::of(url);
        if self.watched.contains(&key) {
            let fragments = target.mentions().filter_map(|mention| mention.fragment);
            self.linked.extend(fragments.map(|name| key.and(name)).chain([key]));
        }
        if let Some(fault) = self.index.faults.get(&key)
            && url != page
        {
            let links = self.links_to_faults.entry(key).or_default();
            links.referrers.push(Referrer::first(page, target));
            let is_refusal_expected = match fault.outcome.status {
                Some(401 | 403) => target.is_only(&[LinkKind::Endpoint, LinkKind::Reference]),
                Some(400 | 405 | 406 | 415 | 422) if target.hints.is_scripted => true,
                _ => target.is_only(&[LinkKind::Endpoint]),
            };
            links.is_opened |= !is_refusal_expected;
        }
        if let Some(way_in) = self.traps.get_mut(&key).and_then(|trap| trap.referrers.first_mut())
            && way_in.page == page
        {
            *way_in = Referrer::first(page, target);
        }
        if self.files.is_some_and(|files| files.meant_by(url).is_some())
            && !self.index.is_visited(url)
        {
            let message = "it lacks the base URL's path, under which the folder has this file";
            let problem = Problem::new(Reason::OutsideFolder, message);
            self.add_bad_link(url.into(), problem, Referrer::first(page, target));
        }
        let destination = self.index.destination(key);
        let is_imposed = destination.imposed().is_some();
        let is_insecure =
            page.starts_with("https:") && url.starts_with("http:") && self.index.is_visited(url);
        if !target.has_fragment && !is_imposed && !is_insecure {
            return;
        }
        for mention in target.mentions() {
            if mention.kind.leads_to_page()
                && let Some(problem) = destination.check(mention.fragment)
            {
                let own = mention.fragment.filter(|_| !is_imposed);
                self.add_bad_link(
                    own.map_or(url.into(), |own| format!("{url}#{own}")),
                    problem,
                    Referrer::new(page, url, &mention),
                );
            }
            if is_insecure && mention.kind.is_loaded() {
                let problem = Problem::new(
                    Reason::MixedContent,
                    "an https page loads it over http, which browsers block or upgrade",
                );
                self.add_bad_link(url.into(), problem, Referrer::new(page, url, &mention));
            }
        }
    }

    fn add_bad_link(&mut self, url: String, problem: Problem, referrer: Referrer) {
        let entry = self.bad_links.entry((url, problem.reason, problem.verdict));
        let finding = entry.or_insert_with_key(|(url, ..)| Finding::new(url.clone(), problem));
        finding.referrers.push(referrer);
    }

    /// The findings in their order, with only the gravest for each URL, and the links to
    /// the watched targets.
    pub fn finish(mut self, is_excluded: impl Fn(&str) -> bool) -> (Vec<Finding>, HashSet<UrlKey>) {
        let faults = self.index.faults.iter();
        let faults =
            faults.filter_map(|(key, fault)| fault.finding(self.links_to_faults.remove(key)));
        let bad_links = self.bad_links.into_values().filter(|link| !is_excluded(&link.url));
        let mut findings: Vec<_> =
            faults.chain(bad_links).chain(self.traps.into_values()).collect();
        remove_editor_tabs(&mut findings);
        let rank = |Problem { verdict, reason, .. }: &Problem| {
            (*verdict, *reason != Reason::Trap, *reason == Reason::PermanentRedirect, *reason as u8)
        };
        findings.sort_by(|a, b| {
            a.url.cmp(&b.url).then_with(|| rank(&a.problem).cmp(&rank(&b.problem)))
        });
        findings.dedup_by(|later, first| later.url == first.url);
        for finding in &mut findings {
            merge_referrers(&mut finding.referrers, |page| self.views.contains(&UrlKey::of(page)));
            finding.referrer_count = finding.referrers.len();
        }
        (findings, self.linked)
    }
}

/// Removes the warnings about links that a template makes to create a page, such as its discussion.
/// One link text then leads to the editors of several missing pages.
fn remove_editor_tabs(findings: &mut Vec<Finding>) {
    let get_link_text = |finding: &Finding| {
        let is_editor = finding.problem.reason == Reason::Soft404 && is_editor_url(&finding.url);
        finding.referrers.iter().min().filter(|_| is_editor).map(|link| link.text.clone())
    };
    let mut counts = HashMap::<_, usize>::default();
    for text in findings.iter().filter_map(get_link_text) {
        *counts.entry(text).or_default() += 1;
    }
    findings.retain(|finding| get_link_text(finding).is_none_or(|text| counts[&text] == 1));
}

impl Fault {
    fn finding(&self, links: Option<LinksTo>) -> Option<Finding> {
        let Outcome { status, redirects, problem } = self.outcome.clone();
        let problem = problem?;
        let referrers = match links {
            // A target for forms, scripts or programs may refuse a plain GET, but must exist.
            Some(links)
                if !links.is_opened
                    && (status.is_some() && !self.outcome.is_gone()
                        || problem.reason == Reason::Robots) =>
            {
                return None;
            }
            Some(links) => links.referrers,
            // Only the user has named it, and there is no link to mend.
            None if self.is_start && problem.reason == Reason::PermanentRedirect => return None,
            None => Vec::from_iter(self.from.clone().map(Referrer::unplaced)),
        };
        Some(Finding { status, redirects, referrers, ..Finding::new(self.url.clone(), problem) })
    }
}

impl Finding {
    pub(crate) fn new(url: String, problem: Problem) -> Self {
        Self {
            url,
            file: None,
            problem,
            status: None,
            redirects: Vec::new(),
            suggestion: None,
            template: None,
            new: true,
            since: Timestamp::UNIX_EPOCH,
            referrer_count: 0,
            referrers: Vec::new(),
        }
    }
}

impl Referrer {
    fn new(page: &str, url: &str, mention: &Mention<'_>) -> Self {
        let known = |number: u32| (number > 0).then_some(number);
        Self {
            page: page.into(),
            file: None,
            line: known(mention.line),
            column: known(mention.column),
            text: mention.text.into(),
            href: mention.href.written(url, mention.fragment),
            element: mention.element.text(),
        }
    }

    fn first(page: &str, target: &Target<'_>) -> Self {
        let first =
            target.mentions().next().map(|first| Self::new(page, target.url.text(), &first));
        first.unwrap_or_else(|| Self::unplaced(page.into()))
    }

    pub(crate) fn unplaced(page: String) -> Self {
        let (file, line, column, text, href, element) = Default::default();
        Self { page, file, line, column, text, href, element }
    }
}
