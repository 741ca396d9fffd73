//! One attempt at a job of any kind.

use bytes::Bytes;
use reqwest::Method;
use reqwest::header::HeaderMap;
use url::Url;

use super::job::{Kind, Record, Task};
use super::{Service, Settings};
use crate::capture::{Capture, CaptureError, Document, Order, Purpose};
use crate::check::{self, CheckError, Checker};
use crate::extract::Source;
use crate::fetch::{Access, FetchSettings, Fetched, Repeat, Request};
use crate::link::{ContentType, Media, Problem};
use crate::queue::{Held, Part, QueueError};

/// An origin that exists nowhere, so an upload can read neither files nor any site's data.
const UPLOAD_URL: &str = "http://upload.invalid/";

/// An attempt that has failed.
pub(super) struct Setback {
    /// For the client.
    pub cause: String,
    /// For the operator alone.
    pub detail: Option<String>,
    pub may_pass: bool,
}

impl Setback {
    /// A failure that is not retried.
    pub fn from_fatal_cause(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), detail: None, may_pass: false }
    }
}

impl From<CaptureError> for Setback {
    fn from(error: CaptureError) -> Self {
        Self { cause: error.to_string(), detail: None, may_pass: error.may_pass() }
    }
}

/// What came of an attempt, unless the store has failed. A success has the status of its page.
pub(super) type Attempt = Result<Result<u16, Setback>, QueueError>;

impl Service {
    pub(super) async fn attempt(&self, held: &mut Held<Record>) -> Attempt {
        let (id, queue, record) = (held.job.id, &held.queue, &mut held.job.record);
        let lost = |cause: &str| Ok(Err(Setback::from_fatal_cause(cause)));
        let (url, status_only) = match &record.task {
            Task::Capture { url, status_only } => (url.clone(), *status_only == Some(true)),
            Task::Eager { url } => (url.clone(), false),
            Task::Static { .. } | Task::Check => {
                let Some(input) = queue.part(id, Part::Input).await? else {
                    return lost("its input is missing from the store");
                };
                if record.kind() == Kind::Static {
                    return Ok(self.capture_upload(id, record, input).await);
                }
                let checker = match self.checker() {
                    Ok(checker) => checker,
                    Err(error) => return lost(&error.to_string()),
                };
                match checker.check_json(input).await {
                    Ok(result) => queue.keep(id, Part::Output, result.into()).await?,
                    Err(error) => return lost(&format!("`document`: {error}")),
                }
                return Ok(Ok(200));
            }
        };
        Ok(self.open(id, record, &url, status_only).await)
    }

    /// One for each job, so that no client waits out the delays or the refusals that another has earned.
    fn checker(&self) -> Result<Checker, CheckError> {
        let Settings { fetch, check_delay: delay, .. } = self.settings.clone();
        let configure = |usual: &mut FetchSettings| {
            *usual = FetchSettings { delay, max_concurrent: usual.max_concurrent, ..fetch }
        };
        Checker::builder()
            .method(Method::GET)
            .keep_bodies(false)
            .configure(configure)
            .build_for(check::Source::Client)
    }

    async fn open(
        &self,
        id: i64,
        record: &mut Record,
        url: &str,
        status_only: bool,
    ) -> Result<u16, Setback> {
        record.first_status = Some(0);
        let mut target = check::Request::new(url.trim()).target().map_err(CaptureError::from)?;
        if status_only {
            let status = self.ask_status(target).await.map_err(CaptureError::from)?;
            return Ok(*record.first_status.insert(status));
        }
        // A script may choose the page by it.
        target.set_fragment(url.trim().split_once('#').map(|(_, fragment)| fragment));
        let order =
            Order { url: &target, fetcher: &self.pages, document: None, purpose: Purpose::Visit };
        let capture = self
            .browser
            .carry_out(&order)
            .await
            .inspect_err(|error| record.first_status = error.first_status())?;
        record.first_status = Some(capture.first_status);
        self.keep_files(id, record, capture, None).await
    }

    async fn ask_status(&self, url: Url) -> Result<u16, Problem> {
        let request = Request::new(url.clone(), &|_| Some(Access::Followed), &|_| None)
            .repeated(Repeat::WhenStale);
        let Fetched { mut outcome, failed_at, .. } = self.pages.get(request).await;
        let detector = &self.outage_detector;
        match failed_at {
            Some(stage) => {
                detector.classify_failure(&self.pages, &url, &mut outcome, stage, false).await
            }
            None => detector.record_response(&url),
        }
        outcome
            .status
            .ok_or_else(|| outcome.problem.expect("a request without an answer has a problem"))
    }

    async fn capture_upload(
        &self,
        id: i64,
        record: &mut Record,
        upload: Vec<u8>,
    ) -> Result<u16, Setback> {
        let content_type = ContentType { media: Media::Html, charset: None };
        // Without a declared charset, other bytes are read as windows-1252, as in a browser.
        let default_charset = str::from_utf8(&upload).is_ok().then_some(encoding_rs::UTF_8);
        let source = Source::decode(&upload, content_type, default_charset);
        let (url, headers) = (UPLOAD_URL.parse().expect("it is a URL"), HeaderMap::new());
        let document = Some(Document {
            headers: &headers,
            media_type: "text/html",
            charset: source.encoding,
            body: &upload,
        });
        let capture = self
            .browser
            .carry_out(&Order {
                url: &url,
                fetcher: &self.pages,
                document,
                purpose: Purpose::Visit,
            })
            .await?;
        self.keep_files(id, record, capture, Some(upload)).await
    }

    async fn keep_files(
        &self,
        id: i64,
        record: &mut Record,
        capture: Capture,
        upload: Option<Vec<u8>>,
    ) -> Result<u16, Setback> {
        let Capture { png, text, html, status, .. } = capture;
        let contents = [png, text.into(), upload.unwrap_or(html.into())].map(Bytes::from);
        let unstored = |detail| Setback {
            cause: "its files could not be stored".into(),
            detail: Some(detail),
            may_pass: true,
        };
        let mut stem = record.stem(id);
        // Ids start again after `reset` and in a new store, while the files stay.
        if !self.files.is_stem_unused(&stem).await {
            stem = format!("{stem}_{:x}", record.created.as_microsecond());
        }
        record.links = Some(self.files.put(&stem, contents).await.map_err(unstored)?);
        record.file_stem = Some(stem);
        Ok(status)
    }
}
