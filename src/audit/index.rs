//! What an audit needs to know of each target, in as little memory as will do.

use foldhash::{HashMap, HashSet};

use crate::link::{
    Outcome, Problem, Reason, UrlKey, Verdict, indicates_part, shorten, split_fragment,
};
use crate::store::{Role, Visit};

/// Facts about a page are kept as anchors that no page can have.
const SCRIPTED: &str = "\0scripted";
const OFF_SITE: &str = "\0off site";

#[derive(Default)]
pub(super) struct Index {
    pub visits: u64,
    /// Every page whose anchors are known, and each of those anchors.
    anchors: HashSet<UrlKey>,
    /// The other URLs that were visited.
    files: HashSet<UrlKey>,
    forwards: HashMap<UrlKey, Forward>,
    pub faults: HashMap<UrlKey, Fault>,
}

/// Where a URL redirects.
struct Forward {
    to: UrlKey,
    /// A fragment in `Location` replaces the link's own.
    fragment: Option<String>,
}

/// A visit that is not ok.
pub(super) struct Fault {
    pub url: String,
    pub from: Option<String>,
    pub is_start: bool,
    pub outcome: Outcome,
}

impl Index {
    pub fn add(&mut self, visit: Visit) {
        let Visit { url, outcome, on_site, anchors, .. } = visit;
        let key = UrlKey::of(&url);
        self.visits += 1;
        match anchors {
            // The anchors of a "not found" page say nothing of the page that was meant.
            Some(anchors) if outcome.reason() != Some(Reason::Soft404) => {
                let facts = [(anchors.scripted(), SCRIPTED), (!on_site, OFF_SITE)];
                let facts = facts.into_iter().filter_map(|(holds, fact)| holds.then_some(fact));
                self.anchors.extend(anchors.names().chain(facts).map(|name| key.and(name)));
                self.anchors.insert(key);
            }
            _ => self.files.extend([key]),
        }
        let is_misdirected = outcome.reason().is_some_and(Reason::is_misleading);
        if let Some(to) = outcome.final_url().filter(|_| outcome.opens() && !is_misdirected) {
            let fragment = outcome.redirects.iter().rev().find_map(|hop| split_fragment(&hop.to).1);
            self.forwards
                .insert(key, Forward { to: UrlKey::of(to), fragment: fragment.map(String::from) });
        }
    }

    pub fn add_fault(&mut self, visit: Visit) {
        let Visit { url, from, mut outcome, role, provisional, is_repeated, .. } = visit;
        if let Some(problem) = outcome.problem.as_mut().filter(|_| provisional && !is_repeated) {
            *problem = Problem::new(
                Reason::Unconfirmed,
                format!("{}, with no second look yet", problem.message),
            );
        }
        self.faults
            .insert(UrlKey::of(&url), Fault { url, from, is_start: role == Role::Start, outcome });
    }

    pub fn is_visited(&self, url: &str) -> bool {
        let key = UrlKey::of(url);
        self.anchors.contains(&key) || self.files.contains(&key) || self.faults.contains_key(&key)
    }

    /// Whether it was visited, and all of it was there to be read.
    pub fn is_sound(&self, url: &str) -> bool {
        let reason = self.faults.get(&UrlKey::of(url)).and_then(|fault| fault.outcome.reason());
        self.is_visited(url) && matches!(reason, None | Some(Reason::PermanentRedirect))
    }

    /// Whether the links that this page of the site now has are known. Behind a temporary redirect,
    /// as to a login, it may still have its old ones.
    pub fn has_read(&self, page: &str) -> bool {
        let key = UrlKey::of(page);
        let has_moved = |Forward { to, .. }: &Forward| {
            self.faults.contains_key(&key)
                && self.anchors.contains(to)
                && !self.anchors.contains(&to.and(OFF_SITE))
        };
        self.is_sound(page) && self.forwards.get(&key).is_none_or(has_moved)
    }

    pub fn is_gone(&self, url: &str) -> bool {
        self.faults.get(&UrlKey::of(url)).is_some_and(|fault| fault.outcome.is_gone())
    }

    /// Where the fragments of links to `target` must lead.
    pub fn destination(&self, target: UrlKey) -> Destination<'_> {
        Destination { anchors: &self.anchors, target, forward: self.forwards.get(&target) }
    }
}

pub(super) struct Destination<'a> {
    anchors: &'a HashSet<UrlKey>,
    target: UrlKey,
    forward: Option<&'a Forward>,
}

impl Destination<'_> {
    /// The fragment that a redirect on the way brings of its own.
    pub fn imposed(&self) -> Option<&str> {
        self.forward?.fragment.as_deref()
    }

    /// The page whose anchors count, if they are known.
    pub fn page(&self) -> Option<UrlKey> {
        // Another host's anchors are kept with the URL that was asked for, the site's with the last.
        let pages = [Some(self.target), self.forward.map(|forward| forward.to)];
        pages.into_iter().flatten().find(|page| self.anchors.contains(page))
    }

    /// The problem with a link that has this fragment, if it leads to no anchor.
    pub fn check(&self, own: Option<&str>) -> Option<Problem> {
        let fragment = self.imposed().or(own)?;
        if self.anchors.contains(&self.target.and(fragment)) {
            return None;
        }
        let page = self.page()?;
        let has = |name: &str| self.anchors.contains(&page.and(name));
        if indicates_part(fragment, has(SCRIPTED), has) {
            return None;
        }
        let name = shorten(fragment, 200);
        let message = match self.imposed() {
            Some(_) => format!("it redirects to #{name}, and the page has no such anchor"),
            None => format!("the page has no anchor #{name}"),
        };
        let mut problem = Problem::new(Reason::MissingFragment, message);
        if has(OFF_SITE) {
            problem.verdict = Verdict::Warning;
            problem.message += ", unless a script makes one";
        } else if own.is_none() {
            // The link asks for the page, and gets it.
            problem.verdict = Verdict::Warning;
        }
        Some(problem)
    }
}
