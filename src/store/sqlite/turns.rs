//! When each host was last asked, by any process.

use std::time::Duration;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Result, params};

use super::schema::Tables;
use crate::store::{CLOCK_SLACK, RunId};

pub(super) fn take(
    connection: &mut Connection,
    Tables { hosts, .. }: &Tables,
    run: RunId,
    host: &str,
    gap: Duration,
) -> Result<Option<Duration>> {
    let transaction = connection.transaction()?;
    let last: Option<i64> = transaction
        .prepare_cached(&format!("SELECT last_turn FROM {hosts} WHERE host = ?"))?
        .query_row([host], |row| row.get(0))
        .optional()?;
    let now = Timestamp::now().as_microsecond();
    let wait = last.and_then(|last| u64::try_from(last + gap.as_micros() as i64 - now).ok());
    let wait = wait.map(Duration::from_micros).filter(|&wait| wait <= gap + CLOCK_SLACK);
    if wait.is_none() {
        transaction
            .prepare_cached(&format!("REPLACE INTO {hosts} VALUES (?, ?, ?)"))?
            .execute(params![host, run, now])?;
    }
    transaction.commit()?;
    Ok(wait)
}
