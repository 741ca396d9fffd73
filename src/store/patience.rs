//! Rides out a store that is away for a moment, as during a restart or an election.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{Result, StoreError};

/// For how long faults may follow one another. While no server is up at all, the driver does the
/// waiting, and its own limit is final.
const LIMIT: Duration = Duration::from_secs(60);

const PAUSE: Duration = Duration::from_millis(250);

/// One spell of faults. Begin another when work has gone on.
#[derive(Clone, Default)]
pub(crate) struct Patience {
    first_and_last: Option<(Instant, Instant)>,
}

impl Patience {
    /// Pauses before another attempt, or gives the error back if none is worth making.
    pub async fn bear(&mut self, error: StoreError) -> Result<()> {
        let StoreError::Unavailable(cause) = error else { return Err(error) };
        let now = Instant::now();
        let spell = self.first_and_last.filter(|&(_, last)| now - last < LIMIT);
        let first = spell.map_or(now, |(first, _)| first);
        if now - first > LIMIT {
            return Err(StoreError::Lost(cause));
        }
        self.first_and_last = Some((first, now));
        sleep(PAUSE).await;
        Ok(())
    }

    /// Repeats `attempt` for as long as it is worth it.
    pub async fn retry<T, F>(mut attempt: impl FnMut() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let mut patience = Self::default();
        loop {
            match attempt().await {
                Err(error) => patience.bear(error).await?,
                done => return done,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What comes of `error` at every attempt, and after how many seconds.
    async fn give_up(error: fn(String) -> StoreError) -> (StoreError, u64) {
        let began = Instant::now();
        let result = Patience::retry(async || Err::<(), _>(error(String::new()))).await;
        (result.unwrap_err(), began.elapsed().as_secs())
    }

    #[tokio::test(start_paused = true)]
    async fn only_a_passing_fault_is_borne_and_only_for_a_minute() {
        assert!(matches!(give_up(StoreError::Mongo).await, (StoreError::Mongo(_), 0)));
        assert!(matches!(give_up(StoreError::Unavailable).await, (StoreError::Lost(_), 60)));
    }
}
