//! The parts of a URL that show whether it is a view of another.

use percent_encoding::percent_decode_str;
use url::{Position, Url};

use super::query::{Atom, ParameterKind, parse_atoms, parse_pairs};
use crate::admission::url_pattern::{flatten_route, is_dated, is_export};
use crate::link::digest;
use crate::words::{TermSet, has_digit, is_integer, split_phrase};

/// Path segments that are followed by the number or the hash of a revision.
static REVISION_SEGMENTS: TermSet = TermSet::new("changeset diff rev revision revisions");

/// Path segments that are followed by the hash of a commit, or by a range of two.
static COMMIT_SEGMENTS: TermSet = TermSet::new("blame blob commit commits compare raw src tree");

pub(super) struct UrlShape {
    url: Url,
    /// A hash of its origin and its path.
    pub path_hash: u64,
    pub atoms: Vec<Atom>,
}

impl UrlShape {
    pub fn new(url: &Url) -> Self {
        let url = flatten_route(url).into_owned();
        Self { path_hash: digest(&url[..Position::AfterPath]), atoms: parse_atoms(&url), url }
    }

    /// The URL without its query.
    pub fn get_base(&self) -> &str {
        &self.url[..Position::AfterPath]
    }

    pub fn has_query(&self) -> bool {
        self.url.query().is_some()
    }

    /// A hash of its atoms, whatever their order. It differs from the hash of any one atom.
    pub fn hash_atoms(&self) -> u64 {
        digest(
            self.atoms.iter().fold(0, |sum: u64, atom| sum.wrapping_add(atom.hash)).to_le_bytes(),
        )
    }

    pub fn has_kind(&self, kind: ParameterKind) -> bool {
        self.atoms.iter().any(|atom| atom.kind == kind)
    }

    /// Whether it is a by-product of a page, such as a diff, an old revision or a reply form.
    pub fn is_auxiliary(&self) -> bool {
        let segments = || self.url.path().split('/');
        let is_revision = |(name, value): (&str, &str)| {
            let is_hash = value.len() >= 7
                && has_digit(value.as_bytes())
                && value.bytes().all(|byte| byte.is_ascii_hexdigit());
            (is_hash || value.contains("..")) && COMMIT_SEGMENTS.contains(name)
                || (is_hash || is_integer(value)) && REVISION_SEGMENTS.contains(name)
        };
        self.has_kind(ParameterKind::Auxiliary)
            || segments().zip(segments().skip(1)).any(is_revision)
    }

    /// Whether its query names `page` by the last segments or the whole of its path, as a link to
    /// cite, share or return to a page does.
    pub fn names_page(&self, page: &Self) -> bool {
        if self.atoms.is_empty() || self.path_hash == page.path_hash {
            return false;
        }
        let path = percent_decode_str(page.url.path()).decode_utf8_lossy();
        let path = path.trim_end_matches('/');
        let name = split_phrase(path.rsplit('/').next().unwrap_or_default());
        !name.is_empty()
            && parse_pairs(&self.url).any(|(_, value)| {
                let is_path_suffix = value.contains('/') && path.ends_with(&value);
                is_path_suffix || value.contains(path) || split_phrase(&value) == name
            })
    }

    pub fn is_export_of(&self, page: &Self) -> bool {
        is_export(&self.url, &page.url)
    }

    pub fn is_dated(&self) -> bool {
        is_dated(&self.url)
    }

    /// Whether its last segment is a number. Numbered parts, as of a law, are no facets.
    pub fn has_numbered_segment(&self) -> bool {
        self.url.path().rsplit('/').find(|segment| !segment.is_empty()).is_some_and(is_integer)
    }

    /// Hashes of the words in its path, in order.
    pub fn split_path(&self) -> Vec<u64> {
        let path = percent_decode_str(self.url.path()).decode_utf8_lossy();
        let words = path.split(|character: char| !character.is_alphanumeric());
        words.filter(|word| !word.is_empty()).map(digest).collect()
    }

    /// A hash of its origin and the first word of its path, which facets in the path keep.
    pub fn get_section_hash(&self) -> u64 {
        let path = self.url.path().trim_start_matches('/');
        let word_length =
            path.find(|character: char| !character.is_alphanumeric()).unwrap_or(path.len());
        let base = self.get_base();
        digest(&base[..base.len() - path.len() + word_length])
    }
}
