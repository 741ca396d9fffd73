//! From the records of a crawl's pages to its current list, in which each event stands once.
//!
//! A first pass over the visits takes a small `sighting` of each event. `merge` picks one for each
//! event, and `lineage` finds what it was in the list so far. A second pass writes those that differ.

mod harvest;
mod keys;
mod lineage;
mod losses;
mod merge;
mod plain;
mod sighting;
mod survey;

use foldhash::{HashMap, HashSet};
use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::link::{digest, shorten};
use crate::store::{CrawlName, Gathered, Result, RunId, Scan, Store, Visit};
pub use harvest::{Changes, EventName, Harvest, PageNote};
use lineage::Known;
pub(crate) use lineage::Seen;
use losses::LossCounter;
pub(crate) use losses::{PageLosses, RecordLosses};
use plain::{Plain, diff_records};
use survey::Survey;

/// Records in one write.
const BATCH: usize = 500;

/// Where a record stands: a digest of its page's URL, and its number there.
type Origin = (u64, usize);

/// What is kept with each record of the list, for the next run.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Memo {
    Event(Box<Known>),
    Plain(Plain),
}

/// What becomes of the records of a stored visit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RecordStatus {
    /// They replace those that the list has from its page.
    Current,
    /// The list keeps what it has from its page.
    Frozen,
    /// Its page is no longer on the site.
    Gone,
}

/// What it takes to bring the list up to date. Any part of it may have been done before.
pub(crate) struct Update<'a> {
    store: &'a Store,
    crawl: &'a CrawlName,
    floor: RunId,
    harvest: Harvest,
    writes: HashMap<Origin, Memo>,
    removals: Vec<String>,
    losses: LossCounter,
}

impl<'a> Update<'a> {
    /// `get_status` is asked for the visits from `floor` on. Earlier ones are gone.
    pub async fn plan(
        store: &'a Store,
        crawl: &'a CrawlName,
        floor: RunId,
        seen: Seen,
        get_status: &(dyn Fn(&Visit) -> RecordStatus + Sync),
    ) -> Result<Self> {
        let (mut survey, mut frozen_pages) = (Survey::default(), HashSet::default());
        let mut visits = store.backend().scan(crawl, floor, Scan::Records);
        while let Some(visit) = visits.try_next().await? {
            match get_status(&visit) {
                RecordStatus::Current => survey.add(visit),
                RecordStatus::Frozen => {
                    frozen_pages.insert(digest(&visit.url));
                    survey.add(Visit { records: Vec::new(), ..visit });
                }
                RecordStatus::Gone => {}
            }
        }
        let (mut sightings, mut plain, mut harvest) = survey.finish();
        let mut losses = LossCounter::new(seen.at);
        losses.add_current(
            sightings.iter().map(|event| event.origin.0),
            plain.iter().map(|record| record.origin.0),
        );

        let (mut known, mut old_plain) = (Vec::new(), Vec::new());
        let mut memos = store.backend().memos(crawl);
        while let Some(memo) = memos.try_next().await? {
            match serde_json::from_str(&memo)? {
                Memo::Event(event) => known.push(*event),
                Memo::Plain(record) => old_plain.push(record),
            }
        }
        known.iter().for_each(|event| losses.add_stored_event(&event.sighting));
        old_plain.iter().for_each(|record| losses.get_record_losses(record.origin.0).stored += 1);
        // Frozen records take part as if seen again, so that another portal's copy stays merged with them.
        let is_frozen = |origin: &Origin| frozen_pages.contains(&origin.0);
        let stored_events = known.iter().map(|event| &event.sighting);
        sightings.extend(stored_events.filter(|event| is_frozen(&event.origin)).cloned());
        plain.extend(old_plain.iter().filter(|record| is_frozen(&record.origin)));

        let descent =
            lineage::trace(known, merge::one_for_each_event(sightings), seen, &mut harvest);
        descent.removed.iter().for_each(|event| losses.add_removed_event(&event.sighting));
        descent.added_pages.iter().for_each(|&page| losses.get_event_losses(page).added += 1);
        let writes =
            descent.to_write.into_iter().filter(|event| !is_frozen(&event.sighting.origin));
        let writes =
            writes.map(|event| (event.sighting.origin, Memo::Event(event.into()))).collect();
        let removals = descent.removed.into_iter().map(|event| event.uid).collect();
        let mut update = Self { store, crawl, floor, harvest, writes, removals, losses };
        update.plan_plain(old_plain, plain, is_frozen);
        Ok(update)
    }

    fn plan_plain(
        &mut self,
        old: Vec<Plain>,
        new: Vec<Plain>,
        is_frozen: impl Fn(&Origin) -> bool,
    ) {
        let diff = diff_records(old, new);
        let writes = diff.writes.into_iter().filter(|record| !is_frozen(&record.origin));
        self.writes.extend(writes.map(|record| (record.origin, Memo::Plain(record))));
        self.removals.extend(diff.removed_keys);
        diff.removed_pages
            .iter()
            .for_each(|&page| self.losses.get_record_losses(page).removed += 1);
        diff.added_pages.iter().for_each(|&page| self.losses.get_record_losses(page).added += 1);
        self.harvest.records = diff.changes;
    }

    pub fn harvest(&self) -> Harvest {
        self.harvest.clone()
    }

    pub fn removes_records(&self) -> bool {
        self.harvest.events.removed + self.harvest.records.removed > 0
    }

    /// What it would remove of the records of the page at `url`.
    pub fn get_losses(&self, url: &str) -> PageLosses {
        self.losses.get_page_losses(digest(url))
    }

    pub async fn apply(mut self, run: RunId) -> Result<()> {
        let (backend, mut batch) = (self.store.backend(), Vec::new());
        let mut visits = backend.scan(self.crawl, self.floor, Scan::Records);
        while !self.writes.is_empty()
            && let Some(visit) = visits.try_next().await?
        {
            let page = digest(&visit.url);
            for (index, record) in visit.records.into_iter().enumerate() {
                if let Some(memo) = self.writes.remove(&(page, index)) {
                    batch.push(memo.gather(record, &visit.url)?);
                }
                if batch.len() == BATCH {
                    backend.put_records(self.crawl, run, std::mem::take(&mut batch)).await?;
                }
            }
        }
        if !batch.is_empty() {
            backend.put_records(self.crawl, run, batch).await?;
        }
        for keys in self.removals.chunks(BATCH) {
            backend.drop_records(self.crawl, run, keys.to_vec()).await?;
        }
        Ok(())
    }
}

impl Memo {
    /// The record as it stands in the list.
    fn gather(&self, mut record: Value, page: &str) -> Result<Gathered> {
        let (key, order) = match self {
            Self::Plain(plain) => {
                (plain.get_key(), format!("~{} {:08}", shorten(page, 500), plain.origin.1))
            }
            Self::Event(known) => {
                record.as_object_mut().into_iter().for_each(|fields| known.complete(fields, page));
                (known.uid.clone(), known.sighting.start.to_string())
            }
        };
        let (memo, record) = (serde_json::to_string(self)?, with_page(record, page));
        Ok(Gathered { key, order, memo, record })
    }
}

/// A record as an object that says on which page it was found.
pub(crate) fn with_page(record: Value, page: &str) -> Map<String, Value> {
    let mut record = match record {
        Value::Object(fields) => fields,
        other => Map::from_iter([("value".into(), other)]),
    };
    let is_taken = record.get("page").is_some_and(|own| own != page);
    record.insert(if is_taken { "foundOn" } else { "page" }.into(), page.into());
    record
}

#[cfg(test)]
mod tests;
