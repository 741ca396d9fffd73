//! Reads a page in one pass over its tokens, without building a tree.
//!
//! [`Reader`] keeps the little of the tree builder's state that decides what counts: which
//! elements hold only text, which are inert, and where foreign content begins.

mod elements;
mod foreign;
mod names;
mod tokens;

use std::ops::Range;

use html5gum::State;

use super::css::Origin;
use super::found::{Found, LinkId};
use crate::link::{Anchors, Outline};
use foreign::{Content, Foreign};
use names::{Element, Key};
use tokens::Tag;
pub(super) use tokens::text as decode_utf8;

/// How deep `<iframe srcdoc>` documents are read. Each level reads its markup once more.
const MAX_SRCDOC_NESTING: usize = 4;

/// What a page holds besides its links.
#[derive(Default)]
pub(super) struct Page {
    pub anchors: Anchors,
    pub text: Vec<u8>,
    pub outline: Outline,
    base: Option<String>,
}

pub(super) fn read(html: &str, is_xhtml: bool, found: &mut Found) -> Page {
    let mut page = Reader::new(html, is_xhtml, found, None).run();
    found.base = page.base.take();
    page
}

/// Where character data goes.
enum TextSink {
    Visible,
    Hidden,
    /// A `<style>` of HTML's, read from the page itself so that its URLs get exact positions.
    RawStyle {
        start: usize,
    },
    /// A `<style>` under XML's rules, which may hold entities and CDATA sections.
    XmlStyle {
        start: usize,
        css: Vec<u8>,
    },
}

/// The `srcdoc` attribute that holds the markup being read.
#[derive(Clone, Copy)]
struct Srcdoc {
    offset: usize,
    depth: usize,
}

struct Reader<'a> {
    html: &'a str,
    is_xhtml: bool,
    found: &'a mut Found,
    srcdoc: Option<Srcdoc>,
    page: Page,
    foreign: Foreign,
    sink: TextSink,
    /// Open `<template>`s whose content is shown, as a shadow tree with `id`s of its own.
    shadow_roots: usize,
    /// Open `<template>`s whose content does nothing.
    inert: usize,
    /// The open `<a>`, and where its text starts.
    open_link: Option<(LinkId, usize)>,
    /// Its text if it has no other: the `alt` of an image in it, or else its `title` or `aria-label`.
    link_label: Vec<u8>,
}

impl<'a> Reader<'a> {
    fn new(html: &'a str, is_xhtml: bool, found: &'a mut Found, srcdoc: Option<Srcdoc>) -> Self {
        Self {
            html,
            is_xhtml,
            found,
            srcdoc,
            page: Page { text: Vec::with_capacity(html.len() / 2), ..Page::default() },
            foreign: Foreign::default(),
            sink: TextSink::Visible,
            shadow_roots: 0,
            inert: 0,
            open_link: None,
            link_label: Vec::new(),
        }
    }

    fn run(mut self) -> Page {
        tokens::tokenize(self.html, &mut self);
        self.close_text(self.html.len());
        self.close_link();
        self.page
    }

    fn follows_xml_rules(&self) -> bool {
        self.is_xhtml || self.foreign.current() != Content::Html
    }

    #[inline]
    fn text(&mut self, text: &[u8]) {
        match &mut self.sink {
            TextSink::Visible if self.inert == 0 => self.page.text.extend_from_slice(text),
            TextSink::XmlStyle { css, .. } => css.extend_from_slice(text),
            _ => {}
        }
    }

    /// Takes a start tag that ends at `end`, and returns the state in which to read what follows.
    fn start_tag(&mut self, tag: &Tag, end: usize) -> Option<State> {
        let content = self.foreign.start(tag);
        if self.inert == 0 {
            self.element(tag, content);
        }
        let is_xml = self.is_xhtml || content != Content::Html;
        if is_xml && tag.self_closing {
            return None;
        }
        let (sink, state) = match tag.element {
            Element::Template => {
                let is_shown = self.inert == 0 && tag.get(Key::ShadowRootMode).is_some();
                *(if is_shown { &mut self.shadow_roots } else { &mut self.inert }) += 1;
                return None;
            }
            Element::Style
                if tag.get(Key::Type).is_some()
                    && !tag.has(Key::Type, "")
                    && !tag.has(Key::Type, "text/css") =>
            {
                (TextSink::Hidden, State::RawText)
            }
            Element::Style if is_xml => {
                (TextSink::XmlStyle { start: end, css: Vec::new() }, State::Data)
            }
            Element::Style => (TextSink::RawStyle { start: end }, State::RawText),
            Element::Script => (TextSink::Hidden, State::ScriptData),
            Element::Iframe | Element::Fallback => (TextSink::Hidden, State::RawText),
            Element::Xmp => (TextSink::Visible, State::RawText),
            Element::Title | Element::Textarea => (TextSink::Visible, State::RcData),
            Element::Plaintext => (TextSink::Visible, State::PlainText),
            // `<noscript>` is read as markup: some visitors do see it.
            _ => return None,
        };
        self.sink = sink;
        (!is_xml).then_some(state)
    }

    fn end_tag(&mut self, tag: &Tag) {
        if !matches!(self.sink, TextSink::Visible) {
            self.close_text(tag.start);
        }
        self.foreign.end(tag.name);
        match tag.element {
            Element::Template if self.inert > 0 => self.inert -= 1,
            Element::Template => self.shadow_roots = self.shadow_roots.saturating_sub(1),
            Element::Noscript => self.found.in_noscript = false,
            Element::A if self.inert == 0 => self.close_link(),
            Element::Title => close_range(&mut self.page.outline.title, self.page.text.len()),
            Element::H1 => close_range(&mut self.page.outline.heading, self.page.text.len()),
            _ => {}
        }
        self.separate_words(tag);
    }

    /// Takes the anchors and links of an element that is part of the page.
    fn element(&mut self, tag: &Tag, content: Content) {
        self.separate_words(tag);
        self.add_anchor(tag, Key::Id);
        let text_length = self.page.text.len();
        match tag.element {
            Element::A => {
                self.close_link();
                if content == Content::Html {
                    self.add_anchor(tag, Key::Name);
                }
            }
            Element::Img => {
                if let Some(alt) = tag.get(Key::Alt).filter(|alt| !alt.value.is_empty()) {
                    alt.value.clone_into(&mut self.link_label);
                }
                if let Some(source) = tag.get(Key::Src) {
                    self.page.outline.add_image(source.value);
                }
            }
            Element::Title if content == Content::Html => {
                self.page.outline.title.get_or_insert(text_length..text_length);
            }
            Element::H1 => {
                self.page.outline.heading.get_or_insert(text_length..text_length);
            }
            Element::Input if tag.has(Key::Type, "password") => {
                self.page.outline.has_password_field = true;
            }
            Element::Meta if tag.has(Key::Name, "robots") => {
                let content =
                    tag.get(Key::Content).map(|content| content.text().to_ascii_lowercase());
                self.page.outline.is_unindexed |= content.is_some_and(|content| {
                    content.trim() == "none"
                        || content.contains("noindex") && content.contains("nofollow")
                });
            }
            Element::Base if self.page.base.is_none() && content == Content::Html => {
                self.page.base = tag.get(Key::Href).map(|href| href.text().into_owned());
            }
            Element::Script if elements::runs(tag) => self.page.anchors.set_scripted(),
            Element::Iframe => self.read_srcdoc(tag),
            Element::Noscript => self.found.in_noscript = true,
            _ => {}
        }
        let place = self.place();
        if let Some(link) = elements::add_links(tag, content == Content::Svg, self.found, place) {
            self.open_link = Some((link, text_length));
            tag.get(Key::Label)
                .map_or(&[][..], |label| label.value)
                .clone_into(&mut self.link_label);
            self.page.outline.start_block(text_length, true);
        }
    }

    /// Everything in a `srcdoc` is placed at that attribute.
    fn place(&self) -> impl Fn(usize) -> usize + use<> {
        let srcdoc = self.srcdoc;
        move |offset| srcdoc.map_or(offset, |srcdoc| srcdoc.offset)
    }

    #[inline]
    fn add_anchor(&mut self, tag: &Tag, attribute: Key) {
        if let Some(name) = tag.get(attribute).filter(|_| self.shadow_roots == 0) {
            self.page.anchors.push(&name.text());
        }
    }

    #[inline]
    fn separate_words(&mut self, tag: &Tag) {
        if tag.element != Element::Inline {
            self.page.text.push(b' ');
            self.page.outline.start_block(self.page.text.len(), self.open_link.is_some());
        }
    }

    fn read_srcdoc(&mut self, iframe: &Tag) {
        let Some(markup) = iframe.get(Key::Srcdoc) else { return };
        let depth = self.srcdoc.map_or(1, |outer| outer.depth + 1);
        if depth > MAX_SRCDOC_NESTING {
            self.found.too_deep = true;
            return;
        }
        let srcdoc = Srcdoc { offset: self.place()(markup.offset), depth };
        // A refresh in the frame navigates only the frame.
        let (forwards, in_noscript) = (self.found.forwards, self.found.in_noscript);
        // With a base of its own, its links cannot be resolved with the page's.
        self.found.keep_if(|found| {
            Reader::new(&markup.text(), false, found, Some(srcdoc)).run().base.is_none()
        });
        (self.found.forwards, self.found.in_noscript) = (forwards, in_noscript);
    }

    fn close_link(&mut self) {
        if let Some((link, start)) = self.open_link.take() {
            let text = self.page.text[start..].trim_ascii();
            self.found.set_text(link, if text.is_empty() { &self.link_label } else { text });
        }
    }

    /// Ends a text-only element whose end tag starts at `end`.
    fn close_text(&mut self, end: usize) {
        let place = self.place();
        match std::mem::replace(&mut self.sink, TextSink::Visible) {
            _ if self.inert > 0 => {}
            TextSink::RawStyle { start } => {
                let css = self.html.get(start..end).unwrap_or_default();
                self.found.add_css(css, Origin::Page, |offset| place(start + offset));
            }
            TextSink::XmlStyle { start, css } => {
                self.found
                    .add_css(&tokens::text(&css), Origin::Page, |offset| place(start + offset));
            }
            TextSink::Visible | TextSink::Hidden => {}
        }
    }
}

/// Ends `range` at `end`, unless an earlier element has ended it.
fn close_range(range: &mut Option<Range<usize>>, end: usize) {
    if let Some(range) = range.as_mut().filter(|range| range.start == range.end) {
        range.end = end;
    }
}
