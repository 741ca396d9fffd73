//! Writing and finding visits, with the content that has overflowed from some.

use std::sync::Arc;

use bson::raw::CStr;
use bson::{Document, RawDocumentBuf, rawdoc};
use futures_util::stream::{BoxStream, StreamExt, TryStreamExt};

use super::documents::{VisitDocument, get_visit_keys};
use super::writes::{self, Replacement};
use super::{Mongo, OVERFLOW, VISITED, overflow, parts};
use crate::store::{CrawlName, Result, Visit};

impl Mongo {
    pub(super) fn find_visits(
        &self,
        crawl: &CrawlName,
        filter: Document,
        projection: Document,
    ) -> BoxStream<'static, Result<Visit>> {
        let parts = Arc::new(self.collection(crawl, OVERFLOW));
        let complete = move |document: VisitDocument| {
            let parts = parts.clone();
            async move {
                let content = match &document.overflow {
                    Some(name) => Some(overflow::read(&parts, name).await?),
                    None => None,
                };
                Ok(document.into_visit(content))
            }
        };
        self.find(crawl, VISITED, filter, projection).and_then(complete).boxed()
    }

    pub(super) async fn record(&self, crawl: &CrawlName, visits: &[Visit]) -> Result<()> {
        let mut documents = Vec::with_capacity(visits.len());
        for visit in visits {
            let document = match VisitDocument::encode(visit, None) {
                Ok(document) if document.as_bytes().len() <= parts::PART_SIZE => document,
                // Too large, or with a record that BSON cannot hold, such as a number past 2^63.
                _ => VisitDocument::encode(
                    visit,
                    Some(overflow::write(&self.collection(crawl, OVERFLOW), visit).await?),
                )?,
            };
            documents.push((visit, document));
        }
        // An insert costs the server a third of an upsert.
        let (firsts, mut others): (Vec<_>, Vec<_>) =
            documents.into_iter().partition(|(visit, _)| visit.is_first);
        let new: Vec<_> = firsts.iter().map(|(_, document)| document).collect();
        let inserted = writes::insert_new(&self.collection(crawl, VISITED), &new).await?;
        others.extend(
            firsts.into_iter().zip(inserted).filter_map(|(first, is_in)| (!is_in).then_some(first)),
        );
        let replacements = others.into_iter().map(|(visit, document)| {
            let stamp = rawdoc! { "$not": { "$gte": visit.stamp() } };
            let outdated = rawdoc! { "_id": visit.url.as_str(), "stamp": stamp };
            Ok(Replacement { outdated, update: build_update(document)?.into() })
        });
        writes::upsert(&self.plain(crawl, VISITED), replacements.collect::<Result<_>>()?).await
    }
}

/// Sets the fields of `document`, and unsets our others. An application's stay.
fn build_update(document: RawDocumentBuf) -> Result<RawDocumentBuf> {
    let keys = document.iter_elements().map(|element| Ok(element?.key().as_str()));
    let (keys, mut absent) = (keys.collect::<Result<Vec<_>>>()?, RawDocumentBuf::new());
    for &key in get_visit_keys().iter().filter(|key| !keys.contains(key)) {
        absent.append(<&CStr>::try_from(key)?, true);
    }
    Ok(rawdoc! { "$set": document, "$unset": absent })
}
