//! Tells a fault that is to be mended once, in a template, from one that is on each page's own.

use foldhash::HashMap;

use super::Referrer;

/// With fewer pages than this, their list says it better.
const MIN_PAGES: usize = 5;

/// No one writes the same link into this many pages by hand, however large the site.
const MANY_PAGES: usize = 50;

/// The element, if these links have a [`typical`] one, and are on most of the site's `pages` or on many.
pub(super) fn element(referrers: &[Referrer], pages: u64) -> Option<String> {
    let count = referrers.len();
    if count < MIN_PAGES || count < MANY_PAGES && count as u64 * 2 <= pages {
        return None;
    }
    referrers[typical(referrers)?].element.clone()
}

/// The first of these links whose element and text nine in ten of them have.
pub(crate) fn typical(referrers: &[Referrer]) -> Option<usize> {
    let mut alike = HashMap::default();
    for (index, Referrer { element, text, .. }) in referrers.iter().enumerate() {
        alike.entry((element, text)).or_insert((index, 0)).1 += 1;
    }
    alike.into_values().find(|(_, same)| same * 10 >= referrers.len() * 9).map(|(first, _)| first)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_has_the_same_link_on_most_pages_or_on_many() {
        let is_template = |same: usize, others: usize, pages| {
            let link = |number: usize| Referrer {
                element: Some("a".into()),
                text: number.saturating_sub(same).to_string(),
                ..Referrer::unplaced(number.to_string())
            };
            element(&Vec::from_iter((1..=same + others).map(link)), pages).is_some()
        };
        assert!(is_template(5, 0, 9) && is_template(45, 5, 10_000));
        assert!(!is_template(4, 0, 4) && !is_template(49, 0, 100) && !is_template(44, 6, 50));
    }
}
