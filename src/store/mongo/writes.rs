//! Bulk writes in which a duplicate key is an answer and no failure.

use bson::{RawArrayBuf, RawBson, RawDocumentBuf, rawdoc};
use mongodb::Collection;
use mongodb::error::{ErrorKind, InsertManyError};
use serde::{Deserialize, Serialize};

use super::errors::{has_retry_label, of_code};
use super::parts::PART_SIZE;
use crate::store::Result;

const DUPLICATE_KEY: i32 = 11000;

/// Inserts the documents whose `_id` is not taken, and tells for each whether it was new.
pub(super) async fn insert_new<T: Serialize + Send + Sync>(
    collection: &Collection<T>,
    documents: &[T],
) -> Result<Vec<bool>> {
    let mut inserted = vec![true; documents.len()];
    if documents.is_empty() {
        return Ok(inserted);
    }
    let Err(error) = collection.insert_many(documents).ordered(false).await else {
        return Ok(inserted);
    };
    let is_retryable = has_retry_label(error.labels());
    let ErrorKind::InsertMany(InsertManyError { write_errors, write_concern_error, .. }) =
        *error.kind
    else {
        return Err(error.into());
    };
    for error in write_errors.into_iter().flatten() {
        if error.code != DUPLICATE_KEY {
            return Err(of_code(error.code, error.message, is_retryable));
        }
        inserted[error.index] = false;
    }
    write_concern_error
        .map_or(Ok(inserted), |error| Err(of_code(error.code, error.message, is_retryable)))
}

/// Writes our fields of the document with an `_id`, unless those that it has are as recent.
pub(super) struct Replacement {
    /// The filter for that: its `_id`, and what tells its age.
    pub outdated: RawDocumentBuf,
    /// Update operators, or a pipeline.
    pub update: RawBson,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reply {
    #[serde(default)]
    write_errors: Vec<Refusal>,
    write_concern_error: Option<Refusal>,
    #[serde(default)]
    error_labels: Vec<String>,
}

#[derive(Deserialize)]
struct Refusal {
    code: i32,
    errmsg: String,
}

/// Uses the `update` command itself, because the driver's bulk write needs server 8.0.
pub(super) async fn upsert(
    collection: &Collection<bson::Document>,
    documents: Vec<Replacement>,
) -> Result<()> {
    let database = collection.client().database(&collection.namespace().db);
    let mut documents = documents.into_iter().peekable();
    while documents.peek().is_some() {
        let mut updates = RawArrayBuf::new();
        // No document is larger than a part, so the command stays under the server's limit.
        while let Some(Replacement { outdated, update }) =
            documents.next_if(|_| updates.as_bytes().len() < PART_SIZE / 2)
        {
            updates.push(rawdoc! { "q": outdated, "u": update, "upsert": true });
        }
        let mut command =
            rawdoc! { "update": collection.name(), "updates": updates, "ordered": false };
        if let Some(concern) = collection.write_concern() {
            command.append(
                bson::raw::cstr!("writeConcern"),
                bson::serialize_to_raw_document_buf(concern)?,
            );
        }
        let reply: Reply =
            bson::deserialize_from_document(database.run_raw_command(command).await?)?;
        // Where the stored one is as recent, the upsert collides with it.
        let mut refusals = reply.write_errors.into_iter().chain(reply.write_concern_error);
        if let Some(refusal) = refusals.find(|refusal| refusal.code != DUPLICATE_KEY) {
            return Err(of_code(
                refusal.code,
                refusal.errmsg,
                has_retry_label(&reply.error_labels),
            ));
        }
    }
    Ok(())
}
