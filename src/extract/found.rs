//! Links as they are written.

use std::cell::LazyCell;
use std::ops::Range;

use encoding_rs::Encoding;
use foldhash::HashSet;
use url::Url;

use super::resolve::join;
use super::{LinksTaken, css, grouping, refresh};
use crate::link::{Anchors, LinkHints, LinkKind, Links, Problem, Reason, TagName};

/// The most links taken from one body.
const MAX_LINKS: usize = 500_000;

/// How much is kept of a link's text, and of a URL that is only ever shown.
pub(super) const EXCERPT_LENGTH: usize = 200;

/// The links met so far in one body.
pub(super) struct Found {
    taken: Option<LinksTaken>,
    /// Every href and link text end to end, in UTF-8, which saves two allocations a link.
    strings: Vec<u8>,
    links: Vec<Written>,
    pub base: Option<String>,
    /// The page sends its visitor elsewhere at once.
    pub forwards: bool,
    pub in_noscript: bool,
    /// The element that is being read.
    pub element: TagName,
    pub too_deep: bool,
    too_many: bool,
}

pub(super) struct Written {
    pub href: Range<usize>,
    pub text: Range<usize>,
    pub kind: LinkKind,
    pub hints: LinkHints,
    pub element: TagName,
    pub offset: Option<usize>,
}

/// Names a link whose text is yet to come.
#[derive(Clone, Copy)]
pub(super) struct LinkId(usize);

impl Found {
    pub fn new(taken: Option<LinksTaken>) -> Self {
        Self {
            taken,
            strings: Vec::new(),
            links: Vec::new(),
            base: None,
            forwards: false,
            in_noscript: false,
            element: TagName::default(),
            too_deep: false,
            too_many: false,
        }
    }

    pub fn takes(&self, kind: LinkKind) -> bool {
        self.taken.is_some_and(|taken| taken.includes(kind))
    }

    /// Notes a link of a kind that is taken, at a byte offset of the body.
    pub fn add(&mut self, href: &[u8], kind: LinkKind, offset: Option<usize>) -> Option<LinkId> {
        self.takes(kind).then(|| self.push(href, kind, offset)).flatten()
    }

    pub fn push(&mut self, href: &[u8], kind: LinkKind, offset: Option<usize>) -> Option<LinkId> {
        let is_text = |byte: &u8| *byte > b' ';
        let href = &href[..href.iter().rposition(is_text).map_or(0, |last| last + 1)];
        let href = &href[href.iter().position(is_text).unwrap_or(0)..];
        // With no URL of its own, an image or a form causes no request.
        if kind != LinkKind::Page && (href.is_empty() || href.starts_with(b"#")) {
            return None;
        }
        if self.links.len() == MAX_LINKS {
            self.too_many = true;
            return None;
        }
        let is_data = href.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case(b"data:"));
        let start = self.strings.len();
        if memchr::memchr3(b'\t', b'\n', b'\r', href).is_some() {
            self.strings.extend(href.iter().filter(|byte| !b"\t\n\r".contains(byte)));
        } else {
            self.strings.extend_from_slice(if is_data { excerpt(href) } else { href });
        }
        let (href, element) = (start..self.strings.len(), self.element);
        self.links.push(Written {
            href,
            text: 0..0,
            kind,
            hints: LinkHints::default(),
            element,
            offset,
        });
        Some(LinkId(self.links.len() - 1))
    }

    /// Runs `read`, and takes back the links that it has added unless it returns true.
    pub fn keep_if(&mut self, read: impl FnOnce(&mut Self) -> bool) {
        let before = self.links.len();
        if !read(self) {
            self.links.truncate(before);
        }
    }

    pub fn set_hints(&mut self, link: LinkId, hints: LinkHints) {
        self.links[link.0].hints = hints;
    }

    pub fn set_text(&mut self, link: LinkId, text: &[u8]) {
        let start = self.strings.len();
        for word in text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()) {
            if self.strings.len() > start + EXCERPT_LENGTH {
                break;
            }
            self.strings.extend_from_slice(excerpt(word));
            self.strings.push(b' ');
        }
        self.strings.truncate(start + excerpt(&self.strings[start..]).trim_ascii_end().len());
        self.links[link.0].text = start..self.strings.len();
    }

    /// Notes the URLs of some CSS. `place` maps an offset in it to one in the body.
    pub fn add_css(&mut self, css: &str, origin: css::Origin, place: impl Fn(usize) -> usize) {
        if self.takes(LinkKind::Resource) {
            if matches!(origin, css::Origin::Page) {
                self.element = TagName::STYLE;
            }
            let whole = css::read(css, origin, &mut |url, offset| {
                self.push(url.as_bytes(), LinkKind::Resource, Some(place(offset)));
            });
            self.too_deep |= !whole;
        }
    }

    pub fn add_refresh(&mut self, value: &str, offset: Option<usize>) {
        if let Some(refresh) = refresh::parse(value) {
            self.add(refresh.url.as_bytes(), LinkKind::Page, offset);
            self.forwards |= refresh.at_once && !self.in_noscript;
        }
    }

    /// Takes back the links to a page's own anchors, of which nothing can come. A source listing
    /// has one in each line.
    pub fn drop_links_to(&mut self, anchors: &Anchors) {
        let names = LazyCell::new(|| anchors.names().map(str::as_bytes).collect::<HashSet<_>>());
        let is_met = |link: &Written| {
            let fragment = self.strings[link.href.clone()].strip_prefix(b"#");
            fragment.is_some_and(|fragment| names.contains(fragment))
        };
        if self.base.is_none() {
            self.links.retain(|link| !is_met(link));
        }
    }

    /// The links grouped by target, and the problem if those are not all.
    pub fn resolve(
        mut self,
        body: &str,
        url: &Url,
        encoding: Encodings,
    ) -> (Links, Option<Problem>) {
        let base = self.base.as_deref().and_then(|href| join(url, href, encoding.of_queries).ok());
        let base = base
            .as_ref()
            .filter(|base| !matches!(base.scheme(), "data" | "javascript"))
            .unwrap_or(url);
        self.links.sort_by_key(|link| link.offset);
        let strings = String::from_utf8(self.strings).expect("it is made of whole characters");
        let (links, is_whole) =
            grouping::by_target(&self.links, &strings, body, base, url.as_str().len(), encoding);
        let too_many = (self.too_many || !is_whole).then(|| {
            Problem::new(Reason::TooLarge, "it has too many links, and only the first were taken")
        });
        let too_deep = self
            .too_deep
            .then(|| Problem::new(Reason::TooDeep, "it nests too deeply to be read whole"));
        (links, too_many.or(too_deep))
    }
}

/// The start of a text in UTF-8, up to the last whole character that fits.
fn excerpt(text: &[u8]) -> &[u8] {
    let is_boundary =
        |&end: &usize| text.get(end).is_none_or(|&byte| byte & 0b1100_0000 != 0b1000_0000);
    &text[..(0..=text.len().min(EXCERPT_LENGTH)).rfind(is_boundary).unwrap_or(0)]
}

#[derive(Clone, Copy)]
pub(super) struct Encodings {
    pub of_body: &'static Encoding,
    pub of_queries: &'static Encoding,
}
