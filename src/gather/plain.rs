//! Matches the records that are no events with the stored ones, so that each keeps its key. No I/O.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::lineage::pair_off;
use super::{Changes, Origin};
use crate::link::digest;

/// The digest that a record had when it was added, and a number among those with that digest.
type RecordId = (u64, usize);

/// A record that is no event.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Plain {
    pub origin: Origin,
    digest: u64,
    /// `None` in format 1, where the key was made from `origin`.
    #[serde(default)]
    id: Option<RecordId>,
}

/// The difference between the stored records and the current ones.
#[derive(Default)]
pub(super) struct RecordDiff {
    pub writes: Vec<Plain>,
    pub removed_keys: Vec<String>,
    /// For each record that is added or removed, the digest of its page's URL.
    pub added_pages: Vec<u64>,
    pub removed_pages: Vec<u64>,
    pub changes: Changes,
}

impl Plain {
    pub fn new(origin: Origin, record: &Value) -> Self {
        Self { origin, digest: digest(record.to_string()), id: None }
    }

    pub fn get_key(&self) -> String {
        let (hash, number) = self.get_id();
        format!("{hash:016x}-{number:08}")
    }

    fn get_id(&self) -> RecordId {
        self.id.unwrap_or(self.origin)
    }
}

pub(super) fn diff_records(mut old: Vec<Plain>, mut new: Vec<Plain>) -> RecordDiff {
    let (total, mut diff) = (new.len(), RecordDiff::default());
    let used_ids: HashSet<_> = old.iter().map(Plain::get_id).collect();
    old.sort_unstable_by_key(|record| record.origin);

    let mut pairs = pair_by(&mut old, &mut new, |record| Some((record.origin, record.digest)));
    // One that has only moved, down a list or to another page, has not changed.
    pairs.extend(pair_by(&mut old, &mut new, |record| Some((record.origin.0, record.digest))));
    pairs.extend(pair_by(&mut old, &mut new, |record| Some(record.digest)));
    let edited = pair_edited(&mut old, &mut new);
    let edited_count = edited.len();
    for (stored, current) in pairs.into_iter().chain(edited) {
        let current = Plain { id: Some(stored.get_id()), ..current };
        diff.writes.extend((current != stored).then_some(current));
    }

    let mut numbers = HashMap::<u64, usize>::default();
    for record in &new {
        let number = numbers.entry(record.digest).or_default();
        while used_ids.contains(&(record.digest, *number)) {
            *number += 1;
        }
        diff.writes.push(Plain { id: Some((record.digest, *number)), ..*record });
        *number += 1;
    }
    diff.removed_keys = old.iter().map(Plain::get_key).collect();

    // A record that replaces another of its page counts as a change, though it has a new key.
    let changed = edited_count + pair_by(&mut old, &mut new, |record| Some(record.origin.0)).len();
    diff.changes = Changes { total, added: new.len(), changed, removed: old.len() };
    [diff.removed_pages, diff.added_pages] =
        [old, new].map(|records| records.iter().map(|record| record.origin.0).collect());
    diff
}

/// Pairs the records at one index of a page on which as many have come as have gone.
fn pair_edited(old: &mut Vec<Plain>, new: &mut Vec<Plain>) -> Vec<(Plain, Plain)> {
    let mut growth_by_page = HashMap::<u64, isize>::default();
    for (records, step) in [(&*old, -1), (&*new, 1)] {
        records
            .iter()
            .for_each(|record| *growth_by_page.entry(record.origin.0).or_default() += step);
    }
    pair_by(old, new, |record| (growth_by_page[&record.origin.0] == 0).then_some(record.origin))
}

fn pair_by<K: std::hash::Hash + Eq>(
    old: &mut Vec<Plain>,
    new: &mut Vec<Plain>,
    get_key: impl Fn(&Plain) -> Option<K>,
) -> Vec<(Plain, Plain)> {
    pair_off(old, new, &get_key, &get_key)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The records of one page, one for each character.
    fn build_records(text: &str) -> Vec<Plain> {
        let build = |(index, character): (usize, char)| {
            Plain::new((1, index), &character.to_string().into())
        };
        text.chars().enumerate().map(build).collect()
    }

    #[test]
    fn a_key_follows_its_record() {
        // `expected` has, for each record, the earlier record whose key it has.
        for (before, after, expected) in [
            ("ab", "nab", "-ab"),
            ("ab", "bc", "b-"),
            ("ab", "aB", "ab"),
            ("ab", "nAB", "---"),
            ("aa", "naaa", "-aa-"),
        ] {
            let stored = diff_records(Vec::new(), build_records(before)).writes;
            let diff = diff_records(stored.clone(), build_records(after));
            let mut keys = HashSet::default();
            let predecessors = (0..after.len()).map(|index| {
                let mut records = diff.writes.iter().chain(&stored);
                let key = records.find(|record| record.origin.1 == index).unwrap().get_key();
                assert!(keys.insert(key.clone()) && !diff.removed_keys.contains(&key));
                let earlier_index = stored.iter().position(|record| record.get_key() == key);
                earlier_index.map_or("-", |index| &before[index..=index])
            });
            assert_eq!(predecessors.collect::<String>(), expected, "{before} to {after}");
        }
    }

    #[test]
    fn a_record_of_format_1_keeps_its_key_and_is_no_change() {
        let memo = format!(r#"{{"origin":[1,0],"digest":{}}}"#, digest(r#""a""#));
        let diff = diff_records(vec![serde_json::from_str(&memo).unwrap()], build_records("a"));
        assert_eq!(diff.writes[0].get_key(), "0000000000000001-00000000");
        assert!(!diff.changes.any() && diff.removed_keys.is_empty());
    }
}
