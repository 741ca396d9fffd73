//! Where a server listens, whom it lets in, and where its files go.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use url::Url;

use crate::FetchSettings;
use crate::capture::BrowserSettings;
use crate::link::is_http;

/// Every setting of a server.
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// Default: 127.0.0.1:8000. An address beyond loopback needs a token.
    pub listen: SocketAddr,
    /// What a client must give. Without one, only programs on this machine are let in.
    pub token: Option<String>,
    /// How clients reach it, for the links to its files. Default: where it listens.
    pub public_url: Option<Url>,
    /// Where the files of captures go.
    pub storage: Storage,
    /// Further attempts at a capture that fails in a way that may pass. Default: 2.
    pub retries: u32,
    /// The pause before each. Default: 3 s.
    pub cooldown: Duration,
    /// The most unfinished jobs of each kind, on all servers together. Default: 10,000.
    pub max_jobs: u64,
    /// The least time between two URLs of one host in a check. Default: 5 s.
    pub check_delay: Duration,
    /// Which browser, and how many pages at once.
    pub browser: BrowserSettings,
    /// The timeout, the proxy, the user agent and the addresses that are allowed. No URL gets its
    /// headers, credentials or cookies.
    pub fetch: FetchSettings,
}

/// Where the files of captures go.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Storage {
    /// The server hands them out under `/files`.
    Folder(PathBuf),
    /// Records get presigned links. The credentials, the region and the endpoint are the usual `AWS_*` variables.
    S3 {
        /// The bucket's name.
        bucket: String,
        /// What every key begins with.
        prefix: String,
    },
}

impl Storage {
    /// Reads `s3://bucket`, with a prefix other than `sketchy` if it has a path, or else a folder.
    pub fn at(location: &str) -> Self {
        let Some(place) = location.strip_prefix("s3://") else {
            return Self::Folder(location.into());
        };
        let (bucket, prefix) = place
            .trim_end_matches('/')
            .split_once('/')
            .unwrap_or((place.trim_end_matches('/'), "sketchy"));
        Self::S3 { bucket: bucket.into(), prefix: prefix.into() }
    }
}

impl Settings {
    /// The defaults.
    pub fn new(storage: Storage) -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 8000).into(),
            token: None,
            public_url: None,
            storage,
            retries: 2,
            cooldown: Duration::from_secs(3),
            max_jobs: 10_000,
            check_delay: Duration::from_secs(5),
            browser: BrowserSettings::default(),
            fetch: FetchSettings::default(),
        }
    }

    /// The rule that these settings break, if any.
    pub fn fault(&self) -> Option<&'static str> {
        let is_unfit =
            |token: &str| token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic());
        let faults = [
            (
                self.token.as_deref().is_some_and(is_unfit),
                "the token must be ASCII letters, digits or marks, and not empty",
            ),
            (
                self.token.is_none() && !self.listen.ip().to_canonical().is_loopback(),
                "listening beyond loopback needs a token; set WEBTRAVERSER_TOKEN, or give --token",
            ),
            (
                self.public_url
                    .as_ref()
                    .is_some_and(|url| !is_http(url) || url.query().or(url.fragment()).is_some()),
                "the public URL must be http or https, without a query",
            ),
            (self.check_delay.as_secs() > 86_400, "the delay must be at most a day"),
            (self.max_jobs == 0, "max_jobs must be at least 1"),
            (!(1..=1024).contains(&self.browser.tabs), "tabs must be from 1 to 1024"),
        ];
        self.fetch
            .fault()
            .or(faults.into_iter().find_map(|(is_at_fault, rule)| is_at_fault.then_some(rule)))
    }

    /// Without a slash at its end.
    pub(super) fn public_url_at(&self, address: SocketAddr) -> String {
        match &self.public_url {
            Some(url) => url.as_str().trim_end_matches('/').into(),
            None if address.ip().is_unspecified() => {
                format!("http://{}:{}", gethostname::gethostname().display(), address.port())
            }
            None => format!("http://{address}"),
        }
    }
}

/// Leaves out the token.
impl fmt::Debug for Settings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Settings");
        fields.field("listen", &self.listen).field("storage", &self.storage).finish_non_exhaustive()
    }
}
