//! The tables of a crawl.

use rusqlite::{Connection, Result};

use crate::store::{CrawlName, FORMAT};

/// The columns that format 2 has added to a crawl's visits.
const SIGNAL_COLUMNS: [&str; 4] = [
    "repeated INTEGER NOT NULL DEFAULT 0",
    "regression INTEGER NOT NULL DEFAULT 0",
    "signals BLOB",
    "sketch BLOB",
];

/// The quoted names of one crawl's tables.
#[derive(Clone)]
pub(super) struct Tables {
    prefix: String,
    pub queue: String,
    pub visited: String,
    /// The large parts of each visit, which are not written again while they stay the same.
    pub contents: String,
    pub records: String,
    pub hosts: String,
    pub results: String,
    /// Only a queue of jobs has it.
    pub jobs: String,
}

impl Tables {
    pub fn of(crawl: &CrawlName) -> Self {
        // SQLite ignores the letter case of table names, and keeps `sqlite_` for itself.
        let mut prefix = String::from(if crawl.as_str().starts_with("sqlite") { "~" } else { "" });
        for character in crawl.as_str().chars() {
            prefix.extend(character.is_ascii_uppercase().then_some('^'));
            prefix.push(character);
        }
        Self {
            queue: format!("\"{prefix}_queue\""),
            visited: format!("\"{prefix}_visited\""),
            contents: format!("\"{prefix}_visited:contents\""),
            records: format!("\"{prefix}_records\""),
            hosts: format!("\"{prefix}_hosts\""),
            results: format!("\"{prefix}_results\""),
            jobs: format!("\"{prefix}_jobs\""),
            prefix,
        }
    }

    /// Rows are appended and indexed by URL, not by a hash of it: a crawl meets neighbouring URLs
    /// together, so a commit touches few pages.
    fn definition(&self) -> String {
        let Self { prefix, queue, visited, contents, records, hosts, results, .. } = self;
        let signal_columns = SIGNAL_COLUMNS.join(", ");
        format!(
            r#"CREATE TABLE IF NOT EXISTS {queue} (
                id INTEGER PRIMARY KEY, run INTEGER NOT NULL, lease INTEGER,
                url TEXT NOT NULL, host TEXT NOT NULL, "from" TEXT, depth INTEGER NOT NULL,
                wave INTEGER NOT NULL, role TEXT NOT NULL, second_look INTEGER NOT NULL,
                charset TEXT, UNIQUE (run, wave, url));
            CREATE INDEX IF NOT EXISTS "{prefix}_queue:order" ON {queue} (run, wave, host);
            CREATE TABLE IF NOT EXISTS {visited} (
                id INTEGER PRIMARY KEY, stamp INTEGER NOT NULL, verdict TEXT NOT NULL,
                url TEXT NOT NULL UNIQUE, "from" TEXT, depth INTEGER NOT NULL,
                last_checked INTEGER NOT NULL, status INTEGER, redirects TEXT, problem TEXT,
                source TEXT NOT NULL, run INTEGER NOT NULL, role TEXT NOT NULL,
                on_site INTEGER NOT NULL, provisional INTEGER NOT NULL, reading INTEGER,
                etag TEXT, last_modified TEXT, edition INTEGER, change TEXT, probed INTEGER,
                {signal_columns});
            CREATE TABLE IF NOT EXISTS {contents} (
                visit INTEGER PRIMARY KEY, digest INTEGER NOT NULL,
                notes TEXT, anchors TEXT, records TEXT, links BLOB);
            CREATE INDEX IF NOT EXISTS "{prefix}_visited:faults" ON {visited} (id) WHERE problem NOT NULL;
            CREATE INDEX IF NOT EXISTS "{prefix}_visited:provisional" ON {visited} (id) WHERE provisional;
            CREATE TABLE IF NOT EXISTS {records} (
                id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, "order" TEXT NOT NULL,
                run INTEGER NOT NULL, memo TEXT NOT NULL, record TEXT NOT NULL);
            CREATE INDEX IF NOT EXISTS "{prefix}_records:order" ON {records} ("order", key);
            CREATE TABLE IF NOT EXISTS {hosts} (
                host TEXT PRIMARY KEY, run INTEGER NOT NULL, last_turn INTEGER NOT NULL) WITHOUT ROWID;
            CREATE TABLE IF NOT EXISTS {results} (
                kind TEXT NOT NULL, run INTEGER NOT NULL, bytes BLOB NOT NULL, UNIQUE (kind, run))"#
        )
    }

    pub fn definition_of_jobs(&self) -> String {
        let Self { prefix, jobs, .. } = self;
        format!(
            r#"CREATE TABLE IF NOT EXISTS {jobs} (
                id INTEGER PRIMARY KEY, revision INTEGER NOT NULL, open INTEGER NOT NULL, record TEXT);
            CREATE INDEX IF NOT EXISTS "{prefix}_jobs:open" ON {jobs} (id) WHERE open"#
        )
    }
}

/// Creates a crawl's tables or migrates them from format 1, and marks the file as of this format.
pub(super) fn create_tables(connection: &mut Connection, tables: &Tables) -> Result<()> {
    let transaction = connection.transaction()?;
    transaction.execute_batch(&tables.definition())?;
    let query = "SELECT 1 FROM pragma_table_info(?) WHERE name = 'signals'";
    if !transaction.prepare(query)?.exists([format!("{}_visited", tables.prefix)])? {
        for column in SIGNAL_COLUMNS {
            transaction.execute(&format!("ALTER TABLE {} ADD {column}", tables.visited), [])?;
        }
    }
    if transaction.pragma_query_value(None, "user_version", |row| row.get::<_, i64>(0))? < FORMAT {
        transaction.pragma_update(None, "user_version", FORMAT)?;
    }
    transaction.commit()
}

/// Drops a crawl's tables and its state, and returns the names of those that existed.
pub(super) fn remove(connection: &mut Connection, crawl: &CrawlName) -> Result<Vec<String>> {
    let (transaction, mut dropped) = (connection.transaction()?, Vec::new());
    let Tables { prefix, contents, .. } = Tables::of(crawl);
    transaction.execute(&format!("DROP TABLE IF EXISTS {contents}"), [])?;
    for suffix in ["queue", "visited", "records", "hosts", "results", "jobs"] {
        let table = format!("{prefix}_{suffix}");
        if transaction.prepare("SELECT 1 FROM sqlite_schema WHERE name = ?")?.exists([&table])? {
            transaction.execute(&format!("DROP TABLE \"{table}\""), [])?;
            dropped.push(crawl.collection(suffix));
        }
    }
    if transaction.execute("DELETE FROM crawls WHERE name = ?", [crawl.as_str()])? > 0 {
        dropped.push(crawl.collection("state"));
    }
    transaction.commit().map(|()| dropped)
}
