//! Builds a page's tree in linear time, or stops at a limit.
//!
//! The tokens come from html5gum, because html5ever's tokenizer takes quadratic time in the number
//! of a tag's attributes, and cannot be stopped inside a tag.

use foldhash::HashSet;
use html5ever::tendril::StrTendril;
use html5ever::tokenizer::states::RawKind;
use html5ever::tokenizer::{Doctype, Tag, TagKind, Token, TokenSinkResult};
use html5ever::{Attribute, LocalName, QualName, ns};
use html5gum::emitters::callback::{Callback, CallbackEmitter, CallbackEvent};
use html5gum::{Emitter, ForwardingEmitter, Span, State, Tokenizer};
use scraper::Html;

use super::builder::{MeteredBuilder, Root};
use super::{Budget, LimitError};
use crate::extract::html::decode_utf8;

/// A document may take `BASE_STEPS`, and `STEPS_PER_BYTE` for each of its bytes.
const BASE_STEPS: usize = 16_000_000;
const STEPS_PER_BYTE: usize = 16;

/// A longer name is interned in a table with a fixed number of buckets, which gets slower by about
/// one step for each `NAMES_PER_STEP` names in it.
const MAX_INLINE_NAME_LENGTH: usize = 7;
const NAMES_PER_STEP: usize = 256;

/// Up to this many attributes of a tag are charged only with its element.
const FREE_ATTRIBUTE_COUNT: usize = 1024;

/// The tree that a browser builds from `markup`.
pub(crate) fn parse_document(markup: &str) -> Result<Html, LimitError> {
    let limit = markup.len().saturating_mul(STEPS_PER_BYTE).saturating_add(BASE_STEPS);
    let steps = Budget::with_steps("parsing its nested or unclosed elements", limit);
    parse(markup, Root::Document, &steps)
}

/// The same for the content of a `<body>`. The work is charged to `steps`.
pub(crate) fn parse_fragment(markup: &str, steps: &Budget) -> Result<Html, LimitError> {
    steps.charge(markup.len() * STEPS_PER_BYTE / 2)?;
    parse(markup, Root::Fragment, steps)
}

fn parse(markup: &str, root: Root, steps: &Budget) -> Result<Html, LimitError> {
    let markup = markup.strip_prefix('\u{feff}').unwrap_or(markup);
    let mut builder = MeteredBuilder::new(markup, root, steps);
    let converter = TokenConverter {
        builder: &mut builder,
        start_tag: None,
        next_state: None,
        interned_names: HashSet::default(),
    };
    let emitter = TreeEmitter(CallbackEmitter::new(converter));
    let first_error = Tokenizer::new_with_emitter(markup, emitter).flatten().next();
    first_error.map_or_else(|| builder.finish(), Err)
}

/// Converts html5gum's events to html5ever's tokens.
struct TokenConverter<'a, 'b> {
    builder: &'a mut MeteredBuilder<'b>,
    start_tag: Option<Tag>,
    /// The state that the tree builder has requested for what follows the last tag.
    next_state: Option<State>,
    interned_names: HashSet<LocalName>,
}

impl TokenConverter<'_, '_> {
    fn convert_event(&mut self, event: CallbackEvent<'_>) -> Result<(), LimitError> {
        match event {
            CallbackEvent::OpenStartTag { name } => {
                self.start_tag = Some(self.create_tag(TagKind::StartTag, name)?);
            }
            CallbackEvent::AttributeName { name } => {
                let name = QualName::new(None, ns!(), self.intern_name(name)?);
                if let Some(tag) = &mut self.start_tag {
                    if tag.attrs.len() >= FREE_ATTRIBUTE_COUNT {
                        self.builder.memory.charge(2 * size_of::<Attribute>())?;
                    }
                    tag.attrs.push(Attribute { name, value: StrTendril::new() });
                }
            }
            CallbackEvent::AttributeValue { value } => {
                if let Some(last) = self.start_tag.as_mut().and_then(|tag| tag.attrs.last_mut()) {
                    last.value.push_slice(&decode_utf8(value));
                }
            }
            CallbackEvent::CloseStartTag { self_closing } => {
                if let Some(mut tag) = self.start_tag.take() {
                    // The sort is stable, so the first attribute of each name is kept.
                    tag.attrs.sort_by(|first, second| first.name.local.cmp(&second.name.local));
                    tag.attrs.dedup_by(|second, first| first.name.local == second.name.local);
                    self.send_token(Token::TagToken(Tag { self_closing, ..tag }))?;
                }
            }
            CallbackEvent::EndTag { name } => {
                let tag = self.create_tag(TagKind::EndTag, name)?;
                self.send_token(Token::TagToken(tag))?;
            }
            CallbackEvent::String { value } => self.send_text(&decode_utf8(value))?,
            CallbackEvent::Comment { value }
            | CallbackEvent::ProcessingInstruction { data: value, .. } => {
                self.send_token(Token::CommentToken(to_tendril(value)))?;
            }
            CallbackEvent::Doctype { name, public_identifier, system_identifier, force_quirks } => {
                self.send_token(Token::DoctypeToken(Doctype {
                    name: (!name.is_empty()).then(|| to_tendril(name)),
                    public_id: public_identifier.map(to_tendril),
                    system_id: system_identifier.map(to_tendril),
                    force_quirks,
                }))?;
            }
            CallbackEvent::Error(_) => {}
        }
        Ok(())
    }

    fn create_tag(&mut self, kind: TagKind, name: &[u8]) -> Result<Tag, LimitError> {
        let (name, attrs) = (self.intern_name(name)?, Vec::new());
        Ok(Tag { kind, name, attrs, self_closing: false, had_duplicate_attributes: false })
    }

    fn intern_name(&mut self, name: &[u8]) -> Result<LocalName, LimitError> {
        let atom = LocalName::from(&*decode_utf8(name));
        if name.len() > MAX_INLINE_NAME_LENGTH {
            self.interned_names.insert(atom.clone());
            self.builder.steps.charge(self.interned_names.len() / NAMES_PER_STEP)?;
        }
        Ok(atom)
    }

    fn send_text(&mut self, text: &str) -> Result<(), LimitError> {
        for (index, part) in text.split('\0').enumerate() {
            if index > 0 {
                self.send_token(Token::NullCharacterToken)?;
            }
            if !part.is_empty() {
                self.send_token(Token::CharacterTokens(part.into()))?;
            }
        }
        Ok(())
    }

    fn send_token(&mut self, token: Token) -> Result<(), LimitError> {
        self.next_state = match self.builder.process_token(token)? {
            TokenSinkResult::Plaintext => Some(State::PlainText),
            TokenSinkResult::RawData(RawKind::Rcdata) => Some(State::RcData),
            TokenSinkResult::RawData(RawKind::Rawtext) => Some(State::RawText),
            TokenSinkResult::RawData(_) => Some(State::ScriptData),
            _ => None,
        };
        Ok(())
    }
}

fn to_tendril(bytes: &[u8]) -> StrTendril {
    StrTendril::from_slice(&decode_utf8(bytes))
}

impl Callback<LimitError, ()> for TokenConverter<'_, '_> {
    fn handle_event(&mut self, event: CallbackEvent<'_>, _: Span<()>) -> Option<LimitError> {
        self.convert_event(event).err()
    }
}

/// Gives the tokenizer the tree builder's feedback. Its only tokens are errors.
struct TreeEmitter<'a, 'b>(CallbackEmitter<TokenConverter<'a, 'b>, LimitError>);

impl ForwardingEmitter for TreeEmitter<'_, '_> {
    type Token = LimitError;

    fn inner(&mut self) -> &mut impl Emitter<Token = LimitError> {
        &mut self.0
    }

    fn should_emit_errors(&mut self) -> bool {
        false
    }

    fn emit_current_tag(&mut self) -> Option<State> {
        self.0.emit_current_tag().or(self.0.callback_mut().next_state.take())
    }

    fn adjusted_current_node_present_but_not_in_html_namespace(&mut self) -> bool {
        self.0.callback_mut().builder.is_in_foreign_content()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const PIECES: &str = "<!doctype html>|<p>|</p>|<b>|</b>|<font color=red>|<a href='x' HREF=y id>|</a>|\
        <table>|<tr>|<td>|</table>|<svg viewbox=1>|</svg>|<![CDATA[x<y]]>|<script>|</script>|<title>|\
        </title>|<textarea>|</textarea>|<template>|</template>|<pre>|<br/>|<body class=a>|<style>|\
        </style>|<!-- c -->|<select>|<option>|<noscript>|</div a=1>|text|\n|\r\n|\0|&amp;|&not|é|<|<i ";

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn tree_equals_that_of_html5ever(
            pieces in prop::collection::vec(prop::sample::select(Vec::from_iter(PIECES.split('|'))), 0..16),
        ) {
            let (markup, steps) = (pieces.concat(), Budget::with_steps("parsing", usize::MAX));
            prop_assert_eq!(parse_document(&markup).unwrap().html(), Html::parse_document(&markup).html());
            prop_assert_eq!(parse_fragment(&markup, &steps).unwrap().html(), Html::parse_fragment(&markup).html());
        }
    }

    fn repeat_numbered(count: usize, template: &str) -> String {
        (0..count).map(|index| template.replace('#', &index.to_string())).collect()
    }

    #[test]
    fn markup_with_superlinear_cost_is_refused() {
        let error = parse_document(&"<div>".repeat(60_000)).unwrap_err();
        assert_eq!(error, LimitError::Depth(4096));
        for markup in [
            repeat_numbered(2000, "<p><font color=#>text</p>"),
            "<span>".repeat(4000) + &"</x>".repeat(10_000),
            format!("<b {}>{}", repeat_numbered(5000, "a# "), "<b></b>".repeat(5000)),
            repeat_numbered(20_000, "<body a#>"),
        ] {
            let error = parse_document(&markup).unwrap_err();
            assert!(matches!(error, LimitError::Steps { .. }), "{error}: {}", &markup[..30]);
        }
        let reopened = format!("<p><b title={}>{}", "x".repeat(100_000), "<p>x".repeat(1000));
        assert!(matches!(parse_document(&reopened), Err(LimitError::Memory { .. })));
    }

    #[test]
    fn large_or_careless_markup_is_parsed() {
        for markup in [
            format!("<h1 {}>", repeat_numbered(120_000, "a#=1 ")),
            format!("<table>{}", "<tr><td>1<td>2".repeat(30_000)),
            "<div>text".repeat(2000),
            "<font size=2>text<br>".repeat(500),
        ] {
            assert_eq!(parse_document(&markup).err(), None, "{}", &markup[..30]);
        }
    }
}
