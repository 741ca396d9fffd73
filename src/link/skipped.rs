//! Why links were not requested, and how many.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// Why a link was not requested. A skipped link is no finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SkipReason {
    /// It is neither http nor https.
    Scheme,
    /// It is on another host, or outside the start URL's directory under `stay_under`.
    OffSite,
    /// It matches `exclude`, or does not match `include`.
    Excluded,
    /// It is a `<link>` for programs, such as a shortlink or a REST API.
    Endpoint,
    /// A request for it could change state on the server.
    Action,
    /// It is a view, such as a sort order or a diff, that only other views link to.
    View,
    /// It belongs to an endless URL pattern that was cut.
    Trap,
    /// It is beyond `max_depth`.
    Depth,
    /// The queue had no room for it.
    QueueFull,
    /// The run reached `max_total_links` first.
    MaxLinks,
}

impl fmt::Display for SkipReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// The number of distinct URLs that a run did not request, by reason. No count is 0.
pub type SkipCounts = BTreeMap<SkipReason, u64>;

/// An endless URL pattern whose links were not followed further.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trap {
    /// A hash of what its URLs have in common.
    pub(crate) pattern: i64,
    /// A page at which it was cut.
    pub cut_at: String,
    /// Why it was cut.
    pub message: String,
}
