//! What came of one request.

use std::fmt;
use std::net::SocketAddr;

use bytes::Bytes;
use reqwest::Method;

use super::Request;
use crate::fetch::Times;
use crate::link::Outcome;
use crate::redact::redact_secrets;

/// The result for one entry of a list. It displays as a line for a log, with its secrets redacted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Checked {
    /// The entry's place in the list, from 0.
    pub index: usize,
    /// The entry as it was given.
    pub request: Request,
    /// What is known of the answer.
    pub info: Info,
    /// The body, decompressed. It is empty for HEAD, for one of over 32 MiB, and for a file of no
    /// stated length, which may be an endless stream.
    pub body: Bytes,
}

/// What is known of the answer to a request. After a fallback or a second look, it is of the last.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Info {
    /// The status, the redirects, and what is wrong. It has succeeded if it [opens](Outcome::opens).
    pub outcome: Outcome,
    /// The method with which it began.
    pub method: Method,
    /// Where the redirects end, or else the URL that was requested. An invalid URL has none.
    pub final_url: Option<String>,
    /// The `Content-Type` header.
    pub content_type: Option<String>,
    /// The bytes in the body if that was read, or else the `Content-Length` header.
    pub size: Option<u64>,
    /// The address of the server that gave the last answer, or of the proxy.
    pub remote_address: Option<SocketAddr>,
    /// How long it took.
    pub times: Times,
}

impl fmt::Display for Checked {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Info { outcome, method, times, .. } = &self.info;
        let result = outcome.problem.as_ref().map_or("ok", |problem| &problem.message);
        let [url, result] = [self.request.url(), result].map(redact_secrets);
        write!(formatter, "{method} {url} in {:.0?}: {result}", times.total)
    }
}
