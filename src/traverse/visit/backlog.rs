//! Counts the memory in large visits, so that a worker holds few of them at once.

use tokio::sync::watch;

use crate::store::Visit;

/// A backlog with more bytes than this is full.
pub(in crate::traverse) const MAX_BACKLOG_SIZE: usize = 16 << 20;

/// A smaller visit is not counted.
const MIN_COUNTED_SIZE: usize = 64 << 10;

/// The bytes of memory in a set of visits.
#[derive(Default)]
pub(in crate::traverse) struct Backlog(watch::Sender<usize>);

/// One visit's part of a [`Backlog`], until it is dropped.
pub(in crate::traverse) struct BacklogEntry {
    total: watch::Sender<usize>,
    size: usize,
}

impl Backlog {
    pub fn add_visit(&self, visit: &Visit) -> Option<BacklogEntry> {
        let size = visit.estimate_content_size();
        (size >= MIN_COUNTED_SIZE).then(|| {
            self.0.send_modify(|total| *total += size);
            BacklogEntry { total: self.0.clone(), size }
        })
    }

    pub fn is_full(&self) -> bool {
        *self.0.borrow() > MAX_BACKLOG_SIZE
    }

    pub async fn wait_for_capacity(&self) {
        if self.is_full() {
            self.0.subscribe().wait_for(|&total| total <= MAX_BACKLOG_SIZE).await.ok();
        }
    }
}

impl Drop for BacklogEntry {
    fn drop(&mut self) {
        self.total.send_modify(|total| *total -= self.size);
    }
}
