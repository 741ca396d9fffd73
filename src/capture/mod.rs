//! Captures pages in headless Chromium: a screenshot, the visible text and the rendered HTML.
//! That needs the Cargo feature `browser`.
//!
//! ```no_run
//! use webtraverser::FetchSettings;
//! use webtraverser::capture::{Browser, BrowserSettings};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let browser = Browser::new(BrowserSettings::default());
//! let capture = browser.capture(&"https://example.org/".parse()?, &FetchSettings::default()).await?;
//! println!("{}", capture.text);
//! capture.save("captures".as_ref(), "example")?;
//! # Ok(())
//! # }
//! ```

#[cfg(not(feature = "browser"))]
mod absent;
#[cfg(feature = "browser")]
mod chromium;
mod files;
mod order;
mod walls;

use std::path::PathBuf;
use std::time::Duration;

use url::Url;

use crate::fetch::FetchError;
use crate::link::{Problem, Reason};
use crate::redact::redact_secrets;
#[cfg(not(feature = "browser"))]
pub(crate) use absent::Browser;
#[cfg(feature = "browser")]
pub use chromium::Browser;
pub(crate) use files::FileKind;
pub use files::stem_for;
pub(crate) use order::{Document, Order, Purpose};

/// Which browser, and how much of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BrowserSettings {
    /// Chromium or Chrome, as a path or a name. Default: the first that is found on `PATH`.
    pub program: Option<PathBuf>,
    /// Pages open at once. Default: 8.
    pub tabs: usize,
}

impl Default for BrowserSettings {
    fn default() -> Self {
        Self { program: None, tabs: 8 }
    }
}

/// A page after its scripts have run.
#[derive(Clone)]
#[non_exhaustive]
pub struct Capture {
    /// Where it is, after redirects and scripts.
    pub url: Url,
    /// The status of the first answer, which may be a redirect.
    pub first_status: u16,
    /// The status of the page itself. An error page is captured too.
    pub status: u16,
    /// The page 1,280 pixels wide, from 800 to 10,000 high.
    pub png: Vec<u8>,
    /// What a visitor can read.
    pub text: String,
    /// The document, with its open shadow trees.
    pub html: String,
    pub(crate) aside: Aside,
}

/// What a crawl must know of a page, and its document does not show.
#[derive(Clone)]
pub(crate) struct Aside {
    /// Where its scripts wanted to go on to.
    pub forwards: Vec<Url>,
    /// Scripts, styles, images and fonts, whose elements may be gone or never have been.
    pub failed_loads: Vec<Url>,
    /// The URL and the status of each response to a request by its scripts.
    pub data_responses: Vec<(Url, u16)>,
    /// What it was not allowed to request.
    pub withheld: Vec<Url>,
    /// Something from which it might have built more was withheld, or is still on its way.
    pub lacks_data: bool,
    /// The parser stopped where a script set out to leave.
    pub is_cut_short: bool,
}

/// Why there is no capture.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it all")]
pub enum CaptureError {
    #[error(
        "no browser was found; install Chromium (on Debian: apt install chromium), or name one with --browser"
    )]
    NoBrowser,
    #[error("there is no program {}; install Chromium (on Debian: apt install chromium), or correct --browser", .0.display())]
    NoSuchProgram(PathBuf),
    #[error("webtraverser was built without its Cargo feature `browser`")]
    NotBuilt,
    #[error("the browser did not start: {0}")]
    Start(String),
    #[error("the browser has ended, or has stopped answering")]
    BrowserLost,
    #[error("the page has crashed")]
    Crashed,
    #[error("the page did not finish within {limit:?}")]
    Timeout { limit: Duration, first_status: Option<u16> },
    #[error("{}", redact_secrets(&problem.message))]
    Unopened { problem: Problem, first_status: Option<u16> },
    #[error("the page is over 32 MiB")]
    TooLarge,
    #[error("the browser failed: {}", redact_secrets(.0))]
    Protocol(String),
    #[error("{0}")]
    Settings(String),
}

impl CaptureError {
    /// The status of the first answer, or 0 if the request got none. `None` if that is not known.
    pub fn first_status(&self) -> Option<u16> {
        match self {
            Self::Timeout { first_status, .. } | Self::Unopened { first_status, .. } => {
                Some(first_status.unwrap_or(0))
            }
            _ => None,
        }
    }

    /// Whether another attempt could succeed.
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Unopened { problem, .. } => !matches!(
                problem.reason,
                Reason::PrivateAddress
                    | Reason::InvalidUrl
                    | Reason::UnsupportedScheme
                    | Reason::UrlTooLong
                    | Reason::Undecodable
            ),
            Self::NoBrowser
            | Self::NoSuchProgram(_)
            | Self::NotBuilt
            | Self::TooLarge
            | Self::Settings(_) => false,
            _ => true,
        }
    }
}

impl From<Problem> for CaptureError {
    fn from(problem: Problem) -> Self {
        Self::Unopened { problem, first_status: None }
    }
}

impl From<FetchError> for CaptureError {
    fn from(error: FetchError) -> Self {
        Self::Settings(error.to_string())
    }
}

/// Leaves out the content.
impl std::fmt::Debug for Capture {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = formatter.debug_struct("Capture");
        fields
            .field("url", &redact_secrets(self.url.as_str()))
            .field("status", &self.status)
            .finish_non_exhaustive()
    }
}

type Result<T> = std::result::Result<T, CaptureError>;
