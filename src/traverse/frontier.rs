//! Turns a page's links into queue entries, as far as admission and the queue's limit allow. No I/O.

use std::sync::Arc;

use foldhash::HashSet;
use url::Url;

use super::scope::Scope;
use super::skipped::SkippedUrls;
use super::{Config, Event};
use crate::admission::{
    LinkCandidate, NewLink, OffSite, PageAssessment, PagePolicies, Priority, Usage,
    is_view_redirect,
};
use crate::link::{Links, SkipReason, TargetUrl, Trap, UrlKey, host_of};
use crate::store::{Entry, Role, Visit};

/// Deferred links go no further back than this level. Workers synchronize at each level.
const MAX_DEFERRED_LEVEL: u32 = 4;

/// What belongs to a site though no page need link to it: the sitemaps that its robots.txt names,
/// or the pages in its folder.
pub(super) struct Unlinked {
    pub source: Url,
    pub links: Links,
}

pub(super) struct Frontier {
    config: Arc<Config>,
    /// URLs that this worker knows to be queued or visited. The store decides for the rest.
    seen: HashSet<UrlKey>,
    pub skipped: SkippedUrls,
    policies: PagePolicies,
    /// The entries in the queue, as far as this worker knows.
    queued: u64,
    /// It goes over stored visits, whose events have been emitted before.
    is_replay: bool,
}

impl Frontier {
    pub fn new(config: Arc<Config>) -> Self {
        let (seen, skipped, policies) = Default::default();
        Self { config, seen, skipped, policies, queued: 0, is_replay: false }
    }

    /// A frontier for stored visits, which emits no event.
    pub fn for_replay(config: Arc<Config>) -> Self {
        Self { is_replay: true, ..Self::new(config) }
    }

    pub fn mark_seen(&mut self, url: &str) {
        let key = UrlKey::of(url);
        if self.seen.insert(key) {
            self.skipped.remove(key);
        }
    }

    pub fn queued(&self) -> u64 {
        self.queued
    }

    pub fn set_queued(&mut self, queued: u64) {
        self.queued = queued;
    }

    /// An entry has left the queue, or never got in.
    pub fn dequeued(&mut self) {
        self.queued = self.queued.saturating_sub(1);
    }

    pub fn is_queue_full(&self) -> bool {
        self.config.settings.max_queue_size.is_some_and(|limit| self.queued >= limit)
    }

    /// The entry for a failure's second look.
    pub fn second_look(&mut self, first: &Visit, wave: u32) -> Option<Entry> {
        let url = first.url.parse().ok()?;
        let entry = self.enter(&url, first.role, first.from.as_deref(), first.depth, wave);
        Some(Entry { second_look: true, ..entry })
    }

    /// Start URLs are queued whatever the limits.
    pub fn start_entries(&mut self) -> Vec<Entry> {
        let config = self.config.clone();
        config.starts.iter().map(|url| self.enter(url, Role::Start, None, 0, 0)).collect()
    }

    /// The entry for the page on which a visit's redirects ended. It takes that visit's place.
    pub fn landing(&mut self, visit: &Visit, wave: u32, scope: &Scope) -> Option<Entry> {
        let url = visit.links.get_landing()?;
        // Under a depth limit it may wait in the next wave, one link deeper than it has turned out to be.
        if self.config.settings.scope.max_depth.is_none() && self.seen.contains(&UrlKey::of(&url)) {
            return None;
        }
        let url = url.parse().ok()?;
        let role = match visit.role {
            Role::Start => Role::Home,
            Role::View if is_view_redirect(&url) => Role::View,
            _ => Role::Link,
        };
        scope.admit_redirect(&url, role).ok()?;
        Some(self.enter(&url, role, visit.from.as_deref(), visit.depth, wave))
    }

    /// The entry for a sitemap that a probe has found, unless the run has it already.
    pub fn enter_sitemap(&mut self, url: &Url, wave: u32) -> Option<Entry> {
        let is_new = !self.seen.contains(&UrlKey::of(url.as_str()));
        is_new.then(|| self.enter(url, Role::Sitemap, None, 0, wave))
    }

    /// The entries for the links of `page`, and the trap if some were cut. It corrects the role of
    /// `page` if its content shows whether it is a view.
    pub fn follow(
        &mut self,
        page: &mut Visit,
        wave: u32,
        scope: &Scope,
    ) -> (Vec<Entry>, Option<Trap>) {
        let (links, PageAssessment { is_view, trap }) = self.assess_page(page, scope);
        if matches!(page.role, Role::Link | Role::View) {
            page.role = if is_view { Role::View } else { Role::Link };
        }
        // Under a depth limit each depth is a wave, so that no URL is first met by a longer path.
        let has_depth_limit = self.config.settings.scope.max_depth.is_some();
        let wave = wave.max(if has_depth_limit { page.depth + 1 } else { 1 });
        let deferred_wave =
            if has_depth_limit { wave } else { wave.max((wave + 1).min(MAX_DEFERRED_LEVEL)) };
        (self.apply_queue_limit(links, &page.url, page.depth + 1, [wave, deferred_wave]), trap)
    }

    pub fn unlinked(&mut self, unlinked: &Unlinked, wave: u32, scope: &Scope) -> Vec<Entry> {
        let source = unlinked.source.as_str();
        let links = self.filter_links(source, &unlinked.links, scope);
        let entries = self.apply_queue_limit(links, source, 0, [wave.max(1); 2]).into_iter();
        // No page has named a folder's files.
        let is_named = self.config.folder.is_none();
        entries.map(|entry| Entry { from: entry.from.filter(|_| is_named), ..entry }).collect()
    }

    /// A provisional failure has no links to follow, but shows at once what its URL pattern is worth.
    pub fn observe_failure(&mut self, visit: &Visit) {
        self.policies.observe_visit(&visit.as_page(), &mut [], &|_| false);
    }

    /// Whether a queued `entry` has become needless. It then counts as skipped, until another link
    /// brings it back.
    pub fn skip_if_redundant(&mut self, entry: &Entry) -> bool {
        let is_redundant = !entry.second_look && self.policies.take_redundant(&entry.url);
        if is_redundant {
            self.seen.remove(&UrlKey::of(&entry.url));
            self.dequeued();
            self.skip_url(entry.from.as_deref().unwrap_or_default(), &entry.url, SkipReason::View);
        }
        is_redundant
    }

    /// Goes over a stored visit as if it had just been made, so that the policies learn from it.
    pub fn replay_visit(&mut self, page: &Visit, scope: &Scope) {
        self.mark_seen(&page.url);
        if page.provisional {
            return self.observe_failure(page);
        }
        self.assess_page(page, scope).0.iter().for_each(|link| self.mark_seen(link.url.as_str()));
    }

    /// Takes over what the policies of `replayed` have learned.
    pub fn adopt_policies(&mut self, replayed: Self) {
        self.policies = replayed.policies;
    }

    /// Counts the links of a stored `page` that the run never queued. `reason` is for those that
    /// the stateless policies admit.
    pub fn count_unqueued(&mut self, page: &Visit, reason: SkipReason, scope: &Scope) {
        self.skip_redirect_target(page, scope);
        let reason = if self.is_at_depth_limit(page) { SkipReason::Depth } else { reason };
        self.skip_links(&page.url, &page.links, reason, scope);
    }

    /// Counts those of `links` that are new as skipped, for `reason` unless a policy has another.
    pub fn skip_links(&mut self, from: &str, links: &Links, reason: SkipReason, scope: &Scope) {
        for link in self.filter_links(from, links, scope) {
            self.skip_url(from, link.url.as_str(), reason);
        }
    }

    fn is_at_depth_limit(&self, page: &Visit) -> bool {
        self.config.settings.scope.max_depth.is_some_and(|limit| page.depth >= limit)
    }

    /// The links of `page` that all policies admit, and what the policies conclude about it.
    fn assess_page(&mut self, page: &Visit, scope: &Scope) -> (Vec<NewLink>, PageAssessment) {
        self.skip_redirect_target(page, scope);
        let mut assessment = PageAssessment { is_view: page.role == Role::View, trap: None };
        if self.is_at_depth_limit(page) {
            self.skip_links(&page.url, &page.links, SkipReason::Depth, scope);
            return (Vec::new(), assessment);
        }
        let mut links = self.filter_links(&page.url, &page.links, scope);
        // A folder is finite.
        if self.config.folder.is_none() || !page.url.parse().is_ok_and(|url| scope.is_local(&url)) {
            let is_known = |url: &str| self.seen.contains(&UrlKey::of(url));
            assessment = self.policies.observe_visit(&page.as_page(), &mut links, &is_known);
        }
        links.retain(|link| {
            link.skip_reason
                .inspect(|&reason| self.skip_url(&page.url, link.url.as_str(), reason))
                .is_none()
        });
        (links, assessment)
    }

    /// Those of `links` that are new and pass the stateless policies. The others count as skipped.
    fn filter_links(&mut self, from: &str, links: &Links, scope: &Scope) -> Vec<NewLink> {
        let mut admitted = Vec::new();
        let mut targets = links.targets();
        while let Some(target) = targets.next() {
            let TargetUrl::Resolved(text) = target.url else { continue };
            let key = UrlKey::of(text);
            // The other reasons depend on the link, so another link to the URL may pass.
            let is_final = |reason| match reason {
                SkipReason::OffSite => self.config.settings.scope.off_site == OffSite::Skip,
                _ => matches!(reason, SkipReason::Scheme | SkipReason::Excluded),
            };
            if self.seen.contains(&key) || self.skipped.get_reason(key).is_some_and(is_final) {
                continue;
            }
            let Ok(url) = Url::parse(text) else { continue };
            let (candidate, is_traversed) =
                (LinkCandidate::from_target(&url, target), scope.traverses(&url));
            match scope.evaluate_link(&candidate) {
                // A sitemap speaks only for the site. A page may still link to this URL.
                _ if candidate.usage == Usage::Listed && !is_traversed => {
                    self.skip_url(from, text, SkipReason::OffSite);
                }
                Some(reason) => self.skip_url(from, text, reason),
                None => {
                    let (usage, charset) = (candidate.usage, target.charset.map(String::from));
                    admitted.push(NewLink { charset, ..NewLink::new(url, usage, is_traversed) });
                }
            }
        }
        admitted
    }

    /// Counts the URL at which the redirects of `page` were no longer followed.
    fn skip_redirect_target(&mut self, page: &Visit, scope: &Scope) {
        let is_unfollowed = page.outcome.status.is_some_and(|status| (300..400).contains(&status));
        if let Some(target) = page.outcome.final_url().filter(|_| is_unfollowed)
            && !self.seen.contains(&UrlKey::of(target))
            && let Ok(Err(reason)) = target.parse().map(|url| scope.admit_redirect(&url, page.role))
        {
            self.skip_url(&page.url, target, reason);
        }
    }

    fn skip_url(&mut self, from: &str, url: &str, reason: SkipReason) {
        if self.skipped.insert(UrlKey::of(url), reason) && !self.is_replay {
            self.config.subscribers.emit_skipped(from, url, reason);
        }
    }

    /// The entries for those of `links` that fit the queue. `waves` has the normal and the deferred one.
    fn apply_queue_limit(
        &mut self,
        links: Vec<NewLink>,
        from: &str,
        depth: u32,
        waves: [u32; 2],
    ) -> Vec<Entry> {
        let (mut entries, mut dropped) = (Vec::new(), 0);
        for NewLink { url, usage, charset, is_view, priority, .. } in links {
            if self.seen.contains(&UrlKey::of(url.as_str())) {
                // An inspector has added a link that the page has too.
            } else if self.is_queue_full() {
                let reason = self.skipped.get_reason(UrlKey::of(url.as_str()));
                dropped += u64::from(reason != Some(SkipReason::QueueFull));
                self.skip_url(from, url.as_str(), SkipReason::QueueFull);
            } else {
                let role = match usage {
                    Usage::Probe => Role::Sitemap,
                    _ if is_view => Role::View,
                    _ => Role::Link,
                };
                let wave = waves[usize::from(priority == Priority::Deferred)];
                entries.push(Entry { charset, ..self.enter(&url, role, Some(from), depth, wave) });
            }
        }
        if dropped > 0 {
            self.config.subscribers.emit(Event::QueueFull { from, dropped });
        }
        entries
    }

    fn enter(&mut self, url: &Url, role: Role, from: Option<&str>, depth: u32, wave: u32) -> Entry {
        self.mark_seen(url.as_str());
        self.queued += 1;
        let (host, from) = (host_of(url).into(), from.map(String::from));
        Entry {
            url: url.as_str().into(),
            host,
            from,
            depth,
            wave,
            role,
            second_look: false,
            charset: None,
        }
    }
}
