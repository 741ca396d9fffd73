//! The URLs that a style sheet loads.

use cssparser::{ParseError, Parser, Token};

/// Each level takes a frame of the stack. Hand-written and generated sheets stay under ten.
const MAX_NESTING: usize = 64;

/// Properties that only browsers long gone would load a file for.
const DEAD_PROPERTIES: [&str; 3] = ["behavior", "-ms-behavior", "-moz-binding"];

/// Where the CSS stands.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Sheet,
    Page,
}

/// What a string or `url()` means at some point of a sheet.
#[derive(Clone, Copy, PartialEq)]
enum Context {
    /// Only `url()` is a URL.
    Value,
    /// Strings are URLs too, as in `url("…")` and `image-set()`.
    StringsAreUrls,
    /// After `@import`: the next string or `url()` is a sheet, and the rest its conditions.
    Import,
    /// Up to the next `;` or block nothing is loaded, as in `@namespace` or `@supports`.
    Inert,
}

/// Calls `found` with each URL and its byte offset. Returns whether the whole sheet was read.
pub(super) fn read(css: &str, origin: Origin, found: &mut dyn FnMut(&str, usize)) -> bool {
    let mut reader = Reader { origin, found, in_variable: false, is_whole: true };
    reader.block(&mut Parser::new(css), Context::Value, 0);
    reader.is_whole
}

struct Reader<'a> {
    origin: Origin,
    found: &'a mut dyn FnMut(&str, usize),
    /// In the value of a custom property.
    in_variable: bool,
    is_whole: bool,
}

impl Reader<'_> {
    fn block(&mut self, parser: &mut Parser<'_>, mut context: Context, depth: usize) {
        let was_in_variable = self.in_variable;
        let mut takes_imports = depth == 0;
        loop {
            parser.skip_whitespace();
            let offset = parser.position().byte_index();
            let Ok(token) = parser.next() else { break };
            let takes_strings = matches!(context, Context::StringsAreUrls | Context::Import);
            let mut inner = None;
            match token {
                Token::AtKeyword(name) if takes_imports && name.eq_ignore_ascii_case("import") => {
                    context = Context::Import;
                    continue;
                }
                Token::AtKeyword(_) => context = Context::Inert,
                Token::Semicolon => (context, self.in_variable) = (Context::Value, was_in_variable),
                Token::CurlyBracketBlock => {
                    (context, inner, takes_imports) = (Context::Value, Some(Context::Value), false);
                }
                _ if context == Context::Inert => {}
                Token::Ident(name) if name.starts_with("--") => self.in_variable = true,
                Token::Ident(name) if DEAD_PROPERTIES.contains(&&**name) => {
                    context = Context::Inert
                }
                Token::UnquotedUrl(url) => self.url(url, offset),
                Token::QuotedString(url) if takes_strings => self.url(url, offset),
                Token::Function(name) => inner = Some(context_inside(name)),
                Token::ParenthesisBlock | Token::SquareBracketBlock => inner = Some(Context::Value),
                _ => {}
            }
            if context == Context::Import {
                context = Context::Inert;
            }
            if let Some(inner) = inner {
                self.nested(parser, inner, depth + 1);
            }
        }
        self.in_variable = was_in_variable;
    }

    fn nested(&mut self, parser: &mut Parser<'_>, context: Context, depth: usize) {
        if depth > MAX_NESTING {
            self.is_whole = false;
            return;
        }
        let read = parser.parse_nested_block(|block| {
            self.block(block, context, depth);
            Ok::<_, ParseError<()>>(())
        });
        self.is_whole &= read.is_ok();
    }

    fn url(&mut self, url: &str, offset: usize) {
        // A variable's URL is resolved where it is used, and for a page's that is some sheet.
        let is_unknowable = self.in_variable
            && self.origin == Origin::Page
            && !url.starts_with('/')
            && !url.contains(':');
        let is_dead_font = url.split(['?', '#']).next().is_some_and(|path| path.ends_with(".eot"));
        if !is_unknowable && !is_dead_font {
            (self.found)(url, offset);
        }
    }
}

fn context_inside(function: &str) -> Context {
    let takes_strings = ["url", "src", "image-set", "-webkit-image-set"];
    if takes_strings.iter().any(|name| function.eq_ignore_ascii_case(name)) {
        Context::StringsAreUrls
    } else {
        Context::Value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn urls(css: &str) -> Vec<String> {
        let mut urls = Vec::new();
        assert!(read(css, Origin::Page, &mut |url, _| urls.push(url.to_owned())));
        urls
    }

    #[test]
    fn finds_what_a_sheet_loads() {
        assert_eq!(urls(r#"@import "a"; @IMPORT url("b") print; @import url(c)"#), ["a", "b", "c"]);
        assert_eq!(urls(r"@media print{p{background:URL( a\).png ),url('b')}}"), ["a).png", "b"]);
        assert_eq!(urls(r#"p{x:image-set("a" type("image/png") 1x, url(b) 2x)}"#), ["a", "b"]);
        assert_eq!(urls(r#"@font-face{src:local("F"),url(f) format("woff2")}"#), ["f"]);
    }

    #[test]
    fn leaves_what_it_does_not() {
        assert!(urls(r#"/* url(a) */ p::after{content:"url(b)"} p{x:url(c d)}"#).is_empty());
        assert!(urls("@namespace svg url(http://www.w3.org/2000/svg);").is_empty());
        assert!(urls("p{behavior:url(a.htc);src:url(f.eot?#ie)} @import 'late';").is_empty());
        assert_eq!(urls("--a:url('a');--b:url(/b);c:var(--c) url(c)"), ["/b", "c"]);
        assert_eq!(urls("@supports (mask:url(a)){p{mask:url(b)}}"), ["b"]);
        assert_eq!(urls(r#"@import "a" supports(mask:url(b));"#), ["a"]);
    }

    #[test]
    fn deep_nesting_is_skipped_and_admitted() {
        let css = format!("{}url(a){} url(b)", "(".repeat(100_000), ")".repeat(100_000));
        let mut urls = Vec::new();
        assert!(!read(&css, Origin::Sheet, &mut |url, _| urls.push(url.to_owned())));
        assert_eq!(urls, ["b"]);
    }
}
