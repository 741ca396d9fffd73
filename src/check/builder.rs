//! A checker's settings.

use std::sync::Arc;
use std::time::Duration;

use reqwest::Method;
use reqwest::header::HeaderMap;
use url::Url;

use super::request::encode_form;
use super::{CheckError, Checker, Config, CredentialScope, Source};
use crate::fetch::{FetchSettings, Fetcher, OutageDetector};

/// The settings for all of a [`Checker`]'s requests. Each [`Request`](super::Request) may override some.
#[derive(Clone)]
#[must_use]
pub struct CheckerBuilder {
    fetch: FetchSettings,
    credential_urls: Vec<Url>,
    method: Method,
    data: Option<String>,
    get_fallback: bool,
    keep_bodies: bool,
}

impl Default for CheckerBuilder {
    fn default() -> Self {
        let fetch = FetchSettings {
            max_concurrent: 10,
            delay: Duration::from_secs(5),
            ..FetchSettings::default()
        };
        Self {
            fetch,
            credential_urls: Vec::new(),
            method: Method::HEAD,
            data: None,
            get_fallback: true,
            keep_bodies: true,
        }
    }
}

impl CheckerBuilder {
    /// Requests at once, to all hosts together. Default: 10.
    pub fn parallel(self, limit: usize) -> Self {
        self.configure(|fetch| fetch.max_concurrent = limit)
    }

    /// The least time between two URLs of one host. Default: 5 s.
    pub fn delay(self, delay: Duration) -> Self {
        self.configure(|fetch| fetch.delay = delay)
    }

    /// Default: HEAD. A request that may change something is never repeated, nor merged with its twin.
    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// Whether a HEAD that fails is repeated as GET. Default: on.
    pub fn get_fallback(self, get_fallback: bool) -> Self {
        Self { get_fallback, ..self }
    }

    /// Form data, which goes with every method but GET, HEAD, OPTIONS and TRACE.
    pub fn data(
        self,
        fields: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Self {
        Self { data: Some(encode_form(fields)), ..self }
    }

    /// A body as it is, in place of form data. A `Content-Type` header should say what it is.
    pub fn body(self, text: impl Into<String>) -> Self {
        Self { data: Some(text.into()), ..self }
    }

    /// Adds headers, each in place of any of its name. They follow no redirect to another origin.
    /// Those that may be secret are subject to [`credentials_for`](Self::credentials_for).
    pub fn headers(self, headers: HeaderMap) -> Self {
        self.configure(|fetch| fetch.headers.extend(headers))
    }

    /// Names the origin of `url` as one that gets the checker's password and secret headers. Other
    /// origins get neither. A list with a single origin does not need it.
    ///
    /// A header counts as secret unless it is a standard one such as `Accept` or `Content-Type`.
    pub fn credentials_for(mut self, url: Url) -> Self {
        self.credential_urls.push(url);
        self
    }

    /// The most time for one request, with its redirects and its body. Default: 30 s.
    pub fn timeout(self, timeout: Duration) -> Self {
        self.configure(|fetch| fetch.timeout = timeout)
    }

    /// The most redirects followed from one URL. Default: 20.
    pub fn max_redirects(self, limit: usize) -> Self {
        self.configure(|fetch| fetch.max_redirects = limit)
    }

    /// Whether to ask for compressed answers. Default: on.
    pub fn compression(self, on: bool) -> Self {
        self.configure(|fetch| fetch.compression = on)
    }

    /// An http, https or socks5 proxy, whose URL may hold a user and a password.
    pub fn proxy(self, proxy: Url) -> Self {
        self.configure(|fetch| fetch.proxy = Some(proxy))
    }

    /// Whether results have their [`body`](super::Checked::body). Without, no file is downloaded.
    /// Default: on.
    pub fn keep_bodies(self, keep_bodies: bool) -> Self {
        Self { keep_bodies, ..self }
    }

    /// Changes any setting of the requests, but for `ignore_robots`: robots.txt is never read.
    pub fn configure(mut self, change: impl FnOnce(&mut FetchSettings)) -> Self {
        change(&mut self.fetch);
        self
    }

    /// Fails if the settings allow no request.
    pub fn build(self) -> Result<Checker, CheckError> {
        self.build_for(Source::User)
    }

    pub(crate) fn build_for(self, source: Source) -> Result<Checker, CheckError> {
        let Self { fetch, credential_urls, method, data, get_fallback, keep_bodies } = self;
        if let Some(rule) = fetch.fault() {
            return Err(CheckError::Setting(rule));
        }
        let fetch = match source == Source::Catalogue {
            true => FetchSettings {
                ignore_robots: false,
                times_each_hop: true,
                passes_silent_robots: true,
                may_ignore_robots: false,
                ..fetch
            },
            false => FetchSettings { ignore_robots: true, ..fetch },
        };
        let fetcher = Fetcher::without_site(&fetch)?;
        let credential_scope = match source {
            Source::User => CredentialScope::new(&fetcher, &credential_urls)?,
            Source::Client | Source::Catalogue => None,
        };
        let outage_detector = OutageDetector::new(source == Source::User);
        Ok(Checker(Arc::new(Config {
            fetcher,
            credential_scope,
            outage_detector,
            source,
            method,
            data,
            get_fallback,
            keep_bodies,
        })))
    }
}

/// Leaves out the data, which may hold a secret.
impl std::fmt::Debug for CheckerBuilder {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = formatter.debug_struct("CheckerBuilder");
        fields.field("fetch", &self.fetch).field("method", &self.method).finish_non_exhaustive()
    }
}
