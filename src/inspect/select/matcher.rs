//! Matches selectors within a budget, with one cache for all items of a page.

use scraper::ElementRef;
use scraper::selector::{Parser, Simple};
use selectors::matching::{
    MatchingContext, MatchingForInvalidation, MatchingMode, NeedsSelectorFlags, QuirksMode,
    SelectorCaches, matches_selector_list,
};
use selectors::parser::ParseRelative;
use selectors::{Element, SelectorList};

use super::metered::MeteredElement;
use crate::extract::dom::{Budget, LimitError};

#[derive(Clone, Debug)]
pub(super) struct Selector {
    list: SelectorList<Simple>,
    /// Whether it may have `:scope`, with which a result of `:has()` holds for one item only.
    is_scoped: bool,
}

impl Selector {
    pub fn parse(css: &str) -> Option<Self> {
        let mut input = cssparser::Parser::new(css);
        let list = SelectorList::parse(&Parser, &mut input, ParseRelative::No).ok()?;
        Some(Self { list, is_scoped: css.to_ascii_lowercase().contains(":scope") })
    }
}

/// For one tree. Its cache keeps `:nth-child()` from counting the rows of a table for each row.
pub(super) struct Matcher<'a> {
    steps: &'a Budget,
    caches: SelectorCaches,
}

impl<'a> Matcher<'a> {
    pub fn new(steps: &'a Budget) -> Self {
        Self { steps, caches: SelectorCaches::default() }
    }

    /// Whether `element` matches, with the root element as `:scope`.
    pub fn is_match(
        &mut self,
        selector: &Selector,
        element: ElementRef<'_>,
    ) -> Result<bool, LimitError> {
        self.reset_scope(selector);
        self.is_match_in_scope(selector, element, None)
    }

    /// The descendants of `scope` that match, in document order.
    pub fn find_matches<'t>(
        &mut self,
        selector: &Selector,
        scope: ElementRef<'t>,
    ) -> Result<Vec<ElementRef<'t>>, LimitError> {
        self.reset_scope(selector);
        let mut matches = Vec::new();
        for node in scope.descendants().skip(1) {
            self.steps.charge(1)?;
            if let Some(element) = ElementRef::wrap(node)
                && self.is_match_in_scope(selector, element, Some(scope))?
            {
                matches.push(element);
            }
        }
        Ok(matches)
    }

    fn reset_scope(&mut self, selector: &Selector) {
        if selector.is_scoped {
            self.caches.relative_selector = Default::default();
        }
    }

    fn is_match_in_scope(
        &mut self,
        selector: &Selector,
        element: ElementRef<'_>,
        scope: Option<ElementRef<'_>>,
    ) -> Result<bool, LimitError> {
        let mut context = MatchingContext::new(
            MatchingMode::Normal,
            None,
            &mut self.caches,
            QuirksMode::NoQuirks,
            NeedsSelectorFlags::No,
            MatchingForInvalidation::No,
        );
        context.scope_element = scope.map(|scope| scope.opaque());
        let element = MeteredElement { element, steps: self.steps };
        let is_match = matches_selector_list(&selector.list, &element, &mut context);
        self.steps.check().map(|()| is_match)
    }
}
