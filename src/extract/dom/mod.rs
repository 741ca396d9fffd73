//! Building and reading a page's tree, for the inspectors that ask for one.

mod budget;
mod builder;
mod parser;

use scraper::{ElementRef, Html, Node};
use url::Url;

use crate::link::MAX_URL_LENGTH;
pub(crate) use budget::Budget;
pub use budget::LimitError;
pub(crate) use parser::{parse_document, parse_fragment};

/// The bytes of an attribute's value that are searched in one step.
const BYTES_PER_STEP: usize = 16;

/// What the page's relative URLs are resolved against.
pub(crate) fn base_url(dom: &Html, page: &Url) -> Url {
    let bases = elements(dom.root_element(), |_| true).filter(|base| base.value().name() == "base");
    let href = bases.into_iter().find_map(|base| base.attr("href"));
    let base = href.and_then(|href| page.join(href).ok());
    base.filter(|base| base.as_str().len() <= MAX_URL_LENGTH).unwrap_or_else(|| page.clone())
}

/// A link as an absolute URL, or as it was written if it is none.
pub(crate) fn absolute(base: &Url, link: &str) -> String {
    base.join(link).map_or_else(|_| link.into(), String::from)
}

/// `root` and the elements under it in document order, but none in a template, or in an element
/// that `enters` declines.
pub(crate) fn elements<'a>(
    root: ElementRef<'a>,
    enters: impl Fn(ElementRef<'a>) -> bool,
) -> impl Iterator<Item = ElementRef<'a>> {
    let mut stack = vec![root];
    std::iter::from_fn(move || {
        let element = stack.pop()?;
        if enters(element) {
            stack.extend(element.children().rev().filter_map(ElementRef::wrap));
        }
        Some(element)
    })
}

/// The steps that a search of all attributes of `element` takes.
pub(crate) fn count_attribute_steps(element: ElementRef<'_>) -> usize {
    element.value().attrs.iter().map(|(_, value)| 1 + value.len() / BYTES_PER_STEP).sum()
}

/// The text that a visitor sees in an element, with a line for each block. Each node and each
/// byte is charged to `steps`.
pub(crate) fn visible_text(element: ElementRef<'_>, steps: &Budget) -> Result<String, LimitError> {
    let (mut text, mut stack) = (String::new(), Vec::from_iter(element.children().rev().map(Some)));
    while let Some(step) = stack.pop() {
        steps.charge(1)?;
        match step.map(|node| (node, node.value())) {
            Some((_, Node::Text(words))) => {
                steps.charge(words.len())?;
                text.extend(words.chars().map(|c| if c == '\n' { ' ' } else { c }))
            }
            Some((node, Node::Element(tag))) if !matches!(tag.name(), "script" | "style") => {
                if BLOCK_NAMES.contains(&tag.name()) {
                    text.push('\n');
                    stack.push(None);
                }
                stack.extend(node.children().rev().map(Some));
            }
            Some(_) => {}
            None => text.push('\n'),
        }
    }
    Ok(tidy_lines(&text))
}

#[rustfmt::skip]
const BLOCK_NAMES: [&str; 22] = [
    "address", "article", "blockquote", "br", "dd", "div", "dt", "footer", "h1", "h2", "h3", "h4",
    "h5", "h6", "header", "hr", "li", "p", "pre", "section", "td", "th",
];

/// The words of a text, with one space between them.
pub(crate) fn one_line(text: &str) -> String {
    join_parts(text.split_whitespace(), ' ')
}

/// The same for each line, and with no empty ones.
pub(crate) fn tidy_lines(text: &str) -> String {
    join_parts(text.lines().map(one_line).filter(|line| !line.is_empty()), '\n')
}

/// Unlike `join`, it needs no list of the `parts`, which can be ten times their size.
fn join_parts(parts: impl Iterator<Item: AsRef<str>>, separator: char) -> String {
    let mut text = String::new();
    for part in parts {
        text.push_str(part.as_ref());
        text.push(separator);
    }
    text.pop();
    text
}
