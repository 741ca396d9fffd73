//! A run's progress, in a SQLite file beside its results: the links read, and each URL's finding.
//!
//! A transaction is always open. Each [`commit`](Ledger::commit) is a state from which a run can go on.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::{Connection, ErrorCode, OptionalExtension, params};
use serde::{Deserialize, Serialize};

use super::catalogue::Cursor;
use super::finding::{Finding, OK};
use super::{FolioError, Result, Tally};

/// "WTRF", and the format of the file.
const IDENTITY: (i64, i64) = (0x5754_5246, 1);

const SCHEMA: &str = "
    CREATE TABLE state (json TEXT NOT NULL);
    -- A URL without a code is still to be tested.
    CREATE TABLE urls (id INTEGER PRIMARY KEY, url TEXT NOT NULL UNIQUE, code INTEGER, moved_to TEXT);
    -- What an earlier run with other settings found to work.
    CREATE TABLE working (url TEXT PRIMARY KEY, moved_to TEXT) WITHOUT ROWID;
    -- The links of the batches that are not yet written. `given` is null where it is the URL.
    CREATE TABLE links (batch INTEGER NOT NULL, hrid TEXT NOT NULL, url INTEGER NOT NULL, given TEXT);
    CREATE INDEX links_by_batch ON links (batch);
    CREATE INDEX links_by_url ON links (url, batch);
    CREATE TABLE batches (offset INTEGER PRIMARY KEY, waiting INTEGER NOT NULL);
    CREATE INDEX batches_ready ON batches (offset) WHERE waiting = 0;";

/// Tables that a checkpoint of version 0.1.0 lacks.
const ADDED_TABLES: &str = "
    -- The ids of URLs whose code says nothing about the link.
    CREATE TABLE IF NOT EXISTS untested_urls (id INTEGER PRIMARY KEY);
    -- The records read, and whether all links of each are in the run.
    CREATE TABLE IF NOT EXISTS records (hrid TEXT PRIMARY KEY, is_complete INTEGER NOT NULL) WITHOUT ROWID;";

/// A checkpoint that has not been written for this long is discarded, since its codes are stale.
const MAX_IDLE_TIME: Duration = Duration::from_hours(7 * 24);

pub(super) struct Ledger {
    connection: Connection,
    path: PathBuf,
    pub state: State,
    /// The state as it was last committed.
    saved: Option<State>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct State {
    pub terms: u64,
    pub begun: Timestamp,
    pub cursor: Cursor,
    pub tally: Tally,
}

pub(super) struct Row {
    pub hrid: String,
    /// As the catalogue has it.
    pub url: String,
    pub code: i16,
    pub moved_to: Option<String>,
    pub is_untested: bool,
}

impl Ledger {
    /// Holds the file for this process alone. One that is new, is stale or is to be `fresh` gets `state`.
    pub fn open(path: &Path, state: State, fresh: bool) -> Result<Self> {
        let fresh = fresh || is_stale(path);
        create_private_file(path).map_err(FolioError::file(path))?;
        let connection = connect(path).map_err(|error| match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy) => FolioError::InUse(path.into()),
            _ => FolioError::Progress(format!("{}: {error}", path.display())),
        })?;
        let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
            FROM pragma_application_id, pragma_user_version";
        let unusable = |cause: &str| FolioError::Progress(format!("{} {cause}", path.display()));
        match connection.query_row(query, [], |row| row.try_into())? {
            (0, 0, 0) => connection.execute_batch(&format!(
                "PRAGMA application_id = {}; PRAGMA user_version = {}; {SCHEMA}",
                IDENTITY.0, IDENTITY.1
            ))?,
            (id, format, _) if (id, format) == IDENTITY => {}
            _ => return Err(unusable("is of another program, or of a later release")),
        }
        connection.execute_batch(ADDED_TABLES)?;
        let mut ledger = Self { connection, path: path.into(), state, saved: None };
        if fresh {
            ledger.clear("DELETE FROM working")?;
        } else if let Some(json) = ledger
            .connection
            .query_row("SELECT json FROM state", [], |row| row.get::<_, String>(0))
            .optional()?
        {
            ledger.state = serde_json::from_str(&json).map_err(|_| unusable("is damaged"))?;
        }
        Ok(ledger)
    }

    /// Begins again with `state`, and forgets all but the URLs that worked.
    pub fn restart(&mut self, state: State) -> Result<()> {
        self.state = state;
        self.clear(&format!(
            "REPLACE INTO working SELECT url, moved_to FROM urls WHERE code = {OK}"
        ))
    }

    fn clear(&self, first: &str) -> Result<()> {
        let all = "DELETE FROM urls; DELETE FROM links; DELETE FROM batches;
            DELETE FROM untested_urls; DELETE FROM records";
        Ok(self.connection.execute_batch(&format!("{first}; {all}"))?)
    }

    /// A batch has a file even if it has no link.
    pub fn add_batch(&self, offset: u64) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO batches VALUES (?, 0)";
        self.connection.prepare_cached(sql)?.execute([offset.cast_signed()])?;
        Ok(())
    }

    /// `is_complete` says that the run tests every link that the record `hrid` now has.
    pub fn add_record(&self, hrid: &str, is_complete: bool) -> Result<()> {
        let sql = "INSERT INTO records VALUES (?1, ?2)
            ON CONFLICT DO UPDATE SET is_complete = is_complete AND ?2";
        self.connection.prepare_cached(sql)?.execute(params![hrid, is_complete])?;
        Ok(())
    }

    /// What [`add_record`](Self::add_record) was told. `None` if the record has not been read.
    pub fn is_record_complete(&self, hrid: &str) -> Result<Option<bool>> {
        let mut query =
            self.connection.prepare_cached("SELECT is_complete FROM records WHERE hrid = ?")?;
        Ok(query.query_row([hrid], |row| row.get(0)).optional()?)
    }

    /// Returns the URL's id if it is new, and is now to be tested.
    pub fn add_link(
        &mut self,
        batch: u64,
        hrid: &str,
        given: &str,
        url: &str,
    ) -> Result<Option<i64>> {
        let sql = |sql| self.connection.prepare_cached(sql);
        let known = sql("SELECT id, code IS NULL FROM urls WHERE url = ?")?
            .query_row([url], |row| row.try_into())
            .optional()?;
        let (id, is_waiting): (i64, bool) = match known {
            Some(known) => known,
            None => {
                let moved_to: Option<Option<String>> =
                    sql("SELECT moved_to FROM working WHERE url = ?")?
                        .query_row([url], |row| row.get(0))
                        .optional()?;
                let code = moved_to.is_some().then_some(OK);
                let id = sql("INSERT INTO urls (url, code, moved_to) VALUES (?, ?, ?)")?
                    .insert(params![url, code, moved_to.flatten()])?;
                let (tally, worked) = (&mut self.state.tally, u64::from(code.is_some()));
                tally.urls += 1;
                tally.tested += worked;
                tally.answered += worked;
                (id, code.is_none())
            }
        };
        let (batch, given) = (batch.cast_signed(), Some(given).filter(|&given| given != url));
        sql("INSERT INTO links VALUES (?, ?, ?, ?)")?.execute(params![batch, hrid, id, given])?;
        if is_waiting {
            sql("UPDATE batches SET waiting = waiting + 1 WHERE offset = ?")?.execute([batch])?;
        }
        Ok((known.is_none() && is_waiting).then_some(id))
    }

    pub fn settle(&mut self, id: i64, finding: &Finding) -> Result<()> {
        let sql = |sql| self.connection.prepare_cached(sql);
        sql("UPDATE urls SET code = ?, moved_to = ? WHERE id = ?")?.execute(params![
            finding.code,
            finding.moved_to,
            id
        ])?;
        if finding.is_untested {
            sql("INSERT OR IGNORE INTO untested_urls VALUES (?)")?.execute([id])?;
        }
        let mut batches = sql("SELECT batch, count(*) FROM links WHERE url = ? GROUP BY batch")?;
        for batch in batches.query_map([id], |row| <(i64, i64)>::try_from(row))? {
            sql("UPDATE batches SET waiting = waiting - ?2 WHERE offset = ?1")?.execute(batch?)?;
        }
        let tally = &mut self.state.tally;
        tally.tested += 1;
        tally.answered += u64::from(finding.was_answered());
        tally.bad += u64::from(finding.code != OK);
        tally.broken += u64::from(finding.is_broken);
        Ok(())
    }

    /// Gives the id of each URL that has no code, with the URL.
    pub fn each_untested(&self, take: impl FnMut(i64, &str) -> Result<()>) -> Result<()> {
        self.scan_urls("code IS NULL", take)
    }

    /// Gives the id of each URL whose code is an HTTP status, with the URL.
    pub fn scan_answered_urls(&self, take: impl FnMut(i64, &str) -> Result<()>) -> Result<()> {
        self.scan_urls("code > 0", take)
    }

    fn scan_urls(
        &self,
        condition: &str,
        mut take: impl FnMut(i64, &str) -> Result<()>,
    ) -> Result<()> {
        let mut query = self
            .connection
            .prepare(&format!("SELECT id, url FROM urls WHERE {condition} ORDER BY id"))?;
        query.query_map([], |row| <(i64, String)>::try_from(row))?.try_for_each(|row| {
            let (id, url) = row?;
            take(id, &url)
        })
    }

    /// The first batch whose links all have their codes. It may not have been read to its end.
    pub fn ready_batch(&self) -> Result<Option<u64>> {
        let mut query =
            self.connection.prepare_cached("SELECT min(offset) FROM batches WHERE waiting = 0")?;
        Ok(query.query_row([], |row| row.get::<_, Option<i64>>(0))?.map(i64::cast_unsigned))
    }

    /// In the order of the catalogue, and with an instance's link once.
    pub fn each_row(&self, batch: u64, mut take: impl FnMut(Row) -> Result<()>) -> Result<()> {
        let mut query = self.connection.prepare_cached(
            "SELECT hrid, coalesce(given, urls.url), code, moved_to, links.url IN untested_urls
             FROM links JOIN urls ON id = links.url
             WHERE batch = ? GROUP BY hrid, links.url, given ORDER BY min(links.rowid)",
        )?;
        query.query_map([batch.cast_signed()], |row| row.try_into())?.try_for_each(|row| {
            let (hrid, url, code, moved_to, is_untested) = row?;
            take(Row { hrid, url, code, moved_to, is_untested })
        })
    }

    pub fn close_batch(&mut self, offset: u64) -> Result<()> {
        for sql in ["DELETE FROM links WHERE batch = ?", "DELETE FROM batches WHERE offset = ?"] {
            self.connection.prepare_cached(sql)?.execute([offset.cast_signed()])?;
        }
        // The state may be unchanged, and the next commit must not be skipped.
        self.saved = None;
        Ok(())
    }

    pub fn commit(&mut self) -> Result<()> {
        // Every change is counted, so a run that only waits writes nothing.
        if self.saved.as_ref() != Some(&self.state) {
            let json = serde_json::to_string(&self.state).expect("the state is plain data");
            self.connection
                .prepare_cached("REPLACE INTO state (rowid, json) VALUES (1, ?)")?
                .execute([json])?;
            self.connection.execute_batch("COMMIT; BEGIN")?;
            self.saved = Some(self.state.clone());
        }
        Ok(())
    }

    /// Whether nothing would be lost with the file.
    pub fn is_blank(&self) -> Result<bool> {
        let query = "SELECT NOT EXISTS (SELECT * FROM state)";
        Ok(self.connection.query_row(query, [], |row| row.get(0))?)
    }

    pub fn remove(self) -> Result<()> {
        drop(self.connection);
        std::fs::remove_file(&self.path).map_err(FolioError::file(&self.path))
    }
}

/// Whether neither the database at `path` nor its log was written within [`MAX_IDLE_TIME`].
fn is_stale(path: &Path) -> bool {
    let get_idle_time = |path: PathBuf| path.metadata().ok()?.modified().ok()?.elapsed().ok();
    let idle_times =
        [path.into(), path.with_extension("db-wal")].into_iter().filter_map(get_idle_time);
    idle_times.min().is_some_and(|idle_time| idle_time > MAX_IDLE_TIME)
}

/// Creates `path` with mode 0600 if it is missing, since the URLs in it are not redacted.
fn create_private_file(path: &Path) -> io::Result<()> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    // A name such as `file:…` is to be no URI.
    let connection = Connection::open(Path::new(".").join(path))?;
    connection.busy_timeout(Duration::ZERO)?;
    // The exclusive lock keeps a second run out, and lets the log work on a network drive.
    connection.execute_batch(
        "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
         PRAGMA cache_size = -8192; BEGIN EXCLUSIVE",
    )?;
    Ok(connection)
}
