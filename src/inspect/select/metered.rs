//! An element that charges a budget for each operation of the selector engine.
//!
//! Once the budget is exceeded it has no relatives and no attributes, so any match ends at once.

use html5ever::Namespace;
use scraper::ElementRef;
use scraper::selector::{CssLocalName, CssString, NonTSPseudoClass, PseudoElement, Simple};
use selectors::attr::{AttrSelectorOperation, CaseSensitivity, NamespaceConstraint};
use selectors::bloom::BloomFilter;
use selectors::matching::{ElementSelectorFlags, MatchingContext};
use selectors::{Element, OpaqueElement};

use crate::extract::dom::{Budget, count_attribute_steps};

type NodeRef<'a> = ego_tree::NodeRef<'a, scraper::Node>;

#[derive(Clone, Copy)]
pub(super) struct MeteredElement<'a> {
    pub element: ElementRef<'a>,
    pub steps: &'a Budget,
}

impl<'a> MeteredElement<'a> {
    /// The first element among `nodes`.
    fn find_element(&self, nodes: impl Iterator<Item = NodeRef<'a>>) -> Option<Self> {
        let mut nodes = nodes.take_while(|_| self.steps.charge(1).is_ok());
        Some(Self { element: nodes.find_map(ElementRef::wrap)?, ..*self })
    }

    fn charge_attributes(&self) -> bool {
        self.steps.charge(count_attribute_steps(self.element)).is_ok()
    }
}

impl std::fmt::Debug for MeteredElement<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.element.fmt(formatter)
    }
}

/// Implements methods that take constant time by those of [`ElementRef`].
macro_rules! delegate {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $output:ty;)*) => {$(
        fn $name(&self, $($argument: $type),*) -> $output {
            self.element.$name($($argument),*)
        }
    )*};
}

impl Element for MeteredElement<'_> {
    type Impl = Simple;

    fn parent_element(&self) -> Option<Self> {
        self.find_element(self.element.parent().into_iter())
    }

    fn prev_sibling_element(&self) -> Option<Self> {
        self.find_element(self.element.prev_siblings())
    }

    fn next_sibling_element(&self) -> Option<Self> {
        self.find_element(self.element.next_siblings())
    }

    fn first_element_child(&self) -> Option<Self> {
        self.find_element(self.element.children())
    }

    fn is_empty(&self) -> bool {
        let mut children = self.element.children().take_while(|_| self.steps.charge(1).is_ok());
        !children.any(|child| child.value().is_element() || child.value().is_text())
    }

    fn attr_matches(
        &self,
        namespace: &NamespaceConstraint<&Namespace>,
        name: &CssLocalName,
        operation: &AttrSelectorOperation<&CssString>,
    ) -> bool {
        self.charge_attributes() && self.element.attr_matches(namespace, name, operation)
    }

    /// scraper's own would intern every class name, which gets slower with their number.
    fn has_class(&self, name: &CssLocalName, case: CaseSensitivity) -> bool {
        let is_match = |class: &str| case.eq(class.as_bytes(), name.0.as_bytes());
        self.charge_attributes()
            && self.element.value().attrs.iter().any(|(key, value)| {
                key.local == html5ever::local_name!("class")
                    && value.split_ascii_whitespace().any(is_match)
            })
    }

    fn is_same_type(&self, other: &Self) -> bool {
        self.element.is_same_type(&other.element)
    }

    fn containing_shadow_host(&self) -> Option<Self> {
        None
    }

    delegate! {
        fn opaque() -> OpaqueElement;
        fn parent_node_is_shadow_root() -> bool;
        fn is_pseudo_element() -> bool;
        fn is_html_element_in_html_document() -> bool;
        fn is_link() -> bool;
        fn is_html_slot_element() -> bool;
        fn is_root() -> bool;
        fn is_part(name: &CssLocalName) -> bool;
        fn imported_part(name: &CssLocalName) -> Option<CssLocalName>;
        fn has_local_name(name: &CssLocalName) -> bool;
        fn has_namespace(namespace: &Namespace) -> bool;
        fn has_id(id: &CssLocalName, case: CaseSensitivity) -> bool;
        fn has_custom_state(name: &CssLocalName) -> bool;
        fn match_non_ts_pseudo_class(class: &NonTSPseudoClass, context: &mut MatchingContext<'_, Simple>) -> bool;
        fn match_pseudo_element(element: &PseudoElement, context: &mut MatchingContext<'_, Simple>) -> bool;
        fn apply_selector_flags(flags: ElementSelectorFlags) -> ();
        fn add_element_unique_hashes(filter: &mut BloomFilter) -> bool;
    }
}
