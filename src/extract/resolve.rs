//! From an href as it is written to the URL that a browser would request.

use std::borrow::Cow;
use std::cell::RefCell;
use std::rc::Rc;

use encoding_rs::{EncoderResult, Encoding, UTF_8};
use foldhash::HashMap;
use url::{ParseError, Position, Url};

use super::found::EXCERPT_LENGTH;
use crate::link::{MAX_URL_LENGTH, TargetUrl, UrlKey, is_http, shorten, split_fragment};

/// How many hrefs a thread remembers, and the longest URL that is worth it.
const REMEMBERED: usize = 8192;
const REMEMBERED_LENGTH: usize = 256;

thread_local! {
    /// A site's pages repeat each other's links, and parsing one costs five times a look in here.
    static RESOLVED: RefCell<HashMap<UrlKey, Rc<str>>> = RefCell::default();
}

/// Resolves the hrefs of one body.
pub(super) struct Resolver<'a> {
    base: &'a Url,
    encoding: &'static Encoding,
    /// The base up to its path and up to its last slash, if it is an http URL.
    origin_and_folder: Option<[UrlKey; 2]>,
}

impl<'a> Resolver<'a> {
    pub fn new(base: &'a Url, encoding: &'static Encoding) -> Self {
        let origin_and_folder = is_http(base).then(|| {
            let (folder, _) = base[..Position::AfterPath].rsplit_once('/').unwrap_or_default();
            [&base[..Position::BeforePath], folder]
                .map(|part| UrlKey::of(part).and(encoding.name()))
        });
        Self { base, encoding, origin_and_folder }
    }

    /// `None` for what is no URL, but names a scheme that we would not request anyway.
    pub fn destination<'w>(&self, written: &'w str) -> Option<Destination<'w>> {
        let Some(key) = self.key(split_fragment(written).0) else {
            return Destination::of(written, self.base, self.encoding);
        };
        RESOLVED.with_borrow_mut(|resolved| {
            if let Some(url) = resolved.get(&key) {
                return Some(Destination::Resolved(url.clone()));
            }
            let destination = Destination::of(written, self.base, self.encoding)?;
            if resolved.len() == REMEMBERED {
                resolved.clear();
            }
            if let Destination::Resolved(url) = &destination
                && url.len() <= REMEMBERED_LENGTH
            {
                resolved.insert(key, url.clone());
            }
            Some(destination)
        })
    }

    /// Stands for an href and as much of the base as bears on it. `None` if all of that may.
    fn key(&self, href: &str) -> Option<UrlKey> {
        let [origin, folder] = self.origin_and_folder?;
        if ["/", "http://", "https://"].iter().any(|start| href.starts_with(start)) {
            Some(origin.and(href))
        } else if href.is_empty() || href.starts_with('?') || href.contains(':') {
            None
        } else {
            Some(folder.and(href))
        }
    }
}

/// The owned form of a [`TargetUrl`].
pub(super) enum Destination<'a> {
    Resolved(Rc<str>),
    Invalid(&'a str, String),
    TooLong(String),
}

impl<'a> Destination<'a> {
    fn of(written: &'a str, base: &Url, encoding: &'static Encoding) -> Option<Self> {
        // The `#` stays for the parser, since a space before it is part of the URL.
        let href = written.find('#').map_or(written, |hash| &written[..=hash]);
        let mut url = match join(base, href, encoding) {
            Ok(url) => url,
            Err(_) if has_other_scheme(href) => return None,
            Err(cause) => {
                return Some(Self::Invalid(shorten(written, MAX_URL_LENGTH), cause.to_string()));
            }
        };
        url.set_fragment(None);
        Some(match url {
            _ if url.as_str().len() <= MAX_URL_LENGTH => Self::Resolved(url.as_str().into()),
            _ if is_http(&url) => Self::TooLong(shorten(url.as_str(), EXCERPT_LENGTH).into()),
            _ => Self::Resolved(shorten(url.as_str(), EXCERPT_LENGTH).into()),
        })
    }

    pub fn as_target(&self) -> TargetUrl<'_> {
        match self {
            Self::Resolved(url) => TargetUrl::Resolved(url),
            Self::Invalid(written, cause) => TargetUrl::Invalid { written, cause },
            Self::TooLong(start) => TargetUrl::TooLong(start),
        }
    }

    pub fn text(&self) -> &str {
        self.as_target().text()
    }
}

fn has_other_scheme(href: &str) -> bool {
    let scheme = href.split_once(':').map(|(scheme, _)| scheme.to_ascii_lowercase());
    scheme.is_some_and(|scheme| {
        scheme.bytes().all(|byte| byte.is_ascii_alphanumeric()) && !scheme.starts_with("http")
    })
}

/// A path is always sent as UTF-8, but a query in the encoding of the page that links to it.
pub(super) fn join(
    base: &Url,
    mut href: &str,
    encoding: &'static Encoding,
) -> Result<Url, ParseError> {
    // The standard ignores slashes past the second, where the parser sees an empty host.
    while matches!(href.as_bytes(), [b'/' | b'\\', b'/' | b'\\', b'/' | b'\\', ..]) {
        href = &href[1..];
    }
    if encoding == UTF_8 || href.is_ascii() {
        return base.join(href);
    }
    let encode: &dyn Fn(&str) -> Cow<'_, [u8]> = &|query| encode_query(query, encoding).into();
    Url::options().base_url(Some(base)).encoding_override(Some(encode)).parse(href)
}

/// A character that the encoding lacks goes as `&#N;`, escaped so that it splits no parameter.
fn encode_query(query: &str, encoding: &'static Encoding) -> Vec<u8> {
    let mut encoder = encoding.output_encoding().new_encoder();
    let mut bytes = Vec::new();
    let mut rest = query;
    loop {
        let mut buffer = [0; 256];
        let (result, read, written) =
            encoder.encode_from_utf8_without_replacement(rest, &mut buffer, true);
        bytes.extend_from_slice(&buffer[..written]);
        rest = &rest[read..];
        match result {
            EncoderResult::InputEmpty => return bytes,
            EncoderResult::OutputFull => {}
            EncoderResult::Unmappable(character) => {
                bytes.extend(format!("%26%23{}%3B", u32::from(character)).bytes())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn what_is_remembered_is_what_would_be_resolved(
            bases in prop::collection::vec("(https?://(u@)?[st]|ftp://s|x:)(/[ab]?){0,2}(\\?[a/])?", 4),
            written in r"(https?:|x:)?[a/\\.?é ]{0,3}#x",
        ) {
            for (base, encoding) in bases.iter().zip([UTF_8, encoding_rs::WINDOWS_1252].repeat(2)) {
                let (base, written) = (base.parse().unwrap(), written.trim_start());
                let text = |found: Option<Destination<'_>>| found.map(|found| found.text().to_owned());
                prop_assert_eq!(
                    text(Resolver::new(&base, encoding).destination(written)),
                    text(Destination::of(written, &base, encoding))
                );
            }
        }
    }
}
