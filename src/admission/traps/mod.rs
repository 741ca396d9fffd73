//! Cuts a URL pattern when its pages stop showing anything new.
//!
//! A page is a *duplicate* when its pattern has already shown its text and its data, and its new
//! links only lead back into the pattern. After a long streak of duplicates, their links are no
//! longer followed. New content, in the pattern or on a page that it links to, ends the streak, and
//! so does a link to something new. So an archive of any length is crawled whole.

mod sessions;

use foldhash::{HashMap, HashSet};
use percent_encoding::percent_decode_str;
use url::{Position, Url};

use super::recent_set::RecentSet;
use super::url_pattern::{UrlPattern, flatten_route, get_directory, is_dated, is_export};
use super::{NewLink, Usage, VisitedPage};
use crate::link::{ContentSketch, SkipReason, Trap, digest};
use sessions::Sessions;

/// A streak is cut when it has both this many pages and this many circular links: 400 pages of a
/// plain chain, or three years of a calendar that also links to each day.
const MAX_DUPLICATE_PAGES: u32 = 36;
const MAX_DUPLICATE_LINKS: usize = 400;

/// After this many identical pages in a row, a link to their pattern is nothing new.
const MAX_IDENTICAL_PAGES: u32 = 20;

/// After this many pages in a row without new text or data, a pattern is cut wherever it leads.
const MAX_PAGES_WITHOUT_CONTENT: u32 = 10_000;

/// A program can compute new numbers without end. Data counts as content up to this many pages
/// without new text, and up to this depth.
const MAX_DATA_PAGES: u32 = 100_000;
const MAX_DATA_DEPTH: u32 = 10_000;

/// Two pages differ in their data when this many number buckets do. A counter and a render time
/// in a footer change fewer.
const MIN_CHANGED_BUCKETS: usize = 3;

/// Cycles are searched through this many other patterns, and this many successors of each.
const MAX_CYCLE_LENGTH: u32 = 3;
const MAX_SUCCESSORS: usize = 12;

/// The patterns of all traps to which `page` would belong.
pub(crate) fn get_trap_patterns(page: &VisitedPage<'_>) -> Vec<i64> {
    let Some(url) = page.sketch.and_then(|_| Url::parse(page.url).ok()) else { return Vec::new() };
    let pattern = UrlPattern::from_page(&flatten_route(&url), page.from, page.links);
    let ids = pattern.map(|pattern| pattern.id).into_iter().chain(sessions::get_id_locations(&url));
    ids.map(u64::cast_signed).collect()
}

/// A hash of `url` without its numbers, dates and ids, if it has any.
pub(crate) fn get_pattern_id(url: &str) -> Option<u64> {
    UrlPattern::from_url(&flatten_route(&url.parse().ok()?)).map(|pattern| pattern.id)
}

#[derive(Default)]
pub(super) struct TrapPolicy {
    streaks: HashMap<u64, Streak>,
    /// For each pattern, the patterns that its duplicates and its redirects lead to.
    successors: HashMap<u64, Vec<u64>>,
    /// The text features, data and content hashes that each pattern has shown.
    content: RecentSet,
    /// Hashes of the paths seen on other hosts.
    external_paths: HashSet<u64>,
    sessions: Sessions,
}

/// Counts of a pattern's consecutive pages.
#[derive(Default)]
struct Streak {
    pages_without_text: u32,
    pages_without_content: u32,
    identical_pages: u32,
    duplicate_pages: u32,
    duplicate_links: usize,
    last_number_buckets: [u8; 8],
}

impl TrapPolicy {
    /// Skips those of the `links` of `page` that lead further into a trap, and returns that trap.
    pub fn observe_visit(&mut self, page: &VisitedPage<'_>, links: &mut [NewLink]) -> Option<Trap> {
        let redirect = page.outcome.final_url();
        if let Some((from, to)) =
            redirect.and_then(|to| get_pattern_id(page.url).zip(get_pattern_id(to)))
        {
            self.add_successor(from, to);
        }
        let mut trap = self.cut_duplicates(page, links);
        for link in links.iter_mut().filter(|link| link.skip_reason.is_none()) {
            if let Some(session_trap) = self.sessions.detect_trap(&link.url, page.url) {
                link.skip_reason = Some(SkipReason::Trap);
                trap.get_or_insert(session_trap);
            }
        }
        trap
    }

    fn cut_duplicates(&mut self, page: &VisitedPage<'_>, links: &mut [NewLink]) -> Option<Trap> {
        let sketch = page.sketch?;
        let url = Url::parse(page.url).ok()?;
        let url = flatten_route(&url);
        let pattern = UrlPattern::from_page(&url, page.from, page.links)?;
        if !page.links.is_empty() && !is_dated(&url) {
            self.sessions.observe_page(&url, sketch.content_hash);
        }
        // Sitemaps of equal length look alike, but their indexes are finite.
        let lists_new_page = links.iter().any(|link| link.usage == Usage::Listed);
        if lists_new_page || self.observe_content(page, pattern.id, sketch) {
            return None;
        }
        let mut links: Vec<_> =
            links.iter_mut().filter(|link| link.skip_reason.is_none()).collect();
        // `leads_to_new_content` records each link, so it must see them all.
        let new_link_count =
            links.iter().filter(|link| self.leads_to_new_content(link, &url, &pattern)).count();

        let streak = self.streaks.get_mut(&pattern.id)?;
        if new_link_count > 0 && streak.pages_without_content <= MAX_PAGES_WITHOUT_CONTENT {
            (streak.duplicate_pages, streak.duplicate_links) = (0, 0);
            return None;
        }
        links.retain(|link| link.is_traversed);
        streak.duplicate_pages += 1;
        streak.duplicate_links += links.len();
        if links.is_empty()
            || streak.duplicate_pages <= MAX_DUPLICATE_PAGES
            || streak.duplicate_links <= MAX_DUPLICATE_LINKS
        {
            return None;
        }
        links.into_iter().for_each(|link| link.skip_reason = Some(SkipReason::Trap));
        let message =
            "it leads into endless URLs that bring nothing new, which were not followed further";
        let pattern = pattern.id.cast_signed();
        Some(Trap { pattern, cut_at: page.url.into(), message: message.into() })
    }

    /// Records the content of `page`, and returns whether its pattern had not shown that yet.
    fn observe_content(
        &mut self,
        page: &VisitedPage<'_>,
        pattern: u64,
        sketch: &ContentSketch,
    ) -> bool {
        let streak = self.streaks.entry(pattern).or_default();
        let is_distinct = self.content.insert(pattern ^ u64::from(sketch.content_hash) << 32);
        streak.identical_pages = if is_distinct { 0 } else { streak.identical_pages + 1 };

        let has_new_text = self.content.insert_all(pattern, &sketch.text_features) > 0;
        streak.pages_without_text = if has_new_text { 0 } else { streak.pages_without_text + 1 };

        let buckets = sketch.number_buckets;
        let last_buckets = std::mem::replace(&mut streak.last_number_buckets, buckets);
        let changed_count = buckets.iter().zip(last_buckets).filter(|(a, b)| *a != b).count();
        let has_new_numbers = changed_count >= MIN_CHANGED_BUCKETS
            && self.content.insert(pattern ^ u64::from_le_bytes(buckets));
        let has_new_item = self.content.insert_all(pattern, sketch.item_hash.as_slice()) > 0;
        let has_new_data = (has_new_numbers || has_new_item)
            && streak.pages_without_text <= MAX_DATA_PAGES
            && page.depth <= MAX_DATA_DEPTH;

        if !has_new_text && !has_new_data {
            streak.pages_without_content += 1;
            return false;
        }
        for id in [Some(pattern), page.from.and_then(get_pattern_id)].into_iter().flatten() {
            if let Some(streak) = self.streaks.get_mut(&id) {
                streak.pages_without_content = 0;
                (streak.duplicate_pages, streak.duplicate_links) = (0, 0);
            }
        }
        true
    }

    /// Whether `link` leads to anything but more pages like `page`.
    fn leads_to_new_content(&mut self, link: &NewLink, page: &Url, pattern: &UrlPattern) -> bool {
        let url = &*flatten_route(&link.url);
        // As a login link does, or one to share the page.
        let names_page = |query| {
            percent_decode_str(query).decode_utf8_lossy().contains(&page[Position::BeforePath..])
        };
        if url.query().is_some_and(names_page)
            || is_export(url, page)
            || pattern.is_stacking && url.as_str().starts_with(get_directory(page.as_str()))
        {
            return false;
        }
        if !link.is_traversed {
            return self.external_paths.insert(digest(&url[..Position::AfterPath]));
        }
        let Some(other) = UrlPattern::from_url(url) else { return true };
        if other.id == pattern.id {
            return !pattern.is_same_listing(&other);
        }
        self.add_successor(pattern.id, other.id);
        let streak = self.streaks.get(&other.id);
        streak.is_none_or(|streak| streak.identical_pages < MAX_IDENTICAL_PAGES)
            && !self.has_path(other.id, pattern.id, MAX_CYCLE_LENGTH)
    }

    fn add_successor(&mut self, from: u64, to: u64) {
        let successors = self.successors.entry(from).or_default();
        if from != to && successors.len() < MAX_SUCCESSORS && !successors.contains(&to) {
            successors.push(to);
        }
    }

    fn has_path(&self, from: u64, to: u64, max_length: u32) -> bool {
        let successors = self.successors.get(&from).map_or(&[][..], Vec::as_slice);
        successors.contains(&to)
            || max_length > 1
                && successors.iter().any(|&next| self.has_path(next, to, max_length - 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::admission::sketch_file;
    use crate::link::{Links, Outcome};

    #[test]
    fn sitemaps_that_list_new_pages_are_never_cut() {
        let (mut policy, sketch) = (TrapPolicy::default(), sketch_file("", b"100"));
        for number in 0..MAX_PAGES_WITHOUT_CONTENT + 1000 {
            let page = VisitedPage {
                url: &format!("http://s/maps/{number}.xml"),
                from: None,
                depth: 1,
                outcome: &Outcome::default(),
                links: &Links::default(),
                sketch: Some(&sketch),
                is_page: false,
                is_start: false,
                is_view: false,
                is_unindexed: false,
            };
            let listed = format!("http://s/item/{number}").parse().unwrap();
            let links = &mut [NewLink::new(listed, Usage::Listed, true)];
            assert_eq!(policy.observe_visit(&page, links), None, "{number}");
        }
    }
}
