//! What `audit` and `crawl` share: one run or a schedule of them, and the end of each.

use std::time::Duration;

use anyhow::{Result, anyhow};
use futures_util::future::maybe_done;
use webtraverser::{
    CancellationToken, Ending, Notifier, Publication, Report, Summary, Timetable, TraverserBuilder,
};

use super::Exit;
use super::advice::get_degradation_hint;
use super::console::Console;
use super::options::Run;
use super::output::Destination;
use super::signals::cancel_on_signal;

/// A pager may never read on, and must not keep the next run from beginning.
const SLOW_READER: Duration = Duration::from_secs(3);

/// For how long a list goes on being written after Ctrl-C.
const AFTER_CANCEL: Duration = Duration::from_millis(700);

/// Ends when the time for writing is up.
pub async fn out_of_time(cancellation: &CancellationToken) {
    cancellation.cancelled().await;
    tokio::time::sleep(AFTER_CANCEL).await;
}

pub struct Runs {
    pub destination: Destination,
    pub console: Console,
    pub cancellation: CancellationToken,
    pub timetable: Option<Timetable>,
    notifier: Notifier,
}

impl Runs {
    /// Mistakes in the options come to light before a store is made or waited for.
    pub async fn new(
        options: &Run,
        destination: Destination,
        builder: TraverserBuilder,
    ) -> Result<(Self, TraverserBuilder)> {
        let (timetable, notifier) = (options.repeats.timetable()?, options.repeats.notifier()?);
        let builder = options.apply(builder).await?;
        let (console, cancellation) =
            (Console::new(&options.common.presentation.verbosity), cancel_on_signal()?);
        let builder = builder.cancellation(cancellation.clone()).on_event(console.subscriber());
        Ok((Self { destination, console, cancellation, timetable, notifier }, builder))
    }

    /// Gives `conclude` each run as it ends. Under a schedule, one that fails is only reported.
    pub async fn each(
        &self,
        builder: TraverserBuilder,
        mut conclude: impl AsyncFnMut(Ending) -> Result<Exit>,
    ) -> Result<Exit> {
        let Some(timetable) = self.timetable.clone() else {
            let ending = builder.build().await?.traverse().await;
            self.console.end_progress();
            return conclude(ending?).await;
        };
        let mut schedule = builder.schedule(timetable).await?;
        while let Some(ending) = schedule.next_run().await {
            self.console.end_progress();
            if let Err(error) = async { conclude(ending?).await }.await {
                self.console.complain(&error);
            }
        }
        Ok(Exit::Interrupted)
    }

    /// Runs `write`, posts the changes, and only then closes the run: whatever fails before that,
    /// the same command comes back to it. `report` is an audit's.
    pub async fn publish_results(
        &self,
        ending: Ending,
        write: impl Future<Output = Result<()>> + Send + 'static,
        report: Option<&Report>,
    ) -> Result<Summary> {
        let runtime = tokio::runtime::Handle::current();
        let writer = tokio::task::spawn_blocking(move || runtime.block_on(write));
        let mut writing = std::pin::pin!(maybe_done(async { writer.await? }));
        let mut is_written = false;
        let wait_for_output = async {
            if self.destination.is_file() {
                writing.as_mut().await;
            } else {
                tokio::time::timeout(SLOW_READER, writing.as_mut()).await.ok();
            }
            is_written = writing.as_mut().take_output().transpose()?.is_some();
            anyhow::Ok(())
        };
        let publication = match ending.summary().has_results() {
            true => ending.publish(wait_for_output, &self.notifier, report).await,
            // `write` then gives only what shows the state of the run, such as an incomplete report.
            false => {
                wait_for_output.await?;
                ending.publish(async { Ok(()) }, &self.notifier, report).await
            }
        };
        let Publication { summary, notify_error, .. } = publication?;
        notify_error.into_iter().for_each(|error| self.console.complain(&error.into()));
        if !is_written {
            writing.as_mut().await;
            writing.take_output().transpose()?;
        }
        Ok(summary)
    }

    /// Ends a run that was interrupted, or could open no start URL.
    pub fn early_exit(&self, summary: &Summary) -> Result<Option<Exit>> {
        if summary.is_interrupted() {
            self.console.say("Interrupted. Run the same command again to go on.");
            return Ok(Some(Exit::Interrupted));
        }
        summary.unreached().map_or(Ok(None), |_| self.check_health(summary).map(|()| None))
    }

    /// Fails if the run is degraded, and prints each further cause.
    pub fn check_health(&self, summary: &Summary) -> Result<()> {
        let describe = |cause| anyhow!("{cause}{}", get_degradation_hint(cause));
        let mut errors: Vec<_> = summary.get_degradations().map(describe).collect();
        let last = errors.pop().filter(|_| !summary.is_interrupted());
        errors.iter().for_each(|error| self.console.complain(error));
        last.map_or(Ok(()), Err)
    }
}
