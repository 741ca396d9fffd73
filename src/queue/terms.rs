//! Which run a worker is willing to work on, and when it may begin one.

use jiff::{SignedDuration, Timestamp};

use super::ledger::Ledger;
use super::record::{Phase, Record, Run};
use super::{QueueError, Result};
use crate::store::{CrawlName, Patience, Store, StoreError};

/// The pages of a run are stale after this long without a worker, and at this age.
const MAX_IDLE_TIME: SignedDuration = SignedDuration::from_hours(24);
const MAX_AGE: SignedDuration = SignedDuration::from_hours(7 * 24);

/// Format 1 did not record when a run was last active, so only its age counts.
const MAX_FORMAT_1_AGE: SignedDuration = SignedDuration::from_hours(30 * 24);

pub(crate) struct Terms {
    /// Only a run with this digest of its scope is joined.
    pub scope: String,
    /// Only workers with the same limits are joined.
    pub limits: String,
    pub start: String,
    /// The names of the worker's inspectors.
    pub inspectors: Vec<String>,
    /// For a run that visits pages, a digest of its headers, cookies and proxy. An abandoned one is
    /// resumed only with the same, and while its pages are not stale.
    pub identity: Option<String>,
    /// An abandoned run is resumed only if it is younger than this.
    pub resume_within: SignedDuration,
    /// Never take up an unfinished run.
    pub fresh: bool,
    pub begin: Begin,
}

/// When a worker that finds no run to join begins one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Begin {
    Always,
    /// It is on standby: only if the crawl has never had a run.
    First,
    /// A schedule's run is due, unless another worker has moved on from `served`.
    Due {
        served: Timestamp,
        serves: Timestamp,
    },
    /// None is due, but the last must not be left unfinished.
    Replacement,
}

/// How a worker came to its run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Joined {
    Began,
    Resumed,
    /// Other workers are at it.
    Shared,
}

impl Terms {
    pub(super) fn decide(
        &self,
        name: &CrawlName,
        record: &Record,
        now: Timestamp,
    ) -> Result<Option<Joined>> {
        let open = record.runs.first().filter(|run| run.phase != Phase::Closed);
        // What a limit has cut off does not come back under a higher one.
        let suits_limits =
            |run: &Run| run.limits == self.limits || !run.is_out_of_budget() && run.dropped == 0;
        let fitting =
            open.filter(|run| run.scope == self.scope && suits_limits(run) && !self.fresh);
        let worker = open.and_then(|run| run.workers.iter().find(|worker| worker.is_alive(now)));
        let may_begin = match self.begin {
            Begin::Always => true,
            Begin::First => record.runs.is_empty(),
            Begin::Due { served, .. } => record.served == Some(served),
            Begin::Replacement => open.is_some() && worker.is_none(),
        };
        match (fitting, worker) {
            (Some(run), Some(_)) if run.limits == self.limits => Ok(Some(Joined::Shared)),
            (Some(run), None) if self.can_resume(run, now) => Ok(Some(Joined::Resumed)),
            _ if !may_begin => Ok(None),
            (_, Some(worker)) => {
                Err(QueueError::InUse { name: name.clone(), worker: worker.clone() })
            }
            (_, None) => Ok(Some(Joined::Began)),
        }
    }

    /// Whether the pages that the abandoned `run` has visited are what a new run would see.
    fn can_resume(&self, run: &Run, now: Timestamp) -> bool {
        let age = now.duration_since(run.started);
        let is_current = |last_active| {
            run.identity == self.identity
                && age < MAX_AGE
                && now.duration_since(last_active) < MAX_IDLE_TIME
        };
        age < self.resume_within
            && (self.identity.is_none()
                || run.last_active.map_or(age < MAX_FORMAT_1_AGE, is_current))
    }

    /// Whether there is a run to join or begin now. It changes nothing.
    pub async fn have_work(&self, store: &Store, name: &CrawlName) -> Result<bool> {
        let look =
            || async { Ok((Ledger { store, name }.read().await?, store.backend().now().await?)) };
        let (record, now) = Patience::retry(look).await?;
        Ok(self.decide(name, &record.unwrap_or_default(), now)?.is_some())
    }

    /// The time up to which the crawl's schedule is served, and the store's time now. The first
    /// call stores what `origin` makes of that, so that a restart misses no run.
    pub async fn served(
        &self,
        store: &Store,
        name: &CrawlName,
        origin: impl Fn(Timestamp) -> Timestamp,
    ) -> std::result::Result<(Timestamp, Timestamp), StoreError> {
        let ledger = Ledger { store, name };
        Patience::retry(|| async {
            let (record, now) = (ledger.read().await?, store.backend().now().await?);
            if let Some(served) = record.and_then(|record| record.served) {
                return Ok((served, now));
            }
            store.backend().create(name).await?;
            let begin = |record: &mut Record| {
                record.start.clone_from(&self.start);
                *record.served.get_or_insert(origin(now))
            };
            Ok((ledger.update(begin).await?, now))
        })
        .await
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::queue::Tally;
    use crate::queue::worker::Presence;

    const EPOCH: Timestamp = Timestamp::UNIX_EPOCH;

    fn decide(begin: Begin, record: &Record, seconds: i64) -> Option<Joined> {
        let (scope, limits, start, inspectors) = Default::default();
        let (identity, resume_within) = (Some(String::new()), SignedDuration::MAX);
        let terms = Terms {
            scope,
            limits,
            start,
            inspectors,
            identity,
            resume_within,
            fresh: false,
            begin,
        };
        terms
            .decide(&"name".parse().unwrap(), record, EPOCH + SignedDuration::from_secs(seconds))
            .unwrap()
    }

    #[test]
    fn a_silent_workers_run_is_resumed_until_it_is_too_old() {
        let (mut record, presence) = (Record::default(), Presence::new(false));
        record.begin(Tally::default(), EPOCH);
        record.runs[0].admit(presence.status(EPOCH));
        (record.runs[0].identity, record.runs[0].last_active) = (Some(String::new()), Some(EPOCH));
        for begin in [Begin::Always, Begin::Replacement] {
            assert_eq!(
                [19, 20, 86_399, 86_400].map(|seconds| decide(begin, &record, seconds).unwrap()),
                [Joined::Shared, Joined::Resumed, Joined::Resumed, Joined::Began]
            );
        }
        drop(presence);
        assert_eq!(decide(Begin::Always, &record, 0), Some(Joined::Resumed));
    }

    #[test]
    fn an_abandoned_run_is_resumed_only_while_its_pages_are_current() {
        for (identity, last_active_hour, hour, expected) in [
            ("", 70, 72, Joined::Resumed),
            ("", 40, 72, Joined::Began),
            ("", 168, 169, Joined::Began),
            ("other", 0, 1, Joined::Began),
        ] {
            let mut record = Record::default();
            record.begin(Tally::default(), EPOCH);
            record.runs[0].identity = Some(identity.into());
            record.runs[0].last_active = Some(EPOCH + SignedDuration::from_hours(last_active_hour));
            assert_eq!(decide(Begin::Always, &record, hour * 3600), Some(expected), "hour {hour}");
        }
    }

    #[test]
    fn a_due_run_is_begun_only_by_the_first_to_come() {
        let serves = EPOCH + SignedDuration::from_hours(1);
        let due = Begin::Due { served: EPOCH, serves };
        let record = |served| Record { served: Some(served), ..Record::default() };
        assert_eq!(decide(due, &record(EPOCH), 3600), Some(Joined::Began));
        assert_eq!(decide(due, &record(serves), 3600), None);
        assert_eq!(decide(Begin::Replacement, &record(EPOCH), 0), None);
    }

    #[test]
    fn a_run_of_format_1_is_resumed_for_30_days() {
        let mut record = Record::default();
        record.begin(Tally::default(), EPOCH);
        record.runs[0].last_active = None;
        assert_eq!(
            [29, 30].map(|day| decide(Begin::Always, &record, day * 86_400).unwrap()),
            [Joined::Resumed, Joined::Began]
        );
    }
}
