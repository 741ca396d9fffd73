//! What runs have come to, such as their reports. Of each kind, the last two are kept.

use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{CrawlName, Patience, Result, ResultKey, RunId, Store};

/// One kind of result of one crawl, as one of its runs sees it.
pub(crate) struct Archive<T> {
    store: Store,
    crawl: CrawlName,
    key: ResultKey,
    /// The runs between this one and ours were given up, and no one has seen their results.
    follows: RunId,
    of: PhantomData<fn(T) -> T>,
}

/// What an archive has for a run.
pub(crate) enum Archived<T> {
    /// Its own result. One who comes too late for that gets a later run's.
    Done(T),
    /// The last result before it.
    Earlier(T),
    Nothing,
}

impl<T> Archive<T> {
    pub fn new(store: &Store, crawl: &CrawlName, key: ResultKey, follows: RunId) -> Self {
        Self { store: store.clone(), crawl: crawl.clone(), key, follows, of: PhantomData }
    }
}

impl<T: Serialize + DeserializeOwned> Archive<T> {
    /// The last result of a kind, whichever run it is of.
    pub async fn latest(store: &Store, crawl: &CrawlName, kind: &'static str) -> Result<Option<T>> {
        let run = RunId(i64::MAX);
        Ok(match Self::new(store, crawl, ResultKey { kind, run }, run).look_up().await? {
            Archived::Done(result) | Archived::Earlier(result) => Some(result),
            Archived::Nothing => None,
        })
    }

    pub async fn look_up(&self) -> Result<Archived<T>> {
        loop {
            let runs = self.runs().await?;
            let done = runs.iter().copied().find(|&run| run >= self.key.run);
            let Some(run) = done.or(self.earlier(&runs)) else { return Ok(Archived::Nothing) };
            let load =
                || self.store.backend().load_result(&self.crawl, ResultKey { run, ..self.key });
            // It may have been dropped since.
            if let Some(bytes) = Patience::retry(load).await? {
                let result = serde_json::from_slice(&bytes)?;
                return Ok(if done.is_some() {
                    Archived::Done(result)
                } else {
                    Archived::Earlier(result)
                });
            }
        }
    }

    /// Returns false if the run has a result already, which then stands.
    pub async fn keep(&self, result: &T) -> Result<bool> {
        let (backend, runs) = (self.store.backend(), self.runs().await?);
        // The earlier one stays for any of its workers that has yet to read it, and in case this
        // run is given up.
        for &run in
            runs.iter().filter(|&&run| run < self.key.run && Some(run) != self.earlier(&runs))
        {
            Patience::retry(|| backend.drop_result(&self.crawl, ResultKey { run, ..self.key }))
                .await?;
        }
        let save = || async {
            backend.save_result(&self.crawl, self.key, serde_json::to_vec(result)?).await
        };
        Patience::retry(save).await
    }

    fn earlier(&self, runs: &[RunId]) -> Option<RunId> {
        runs.iter().copied().rfind(|&run| run <= self.follows)
    }

    async fn runs(&self) -> Result<Vec<RunId>> {
        Patience::retry(|| self.store.backend().result_runs(&self.crawl, self.key.kind)).await
    }
}
