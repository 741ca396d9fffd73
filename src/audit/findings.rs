//! An audit's report, as it is returned, printed and stored.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::link::{Problem, Redirect, SkipCounts, Verdict};
use crate::queue::Shortfall;

/// What an audit found. It serializes to the command line's JSON.
///
/// Passwords and tokens in its URLs are [redacted](crate::redact_secrets).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// What was covered.
    pub summary: Coverage,
    /// One for each target that is not ok, sorted by URL.
    pub findings: Vec<Finding>,
    /// The URLs of earlier findings that this run has shown to be mended, sorted. An incomplete run
    /// has none.
    pub fixed: Vec<String>,
    /// Which audit it is of. That is not in the JSON, and has no part in comparing reports.
    #[serde(skip)]
    pub background: Background,
}

impl PartialEq for Report {
    fn eq(&self, other: &Self) -> bool {
        self.summary == other.summary
            && self.findings == other.findings
            && self.fixed == other.fixed
    }
}

/// The site of a report, and its audits so far.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Background {
    /// The start URL, or a folder's address.
    pub site: String,
    /// Up to 30, and the report's own last.
    pub runs: Vec<AuditRun>,
}

/// The findings of one run, counted.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the counts are those of `Coverage`")]
pub struct AuditRun {
    /// Counts the crawl's runs from 1.
    pub number: u64,
    pub started: Timestamp,
    pub broken: u64,
    pub warning: u64,
    pub unverified: u64,
    pub complete: bool,
}

/// An audit's targets, counted by verdict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Coverage {
    /// Every URL visited, and every missing fragment and invalid link.
    pub checked: u64,
    /// The pages whose links were read.
    pub pages: u64,
    /// Targets that open.
    pub ok: u64,
    /// Dead ends.
    pub broken: u64,
    /// Targets that open but want attention.
    pub warning: u64,
    /// Targets that we were kept from knowing about.
    pub unverified: u64,
    /// The distinct URLs that were not requested, by reason.
    #[serde(default)]
    pub skipped: SkipCounts,
    /// Whether the run reached everything in its scope.
    pub complete: bool,
    /// Why not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub incomplete: Vec<Shortfall>,
}

/// A target that is not ok.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// The link as resolved, before redirects. It has its fragment only when that is the fault,
    /// and a link that is no URL is as it was written.
    pub url: String,
    /// In the audit of a folder, its own file if no page links to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The verdict and its cause.
    #[serde(flatten)]
    pub problem: Problem,
    /// The status of the last answer, if there was one.
    pub status: Option<u16>,
    /// The redirects on the way.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub redirects: Vec<Redirect>,
    /// The URL that the link should probably have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<String>,
    /// If the same link is on so many pages that it comes from a template: its element, such as `link`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub template: Option<String>,
    /// Whether the audits before did not find it, or found it less grave, or another page now
    /// links to its broken target.
    pub new: bool,
    /// The start of the run that first found it.
    pub since: Timestamp,
    /// The number of pages that link to it.
    pub referrer_count: usize,
    /// Each of those pages with its first such link, sorted. Views of a page, such as its other
    /// sort orders, are not listed or counted.
    pub referrers: Vec<Referrer>,
}

/// A link's place.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Referrer {
    /// The page, style sheet or sitemap that holds the link.
    pub page: String,
    /// In the audit of a folder, that page's file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The line on which its URL starts, from 1. A link that is not in the body has none.
    pub line: Option<u32>,
    /// The column, in characters, from 1.
    pub column: Option<u32>,
    /// The link's text, or else its image's `alt`, its `title` or its `aria-label`.
    pub text: String,
    /// The link as it is written there, with its entities decoded.
    pub href: Option<String>,
    /// The name of its element, such as `a` or `img`. It is `style` for CSS within a page.
    pub element: Option<String>,
}

/// Which findings fail an audit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum FailOn {
    /// Any broken link.
    #[default]
    Broken,
    /// A broken link that is new.
    New,
    /// Any broken link or warning.
    Warning,
    /// None.
    Never,
}

impl Report {
    /// Whether it has a finding that fails it.
    pub fn fails(&self, on: FailOn) -> bool {
        self.findings.iter().any(|finding| match (on, finding.problem.verdict) {
            (FailOn::New, Verdict::Broken) => finding.new,
            (FailOn::Broken | FailOn::Warning, Verdict::Broken)
            | (FailOn::Warning, Verdict::Warning) => true,
            _ => false,
        })
    }
}
