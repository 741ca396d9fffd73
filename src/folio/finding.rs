//! From what came of a request to a URL's code. No I/O.

use crate::link::{Outcome, Reason, Verdict};

pub(super) const OK: i16 = 200;
const FAILED: i16 = 0;
const FORBIDDEN_BY_ROBOTS: i16 = -10;
const DELAY_TOO_LONG: i16 = -11;

/// What a result file says of a URL.
#[derive(Debug, PartialEq)]
pub(super) struct Finding {
    pub code: i16,
    /// Where the last permanent redirect points.
    pub moved_to: Option<String>,
    pub is_broken: bool,
    /// The request did not leave this machine or its proxy, so the code says nothing about the link.
    pub is_untested: bool,
}

impl Finding {
    pub fn of(outcome: &Outcome) -> Self {
        let code = match (outcome.reason(), outcome.status) {
            (Some(Reason::Robots | Reason::RobotsUnavailable), _) => FORBIDDEN_BY_ROBOTS,
            (Some(Reason::CrawlDelay), _) => DELAY_TOO_LONG,
            // The host has said so to the URLs before it.
            (Some(Reason::RateLimited), None) => 429,
            // The status is that of a redirect which led nowhere.
            (
                Some(
                    Reason::RedirectLoop
                    | Reason::TooManyRedirects
                    | Reason::InvalidUrl
                    | Reason::UrlTooLong,
                ),
                _,
            )
            | (_, None) => FAILED,
            (_, Some(status)) => status.cast_signed(),
        };
        let moved_to = outcome.redirects.iter().rfind(|hop| hop.is_permanent());
        let is_broken = outcome.verdict() == Verdict::Broken;
        let is_untested = matches!(
            outcome.reason(),
            Some(Reason::PrivateAddress | Reason::Proxy | Reason::LocalFailure)
        );
        Self { code, moved_to: moved_to.map(|hop| hop.to.clone()), is_broken, is_untested }
    }

    pub fn was_answered(&self) -> bool {
        self.code != FAILED && !self.is_untested
    }
}
