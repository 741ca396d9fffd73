//! Tracks whether the parser is inside SVG or MathML, where tags follow XML's rules.

use super::names::{Element, ForeignElement, Name};
use super::tokens::Tag;

/// Far above what any drawing has, and it keeps the search for an end tag short.
const MAX_OPEN: usize = 128;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Content {
    Html,
    Svg,
    Math,
}

#[derive(Default)]
pub(super) struct Foreign {
    /// Each open foreign element, and the content that it holds.
    open: Vec<(Name, Content)>,
}

impl Foreign {
    pub fn current(&self) -> Content {
        self.open.last().map_or(Content::Html, |&(_, content)| content)
    }

    /// Takes a start tag, and returns the content that the tag itself belongs to.
    #[inline]
    pub fn start(&mut self, tag: &Tag) -> Content {
        let around = self.current();
        let inside = match (around, tag.element) {
            (Content::Html | Content::Math, Element::Svg) => Content::Svg,
            (Content::Html, Element::Math) => Content::Math,
            (Content::Html, _) => return around,
            _ => match (around, ForeignElement::of(tag.name)) {
                (Content::Svg, ForeignElement::SvgHoldingHtml)
                | (Content::Math, ForeignElement::MathHoldingHtml) => Content::Html,
                (_, ForeignElement::Breakout) => {
                    self.break_out();
                    return Content::Html;
                }
                _ => around,
            },
        };
        if !tag.self_closing && self.open.len() < MAX_OPEN {
            self.open.push((tag.name, inside));
        }
        around
    }

    #[inline]
    pub fn end(&mut self, name: Name) {
        match self.open.iter().rposition(|&(open, _)| open == name) {
            Some(index) => self.open.truncate(index),
            // It ends an HTML element around the drawing.
            None => self.break_out(),
        }
    }

    fn break_out(&mut self) {
        while self.current() != Content::Html {
            self.open.pop();
        }
    }
}
