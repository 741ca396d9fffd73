//! What to ask for, and how.

use std::fs::File;

use reqwest::Method;
use reqwest::header::HeaderName;
use url::Url;

use super::clients::Socket;
use super::{Known, Response, Slot};

/// How we stand to a URL's host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// The site that the user named.
    Site,
    /// Another host that we traverse, or one of a list.
    Followed,
    /// Another host, at which we take single looks: its own pool of slots, and no robots.txt.
    Look,
}

/// A failure is looked at twice, and what the first look has learned of a host does not bind the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Look {
    First,
    Second,
}

/// When a hop is sent again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Repeat {
    Never,
    /// When a connection that was left open turns out to be closed.
    WhenStale,
    /// Also when the host says "later".
    WhenPutOff,
    /// Also once after a failure that may pass.
    WhenFailed,
}

/// What a request carries.
#[derive(Clone, Copy)]
pub(crate) struct Content<'a> {
    pub media_type: &'static str,
    pub text: &'a str,
}

/// Says how a URL may be requested, or that a redirect to it is not to be followed.
pub(super) type AccessRule<'a> = &'a (dyn Fn(&Url) -> Option<Access> + Sync);

/// Says how much of an answer's body may be read, or that none of it is wanted.
pub(super) type BodyLimit<'a> = &'a (dyn Fn(&Response) -> Option<usize> + Sync);

pub(crate) struct Request<'a> {
    pub(super) url: Url,
    pub(super) access: AccessRule<'a>,
    pub(super) body_limit: BodyLimit<'a>,
    pub(super) method: Method,
    pub(super) content: Option<Content<'a>>,
    pub(super) headers: &'a [(HeaderName, &'static str)],
    pub(super) referrer: Option<&'a str>,
    pub(super) look: Look,
    pub(super) repeat: Repeat,
    pub(super) socket: Socket,
    pub(super) obey_robots: bool,
    pub(super) known: Option<Known<'a>>,
    pub(super) spool: Option<&'a File>,
    pub(super) is_named: bool,
    pub(super) keeps_turn: bool,
    pub(super) turn: Option<Slot>,
}

impl<'a> Request<'a> {
    /// A GET. Servers answer HEAD in ways that say nothing about the page.
    pub fn new(url: Url, access: AccessRule<'a>, body_limit: BodyLimit<'a>) -> Self {
        Self {
            url,
            access,
            body_limit,
            method: Method::GET,
            content: None,
            headers: &[],
            referrer: None,
            look: Look::First,
            repeat: Repeat::WhenFailed,
            socket: Socket::Pooled,
            obey_robots: true,
            known: None,
            spool: None,
            is_named: false,
            keeps_turn: false,
            turn: None,
        }
    }

    pub fn referred_by(self, referrer: Option<&'a str>) -> Self {
        Self { referrer, ..self }
    }

    /// For every hop, so they are no secret.
    pub fn with_headers(self, headers: &'a [(HeaderName, &'static str)]) -> Self {
        Self { headers, ..self }
    }

    pub fn at(self, look: Look) -> Self {
        Self { look, ..self }
    }

    /// Unless [`repeated`](Self::repeated) says otherwise, it may arrive twice like a GET.
    pub fn sending(self, method: Method, content: Option<Content<'a>>) -> Self {
        Self { method, content, ..self }
    }

    pub fn repeated(self, repeat: Repeat) -> Self {
        Self { repeat, ..self }
    }

    pub fn on(self, socket: Socket) -> Self {
        Self { socket, ..self }
    }

    /// Asks for 304 in place of an answer that is known already.
    pub fn unless(self, known: Option<Known<'a>>) -> Self {
        Self { known, ..self }
    }

    /// The body of a success replaces what this file holds, as it comes, whatever its size, and not into memory.
    pub fn spooled(self, spool: Option<&'a File>) -> Self {
        Self { spool, ..self }
    }

    /// A URL that the user has named gets the credentials, and may be private.
    pub fn named(self, is_named: bool) -> Self {
        Self { is_named, ..self }
    }

    /// One turn at its host, which the caller may have already, serves for its redirects within
    /// that host too.
    pub fn in_turn(self, turn: Option<Slot>) -> Self {
        Self { keeps_turn: true, turn, ..self }
    }

    /// Turns it into a GET where a browser would, at a redirect with this status.
    pub(super) fn redirect(&mut self, status: u16) {
        let becomes_get = match status {
            301 | 302 => self.method == Method::POST,
            303 => self.method != Method::HEAD,
            _ => false,
        };
        if becomes_get {
            (self.method, self.content) = (Method::GET, None);
        }
    }
}
