//! Holds, in parts, the content of a visit that does not fit one MongoDB document.

use bson::Document;
use mongodb::Collection;

use super::documents::Content;
use super::parts;
use crate::link::{Anchors, Links, digest};
use crate::store::{Result, StoreError, Visit};

/// Returns the name under which the content now stands.
pub(super) async fn write(overflow: &Collection<Document>, visit: &Visit) -> Result<String> {
    let anchors = visit.anchors.as_ref().map(Anchors::packed);
    let content =
        (anchors, visit.links.packed(), serde_json::to_string(&(&visit.records, &visit.notes))?);
    let bytes = postcard::to_stdvec(&content).map_err(damaged)?;
    parts::write(overflow, &format!("{:016x}", digest(&visit.url)), visit.run, &bytes).await
}

pub(super) async fn read(overflow: &Collection<Document>, name: &str) -> Result<Content> {
    let bytes = parts::read(overflow, name).await?;
    let (anchors, links, json): (Option<String>, &[u8], &str) =
        postcard::from_bytes(&bytes).map_err(damaged)?;
    let (records, notes) = serde_json::from_str(json)?;
    Ok(Content {
        anchors: anchors.map(Anchors::from_packed),
        links: Links::from_packed(links.into()),
        records,
        notes,
    })
}

fn damaged(error: postcard::Error) -> StoreError {
    StoreError::Damaged(error.to_string())
}
