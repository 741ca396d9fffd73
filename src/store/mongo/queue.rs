//! Moving entries: into the queue, to a worker, and out again.

use std::sync::atomic::Ordering;

use bson::doc;
use futures_util::TryStreamExt;
use jiff::Timestamp;

use super::documents::{EntryDocument, entry_id};
use super::{Mongo, QUEUE, URLS_PER_FILTER, in_shares, writes};
use crate::store::{CrawlName, Entry, Lease, NewEntry, Result};

impl Mongo {
    pub(super) async fn enqueue(
        &self,
        crawl: &CrawlName,
        lease: Lease,
        found: &[NewEntry],
    ) -> Result<Vec<bool>> {
        let orders = self.next_order(found.len())..;
        let entries: Vec<_> = found
            .iter()
            .zip(orders)
            .map(|(new, order)| EntryDocument::new(new, lease, order))
            .collect();
        let queue = self.collection(crawl, QUEUE);
        Ok(in_shares(&entries, |entries| writes::insert_new(&queue, entries)).await?.concat())
    }

    /// The first of `count` places at the end of the queue. The clock merges several workers' entries.
    fn next_order(&self, count: usize) -> i64 {
        self.last_order.fetch_max(Timestamp::now().as_microsecond(), Ordering::Relaxed);
        self.last_order.fetch_add(count as i64, Ordering::Relaxed)
    }

    pub(super) async fn lease(
        &self,
        crawl: &CrawlName,
        lease: Lease,
        wave: u32,
        hosts: Vec<String>,
        limit: usize,
    ) -> Result<Vec<Entry>> {
        let queue = self.collection::<Entry>(crawl, QUEUE);
        let free =
            doc! { "run": lease.run.0, "wave": wave, "host": { "$in": hosts }, "lease": null };
        let order = doc! { "host": 1, "order": 1 };
        let mut claimed = Vec::new();
        while claimed.len() < limit {
            let wanted = (limit - claimed.len()).min(URLS_PER_FILTER);
            let seen = queue
                .find(free.clone())
                .sort(order.clone())
                .limit(wanted as i64)
                .batch_size(wanted as u32)
                .await?;
            let mut seen: Vec<_> = seen.try_collect().await?;
            let is_last = seen.len() < wanted;
            if !seen.is_empty() {
                let ids = doc! { "$in": seen.iter().map(|entry| entry_id(lease.run, entry)).collect::<Vec<_>>() };
                let taken = queue
                    .update_many(
                        doc! { "_id": &ids, "lease": null },
                        doc! { "$set": { "lease": lease.holder } },
                    )
                    .await?;
                // Another worker came between the two steps, and got some.
                if taken.modified_count < seen.len() as u64 {
                    seen = queue
                        .find(doc! { "_id": ids, "lease": lease.holder })
                        .sort(order.clone())
                        .await?
                        .try_collect()
                        .await?;
                }
            }
            claimed.extend(seen);
            if is_last {
                break;
            }
        }
        Ok(claimed)
    }

    pub(super) async fn dequeue(
        &self,
        crawl: &CrawlName,
        lease: Lease,
        finished: &[Entry],
    ) -> Result<()> {
        let ids: Vec<_> = finished.iter().map(|entry| entry_id(lease.run, entry)).collect();
        let held = doc! { "_id": { "$in": ids }, "lease": lease.holder };
        self.plain(crawl, QUEUE).delete_many(held).await?;
        Ok(())
    }
}
