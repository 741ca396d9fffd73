//! Cancellation, and the time that each step of stopping gets, however large the crawl or slow the store.

use std::sync::OnceLock;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

/// A step of stopping, with the milliseconds after the cancellation at which it is cut short.
#[derive(Clone, Copy)]
pub(crate) enum Step {
    /// Storing what is finished, and leaving the run.
    Leave = 600,
    Count = 800,
    ReadAnchors = 1000,
    ReadLinks = 1400,
    Last = 1600,
}

pub(crate) struct Grace {
    token: CancellationToken,
    noticed: OnceLock<Instant>,
}

impl Grace {
    pub fn new(token: CancellationToken) -> Self {
        Self { token, noticed: OnceLock::new() }
    }

    pub fn token(&self) -> &CancellationToken {
        &self.token
    }

    /// Runs `work` to its end, unless a cancellation leaves no more time for `step`.
    pub async fn allow<T>(&self, step: Step, work: impl Future<Output = T>) -> Option<T> {
        let expiry = async {
            self.token.cancelled().await;
            let noticed = *self.noticed.get_or_init(Instant::now);
            sleep_until(noticed + Duration::from_millis(step as u64)).await;
        };
        tokio::select! {
            biased;
            () = expiry => None,
            result = work => Some(result),
        }
    }
}
