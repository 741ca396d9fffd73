//! Compares a visit with the one before. A page that fails for the moment, is too large to read, or
//! shows a wall in place of its content, keeps its last good links and records.

use url::Url;

use super::Task;
use crate::classify::{count_content_links, detect_regression, is_login_redirect};
use crate::link::{LinkKind, PageClass, PageSignals, Problem, Reason, digest};
use crate::store::{Role, Visit};

impl Task<'_> {
    /// The problem of this URL if it shows `current` after `previous`.
    pub(super) fn detect_wall(
        &self,
        previous: Option<&Visit>,
        current: Option<PageSignals>,
    ) -> Option<Problem> {
        let config = &self.visitor.config;
        // A folder is what it is, and cannot be rendered.
        if config.settings.accept_degraded || self.scope.is_local(self.url) {
            return None;
        }
        let previous = previous.and_then(|visit| {
            visit.signals.or_else(|| current.and_then(|_| self.infer_signals(visit)))
        });
        detect_regression(previous, current, self.entry.role.is_start())
    }

    /// For a `visit` that has no signals, as a sitemap's and one of format 1.
    fn infer_signals(&self, visit: &Visit) -> Option<PageSignals> {
        let is_traversed = |url: &str| url.parse().is_ok_and(|url| self.scope.traverses(&url));
        let link_count =
            count_content_links(&visit.links, self.url, &is_traversed, u8::MAX.into()) as u8;
        let has_content = !visit.records.is_empty() || link_count > 0;
        has_content
            .then(|| PageSignals { link_count, ..PageSignals::from_class(PageClass::Content) })
    }

    /// Completes the visit in the light of the `previous` one.
    pub(super) fn compare_with_previous(&mut self, previous: Option<Box<Visit>>) {
        let is_site_url = || self.entry.role.is_start() || self.scope.traverses(self.url);
        if self.visit.outcome.opens() && self.entry.role != Role::Sitemap {
            // The login page may be on a host that is not requested.
            let final_url = self.visit.outcome.final_url().and_then(|url| Url::parse(url).ok());
            let is_unread = self.visit.signals.is_none();
            if is_unread
                && final_url.is_some_and(|url| is_login_redirect(self.url, &url))
                && is_site_url()
            {
                self.visit.signals = Some(PageSignals::from_class(PageClass::LoginWall));
            }
            if let Some(problem) = self.detect_wall(previous.as_deref(), self.visit.signals) {
                self.visit.records.clear();
                self.visit.outcome.problem = Some(problem);
            }
        }
        if let Some(previous) = previous {
            self.mark_regression(&previous);
            keep_last_good(&mut self.visit, *previous);
        }
    }

    /// Whether the `previous` visit was a regression that no healthy run has accepted since.
    pub(super) fn is_unresolved(&self, previous: &Visit) -> bool {
        previous.is_regression && previous.run > self.visitor.healthy_run
    }

    fn mark_regression(&mut self, previous: &Visit) {
        let (is_unresolved, visit) = (self.is_unresolved(previous), &mut self.visit);
        let content = previous.signals.filter(|signals| signals.class.is_content());
        if !visit.outcome.opens() {
            visit.is_regression = content.is_some() && (previous.outcome.opens() || is_unresolved);
            visit.signals = previous.signals;
        } else if let (Some(before), Some(now)) = (content, &mut visit.signals)
            && now.text_hash.is_some()
        {
            // If many pages now have one text, that is a wall whose wording no classifier knows.
            now.replaced_hash = match now.text_hash == before.text_hash {
                true => before.replaced_hash.filter(|_| is_unresolved),
                false => Some(before.text_hash.unwrap_or_else(|| digest(&visit.url) as u32)),
            };
            visit.is_regression = now.replaced_hash.is_some();
        }
    }
}

fn keep_last_good(visit: &mut Visit, previous: Visit) {
    let is_gone = visit.outcome.is_gone() && !visit.provisional;
    // A start page that is gone is the site being down.
    if is_gone && visit.role != Role::Start {
        return;
    }
    let is_unreadable =
        matches!(visit.outcome.reason(), Some(Reason::TooLarge | Reason::BadSitemap));
    let is_unread = !visit.outcome.opens() || is_unreadable && visit.links.is_empty();
    if is_unread && !previous.links.is_empty() {
        visit.links = previous.links;
    } else if visit.has_error() {
        // Those that the inspector would have added.
        let mut targets = previous.links.targets();
        while let Some(link) = targets.next() {
            if !link.is(LinkKind::Landing) && link.mentions().all(|mention| mention.line == 0) {
                visit.links.packer().push(link.url, link.charset, link.hints, link.mentions());
            }
        }
    }
    if (is_unread || visit.has_error()) && !is_gone && !previous.records.is_empty() {
        visit.records = previous.records;
    }
}
