//! Looking at a stored crawl from outside, and dropping it.

use futures_util::stream::BoxStream;
use jiff::Timestamp;
use serde::Serialize;

use super::ledger::Ledger;
use super::record::{Record, Run};
use super::{Phase, QueueError, Result, Shortfall, Tally, WorkerStatus};
use crate::link::SkipCounts;
use crate::store::{self, CrawlName, RunId, Store, StoreError};

/// Where a crawl stands.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CrawlStatus {
    /// The crawl's name.
    pub name: CrawlName,
    /// The latest run's first start URL.
    pub start: String,
    /// URLs that wait for their visit, or are being visited.
    pub queue: u64,
    /// URLs that the latest run has visited.
    pub visited: u64,
    /// The processes at work on it now.
    pub workers: Vec<WorkerStatus>,
    /// The last few runs, the latest first.
    pub runs: Vec<RunStatus>,
}

/// Where one run stands.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RunStatus {
    /// Counts the crawl's runs from 1.
    pub number: u64,
    /// How far it has come.
    pub phase: Phase,
    /// When it began.
    pub started: Timestamp,
    /// When it closed.
    pub ended: Option<Timestamp>,
    /// Its visits.
    #[serde(flatten)]
    pub tally: Tally,
    /// The distinct URLs that it did not request, by reason. They are counted when it ends.
    pub skipped: SkipCounts,
    /// Why it does not cover everything.
    pub incomplete: Vec<Shortfall>,
}

impl RunStatus {
    fn of(run: &Run) -> Self {
        let Run { number, phase, started, ended, tally, .. } = *run;
        Self {
            number,
            phase,
            started,
            ended,
            tally,
            skipped: run.skipped.clone(),
            incomplete: run.all_shortfalls(),
        }
    }
}

impl Store {
    /// Where a crawl stands, also while it runs. `None` if there is no such crawl.
    pub async fn status(&self, name: &CrawlName) -> Result<Option<CrawlStatus>> {
        let Some(Record { start, mut runs, .. }) = (Ledger { store: self, name }).read().await?
        else {
            return Ok(None);
        };
        let (mut queue, mut workers) = (0, Vec::new());
        if let Some(run) = runs.first_mut().filter(|run| run.phase != Phase::Closed) {
            let now = self.backend().now().await?;
            workers.extend(run.workers.drain(..).filter(|worker| worker.is_alive(now)));
            queue = self.backend().queue_size(name, run.id).await?.entries;
            run.tally = Tally::of(self.backend().count(name, run.id).await?);
        }
        let visited = runs.first().map_or(0, |run| run.tally.visited);
        let runs = runs.iter().map(RunStatus::of).collect();
        Ok(Some(CrawlStatus { name: name.clone(), start, queue, visited, workers, runs }))
    }

    /// A crawl's records as its last run left them: each event once and by date, and then all others
    /// by page. Each has the `page` on which it was found. `None` if there is no such crawl.
    pub async fn export(
        &self,
        name: &CrawlName,
    ) -> store::Result<Option<BoxStream<'_, store::Result<serde_json::Value>>>> {
        Ok(self.backend().load_state(name).await?.map(|_| self.backend().records(name)))
    }

    /// The first start URL of a crawl's latest run. `None` if there is no such crawl.
    pub(crate) async fn get_start_url(&self, name: &CrawlName) -> store::Result<Option<String>> {
        Ok(Ledger { store: self, name }.read().await?.map(|record| record.start))
    }

    /// The run from which on a crawl's visits are current. `None` if it has had no run.
    pub(crate) async fn floor(&self, name: &CrawlName) -> store::Result<Option<RunId>> {
        let record = Ledger { store: self, name }.read().await?;
        Ok(record.and_then(|record| record.runs.first().map(Run::floor)))
    }

    /// Drops a crawl's collections and nothing else, and returns their names.
    ///
    /// Unless forced, it refuses while a worker is at the crawl.
    pub async fn reset(&self, name: &CrawlName, force: bool) -> Result<Vec<String>> {
        let now = self.backend().now().await?;
        // With its run gone first, no worker takes the emptied queue for the end of the site.
        let end_runs = |record: &mut Record| {
            let mut workers = record.runs.iter().flat_map(|run| &run.workers);
            match workers.find(|worker| !force && worker.is_alive(now)) {
                Some(worker) => {
                    Err(QueueError::InUse { name: name.clone(), worker: worker.clone() })
                }
                None => Ok(std::mem::take(&mut record.runs)),
            }
        };
        match (Ledger { store: self, name }).update(end_runs).await {
            Err(StoreError::Damaged(_)) if force => {}
            ended => drop(ended??),
        }
        Ok(self.backend().remove(name).await?)
    }
}
