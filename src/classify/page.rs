//! The input of the classifiers.

use std::cell::OnceCell;

use url::Url;

use super::links::count_content_links;
use crate::link::{Anchors, Links, Outline, digest};
use crate::words::{each_steady_word, words};

/// A page with this many words is about something.
const LONG_TEXT_WORD_COUNT: usize = 250;

/// A response from the crawled site, after extraction.
pub(crate) struct PageView<'a> {
    pub requested_url: &'a Url,
    /// Where the redirects ended.
    pub final_url: &'a Url,
    /// Where the page sends its visitor at once, by a refresh or a script.
    pub forward_url: Option<Url>,
    /// Its body has only white space.
    pub is_blank: bool,
    /// The visible text.
    pub text: &'a [u8],
    pub outline: &'a Outline,
    pub anchors: Option<&'a Anchors>,
    pub links: &'a Links,
    /// Whether links are taken from a URL.
    pub is_traversed: &'a dyn Fn(&str) -> bool,
    /// An inspector emitted a record for it.
    pub has_records: bool,
    /// One of those is an event.
    pub has_event: bool,
    /// It is a start URL, or the end of a start URL's redirects.
    pub is_start: bool,
    /// Its scripts have run.
    pub is_rendered: bool,
    pub cache: PageCache,
}

/// What several classifiers ask for.
#[derive(Default)]
pub(crate) struct PageCache {
    /// Up to [`LONG_TEXT_WORD_COUNT`].
    word_count: OnceCell<usize>,
    is_dead_end: OnceCell<bool>,
}

impl PageView<'_> {
    /// `limit` is at most [`LONG_TEXT_WORD_COUNT`].
    pub(super) fn has_fewer_words(&self, limit: usize) -> bool {
        *self.cache.word_count.get_or_init(|| words(self.text).take(LONG_TEXT_WORD_COUNT).count())
            < limit
    }

    pub(super) fn is_short(&self) -> bool {
        self.has_fewer_words(LONG_TEXT_WORD_COUNT)
    }

    /// Counts its links to the site's content, up to `limit`.
    pub(super) fn count_content_links(&self, limit: usize) -> usize {
        count_content_links(self.links, self.final_url, self.is_traversed, limit)
    }

    /// The visible text after its title.
    pub(super) fn get_body_text(&self) -> &[u8] {
        &self.text[self.outline.title.as_ref().map_or(0, |title| title.end)..]
    }

    /// Whether it is short, and has no link to the site's content.
    pub(super) fn is_dead_end(&self) -> bool {
        *self.cache.is_dead_end.get_or_init(|| self.is_short() && self.count_content_links(1) == 0)
    }

    /// The text of its `<title>` and of its first `<h1>`, where it has them.
    pub(super) fn get_headings(&self) -> impl Iterator<Item = &[u8]> {
        let ranges = [&self.outline.title, &self.outline.heading].into_iter().flatten();
        ranges.map(|range| self.text[range.clone()].trim_ascii())
    }

    pub(super) fn hash_short_text(&self) -> Option<u32> {
        self.is_short().then(|| {
            let mut hash = 0_u64;
            each_steady_word(self.text, |word, _| hash = hash.rotate_left(5) ^ digest(word));
            hash as u32
        })
    }

    pub(super) fn hash_heading(&self) -> u32 {
        self.get_headings().next().map_or(0, |heading| digest(heading) as u32)
    }
}
