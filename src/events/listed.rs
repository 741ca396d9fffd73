//! Reads a record as an event.

use serde_json::Value;

use super::{Status, When};

/// A record that is an event, whichever inspector made it: one with a name and a start.
pub(crate) struct Listed<'a> {
    pub name: &'a str,
    pub start: When,
    record: &'a Value,
}

impl<'a> Listed<'a> {
    pub fn of(record: &'a Value) -> Option<Self> {
        let name = first_text(&record["name"])?;
        Some(Self { name, start: When::parse(first_text(&record["startDate"])?)?, record })
    }

    pub fn text(&self, key: &str) -> Option<&'a str> {
        first_text(&self.record[key])
    }

    pub fn date(&self, key: &str) -> Option<When> {
        When::parse(self.text(key)?)
    }

    pub fn status(&self) -> Status {
        self.text("eventStatus").map_or(Status::Scheduled, Status::parse)
    }
}

fn first_text(value: &Value) -> Option<&str> {
    value.get(0).unwrap_or(value).as_str().filter(|text| !text.trim().is_empty())
}

/// A record's location or organizer on one line.
pub(crate) fn place_line(place: &Value) -> String {
    let parts: Vec<_> =
        [place, &place["name"], &place["address"]].into_iter().filter_map(first_text).collect();
    if parts.is_empty() {
        first_text(&place["url"]).unwrap_or_default().into()
    } else {
        parts.join(", ")
    }
}
