//! One entry of a list.

use std::fmt;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use reqwest::Method;
use reqwest::header::{AUTHORIZATION, HeaderMap};
use url::{Url, form_urlencoded};

use crate::fetch::{FetchSettings, StatusCodes};
use crate::link::{MAX_URL_LENGTH, Problem, is_http};
use crate::redact::redact_secrets;

/// Schemes that mean something, though we cannot check them. Any other is taken for a slip.
const OTHER_SCHEMES: [&str; 12] =
    ["data", "doi", "file", "ftp", "ftps", "ldap", "ldaps", "mailto", "tel", "urn", "ws", "wss"];

pub(super) const NO_PROTOCOL: &str = "it does not start with http:// or https://";

/// A URL to check, and what differs for it from the checker's settings. Clones are cheap.
#[derive(Clone)]
pub struct Request {
    url: Arc<str>,
    /// A million plain URLs take no room for this.
    overrides: Option<Arc<Overrides>>,
}

#[derive(Clone, Default)]
pub(super) struct Overrides {
    pub method: Option<Method>,
    pub data: Option<String>,
    pub headers: Option<HeaderMap>,
    pub options: Options,
    /// Its list has ruled that the URL is none.
    pub refusal: Option<&'static str>,
}

/// Settings for one request. What is `None` stays as the checker has it.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Options {
    /// The most time, with its redirects and its body.
    pub timeout: Option<Duration>,
    /// The most redirects to follow.
    pub max_redirects: Option<usize>,
    /// Whether a HEAD that fails is repeated as GET.
    pub get_fallback: Option<bool>,
    /// Whether to ask for a compressed answer.
    pub compression: Option<bool>,
    /// Statuses that count as ok, besides 2xx.
    pub accept: Option<StatusCodes>,
    /// The `User-Agent` header.
    pub user_agent: Option<String>,
    /// A user name and password for HTTP Basic authentication.
    pub basic_auth: Option<(String, String)>,
    /// An http, https or socks5 proxy.
    pub proxy: Option<Url>,
    /// Accept any TLS certificate.
    pub insecure: Option<bool>,
}

impl Request {
    /// Any text will do: one that is no URL gives a failed result.
    pub fn new(url: impl AsRef<str>) -> Self {
        Self { url: url.as_ref().into(), overrides: None }
    }

    /// In place of the checker's method.
    #[must_use]
    pub fn method(self, method: Method) -> Self {
        self.overriding(|own| own.method = Some(method))
    }

    /// In place of all of the checker's form data.
    #[must_use]
    pub fn data(
        self,
        fields: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Self {
        self.overriding(|own| own.data = Some(encode_form(fields)))
    }

    /// A body as it is, in place of form data. A `Content-Type` header should say what it is.
    #[must_use]
    pub fn body(self, text: impl Into<String>) -> Self {
        self.overriding(|own| own.data = Some(text.into()))
    }

    /// In place of all of the checker's headers.
    #[must_use]
    pub fn headers(self, headers: HeaderMap) -> Self {
        self.overriding(|own| own.headers = Some(headers))
    }

    /// Changes single settings.
    #[must_use]
    pub fn options(self, change: impl FnOnce(&mut Options)) -> Self {
        self.overriding(|own| change(&mut own.options))
    }

    /// The URL as it was given.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Its own method, if it has one.
    pub fn own_method(&self) -> Option<&Method> {
        self.overrides().method.as_ref()
    }

    pub(super) fn refused(self, refusal: Option<&'static str>) -> Self {
        if refusal.is_some() { self.overriding(|own| own.refusal = refusal) } else { self }
    }

    fn overriding(mut self, change: impl FnOnce(&mut Overrides)) -> Self {
        change(Arc::make_mut(self.overrides.get_or_insert_default()));
        self
    }

    pub(super) fn overrides(&self) -> &Overrides {
        static NONE: LazyLock<Overrides> = LazyLock::new(Overrides::default);
        self.overrides.as_deref().unwrap_or(&NONE)
    }

    /// What is requested, or why nothing is.
    pub(crate) fn target(&self) -> Result<Url, Problem> {
        if let Some(cause) = self.overrides().refusal {
            return Err(Problem::invalid_url(cause));
        }
        let mut url = match Url::parse(&self.url) {
            Ok(url) if is_http(&url) => url,
            Ok(url) if OTHER_SCHEMES.contains(&url.scheme()) => {
                return Err(Problem::unsupported_scheme(url.scheme()));
            }
            Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
                return Err(Problem::invalid_url(NO_PROTOCOL));
            }
            Err(cause) => return Err(Problem::invalid_url(cause)),
        };
        url.set_fragment(None);
        if url.as_str().len() > MAX_URL_LENGTH {
            return Err(Problem::url_too_long());
        }
        Ok(url)
    }
}

impl Overrides {
    /// The settings for this request, if they are not the checker's.
    pub fn vary(&self, usual: &FetchSettings) -> Option<FetchSettings> {
        if self.headers.is_none() && self.options == Options::default() {
            return None;
        }
        let (own, usual) = (self.options.clone(), usual.clone());
        let has_login = self.headers.as_ref().is_some_and(|own| own.contains_key(AUTHORIZATION));
        Some(FetchSettings {
            headers: self.headers.clone().unwrap_or(usual.headers),
            timeout: own.timeout.unwrap_or(usual.timeout),
            max_redirects: own.max_redirects.unwrap_or(usual.max_redirects),
            compression: own.compression.unwrap_or(usual.compression),
            accept: own.accept.unwrap_or(usual.accept),
            user_agent: own.user_agent.unwrap_or(usual.user_agent),
            basic_auth: own.basic_auth.or(usual.basic_auth.filter(|_| !has_login)),
            proxy: own.proxy.or(usual.proxy),
            insecure: own.insecure.unwrap_or(usual.insecure),
            ..usual
        })
    }
}

impl<T: AsRef<str>> From<T> for Request {
    fn from(url: T) -> Self {
        Self::new(url)
    }
}

/// Leaves out whatever may hold a secret.
impl fmt::Debug for Request {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Request");
        fields
            .field("url", &redact_secrets(&self.url))
            .field("method", &self.own_method())
            .finish_non_exhaustive()
    }
}

/// Leaves out whatever may hold a secret.
impl fmt::Debug for Options {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Options").field("timeout", &self.timeout).finish_non_exhaustive()
    }
}

/// Data as people type it, for sending: `a=1&b=x y` is escaped as a form, and JSON or XML is not.
pub fn typed_data(text: &str) -> String {
    match text.trim_start().starts_with(['{', '[', '<']) {
        true => text.into(),
        false => encode_form(form_urlencoded::parse(text.as_bytes())),
    }
}

pub(super) fn encode_form(
    fields: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish()
}
