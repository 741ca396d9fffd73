//! The vocabulary that every other part speaks: links, anchors, outcomes and verdicts. No I/O.

mod anchors;
mod links;
mod media;
mod outcome;
mod outline;
mod pattern;
mod reason;
mod signals;
mod skipped;
mod spelling;

pub(crate) use anchors::{Anchors, indicates_part};
pub(crate) use links::{Kinds, LinkHints, LinkKind, Links, Mention, Target, TargetUrl};
pub(crate) use media::{ContentType, Media};
pub use outcome::{Outcome, Problem, Redirect, Verdict};
pub(crate) use outcome::{SECOND_LOOK_PAUSE, Validators};
pub(crate) use outline::Outline;
pub(crate) use pattern::matches_any;
pub use reason::Reason;
pub(crate) use signals::{ContentSketch, PageClass, PageSignals};
pub use skipped::{SkipCounts, SkipReason, Trap};
pub(crate) use spelling::{Href, TagName};

use url::Url;

/// The longest URL that is requested, in bytes. Common servers stop at a quarter of this.
pub(crate) const MAX_URL_LENGTH: usize = 32 * 1024;

/// Stands for a URL in the sets that grow with a crawl, at eight bytes each. It is never stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct UrlKey(u64);

impl UrlKey {
    pub fn of(url: &str) -> Self {
        Self(digest(url))
    }

    /// The key of this URL with something more, such as one of its anchors.
    pub fn and(self, more: impl AsRef<[u8]>) -> Self {
        Self(xxhash_rust::xxh3::xxh3_64_with_seed(more.as_ref(), self.0))
    }
}

/// A hash that is the same on every machine and in every release, so that it may be stored.
pub(crate) fn digest(bytes: impl AsRef<[u8]>) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytes.as_ref())
}

/// Whether we can request this URL at all.
pub(crate) fn is_http(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// The host name, which is empty for the likes of `mailto:`.
pub(crate) fn host_of(url: &Url) -> &str {
    url.host_str().unwrap_or_default()
}

/// Splits a URL into what is requested and its fragment.
pub(crate) fn split_fragment(url: &str) -> (&str, Option<&str>) {
    match memchr::memchr(b'#', url.as_bytes()) {
        Some(hash) => (&url[..hash], Some(&url[hash + 1..])),
        None => (url, None),
    }
}

/// Whether `fragment` is the route of a single-page app, such as `/users` or `!/users`.
pub(crate) fn is_route(fragment: &str) -> bool {
    fragment.starts_with(['/', '!'])
}

/// Splits an http URL before its path, without parsing it again.
pub(crate) fn split_origin(url: &str) -> (&str, &str) {
    url.split_at(url.match_indices('/').nth(2).map_or(0, |(slash, _)| slash))
}

/// The start of `text`, at most `length` bytes of it.
pub(crate) fn shorten(text: &str, length: usize) -> &str {
    &text[..text.floor_char_boundary(length)]
}
