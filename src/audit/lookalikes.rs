//! Finds, for names that lead nowhere, the one existing name that each was meant to be. No I/O.
//!
//! Names that are alike share a key. So each existing name costs a few look-ups, however many are sought.

use std::sync::Arc;

use foldhash::HashMap;
use percent_encoding::percent_decode_str;

use crate::link::UrlKey;

/// A longer name is not typed by hand.
const MAX_LENGTH: usize = 300;

/// In a shorter word, another letter makes another word.
const MIN_WORD: usize = 4;

/// A shorter file name, such as a page number, says nothing of where a page has gone.
const MIN_FILE_NAME: usize = 5;

const PAGE_ENDINGS: [&str; 8] = ["html", "htm", "xhtml", "php", "asp", "aspx", "md", "rst"];
const IMAGE_ENDINGS: [&str; 7] = ["png", "jpg", "jpeg", "gif", "svg", "webp", "avif"];

/// An anchor or a path, which is compared only with others of its `place`.
#[derive(Clone, Copy)]
pub(super) struct Name<'a> {
    pub place: UrlKey,
    pub text: &'a str,
}

/// The ways to be alike, the closest first.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Likeness {
    /// But for letter case.
    Case,
    /// Also but for punctuation, and a page's or an image's ending.
    Letters,
    /// Also but for one letter that is missing, extra, wrong or swapped. Digits are never slips.
    Slip,
    /// A path that ends in the same file name.
    Moved,
}

type Key = (Likeness, UrlKey);

enum Offered {
    Nothing,
    One(Arc<str>),
    Several,
}

#[derive(Default)]
pub(super) struct Lookalikes(HashMap<Key, Offered>);

impl Lookalikes {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn seek(&mut self, name: Name<'_>) {
        self.0.extend(name.keys().into_iter().map(|key| (key, Offered::Nothing)));
    }

    /// Takes note of a name that exists. Their order makes no difference.
    pub fn offer(&mut self, name: Name<'_>) {
        for key in name.keys() {
            let Some(offered) = self.0.get_mut(&key) else { continue };
            *offered = match &*offered {
                Offered::Nothing => Offered::One(name.text.into()),
                Offered::One(other) if page_of(other) == page_of(name.text) => {
                    Offered::One(shorter(other, name.text).into())
                }
                _ => Offered::Several,
            };
        }
    }

    /// The closest of the names that were offered, unless another is as close.
    pub fn best(&self, name: Name<'_>) -> Option<&str> {
        let letters = |text| letters_of(&lowered(text)).0;
        for keys in name.keys().chunk_by(|a, b| a.0 == b.0) {
            let mut found = Vec::new();
            for key in keys {
                match self.0.get(key)? {
                    Offered::Nothing => {}
                    Offered::One(other) => found.push(&**other),
                    Offered::Several => return None,
                }
            }
            found.retain(|other| match keys[0].0 {
                // With a letter taken from each, two names may be equal that are two slips apart.
                Likeness::Slip => strsim::osa_distance(&letters(other), &letters(name.text)) <= 1,
                Likeness::Moved => language_of(other) == language_of(name.text),
                Likeness::Case | Likeness::Letters => true,
            });
            found.dedup();
            if !found.is_empty() {
                return (found.len() == 1 && found[0] != name.text).then_some(found[0]);
            }
        }
        None
    }
}

impl Name<'_> {
    /// In the order of their likeness.
    fn keys(self) -> Vec<Key> {
        if self.text.len() > MAX_LENGTH {
            return Vec::new();
        }
        let key = |likeness, text: &str| (likeness, self.place.and(text));
        let lowered = lowered(self.text);
        let mut keys = vec![key(Likeness::Case, &lowered)];
        let (mut letters, slips) = letters_of(&lowered);
        if !letters.is_empty() {
            keys.extend([key(Likeness::Letters, &letters), key(Likeness::Slip, &letters)]);
        }
        for at in slips {
            let letter = letters.remove(at);
            keys.push(key(Likeness::Slip, &letters));
            letters.insert(at, letter);
        }
        let file = page_of(&lowered).rsplit_once('/').map(|(_, file)| file);
        let file = file.filter(|file| file.len() >= MIN_FILE_NAME);
        keys.extend(file.map(|file| key(Likeness::Moved, file)));
        keys
    }
}

fn lowered(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().to_lowercase()
}

/// A path without what differs among the URLs of one page. An anchor stays as it is.
fn page_of(text: &str) -> &str {
    if !text.starts_with('/') {
        return text;
    }
    let stem = stem_of(text, &PAGE_ENDINGS).unwrap_or(text);
    stem.strip_suffix("/index").unwrap_or(stem).trim_end_matches('/')
}

/// A path's first folder, if that is like `en` or `pt-br`.
fn language_of(path: &str) -> Option<&str> {
    let is_code =
        |part: &str| part.len() == 2 && part.bytes().all(|byte| byte.is_ascii_alphabetic());
    path.split('/').nth(1).filter(|folder| folder.split('-').all(is_code))
}

fn stem_of<'a>(path: &'a str, endings: &[&str]) -> Option<&'a str> {
    let (stem, ending) = path.rsplit_once('.')?;
    (path.starts_with('/') && endings.contains(&ending)).then_some(stem)
}

fn shorter<'a>(a: &'a str, b: &'a str) -> &'a str {
    std::cmp::min_by_key(a, b, |text| (text.len(), *text))
}

/// The letters and numbers of a name in lower case, and the offsets of those that may be slips.
fn letters_of(lowered: &str) -> (String, Vec<usize>) {
    let image = stem_of(lowered, &IMAGE_ENDINGS);
    let (mut letters, mut slips) = (String::new(), Vec::new());
    for part in image.unwrap_or(page_of(lowered)).split(|c: char| !c.is_alphanumeric() && c != '+')
    {
        // 1-23 is not 12-3.
        if letters.ends_with(char::is_numeric) && part.starts_with(char::is_numeric) {
            letters.push('.');
        }
        for word in part.split_inclusive(char::is_numeric) {
            let offsets = word.trim_end_matches(char::is_numeric).char_indices();
            if offsets.clone().count() >= MIN_WORD {
                slips.extend(offsets.map(|(offset, _)| letters.len() + offset));
            }
            letters.push_str(word);
        }
    }
    letters.push_str(image.map_or("", |_| "(image)"));
    (letters, slips)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn best(sought: &str, existing: &[&str]) -> Option<String> {
        let name = |text| Name { place: UrlKey::of(""), text };
        let [forwards, backwards] = [existing.to_vec(), existing.iter().rev().copied().collect()]
            .map(|existing| {
                let mut lookalikes = Lookalikes::default();
                lookalikes.seek(name(sought));
                existing.into_iter().for_each(|text| lookalikes.offer(name(text)));
                lookalikes.best(name(sought)).map(String::from)
            });
        assert_eq!(forwards, backwards);
        forwards
    }

    #[test]
    fn the_first_of_each_list_is_what_was_meant() {
        for (sought, existing) in [
            ("apetite", &["appetite", "appendix"][..]),
            ("hlep", &["help"]),
            ("caf%C3%A9s", &["Café"]),
            ("getting_started", &["getting-started", "getting-starter"]),
            ("Notes", &["notes", "no-tes"]),
            ("/Img/Logo.PNG", &["/img/logo.png", "/img/logo.svg"]),
            ("/logo.jpg", &["/logo.png", "/logo.html"]),
            ("/guide.md", &["/guide/", "/guide/index.html", "/guides/"]),
            ("/abot.html", &["/about.html"]),
            ("/guide/guide/install.html", &["/guide/install.html"]),
        ] {
            assert_eq!(best(sought, existing).as_deref(), Some(existing[0]), "{sought}");
        }
    }

    #[test]
    fn a_guess_is_worse_than_no_suggestion() {
        for (sought, existing) in [
            ("index-19", &["index-18", "index-1"][..]),
            ("sec-1-23", &["sec-12-3"]),
            ("appendix-c", &["appendix-b"]),
            ("letter", &["getter", "setter"]),
            ("abcde", &["bcdef"]),
            ("--", &["_"]),
            ("/en/install", &["/es/install"]),
            ("/c++.html", &["/c.html"]),
            ("/app.js", &["/app.css"]),
            ("/old/install.html", &["/v1/install.html", "/v2/install.html"]),
            ("/old/index.html", &["/new/index.html"]),
        ] {
            assert_eq!(best(sought, existing), None, "{sought}");
        }
    }
}
