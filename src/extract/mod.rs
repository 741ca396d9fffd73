//! From a body's bytes to its links, anchors and text, as a browser would read them.
//!
//! Each reader notes the links that it meets in a [`Found`], as written. They are resolved only
//! at the end, because a `<base>` counts wherever it stands.

mod charset;
mod css;
pub(crate) mod dom;
mod found;
mod grouping;
mod html;
mod position;
mod refresh;
mod resolve;
mod routes;
mod sitemap;
mod srcset;

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use url::Url;

use crate::link::{Anchors, ContentType, LinkKind, Links, Media, Outline, Problem};
use found::{Encodings, Found};
pub(crate) use routes::resolve_routes;
pub(crate) use sitemap::{MAX_SITEMAP_SIZE, read_sitemap};

/// Which links are taken from a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LinksTaken {
    /// Links to other pages, and frames.
    Pages,
    /// Pages and everything that they load or refer to.
    Everything,
}

/// What one body holds.
#[derive(Debug, Default)]
pub(crate) struct Extracted {
    pub links: Links,
    /// `None` when fragments mean nothing here, or something that we cannot know.
    pub anchors: Option<Anchors>,
    /// The text that a visitor sees, in UTF-8, with a space for each tag.
    pub text: Vec<u8>,
    pub outline: Outline,
    /// Why a part of the body was not read.
    pub problem: Option<Problem>,
}

/// A body as text, with the encoding that it came in.
pub(crate) struct Source<'a> {
    pub text: Cow<'a, str>,
    pub encoding: &'static Encoding,
    media: Media,
}

impl<'a> Source<'a> {
    /// `inherited` is the charset of the page that loads it.
    pub fn decode(
        body: &'a [u8],
        content_type: ContentType,
        inherited: Option<&'static Encoding>,
    ) -> Self {
        // `decode` lets a byte order mark overrule every label, as the Encoding standard asks.
        let (text, encoding, _) = charset::declared(body, content_type, inherited).decode(body);
        Self { text, encoding, media: content_type.media }
    }

    /// Reads a page or a style sheet. `refresh` is the response's `Refresh` header.
    pub fn extract(
        &self,
        url: &Url,
        taken: Option<LinksTaken>,
        refresh: Option<&str>,
    ) -> Extracted {
        let mut found = Found::new(taken);
        let mut extracted = Extracted::default();
        let mut encodings = Encodings { of_body: self.encoding, of_queries: UTF_8 };
        if self.media.is_page() {
            if let Some(refresh) = refresh {
                found.add_refresh(refresh, None);
            }
            let page = html::read(&self.text, self.media == Media::Xhtml, &mut found);
            found.drop_links_to(&page.anchors);
            // A page that forwards at once is never seen, so its own anchors prove nothing.
            extracted.anchors = (!found.forwards).then_some(page.anchors);
            (extracted.text, extracted.outline) = (page.text, page.outline);
            encodings.of_queries = self.encoding;
        } else if self.media == Media::Css {
            found.add_css(&self.text, css::Origin::Sheet, |offset| offset);
        }
        (extracted.links, extracted.problem) = found.resolve(&self.text, url, encodings);
        extracted
    }
}

impl LinksTaken {
    fn includes(self, kind: LinkKind) -> bool {
        self == Self::Everything || kind.leads_to_page() || kind == LinkKind::Submission
    }
}

#[cfg(test)]
mod tests;
