//! What came of asking for a URL.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Reason, split_fragment};

/// The least time between the two looks at a failure that may pass.
pub(crate) const SECOND_LOOK_PAUSE: Duration = Duration::from_secs(1);

/// What a visitor with a browser would make of a link. The gravest sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// A dead end, and still so at a second look.
    Broken,
    /// It opens, but wants attention.
    Warning,
    /// We were kept from knowing.
    Unverified,
    /// It opens.
    Ok,
}

impl Verdict {
    pub(crate) fn opens(self) -> bool {
        matches!(self, Self::Ok | Self::Warning)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Why a link is not simply ok.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Problem {
    /// How grave it is.
    pub verdict: Verdict,
    /// The kind of cause, for programs.
    pub reason: Reason,
    /// The cause in plain words.
    pub message: String,
}

impl Problem {
    pub(crate) fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { verdict: reason.verdict(), reason, message: message.into() }
    }

    pub(crate) fn unsupported_scheme(scheme: &str) -> Self {
        Self::new(Reason::UnsupportedScheme, format!("{scheme}: links cannot be checked"))
    }

    pub(crate) fn invalid_url(cause: impl fmt::Display) -> Self {
        Self::new(Reason::InvalidUrl, format!("not a valid URL: {cause}"))
    }

    pub(crate) fn url_too_long() -> Self {
        Self::new(Reason::UrlTooLong, "the URL is over 32 KiB long")
    }

    pub(crate) fn network_down(cause: &str) -> Self {
        Self::new(Reason::NetworkDown, format!("{cause}; the network seems to be down"))
    }
}

/// One hop of a redirect chain.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Redirect {
    /// The status that sent us on.
    pub status: u16,
    /// Where to, with the fragment if `Location` had one.
    pub to: String,
}

impl Redirect {
    pub(crate) fn is_permanent(&self) -> bool {
        matches!(self.status, 301 | 308)
    }

    /// Where a chain's start has moved for good. What lies past a temporary hop is nothing to link to.
    pub(crate) fn new_address(chain: &[Self]) -> Option<&str> {
        chain.iter().take_while(|hop| hop.is_permanent()).last().map(|hop| &*hop.to)
    }
}

/// What a server has said by which it can tell later that nothing has changed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Validators {
    pub etag: Option<String>,
    pub last_modified: Option<String>,
}

impl Validators {
    pub fn is_empty(&self) -> bool {
        self.etag.is_none() && self.last_modified.is_none()
    }
}

/// What came of asking for a URL.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// The status of the last answer, if there was one.
    pub status: Option<u16>,
    /// The redirects on the way.
    pub redirects: Vec<Redirect>,
    /// What is wrong, if anything.
    pub problem: Option<Problem>,
}

impl Outcome {
    /// The verdict on the URL itself. Fragments are judged by an audit's report.
    pub fn verdict(&self) -> Verdict {
        self.problem.as_ref().map_or(Verdict::Ok, |problem| problem.verdict)
    }

    /// Whether a visitor gets there, with or without a warning.
    pub fn opens(&self) -> bool {
        self.verdict().opens()
    }

    /// Where the redirects end, if there were any.
    pub fn final_url(&self) -> Option<&str> {
        self.redirects.last().map(|hop| split_fragment(&hop.to).0)
    }

    pub(crate) fn reason(&self) -> Option<Reason> {
        self.problem.as_ref().map(|problem| problem.reason)
    }

    /// For a failure: whether it is of a kind that a moment may mend.
    pub(crate) fn may_pass(&self) -> bool {
        !matches!(self.status, Some(..=407 | 409..500))
    }

    /// Whether the server says that there is no such thing, as opposed to failing for the moment.
    pub(crate) fn is_gone(&self) -> bool {
        matches!(self.status, Some(404 | 410))
    }
}
