//! The encoding that a page or style sheet declares. It decides which bytes a link asks for.

use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252, X_USER_DEFINED};
use html5gum::{DefaultEmitter, Token, Tokenizer};
use regex::bytes::Regex;

use crate::link::{ContentType, Media};

/// How far browsers look for a declaration before they start to parse.
const PRESCAN_LENGTH: usize = 1024;

static MENTION: LazyLock<Regex> = LazyLock::new(|| pattern("(?i-u)charset"));
static IN_CONTENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?i-u)charset\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s;]*))"#));
static IN_XML: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?-u)^<\?xml[^>]*encoding\s*=\s*["']([^"'>]*)"#));
static IN_CSS: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?-u)^@charset "([^"]*)";"#));

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// The header's charset, else the body's own declaration, else the inherited one, else its
/// format's default.
pub(super) fn declared(
    body: &[u8],
    content_type: ContentType,
    inherited: Option<&'static Encoding>,
) -> &'static Encoding {
    let start = &body[..body.len().min(PRESCAN_LENGTH)];
    content_type.charset.unwrap_or_else(|| match content_type.media {
        Media::Html => in_meta(start, false)
            // The parser, too, changes to an encoding that it meets later on.
            .or_else(|| MENTION.is_match(body).then(|| in_meta(body, true)).flatten())
            .or_else(|| captured(&IN_XML, start))
            .or(inherited.map(Encoding::output_encoding))
            .unwrap_or(WINDOWS_1252),
        Media::Css => captured(&IN_CSS, start).or(inherited).unwrap_or(UTF_8),
        Media::Xhtml | Media::Data | Media::Other => captured(&IN_XML, start).unwrap_or(UTF_8),
    })
}

fn in_meta(html: &[u8], skip_scripts: bool) -> Option<&'static Encoding> {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(skip_scripts);
    Tokenizer::new_with_emitter(html, emitter).flatten().find_map(|token| match token {
        Token::StartTag(tag) if tag.name == b"meta" => {
            let attribute = |name: &[u8]| tag.attributes.get(name).map(|value| value.as_slice());
            if let Some(label) = attribute(b"charset") {
                return for_label(label);
            }
            attribute(b"http-equiv").filter(|name| name.eq_ignore_ascii_case(b"content-type"))?;
            captured(&IN_CONTENT, attribute(b"content")?)
        }
        _ => None,
    })
}

fn captured(pattern: &Regex, text: &[u8]) -> Option<&'static Encoding> {
    for_label(pattern.captures(text)?.iter().skip(1).flatten().next()?.as_bytes())
}

/// A label that could be read as ASCII cannot be right in claiming UTF-16.
fn for_label(label: &[u8]) -> Option<&'static Encoding> {
    Encoding::for_label(label).map(|encoding| match encoding {
        _ if encoding == X_USER_DEFINED => WINDOWS_1252,
        _ if encoding == encoding_rs::REPLACEMENT => encoding,
        _ => encoding.output_encoding(),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn name(body: &str, header: &str) -> &'static str {
        declared(body.as_bytes(), ContentType::parse(header).unwrap(), None).name()
    }

    #[test]
    fn a_page_declares_its_encoding_in_meta() {
        let late = format!("<!--{}--><meta charset=koi8-r>", "x".repeat(5000));
        let late_script = format!("{}<script>'<meta charset=koi8-r>'</script>", " ".repeat(2000));
        for (html, expected) in [
            ("<p>", "windows-1252"),
            ("<META CHARSET=' koi8-r '>", "KOI8-R"),
            ("<meta charset=nonsense><meta charset=gbk>", "GBK"),
            ("<meta content='text/html;charset = \"gbk\"' http-equiv=Content-Type>", "GBK"),
            ("<meta content='text/html;charset=gbk'>", "windows-1252"),
            ("<!-- <meta charset=gbk> -->", "windows-1252"),
            ("<meta charset=utf-16>", "UTF-8"),
            ("<?xml version='1.0' encoding='gbk'?>", "GBK"),
            (&late, "KOI8-R"),
            (&late_script, "windows-1252"),
        ] {
            assert_eq!(name(html, "text/html"), expected, "{html}");
        }
    }

    #[test]
    fn the_header_wins_and_each_format_has_its_default() {
        assert_eq!(name("<meta charset=gbk>", "text/html; charset=koi8-r"), "KOI8-R");
        assert_eq!(name("<meta charset='gbk'/>", "application/xhtml+xml"), "UTF-8");
        assert_eq!(name("@charset \"gbk\"; p{}", "text/css"), "GBK");
        assert_eq!(name(" @charset \"gbk\";", "text/css"), "UTF-8");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_declaration_is_found_wherever_it_stands(
            padding in 0..1100usize, key in "(charset|CHARSET) ?= ?", quote in "'?", in_content: bool
        ) {
            let declaration = format!("{key}{quote}gbk{quote}");
            let attributes = match in_content {
                true => format!("http-equiv=content-type content=\"text/html; {declaration}\""),
                false => declaration,
            };
            let html = format!("<!--{}--><meta {attributes}>", "x".repeat(padding));
            prop_assert_eq!(name(&html, "text/html"), "GBK");
        }
    }
}
