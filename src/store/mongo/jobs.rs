//! A document for each job. The one with the id 0 counts the ids in its `revision`.

use async_trait::async_trait;
use bson::doc;
use futures_util::TryStreamExt;
use mongodb::IndexModel;
use mongodb::options::{IndexOptions, ReturnDocument};
use serde::{Deserialize, Serialize};

use super::ownership::restrict_to_own;
use super::{JOBS, Mongo, writes};
use crate::store::{CrawlName, JobBackend, JobPage, Result, StoreError, StoredJob};

#[derive(Serialize, Deserialize)]
struct JobDocument {
    _id: i64,
    revision: i64,
    open: bool,
    #[serde(default)]
    record: serde_json::Value,
}

#[async_trait]
impl JobBackend for Mongo {
    async fn create_jobs(&self, queue: &CrawlName) -> Result<()> {
        if !self.has_state(queue).await? {
            self.check_collection_is_free(queue, JOBS).await?;
        }
        let only_open =
            IndexOptions::builder().partial_filter_expression(doc! { "open": true }).build();
        let index = IndexModel::builder().keys(doc! { "open": 1, "_id": 1 }).options(only_open);
        self.create_indexes(queue, JOBS, vec![index.build()]).await
    }

    async fn next_job_id(&self, queue: &CrawlName) -> Result<i64> {
        let count = doc! { "$inc": { "revision": 1_i64 }, "$setOnInsert": { "open": false } };
        let jobs = self.collection::<JobDocument>(queue, JOBS);
        let counter = jobs.find_one_and_update(doc! { "_id": 0_i64 }, count).upsert(true);
        let counter = counter.return_document(ReturnDocument::After).await?;
        Ok(counter.ok_or(StoreError::Damaged("the count of jobs".into()))?.revision)
    }

    async fn put_job(&self, queue: &CrawlName, job: StoredJob) -> Result<bool> {
        let StoredJob { id, revision, is_open: open, record } = job;
        let (jobs, document) =
            (self.collection(queue, JOBS), JobDocument { _id: id, revision, open, record });
        if revision == 1 {
            return Ok(writes::insert_new(&jobs, &[document]).await?[0]);
        }
        let update = doc! { "$set": bson::serialize_to_document(&document)? };
        Ok(jobs
            .update_one(doc! { "_id": id, "revision": revision - 1 }, update)
            .await?
            .matched_count
            == 1)
    }

    async fn jobs(&self, queue: &CrawlName, page: JobPage) -> Result<Vec<StoredJob>> {
        let mut filter = doc! { "_id": { "$gt": 0, "$lt": page.below } };
        if page.only_open {
            filter.insert("open", true);
        }
        let jobs = self.collection(queue, JOBS);
        let found = jobs
            .find(restrict_to_own(JOBS, filter))
            .sort(doc! { "_id": -1 })
            .skip(page.skip.into())
            .limit(page.limit.into());
        let job = |JobDocument { _id: id, revision, open: is_open, record }| StoredJob {
            id,
            revision,
            is_open,
            record,
        };
        Ok(found.await?.map_ok(job).try_collect().await?)
    }
}
