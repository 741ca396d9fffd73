//! The one HTTP path. Every request goes through [`Fetcher::get`], but for those of the S3 client.
//!
//! A `request` says what to ask for. From the outside in: `redirects` walks the chain, asking
//! `permission` and `credentials` at each hop; `exchange` waits for the host's turn and retries,
//! unless that is known for its `silence`; `clients` connects, behind the `guard` and within the
//! `sockets` that there are; `body` reads; `status` and `failure` say what it all means, and `outage`
//! whether our own network is the cause. A browser gets only a `tunnel`, and a `folder` may answer
//! in place of its host.

mod backoff;
mod body;
mod clients;
mod compression;
mod conditional;
mod cookie_file;
mod credentials;
mod exchange;
mod failure;
mod folder;
mod guard;
mod hosts;
mod memory;
mod outage;
mod permission;
mod reachability;
mod redirects;
mod request;
mod robots;
mod settings;
mod silence;
mod sockets;
mod status;
mod times;
#[cfg(feature = "browser")]
mod tunnel;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use reqwest::StatusCode;
use reqwest::header::{self, HeaderMap};
use url::Url;

use crate::link::{ContentType, Outcome};
use crate::task::unwind;
pub(crate) use body::{Body, MAX_BODY_SIZE};
pub(crate) use clients::Socket;
use clients::{ClientCache, Clients};
pub(crate) use conditional::{Known, validators_of};
use credentials::Credentials;
pub(crate) use credentials::{get_credential_origins, get_trusted_origins, remove_credentials};
pub(crate) use failure::Stage;
pub(crate) use folder::Files;
pub use folder::Folder;
use guard::Guard;
use hosts::Hosts;
pub(crate) use hosts::{LOOK_SLOTS_PER_HOST, SharedTurns, Slot};
pub(crate) use outage::OutageDetector;
use permission::RobotsCache;
pub(crate) use permission::robots_url;
pub(crate) use reachability::Reachability;
pub(crate) use request::{Access, Content, Look, Repeat, Request};
pub use settings::{FetchSettings, InvalidStatusCodes, StatusCodes, parse_duration, parse_proxy};
use silence::Hearings;
pub use times::Times;

/// Settings with which no request can be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it all")]
pub enum FetchError {
    #[error("the user agent holds characters that a header cannot")]
    UserAgent,
    #[error("the proxy must be an http, https, socks5 or socks5h URL")]
    Proxy,
    #[error("cannot read the cookie file {}: {cause}", path.display())]
    CookieFile { path: PathBuf, cause: std::io::Error },
    #[error("{}, line {line}: not a cookie in the Netscape format (domain, subdomains, path, secure, expiry, name, value)", path.display())]
    CookieLine { path: PathBuf, line: usize },
    #[error("cannot audit the folder {}: {cause}", path.display())]
    Folder { path: PathBuf, cause: std::io::Error },
}

/// What came of a request.
pub(crate) struct Fetched {
    pub outcome: Outcome,
    /// The answer at the end of the redirects, whatever its status.
    pub response: Option<Response>,
    pub failed_at: Option<Stage>,
    pub times: Times,
}

pub(crate) struct Response {
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// The server's, or the proxy's.
    pub address: Option<SocketAddr>,
    pub content_type: ContentType,
    pub body: Body,
    /// Held for as long as the body is, which bounds the memory in use. Make no other request
    /// while holding it: there may be no second slot.
    pub slot: Option<Slot>,
}

impl Response {
    /// Where a browser would go on to.
    fn location(&self) -> Option<&[u8]> {
        let is_redirect = status::is_redirect(self.status);
        let location =
            self.headers.get(header::LOCATION).filter(|value| is_redirect && !value.is_empty());
        location.map(|value| value.as_bytes())
    }
}

/// Makes the requests of one run.
pub(crate) struct Fetcher {
    settings: FetchSettings,
    /// Those that every host gets.
    headers: HeaderMap,
    clients: Arc<Clients>,
    credentials: Credentials,
    shared: Arc<Shared>,
}

/// What a fetcher has in common with its variations.
struct Shared {
    guard: Guard,
    hosts: Hosts,
    hearings: Hearings,
    robots: RobotsCache,
    clients: ClientCache,
    files: Option<Arc<Files>>,
}

impl Fetcher {
    /// `starts` are the URLs that the user named: they get the credentials, and may be private.
    pub async fn new(settings: &FetchSettings, starts: &[Url]) -> Result<Self, FetchError> {
        Self::with_guard(settings, starts, Guard::new(starts, settings.allow_private).await, None)
    }

    /// Its address is never asked, and so says nothing of what may be private.
    pub fn for_folder(settings: &FetchSettings, folder: &Folder) -> Result<Self, FetchError> {
        let (starts, files) = ([folder.base_url().clone()], Files::open(folder)?.into());
        Self::with_guard(settings, &starts, Guard::strict(settings.allow_private), Some(files))
    }

    /// For requests of which each says whether the user has [`named`](Request::named) it.
    pub fn without_site(settings: &FetchSettings) -> Result<Self, FetchError> {
        Self::with_guard(settings, &[], Guard::strict(settings.allow_private), None)
    }

    fn with_guard(
        settings: &FetchSettings,
        starts: &[Url],
        guard: Guard,
        files: Option<Arc<Files>>,
    ) -> Result<Self, FetchError> {
        let guard = guard.allowing(&settings.allowed_ranges);
        let shared = Shared {
            hosts: Hosts::new(settings.max_concurrent, settings.delay),
            hearings: Hearings::default(),
            robots: RobotsCache::default(),
            clients: ClientCache::new(guard.clone(), settings.timeout),
            guard,
            files,
        };
        Self::of(settings.clone(), Credentials::new(settings, starts)?, shared.into())
    }

    /// One with other settings, but the same slots, delay, guard and cookies.
    pub fn varied(&self, settings: FetchSettings) -> Result<Self, FetchError> {
        let credentials = self.credentials.varied(&settings);
        Self::of(settings, credentials, self.shared.clone())
    }

    fn of(
        settings: FetchSettings,
        credentials: Credentials,
        shared: Arc<Shared>,
    ) -> Result<Self, FetchError> {
        let (headers, clients) = (settings.common_headers()?, shared.clients.get(&settings)?);
        Ok(Self { settings, headers, clients, credentials, shared })
    }

    pub fn settings(&self) -> &FetchSettings {
        &self.settings
    }

    /// The pages of the folder, if one stands in for the site.
    pub async fn folder_pages(&self) -> Option<Vec<Url>> {
        let files = self.shared.files.clone()?;
        Some(unwind(tokio::task::spawn_blocking(move || files.pages()).await))
    }

    fn files_for(&self, url: &Url) -> Option<&Files> {
        self.shared.files.as_deref().filter(|files| files.folder.holds(url))
    }

    /// Keeps each host's delay together with other fetchers.
    pub fn share(&self, turns: SharedTurns) {
        self.shared.hosts.shared_turns.set(turns).ok();
    }

    /// Waits until a request may go to this host. `None` if that refuses everything for now.
    pub async fn turn(&self, host: &str) -> Option<Slot> {
        self.shared.hosts.turn(&self.shared.hosts.get(host), Access::Followed).await
    }

    /// [`get`](Self::get) for a request that is rare, or that is made on the way to another: its
    /// state then takes no room in the caller's.
    pub fn get_boxed<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Fetched> {
        Box::pin(self.get(request))
    }

    /// A slot for work on a page whose own slot was given back.
    pub async fn slot(&self) -> Slot {
        self.shared.hosts.slot().await
    }
}
