//! The embedded store: one SQLite file, with a set of tables for each crawl.

mod file;
mod jobs;
mod permissions;
mod queue;
mod records;
mod rows;
mod schema;
mod thread;
mod turns;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::{BoxFuture, TryFutureExt};
use futures_util::stream::{self, BoxStream, StreamExt, TryStreamExt};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::{
    Backend, Batch, Count, CrawlName, Entry, Gathered, Lease, QueueSize, Result, ResultKey, RunId,
    Scan, State, Visit,
};
use file::File;
use rows::Json;
use schema::Tables;
use thread::Thread;

/// Rows read at a time in a scan.
const PAGE_ROWS: usize = 256;

/// A page of a scan ends early with the row that takes it over this many bytes.
const PAGE_BYTES: usize = 2 << 20;

pub(super) struct Sqlite {
    /// The thread has it only during a call, so that dropping the store closes it there and then.
    file: Arc<Mutex<File>>,
    thread: Thread,
}

impl Sqlite {
    pub async fn open(path: PathBuf) -> Result<Self> {
        let thread = Thread::spawn().map_err(|error| file::refusal(&path, &error))?;
        let file = thread.run(move || File::open(&path)).await?;
        Ok(Self { file: Arc::new(Mutex::new(file)), thread })
    }

    fn with_file<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut File) -> Result<T> + Send + 'static,
    ) -> BoxFuture<'static, Result<T>> {
        let file = self.file.clone();
        self.thread.run(move || work(&mut file.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> BoxFuture<'static, Result<T>> {
        self.with_file(|file| file.call(work))
    }

    /// Runs a statement whose one parameter is the run.
    async fn execute(&self, sql: String, run: RunId) -> Result<()> {
        self.call(move |connection| connection.execute(&sql, [run]).map(drop)).await
    }

    /// Streams `SELECT columns FROM table WHERE filter` a page at a time. `?1` is the run.
    fn pages<T: Send + 'static>(
        &self,
        [columns, table, filter]: [&str; 3],
        run: RunId,
        read: fn(&Row<'_>) -> rusqlite::Result<T>,
    ) -> BoxStream<'_, Result<T>> {
        let sql = format!(
            "SELECT {columns}, id FROM {table} WHERE {filter} AND id > ?2 ORDER BY id LIMIT {PAGE_ROWS}"
        );
        let next_page = move |after: i64| {
            let sql = sql.clone();
            self.call(move |connection| {
                let mut statement = connection.prepare_cached(&sql)?;
                let id = statement.column_count() - 1;
                let mut rows = statement.query(params![run, after])?;
                let (mut page, mut last_id, mut size) = (Vec::new(), None::<i64>, 0);
                while size <= PAGE_BYTES
                    && let Some(row) = rows.next()?
                {
                    page.push(read(row)?);
                    last_id = Some(row.get(id)?);
                    size += rows::count_bytes(row, id);
                }
                Ok(last_id.map(|last| (stream::iter(page).map(Ok), last)))
            })
        };
        // The store's thread reads the next page while the caller takes this one.
        let read_ahead = move |pending: Option<BoxFuture<'static, _>>| {
            let (pending, next_page) = (pending.unwrap_or_else(|| next_page(0)), next_page.clone());
            pending.map_ok(move |page: Option<_>| {
                page.map(|(rows, last)| (rows, Some(next_page(last))))
            })
        };
        stream::try_unfold(None, read_ahead).try_flatten().boxed()
    }
}

#[async_trait]
impl Backend for Sqlite {
    async fn now(&self) -> Result<Timestamp> {
        Ok(Timestamp::now())
    }

    async fn crawls(&self) -> Result<Vec<CrawlName>> {
        let names: Vec<String> = self
            .call(|connection| {
                connection
                    .prepare("SELECT name FROM crawls ORDER BY name")?
                    .query_map([], |row| row.get(0))?
                    .collect()
            })
            .await?;
        Ok(names.iter().filter_map(|name| name.parse().ok()).collect())
    }

    async fn load_state(&self, crawl: &CrawlName) -> Result<Option<State>> {
        let name = crawl.to_string();
        let load = move |connection: &mut Connection| {
            let mut statement =
                connection.prepare_cached("SELECT revision, state FROM crawls WHERE name = ?")?;
            let row = statement.query_row([name], |row| row.try_into()).optional()?;
            Ok(row.map(|(revision, Json(value))| State { revision, value }))
        };
        self.with_file(|file| file.check_in_place().and_then(|()| file.call(load))).await
    }

    async fn create(&self, crawl: &CrawlName) -> Result<()> {
        let tables = Tables::of(crawl);
        self.call(move |connection| schema::create_tables(connection, &tables)).await
    }

    async fn remove(&self, crawl: &CrawlName) -> Result<Vec<String>> {
        let crawl = crawl.clone();
        self.call(move |connection| schema::remove(connection, &crawl)).await
    }

    async fn swap_state(&self, crawl: &CrawlName, state: State) -> Result<bool> {
        let name = crawl.to_string();
        let sql = match state.revision {
            1 => "INSERT OR IGNORE INTO crawls VALUES (?1, ?2, ?3)",
            _ => {
                "UPDATE crawls SET revision = ?2, state = ?3 WHERE name = ?1 AND revision = ?2 - 1"
            }
        };
        self.call(move |connection| {
            Ok(connection.prepare_cached(sql)?.execute(params![
                name,
                state.revision,
                Json(state.value)
            ])? == 1)
        })
        .await
    }

    async fn commit(
        &self,
        crawl: &CrawlName,
        lease: Lease,
        batch: Arc<Batch>,
    ) -> Result<Vec<bool>> {
        let tables = Tables::of(crawl);
        self.call(move |connection| queue::commit(connection, &tables, lease, &batch)).await
    }

    async fn claim(
        &self,
        crawl: &CrawlName,
        lease: Lease,
        wave: u32,
        hosts: Vec<String>,
        limit: usize,
    ) -> Result<Vec<Entry>> {
        let tables = Tables::of(crawl);
        self.call(move |connection| queue::claim(connection, &tables, lease, wave, &hosts, limit))
            .await
    }

    async fn release(
        &self,
        crawl: &CrawlName,
        run: RunId,
        last: u32,
        keep: Vec<u32>,
    ) -> Result<()> {
        let sql = format!(
            "UPDATE {} SET lease = NULL WHERE +run = ? AND lease <= ? AND lease NOT IN (SELECT value FROM json_each(?))",
            Tables::of(crawl).queue
        );
        self.call(move |connection| {
            connection.execute(&sql, params![run, last, Json(keep)]).map(drop)
        })
        .await
    }

    async fn first_wave(&self, crawl: &CrawlName, run: RunId) -> Result<Option<u32>> {
        let sql = format!("SELECT min(wave) FROM {} WHERE run = ?", Tables::of(crawl).queue);
        self.call(move |connection| {
            connection.prepare_cached(&sql)?.query_row([run], |row| row.get(0))
        })
        .await
    }

    async fn queued_hosts(&self, crawl: &CrawlName, run: RunId, wave: u32) -> Result<Vec<String>> {
        let tables = Tables::of(crawl);
        self.call(move |connection| queue::hosts(connection, &tables, run, wave)).await
    }

    async fn queue_size(&self, crawl: &CrawlName, run: RunId) -> Result<QueueSize> {
        let sql = format!(
            "SELECT count(*), count(lease) FROM {} WHERE +run = ?",
            Tables::of(crawl).queue
        );
        let (entries, leased): (i64, i64) = self
            .call(move |connection| connection.query_row(&sql, [run], |row| row.try_into()))
            .await?;
        Ok(QueueSize { entries: entries.cast_unsigned(), leased: leased.cast_unsigned() })
    }

    async fn clear_queue(&self, crawl: &CrawlName, run: RunId) -> Result<()> {
        let Tables { queue, .. } = Tables::of(crawl);
        self.execute(
            format!("DELETE FROM {queue} WHERE run < ?1 OR run = ?1 AND NOT second_look"),
            run,
        )
        .await
    }

    async fn load_visits(
        &self,
        crawl: &CrawlName,
        urls: Vec<String>,
        size_limit: usize,
    ) -> Result<Vec<Visit>> {
        let [columns, tables] = rows::visit_source(&Tables::of(crawl), None);
        let sql = format!("SELECT {columns} FROM {tables} WHERE url = ?");
        self.call(move |connection| {
            // One read transaction for all, in place of one for each.
            let transaction =
                connection.transaction_with_behavior(rusqlite::TransactionBehavior::Deferred)?;
            let mut select = transaction.prepare_cached(&sql)?;
            let (mut visits, mut size) = (Vec::new(), 0);
            for url in &urls {
                if let Some(visit) = select.query_row([url], rows::visit).optional()? {
                    size += visit.estimate_content_size();
                    visits.push(visit);
                }
                if size > size_limit {
                    break;
                }
            }
            Ok(visits)
        })
        .await
    }

    fn scan(&self, crawl: &CrawlName, run: RunId, scan: Scan) -> BoxStream<'_, Result<Visit>> {
        let filter = match scan {
            Scan::Anchors | Scan::Links | Scan::Records | Scan::Bare => "run >= ?1",
            Scan::Faults => "run >= ?1 AND problem NOT NULL",
            Scan::Provisional => "run >= ?1 AND provisional",
            Scan::LeftBehind => "run < ?1",
        };
        let [columns, tables] = rows::visit_source(&Tables::of(crawl), Some(scan));
        self.pages([&columns, &tables, filter], run, rows::visit)
    }

    fn urls(&self, crawl: &CrawlName, run: RunId) -> BoxStream<'_, Result<String>> {
        let Tables { queue, visited, .. } = Tables::of(crawl);
        // The `+` keeps SQLite walking by id, instead of sorting the run's entries for every page.
        let of = |table: &str| self.pages(["url", table, "+run = ?1"], run, |row| row.get(0));
        of(&queue).chain(of(&visited)).boxed()
    }

    async fn count(&self, crawl: &CrawlName, run: RunId) -> Result<Vec<Count>> {
        let Tables { visited, .. } = Tables::of(crawl);
        let sql =
            format!("SELECT verdict, source, count(*) FROM {visited} WHERE run = ? GROUP BY 1, 2");
        self.call(move |connection| {
            connection.prepare(&sql)?.query_map([run], rows::count)?.collect()
        })
        .await
    }

    async fn prune(&self, crawl: &CrawlName, run: RunId) -> Result<()> {
        let Tables { visited, contents, hosts, .. } = Tables::of(crawl);
        let outdated = |table| format!("FROM {table} WHERE run < {}", run.0);
        let (visits, turns) = (outdated(visited), outdated(hosts));
        let sql = format!(
            "DELETE FROM {contents} WHERE visit IN (SELECT id {visits}); DELETE {visits}; DELETE {turns}"
        );
        self.call(move |connection| {
            let transaction = connection.transaction()?;
            transaction.execute_batch(&sql)?;
            transaction.commit()
        })
        .await
    }

    async fn remove_visits(&self, crawl: &CrawlName, run: RunId, urls: Vec<String>) -> Result<()> {
        let Tables { visited, contents, .. } = Tables::of(crawl);
        let outdated =
            format!("FROM {visited} WHERE run < ?1 AND url IN (SELECT value FROM json_each(?2))");
        self.call(move |connection| {
            let (transaction, urls) = (connection.transaction()?, Json(urls));
            let sql = format!("DELETE FROM {contents} WHERE visit IN (SELECT id {outdated})");
            transaction.execute(&sql, params![run, urls])?;
            transaction.execute(&format!("DELETE {outdated}"), params![run, urls])?;
            transaction.commit()
        })
        .await
    }

    async fn take_turn(
        &self,
        crawl: &CrawlName,
        run: RunId,
        host: String,
        gap: Duration,
    ) -> Result<Option<Duration>> {
        let tables = Tables::of(crawl);
        self.call(move |connection| turns::take(connection, &tables, run, &host, gap)).await
    }

    async fn put_records(
        &self,
        crawl: &CrawlName,
        run: RunId,
        records: Vec<Gathered>,
    ) -> Result<()> {
        let tables = Tables::of(crawl);
        self.call(move |connection| records::put(connection, &tables, run, &records)).await
    }

    async fn drop_records(&self, crawl: &CrawlName, run: RunId, keys: Vec<String>) -> Result<()> {
        let sql = format!(
            "DELETE FROM {} WHERE run <= ? AND key IN (SELECT value FROM json_each(?))",
            Tables::of(crawl).records
        );
        self.call(move |connection| connection.execute(&sql, params![run, Json(keys)]).map(drop))
            .await
    }

    fn memos(&self, crawl: &CrawlName) -> BoxStream<'_, Result<String>> {
        self.pages(["memo", &Tables::of(crawl).records, "run >= ?1"], RunId::default(), |row| {
            row.get(0)
        })
    }

    fn records(&self, crawl: &CrawlName) -> BoxStream<'_, Result<serde_json::Value>> {
        let tables = Tables::of(crawl);
        let next_page = move |after| {
            let tables = tables.clone();
            self.call(move |connection| {
                let (page, mut places) = records::page(connection, &tables, &after)?;
                Ok(places.pop().map(|last| (stream::iter(page).map(Ok), last)))
            })
        };
        stream::try_unfold(records::Place::default(), next_page).try_flatten().boxed()
    }

    async fn save_result(&self, crawl: &CrawlName, key: ResultKey, bytes: Vec<u8>) -> Result<bool> {
        let sql = format!("INSERT OR IGNORE INTO {} VALUES (?, ?, ?)", Tables::of(crawl).results);
        self.call(move |connection| {
            Ok(connection.execute(&sql, params![key.kind, key.run, bytes])? == 1)
        })
        .await
    }

    async fn load_result(&self, crawl: &CrawlName, key: ResultKey) -> Result<Option<Vec<u8>>> {
        let sql =
            format!("SELECT bytes FROM {} WHERE kind = ? AND run = ?", Tables::of(crawl).results);
        self.call(move |connection| {
            connection.query_row(&sql, params![key.kind, key.run], |row| row.get(0)).optional()
        })
        .await
    }

    async fn result_runs(&self, crawl: &CrawlName, kind: &'static str) -> Result<Vec<RunId>> {
        let sql =
            format!("SELECT run FROM {} WHERE kind = ? ORDER BY run", Tables::of(crawl).results);
        self.call(move |connection| {
            connection.prepare(&sql)?.query_map([kind], |row| row.get(0).map(RunId))?.collect()
        })
        .await
    }

    async fn drop_result(&self, crawl: &CrawlName, key: ResultKey) -> Result<()> {
        let sql = format!("DELETE FROM {} WHERE kind = ? AND run = ?", Tables::of(crawl).results);
        self.call(move |connection| connection.execute(&sql, params![key.kind, key.run]).map(drop))
            .await
    }
}
