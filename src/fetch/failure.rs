//! Turns the HTTP client's errors into causes in plain words.

use std::error::Error;
use std::io::{self, ErrorKind};
use std::time::Duration;

use rustls::CertificateError;

use super::clients::Route;
use super::guard::GuardError;
use crate::link::{Problem, Reason};

/// A request that got no usable answer.
#[derive(Clone, Debug)]
pub(super) struct Failure {
    pub problem: Problem,
    pub stage: Stage,
}

/// How far a failed request got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// We did not ask.
    Withheld,
    /// Nothing came back even from our own side of the network: no name server, no route.
    CutOff,
    /// The host was not found, or was silent.
    Unreached,
    /// The host refused the connection, or the handshake failed.
    Refused,
    /// The connection broke before an answer, as one that the server has closed does.
    Dropped,
    /// The connection stood, and nothing came over it.
    Unanswered,
    /// The host was reached, but no good answer came.
    Reached,
}

impl Failure {
    pub fn new(stage: Stage, reason: Reason, message: impl Into<String>) -> Self {
        Self { problem: Problem::new(reason, message), stage }
    }

    pub fn timeout(stage: Stage, what: &str, limit: Duration) -> Self {
        Self::new(stage, Reason::Timeout, format!("{what} within {limit:?}"))
    }

    /// For an error before the response's headers.
    pub fn of_request(error: &reqwest::Error, route: Route) -> Self {
        if let Some(error) = find::<GuardError>(error) {
            return error.into();
        }
        let cause = root_cause(error);
        let is_proxied = route == Route::Proxied;
        if let Some(tls) = find::<rustls::Error>(error) {
            // The site's own handshake comes after the tunnel stands, and a plain site has none.
            let is_plain = error.url().is_some_and(|url| url.scheme() == "http");
            let is_in_tunnel =
                || causes(error).any(|cause| cause.to_string().starts_with("tunnel error"));
            return match is_proxied && (is_plain || is_in_tunnel()) {
                true => Self::of_proxy(Stage::Refused, &explain_tls(tls)),
                false => Self::new(Stage::Refused, Reason::Tls, explain_tls(tls)),
            };
        }
        if error.is_builder() {
            return Self { problem: Problem::invalid_url(cause), stage: Stage::Withheld };
        }
        if !error.is_connect() {
            return match find::<hyper::Error>(error) {
                Some(error) if error.is_parse() && !cause.contains("version") => {
                    Self::malformed(&cause)
                }
                Some(error) if error.is_parse() => Self::new(
                    Stage::Reached,
                    Reason::Undecodable,
                    format!("the answer is not HTTP: {cause}"),
                ),
                _ => Self::new(
                    Stage::Dropped,
                    Reason::Connection,
                    "the connection closed without an answer",
                ),
            };
        }
        match (is_proxied, error.is_timeout()) {
            // There is no telling whether it or the host is silent.
            (true, true) => Self::of_proxy(Stage::Unreached, "it timed out"),
            (true, false) => Self::of_proxy(Stage::Refused, &cause),
            (false, is_timeout) => Self::of_connecting(error, is_timeout),
        }
    }

    pub fn of_proxy(stage: Stage, cause: &str) -> Self {
        Self::new(stage, Reason::Proxy, format!("the proxy did not connect us: {cause}"))
    }

    pub fn of_connecting(error: &(dyn Error + 'static), is_timeout: bool) -> Self {
        let cause = &root_cause(error);
        let io_error = causes(error).filter_map(|cause| cause.downcast_ref::<io::Error>()).last();
        let (stage, reason, message) = match io_error.map(io::Error::kind) {
            _ if is_timeout => (Stage::Unreached, Reason::Timeout, "the connection timed out"),
            Some(ErrorKind::ConnectionRefused) => {
                (Stage::Refused, Reason::Connection, "connection refused")
            }
            Some(ErrorKind::HostUnreachable) => {
                (Stage::Unreached, Reason::Connection, "the host is unreachable")
            }
            Some(ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset | ErrorKind::BrokenPipe) => {
                (Stage::Refused, Reason::Connection, "the connection closed during the handshake")
            }
            Some(ErrorKind::NetworkUnreachable | ErrorKind::NetworkDown) => {
                (Stage::CutOff, Reason::LocalFailure, "this machine has no route to the host")
            }
            // Such as running out of sockets, or a firewall of our own.
            _ if io_error.is_some_and(|error| error.raw_os_error().is_some()) => {
                return Self::local(cause);
            }
            _ => {
                return Self::new(
                    Stage::Refused,
                    Reason::Connection,
                    format!("could not connect: {cause}"),
                );
            }
        };
        Self::new(stage, reason, message)
    }

    /// For an error in the middle of the body.
    pub fn of_body(error: &reqwest::Error) -> Self {
        match find::<io::Error>(error).map(io::Error::kind) {
            Some(ErrorKind::InvalidInput) => Self::malformed(&root_cause(error)),
            _ => Self::new(
                Stage::Reached,
                Reason::Connection,
                "the connection broke in the middle of the answer",
            ),
        }
    }

    fn malformed(cause: &str) -> Self {
        Self::new(
            Stage::Reached,
            Reason::MalformedHttp,
            format!("the answer breaks the rules of HTTP: {cause}"),
        )
    }

    pub fn local(cause: &str) -> Self {
        Self::new(
            Stage::Refused,
            Reason::LocalFailure,
            format!("this machine could not make the request: {cause}"),
        )
    }
}

impl From<&GuardError> for Failure {
    fn from(error: &GuardError) -> Self {
        let (stage, reason) = match error {
            GuardError::Refused(_) => (Stage::Withheld, Reason::PrivateAddress),
            GuardError::NoSuchHost { .. } => (Stage::Unreached, Reason::Dns),
            GuardError::NoAnswer { .. } => (Stage::CutOff, Reason::Dns),
            GuardError::Local { .. } => (Stage::Refused, Reason::LocalFailure),
        };
        Self::new(stage, reason, error.to_string())
    }
}

fn explain_tls(error: &rustls::Error) -> String {
    use CertificateError::*;
    match error {
        rustls::Error::InvalidCertificate(fault) => match fault {
            Expired | ExpiredContext { .. } => "the certificate has expired".into(),
            NotValidYet | NotValidYetContext { .. } => "the certificate is not valid yet".into(),
            NotValidForName | NotValidForNameContext { .. } => {
                "the certificate is for another host name".into()
            }
            UnknownIssuer => {
                "the certificate is self-signed, or its chain leads to no trusted authority".into()
            }
            Other(cause) if cause.to_string().contains("CaUsedAsEndEntity") => {
                "the certificate is self-signed, or is an authority's own".into()
            }
            Revoked => "the certificate has been revoked".into(),
            other => format!("the certificate is not valid: {other}"),
        },
        rustls::Error::InvalidMessage(_) => "the server does not speak TLS on this port".into(),
        other => format!("the TLS handshake failed: {other}"),
    }
}

/// An error and all that lies under it. `io::Error::source` skips the error that it wraps.
fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    })
}

fn find<E: Error + 'static>(error: &reqwest::Error) -> Option<&E> {
    causes(error).find_map(<dyn Error>::downcast_ref)
}

pub(super) fn root_cause(error: &(dyn Error + 'static)) -> String {
    causes(error).last().map(ToString::to_string).unwrap_or_default()
}

/// Whether a TLS connection merely ended without saying so first.
pub(super) fn is_abrupt_end(error: &reqwest::Error) -> bool {
    find::<io::Error>(error).is_some_and(|error| error.kind() == ErrorKind::UnexpectedEof)
}
