//! A row for each job. One at revision 0 only holds an id.

use async_trait::async_trait;
use rusqlite::params;

use super::rows::Json;
use super::{Sqlite, Tables};
use crate::store::{CrawlName, JobBackend, JobPage, Result, StoredJob};

#[async_trait]
impl JobBackend for Sqlite {
    async fn create_jobs(&self, queue: &CrawlName) -> Result<()> {
        let sql = Tables::of(queue).definition_of_jobs();
        self.call(move |connection| connection.execute_batch(&sql)).await
    }

    async fn next_job_id(&self, queue: &CrawlName) -> Result<i64> {
        let sql =
            format!("INSERT INTO {} (revision, open) VALUES (0, false)", Tables::of(queue).jobs);
        self.call(move |connection| connection.prepare_cached(&sql)?.insert([])).await
    }

    async fn put_job(&self, queue: &CrawlName, job: StoredJob) -> Result<bool> {
        let sql = format!(
            "UPDATE {} SET revision = ?2, open = ?3, record = ?4 WHERE id = ?1 AND revision = ?2 - 1",
            Tables::of(queue).jobs
        );
        self.call(move |connection| {
            let row = params![job.id, job.revision, job.is_open, Json(job.record)];
            Ok(connection.prepare_cached(&sql)?.execute(row)? == 1)
        })
        .await
    }

    async fn jobs(&self, queue: &CrawlName, page: JobPage) -> Result<Vec<StoredJob>> {
        let sql = format!(
            "SELECT id, revision, open, record FROM {} WHERE id < ? AND {} ORDER BY id DESC LIMIT ? OFFSET ?",
            Tables::of(queue).jobs,
            if page.only_open { "open" } else { "revision > 0" }
        );
        self.call(move |connection| {
            let job =
                |(id, revision, is_open, Json(record))| StoredJob { id, revision, is_open, record };
            let mut select = connection.prepare_cached(&sql)?;
            select
                .query_map(params![page.below, page.limit, page.skip], |row| {
                    row.try_into().map(job)
                })?
                .collect()
        })
        .await
    }
}
