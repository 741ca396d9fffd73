//! Tells how a crawl's page differs from the run before. No I/O.

use serde_json::json;

use crate::link::digest;
use crate::store::{Change, RunId, Visit};

/// What was known of a page before its visit.
#[derive(Clone, Copy, Default)]
pub(super) struct Before {
    edition: Option<u64>,
    /// A change that no one has been told of, because its run has not come to an end.
    untold: Option<Change>,
}

/// The edition of a page that says this.
pub(super) fn edition(content: &[u8], records: &[serde_json::Value]) -> u64 {
    let mix = |edition: u64, record: &serde_json::Value| {
        edition.rotate_left(1) ^ digest(record.to_string())
    };
    records.iter().fold(digest(content), mix)
}

impl Before {
    /// `told` is the last run that came to an end.
    pub fn of(last: &Visit, told: RunId) -> Self {
        Self { edition: last.edition, untold: last.change.filter(|_| last.run > told) }
    }

    /// Settles the edition of a finished visit, and its change.
    pub fn compare(self, visit: &mut Visit) {
        let outcome = &visit.outcome;
        let of_outcome =
            || digest(json!([outcome.status, outcome.reason(), outcome.final_url()]).to_string());
        visit.edition = if visit.provisional {
            self.edition
        } else if outcome.opens() {
            visit.edition.or_else(|| Some(of_outcome()))
        } else {
            self.edition.filter(|_| !outcome.is_gone()).map(|_| of_outcome())
        };
        visit.change = match (self.edition, visit.edition) {
            (None, Some(_)) => Some(Change::Added),
            (Some(_), None) => Some(Change::Removed),
            (before, now) => self.untold.or((before != now).then_some(Change::Changed)),
        };
    }
}
