//! Pages through source record storage, which has offsets only.
//!
//! Deleting a record moves all later ones to lower offsets, so the next page would skip one. Records
//! are sorted by id, so when the total changes, the pager finds the last id that it has read.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::client::{Client, SOURCE_RECORDS};
use super::reply::RecordPage;
use crate::folio::Result;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct SrsPager {
    /// By how much FOLIO's offsets have fallen behind the run's positions.
    offset_shift: u64,
    last_id: Option<String>,
    total_count: Option<u64>,
}

impl SrsPager {
    /// At most `limit` records from `position` on, and none only at the end.
    pub async fn read_records(
        &mut self,
        client: &mut Client,
        position: u64,
        limit: u64,
    ) -> Result<Vec<Value>> {
        let offset = position - self.offset_shift;
        let mut page = fetch_page(client, offset, limit).await?;
        // An empty page always has a total of 0.
        let has_changed = match page.records.is_empty() {
            true => self.total_count > Some(offset),
            false => self.total_count != page.total_count,
        };
        if has_changed && let Some(last_id) = &self.last_id {
            let next_offset = find_offset_after(client, last_id, offset, limit).await?;
            if next_offset < offset {
                self.offset_shift = position - next_offset;
                page = fetch_page(client, next_offset, limit).await?;
            }
        }
        self.total_count = page.total_count;
        self.last_id =
            page.records.last().and_then(|record| record["id"].as_str()).map(String::from);
        Ok(page.records)
    }
}

/// The offset of the first record after `last_id`, searched backwards from `end`.
async fn find_offset_after(
    client: &mut Client,
    last_id: &str,
    mut end: u64,
    limit: u64,
) -> Result<u64> {
    while end > 0 {
        let start = end.saturating_sub(limit);
        let records = fetch_page(client, start, end - start).await?.records;
        if let Some(index) =
            records.iter().rposition(|record| record["id"].as_str() <= Some(last_id))
        {
            return Ok(start + index as u64 + 1);
        }
        end = start;
    }
    Ok(0)
}

async fn fetch_page(client: &mut Client, offset: u64, limit: u64) -> Result<RecordPage> {
    client
        .page(&SOURCE_RECORDS, &[("state", "ACTUAL"), ("offset", &offset.to_string())], limit)
        .await
}
