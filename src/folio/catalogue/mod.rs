//! Reads a catalogue's records page by page, by one of three strategies.

mod client;
mod id_list;
mod inventory;
mod login;
mod records;
mod reply;
mod srs;

use serde::{Deserialize, Serialize};
use tokio::sync::mpsc::Sender;

use super::settings::Strategy;
use super::{Observer, Result, Settings, Skip};
use client::{Client, INSTANCES_BY_ID};
use id_list::IdList;
use inventory::Place;
pub(super) use records::Record;
use srs::SrsPager;

/// A record with links, or why it gives none.
type Read = std::result::Result<Record, Skip>;

/// How far the catalogue has been read.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Cursor {
    /// The offset of the next record.
    pub position: u64,
    pub is_at_end: bool,
    /// A digest of the list of ids that the offsets count.
    ids: Option<u64>,
    place: Place,
    #[serde(default)]
    srs_pager: SrsPager,
}

impl Cursor {
    pub fn at(position: u64) -> Self {
        Self {
            position,
            is_at_end: false,
            ids: None,
            place: Place::default(),
            srs_pager: SrsPager::default(),
        }
    }
}

pub(super) struct PageRecord {
    pub links: Read,
    /// Its instance's HRID, if no other record has links under that. Skipped records have one too.
    pub exclusive_hrid: Option<String>,
}

pub(super) struct Page {
    /// The offset of the first record.
    pub first: u64,
    pub records: Vec<PageRecord>,
    /// After the last.
    pub cursor: Cursor,
}

pub(super) struct Reader {
    settings: Settings,
    client: Client,
    cursor: Cursor,
    ids: Option<IdList>,
    has_lost_its_place: bool,
}

impl Reader {
    /// Logs in, and gets the ids if the strategy has any.
    pub async fn open(settings: &Settings, mut cursor: Cursor, tell: &Observer) -> Result<Self> {
        let mut client = Client::log_in(settings, tell.clone()).await?;
        let (mut ids, mut has_lost_its_place) = (None, false);
        if settings.strategy == Strategy::SrsInstanceIds {
            let may_reuse = settings.reuse_instance_ids || cursor.ids.is_some();
            let list = ids.insert(IdList::get(&mut client, settings, may_reuse, tell).await?);
            has_lost_its_place = cursor.ids.is_some_and(|digest| digest != list.digest);
            let position = if has_lost_its_place { settings.start } else { cursor.position };
            cursor = Cursor { ids: Some(list.digest), ..Cursor::at(position) };
        }
        Ok(Self { settings: settings.clone(), client, cursor, ids, has_lost_its_place })
    }

    /// Whether it reads from the start, because the cursor was in another list of ids.
    pub fn has_lost_its_place(&self) -> bool {
        self.has_lost_its_place
    }

    /// One call at a time, as the library's own work goes on in the same system.
    pub async fn read(mut self, pages: Sender<Page>) -> Result<()> {
        while !self.cursor.is_at_end {
            let first = self.cursor.position;
            let left = self.settings.end.map_or(u64::MAX, |end| end - first);
            let records = self.next_records(left.min(self.settings.query_limit)).await?;
            self.cursor.position += records.len() as u64;
            // A total may be an estimate, and a page may be short of its limit.
            self.cursor.is_at_end = records.is_empty() || records.len() as u64 == left;
            if pages.send(Page { first, records, cursor: self.cursor.clone() }).await.is_err() {
                break;
            }
        }
        Ok(())
    }

    /// At most `limit`, and none only at the end.
    async fn next_records(&mut self, limit: u64) -> Result<Vec<PageRecord>> {
        let Self { client, cursor, settings, .. } = self;
        if let Some(list) = &mut self.ids {
            let ids = list.range(cursor.position, limit)?;
            let found = client.by_id(&INSTANCES_BY_ID, &ids).await?;
            let read = |id| PageRecord {
                links: found.get(id).ok_or(Skip::NotFound).and_then(records::of_instance),
                exclusive_hrid: found
                    .get(id)
                    .and_then(|instance| records::hrid(&instance["hrid"]).ok()),
            };
            Ok(ids.iter().map(read).collect())
        } else if settings.strategy == Strategy::Srs {
            let page = cursor.srs_pager.read_records(client, cursor.position, limit).await?;
            let read = |record| PageRecord {
                links: records::of_marc(record, settings.exclude_subfield),
                exclusive_hrid: records::get_marc_hrid(record).ok(),
            };
            Ok(page.iter().map(read).collect())
        } else {
            cursor.place.skip_to(client, cursor.position, settings.query_limit).await?;
            // An instance shares its HRID with its holdings and items.
            let page = cursor.place.read(client, limit).await?;
            Ok(page.into_iter().map(|links| PageRecord { links, exclusive_hrid: None }).collect())
        }
    }
}
