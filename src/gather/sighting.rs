//! What tells one event from another, in a small part of its record.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::{Position, Url};

use super::Origin;
use super::keys::{Place, VenueName, address, name_key};
use crate::events::{Listed, Status, When};
use crate::link::{digest, host_of, shorten};

/// A change in these alone is no news to a subscriber.
const NOT_NEWS: [&str; 3] = ["page", "item", "@id"];

/// One page's record of an event.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Sighting {
    pub origin: Origin,
    /// The [`address`] of the page on which it stands, without its query if the event names it so.
    pub page: u64,
    /// A digest of that page's host name.
    pub site: u64,
    /// The address that it gives as its own, or else that of its page.
    pub home: u64,
    pub names_home: bool,
    /// Whether its home has no event of another name.
    pub is_alone_at_home: bool,
    pub title: String,
    /// A digest of the name's words.
    pub name: u64,
    pub place: Place,
    #[serde(default)]
    pub venue: VenueName,
    pub start: When,
    pub previous_start: Option<When>,
    pub status: Status,
    /// The status that its own page gives, in a record that could not be used.
    pub overruled: Option<Status>,
    /// How many events its page has.
    pub crowd: usize,
    /// Whether it goes on for days, and not only into the night.
    pub is_long: bool,
    pub fields: usize,
    /// Digests of what is news when it changes, and of all of it.
    pub news: u64,
    pub whole: u64,
}

impl Sighting {
    pub fn of(record: &Value, page: &str, index: usize) -> Option<Self> {
        let (event, fields) = (Listed::of(record)?, record.as_object()?);
        let base = Url::parse(page).ok()?;
        let named = ["url", "@id"].iter().find_map(|key| base.join(event.text(key)?).ok());
        let home = address(named.as_ref().map_or(page, Url::as_str));
        let news = fields.iter().filter(|(key, _)| !NOT_NEWS.contains(&key.as_str()));
        let news = news
            .fold(0, |all: u64, (key, value)| all.wrapping_add(digest(format!("{key} {value}"))));
        Some(Self {
            origin: (digest(page), index),
            page: if home == address(&base[..Position::AfterPath]) { home } else { address(page) },
            site: digest(host_of(&base).trim_start_matches("www.")),
            home,
            names_home: named.is_some(),
            is_alone_at_home: false,
            title: shorten(event.name, 200).into(),
            name: name_key(event.name),
            place: Place::of(&record["location"]),
            venue: VenueName::from_location(&record["location"]),
            previous_start: event.date("previousStartDate"),
            status: event.status(),
            overruled: None,
            crowd: 0,
            is_long: event.date("endDate").is_some_and(|end| {
                (end.day - event.start.day).get_days() > end.time.map_or(0, |_| 1)
            }),
            fields: fields.len(),
            news,
            whole: digest(record.to_string()),
            start: event.start,
        })
    }

    /// Whether the name of one's venue adds to that of the other's.
    pub fn has_other_venue(&self, other: &Self) -> bool {
        let is_same_page = self.origin.0 == other.origin.0;
        self.venue.extends(&other.venue, &other.place, is_same_page)
            || other.venue.extends(&self.venue, &self.place, is_same_page)
    }

    pub fn is_on_own_page(&self) -> bool {
        self.home == self.page
    }

    pub fn has_own_page(&self) -> bool {
        self.is_on_own_page() && self.is_alone_at_home
    }

    /// Whether it has a page or a URL to itself, and not only a line in a list.
    pub fn stands_alone(&self) -> bool {
        self.is_alone_at_home && (self.names_home || self.crowd == 1)
    }

    /// Where to look for it later. One that stands only in a list moves from page to page of that.
    pub fn anchor(&self) -> u64 {
        if self.names_home || self.is_alone_at_home { self.home } else { self.site }
    }

    /// Of an event's sightings, the least is the one that stands.
    pub fn rank(&self) -> impl Ord + use<> {
        let says_less = (self.status == Status::Scheduled, self.start.time.is_none());
        (!self.has_own_page(), says_less, self.crowd, std::cmp::Reverse(self.fields), self.origin)
    }
}
