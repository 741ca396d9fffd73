//! A run's result: its parts, and then a head that names them, so that it shows whole or not at all.

use bson::{Document, doc};
use futures_util::TryStreamExt;
use mongodb::Collection;

use super::documents::binary;
use super::ownership::restrict_to_own;
use super::{RESULTS, parts, writes};
use crate::store::{Result, ResultKey, RunId};

/// The `_id` of a head, with which those of its parts begin too. They sort by kind and run.
fn head_id(ResultKey { kind, run }: ResultKey) -> String {
    format!("{kind} {:020}", run.0)
}

pub(super) async fn save(
    results: &Collection<Document>,
    key: ResultKey,
    bytes: &[u8],
) -> Result<bool> {
    // Most results fit the head itself.
    let (first, rest) = bytes.split_at(bytes.len().min(parts::PART_SIZE));
    let id = head_id(key);
    let rest = parts::write(results, &id, key.run, rest).await?;
    let head = doc! { "_id": id, "kind": key.kind, "run": key.run.0, "bytes": binary(first), "rest": rest };
    Ok(writes::insert_new(results, &[head]).await?[0])
}

pub(super) async fn load(
    results: &Collection<Document>,
    key: ResultKey,
) -> Result<Option<Vec<u8>>> {
    let Some(head) = results.find_one(doc! { "_id": head_id(key) }).await? else { return Ok(None) };
    let rest = parts::read(results, head.get_str("rest")?).await?;
    Ok(Some([&head.get_binary_generic("bytes")?[..], &rest].concat()))
}

pub(super) async fn runs(results: &Collection<Document>, kind: &str) -> Result<Vec<RunId>> {
    let heads = results
        .find(restrict_to_own(RESULTS, doc! { "kind": kind }))
        .projection(doc! { "run": 1 })
        .sort(doc! { "_id": 1 });
    let heads: Vec<_> = heads.await?.try_collect().await?;
    heads.iter().map(|head| Ok(RunId(head.get_i64("run")?))).collect()
}

/// The head comes first in the order of `_id`s, and so goes before its parts.
pub(super) async fn remove(results: &Collection<Document>, key: ResultKey) -> Result<()> {
    let next = ResultKey { run: RunId(key.run.0 + 1), ..key };
    results.delete_many(doc! { "_id": { "$gte": head_id(key), "$lt": head_id(next) } }).await?;
    Ok(())
}
