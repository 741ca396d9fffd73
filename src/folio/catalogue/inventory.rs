//! Walks through all instances, then holdings, then items, each in the order of their ids.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::client::{Client, HOLDINGS, INSTANCES, ITEMS, Route};
use super::records::{check_shown, hrid, is_id, links_of};
use super::{Read, Record};
use crate::folio::{FolioError, Result, Skip};

/// From the top, each with the key in which its records name their parent.
const LEVELS: [(&Route, &str); 3] =
    [(&INSTANCES, ""), (&HOLDINGS, "instanceId"), (&ITEMS, "holdingsRecordId")];

/// A complete point to go on from.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Place {
    /// How many records lie before it.
    passed: u64,
    level: usize,
    last_id: Option<String>,
}

impl Place {
    /// There are no offsets here, so the records before one are read and dropped.
    pub async fn skip_to(&mut self, client: &mut Client, position: u64, limit: u64) -> Result<()> {
        while self.passed < position
            && !self.advance(client, limit.min(position - self.passed)).await?.is_empty()
        {}
        Ok(())
    }

    /// At most `limit` records, and none only at the end.
    pub async fn read(&mut self, client: &mut Client, limit: u64) -> Result<Vec<Read>> {
        // Each record's links, and the record itself until its parent has been looked up.
        let mut lines = Vec::from_iter(
            self.advance(client, limit)
                .await?
                .into_iter()
                .map(|record| Ok((links_of(&record)?, record))),
        );
        for level in (1..LEVELS.len()).rev().filter(|&level| level <= self.level) {
            let parent_id = |record: &Value| {
                record[LEVELS[level].1].as_str().filter(|id| is_id(id)).map(String::from)
            };
            let ids =
                Vec::from_iter(lines.iter().flatten().filter_map(|(_, record)| parent_id(record)));
            let parents: HashMap<_, _> = client.by_id(LEVELS[level - 1].0, &ids).await?;
            let climb = |line: std::result::Result<(Vec<String>, Value), Skip>| {
                let (urls, record) = line?;
                let parent =
                    parent_id(&record).and_then(|id| parents.get(&id)).ok_or(Skip::NotFound)?;
                check_shown(parent).map(|()| (urls, parent.clone()))
            };
            lines = lines.into_iter().map(climb).collect();
        }
        let read =
            |(urls, instance): (_, Value)| Ok(Record { hrid: hrid(&instance["hrid"])?, urls });
        Ok(lines.into_iter().map(|line| line.and_then(read)).collect())
    }

    async fn advance(&mut self, client: &mut Client, limit: u64) -> Result<Vec<Value>> {
        while let Some((route, _)) = LEVELS.get(self.level) {
            let after = self
                .last_id
                .as_ref()
                .map_or("cql.allRecords=1".into(), |id| format!("id>\"{id}\""));
            let page = client
                .page(route, &[("query", &format!("{after} sortBy id"))], limit)
                .await?
                .records;
            let Some(last) = page.last() else {
                (self.level, self.last_id) = (self.level + 1, None);
                continue;
            };
            // Or the same page would be asked for without end.
            let id =
                last["id"].as_str().filter(|&id| is_id(id) && Some(id) != self.last_id.as_deref());
            let cause = "its pages do not go on by id";
            self.last_id =
                Some(id.ok_or(FolioError::Call { route: route.path, cause: cause.into() })?.into());
            self.passed += page.len() as u64;
            return Ok(page);
        }
        Ok(Vec::new())
    }
}
