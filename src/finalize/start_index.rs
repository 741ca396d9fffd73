//! Tells to which start URL each stored visit belongs. No I/O.

use foldhash::HashMap;
use url::Url;

use crate::link::{UrlKey, split_origin};
use crate::queue::Move;

/// Start URLs are named by their index.
pub(super) struct StartIndex {
    start_count: usize,
    /// The start URLs, and the ends of their redirects.
    roots: HashMap<UrlKey, usize>,
    /// The same by origin, each with its directory.
    directories: HashMap<String, Vec<(usize, String)>>,
    /// The visits that their URL alone does not assign, each with the page that led to it.
    parents: HashMap<UrlKey, String>,
}

impl StartIndex {
    pub fn new(starts: &[Url], moves: &[Move]) -> Self {
        let (roots, directories, parents) = Default::default();
        let mut index = Self { start_count: starts.len(), roots, directories, parents };
        let moves: HashMap<_, _> = moves.iter().map(|moved| (&*moved.start, &*moved.to)).collect();
        for (number, start) in starts.iter().map(Url::as_str).enumerate() {
            for url in [Some(start), moves.get(start).copied()].into_iter().flatten() {
                index.roots.entry(UrlKey::of(url)).or_insert(number);
                let (origin, target) = split_origin(url);
                let path = target.split('?').next().unwrap_or_default();
                let directory = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
                index
                    .directories
                    .entry(origin.into())
                    .or_default()
                    .push((number, directory.into()));
            }
        }
        index
    }

    /// Whether [`add_visit`](Self::add_visit) must be given the stored visits.
    pub fn needs_visits(&self) -> bool {
        self.start_count > 1
    }

    pub fn add_visit(&mut self, url: &str, from: Option<String>) {
        if let Some(from) = from.filter(|_| self.find_by_url(url).is_none()) {
            self.parents.insert(UrlKey::of(url), from);
        }
    }

    /// Gives each visit that was added the start URL of its nearest ancestor that has one.
    pub fn resolve_parents(&mut self) {
        let keys: Vec<_> = self.parents.keys().copied().collect();
        for mut key in keys {
            let mut chain = Vec::new();
            // Removing each parent also ends a cycle, which visits of different runs can form.
            let start = loop {
                let Some(parent) = self.parents.remove(&key) else { break None };
                chain.push(key);
                key = UrlKey::of(&parent);
                if let Some(start) = self.find_start(&parent) {
                    break Some(start);
                }
            };
            self.roots.extend(chain.into_iter().filter_map(|key| Some((key, start?))));
        }
    }

    /// `None` if the visit of `url` cannot be assigned.
    pub fn find_start(&self, url: &str) -> Option<usize> {
        if self.start_count == 1 { Some(0) } else { self.find_by_url(url) }
    }

    /// The only start URL on the origin of `url`, or else the only one whose directory holds it.
    fn find_by_url(&self, url: &str) -> Option<usize> {
        if let Some(&start) = self.roots.get(&UrlKey::of(url)) {
            return Some(start);
        }
        let (origin, path) = split_origin(url);
        let starts = self.directories.get(origin)?;
        let holders =
            starts.iter().filter(|(_, directory)| directory != "/" && path.starts_with(directory));
        get_only(starts.iter().map(|(start, _)| *start))
            .or_else(|| get_only(holders.map(|(start, _)| *start)))
    }
}

/// The value that all of `starts` have.
fn get_only(mut starts: impl Iterator<Item = usize>) -> Option<usize> {
    let first = starts.next()?;
    starts.all(|start| start == first).then_some(first)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn visits_are_assigned_by_origin_directory_and_referrer() {
        let starts = ["http://a/", "http://b/north/", "http://b/south/", "http://old/"];
        let moves = [Move { start: "http://old/".into(), to: "https://new/home".into() }];
        let mut index = StartIndex::new(&starts.map(|url| url.parse().unwrap()), &moves);
        let visits = [
            ("http://a/e/1", "http://b/north/", Some(0)),
            ("http://b/south/e/1", "http://b/north/", Some(2)),
            ("http://b/e/2", "http://b/e/1", Some(1)),
            ("http://b/e/1", "http://b/north/", Some(1)),
            ("https://new/e/1", "https://new/sitemap.xml", Some(3)),
            ("http://elsewhere/", "http://a/e/1", Some(0)),
            ("http://b/x", "http://b/y", None),
            ("http://b/y", "http://b/x", None),
        ];
        visits.iter().for_each(|(url, from, _)| index.add_visit(url, Some(from.to_string())));
        index.resolve_parents();
        for (url, _, expected) in visits {
            assert_eq!(index.find_start(url), expected, "{url}");
        }
    }
}
