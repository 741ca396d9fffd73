//! From a page's schema.org markup to its events. No I/O.
//!
//! `json_ld` and `attributes` give items of one shape, whatever the syntax. The `graph` finds the
//! events among them and follows references, and `record` makes the same record of each.

mod attributes;
mod date;
mod graph;
mod json_ld;
mod listed;
mod record;
mod text;
mod vocabulary;

use std::sync::LazyLock;

use regex::bytes::Regex;
use scraper::Html;
use serde_json::Value;
use url::Url;

use crate::extract::dom::{Budget, LimitError, base_url};
use crate::json_size::estimate_json_size;
use attributes::Syntax;
pub(crate) use date::When;
use graph::Graph;
pub(crate) use listed::{Listed, place_line};
pub(crate) use vocabulary::Status;

/// The most bytes of memory for one page's items, and for its records. References can multiply both.
const MAX_ITEMS_MEMORY: usize = 64 << 20;
const MAX_RECORDS_MEMORY: usize = 96 << 20;

/// A page may take `BASE_STEPS`, and `STEPS_PER_BYTE` for each of its bytes.
const BASE_STEPS: usize = 64_000_000;
const STEPS_PER_BYTE: usize = 32;

/// What a page says of events.
#[derive(Debug, Default)]
pub(crate) struct Events {
    pub records: Vec<Value>,
    /// Those without a name or a start: why, and what there is of each.
    pub left_out: Vec<(String, Value)>,
    pub warnings: Vec<String>,
}

const TYPE_WORDS: &str = "(?:event|festival|courseinstance|hackathon)";

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?i-u){text}")).expect("the pattern is valid")
}

static JSON_TYPE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r#"type(?:["']|&quot;)\s*:[^{{}}=<>]{{0,400}}?{TYPE_WORDS}"#))
});

/// Whether a page could have events, which is far cheaper to tell than to build its tree.
pub(crate) fn may_have_events(html: &str) -> bool {
    static JSON_LD: LazyLock<Regex> = LazyLock::new(|| pattern(r"\+json"));
    static ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(r#"(?:itemtype|typeof)\s*=\s*["']?[^"'<>]*{TYPE_WORDS}"#))
    });
    let html = html.as_bytes();
    ATTRIBUTE.is_match(html) || JSON_LD.is_match(html) && JSON_TYPE.is_match(html)
}

/// `markup_length` is the number of bytes from which `dom` was parsed.
pub(crate) fn read(dom: &Html, page: &Url, markup_length: usize) -> Result<Events, LimitError> {
    let limit = markup_length.saturating_mul(STEPS_PER_BYTE).saturating_add(BASE_STEPS);
    let steps = Budget::with_steps("reading its event markup", limit);
    let memory = Budget::with_memory("its event markup", MAX_ITEMS_MEMORY);
    let (base, mut events) = (base_url(dom, page), Events::default());
    let mut items = Vec::new();
    for block in json_ld::blocks(dom) {
        if let Err(error) = json_ld::parse(&block, &mut items, &memory)?
            && JSON_TYPE.is_match(block.as_bytes())
        {
            events.warnings.push(format!("a block of JSON-LD cannot be read: {error}"));
        }
    }
    let from_json = items.len();
    for syntax in [Syntax::Microdata, Syntax::Rdfa] {
        items.extend(attributes::items(dom, syntax, &base, &steps, &memory)?);
    }
    let graph = Graph::new(&items, from_json, &base, &steps);
    let memory = Budget::with_memory("its events", MAX_RECORDS_MEMORY);
    for event in graph.events() {
        memory.charge(estimate_json_size(record::add(&event, page, &mut events)))?;
        steps.check()?;
    }
    steps.check().map(|()| events)
}

#[cfg(test)]
mod tests;
