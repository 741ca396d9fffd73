//! Room for what a run must sort, and need not keep.

use rusqlite::Connection;

use super::Result;

/// A database that is kept on disk only where it outgrows its cache, and is gone with its connection.
pub(super) fn scratch(schema: &str) -> Result<Connection> {
    let connection = Connection::open("")?;
    connection.execute_batch(&format!("PRAGMA journal_mode = OFF; BEGIN; {schema}"))?;
    Ok(connection)
}
