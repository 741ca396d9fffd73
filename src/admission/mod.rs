//! Decides which links are requested. No I/O.
//!
//! A [`LinkFilter`] holds the stateless policies, which also apply to redirect hops, probes and a
//! browser's requests. [`PagePolicies`] holds the stateful ones, `views` and `traps`, which judge a
//! page's new links by what the run has seen. A worker that joins a run rebuilds their state by
//! replaying its visits. robots.txt is enforced in `fetch/`, on every hop.

mod actions;
mod candidate;
mod patterns;
mod recent_set;
mod scope;
mod settings;
mod sketch;
mod traps;
mod url_pattern;
mod views;

use std::sync::Arc;

use crate::link::{SkipReason, Trap, is_http};
use actions::ActionPolicy;
pub(crate) use actions::UrlPredicate;
pub(crate) use candidate::{LinkCandidate, NewLink, Priority, Usage, VisitedPage};
use patterns::PatternPolicy;
pub(crate) use scope::SiteScope;
pub use settings::{OffSite, ScopeSettings};
pub(crate) use sketch::{SketchBuilder, needs_sketch, sketch_file};
use traps::TrapPolicy;
pub(crate) use traps::{get_pattern_id, get_trap_patterns};
use views::ViewPolicy;
pub(crate) use views::{get_page_identity, is_view_redirect};

/// A rule that judges a link without regard to the rest of the run.
trait LinkPolicy: Send + Sync {
    /// Why `link` is not to be requested, or `None` if this policy admits it.
    fn evaluate_link(&self, link: &LinkCandidate<'_>) -> Option<SkipReason>;
}

impl<F: Fn(&LinkCandidate<'_>) -> Option<SkipReason> + Send + Sync> LinkPolicy for F {
    fn evaluate_link(&self, link: &LinkCandidate<'_>) -> Option<SkipReason> {
        self(link)
    }
}

/// The stateless policies in order. The first that skips a link gives the reason.
pub(crate) struct LinkFilter {
    policies: Vec<Arc<dyn LinkPolicy>>,
    actions: Arc<ActionPolicy>,
}

impl LinkFilter {
    /// `has_credentials` says whether a request for a URL would carry the user's credentials.
    pub fn new(
        settings: &ScopeSettings,
        site: Arc<SiteScope>,
        has_credentials: UrlPredicate,
    ) -> Self {
        let check_protocol = settings.check_protocol;
        let scheme = move |link: &LinkCandidate<'_>| {
            (check_protocol && !is_http(link.url)).then_some(SkipReason::Scheme)
        };
        let scope = {
            let site = site.clone();
            move |link: &LinkCandidate<'_>| site.is_skipped(link).then_some(SkipReason::OffSite)
        };
        let endpoints =
            |link: &LinkCandidate<'_>| (link.usage == Usage::Api).then_some(SkipReason::Endpoint);
        let actions = Arc::new(ActionPolicy::new(settings, site, has_credentials));
        let policies: Vec<Arc<dyn LinkPolicy>> = vec![
            Arc::new(scheme),
            Arc::new(scope),
            Arc::new(PatternPolicy::new(settings)),
            Arc::new(endpoints),
            actions.clone(),
        ];
        Self { policies, actions }
    }

    /// Why `link` is not to be requested, or `None` if it is admitted.
    pub fn evaluate_link(&self, link: &LinkCandidate<'_>) -> Option<SkipReason> {
        self.policies.iter().find_map(|policy| policy.evaluate_link(link))
    }

    /// The one policy that also holds outside the scope: for a start URL's redirects, and in a browser.
    pub fn is_action(&self, link: &LinkCandidate<'_>) -> bool {
        self.actions.evaluate_link(link).is_some()
    }
}

/// The stateful policies.
#[derive(Default)]
pub(crate) struct PagePolicies {
    views: ViewPolicy,
    traps: TrapPolicy,
}

/// What the stateful policies conclude about a visited page.
pub(crate) struct PageAssessment {
    /// Whether its content shows it to be a view, whatever it was queued as.
    pub is_view: bool,
    /// The trap, if links were cut.
    pub trap: Option<Trap>,
}

impl PagePolicies {
    /// Learns from `page`, and sets `is_view`, `priority` and `skip_reason` of its new `links`.
    /// `is_known` says whether the run has met a URL.
    pub fn observe_visit(
        &mut self,
        page: &VisitedPage<'_>,
        links: &mut [NewLink],
        is_known: &dyn Fn(&str) -> bool,
    ) -> PageAssessment {
        let is_view = self.views.observe_visit(page, links, is_known);
        PageAssessment { is_view, trap: self.traps.observe_visit(page, links) }
    }

    /// Whether the queued `url` is of a kind that has proved worthless. It is then forgotten.
    pub fn take_redundant(&mut self, url: &str) -> bool {
        self.views.take_redundant(url)
    }
}
