//! What a traverser tells its subscribers, and what it returns.

use std::time::Duration;

use jiff::Timestamp;

use crate::gather::Harvest;
use crate::inspect::InspectError;
use crate::link::{SkipCounts, SkipReason, Trap};
use crate::queue::{Phase, Shortfall, Tally};
use crate::store::{CrawlName, RunId, Visit};

/// Something that happened in this worker's part of a run. `from` is the page that links to `url`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are explained with their events")]
pub enum Event<'a> {
    /// An unfinished run is taken up: alone, or together with workers that are at it (`shared`).
    Resumed { run: u64, shared: bool },
    /// robots.txt asks for `delay` between requests to the site of `url`.
    CrawlDelay { url: &'a str, delay: Duration },
    /// A URL is taken from the queue, to be requested and inspected.
    Inspect { from: Option<&'a str>, url: &'a str },
    /// A URL's final result for this run has been stored.
    Visited(&'a Visit),
    /// A link is not requested. Once for each URL, which another link may still bring into the run.
    Skipped { from: &'a str, url: &'a str, reason: SkipReason },
    /// A link is neither http nor https. Once for each URL.
    UnsupportedProtocol { from: &'a str, url: &'a str },
    /// A link leads out of the site, and is skipped. Once for each URL.
    DifferentHostname { from: &'a str, url: &'a str },
    /// A URL is inside its last-check window, and this earlier visit stands.
    AlreadyChecked(&'a Visit),
    /// The queue had no room for `dropped` links of a page.
    QueueFull { from: &'a str, dropped: u64 },
    /// The run's budget is used up, with URLs still in the queue.
    MaxTotalLinks { limit: u64 },
    /// An inspector failed or panicked on a page. A link that fails is no error, but a [`Visit`].
    Error { url: &'a str, inspector: &'a str, error: &'a InspectError },
    /// Work has been stored. The counts are as this worker knows them.
    Progress { phase: Phase, visited: u64, queued: u64 },
    /// The run is over, or this worker has been cancelled.
    Finished(&'a Summary),
    /// A schedule has nothing to do until its next run is due.
    Waiting { until: Timestamp },
}

type Subscriber = Box<dyn Fn(Event<'_>) + Send + Sync>;

#[derive(Default)]
pub(super) struct Subscribers(pub Vec<Subscriber>);

impl Subscribers {
    pub fn emit(&self, event: Event<'_>) {
        self.0.iter().for_each(|subscriber| subscriber(event));
    }

    pub fn emit_skipped(&self, from: &str, url: &str, reason: SkipReason) {
        match reason {
            SkipReason::Scheme => self.emit(Event::UnsupportedProtocol { from, url }),
            SkipReason::OffSite => self.emit(Event::DifferentHostname { from, url }),
            _ => {}
        }
        self.emit(Event::Skipped { from, url, reason });
    }
}

/// What came of a run, across all its workers and resumes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The crawl's name.
    pub name: CrawlName,
    /// Counts the crawl's runs from 1.
    pub run: u64,
    /// The run's visits.
    pub tally: Tally,
    /// Why it did not cover everything. Empty if it did.
    pub incomplete: Vec<Shortfall>,
    /// The distinct URLs that it did not request, by reason.
    pub skipped: SkipCounts,
    /// The stored URLs outside its scope, which stay with their records. [`Settings::prune`](crate::Settings::prune) removes them.
    pub retained: u64,
    /// The first 100 endless URL patterns that it cut.
    pub traps: Vec<Trap>,
    /// What the inspectors' records come to. `None` without inspectors, and when the run was
    /// interrupted or could not open the site.
    pub harvest: Option<Harvest>,
    /// How long this worker was at it.
    pub elapsed: Duration,
    pub(crate) id: RunId,
    pub(crate) follows: RunId,
    /// In whole seconds, as findings and events are dated.
    pub(crate) started: Timestamp,
    /// It ended, and is healthy for at least one start URL.
    pub(crate) has_results: bool,
    /// The run before it was degraded.
    pub(crate) follows_degraded: bool,
}

impl Summary {
    /// Whether the run reached everything in its scope.
    pub fn is_complete(&self) -> bool {
        self.incomplete.is_empty()
    }

    /// Whether the run failed to see the site of any start URL. It is then not complete, and keeps
    /// the stored records and findings of that site as they were.
    pub fn is_degraded(&self) -> bool {
        self.get_degradations().next().is_some()
    }

    /// Those of [`incomplete`](Self::incomplete) that make the run degraded.
    pub fn get_degradations(&self) -> impl Iterator<Item = &Shortfall> {
        self.incomplete.iter().filter(|shortfall| shortfall.get_degraded_start().is_some())
    }

    /// Whether its results may replace those of the run before: it was not interrupted, and it saw
    /// the site of at least one start URL.
    pub fn has_results(&self) -> bool {
        self.has_results && !self.is_interrupted()
    }

    /// Why nothing opened, if nothing did.
    pub fn unreached(&self) -> Option<&Shortfall> {
        let mut failures = self
            .incomplete
            .iter()
            .filter(|shortfall| matches!(shortfall, Shortfall::StartFailed { .. }));
        failures.next().filter(|_| self.tally.ok + self.tally.warning == 0)
    }

    /// Whether it was stopped before its end.
    pub fn is_interrupted(&self) -> bool {
        self.incomplete.contains(&Shortfall::Interrupted)
    }
}
