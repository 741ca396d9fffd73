//! Decides whether a run has seen the site behind one start URL. No I/O.

use crate::gather::RecordLosses;
use crate::link::{Problem, Reason};
use crate::queue::HealthIssue;

/// Fewer pages or records than this are normal change, whatever their share.
const MIN_LOSS_COUNT: u64 = 3;

/// The same for losses that are common on healthy sites.
const MIN_LARGE_LOSS_COUNT: u64 = 10;

/// What a run has seen of the site behind one start URL.
#[derive(Debug, Default)]
pub(super) struct RunStats {
    /// The problem of the page at which the start URL's redirects end.
    pub home_problem: Option<Problem>,
    /// The problem of a page that showed content during the run, and no longer does at its end.
    pub recheck_problem: Option<Problem>,
    pub lacks_page: bool,
    pub has_credentials: bool,
    /// Pages that show content, besides the start page.
    pub content_count: u64,
    /// Those of them that differed before, and now all have one short text.
    pub identical_count: u64,
    /// Pages that showed content in the last healthy run, by what they show now.
    pub regressions: Regressions,
    pub events: RecordStats,
    pub records: RecordStats,
}

#[derive(Debug, Default)]
pub(super) struct Regressions {
    pub login_walls: u64,
    pub challenges: u64,
    pub placeholders: u64,
    pub script_shells: u64,
    /// 404 and 410.
    pub gone: u64,
    pub other_failures: u64,
}

/// The records of one kind from the pages that still answer.
#[derive(Debug, Default)]
pub(super) struct RecordStats {
    pub stored: u64,
    pub removed: u64,
    /// Those of the removed whose page has no record of their kind left.
    pub vanished: u64,
    pub added: u64,
}

/// The kind of cause, and the evidence.
pub(super) type Degradation = (HealthIssue, String);

impl Regressions {
    pub fn add_problem(&mut self, reason: Reason, is_gone: bool) {
        *match get_issue(reason) {
            HealthIssue::LoginWall => &mut self.login_walls,
            HealthIssue::Challenge => &mut self.challenges,
            HealthIssue::Placeholder => &mut self.placeholders,
            HealthIssue::ScriptShell => &mut self.script_shells,
            _ if is_gone => &mut self.gone,
            _ => &mut self.other_failures,
        } += 1;
    }

    fn count_all(&self) -> u64 {
        self.login_walls
            + self.challenges
            + self.placeholders
            + self.script_shells
            + self.gone
            + self.other_failures
    }
}

impl RecordStats {
    pub fn add_page(&mut self, page: RecordLosses) {
        self.stored += u64::from(page.stored);
        self.removed += u64::from(page.removed);
        self.vanished += u64::from(if page.has_current { 0 } else { page.removed });
        self.added += u64::from(page.added);
    }

    fn has_collapsed(&self) -> bool {
        let Self { stored, removed, vanished, added } = *self;
        let net_loss = removed.saturating_sub(added);
        // Pages without any record left have lost their markup, unless new records make up for them.
        let has_lost_markup = net_loss * 2 >= vanished
            && (vanished >= 2 && vanished == stored
                || vanished >= MIN_LOSS_COUNT && vanished * 2 > stored
                || vanished >= MIN_LARGE_LOSS_COUNT && vanished * 3 >= stored);
        has_lost_markup || net_loss >= MIN_LARGE_LOSS_COUNT && net_loss * 10 >= stored * 9
    }
}

/// `None` if the run is healthy. A lower page count alone never degrades it.
pub(super) fn assess_run_health(stats: &RunStats) -> Option<Degradation> {
    let rules = [assess_start, assess_pages, assess_recheck, assess_records];
    rules.iter().find_map(|assess| assess(stats))
}

fn assess_start(stats: &RunStats) -> Option<Degradation> {
    match &stats.home_problem {
        Some(problem) => Some((get_issue(problem.reason), problem.message.clone())),
        None => stats.lacks_page.then(|| (HealthIssue::NoPage, "no page was read".into())),
    }
}

fn assess_pages(stats: &RunStats) -> Option<Degradation> {
    let Regressions { login_walls, challenges, placeholders, script_shells, gone, other_failures } =
        stats.regressions;
    let page_count = stats.content_count + stats.regressions.count_all();
    let exceeds = |count: u64, min_count: u64, percent: u64| {
        count >= min_count && count * 100 >= page_count * percent
    };
    let is_wall = |count| exceeds(count, MIN_LOSS_COUNT, 25);
    let (issue, count, state) = match () {
        // The members' area behind an expired session may be a small part of the site.
        () if is_wall(login_walls) || stats.has_credentials && login_walls >= 2 => {
            (HealthIssue::LoginWall, login_walls, "show a login wall")
        }
        () if is_wall(challenges) => (HealthIssue::Challenge, challenges, "show a bot challenge"),
        () if is_wall(placeholders) => {
            (HealthIssue::Placeholder, placeholders, "show a placeholder or nothing")
        }
        () if is_wall(script_shells) => {
            (HealthIssue::ScriptShell, script_shells, "are empty shells for scripts")
        }
        () if exceeds(stats.identical_count, MIN_LOSS_COUNT, 50) => {
            (HealthIssue::Placeholder, stats.identical_count, "all have the same text")
        }
        () if exceeds(other_failures, MIN_LOSS_COUNT, 50) => {
            (HealthIssue::MassFailure, other_failures, "fail")
        }
        () if exceeds(gone + other_failures, MIN_LARGE_LOSS_COUNT, 90) => {
            (HealthIssue::MassFailure, gone + other_failures, "fail")
        }
        () => return None,
    };
    Some((issue, format!("{count} of {page_count} pages had content before, and now {state}")))
}

fn assess_recheck(stats: &RunStats) -> Option<Degradation> {
    let Problem { reason, message, .. } = stats.recheck_problem.as_ref()?;
    Some((
        get_issue(*reason),
        format!("a page that had content during the run failed at its end: {message}"),
    ))
}

fn assess_records(stats: &RunStats) -> Option<Degradation> {
    let kinds = [(&stats.events, "upcoming events"), (&stats.records, "records")];
    let (RecordStats { stored, removed, .. }, noun) =
        kinds.into_iter().find(|(kind, _)| kind.has_collapsed())?;
    let message =
        format!("{removed} of {stored} {noun} have vanished from pages that still answer");
    Some((HealthIssue::RecordsVanished, message))
}

fn get_issue(reason: Reason) -> HealthIssue {
    match reason {
        Reason::LoginRequired => HealthIssue::LoginWall,
        Reason::BotChallenge => HealthIssue::Challenge,
        Reason::Maintenance => HealthIssue::Placeholder,
        Reason::ScriptShell => HealthIssue::ScriptShell,
        _ => HealthIssue::MassFailure,
    }
}

#[cfg(test)]
mod tests {
    use super::HealthIssue::*;
    use super::*;

    fn get_cause(stats: &RunStats) -> Option<HealthIssue> {
        assess_run_health(stats).map(|(cause, _)| cause)
    }

    #[test]
    fn regressions_degrade_a_run_by_count_and_share() {
        for (reason, is_gone, count, content_count, has_credentials, expected) in [
            (Reason::LoginRequired, false, 10, 30, false, Some(LoginWall)),
            (Reason::LoginRequired, false, 9, 31, false, None),
            (Reason::LoginRequired, false, 2, 1, false, None),
            (Reason::LoginRequired, false, 2, 500, true, Some(LoginWall)),
            (Reason::LoginRequired, false, 1, 5, true, None),
            (Reason::BotChallenge, false, 3, 5, false, Some(Challenge)),
            (Reason::Maintenance, false, 3, 5, false, Some(Placeholder)),
            (Reason::ScriptShell, false, 3, 5, false, Some(ScriptShell)),
            (Reason::HttpStatus, false, 20, 20, false, Some(MassFailure)),
            (Reason::Timeout, false, 19, 21, false, None),
            (Reason::HttpStatus, true, 30, 10, false, None),
            (Reason::HttpStatus, true, 9, 1, false, None),
            (Reason::HttpStatus, true, 40, 1, false, Some(MassFailure)),
        ] {
            let mut stats = RunStats { content_count, has_credentials, ..RunStats::default() };
            (0..count).for_each(|_| stats.regressions.add_problem(reason, is_gone));
            assert_eq!(get_cause(&stats), expected, "{count} {reason} beside {content_count}");
        }
    }

    #[test]
    fn vanished_records_degrade_a_run_and_normal_change_does_not() {
        for (stored, removed, vanished, added, is_degraded) in [
            (40, 40, 40, 0, true),
            (40, 14, 14, 0, true),
            (5, 3, 3, 0, true),
            (2, 2, 2, 0, true),
            (40, 38, 0, 1, true),
            (3, 1, 1, 0, false),
            (1, 1, 1, 0, false),
            (40, 13, 13, 0, false),
            (40, 25, 0, 0, false),
            (40, 40, 40, 30, false),
            (0, 0, 0, 0, false),
        ] {
            let events = RecordStats { stored, removed, vanished, added };
            let stats = RunStats { events, ..RunStats::default() };
            assert_eq!(get_cause(&stats), is_degraded.then_some(RecordsVanished), "{stats:?}");
        }
    }

    #[test]
    fn the_start_page_and_the_recheck_each_degrade_a_run_alone() {
        let problem = |reason| Some(Problem::new(reason, ""));
        for (stats, expected) in [
            (RunStats::default(), None),
            (RunStats { lacks_page: true, ..RunStats::default() }, Some(NoPage)),
            (
                RunStats {
                    home_problem: problem(Reason::ScriptShell),
                    lacks_page: true,
                    ..RunStats::default()
                },
                Some(ScriptShell),
            ),
            (
                RunStats { recheck_problem: problem(Reason::Connection), ..RunStats::default() },
                Some(MassFailure),
            ),
        ] {
            assert_eq!(get_cause(&stats), expected, "{stats:?}");
        }
    }
}
