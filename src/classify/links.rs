//! Tells a page's links to content from those that walls and placeholders have too.

use url::Url;

use crate::link::{LinkKind, Links, TargetUrl, split_origin};
use crate::words::{TermSet, split_phrase};

/// Words in the URLs of pages for accounts and legal notices.
static UTILITY_WORDS: TermSet = TermSet::new(
    "contact cookies datenschutz forgot forgotten impressum imprint kontakt lang language legal locale
    login lostpassword mentionslegales password passwort privacy recover register registration reset
    signup terms",
);

/// Counts up to `limit` of the `links` of `page` that lead to other content of the site. The home
/// page is none.
pub(crate) fn count_content_links(
    links: &Links,
    page: &Url,
    is_traversed: &dyn Fn(&str) -> bool,
    limit: usize,
) -> usize {
    let (mut targets, mut count) = (links.targets(), 0);
    let origin = split_origin(page.as_str()).0;
    while count < limit
        && let Some(target) = targets.next()
    {
        let TargetUrl::Resolved(url) = target.url else { continue };
        let (link_origin, path) = split_origin(url);
        let is_content = [LinkKind::Page, LinkKind::Frame, LinkKind::Listed]
            .into_iter()
            .any(|kind| target.is(kind))
            && path != "/"
            && url != page.as_str()
            && (link_origin == origin || is_traversed(url))
            && !is_utility_path(path);
        count += usize::from(is_content);
    }
    count
}

fn is_utility_path(path: &str) -> bool {
    let words = split_phrase(path);
    let mut phrases = (1..=2).flat_map(|length| words.windows(length));
    phrases.any(|phrase| UTILITY_WORDS.contains(&phrase.concat()))
}
