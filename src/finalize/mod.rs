//! Ends a run: health check, publication, notification and close, in that order.
//!
//! The `assessment` collects `stats` for each start URL, lets `health` judge them, and stores the
//! result with the run. `retention` finds what a narrower run must keep. Only then
//! are records updated, results written and old visits pruned.

mod assessment;
mod health;
mod retention;
mod start_index;
mod stats;

use std::fmt;

use crate::audit::{Report, load_report};
use crate::notify::{Notifier, NotifyError};
use crate::queue::Terms;
use crate::store::Patience;
use crate::traverse::{Error, RunContext, Step, Summary, Traverser};
use assessment::Assessment;

/// A run that has come to its end, or that this worker has left because it was cancelled.
///
/// Its health has been checked: see [`Summary::is_degraded`]. Call [`publish`](Self::publish), or take
/// its results and then [`close`](Self::close) it. If the program stops before that, the next start
/// comes back to this point, so no result is lost.
#[must_use = "the run stays open until this is closed"]
pub struct Ending {
    pub(crate) context: RunContext,
    /// `None` if the run was interrupted.
    assessment: Option<Assessment>,
}

/// What came of [`Ending::publish`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Publication {
    /// The run's summary.
    pub summary: Summary,
    /// Why a notice was not delivered. That does not keep the run open.
    pub notify_error: Option<NotifyError>,
}

impl Ending {
    /// Works on a run until it ends or is cancelled. `None` if `terms` give no run.
    pub(crate) async fn complete_run(
        traverser: &Traverser,
        terms: &Terms,
    ) -> Result<Option<Self>, Error> {
        let Some(mut context) = traverser.work_on_run(terms).await? else { return Ok(None) };
        let mut assessment = None;
        if !context.summary.is_interrupted() {
            let assess = Box::pin(Assessment::assess_run(&mut context));
            assessment = traverser.grace().allow(Step::Count, assess).await.transpose()?;
        }
        if assessment.is_none() {
            context.interrupt();
        }
        Ok(Some(Self { context, assessment }))
    }

    /// The same, if there is a run to work on. Where there is none, it costs one read of the store.
    pub(crate) async fn complete_due_run(
        traverser: &Traverser,
        terms: &Terms,
    ) -> Result<Option<Self>, Error> {
        match traverser.has_work(terms).await? {
            true => Self::complete_run(traverser, terms).await,
            false => Ok(None),
        }
    }

    /// What came of the run.
    pub fn summary(&self) -> &Summary {
        &self.context.summary
    }

    /// The traverser whose run this is.
    pub fn traverser(&self) -> &Traverser {
        self.context.traverser()
    }

    /// The run's report, which is the same for each of its workers. After an interruption it has
    /// what was found so far.
    pub async fn report(&mut self) -> Result<Report, Error> {
        let traverser = self.traverser().clone();
        let report = traverser.grace().allow(Step::Last, load_report(&mut self.context)).await;
        report.ok_or(Error::Cancelled)?
    }

    /// Runs `write` if the run [has results](Summary::has_results), posts the notice, and closes the
    /// run. If `write` fails, the run stays open.
    ///
    /// With a `report`, the notice is an audit's, and otherwise a crawl's.
    pub async fn publish<E: From<Error>>(
        self,
        write: impl Future<Output = Result<(), E>>,
        notifier: &Notifier,
        report: Option<&Report>,
    ) -> Result<Publication, E> {
        if self.summary().has_results() {
            write.await?;
        }
        let notify_error = match notifier.post_notice(&self.context, report).await {
            Err(NotifyError::Store(error)) => return Err(Error::Store(error).into()),
            result => result.err(),
        };
        Ok(Publication { summary: self.close().await?, notify_error })
    }

    /// Closes the run, unless it was interrupted or another worker has closed it.
    pub async fn close(self) -> Result<Summary, Error> {
        let Self { context, assessment } = self;
        if let Some(assessment) = assessment.filter(|_| context.is_leader()) {
            let prune = Patience::retry(|| assessment.remove_gone_visits(&context));
            context.traverser().grace().allow(Step::Last, prune).await.transpose()?;
        }
        context.close().await
    }
}

impl fmt::Debug for Ending {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Ending").field("summary", self.summary()).finish_non_exhaustive()
    }
}
