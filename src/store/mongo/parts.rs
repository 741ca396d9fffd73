//! Bytes of any length, as documents that each hold a part.

use bson::{Binary, Document, doc};
use futures_util::TryStreamExt;
use mongodb::Collection;
use serde::Deserialize;

use super::documents::binary;
use crate::link::digest;
use crate::store::{Result, RunId};

/// Half of the server's limit on a document, which leaves room for the command around it.
pub(super) const PART_SIZE: usize = 8 << 20;

#[derive(Deserialize)]
struct Part {
    bytes: Binary,
}

/// Returns the name under which the bytes now stand. It begins with `prefix` and ends in a digest,
/// so it is the same when the write is repeated, and another when a late writer brings other bytes.
pub(super) async fn write(
    parts: &Collection<Document>,
    prefix: &str,
    run: RunId,
    bytes: &[u8],
) -> Result<String> {
    let name = format!("{prefix} {:016x}", digest(bytes));
    for (index, part) in bytes.chunks(PART_SIZE).enumerate() {
        let change = doc! { "$setOnInsert": { "bytes": binary(part) }, "$max": { "run": run.0 } };
        parts.update_one(doc! { "_id": format!("{name}:{index:04}") }, change).upsert(true).await?;
    }
    Ok(name)
}

pub(super) async fn read(parts: &Collection<Document>, name: &str) -> Result<Vec<u8>> {
    let of_name = doc! { "_id": { "$gt": format!("{name}:"), "$lt": format!("{name};") } };
    let parts = parts.clone_with_type::<Part>().find(of_name).sort(doc! { "_id": 1 }).await?;
    Ok(parts.map_ok(|part| part.bytes.bytes).try_concat().await?)
}
