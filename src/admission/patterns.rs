//! The user's `include` and `exclude` patterns.

use super::{LinkCandidate, LinkPolicy, ScopeSettings, Usage};
use crate::link::{SkipReason, matches_any};

pub(super) struct PatternPolicy(ScopeSettings);

impl PatternPolicy {
    pub fn new(settings: &ScopeSettings) -> Self {
        Self(settings.clone())
    }
}

impl LinkPolicy for PatternPolicy {
    fn evaluate_link(&self, link: &LinkCandidate<'_>) -> Option<SkipReason> {
        let (include, url) = (&self.0.include, link.url.as_str());
        // A sitemap can list included pages without matching `include` itself.
        let is_included =
            include.is_empty() || link.usage == Usage::Probe || matches_any(include, url);
        (!is_included || self.0.excludes(url)).then_some(SkipReason::Excluded)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::admission::OffSite;

    #[test]
    fn exclude_overrides_include_and_probes_need_no_include() {
        let policy = PatternPolicy(ScopeSettings {
            include: vec!["/a".parse().unwrap()],
            exclude: vec!["x$".parse().unwrap()],
            ..ScopeSettings::new(OffSite::Skip)
        });
        for (url, usage, is_admitted) in [
            ("http://s/a", Usage::Navigation, true),
            ("http://s/ax", Usage::Navigation, false),
            ("http://s/b", Usage::Redirect, false),
            ("http://s/b", Usage::Probe, true),
            ("http://s/x", Usage::Probe, false),
        ] {
            let reason = policy.evaluate_link(&LinkCandidate::new(&url.parse().unwrap(), usage));
            assert_eq!(reason.is_none(), is_admitted, "{url}");
        }
    }
}
