//! Counts, for each page, the records that an update would remove. No I/O.

use foldhash::HashMap;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;

use super::sighting::Sighting;

/// The records of one kind on one page.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct RecordLosses {
    /// Those that the list has from it.
    pub stored: u32,
    /// Those of them that the update removes.
    pub removed: u32,
    pub added: u32,
    /// Whether the page still has any.
    pub has_current: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PageLosses {
    /// Events that have begun do not count as stored or removed: portals drop those as a rule.
    pub events: RecordLosses,
    pub records: RecordLosses,
}

/// Pages are named by the digest of their URL.
pub(super) struct LossCounter {
    today: Date,
    pages: HashMap<u64, PageLosses>,
}

impl LossCounter {
    pub fn new(now: Timestamp) -> Self {
        Self { today: Offset::UTC.to_datetime(now).date(), pages: HashMap::default() }
    }

    /// Marks the pages that now have events, and those that have other records.
    pub fn add_current(
        &mut self,
        event_pages: impl Iterator<Item = u64>,
        record_pages: impl Iterator<Item = u64>,
    ) {
        event_pages.for_each(|page| self.get_event_losses(page).has_current = true);
        record_pages.for_each(|page| self.get_record_losses(page).has_current = true);
    }

    pub fn add_stored_event(&mut self, event: &Sighting) {
        self.get_event_losses(event.origin.0).stored += u32::from(event.start.day > self.today);
    }

    pub fn add_removed_event(&mut self, event: &Sighting) {
        self.get_event_losses(event.origin.0).removed += u32::from(event.start.day > self.today);
    }

    pub fn get_event_losses(&mut self, page: u64) -> &mut RecordLosses {
        &mut self.pages.entry(page).or_default().events
    }

    pub fn get_record_losses(&mut self, page: u64) -> &mut RecordLosses {
        &mut self.pages.entry(page).or_default().records
    }

    pub fn get_page_losses(&self, page: u64) -> PageLosses {
        self.pages.get(&page).copied().unwrap_or_default()
    }
}
