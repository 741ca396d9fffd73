//! A page as inspectors see it.

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use reqwest::header::HeaderMap;
use scraper::Html;
use serde::Serialize;
use serde::ser::Error as _;
use serde_json::Value;
use url::Url;

use crate::capture::{Capture, CaptureError};
use crate::extract::dom::{LimitError, parse_document};
use crate::json_size::estimate_json_size;
use crate::link::{MAX_URL_LENGTH, shorten};
use crate::store::{MAX_RECORD_SIZE, Note, NoteKind};

/// Parsers and databases refuse what nests much deeper.
const MAX_RECORD_DEPTH: usize = 64;

const MAX_NOTE_LENGTH: usize = 1000;

/// The most bytes of memory for the records of one page.
const MAX_RECORDS_MEMORY: usize = 96 << 20;

/// A page under inspection. Clones are cheap, and are the same page.
#[derive(Clone)]
pub struct Page(Arc<Shared>);

struct Shared {
    parts: PageParts,
    dom: Mutex<Option<Result<Html, LimitError>>>,
    effects: Mutex<Effects>,
}

pub(crate) struct PageParts {
    pub from: Option<Url>,
    pub url: Url,
    pub status: u16,
    pub headers: HeaderMap,
    pub html: String,
    pub captured: Option<Captured>,
}

pub(crate) type Captured = Result<Arc<Capture>, CaptureError>;

/// What the inspectors have asked for.
#[derive(Default)]
pub(crate) struct Effects {
    pub records: Vec<serde_json::Value>,
    pub added_links: Vec<Url>,
    pub skip_links: bool,
    pub stop_chain: bool,
    pub notes: Vec<Note>,
    /// The bytes of memory that `records` take.
    records_size: usize,
    /// The limit that the current inspector has run into, whether or not it returns the error.
    pub(super) exceeded_limit: Option<LimitError>,
}

/// The state of [`Effects`] before an inspector has run.
pub(super) struct Checkpoint {
    record_count: usize,
    records_size: usize,
    link_count: usize,
    skip_links: bool,
}

impl Effects {
    pub(super) fn create_checkpoint(&self) -> Checkpoint {
        let Self { records_size, skip_links, .. } = *self;
        let (record_count, link_count) = (self.records.len(), self.added_links.len());
        Checkpoint { record_count, records_size, link_count, skip_links }
    }

    /// Discards the records, links and `skip_links` that came after `checkpoint`.
    pub(super) fn roll_back(&mut self, checkpoint: Checkpoint) {
        self.records.truncate(checkpoint.record_count);
        self.records.shrink_to_fit();
        self.added_links.truncate(checkpoint.link_count);
        (self.records_size, self.skip_links) = (checkpoint.records_size, checkpoint.skip_links);
    }
}

impl Page {
    pub(super) fn new(parts: PageParts) -> Self {
        Self(Arc::new(Shared { parts, dom: Mutex::default(), effects: Mutex::default() }))
    }

    /// The page on which this one was first found. A start URL has none.
    pub fn from(&self) -> Option<&Url> {
        self.0.parts.from.as_ref()
    }

    /// The page's URL, after redirects.
    pub fn url(&self) -> &Url {
        &self.0.parts.url
    }

    /// The HTTP status. Error pages are inspected too.
    pub fn status(&self) -> u16 {
        self.0.parts.status
    }

    /// The response's headers.
    pub fn headers(&self) -> &HeaderMap {
        &self.0.parts.headers
    }

    /// The body, decoded by the page's own charset. Under [`render`](crate::TraverserBuilder::render),
    /// the document after its scripts have run.
    pub fn html(&self) -> &str {
        &self.0.parts.html
    }

    /// The parsed page. It is built on first use, and later inspectors get the same one.
    ///
    /// Where [`try_dom`](Self::try_dom) fails, the page is refused and this is an empty document.
    pub fn dom(&self) -> Dom<'_> {
        self.try_dom().unwrap_or_else(|error| {
            self.effects().exceeded_limit = Some(error);
            Dom { page: None, html: Some(Html::parse_document("")) }
        })
    }

    /// The same, or the limit on time or memory that parsing it exceeds.
    ///
    /// An inspector that returns this error refuses the page. Its records and links for the page
    /// are discarded, the page keeps those that it had, and the run does not fail for it.
    pub fn try_dom(&self) -> Result<Dom<'_>, LimitError> {
        let cached = lock(&self.0.dom).take();
        let parsed = cached.unwrap_or_else(|| parse_document(self.html()));
        let html = parsed.inspect_err(|&error| *lock(&self.0.dom) = Some(Err(error)))?;
        Ok(Dom { page: Some(self), html: Some(html) })
    }

    /// Stores a record with the page, in place of those of earlier visits.
    ///
    /// It fails for one of over 4 MiB as JSON, or that nests more than 64 deep. It also fails, and
    /// the page is refused, when the page's records take over 96 MiB of memory.
    pub fn emit(&self, record: impl Serialize) -> Result<(), serde_json::Error> {
        self.add_record(serde_json::to_value(record)?).map_err(serde_json::Error::custom)
    }

    pub(super) fn add_record(&self, record: Value) -> Result<(), LimitError> {
        if !is_storable(&record) {
            return Err(LimitError::RecordSize);
        }
        let mut effects = self.effects();
        effects.records_size += estimate_json_size(&record);
        if effects.records_size > MAX_RECORDS_MEMORY {
            let error = LimitError::Memory { subject: "its records", limit: MAX_RECORDS_MEMORY };
            return Err(*effects.exceeded_limit.insert(error));
        }
        effects.records.push(record);
        Ok(())
    }

    /// Stores a warning with the page. It is reported at the end of each run for as long as it stands.
    pub fn warn(&self, message: &str) {
        self.note(NoteKind::Warning, message, None);
    }

    pub(super) fn note(&self, kind: NoteKind, message: &str, record: Option<Value>) {
        let message = shorten(message, MAX_NOTE_LENGTH).into();
        self.effects().notes.push(Note { kind, message, record: record.filter(is_storable) });
    }

    /// `None` if it has not been in the browser.
    pub(super) fn capture(&self) -> Option<&Captured> {
        self.0.parts.captured.as_ref()
    }

    /// Whether it is the page that was asked for, and no error page in its place.
    pub(super) fn is_success(&self) -> bool {
        (200..300).contains(&self.status())
    }

    /// Adds a link, relative to [`url`](Self::url). Scope and limits apply as to any other.
    pub fn add_link(&self, href: &str) -> Result<(), url::ParseError> {
        let url = self.url().join(href)?;
        if url.as_str().len() > MAX_URL_LENGTH {
            return Err(url::ParseError::Overflow);
        }
        self.effects().added_links.push(url);
        Ok(())
    }

    /// Leaves the page's own links unfollowed. Those from [`add_link`](Self::add_link) still are.
    pub fn skip_links(&self) {
        self.effects().skip_links = true;
    }

    /// Keeps the inspectors after this one from seeing the page.
    pub fn stop_chain(&self) {
        self.effects().stop_chain = true;
    }

    pub(super) fn effects(&self) -> MutexGuard<'_, Effects> {
        lock(&self.0.effects)
    }
}

impl fmt::Debug for Page {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Page");
        fields
            .field("url", &self.url().as_str())
            .field("status", &self.status())
            .finish_non_exhaustive()
    }
}

fn is_storable(record: &Value) -> bool {
    nests_within(record, MAX_RECORD_DEPTH) && record.to_string().len() <= MAX_RECORD_SIZE
}

fn nests_within(value: &Value, depth: usize) -> bool {
    let is_within = |inner| depth > 0 && nests_within(inner, depth - 1);
    match value {
        Value::Array(values) => values.iter().all(is_within),
        Value::Object(fields) => fields.values().all(is_within),
        _ => true,
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A page's [`scraper::Html`], on loan until it is dropped.
///
/// The tree cannot be shared between threads, so take what you need from it before an `.await`.
#[derive(Debug)]
pub struct Dom<'a> {
    /// `None` for the empty document of a refused page.
    page: Option<&'a Page>,
    html: Option<Html>,
}

impl Deref for Dom<'_> {
    type Target = Html;

    fn deref(&self) -> &Html {
        self.html.as_ref().expect("it is taken only on drop")
    }
}

impl Drop for Dom<'_> {
    fn drop(&mut self) {
        if let Some(page) = self.page {
            *lock(&page.0.dom) = self.html.take().map(Ok);
        }
    }
}
