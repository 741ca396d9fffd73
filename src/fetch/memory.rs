//! Limits the bytes of large bodies that are processed at once.
//!
//! A page's links, text and tree can take a hundred times the size of its body. A permit belongs
//! to a [`Slot`](super::Slot), whose holder makes no other request, so waiting for one cannot deadlock.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A body up to this size needs no permit.
const EXEMPT_SIZE: usize = 256 << 10;

/// The budget for each `SLOTS_PER_SHARE` of `max_concurrent`. No body counts as more, because the
/// limits on links, trees and records take effect at about this size.
const SHARE_SIZE: usize = 4 << 20;
const SLOTS_PER_SHARE: usize = 6;

#[derive(Clone)]
pub(super) struct BodyBudget(Arc<Semaphore>);

/// One slot's part of a [`BodyBudget`].
pub(super) struct BodyPermit {
    budget: BodyBudget,
    permit: Option<OwnedSemaphorePermit>,
}

impl BodyBudget {
    pub fn new(max_concurrent: usize) -> Self {
        let size = (max_concurrent / SLOTS_PER_SHARE).max(1).saturating_mul(SHARE_SIZE);
        Self(Arc::new(Semaphore::new(size.min(Semaphore::MAX_PERMITS))))
    }

    pub fn create_empty_permit(&self) -> BodyPermit {
        BodyPermit { budget: self.clone(), permit: None }
    }
}

impl BodyPermit {
    /// Releases what it holds, and waits until a body of `size` bytes fits the budget.
    pub async fn reserve_bytes(&mut self, size: usize) {
        self.permit = None;
        if size > EXEMPT_SIZE {
            let permit = self.budget.0.clone().acquire_many_owned(size.min(SHARE_SIZE) as u32);
            self.permit = Some(permit.await.expect("the semaphore is never closed"));
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn only_large_bodies_wait_for_each_other() {
        let budget = BodyBudget::new(SLOTS_PER_SHARE);
        let [mut first, mut second] = [(); 2].map(|()| budget.create_empty_permit());
        assert!(first.reserve_bytes(30 << 20).now_or_never().is_some());
        assert!(second.reserve_bytes(EXEMPT_SIZE).now_or_never().is_some());
        assert!(second.reserve_bytes(EXEMPT_SIZE + 1).now_or_never().is_none());
        assert!(first.reserve_bytes(1 << 20).now_or_never().is_some());
        assert!(second.reserve_bytes(1 << 20).now_or_never().is_some());
    }
}
