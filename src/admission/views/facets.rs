//! Recognizes URLs that only combine choices which the site has already offered one by one.
//!
//! `/shop` offers `?brand=oak` and `?colour=red`, so `?brand=oak&colour=red` is a combination, and
//! so is `/shop/oak/red` after `/shop/oak` and `/shop/red`. `?year=2031&month=5` is none, because no
//! shorter URL has `month=5`.

use foldhash::HashMap;

/// The most choices that are recorded. Those after it are never taken for combinations.
const MAX_CHOICE_COUNT: usize = 1 << 18;

/// For each choice in its scope, the length of the shortest URL that has it, in atoms or words.
#[derive(Default)]
pub(super) struct FacetIndex(HashMap<u64, usize>);

impl FacetIndex {
    pub fn add_choices(
        &mut self,
        scope: u64,
        choices: impl IntoIterator<Item = u64>,
        url_length: usize,
    ) {
        for choice in choices {
            let has_room = self.0.len() < MAX_CHOICE_COUNT;
            match self.0.get_mut(&(scope ^ choice)) {
                Some(shortest) => *shortest = url_length.min(*shortest),
                None if has_room => drop(self.0.insert(scope ^ choice, url_length)),
                None => {}
            }
        }
    }

    pub fn has_choice(&self, scope: u64, choice: u64) -> bool {
        self.0.contains_key(&(scope ^ choice))
    }

    /// Whether there are `choices`, and a URL shorter than `url_length` has had each.
    pub fn is_combination(&self, scope: u64, choices: &[u64], url_length: usize) -> bool {
        let is_offered = |choice: &u64| {
            self.0.get(&(scope ^ choice)).is_some_and(|&shortest| shortest < url_length)
        };
        !choices.is_empty() && choices.iter().all(is_offered)
    }
}

/// What `link` has in addition to `page`, if it has all that `page` has and more.
pub(super) fn get_extension(page: &[u64], link: &[u64]) -> Option<Vec<u64>> {
    if link.len() <= page.len() {
        return None;
    }
    let mut rest = link.to_vec();
    for part in page {
        rest.swap_remove(rest.iter().position(|other| other == part)?);
    }
    Some(rest)
}
