//! Plain text from JSON-LD, into which sites paste their HTML.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::extract::dom::{Budget, LimitError, one_line, parse_fragment, tidy_lines, visible_text};

static ENTITY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("&#?[0-9A-Za-z]+;").expect("the pattern is valid"));

static LAYOUT_TAG: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("(?i-u)</?(?:p|br|div|li|span|strong|em|b|i|a|h[1-6])[ />]")
        .expect("the pattern is valid")
});

/// In a name, what looks like a tag is meant as it stands.
pub(super) fn line(text: &str, is_json: bool, steps: &Budget) -> Result<String, LimitError> {
    Ok(one_line(&decoded(text, is_json, steps)?))
}

pub(super) fn paragraphs(text: &str, is_json: bool, steps: &Budget) -> Result<String, LimitError> {
    // WordPress escapes a text for JSON twice.
    let is_escaped = is_json && (text.ends_with("\\n") || text.contains("\\'"));
    let text =
        &if is_escaped { text.replace("\\n", "\n").replace("\\'", "'") } else { text.into() };
    let as_html = |html: &str| {
        (is_json && LAYOUT_TAG.is_match(html))
            .then(|| visible_text(parse_fragment(html, steps)?.root_element(), steps))
    };
    as_html(text).unwrap_or_else(|| {
        // Some escape their HTML once more.
        let text = decoded(text, is_json, steps)?;
        as_html(&text).unwrap_or_else(|| Ok(tidy_lines(&text)))
    })
}

fn decoded<'a>(text: &'a str, is_json: bool, steps: &Budget) -> Result<Cow<'a, str>, LimitError> {
    if !is_json || !ENTITY.is_match(text) {
        return Ok(text.into());
    }
    let fragment = parse_fragment(&text.replace('<', "&lt;"), steps)?;
    Ok(fragment.root_element().text().collect::<String>().into())
}
