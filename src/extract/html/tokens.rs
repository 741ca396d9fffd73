//! Joins html5gum's tokenizer to a [`Reader`], through buffers that are reused from tag to tag.

use std::borrow::Cow;
use std::convert::Infallible;

use html5gum::{Emitter, Error, State, Tokenizer};

use super::Reader;
use super::names::{Element, Key, Name};

/// The tag being read, with those of its attributes that matter.
#[derive(Default)]
pub(super) struct Tag {
    pub name: Name,
    pub element: Element,
    pub self_closing: bool,
    /// The offset of its `<`.
    pub start: usize,
    is_end: bool,
    /// A bit for each [`Key`] that it has.
    keys: u32,
    spans: [Span; Key::Other as usize],
    /// The values end to end.
    values: Vec<u8>,
}

/// Where a value lies in [`Tag::values`], and in the page.
#[derive(Clone, Copy, Default)]
struct Span {
    start: usize,
    end: usize,
    offset: usize,
}

pub(super) struct Attribute<'a> {
    pub value: &'a [u8],
    /// The offset of the value in the page.
    pub offset: usize,
}

impl<'a> Attribute<'a> {
    pub fn text(&self) -> Cow<'a, str> {
        text(self.value)
    }
}

impl Tag {
    #[inline]
    pub fn get(&self, key: Key) -> Option<Attribute<'_>> {
        let span = self.spans.get(key as usize).filter(|_| self.keys & 1 << key as u32 != 0)?;
        Some(Attribute { value: &self.values[span.start..span.end], offset: span.offset })
    }

    /// Whether an attribute has this value, in any letter case.
    pub fn has(&self, key: Key, value: &str) -> bool {
        self.get(key)
            .is_some_and(|attribute| attribute.value.eq_ignore_ascii_case(value.as_bytes()))
    }

    #[inline]
    fn reset(&mut self, is_end: bool) {
        (self.name, self.keys, self.self_closing, self.is_end) = (Name::EMPTY, 0, false, is_end);
        self.values.clear();
    }

    /// Returns the attribute's key if its value is wanted. Of two with one name, the first counts.
    #[inline]
    fn add(&mut self, name: Name, offset: usize) -> Key {
        let key = Key::of(name);
        if key == Key::Other || self.get(key).is_some() {
            return Key::Other;
        }
        let start = self.values.len();
        self.keys |= 1 << key as u32;
        self.spans[key as usize] = Span { start, end: start, offset };
        key
    }
}

/// The tokenizer is given UTF-8 and hands it back, so the second, slower call is a formality.
pub(in crate::extract) fn text(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

pub(super) fn tokenize(html: &str, reader: &mut Reader<'_>) {
    let emitter = Tokens {
        reader,
        tag: Tag::default(),
        attribute: Name::EMPTY,
        key: Key::Other,
        last_raw_tag: Name::EMPTY,
        position: 0,
    };
    let Ok(()) = Tokenizer::new_with_emitter(html, emitter).finish();
}

struct Tokens<'a, 'b> {
    reader: &'a mut Reader<'b>,
    tag: Tag,
    /// The name of the attribute being read, until that is added to the tag.
    attribute: Name,
    /// Whose value is being read.
    key: Key,
    /// The last start tag that switched the tokenizer to reading text.
    last_raw_tag: Name,
    position: usize,
}

impl Tokens<'_, '_> {
    #[inline]
    fn end_attribute_name(&mut self) {
        if self.attribute != Name::EMPTY {
            self.key = self.tag.add(std::mem::take(&mut self.attribute), self.position);
        }
    }
}

impl Emitter for Tokens<'_, '_> {
    type Token = Infallible;

    #[inline]
    fn move_position(&mut self, offset: isize) {
        self.position = self.position.wrapping_add_signed(offset);
    }

    #[inline]
    fn emit_string(&mut self, text: &[u8]) {
        self.reader.text(text);
    }

    #[inline]
    fn start_open_tag(&mut self) {
        self.tag.start = self.position.saturating_sub(1);
    }

    fn init_start_tag(&mut self) {
        self.tag.reset(false);
    }

    fn init_end_tag(&mut self) {
        self.tag.reset(true);
    }

    #[inline]
    fn push_tag_name(&mut self, part: &[u8]) {
        self.tag.name = self.tag.name.and(part);
    }

    fn set_self_closing(&mut self) {
        self.tag.self_closing = true;
    }

    #[inline]
    fn init_attribute(&mut self) {
        self.end_attribute_name();
    }

    #[inline]
    fn push_attribute_name(&mut self, part: &[u8]) {
        self.attribute = self.attribute.and(part);
    }

    #[inline]
    fn init_attribute_value(&mut self) {
        self.end_attribute_name();
    }

    #[inline]
    fn push_attribute_value(&mut self, part: &[u8]) {
        if let Some(span) = self.tag.spans.get_mut(self.key as usize) {
            self.tag.values.extend_from_slice(part);
            span.end = self.tag.values.len();
        }
    }

    #[inline(always)]
    fn emit_current_tag(&mut self) -> Option<State> {
        self.end_attribute_name();
        self.tag.element = Element::of(self.tag.name);
        if self.tag.is_end {
            self.reader.end_tag(&self.tag);
            return None;
        }
        let state = self.reader.start_tag(&self.tag, self.position)?;
        self.last_raw_tag = self.tag.name;
        Some(state)
    }

    fn current_is_appropriate_end_tag_token(&mut self) -> bool {
        self.tag.is_end && self.tag.name == self.last_raw_tag
    }

    fn adjusted_current_node_present_but_not_in_html_namespace(&mut self) -> bool {
        self.reader.follows_xml_rules()
    }

    #[inline]
    fn should_emit_errors(&mut self) -> bool {
        false
    }

    #[inline]
    fn pop_token(&mut self) -> Option<Infallible> {
        None
    }

    // Comments, doctypes and processing instructions hold no links.
    fn set_last_start_tag(&mut self, _: Option<&[u8]>) {}
    fn emit_eof(&mut self) {}
    fn emit_error(&mut self, _: Error) {}
    fn init_comment(&mut self) {}
    fn push_comment(&mut self, _: &[u8]) {}
    fn emit_current_comment(&mut self) {}
    fn init_doctype(&mut self) {}
    fn set_force_quirks(&mut self) {}
    fn push_doctype_name(&mut self, _: &[u8]) {}
    fn set_doctype_public_identifier(&mut self, _: &[u8]) {}
    fn set_doctype_system_identifier(&mut self, _: &[u8]) {}
    fn push_doctype_public_identifier(&mut self, _: &[u8]) {}
    fn push_doctype_system_identifier(&mut self, _: &[u8]) {}
    fn emit_current_doctype(&mut self) {}
    fn init_processing_instruction(&mut self) {}
    fn push_processing_instruction_target(&mut self, _: &[u8]) {}
    fn push_processing_instruction_data(&mut self, _: &[u8]) {}
    fn emit_current_processing_instruction(&mut self) {}
}
