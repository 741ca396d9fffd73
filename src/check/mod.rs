//! Checks lists of URLs, without recursion and without a store.
//!
//! ```no_run
//! use futures_util::StreamExt;
//! use webtraverser::check::{Checker, Method, Request};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), webtraverser::check::CheckError> {
//! let checker = Checker::builder().parallel(20).build()?;
//! let search = Request::new("https://example.org/search").method(Method::POST).data([("q", "maps")]);
//! let mut results = checker.check([Request::new("https://example.org/"), search]);
//! while let Some(checked) = results.next().await {
//!     println!("{} {:?}", checked.request.url(), checked.info.outcome.status);
//! }
//! # Ok(())
//! # }
//! ```
//!
//! [`UrlList`] reads the requests from a file as people save one, and [`check_urls`] checks those
//! of a JSON document in the background.

// A `plan` sorts the requests into a lane for each host, and a `pass` works through it. The `driver`
// starts the next of a lane whenever its host is ready and a slot is free, and `inquiry` carries it out.
mod builder;
mod checked;
mod credentials;
mod driver;
mod inquiry;
mod list;
mod pass;
mod plan;
mod request;
mod validity;

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::{FutureExt, Stream, StreamExt};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::task::AbortOnDropHandle;

pub use crate::fetch::Times;
use crate::fetch::{FetchError, Fetcher, OutageDetector};
use crate::task::unwind;
pub use builder::CheckerBuilder;
pub use checked::{Checked, Info};
use credentials::CredentialScope;
pub(crate) use driver::{Backlog, Done, Driver, Entry, Opening};
pub(crate) use inquiry::Answer;
pub use list::{ListError, Reading, UrlList};
use pass::Pass;
use plan::Plan;
pub use request::{Options, Request, typed_data};
pub use reqwest::Method;
pub use validity::invalid_json;
pub(crate) use validity::{Brief, Briefs, redact_json_text, write_document};

/// Settings with which no list can be checked. A URL that fails is a result, and none of these.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it all")]
pub enum CheckError {
    #[error("{0}")]
    Setting(&'static str),
    #[error("no origin is named for the password or the secret headers, and the list has several, such as {} and {}", origins[0], origins[1])]
    AmbiguousCredentials { origins: [String; 2] },
    #[error(transparent)]
    Fetch(#[from] FetchError),
}

/// Checks lists of URLs. Clones are cheap, and all of their lists share the slots and the delay.
#[derive(Clone)]
pub struct Checker(Arc<Config>);

/// Where a checker's URLs come from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    /// They get the credentials, and may be private.
    User,
    /// They are a stranger's, and get neither.
    Client,
    /// The same, and robots.txt governs them.
    Catalogue,
}

/// All that a checker was built with.
struct Config {
    fetcher: Fetcher,
    credential_scope: Option<CredentialScope>,
    outage_detector: OutageDetector,
    source: Source,
    method: Method,
    /// As it is sent.
    data: Option<String>,
    get_fallback: bool,
    keep_bodies: bool,
}

impl Checker {
    /// A builder with the defaults: HEAD, 10 requests at once, and 5 s between two to one host.
    pub fn builder() -> CheckerBuilder {
        CheckerBuilder::default()
    }

    /// Fails if the checker has credentials, `requests` have several origins, and
    /// [`credentials_for`](CheckerBuilder::credentials_for) has named none.
    pub fn validate_requests<'a>(
        &self,
        requests: impl IntoIterator<Item = &'a Request>,
    ) -> Result<(), CheckError> {
        self.0.credential_scope.as_ref().map_or(Ok(()), |scope| scope.validate_requests(requests))
    }

    pub(crate) fn outage_detector(&self) -> &OutageDetector {
        &self.0.outage_detector
    }

    /// Begins to check `requests`, on the current Tokio runtime. Each gets one result, as it finishes.
    ///
    /// If [`validate_requests`](Self::validate_requests) fails, nothing is sent, and each result is
    /// unverified with that error as its message.
    pub fn check(&self, requests: impl IntoIterator<Item: Into<Request>>) -> Results {
        let settings = self.0.fetcher.settings();
        let plan = Plan::of(requests.into_iter().map(Into::into).collect(), &self.0.method);
        let longest_wait = plan.longest_lane().map(|(host, requests)| Wait {
            host,
            requests,
            at_least: settings.delay.saturating_mul((requests - 1).try_into().unwrap_or(u32::MAX)),
        });
        // A reader who stalls holds up the requests, and does not fill the memory with bodies.
        let (sender, receiver) = mpsc::channel(if self.0.keep_bodies { 1 } else { 1024 });
        let driver = tokio::spawn(Pass::new(self, plan, sender).run());
        Results { receiver, driver: Some(AbortOnDropHandle::new(driver)), longest_wait }
    }

    /// Checks `requests`, and gives `callback` each result as it finishes.
    pub async fn check_each(
        &self,
        requests: impl IntoIterator<Item: Into<Request>>,
        mut callback: impl FnMut(Checked),
    ) {
        let mut results = self.check(requests);
        while let Some(checked) = results.next().await {
            callback(checked);
        }
    }

    /// Checks every object with a `url` key in a JSON text, in the background.
    ///
    /// `callback` gets the text of `{"success": [...], "failed": [...]}`, or of [`invalid_json`].
    /// The work goes on if the handle is dropped, for as long as the Tokio runtime does.
    pub fn check_urls(
        &self,
        json: impl Into<String>,
        callback: impl FnOnce(String) + Send + 'static,
    ) -> JoinHandle<()> {
        let (checker, json) = (self.clone(), json.into());
        tokio::spawn(async move {
            let result = checker.check_json(json.into_bytes()).await;
            callback(result.unwrap_or_else(|error| invalid_json(&error)));
        })
    }

    pub(crate) async fn check_json(&self, json: Vec<u8>) -> Result<String, ListError> {
        let list = UrlList::read(json, Reading::Json)?;
        let mut briefs = Briefs::new(list.requests().len());
        self.check_each(list.requests().to_vec(), |checked| briefs.add(&checked)).await;
        let mut result = Vec::new();
        write_document(&mut result, &[list], &briefs).expect("writing to memory does not fail");
        Ok(String::from_utf8(result).expect("the document is written from strings"))
    }
}

/// [`Checker::check_urls`] with the default settings.
pub fn check_urls(
    json: impl Into<String>,
    callback: impl FnOnce(String) + Send + 'static,
) -> JoinHandle<()> {
    let checker = Checker::builder().keep_bodies(false).build().expect("the defaults are valid");
    checker.check_urls(json, callback)
}

impl fmt::Debug for Checker {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Checker");
        fields.field("settings", self.0.fetcher.settings()).finish_non_exhaustive()
    }
}

/// A stream of results, in the order in which they finish. Dropping it stops the requests.
#[derive(Debug)]
#[must_use = "dropping it stops the requests"]
pub struct Results {
    receiver: mpsc::Receiver<Checked>,
    driver: Option<AbortOnDropHandle<()>>,
    longest_wait: Option<Wait>,
}

/// What the delay alone demands for the host with the most requests.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Wait {
    /// The host's name.
    pub host: String,
    /// How many different requests go to it.
    pub requests: usize,
    /// The time from the first of them to the last.
    pub at_least: Duration,
}

impl Results {
    /// `None` if nothing is to be requested.
    pub fn longest_wait(&self) -> Option<&Wait> {
        self.longest_wait.as_ref()
    }
}

impl Stream for Results {
    type Item = Checked;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Checked>> {
        let next = ready!(self.receiver.poll_recv(context));
        if let (None, Some(driver)) = (&next, &mut self.driver) {
            // A panic must not pass for the end of the list.
            let ended = ready!(driver.poll_unpin(context));
            self.driver = None;
            unwind(ended);
        }
        Poll::Ready(next)
    }
}
