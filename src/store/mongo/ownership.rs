//! Tells our documents from an application's, in a shared database or in one collection.

use bson::{Bson, Document, doc};

use super::annotations::{delete_own_fields, match_annotated};
use super::{HOSTS, JOBS, Mongo, OVERFLOW, QUEUE, RECORDS, RESULTS, STATE, VISITED};
use super::{documents, records};
use crate::store::{CrawlName, Result, StoreError};

/// Each collection, and fields that all of our documents in it have. The state comes last.
pub(super) const COLLECTIONS: [(&str, [&str; 2]); 8] = [
    (QUEUE, ["wave", "second_look"]),
    (VISITED, ["stamp", "on_site"]),
    (OVERFLOW, ["run", "bytes"]),
    (RECORDS, ["_order", "_memo"]),
    (HOSTS, ["run", "last_turn"]),
    (RESULTS, ["run", "bytes"]),
    (JOBS, ["revision", "open"]),
    (STATE, ["format", "revision"]),
];

/// A collection with one of these was ours, also if a reset has left only an application's documents.
const OWN_INDEX_NAMES: [&str; 4] =
    ["run_1_wave_1_host_1_order_1", "provisional_1", "_order_1__id_1", "open_1__id_1"];

/// `filter`, restricted to our documents in the collection with `suffix`.
pub(super) fn restrict_to_own(suffix: &str, mut filter: Document) -> Document {
    let markers =
        COLLECTIONS.iter().filter(|(name, _)| *name == suffix).flat_map(|(_, fields)| fields);
    for &field in markers {
        filter.entry(field).or_insert_with(|| doc! { "$exists": true }.into());
    }
    filter
}

/// For a collection whose `_id`s are the same from run to run, so that annotations outlast a document.
fn get_own_keys(suffix: &str) -> Option<Bson> {
    match suffix {
        VISITED => Some(documents::get_visit_keys().into()),
        RECORDS => Some(records::build_own_keys()),
        _ => None,
    }
}

impl Mongo {
    async fn has_document(
        &self,
        crawl: &CrawlName,
        suffix: &str,
        filter: Document,
    ) -> Result<bool> {
        let found =
            self.plain(crawl, suffix).find_one(filter).projection(doc! { "_id": 1 }).await?;
        Ok(found.is_some())
    }

    /// Fails if a new crawl would write to a collection that has only ever been an application's.
    pub(super) async fn check_collection_is_free(
        &self,
        crawl: &CrawlName,
        suffix: &str,
    ) -> Result<()> {
        if self.has_document(crawl, suffix, restrict_to_own(suffix, doc! {})).await?
            || !self.has_document(crawl, suffix, doc! {}).await?
        {
            return Ok(());
        }
        let index_names = self.plain(crawl, suffix).list_index_names().await?;
        let was_ours = index_names.iter().any(|name| OWN_INDEX_NAMES.contains(&name.as_str()));
        if was_ours { Ok(()) } else { Err(StoreError::NotOurs(crawl.collection(suffix))) }
    }

    /// Deletes those of our documents that match `filter`, and nothing that an application has added.
    pub(super) async fn delete_own(
        &self,
        crawl: &CrawlName,
        suffix: &str,
        filter: Document,
    ) -> Result<()> {
        let (collection, filter) = (self.plain(crawl, suffix), restrict_to_own(suffix, filter));
        match get_own_keys(suffix) {
            Some(own_keys) => delete_own_fields(&collection, filter, &own_keys).await,
            None => Ok(collection.delete_many(filter).await.map(drop)?),
        }
    }

    /// Drops an existing collection, or only our part if it has an application's data too. Returns
    /// whether it has done either. `has_state` says that an empty collection is ours.
    pub(super) async fn remove_collection(
        &self,
        crawl: &CrawlName,
        suffix: &str,
        has_state: bool,
    ) -> Result<bool> {
        let own = restrict_to_own(suffix, doc! {});
        let has_own = self.has_document(crawl, suffix, own.clone()).await?;
        if !has_own && !has_state {
            return Ok(false);
        }
        let mut foreign = vec![doc! { "$nor": [own] }];
        foreign.extend(get_own_keys(suffix).as_ref().map(match_annotated));
        if self.has_document(crawl, suffix, doc! { "$or": foreign }).await? {
            return self.delete_own(crawl, suffix, doc! {}).await.map(|()| has_own);
        }
        self.plain(crawl, suffix).drop().await?;
        Ok(true)
    }
}
