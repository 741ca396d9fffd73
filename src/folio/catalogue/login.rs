//! The token in the answer to a login, on Okapi or Eureka, old or new.

use std::time::{Duration, SystemTime};

use cookie_store::RawCookie;
use jiff::Timestamp;
use reqwest::header::{HeaderValue, SET_COOKIE};
use serde_json::Value;

use crate::fetch::Response;

pub(super) const LOGIN: &str = "/authn/login-with-expiry";
pub(super) const LEGACY_LOGIN: &str = "/authn/login";

pub(super) const TOKEN_HEADER: &str = "x-okapi-token";

/// How long before its end a token is replaced, unless that is over half of its life.
const MARGIN: Duration = Duration::from_secs(60);

pub(super) struct Token {
    pub value: HeaderValue,
    /// By the wall clock, which goes on while the machine sleeps.
    renew_at: Option<SystemTime>,
}

impl Token {
    pub fn of(response: &Response) -> Option<Self> {
        let body = serde_json::from_slice::<Value>(response.body.bytes()).unwrap_or_default();
        let cookies = response.headers.get_all(SET_COOKIE).iter();
        let cookie = cookies
            .filter_map(|cookie| RawCookie::parse(cookie.to_str().ok()?).ok())
            .find(|cookie| cookie.name() == "folioAccessToken" && !cookie.value().is_empty());
        let header = response.headers.get(TOKEN_HEADER).and_then(|value| value.to_str().ok());
        let value = cookie
            .as_ref()
            .map(RawCookie::value_trimmed)
            .or(header)
            .or(body["okapiToken"].as_str())?;

        let now = SystemTime::now();
        // `Max-Age` holds even if the two clocks differ.
        let life =
            cookie.as_ref().and_then(|cookie| cookie.max_age()?.try_into().ok()).or_else(|| {
                let end: Timestamp = body["accessTokenExpiration"].as_str()?.parse().ok()?;
                SystemTime::try_from(end).ok()?.duration_since(now).ok()
            });
        let renew_at = life.and_then(|life: Duration| now.checked_add(life - MARGIN.min(life / 2)));
        Some(Self { value: value.parse().ok()?, renew_at })
    }

    pub fn is_fresh(&self) -> bool {
        self.renew_at.is_none_or(|time| SystemTime::now() < time)
    }
}
