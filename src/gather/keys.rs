//! Digests of addresses, names and places, the same for the ways in which a site spells one.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::events::place_line;
use crate::link::{digest, split_fragment};
use crate::words::{TermSet, has_digit};

/// What sites put into the name of an event that is still the same one.
const NOTICES: [&str; 8] = [
    "cancelled",
    "canceled",
    "postponed",
    "rescheduled",
    "abgesagt",
    "verschoben",
    "annulé",
    "reporté",
];

static ARTICLES: TermSet = TermSet::new("das de der die el het il la le the");

/// Words for a part of a building.
static ROOM_WORDS: TermSet = TermSet::new(
    "annex annexe auditorium basement downstairs foyer lokaal raum room saal sala salle studio
    upstairs zaal",
);

/// A venue, a building in it and a room in that.
const MAX_SEGMENT_COUNT: usize = 3;

/// More words than this name no place.
const PLACE_WORDS: usize = 64;

pub(super) fn address(url: &str) -> u64 {
    let url = split_fragment(url).0;
    let (path, query) = url.split_once('?').unwrap_or((url, ""));
    let path = path
        .split_once("://")
        .map_or(path, |(_, rest)| rest)
        .trim_start_matches("www.")
        .trim_end_matches('/');
    let kept = query.split('&').filter(|pair| !pair.is_empty() && !pair.starts_with("utm_"));
    digest([path].into_iter().chain(kept).collect::<Vec<_>>().join(" "))
}

pub(super) fn name_key(name: &str) -> u64 {
    let words: Vec<_> = words(name).filter(|word| !NOTICES.contains(&word.as_str())).collect();
    if words.is_empty() { digest(name) } else { digest(words.join(" ")) }
}

/// A record's location.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Place {
    /// A digest of its name alone.
    venue: Option<u64>,
    /// Digests of all its words, sorted.
    words: Vec<u32>,
}

impl Place {
    pub fn of(location: &Value) -> Self {
        let mut words: Vec<_> = words(&place_line(location))
            .take(PLACE_WORDS)
            .map(|word| digest(word) as u32)
            .collect();
        words.sort_unstable();
        words.dedup();
        Self { venue: location["name"].as_str().or(location.as_str()).map(name_key), words }
    }

    pub fn is_known(&self) -> bool {
        !self.words.is_empty()
    }

    pub fn has_name_of(&self, other: &Self) -> bool {
        self.venue.is_some() && self.venue == other.venue
    }

    /// Whether one says only a part of what the other does, as "Town Hall" of "Town Hall, Ghent".
    pub fn may_be(&self, other: &Self) -> bool {
        let is_within =
            |part: &Self, whole: &Self| part.words.iter().all(|word| whole.words.contains(word));
        is_within(self, other) || is_within(other, self)
    }
}

/// The words of a location's name and of the rooms that follow it, without its address. It is no
/// part of [`Place`], from whose JSON the UIDs are made.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct VenueName(Vec<VenueWord>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct VenueWord {
    hash: u32,
    /// It names a part of a building, as "2", "B" and "Annex" do.
    is_label: bool,
    /// The number of commas and brackets before it: 1 for the "Studio" of "Arts Centre, Studio".
    #[serde(default)]
    segment: u8,
}

impl VenueName {
    pub fn from_location(location: &Value) -> Self {
        let name = location["name"].as_str().or(location.as_str()).unwrap_or_default();
        let (mut venue_words, mut segment) = (Vec::new(), 0);
        for (index, text) in name.split([',', '(', '\n']).take(MAX_SEGMENT_COUNT).enumerate() {
            let words: Vec<_> =
                words(text).filter(|word| !ARTICLES.contains(word)).take(PLACE_WORDS).collect();
            // A bare number, as in "Studio (2)", belongs to the segment before it.
            match &words[..] {
                _ if index == 0 => {}
                [word] if word.len() <= 3 && is_number_or_letter(word) => {}
                _ if words.iter().any(|word| ROOM_WORDS.contains(word)) => segment += 1,
                _ => break,
            }
            venue_words.extend(words.iter().map(|word| VenueWord {
                hash: digest(word) as u32,
                is_label: is_number_or_letter(word) || ROOM_WORDS.contains(word),
                segment,
            }));
        }
        Self(venue_words)
    }

    /// Whether it adds to the name `other`, as "Studio 2" does to "Studio", and so is another venue.
    /// A word from the address in `other_place` adds nothing: "Town Hall Ghent".
    ///
    /// Two pages may give one venue in more or less detail, as "Barbican" and "Barbican Centre".
    /// Unless `is_same_page`, only a label or a leading word counts, in a segment that both have.
    pub fn extends(&self, other: &Self, other_place: &Place, is_same_page: bool) -> bool {
        let Some(last) = other.0.last() else { return false };
        let leading_count = self.0.iter().take_while(|word| !other.contains(word)).count();
        let is_addition = |(index, word): (usize, &VenueWord)| {
            let is_distinctive =
                word.segment <= last.segment && (word.is_label || index < leading_count);
            !other.contains(word)
                && (word.is_label || !other_place.words.contains(&word.hash))
                && (is_same_page || is_distinctive)
        };
        other.0.iter().all(|word| self.contains(word)) && self.0.iter().enumerate().any(is_addition)
    }

    fn contains(&self, word: &VenueWord) -> bool {
        self.0.iter().any(|own| own.hash == word.hash)
    }
}

/// Whether `title` has all the words of `part`.
pub(super) fn has_words_of(title: &str, part: &str) -> bool {
    let title_words: Vec<_> = words(title).collect();
    words(part).all(|word| title_words.contains(&word))
}

fn is_number_or_letter(word: &str) -> bool {
    word.len() == 1 || has_digit(word.as_bytes()) || ["ii", "iii", "iv"].contains(&word)
}

fn words(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"+#".contains(c));
    words.filter(|word| !word.is_empty()).map(str::to_lowercase)
}
