//! Reads a crawl's record, and changes it by compare-and-set.

use super::record::Record;
use crate::store::{CrawlName, Result, State, Store};

pub(super) struct Ledger<'a> {
    pub store: &'a Store,
    pub name: &'a CrawlName,
}

impl Ledger<'_> {
    pub async fn read(&self) -> Result<Option<Record>> {
        Ok(self.load().await?.1)
    }

    /// Stores what `change` makes of the record, calling it again whenever another worker came
    /// first. Nothing is written if it changes nothing. A crawl with no record has an empty one.
    pub async fn update<T>(&self, mut change: impl FnMut(&mut Record) -> T) -> Result<T> {
        loop {
            let (revision, before) = self.load().await?;
            let before = before.unwrap_or_default();
            let mut after = before.clone();
            let result = change(&mut after);
            if after == before {
                return Ok(result);
            }
            let value = serde_json::to_value(after)?;
            if self
                .store
                .backend()
                .swap_state(self.name, State { revision: revision + 1, value })
                .await?
            {
                return Ok(result);
            }
        }
    }

    async fn load(&self) -> Result<(i64, Option<Record>)> {
        let Some(State { revision, value }) = self.store.backend().load_state(self.name).await?
        else {
            return Ok((0, None));
        };
        Ok((revision, serde_json::from_value(value)?))
    }
}
