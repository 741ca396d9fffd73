//! Opening a SQLite file, and noticing when it is gone.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};
use url::Url;

use super::permissions::{create_private_file, restrict_to_owner};
use crate::store::{FORMAT, Result, Store, StoreError};

/// "WTRV", which tells our files from other programs' databases.
const APPLICATION_ID: i64 = 0x5754_5256;

/// How long another process may keep us from writing.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

/// Each page is a system call, and the links of a real page fill several of the usual size.
const PAGE_SIZE: u32 = 16 << 10;

/// A log of this size is copied to the file while the requests in hand go on.
const CHECKPOINT_BYTES: u32 = 4 << 20;

pub(super) struct File {
    path: PathBuf,
    /// The connection, and which file it has open.
    open: Option<(Connection, Option<u64>)>,
}

impl File {
    pub fn open(path: &Path) -> Result<Self> {
        // An absolute path also keeps SQLite from reading `:memory:` or an empty name its own way.
        let path = std::path::absolute(path).map_err(|error| refusal(path, &error))?;
        let mut file = Self { path, open: None };
        file.call(|_| Ok(()))?;
        Ok(file)
    }

    pub fn call<T>(
        &mut self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let (connection, _) = match &mut self.open {
            Some(open) => open,
            closed => closed.insert((connect(&self.path)?, inode(&self.path))),
        };
        let failed = |path, cause| StoreError::Sqlite { path, cause };
        work(connection).map_err(|error| explain(&self.path, &error, failed))
    }

    /// SQLite would go on writing to a file that no one can open again. After this error, the next
    /// call opens whatever is at the path then.
    pub fn check_in_place(&mut self) -> Result<()> {
        match self.open.take_if(|(_, opened)| *opened != inode(&self.path)) {
            Some(_) => Err(StoreError::Moved(self.path.display().to_string())),
            None => Ok(()),
        }
    }
}

#[cfg(unix)]
fn inode(path: &Path) -> Option<u64> {
    path.metadata().ok().as_ref().map(std::os::unix::fs::MetadataExt::ino)
}

/// Elsewhere, an open file cannot be taken away.
#[cfg(not(unix))]
fn inode(_: &Path) -> Option<u64> {
    None
}

pub(super) fn refusal(path: &Path, cause: &dyn ToString) -> StoreError {
    StoreError::Open { place: path.display().to_string(), cause: cause.to_string() }
}

fn connect(path: &Path) -> Result<Connection> {
    let refuse = |cause: &dyn ToString| refusal(path, cause);
    if path.is_dir() {
        return Err(refuse(&"it is a folder; name a file"));
    }
    if path.parent().is_none_or(may_write) {
        create_private_file(path).map_err(|error| refuse(&error))?;
    }
    // Format 1 created it with the umask. The mode of a file that the user has named is the user's choice.
    if Store::default_path().is_ok_and(|default_path| default_path == path) {
        restrict_to_owner(path);
    }
    let refuse_for =
        |error| explain(path, &error, |place, cause| StoreError::Open { place, cause });
    let is_writable = may_write(path) && path.parent().is_none_or(may_write);
    let mut connection = match is_writable {
        true => Connection::open_with_flags(
            path,
            OpenFlags::default().difference(OpenFlags::SQLITE_OPEN_URI),
        ),
        false if path.exists() => open_to_read(path),
        false => return Err(refuse(&"its folder is read-only")),
    }
    .map_err(refuse_for)?;
    let is_new = match identify(&connection).map_err(refuse_for)? {
        (0, 0, 0) => true,
        (APPLICATION_ID, ..=FORMAT, _) => false,
        (APPLICATION_ID, found, _) => {
            return Err(StoreError::NewerFormat { place: path.display().to_string(), found });
        }
        _ => return Err(refuse(&"it is another program's database")),
    };
    if is_writable || is_new {
        prepare(&mut connection, is_new).map_err(refuse_for)?;
    }
    Ok(connection)
}

/// Without opening it: to close a file again would drop this process's locks on it.
fn may_write(path: &Path) -> bool {
    #[cfg(unix)]
    let is_allowed = rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok();
    #[cfg(not(unix))]
    let is_allowed = path.metadata().is_ok_and(|file| !file.permissions().readonly());
    is_allowed || !path.exists()
}

/// SQLite would make its log's files even to read, and leave them read-only. If there is no log,
/// no one is writing, and it needs none.
fn open_to_read(path: &Path) -> rusqlite::Result<Connection> {
    let has_log = Path::new(&format!("{}-wal", path.display())).exists();
    let uri = Url::from_file_path(path).map_err(|()| rusqlite::Error::InvalidPath(path.into()))?;
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    Connection::open_with_flags(format!("{uri}?immutable={}", u8::from(!has_log)), flags)
}

/// `other` makes the error of a path and a cause, where there is no better one.
fn explain(
    path: &Path,
    error: &rusqlite::Error,
    other: fn(String, String) -> StoreError,
) -> StoreError {
    let (path, cause) = (path.display().to_string(), error.to_string());
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            StoreError::Corrupt { path, cause }
        }
        Some(ErrorCode::ReadOnly) => other(path, "it is read-only, or its folder is".into()),
        _ => other(path, cause),
    }
}

/// The file's application id, its format and its number of tables and indexes.
fn identify(connection: &Connection) -> rusqlite::Result<(i64, i64, i64)> {
    connection.busy_timeout(BUSY_TIMEOUT)?;
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
        FROM pragma_application_id, pragma_user_version";
    connection.query_row(query, [], |row| row.try_into())
}

fn prepare(connection: &mut Connection, is_new: bool) -> rusqlite::Result<()> {
    // With a write-ahead log, NORMAL survives any crash of the process. A power cut can lose the
    // last commits, but leaves a whole, earlier state, from which a run resumes.
    connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -8192")?;
    connection.pragma_update(None, "page_size", PAGE_SIZE)?;
    let started = Instant::now();
    // Two processes that switch a new file to the log at once are refused without the usual wait.
    while let Err(error) = connection.pragma_update(None, "journal_mode", "WAL") {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy)
            || started.elapsed() > BUSY_TIMEOUT
        {
            return Err(error);
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    connection.pragma_update(None, "wal_autocheckpoint", CHECKPOINT_BYTES / PAGE_SIZE)?;
    connection.set_transaction_behavior(TransactionBehavior::Immediate);
    connection.set_prepared_statement_cache_capacity(64);
    if is_new {
        let transaction = connection.transaction()?;
        transaction.execute_batch(&format!(
            "PRAGMA application_id = {APPLICATION_ID};
             PRAGMA user_version = {FORMAT};
             CREATE TABLE IF NOT EXISTS crawls (name TEXT PRIMARY KEY, revision INTEGER NOT NULL, state TEXT NOT NULL)"
        ))?;
        transaction.commit()?;
    }
    Ok(())
}
