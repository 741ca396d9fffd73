//! What the stores hold: queue entries and visits.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::admission::VisitedPage;
use crate::json_size::estimate_json_size;
use crate::link::{
    Anchors, ContentSketch, Links, Outcome, PageClass, PageSignals, Validators, Verdict,
};

/// Names a run. A later run has a larger one, also after a reset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct RunId(pub i64);

/// One worker's hold on the entries that it has claimed in one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Lease {
    pub run: RunId,
    /// The worker's number, which the run never gives out again.
    pub holder: u32,
}

/// Why a URL is in the queue, as far as that changes how it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    Start,
    /// The page on which a start URL's redirects end.
    Home,
    Link,
    Sitemap,
    /// A variant of other content, such as a sort order or a diff.
    View,
}

impl Role {
    /// Whether it is a start URL, or the end of a start URL's redirects.
    pub fn is_start(self) -> bool {
        matches!(self, Self::Start | Self::Home)
    }
}

/// A URL that waits for its visit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub url: String,
    pub host: String,
    pub from: Option<String>,
    pub depth: u32,
    /// A run finishes each wave before it starts on the next.
    pub wave: u32,
    pub role: Role,
    pub second_look: bool,
    /// The charset of the page that loads it, for a sheet or a frame that declares none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub charset: Option<String>,
}

/// Where a visit's result came from in its run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Source {
    /// The URL was requested.
    Requested,
    /// It was requested, and the server said that the last visit stands (304).
    Unchanged,
    /// Another URL's redirects ended here.
    Redirected,
    /// The last visit was inside the last-check window, and stands.
    Reused,
    /// No request was made, as when robots.txt forbids it.
    Withheld,
    /// It is `/sitemap.xml`, which a probe has found.
    Probed,
}

/// How a crawl's page differs from the run before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Change {
    /// It opens, and did not before.
    Added,
    /// Its status, its text or its records are not what they were.
    Changed,
    /// It is gone.
    Removed,
}

/// What an inspector has to say about a page.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Note {
    /// How much it matters.
    pub kind: NoteKind,
    /// What happened, in plain words.
    pub message: String,
    /// What there was of a record that was left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub record: Option<serde_json::Value>,
}

/// How much a [`Note`] matters. The gravest sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NoteKind {
    /// The inspector failed on the page.
    Error,
    /// The page exceeds a limit on the cost of inspecting it.
    Refused,
    /// A record could not be used.
    LeftOut,
    /// Something else wants attention.
    Warning,
}

/// The latest result for one URL.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Visit {
    /// The URL as it was linked, without a fragment.
    pub url: String,
    /// The page on which it was first found. A start URL has none.
    pub from: Option<String>,
    /// How many links lie between a start URL and this one.
    pub depth: u32,
    /// When it was last requested. Being seen again does not move this.
    pub last_checked: Timestamp,
    /// What came of that request.
    pub outcome: Outcome,
    /// Where the result came from in the latest run that reached it.
    pub source: Source,
    /// How it differs from the run before. An audit does not tell.
    pub change: Option<Change>,
    /// What the inspectors emitted for the page.
    pub records: Vec<serde_json::Value>,
    /// What they had to say about it. `None` if they have not seen it.
    pub notes: Option<Vec<Note>>,
    pub(crate) run: RunId,
    /// The store had none for its URL when it began. That is a hint for the writing, and not stored.
    pub(crate) is_first: bool,
    pub(crate) role: Role,
    pub(crate) on_site: bool,
    /// A failure that awaits its second look.
    pub(crate) provisional: bool,
    /// A provisional failure that has been repeated during the run, and so stands if that is interrupted.
    pub(crate) is_repeated: bool,
    /// It showed content in the last healthy run, and does not now.
    pub(crate) is_regression: bool,
    /// A fingerprint of how it was read. `None` if the result must not be used again.
    pub(crate) reading: Option<u64>,
    /// For a page of the site. After a failure, those of its last good visit.
    pub(crate) signals: Option<PageSignals>,
    /// Where link admission compares its content with that of other pages.
    pub(crate) sketch: Option<ContentSketch>,
    /// A digest of all that counts as a change. `None` if there is no such page.
    pub(crate) edition: Option<u64>,
    /// A digest of how its folder answered for what is not there, if that was not with an error.
    pub(crate) probed: Option<u64>,
    pub(crate) validators: Validators,
    pub(crate) anchors: Option<Anchors>,
    pub(crate) links: Links,
}

impl Visit {
    /// The visit of an entry, with no result yet.
    pub(crate) fn begin(entry: &Entry, run: RunId) -> Self {
        Self {
            url: entry.url.clone(),
            from: entry.from.clone(),
            depth: entry.depth,
            last_checked: Timestamp::now(),
            outcome: Outcome::default(),
            source: Source::Requested,
            change: None,
            records: Vec::new(),
            notes: None,
            run,
            is_first: false,
            role: entry.role,
            on_site: false,
            provisional: false,
            is_repeated: false,
            is_regression: false,
            reading: None,
            signals: None,
            sketch: None,
            edition: None,
            probed: None,
            validators: Validators::default(),
            anchors: None,
            links: Links::default(),
        }
    }

    /// Whether an inspector has failed on it or refused it, so that its records are incomplete.
    pub(crate) fn has_error(&self) -> bool {
        self.has_note(NoteKind::Error) || self.has_note(NoteKind::Refused)
    }

    pub(crate) fn has_note(&self, kind: NoteKind) -> bool {
        self.notes.iter().flatten().any(|note| note.kind == kind)
    }

    /// The approximate bytes of memory in its links, anchors, records and notes.
    pub(crate) fn estimate_content_size(&self) -> usize {
        let notes = self.notes.iter().flatten();
        let values = self.records.iter().chain(notes.clone().flat_map(|note| &note.record));
        self.links.packed().len()
            + self.anchors.as_ref().map_or(0, |anchors| anchors.packed().len())
            + notes.map(|note| note.message.len()).sum::<usize>()
            + values.map(estimate_json_size).sum::<usize>()
    }

    /// Whether it is a page of the site that was read, and not only a redirect to one.
    pub(crate) fn is_read_page(&self) -> bool {
        let has_body = self.signals.is_some_and(|signals| signals.class != PageClass::Blank);
        has_body && self.outcome.opens() && self.links.get_landing().is_none()
    }

    /// Its part that link admission learns from.
    pub(crate) fn as_page(&self) -> VisitedPage<'_> {
        VisitedPage {
            url: &self.url,
            from: self.from.as_deref(),
            depth: self.depth,
            outcome: &self.outcome,
            links: &self.links,
            sketch: self.sketch.as_ref(),
            is_page: self.signals.is_some() && self.outcome.opens(),
            is_start: self.role.is_start(),
            is_view: self.role == Role::View,
            is_unindexed: self.signals.is_some_and(|signals| signals.is_unindexed),
        }
    }

    pub(crate) fn count(&self) -> Count {
        Count { verdict: self.outcome.verdict(), source: self.source, visits: 1 }
    }

    /// A visit replaces only one with a smaller stamp, so that a late write does no harm.
    pub(super) fn stamp(&self) -> i64 {
        self.run.0 * 3 + if self.provisional { i64::from(self.is_repeated) } else { 2 }
    }
}

/// A worker's writes since its last commit.
#[derive(Debug, Default)]
pub(crate) struct Batch {
    pub found: Vec<NewEntry>,
    pub visits: Vec<Visit>,
    pub finished: Vec<Entry>,
}

#[derive(Debug)]
pub(crate) struct NewEntry {
    pub entry: Entry,
    /// Whether it is enqueued already leased to the worker that found it.
    pub leased: bool,
}

/// Which visits to read: a run's with one of their large parts, or some with none of those.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scan {
    Anchors,
    Links,
    Records,
    /// All of the run's.
    Bare,
    /// Those that are not ok. They are found at once, however many others there are.
    Faults,
    /// Those of the faults that await a second look.
    Provisional,
    /// Those of earlier runs, which this one has not reached.
    LeftBehind,
}

/// One of a crawl's current records.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Gathered {
    pub key: String,
    /// The records are read in the order of this, and then of their keys.
    pub order: String,
    /// What the next run needs to know of it.
    pub memo: String,
    pub record: serde_json::Map<String, serde_json::Value>,
}

/// Names one of a run's results, such as its report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ResultKey {
    pub kind: &'static str,
    pub run: RunId,
}

/// A crawl's own record, of which the store understands nothing.
#[derive(Debug, PartialEq)]
pub(crate) struct State {
    /// Counts the swaps, from 1.
    pub revision: i64,
    pub value: serde_json::Value,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct QueueSize {
    pub entries: u64,
    pub leased: u64,
}

/// How many visits of a run had one verdict and one source.
#[derive(Debug, PartialEq, Eq, Deserialize)]
pub(crate) struct Count {
    pub verdict: Verdict,
    pub source: Source,
    pub visits: u64,
}
