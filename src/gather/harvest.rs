//! What a run's records come to.

use serde::{Deserialize, Serialize};

use crate::store::NoteKind;

/// What a crawl's records come to after a run, and how that differs from before.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Harvest {
    /// The records that have a name and a start, with each event counted once.
    pub events: Changes,
    /// All other records.
    pub records: Changes,
    /// The first 1,000 of the events that were added, by date.
    pub added: Vec<EventName>,
    /// The same for those that have changed.
    pub changed: Vec<EventName>,
    /// The same for those that were removed.
    pub removed: Vec<EventName>,
    /// The pages that the inspectors have seen.
    pub inspected: usize,
    /// Those on which one has failed.
    pub failed: usize,
    /// The events that could not be used, as for lack of a name or a start.
    pub left_out: usize,
    /// The number of notes of any kind.
    pub note_count: usize,
    /// The first 1,000 of them, the gravest first.
    pub notes: Vec<PageNote>,
}

/// How many there are now, and how many have come, changed and gone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the names say it all")]
#[non_exhaustive]
pub struct Changes {
    pub total: usize,
    pub added: usize,
    pub changed: usize,
    pub removed: usize,
}

/// Enough of an event to know it by.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
#[allow(missing_docs, reason = "they are as in its record")]
pub struct EventName {
    pub start_date: String,
    pub name: String,
    pub uid: String,
}

/// A [`Note`](crate::Note), with its page.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "they are as in the note")]
pub struct PageNote {
    pub kind: NoteKind,
    pub page: String,
    pub message: String,
}

impl Changes {
    /// Whether anything has come, changed or gone.
    pub fn any(&self) -> bool {
        self.added + self.changed + self.removed > 0
    }
}

/// The first of a list, as many as a harvest holds.
pub(super) fn first_of<T: Ord>(mut list: Vec<T>) -> Vec<T> {
    list.sort();
    list.truncate(1000);
    list
}
