//! How requests are made.

use std::fmt;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use ipnet::IpNet;
use jiff::{Span, SpanRelativeTo};
use reqwest::header::{self, HeaderMap, HeaderValue};
use url::Url;

use super::FetchError;

const ACCEPT: &str = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8";

/// How requests are made. Headers, credentials and cookies go only to a start URL's origin.
#[derive(Clone)]
#[non_exhaustive]
pub struct FetchSettings {
    /// Requests at once to the site, and so pages under inspection at once. Default: 6.
    pub max_concurrent: usize,
    /// The least time between two requests to one host. Default: none.
    pub delay: Duration,
    /// The most time for one request, with its redirects and its body. Default: 30 s.
    pub timeout: Duration,
    /// The most redirects followed from one link. Default: 20.
    pub max_redirects: usize,
    /// Statuses that count as ok, besides 2xx.
    pub accept: StatusCodes,
    /// The `User-Agent` header, for every host.
    pub user_agent: String,
    /// Ask for compressed answers. Default: on.
    pub compression: bool,
    /// More request headers.
    pub headers: HeaderMap,
    /// A user name and password for HTTP Basic authentication.
    pub basic_auth: Option<(String, String)>,
    /// A cookie file in the Netscape format. It is read and never written.
    pub cookie_jar: Option<PathBuf>,
    /// An http, https or socks5 proxy. Default: what the environment names.
    pub proxy: Option<Url>,
    /// Accept any TLS certificate.
    pub insecure: bool,
    /// Neither read nor obey robots.txt.
    pub ignore_robots: bool,
    /// Connect to private, loopback and link-local addresses.
    pub allow_private: bool,
    /// Connect to those of them that are in these ranges.
    pub allowed_ranges: Vec<IpNet>,
    /// A host that says "later" is slowed down for all requests. Off where those are for different clients.
    pub(crate) backs_off: bool,
    /// A longer `Crawl-delay` forbids everything, and is not waited for.
    pub(crate) max_crawl_delay: Duration,
    /// Each redirect has the whole timeout to itself.
    pub(crate) times_each_hop: bool,
    /// A robots.txt that gets no answer at all forbids nothing.
    pub(crate) passes_silent_robots: bool,
    /// Messages say how to get past robots.txt.
    pub(crate) may_ignore_robots: bool,
}

impl Default for FetchSettings {
    fn default() -> Self {
        Self {
            max_concurrent: 6,
            delay: Duration::ZERO,
            timeout: Duration::from_secs(30),
            max_redirects: 20,
            accept: StatusCodes::default(),
            user_agent: format!(
                "Mozilla/5.0 (compatible; webtraverser/{})",
                env!("CARGO_PKG_VERSION")
            ),
            compression: true,
            headers: HeaderMap::new(),
            basic_auth: None,
            cookie_jar: None,
            proxy: None,
            insecure: false,
            ignore_robots: false,
            allow_private: false,
            allowed_ranges: Vec::new(),
            backs_off: true,
            max_crawl_delay: Duration::MAX,
            times_each_hop: false,
            passes_silent_robots: false,
            may_ignore_robots: true,
        }
    }
}

/// Leaves out whatever may hold a secret.
impl fmt::Debug for FetchSettings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("FetchSettings")
            .field("max_concurrent", &self.max_concurrent)
            .field("delay", &self.delay)
            .field("timeout", &self.timeout)
            .finish_non_exhaustive()
    }
}

impl FetchSettings {
    /// The rule that these settings break, if any.
    pub(crate) fn fault(&self) -> Option<&'static str> {
        if self.max_concurrent == 0 {
            Some("max_concurrent must be at least 1")
        } else if self.timeout.is_zero() {
            Some("the timeout must be more than 0")
        } else {
            (self.timeout.max(self.delay).as_secs() > 86_400)
                .then_some("the timeout and the delay must be at most a day")
        }
    }

    pub(super) fn common_headers(&self) -> Result<HeaderMap, FetchError> {
        let user_agent = HeaderValue::from_bytes(self.user_agent.as_bytes());
        let codings = if self.compression { "gzip, deflate, br, zstd" } else { "identity" };
        Ok(HeaderMap::from_iter([
            (header::USER_AGENT, user_agent.map_err(|_| FetchError::UserAgent)?),
            (header::ACCEPT, HeaderValue::from_static(ACCEPT)),
            (header::ACCEPT_LANGUAGE, HeaderValue::from_static("en-US,en;q=0.9,*;q=0.5")),
            (header::ACCEPT_ENCODING, HeaderValue::from_static(codings)),
        ]))
    }

    /// Describes, without secrets, the settings under which a URL could get another answer.
    pub(crate) fn vantage(&self) -> String {
        let headers: Vec<_> = self.headers.keys().collect();
        let user = self.basic_auth.as_ref().map(|(user, _)| user);
        let Self {
            user_agent, accept, max_redirects, insecure, ignore_robots, allow_private, ..
        } = self;
        let rules =
            (accept, max_redirects, insecure, ignore_robots, allow_private, &self.allowed_ranges);
        format!("{user_agent} {headers:?} {user:?} {:?} {rules:?}", self.cookie_jar)
    }
}

/// Reads a number of seconds, or a time with units such as `500ms` or `1m 30s`.
pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let with_units = || {
        let span: Span = text.parse().ok()?;
        span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
    };
    let duration = text
        .parse()
        .map_or_else(|_| with_units(), |seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("expected seconds, or a time such as 500ms, 10m or 1d")
}

/// Reads a proxy's address. As with curl, one without a scheme speaks http.
pub fn parse_proxy(text: &str) -> Result<Url, FetchError> {
    let scheme = if text.contains("://") { "" } else { "http://" };
    Url::parse(&format!("{scheme}{text}")).ok().filter(is_proxy).ok_or(FetchError::Proxy)
}

pub(super) fn is_proxy(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https" | "socks5" | "socks5h")
}

/// A set of HTTP statuses, written like `403,500-599`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct StatusCodes(Vec<RangeInclusive<u16>>);

impl StatusCodes {
    /// Whether `status` is in the set.
    pub fn contains(&self, status: u16) -> bool {
        self.0.iter().any(|range| range.contains(&status))
    }
}

impl FromIterator<Self> for StatusCodes {
    fn from_iter<I: IntoIterator<Item = Self>>(sets: I) -> Self {
        Self(sets.into_iter().flat_map(|set| set.0).collect())
    }
}

/// The part of a [`StatusCodes`] list that is not understood.
#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a status such as 403, or a range such as 500-599")]
pub struct InvalidStatusCodes(String);

impl FromStr for StatusCodes {
    type Err = InvalidStatusCodes;

    fn from_str(list: &str) -> Result<Self, Self::Err> {
        let status =
            |text: &str| text.trim().parse().ok().filter(|code| (100..=999).contains(code));
        let range = |item: &str| {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            Some(status(first)?..=status(last)?).filter(|range| !range.is_empty())
        };
        let ranges =
            list.split(',').map(|item| range(item).ok_or_else(|| InvalidStatusCodes(item.into())));
        ranges.collect::<Result<_, _>>().map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_number_is_seconds() {
        for (text, milliseconds) in
            [("0", 0), ("1.5", 1500), ("250ms", 250), ("1m 30s", 90_000), ("1d", 86_400_000)]
        {
            assert_eq!(parse_duration(text), Ok(Duration::from_millis(milliseconds)));
        }
        for text in ["", "-1", "-1s", "inf", "soon", "1 month"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn status_codes_are_single_or_ranges() {
        let codes: StatusCodes = "403, 500-502".parse().unwrap();
        let held: Vec<_> = (100..1000).filter(|&code| codes.contains(code)).collect();
        assert_eq!(held, [403, 500, 501, 502]);
        for bad in ["", "4xx", "99", "502-500"] {
            assert!(bad.parse::<StatusCodes>().is_err(), "{bad}");
        }
    }
}
