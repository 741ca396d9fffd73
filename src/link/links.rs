//! A page's links, kept as one compact value.
//!
//! The encoding is part of the store format: add variants at the end, and reorder nothing.

use serde::{Deserialize, Serialize};

use super::{Href, TagName};

/// What a link is to a browser.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum LinkKind {
    /// Somewhere that a visitor can go.
    Page,
    /// A page shown inside this one.
    Frame,
    /// An image, script, style sheet or other file that the page loads.
    Resource,
    /// A `<link>` that is neither loaded nor shown, such as `canonical`.
    Reference,
    /// A URL that takes submissions, and so may well refuse a bare GET.
    Endpoint,
    /// A sitemap named by robots.txt or by an index.
    Sitemap,
    /// A page named by a sitemap.
    Listed,
    /// The page on which this URL's redirects end.
    Landing,
    /// A link that a script sends with another method than GET.
    Submission,
    /// A `<link>` that only programs use, such as a shortlink or a REST API.
    Api,
}

impl LinkKind {
    pub fn leads_to_page(self) -> bool {
        matches!(self, Self::Page | Self::Frame)
    }

    pub fn is_loaded(self) -> bool {
        matches!(self, Self::Frame | Self::Resource)
    }
}

/// What the markup of a page's links to one target says about it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct LinkHints {
    /// A script asks the visitor for confirmation first.
    pub has_confirmation: bool,
    /// It has `rel=nofollow`, and is not marked as user content or as an advertisement.
    pub is_nofollow: bool,
    /// A script requests it, with headers that a plain GET lacks.
    pub is_scripted: bool,
}

impl LinkHints {
    const CONFIRMATION_BIT: u32 = 1 << 16;
    const NOFOLLOW_BIT: u32 = 1 << 17;
    const SCRIPTED_BIT: u32 = 1 << 18;

    /// Adds the hints of another link to the same target.
    pub fn merge(&mut self, other: Self) {
        self.has_confirmation |= other.has_confirmation;
        self.is_nofollow |= other.is_nofollow;
        self.is_scripted |= other.is_scripted;
    }

    fn to_flags(self) -> u32 {
        (u32::from(self.has_confirmation) * Self::CONFIRMATION_BIT)
            | (u32::from(self.is_nofollow) * Self::NOFOLLOW_BIT)
            | (u32::from(self.is_scripted) * Self::SCRIPTED_BIT)
    }

    fn from_flags(flags: u32) -> Self {
        Self {
            has_confirmation: flags & Self::CONFIRMATION_BIT != 0,
            is_nofollow: flags & Self::NOFOLLOW_BIT != 0,
            is_scripted: flags & Self::SCRIPTED_BIT != 0,
        }
    }
}

/// Where a link points.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum TargetUrl<'a> {
    /// Absolute, and without a fragment.
    Resolved(&'a str),
    /// No URL can be made of it.
    Invalid { written: &'a str, cause: &'a str },
    /// The start of a URL that is over the length limit.
    TooLong(&'a str),
}

impl<'a> TargetUrl<'a> {
    /// As much of it as is kept.
    pub fn text(self) -> &'a str {
        let (Self::Resolved(text) | Self::Invalid { written: text, .. } | Self::TooLong(text)) =
            self;
        text
    }
}

/// The first place where a page links to a target in one way.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Mention<'a> {
    pub kind: LinkKind,
    pub fragment: Option<&'a str>,
    /// Counted from 1. It is 0 for a link that is not in the body, such as an inspector's.
    pub line: u32,
    pub column: u32,
    pub text: &'a str,
    pub element: TagName,
    #[serde(borrow)]
    pub href: Href<'a>,
}

impl<'a> Mention<'a> {
    fn unplaced(kind: LinkKind, fragment: Option<&'a str>) -> Self {
        let (element, href) = Default::default();
        Self { kind, fragment, line: 0, column: 0, text: "", element, href }
    }
}

/// One URL and a page's mentions of it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Target<'a> {
    pub url: TargetUrl<'a>,
    /// The page's charset, where the target would inherit it.
    pub charset: Option<&'a str>,
    /// Whether any mention has a fragment.
    pub has_fragment: bool,
    pub hints: LinkHints,
    kinds: Kinds,
    mentions: &'a [u8],
}

impl<'a> Target<'a> {
    pub fn is(&self, kind: LinkKind) -> bool {
        self.kinds.has(kind)
    }

    /// Whether every mention is of one of `kinds`.
    pub fn is_only(&self, kinds: &[LinkKind]) -> bool {
        kinds.iter().fold(self.kinds.0, |rest, &kind| rest & !(1 << kind as u16)) == 0
    }

    /// In document order. They are unpacked only here, as most readers want just the URL.
    pub fn mentions(&self) -> impl Iterator<Item = Mention<'a>> + use<'a> {
        let mut rest = self.mentions;
        std::iter::from_fn(move || take(&mut rest))
    }
}

/// A set of [`LinkKind`]s.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Kinds(u16);

impl Kinds {
    pub fn has(self, kind: LinkKind) -> bool {
        self.0 & 1 << kind as u16 != 0
    }

    /// Returns whether it is new.
    pub fn insert(&mut self, kind: LinkKind) -> bool {
        let is_new = !self.has(kind);
        self.0 |= 1 << kind as u16;
        is_new
    }
}

/// What is stored of a target. Its mentions follow.
#[derive(Serialize, Deserialize)]
struct Head<'a> {
    /// A resolved URL leaves out this many bytes, with which the last resolved one starts too.
    shared: usize,
    #[serde(borrow)]
    url: TargetUrl<'a>,
    charset: Option<&'a str>,
    has_fragment: bool,
    /// [`Kinds`] in the low 16 bits, and [`LinkHints`] above them.
    flags: u32,
    mentions_length: usize,
}

/// Targets one after the other, packed as they are stored.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Links(Vec<u8>);

impl Links {
    pub fn from_packed(packed: Vec<u8>) -> Self {
        Self(packed)
    }

    pub fn packed(&self) -> &[u8] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds targets at the end.
    pub fn packer<'a>(&mut self) -> Packer<'_, 'a> {
        Packer { packed: &mut self.0, last_url: "", mentions: Vec::new() }
    }

    /// Adds a link that has no place in the body.
    pub fn push_unplaced(&mut self, url: &str, kind: LinkKind) {
        let (url, fragment) = super::split_fragment(url);
        let mentions = [Mention::unplaced(kind, fragment)];
        self.packer().push(TargetUrl::Resolved(url), None, LinkHints::default(), mentions);
    }

    pub fn targets(&self) -> Targets<'_> {
        Targets { rest: &self.0, url: String::new() }
    }

    /// The page on which the redirects ended, if that has a visit of its own.
    pub fn get_landing(&self) -> Option<String> {
        let mut targets = self.targets();
        let target = targets.next().filter(|target| target.is(LinkKind::Landing))?;
        Some(target.url.text().into())
    }

    /// The targets that are URLs.
    pub fn urls(&self) -> impl Iterator<Item = String> {
        let mut targets = self.targets();
        std::iter::from_fn(move || {
            loop {
                if let TargetUrl::Resolved(url) = targets.next()?.url {
                    return Some(url.into());
                }
            }
        })
    }
}

pub(crate) struct Packer<'l, 'a> {
    packed: &'l mut Vec<u8>,
    last_url: &'a str,
    mentions: Vec<u8>,
}

impl<'a> Packer<'_, 'a> {
    pub fn push<'m>(
        &mut self,
        mut url: TargetUrl<'a>,
        charset: Option<&str>,
        hints: LinkHints,
        mentions: impl IntoIterator<Item = Mention<'m>>,
    ) {
        let (mut shared, mut has_fragment, mut kinds) = (0, false, Kinds::default());
        if let TargetUrl::Resolved(whole) = url {
            let pairs = whole.bytes().zip(std::mem::replace(&mut self.last_url, whole).bytes());
            shared = whole.floor_char_boundary(pairs.take_while(|(a, b)| a == b).count());
            url = TargetUrl::Resolved(&whole[shared..]);
        }
        for mention in mentions {
            has_fragment |= mention.fragment.is_some();
            kinds.insert(mention.kind);
            put(&mention, &mut self.mentions);
        }
        put(
            &Head {
                shared,
                url,
                charset,
                has_fragment,
                flags: u32::from(kinds.0) | hints.to_flags(),
                mentions_length: self.mentions.len(),
            },
            self.packed,
        );
        self.packed.append(&mut self.mentions);
    }
}

/// No `Iterator`, as each target borrows the buffer in which its URL is put together.
pub(crate) struct Targets<'a> {
    rest: &'a [u8],
    url: String,
}

impl Targets<'_> {
    pub fn next(&mut self) -> Option<Target<'_>> {
        let Head { shared, mut url, charset, has_fragment, flags, mentions_length } =
            take(&mut self.rest)?;
        let mentions = self.rest.split_off(..mentions_length)?;
        if let TargetUrl::Resolved(end) = url {
            self.url.truncate(self.url.floor_char_boundary(shared));
            self.url.push_str(end);
            url = TargetUrl::Resolved(&self.url);
        }
        let (kinds, hints) = (Kinds(flags as u16), LinkHints::from_flags(flags));
        Some(Target { url, charset, has_fragment, hints, kinds, mentions })
    }
}

fn put(value: &impl Serialize, bytes: &mut Vec<u8>) {
    postcard::to_io(value, bytes).expect("writing to memory does not fail");
}

fn take<'a, T: Deserialize<'a>>(bytes: &mut &'a [u8]) -> Option<T> {
    let (value, rest) = postcard::take_from_bytes(bytes).ok()?;
    *bytes = rest;
    Some(value)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn what_is_packed_comes_back(
            written in prop::collection::vec(("[aéè]{0,4}", any::<bool>(), 0..3u32), 0..8)
        ) {
            fn mention<'a>(line: u32) -> Mention<'a> {
                Mention { line, column: 300, text: "é", ..Mention::unplaced(LinkKind::Frame, None) }
            }
            let url = |text, is_resolved| match is_resolved {
                true => TargetUrl::Resolved(text),
                false => TargetUrl::TooLong(text),
            };
            let mut links = Links::default();
            for batch in written.chunks(5) {
                let mut packer = links.packer();
                for (text, is_resolved, count) in batch {
                    packer.push(url(text, *is_resolved), None, LinkHints::default(), (0..*count).map(mention));
                }
            }
            let mut targets = links.targets();
            for (text, is_resolved, count) in &written {
                let target = targets.next().unwrap();
                prop_assert_eq!(target.url, url(text, *is_resolved));
                prop_assert!(target.mentions().eq((0..*count).map(mention)));
                prop_assert_eq!(target.is(LinkKind::Frame), *count > 0);
            }
            prop_assert!(targets.next().is_none());
        }
    }

    /// postcard encodes variants and fields by position.
    #[test]
    fn encoding_matches_format_1() {
        use LinkKind::*;
        let mut links = Links::default();
        let mut packer = links.packer();
        let hrefs = [Href::Whole("w"), Href::Short { lead: "./", shared: 2 }];
        let mentions = hrefs.map(|href| Mention {
            line: 3,
            column: 4,
            text: "t",
            element: TagName(97),
            href,
            ..Mention::unplaced(Page, Some("f"))
        });
        packer.push(TargetUrl::Resolved("http://s/a"), Some("GBK"), LinkHints::default(), mentions);
        let kinds = [Frame, Resource, Reference, Endpoint, Sitemap, Listed, Landing];
        let mentions = kinds.map(|kind| Mention::unplaced(kind, None));
        packer.push(TargetUrl::Resolved("http://s/b"), None, LinkHints::default(), mentions);
        packer.push(
            TargetUrl::Invalid { written: "w", cause: "c" },
            None,
            LinkHints::default(),
            [],
        );
        packer.push(TargetUrl::TooLong("l"), None, LinkHints::default(), []);
        let hex: String = links.packed().iter().map(|byte| format!("{byte:02x}")).collect();
        let expected = [
            "00000a687474703a2f2f732f61010347424b01011a00010166030401746101017700010166030401",
            "746102022e2f02090001620000fe0131010000000000000200000000000003000000000000040000",
            "00000000050000000000000600000000000007000000000000000101770163000000000002016c00",
            "000000",
        ];
        assert_eq!(hex, expected.concat());
    }
}
