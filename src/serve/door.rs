//! Who is let in. No I/O.

use std::net::IpAddr;

use axum::http::header::{self, AsHeaderName, HeaderMap};
use axum::http::uri::Authority;
use subtle::ConstantTimeEq;
use url::form_urlencoded;

#[derive(Debug, PartialEq)]
pub(super) enum Refusal {
    WrongToken,
    /// There is no token, and a web page may have sent the request.
    FromAPage(&'static str),
}

pub(super) fn admit(token: Option<&str>, headers: &HeaderMap, query: &str) -> Result<(), Refusal> {
    let Some(token) = token else {
        return sign_of_a_page(headers).map_or(Ok(()), |sign| Err(Refusal::FromAPage(sign)));
    };
    let is_right = |given: &[u8]| bool::from(given.ct_eq(token.as_bytes()));
    // Clients append a token as it is, and none has a space.
    let in_query = || {
        form_urlencoded::parse(query.as_bytes())
            .any(|(name, value)| name == "token" && is_right(value.replace(' ', "+").as_bytes()))
    };
    let in_header = headers.get("token").is_some_and(|given| is_right(given.as_bytes()));
    if in_header || in_query() { Ok(()) } else { Err(Refusal::WrongToken) }
}

/// We serve no page, so a browser is let in only for an address that its user has typed.
fn sign_of_a_page(headers: &HeaderMap) -> Option<&'static str> {
    // A page's own name can be made to point here, and the browser then takes us for its origin.
    if text(headers, header::HOST).is_some_and(|host| !is_loopback(host)) {
        return Some("its Host is not a loopback address or localhost");
    }
    let has_source = headers.contains_key(header::ORIGIN) || headers.contains_key(header::REFERER);
    (has_source || text(headers, "sec-fetch-site").is_some_and(|site| site != "none"))
        .then_some("it comes from a web page")
}

fn text(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

fn is_loopback(authority: &str) -> bool {
    let Ok(authority) = authority.parse::<Authority>() else { return false };
    let address = authority.host().trim_matches(['[', ']']).parse::<IpAddr>();
    authority.host().eq_ignore_ascii_case("localhost")
        || address.is_ok_and(|address| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(lines: &str) -> HeaderMap {
        let header = |(name, value): (&str, &str)| (name.parse().unwrap(), value.parse().unwrap());
        lines.lines().filter_map(|line| line.split_once(": ")).map(header).collect()
    }

    #[test]
    fn without_a_token_only_what_no_page_can_send_is_let_in() {
        for lines in
            ["host: 127.0.0.1:8000", "host: [::1]:8000", "host: LocalHost\nsec-fetch-site: none"]
        {
            assert_eq!(admit(None, &headers(lines), ""), Ok(()), "{lines}");
        }
        for lines in [
            "host: rebound.example:8000",
            "host: localhost.example",
            "host: 127.0.0.1.example",
            "host: 0.0.0.0:8000",
            "host: localhost\norigin: null",
            "host: localhost\norigin: http://localhost:3000",
            "host: localhost\nreferer: http://page.example/",
            "host: localhost\nsec-fetch-site: cross-site",
            "host: localhost\nsec-fetch-site: same-site",
        ] {
            assert!(
                matches!(admit(None, &headers(lines), ""), Err(Refusal::FromAPage(_))),
                "{lines}"
            );
        }
    }

    #[test]
    fn a_token_is_taken_whole_from_its_header_or_the_query() {
        let admits = |lines, query| admit(Some("a+b"), &headers(lines), query).is_ok();
        assert!(
            admits("token: a+b\nhost: any.example", "")
                && admits("", "x=1&token=a%2Bb")
                && admits("", "token=a+b")
        );
        assert!(
            !admits("", "") && !admits("token: a+", "token=") && !admits("token: a+bc", "x=a%2Bb")
        );
    }
}
