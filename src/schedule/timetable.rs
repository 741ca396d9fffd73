//! When runs are due. No I/O.

use std::time::Duration;

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Year};
use jiff::Timestamp;
use jiff::tz::TimeZone;

const MAX_PERIOD: Duration = Duration::from_secs(366 * 24 * 60 * 60);

/// How many of a cron expression's times are looked at for its shortest gap.
const TIMES_SAMPLED: usize = 64;

/// When a [`Schedule`](super::Schedule)'s runs are due.
#[derive(Clone, Debug)]
pub struct Timetable {
    /// The shortest time from one run to the next.
    period: Duration,
    cron: Option<Box<(Cron, TimeZone)>>,
}

/// A timetable that cannot be kept.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it all")]
pub enum TimetableError {
    #[error("the time between runs must be more than 0, and at most a year")]
    Period,
    #[error("`{expression}` is not a cron expression such as `0 3 * * *`: {cause}")]
    Cron { expression: String, cause: String },
    #[error("the cron expression `{0}` names a time that never comes")]
    Never(String),
    #[error("`{0}` is not a time zone such as `Europe/Berlin` or `UTC`")]
    TimeZone(String),
}

impl Timetable {
    /// A run at once, and then one each `period`, from start to start.
    pub fn every(period: Duration) -> Result<Self, TimetableError> {
        let is_valid = !period.is_zero() && period <= MAX_PERIOD;
        is_valid.then_some(Self { period, cron: None }).ok_or(TimetableError::Period)
    }

    /// A run at each time that a cron expression names, in an IANA time zone or else the system's.
    pub fn cron(expression: &str, time_zone: Option<&str>) -> Result<Self, TimetableError> {
        let zone = time_zone.map_or_else(
            || Ok(TimeZone::system()),
            |name| TimeZone::get(name).map_err(|_| TimetableError::TimeZone(name.into())),
        )?;
        // As in Vixie cron, `0 2,14 * * *` runs once for each time also when the clocks change.
        let parser =
            CronParser::builder().year(Year::Disallowed).fixed_time_rule(FixedTimeRule::NoWildcard);
        let cron = parser.build().parse(expression).map_err(|cause| TimetableError::Cron {
            expression: expression.into(),
            cause: cause.to_string(),
        })?;
        let times =
            cron.iter_after(Timestamp::now().to_zoned_datetime(zone.clone())).take(TIMES_SAMPLED);
        let times: Vec<_> = times.map(|time| time.timestamp()).collect();
        let gaps = times.windows(2).map(|pair| pair[1].duration_since(pair[0]).unsigned_abs());
        let period = gaps.min().ok_or_else(|| TimetableError::Never(expression.into()))?;
        Ok(Self { period, cron: Some(Box::new((cron, zone))) })
    }

    pub(super) fn period(&self) -> Duration {
        self.period
    }

    /// The time up to which a schedule that is new counts as served.
    pub(super) fn origin(&self, now: Timestamp) -> Timestamp {
        if self.cron.is_some() { now } else { now - self.period }
    }

    pub(super) fn due_after(&self, served: Timestamp) -> Timestamp {
        let Some((cron, zone)) = self.cron.as_deref() else { return served + self.period };
        let next = cron.find_next_occurrence(&served.to_zoned_datetime(zone.clone()), false);
        next.map_or(Timestamp::MAX, |next| next.timestamp())
    }

    /// The time up to which it is served by a run that begins `now`. One run makes up for all that
    /// were missed, and a little lateness does not shift the later ones.
    pub(super) fn served_by(&self, due: Timestamp, now: Timestamp) -> Timestamp {
        if self.cron.is_none() && now < due + self.period / 2 { due } else { now }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn time(text: &str) -> Timestamp {
        format!("2027-{text}Z").parse().unwrap()
    }

    /// When the next is due, if the one after `served` begins at `now`.
    fn next(timetable: &Timetable, served: &str, now: &str) -> Timestamp {
        timetable.due_after(timetable.served_by(timetable.due_after(time(served)), time(now)))
    }

    #[test]
    fn lateness_shifts_nothing_and_one_run_makes_up_for_all_missed() {
        let hourly = Timetable::every(Duration::from_secs(3600)).unwrap();
        assert_eq!(hourly.due_after(hourly.origin(time("01-01T10:20"))), time("01-01T10:20"));
        assert_eq!(next(&hourly, "01-01T10:00", "01-01T11:10"), time("01-01T12:00"));
        assert_eq!(next(&hourly, "01-01T10:00", "01-01T15:55"), time("01-01T16:55"));

        let nightly = Timetable::cron("0 3 * * *", Some("Asia/Tokyo")).unwrap();
        assert_eq!(nightly.due_after(nightly.origin(time("01-01T10:20"))), time("01-01T18:00"));
        assert_eq!(next(&nightly, "01-01T10:00", "01-01T18:00:00.001"), time("01-02T18:00"));
        assert_eq!(next(&nightly, "01-01T10:00", "01-09T17:00"), time("01-09T18:00"));
    }

    #[test]
    fn a_change_of_the_clocks_neither_skips_nor_doubles_a_run() {
        let timetable = Timetable::cron("30 2,14 * * *", Some("Europe/Berlin")).unwrap();
        assert_eq!(timetable.due_after(time("03-27T20:00")), time("03-28T01:00"));
        assert_eq!(timetable.due_after(time("10-30T20:00")), time("10-31T00:30"));
        assert_eq!(timetable.due_after(time("10-31T00:30:00.5")), time("10-31T13:30"));
    }

    #[test]
    fn the_period_is_the_shortest_gap() {
        let period =
            |expression| Timetable::cron(expression, Some("UTC")).unwrap().period().as_secs();
        assert_eq!(["0,5 3 * * *", "@hourly", "*/2 * * * * *"].map(period), [300, 3600, 2]);
    }
}
