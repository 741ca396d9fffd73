//! From a body's links in the order that they are written to its [`Links`], grouped by target.

use std::borrow::Cow;

use encoding_rs::UTF_8;
use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use url::Url;

use super::found::{EXCERPT_LENGTH, Encodings, Written};
use super::position::Positions;
use super::resolve::{Destination, Resolver};
use crate::link::{
    Href, Kinds, LinkHints, LinkKind, Links, MAX_URL_LENGTH, Mention, TargetUrl, UrlKey, shorten,
    split_fragment,
};

/// The most bytes that a body's links may come to when resolved. A small page can name long URLs
/// by the million, through a long `<base>`.
const MAX_RESOLVED: usize = 32 << 20;

/// What the URL standard escapes in a fragment.
const FRAGMENT: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');

/// The first link of one kind to one fragment of a target.
struct Place<'a> {
    target: usize,
    link: &'a Written,
    fragment: Option<Cow<'a, str>>,
    position: (u32, u32),
}

/// `written` is sorted by offset in `body`, and its ranges lie in `strings`. Also returns whether
/// all were taken. `url_length` is that of the body's own URL, which each queue entry repeats.
pub(super) fn by_target(
    written: &[Written],
    strings: &str,
    body: &str,
    base: &Url,
    url_length: usize,
    encodings: Encodings,
) -> (Links, bool) {
    let mut targets = Targets::new(written.len(), base, encodings);
    targets.base_length = targets.base_length.max(url_length);
    let mut places = Vec::with_capacity(written.len());
    let mut with_fragment = HashSet::with_capacity(written.len());
    let mut positions = Positions::new(body);
    let mut rest = written.iter();
    while targets.resolved_bytes <= MAX_RESOLVED
        && let Some(link) = rest.next()
    {
        let Some((target, fragment)) = targets.of(&strings[link.href.clone()]) else { continue };
        // An image's fragment picks a part of a file, and names no anchor.
        let fragment = fragment.filter(|_| link.kind.leads_to_page());
        let state = &mut targets.list[target];
        let is_first = match fragment {
            Some(fragment) => with_fragment.insert((target, link.kind, fragment)),
            None => state.kinds.insert(link.kind),
        };
        state.hints.merge(link.hints);
        // After an icon without a label, the text of a second link says what the target does.
        let is_first_text = link.kind == LinkKind::Page
            && !link.text.is_empty()
            && !std::mem::replace(&mut state.has_text, true);
        if is_first || is_first_text {
            let fragment = fragment.map(|text| utf8_percent_encode(text, FRAGMENT).into());
            let position = link.offset.map_or((0, 0), |offset| positions.at(offset));
            places.push(Place { target, link, fragment, position });
        }
    }
    places.sort_by_key(|place| place.target);

    // Only a page falls back on something other than UTF-8.
    let inherits = |Place { link, .. }: &Place<'_>| {
        link.kind == LinkKind::Frame
            || link.kind == LinkKind::Resource && encodings.of_body != UTF_8
    };
    let mut links = Links::from_packed(Vec::with_capacity(strings.len() + 16 * written.len()));
    let mut packer = links.packer();
    for places in places.chunk_by(|a, b| a.target == b.target) {
        let state = &targets.list[places[0].target];
        let target = state.destination.as_target();
        packer.push(
            target,
            places.iter().any(inherits).then(|| encodings.of_body.name()),
            state.hints,
            places.iter().map(|place| place.mention(strings, target)),
        );
    }
    (links, rest.len() == 0)
}

/// One target, and what its links so far have said.
struct TargetState<'a> {
    destination: Destination<'a>,
    /// The kinds of link that have named it without a fragment.
    kinds: Kinds,
    hints: LinkHints,
    has_text: bool,
}

/// Most hrefs of a page repeat, and each is resolved only once.
struct Targets<'a> {
    resolver: Resolver<'a>,
    list: Vec<TargetState<'a>>,
    by_href: HashMap<&'a str, Option<usize>>,
    by_destination: HashMap<UrlKey, usize>,
    base_length: usize,
    resolved_bytes: usize,
}

impl<'a> Targets<'a> {
    fn new(links: usize, base: &'a Url, encodings: Encodings) -> Self {
        Self {
            resolver: Resolver::new(base, encodings.of_queries),
            list: Vec::with_capacity(links),
            by_href: HashMap::with_capacity(links),
            by_destination: HashMap::with_capacity(links),
            base_length: base.as_str().len(),
            resolved_bytes: 0,
        }
    }

    /// The number of a link's target, and its fragment.
    fn of(&mut self, written: &'a str) -> Option<(usize, Option<&'a str>)> {
        let (href, fragment) = split_fragment(written);
        let target = self.by_href.entry(href).or_insert_with(|| {
            self.resolved_bytes += href.len().max(self.base_length);
            let destination = self.resolver.destination(written)?;
            Some(*self.by_destination.entry(UrlKey::of(destination.text())).or_insert_with(|| {
                let (kinds, hints) = Default::default();
                self.list.push(TargetState { destination, kinds, hints, has_text: false });
                self.list.len() - 1
            }))
        });
        Some(((*target)?, fragment))
    }
}

impl Place<'_> {
    fn mention<'a>(&'a self, strings: &'a str, url: TargetUrl<'_>) -> Mention<'a> {
        let Self { link, position: (line, column), .. } = *self;
        let (fragment, text) = (self.fragment.as_deref(), &strings[link.text.clone()]);
        let kept =
            if matches!(url, TargetUrl::TooLong(_)) { EXCERPT_LENGTH } else { MAX_URL_LENGTH };
        let href = Href::of(shorten(&strings[link.href.clone()], kept), url.text(), fragment);
        Mention { kind: link.kind, fragment, line, column, text, element: link.element, href }
    }
}
