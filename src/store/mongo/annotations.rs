//! Keeps the top-level fields that an application has added to our documents.
//!
//! `own_keys` is an aggregation expression for the names of our fields in the current document.

use bson::{Bson, Document, doc};
use mongodb::Collection;

use crate::store::Result;

/// An expression for the current document, with only the fields for which `condition` holds.
/// In that, `$$this.k` is the field's name.
fn filter_fields(condition: Document) -> Document {
    doc! { "$arrayToObject": { "$filter": { "input": { "$objectToArray": "$$ROOT" }, "cond": condition } } }
}

/// An expression for the application's fields of the current document.
pub(super) fn select_annotations(own_keys: &Bson) -> Document {
    let fields = filter_fields(doc! { "$not": { "$in": ["$$this.k", "$$own"] } });
    doc! { "$let": { "vars": { "own": own_keys }, "in": fields } }
}

/// A filter for the documents that have such fields.
pub(super) fn match_annotated(own_keys: &Bson) -> Document {
    doc! { "$expr": { "$ne": [select_annotations(own_keys), { "$literal": {} }] } }
}

/// Deletes the documents that match `filter`. Of an annotated one, the `_id` and the application's
/// fields stay, and a later write of that `_id` joins them again.
pub(super) async fn delete_own_fields(
    collection: &Collection<Document>,
    filter: Document,
    own_keys: &Bson,
) -> Result<()> {
    collection
        .delete_many(doc! { "$and": [&filter, { "$nor": [match_annotated(own_keys)] }] })
        .await?;
    let rest = doc! { "$mergeObjects": [{ "_id": "$_id" }, select_annotations(own_keys)] };
    collection.update_many(filter, vec![doc! { "$replaceWith": rest }]).await?;
    Ok(())
}
