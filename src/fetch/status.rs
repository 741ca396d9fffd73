//! What an answer's status and headers mean for a visitor.

use std::time::{Duration, SystemTime};

use memchr::memmem;
use reqwest::StatusCode;
use reqwest::header::{self, HeaderMap};

use super::{Access, Body, Response, StatusCodes};
use crate::link::{Problem, Reason};

/// Headers with which bot filters mark a challenge, whatever its status.
const CHALLENGE_HEADERS: [&str; 4] =
    ["cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated", "sg-captcha"];

/// Strings in the challenge pages of filters that set no such header.
const CHALLENGE_MARKS: [&str; 6] = [
    "<title>Just a moment",
    "_cf_chl_opt",
    "cf-browser-verification",
    "_Incapsula_Resource",
    "captcha-delivery.com",
    "px-captcha",
];

/// Whether a browser follows its `Location`.
pub(super) fn is_redirect(status: StatusCode) -> bool {
    matches!(status.as_u16(), 301..=303 | 307 | 308)
}

/// Judges the last answer of a chain.
pub(super) fn judge(response: &Response, access: Access, accept: &StatusCodes) -> Option<Problem> {
    let status = response.status;
    let say = |reason, more: &str| {
        let name = status.canonical_reason().unwrap_or("(no standard status)");
        Some(Problem::new(reason, format!("{} {name}{more}", status.as_u16())))
    };
    match (status.as_u16(), &response.body) {
        (code @ 300.., _) if accept.contains(code) => None,
        _ if is_challenge(response) => {
            say(Reason::BotChallenge, ": the host wants proof of a human visitor")
        }
        _ if is_throttle(response) => match retry_after(&response.headers) {
            Some(wait) => {
                say(Reason::RateLimited, &format!(": asked to wait {} s", wait.as_secs()))
            }
            None => say(Reason::RateLimited, ""),
        },
        _ if is_redirect(status) => say(Reason::EmptyRedirect, ", with no Location to go to"),
        (..400, Body::TooLarge(limit)) => Some(Problem::new(
            Reason::TooLarge,
            format!("over {} MiB, so it was not read", limit >> 20),
        )),
        (..400, _) => None,
        (401, _) => say(Reason::LoginRequired, ""),
        (407, _) => say(Reason::Proxy, ""),
        (403, _) if access != Access::Site => {
            say(Reason::Forbidden, ", which may be meant for robots only")
        }
        (600.., _) => say(Reason::Forbidden, ", which may be meant for robots only"),
        _ => say(Reason::HttpStatus, ""),
    }
}

fn is_challenge(response: &Response) -> bool {
    let has_mark = |mark: &&str| memmem::find(response.body.bytes(), mark.as_bytes()).is_some();
    response.status != StatusCode::OK
        && CHALLENGE_HEADERS.iter().any(|&name| response.headers.contains_key(name))
        || matches!(response.status.as_u16(), 403 | 429 | 503)
            && CHALLENGE_MARKS.iter().any(has_mark)
}

/// Whether the host asks us to come back later.
pub(super) fn is_throttle(response: &Response) -> bool {
    let asks = match response.status {
        StatusCode::TOO_MANY_REQUESTS => true,
        StatusCode::SERVICE_UNAVAILABLE => retry_after(&response.headers).is_some(),
        _ => false,
    };
    asks && !is_challenge(response)
}

/// Whether the same request may well succeed in a moment.
pub(super) fn is_transient(response: &Response) -> bool {
    matches!(response.status.as_u16(), 408 | 500 | 502..=504) && !is_challenge(response)
}

/// `Retry-After`, in seconds or as a date. A date is measured by the server's own clock.
pub(super) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok();
    let date = |name| httpdate::parse_http_date(text(name)?).ok();
    if let Ok(seconds) = text(header::RETRY_AFTER)?.parse::<f64>() {
        return (seconds >= 0.0).then(|| Duration::from_secs_f64(seconds.min(f64::from(u32::MAX))));
    }
    let now = date(header::DATE).unwrap_or_else(SystemTime::now);
    Some(date(header::RETRY_AFTER)?.duration_since(now).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date_by_the_servers_clock() {
        let seconds = |value: &str| {
            let date = "Sun, 06 Nov 1994 08:49:37 GMT".parse().unwrap();
            let headers = HeaderMap::from_iter([
                (header::RETRY_AFTER, value.parse().unwrap()),
                (header::DATE, date),
            ]);
            retry_after(&headers).map(|wait| wait.as_secs())
        };
        assert_eq!(seconds("7"), Some(7));
        assert_eq!(seconds("Sun, 06 Nov 1994 08:49:47 GMT"), Some(10));
        assert_eq!(seconds("Sun, 06 Nov 1994 08:00:00 GMT"), Some(0));
        assert_eq!(seconds(&"9".repeat(40)), Some(u32::MAX.into()));
        assert_eq!([seconds("soon"), seconds("-1"), seconds("NaN")], [None; 3]);
    }
}
