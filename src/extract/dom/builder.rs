//! html5ever's tree builder, with the cost of each token charged to a budget.
//!
//! The standard's algorithm searches the open elements for most tags, and reopens every unclosed
//! formatting element in each new block. Both are quadratic, so they are estimated from outside.

use std::cell::Cell;

use ego_tree::{NodeId, Tree};
use html5ever::tokenizer::{Tag, TagKind, Token, TokenSink, TokenSinkResult};
use html5ever::tree_builder::{Tracer, TreeBuilder, create_element};
use html5ever::{Attribute, LocalName, QualName, local_name, ns};
use scraper::{Html, HtmlTreeSink, Node};

use super::{Budget, LimitError};

/// It bounds the depth of recursion in a selector such as `:has()`.
const MAX_OPEN_ELEMENTS: usize = 4096;

/// A tree may take `BASE_MEMORY` and `MEMORY_PER_BYTE` for each byte of markup, up to `MAX_MEMORY`.
const BASE_MEMORY: usize = 16 << 20;
const MEMORY_PER_BYTE: usize = 80;
const MAX_MEMORY: usize = 192 << 20;

/// A node with its links to five others.
const NODE_SIZE: usize = size_of::<Node>() + 5 * size_of::<NodeId>();

/// The steps for one attribute in a comparison of two tags, which clones and sorts them.
const COMPARISON_STEPS: usize = 8;

#[derive(Clone, Copy)]
pub(super) enum Root {
    Document,
    /// The content of a `<body>`.
    Fragment,
}

pub(super) struct MeteredBuilder<'a> {
    builder: TreeBuilder<NodeId, HtmlTreeSink>,
    pub steps: &'a Budget,
    pub memory: Budget,
    /// The nodes that have been charged.
    node_count: usize,
    /// The open elements and active formatting elements, as of the last token that was not text.
    open_count: usize,
    /// The attributes of all `<html>` and `<body>` tags, which are merged into two sorted lists.
    root_attribute_count: usize,
}

impl<'a> MeteredBuilder<'a> {
    pub fn new(markup: &str, root: Root, steps: &'a Budget) -> Self {
        let limit = markup.len().saturating_mul(MEMORY_PER_BYTE).saturating_add(BASE_MEMORY);
        // Growing the tree would hold two copies of it for a moment.
        let tag_count = memchr::memchr_iter(b'<', markup.as_bytes()).count();
        let capacity = (2 * tag_count + 4).min(MAX_MEMORY / NODE_SIZE + MAX_OPEN_ELEMENTS);
        let create_sink = |node| {
            let mut html = Html::new_document();
            html.tree = Tree::with_capacity(node, capacity);
            HtmlTreeSink::new(html)
        };
        let builder = match root {
            Root::Document => TreeBuilder::new(create_sink(Node::Document), Default::default()),
            Root::Fragment => {
                let sink = create_sink(Node::Fragment);
                let name = QualName::new(None, ns!(html), local_name!("body"));
                let body = create_element(&sink, name, Vec::new());
                TreeBuilder::new_for_fragment(sink, body, None, Default::default())
            }
        };
        let memory = Budget::with_memory("its tree", limit.min(MAX_MEMORY));
        Self { builder, steps, memory, node_count: 0, open_count: 0, root_attribute_count: 0 }
    }

    pub fn process_token(&mut self, token: Token) -> Result<TokenSinkResult<NodeId>, LimitError> {
        match &token {
            Token::CharacterTokens(text) => self.memory.charge(text.len())?,
            Token::TagToken(tag) if tag.kind == TagKind::StartTag => self.charge_start_tag(tag)?,
            _ => self.charge_open_elements(|_| 0)?,
        }
        let result = self.builder.process_token(token, 1);
        self.charge_new_nodes()?;
        Ok(result)
    }

    pub fn is_in_foreign_content(&self) -> bool {
        self.builder.adjusted_current_node_present_but_not_in_html_namespace()
    }

    pub fn finish(mut self) -> Result<Html, LimitError> {
        drop(self.process_token(Token::EOFToken)?);
        self.builder.end();
        Ok(self.builder.sink.0.into_inner())
    }

    fn charge_start_tag(&mut self, tag: &Tag) -> Result<(), LimitError> {
        if matches!(tag.name, local_name!("html") | local_name!("body")) {
            self.root_attribute_count += tag.attrs.len();
            self.steps.charge(tag.attrs.len().saturating_mul(self.root_attribute_count))?;
        }
        if !is_formatting(&tag.name) {
            return self.charge_open_elements(|_| 0);
        }
        // It is compared with each active formatting element of its name.
        self.charge_open_elements(|node| {
            let element = node.as_element().filter(|element| element.name.local == tag.name);
            element.map_or(0, |element| COMPARISON_STEPS * (element.attrs.len() + tag.attrs.len()))
        })
    }

    /// Charges one step for each open element, and what `count_extra_steps` returns for it.
    fn charge_open_elements(
        &mut self,
        count_extra_steps: impl Fn(&Node) -> usize,
    ) -> Result<(), LimitError> {
        let (open_count, extra_steps) = (Cell::new(0), Cell::new(0_usize));
        let html = self.builder.sink.0.borrow();
        self.builder.trace_handles(&Visitor(|id| {
            let steps = html.tree.get(id).map_or(0, |node| count_extra_steps(node.value()));
            open_count.update(|count| count + 1);
            extra_steps.update(|total| total.saturating_add(steps));
        }));
        self.open_count = open_count.get();
        if self.open_count > MAX_OPEN_ELEMENTS {
            return Err(LimitError::Depth(MAX_OPEN_ELEMENTS));
        }
        self.steps.charge(extra_steps.get().saturating_add(self.open_count))
    }

    fn charge_new_nodes(&mut self) -> Result<(), LimitError> {
        let html = self.builder.sink.0.borrow();
        let nodes = html.tree.values();
        let new_count = nodes.len() - std::mem::replace(&mut self.node_count, nodes.len());
        // Each element that was reopened or cloned has cost another search.
        self.steps.charge(new_count.saturating_sub(1) * self.open_count)?;
        self.memory.charge(nodes.rev().take(new_count).map(estimate_node_size).sum())
    }
}

/// Without the text of a text node, which is charged as it is appended.
fn estimate_node_size(node: &Node) -> usize {
    let attributes = node.as_element().into_iter().flat_map(|element| &element.attrs);
    NODE_SIZE + attributes.map(|(_, value)| size_of::<Attribute>() + value.len()).sum::<usize>()
}

/// The standard's formatting elements, except `<a>`, of which only one is active at a time.
fn is_formatting(name: &LocalName) -> bool {
    const NAMES: [&str; 13] = [
        "b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong", "tt", "u",
    ];
    NAMES.contains(&&**name)
}

struct Visitor<F>(F);

impl<F: Fn(NodeId)> Tracer for Visitor<F> {
    type Handle = NodeId;

    fn trace_handle(&self, id: &NodeId) {
        self.0(*id);
    }
}
