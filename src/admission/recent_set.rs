//! A set of hashes in bounded memory.

use foldhash::HashSet;

/// The size at which the older generation is dropped. A `HashSet` of 2^18 buckets holds this many.
const GENERATION_SIZE: usize = 229_000;

/// Forgets the hashes that were not inserted lately, so it errs toward calling a hash new.
#[derive(Default)]
pub(super) struct RecentSet {
    current: HashSet<u64>,
    previous: HashSet<u64>,
}

impl RecentSet {
    /// Returns whether `hash` is new.
    pub fn insert(&mut self, hash: u64) -> bool {
        if self.current.len() == GENERATION_SIZE {
            std::mem::swap(&mut self.current, &mut self.previous);
            self.current.clear();
        }
        self.current.insert(hash) && !self.previous.contains(&hash)
    }

    /// Inserts each of `features` under `scope`, and returns how many were new.
    pub fn insert_all(&mut self, scope: u64, features: &[u32]) -> usize {
        features.iter().filter(|&&feature| self.insert(scope ^ u64::from(feature))).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_hashes_in_use_and_forgets_the_others() {
        let mut set = RecentSet::default();
        assert!(set.insert(0) && set.insert(1));
        for hash in 2..2 * GENERATION_SIZE as u64 + 2 {
            assert!(set.insert(hash) && !set.insert(0));
        }
        assert!(set.insert(1));
    }
}
