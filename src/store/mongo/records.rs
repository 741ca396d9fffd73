//! A crawl's current records, as ordinary documents. Our own fields begin with `_`.

use bson::{Bson, Document, RawDocument, RawDocumentBuf, doc, rawbson, rawdoc};
use foldhash::HashSet;
use futures_util::TryFutureExt;
use futures_util::stream::{BoxStream, StreamExt, TryStreamExt};
use mongodb::Collection;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::RECORDS;
use super::annotations::select_annotations;
use super::ownership::restrict_to_own;
use super::parts::PART_SIZE;
use super::writes::{self, Replacement};
use crate::store::{Gathered, Result, RunId};

/// The keys that are ours and no part of the record.
const METADATA_KEYS: [&str; 6] = ["_id", "_order", "_run", "_memo", "_fields", "_json"];

/// A document of format 1 has no `_fields`. It was written with one of these keys last, and MongoDB
/// appends the fields that an update adds.
const FORMAT_1_LAST_KEYS: [&str; 6] =
    ["page", "foundOn", "uid", "sequence", "dateModified", "_json"];

#[derive(Serialize)]
struct RecordDocument<'a> {
    _id: &'a str,
    _order: &'a str,
    _run: RunId,
    _memo: &'a str,
    /// The keys of `fields`. Any other key without `_` is an application's.
    _fields: Vec<&'a String>,
    /// The record as text, if it cannot stand as fields.
    #[serde(skip_serializing_if = "Option::is_none")]
    _json: Option<String>,
    #[serde(flatten)]
    fields: Option<&'a Map<String, Value>>,
}

#[derive(Deserialize)]
pub(super) struct Memo {
    pub _memo: String,
}

fn encode(Gathered { key, order, memo, record }: &Gathered, run: RunId) -> Result<RawDocumentBuf> {
    let document = |json, fields: Option<&Map<String, Value>>| {
        bson::serialize_to_raw_document_buf(&RecordDocument {
            _id: key,
            _order: order,
            _run: run,
            _memo: memo,
            _fields: fields.into_iter().flat_map(Map::keys).collect(),
            _json: json,
            fields,
        })
    };
    let is_reserved =
        |name: &String| name.starts_with('$') || METADATA_KEYS.contains(&name.as_str());
    match document(None, Some(record)) {
        Ok(document)
            if !record.keys().any(is_reserved) && document.as_bytes().len() <= PART_SIZE =>
        {
            Ok(document)
        }
        _ => Ok(document(Some(serde_json::to_string(record)?), None)?),
    }
}

/// An expression for the keys of our fields in the current document.
pub(super) fn build_own_keys() -> Bson {
    let keys = doc! { "$map": { "input": { "$objectToArray": "$$ROOT" }, "in": "$$this.k" } };
    let indexes = FORMAT_1_LAST_KEYS.map(|key| doc! { "$indexOfArray": ["$$keys", key] });
    let count = doc! { "$add": [{ "$max": [0, { "$max": indexes.to_vec() }] }, 1] };
    let format_1_keys =
        doc! { "$let": { "vars": { "keys": keys }, "in": { "$slice": ["$$keys", count] } } };
    let fields = doc! { "$switch": {
        "branches": [
            { "case": { "$isArray": "$_fields" }, "then": "$_fields" },
            { "case": "$_memo", "then": format_1_keys },
        ],
        "default": [],
    } };
    doc! { "$concatArrays": [METADATA_KEYS.to_vec(), fields] }.into()
}

pub(super) async fn put(
    collection: &Collection<Document>,
    run: RunId,
    records: &[Gathered],
) -> Result<()> {
    let annotations = RawDocumentBuf::try_from(&select_annotations(&build_own_keys()))?;
    // An insert costs the server far less than a pipeline.
    let documents = records.iter().map(|record| encode(record, run)).collect::<Result<Vec<_>>>()?;
    let inserted = writes::insert_new(&collection.clone_with_type(), &documents).await?;
    let existing = records.iter().zip(documents).zip(inserted).filter(|(_, is_new)| !is_new);
    let replacement = |((record, document), _): ((&Gathered, RawDocumentBuf), bool)| {
        let outdated = rawdoc! { "_id": record.key.as_str(), "_run": { "$not": { "$gt": run.0 } } };
        // The first copy sets the order of the fields, and the second wins over an annotation of its name.
        let update = rawbson!([{ "$replaceWith": { "$let": {
            "vars": { "record": { "$literal": document } },
            "in": { "$mergeObjects": ["$$record", annotations.clone(), "$$record"] },
        } } }]);
        Replacement { outdated, update }
    };
    writes::upsert(collection, existing.map(replacement).collect()).await
}

pub(super) fn in_order(
    collection: Collection<RawDocumentBuf>,
) -> BoxStream<'static, Result<Value>> {
    let cursor = async move {
        let find = collection.find(restrict_to_own(RECORDS, doc! {}));
        let projection = doc! { "_id": 0, "_order": 0, "_run": 0, "_memo": 0 };
        find.projection(projection).sort(doc! { "_order": 1, "_id": 1 }).await
    };
    cursor.try_flatten_stream().err_into().and_then(async |document| decode(&document)).boxed()
}

/// The record in `document`, without an application's fields. The server is slow to remove those.
fn decode(document: &RawDocument) -> Result<Value> {
    if let Ok(json) = document.get_str("_json") {
        return Ok(serde_json::from_str(json)?);
    }
    let Ok(own_keys) = document.get_array("_fields") else {
        return Ok(bson::deserialize_from_slice(document.as_bytes())?);
    };
    let own_keys: HashSet<_> = own_keys.into_iter().filter_map(|key| key.ok()?.as_str()).collect();
    let mut record = RawDocumentBuf::new();
    for field in document {
        let (key, value) = field?;
        if own_keys.contains(key.as_str()) {
            record.append(key, value);
        }
    }
    Ok(bson::deserialize_from_slice(record.as_bytes())?)
}
