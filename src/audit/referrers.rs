//! Lists each page that has a link once, however many URLs show that page. No I/O.

use foldhash::HashSet;

use super::Referrer;
use crate::admission::get_page_identity;

/// Sorts `referrers`, and keeps one for each page. Views stay only if nothing else has the link.
pub(super) fn merge_referrers(referrers: &mut Vec<Referrer>, is_view: impl Fn(&str) -> bool) {
    // Of the variants of a page, the one with the shortest URL is kept.
    referrers.sort_by(|a, b| a.page.len().cmp(&b.page.len()).then_with(|| a.cmp(b)));
    let has_content_page = referrers.iter().any(|referrer| !is_view(&referrer.page));
    let mut identities = HashSet::default();
    referrers.retain(|Referrer { page, .. }| match is_view(page) {
        true => {
            !has_content_page
                && identities.insert(get_page_identity(page.split('?').next().unwrap_or(page)))
        }
        false => identities.insert(get_page_identity(page)),
    });
    referrers.sort();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variants_of_a_page_are_listed_once() {
        for (pages, expected) in [
            ("/news?page=2 /news /news?sort=old /about /about", "/about /news"),
            ("/p?id=1 /p?id=2 /p?id=2&page=3", "/p?id=1 /p?id=2"),
            ("/w?do=export&id=a /w?id=a", "/w?id=a"),
            ("/wiki/Home /w?title=Home&view", "/wiki/Home"),
            (
                "/shop?colour=red&view /shop?brand=oak&view /sale?view",
                "/sale?view /shop?brand=oak&view",
            ),
        ] {
            let urls = pages.split(' ').map(|page| format!("http://s{page}"));
            let mut referrers = urls.map(Referrer::unplaced).collect();
            merge_referrers(&mut referrers, |page| page.ends_with("view"));
            let listed: Vec<_> = referrers.iter().map(|referrer| &referrer.page[8..]).collect();
            assert_eq!(listed.join(" "), expected);
        }
    }
}
