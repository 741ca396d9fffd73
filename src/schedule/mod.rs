//! Runs on a timetable.
//!
//! The crawl's record says up to when its schedule is served, and that moves on in the same write
//! that begins a run. So neither a restart nor a second worker skips a run, or doubles one.

mod timetable;

use std::time::Duration;

use tokio::time::sleep;

use crate::finalize::Ending;
use crate::queue::{Begin, Terms};
use crate::store::RunId;
use crate::traverse::{Error, Event, Traverser, TraverserBuilder};
pub use timetable::{Timetable, TimetableError};

/// The longest pause before a run that has failed is taken up again.
const RETRY_WITHIN: Duration = Duration::from_secs(60);

/// A traverser with a timetable.
///
/// ```no_run
/// use std::time::Duration;
/// use webtraverser::{Timetable, Traverser};
///
/// # #[tokio::main]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let hourly = Timetable::every(Duration::from_secs(3600))?;
/// let mut schedule = Traverser::auditor("example.org").schedule(hourly).await?;
/// while let Some(ending) = schedule.next_run().await {
///     let mut ending = ending?;
///     println!("{} broken", ending.report().await?.summary.broken);
///     ending.close().await?;
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Debug)]
pub struct Schedule {
    traverser: Traverser,
    timetable: Timetable,
    last_run: Option<RunId>,
    is_failing: bool,
}

impl TraverserBuilder {
    /// Like [`build`](Self::build), for runs on a timetable. A last-check window that is left at
    /// its default is then at most half the time between two runs.
    pub async fn schedule(self, timetable: Timetable) -> Result<Schedule, Error> {
        let traverser = self.default_window_at_most(timetable.period() / 2).build().await?;
        let schedule = Schedule { traverser, timetable, last_run: None, is_failing: false };
        // What would fail every run is an error now, and not at three in the morning.
        schedule.traverser.fetcher().await?;
        schedule.appointment().await?;
        Ok(schedule)
    }
}

impl Schedule {
    /// Waits until a run is due, and works on it. A run that is unfinished, or that another worker
    /// begins, is due at once. `None` when it has been cancelled.
    ///
    /// After an error it may be called again, and takes the run up within a minute.
    pub async fn next_run(&mut self) -> Option<Result<Ending, Error>> {
        let next = self.wait_and_work().await.transpose()?;
        let run = next.as_ref().ok().map(|ending| ending.summary().id);
        // The same run again means that the caller could not close it.
        self.is_failing = run.is_none() || run == self.last_run;
        self.last_run = run.or(self.last_run);
        Some(next)
    }

    async fn wait_and_work(&self) -> Result<Option<Ending>, Error> {
        let (traverser, token) = (&self.traverser, self.traverser.grace().token());
        let mut pause = if self.is_failing {
            self.timetable.period().min(RETRY_WITHIN)
        } else {
            Duration::ZERO
        };
        let mut announced = None;
        loop {
            let look = async {
                sleep(pause).await;
                self.appointment().await
            };
            let Some(appointment) = token.run_until_cancelled(look).await else { return Ok(None) };
            let Appointment { begin, due, wait } = appointment?;
            let fresh =
                traverser.settings().fresh && self.last_run.is_none() && announced.is_none();
            if let Some(ending) =
                Ending::complete_due_run(traverser, &Terms { fresh, ..traverser.terms(begin) })
                    .await?
            {
                return Ok(Some(ending));
            }
            if !wait.is_zero() && announced.replace(due) != Some(due) {
                traverser.emit(Event::Waiting { until: due });
            }
            // In short steps, to join others' runs, and since a timer stands still while a machine sleeps.
            pause = wait.min(traverser.settings().interval);
        }
    }

    async fn appointment(&self) -> Result<Appointment, Error> {
        let Self { traverser, timetable, .. } = self;
        let terms = traverser.terms(Begin::Replacement);
        let (served, now) =
            terms.served(traverser.store(), traverser.name(), |now| timetable.origin(now)).await?;
        let due = timetable.due_after(served);
        let begin = match due <= now {
            true => Begin::Due { served, serves: timetable.served_by(due, now) },
            false => Begin::Replacement,
        };
        Ok(Appointment { begin, due, wait: due.duration_since(now).try_into().unwrap_or_default() })
    }
}

/// The next run, by the store's clock.
struct Appointment {
    begin: Begin,
    due: jiff::Timestamp,
    wait: Duration,
}
