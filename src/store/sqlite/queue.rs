//! The queue: entries come and go by a commit, and pass to a worker by a claim.

use rusqlite::{Connection, Result, params};

use super::rows::{self, ENTRY_COLUMNS};
use super::schema::Tables;
use crate::store::{Batch, Entry, Lease, RunId};

pub(super) fn commit(
    connection: &mut Connection,
    tables: &Tables,
    lease: Lease,
    batch: &Batch,
) -> Result<Vec<bool>> {
    let transaction = connection.transaction()?;
    let mut insert = transaction.prepare_cached(&rows::insert_entry_sql(tables))?;
    let inserted = batch.found.iter().map(|new| rows::insert_entry(&mut insert, lease, new));
    let inserted = inserted.collect::<Result<_>>()?;
    let mut upsert = transaction.prepare_cached(&rows::upsert_visit_sql(tables))?;
    let mut fill = transaction.prepare_cached(&rows::upsert_content_sql(tables))?;
    for visit in &batch.visits {
        if rows::upsert_visit(&mut upsert, visit)? {
            rows::upsert_content(&mut fill, visit)?;
        }
    }
    let sql = format!(
        "DELETE FROM {} WHERE run = ? AND wave = ? AND url = ? AND lease = ?",
        tables.queue
    );
    let mut delete = transaction.prepare_cached(&sql)?;
    for Entry { wave, url, .. } in &batch.finished {
        delete.execute(params![lease.run, wave, url, lease.holder])?;
    }
    drop((insert, upsert, fill, delete));
    transaction.commit()?;
    Ok(inserted)
}

pub(super) fn claim(
    connection: &mut Connection,
    Tables { queue, .. }: &Tables,
    lease: Lease,
    wave: u32,
    hosts: &[String],
    limit: usize,
) -> Result<Vec<Entry>> {
    let transaction = connection.transaction()?;
    let mut select = transaction.prepare_cached(&format!(
                "SELECT {ENTRY_COLUMNS}, id FROM {queue} WHERE run = ? AND wave = ? AND host = ? AND lease IS NULL ORDER BY id"
            ))?;
    let (mut free, id) = (Vec::new(), select.column_count() - 1);
    for host in hosts {
        let rows = select.query_map(params![lease.run, wave, host], |row| {
            Ok((rows::entry(row)?, row.get::<_, i64>(id)?))
        })?;
        free.extend(rows.take(limit - free.len()).collect::<Result<Vec<_>>>()?);
    }
    let mut update =
        transaction.prepare_cached(&format!("UPDATE {queue} SET lease = ? WHERE id = ?"))?;
    for (_, id) in &free {
        update.execute(params![lease.holder, id])?;
    }
    drop((select, update));
    transaction.commit()?;
    Ok(free.into_iter().map(|(entry, _)| entry).collect())
}

/// Hops from host to host in the index, where DISTINCT would walk all of it.
pub(super) fn hosts(
    connection: &Connection,
    Tables { queue, .. }: &Tables,
    run: RunId,
    wave: u32,
) -> Result<Vec<String>> {
    let of_wave = format!("SELECT min(host) FROM {queue} WHERE run = ?1 AND wave = ?2");
    let sql = format!(
        "WITH RECURSIVE hosts (name) AS (
            {of_wave} UNION ALL SELECT ({of_wave} AND host > name) FROM hosts WHERE name IS NOT NULL)
         SELECT name FROM hosts WHERE name IS NOT NULL"
    );
    connection.prepare_cached(&sql)?.query_map(params![run, wave], |row| row.get(0))?.collect()
}
