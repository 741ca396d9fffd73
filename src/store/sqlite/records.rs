//! A crawl's current records.

use rusqlite::{Connection, Result, params};
use serde_json::Value;

use super::PAGE_ROWS;
use super::rows::Json;
use super::schema::Tables;
use crate::store::{Gathered, RunId};

/// A record's order and key, after which the next page begins.
pub(super) type Place = (String, String);

pub(super) fn put(
    connection: &mut Connection,
    Tables { records: table, .. }: &Tables,
    run: RunId,
    records: &[Gathered],
) -> Result<()> {
    let transaction = connection.transaction()?;
    let mut upsert = transaction.prepare_cached(&format!(
        r#"INSERT INTO {table} (key, "order", run, memo, record) VALUES (?1, ?2, ?3, ?4, ?5)
           ON CONFLICT (key) DO UPDATE SET "order" = ?2, run = ?3, memo = ?4, record = ?5 WHERE run <= ?3"#
    ))?;
    for Gathered { key, order, memo, record } in records {
        upsert.execute(params![key, order, run, memo, Json(record)])?;
    }
    drop(upsert);
    transaction.commit()
}

pub(super) fn page(
    connection: &mut Connection,
    Tables { records, .. }: &Tables,
    after: &Place,
) -> Result<(Vec<Value>, Vec<Place>)> {
    let mut select = connection.prepare_cached(&format!(
        r#"SELECT record, "order", key FROM {records} WHERE ("order", key) > (?, ?) ORDER BY 2, 3 LIMIT {PAGE_ROWS}"#
    ))?;
    let rows = select.query_map([&after.0, &after.1], |row| {
        let (Json(record), order, key) = row.try_into()?;
        Ok((record, (order, key)))
    })?;
    rows.collect()
}
