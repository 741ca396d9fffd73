//! Session ids in URLs, which give each page of a site endless names.
//!
//! A few parameters are known by name. Any other location in a URL is found out by its effect:
//! several different pages each come back the same under different values.

use foldhash::{HashMap, HashSet};
use url::{Position, Url};

use crate::admission::url_pattern::is_random;
use crate::link::{Trap, digest};

/// Parameters that hold a session id and nothing else. `sid` and `session_id` may name a story.
const KNOWN: [&str; 6] = ["jsessionid", "phpsessid", "cfid", "cftoken", "oscsid", "zenid"];

/// How many copies, of at least two pages, mark a location as a session id.
const COPIES: u32 = 8;

const SEPARATORS: [char; 4] = ['/', '?', '&', ';'];

#[derive(Default)]
pub(super) struct Sessions {
    /// By URL without one value: the content_hash of its first page, or `None` once another has differed.
    pages: HashMap<u64, Option<u32>>,
    /// URLs without one value that have been let in.
    admitted: HashSet<u64>,
    /// By location.
    evidence: HashMap<u64, Evidence>,
    has_detected_id: bool,
}

#[derive(Default)]
struct Evidence {
    copies: u32,
    first_copied: Option<u64>,
    of_several_pages: bool,
}

/// A value in a URL that could be a session id.
struct Slot {
    /// The host with the parameter's name, or the path segment's number.
    location: u64,
    /// The URL without this value, and without those of the known parameters.
    rest: u64,
    is_known: bool,
}

impl Sessions {
    pub fn observe_page(&mut self, page: &Url, content_hash: u32) {
        for Slot { location, rest, .. } in find_slots(page) {
            let evidence = self.evidence.entry(location).or_default();
            match self.pages.get_mut(&rest) {
                Some(Some(first)) if *first == content_hash => {
                    evidence.copies += 1;
                    evidence.of_several_pages |= *evidence.first_copied.get_or_insert(rest) != rest;
                }
                Some(first) => *first = None,
                None => self.pages.extend([(rest, Some(content_hash))]),
            }
            self.has_detected_id |= evidence.exceeds_threshold();
        }
    }

    /// The trap, if a link on `page` is to a page that has been let in under another id.
    pub fn detect_trap(&mut self, link: &Url, page: &str) -> Option<Trap> {
        if !self.has_detected_id && !link.as_str().contains('=') {
            return None;
        }
        // An id is handed on from page to page, and what lists stories has none.
        let is_handed_on = |location| {
            Url::parse(page).is_ok_and(|page| find_slots(&page).any(|own| own.location == location))
        };
        let is_session = |slot: &Slot| {
            slot.is_known
                || self.evidence.get(&slot.location).is_some_and(Evidence::exceeds_threshold)
                    && self.pages.get(&slot.rest) != Some(&None)
                    && is_handed_on(slot.location)
        };
        let Slot { location, rest, .. } = find_slots(link).find(is_session)?;
        if self.admitted.insert(rest) && !self.pages.contains_key(&rest) {
            return None;
        }
        let message =
            "the site puts ever new session ids into its links, which were not all followed".into();
        Some(Trap { pattern: location.cast_signed(), cut_at: page.into(), message })
    }
}

impl Evidence {
    fn exceeds_threshold(&self) -> bool {
        self.copies >= COPIES && self.of_several_pages
    }
}

/// The locations in a URL that could hold a session id.
pub(super) fn get_id_locations(url: &Url) -> impl Iterator<Item = u64> {
    find_slots(url).map(|slot| slot.location)
}

fn find_slots(url: &Url) -> impl Iterator<Item = Slot> {
    let origin = &url[..Position::BeforePath];
    let pieces = move || {
        url[Position::BeforePath..]
            .split(SEPARATORS)
            .map(|piece| piece.split_once('=').unwrap_or(("", piece)))
            .enumerate()
    };
    let is_known = |key: &str| KNOWN.iter().any(|name| key.eq_ignore_ascii_case(name));
    let suspects = pieces().filter(move |(_, (key, value))| is_known(key) || is_random(value));
    // The first few are enough, and a long query would otherwise cost its length squared.
    suspects.take(8).map(move |(index, (key, _))| {
        let kept = pieces().flat_map(|(other, (key, value))| {
            [key, "=", if other == index || is_known(key) { "" } else { value }]
        });
        let location = digest(origin) ^ if key.is_empty() { index as u64 } else { digest(key) };
        Slot {
            location,
            rest: digest([origin].into_iter().chain(kept).collect::<String>()),
            is_known: is_known(key),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(target: &str) -> Url {
        format!("http://s{target}").parse().unwrap()
    }

    #[test]
    fn a_known_parameter_lets_each_page_in_once() {
        let mut sessions = Sessions::default();
        let targets = [
            "/a;jsessionid=1?x=2",
            "/a;jsessionid=7?x=2",
            "/a;jsessionid=7?x=3",
            "/t?session_id=1",
            "/t?session_id=2",
        ];
        assert_eq!(
            targets.map(|target| sessions.detect_trap(&url(target), "http://s/").is_some()),
            [false, true, false, false, false]
        );
    }

    #[test]
    fn a_value_that_changes_nothing_is_found_out_and_one_that_does_is_not() {
        let mut sessions = Sessions::default();
        for n in 100_000..100_010 {
            for (path, content_hash) in [("a", 1), ("b", 2), ("story", n)] {
                sessions.observe_page(&url(&format!("/{path}?id={n}")), content_hash);
            }
        }
        let page = "http://s/a?id=100000";
        assert!(sessions.detect_trap(&url("/b?id=999999"), page).is_some());
        assert!(sessions.detect_trap(&url("/b?id=999999"), "http://s/list").is_none());
        assert!(sessions.detect_trap(&url("/story?id=999999"), page).is_none());
        assert!(sessions.detect_trap(&url("/new?id=999999"), page).is_none());
    }
}
