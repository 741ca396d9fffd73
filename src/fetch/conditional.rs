//! Conditional requests: asking for a body only if it has changed.

use std::time::{Duration, SystemTime};

use httpdate::parse_http_date;
use reqwest::StatusCode;
use reqwest::header::{self, HeaderMap};

use super::Response;
use crate::link::{Outcome, Redirect, Validators};

/// A longer validator might not be taken back by its own server.
const MAX_LENGTH: usize = 1024;

/// An earlier answer that the caller still has.
#[derive(Clone, Copy)]
pub(crate) struct Known<'a> {
    /// The way to it. The validators mean nothing at the end of any other.
    pub redirects: &'a [Redirect],
    pub validators: &'a Validators,
}

impl Known<'_> {
    pub fn is_confirmed_by(self, outcome: &Outcome) -> bool {
        outcome.status == Some(304) && outcome.opens() && outcome.redirects == self.redirects
    }

    pub(super) fn add_conditions(self, headers: &mut HeaderMap) {
        // Apache adds the compression to its tag, and then knows only the tag without it.
        let tags = self.validators.etag.as_ref().map(|tag| {
            let plain = ["-gzip\"", "-br\""].iter().find_map(|suffix| tag.strip_suffix(suffix));
            plain.map_or_else(|| tag.clone(), |plain| format!("{tag}, {plain}\""))
        });
        let date = self.validators.last_modified.clone();
        for (name, value) in [(header::IF_NONE_MATCH, tags), (header::IF_MODIFIED_SINCE, date)] {
            if let Some(Ok(value)) = value.map(|value| value.try_into()) {
                headers.insert(name, value);
            }
        }
    }

    /// What `response` to a conditional request proves. Without an entity tag, a 304 means only "no
    /// newer than yours", which is also true of a file that was put back to an older one.
    pub(super) fn assess_response(self, response: &Response) -> Freshness {
        match response.headers.get(header::LAST_MODIFIED) {
            _ if response.status != StatusCode::NOT_MODIFIED || self.validators.etag.is_some() => {
                Freshness::Settled
            }
            Some(_) if self.has_same_date(response) => Freshness::Settled,
            Some(_) => Freshness::Stale,
            None => Freshness::Unknown,
        }
    }

    pub(super) fn has_same_date(self, response: &Response) -> bool {
        let date = response.headers.get(header::LAST_MODIFIED).and_then(|date| date.to_str().ok());
        date.is_some() && date == self.validators.last_modified.as_deref()
    }
}

/// What the response to a conditional request says about the caller's copy.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Freshness {
    /// The response confirms or replaces it.
    Settled,
    /// The response is a 304 for an older version.
    Stale,
    /// The response is a 304 without the date of its version.
    Unknown,
}

/// The validators of an answer, as far as they can be relied on.
pub(crate) fn validators_of(headers: &HeaderMap) -> Validators {
    let text = |name| {
        headers.get(name)?.to_str().ok().filter(|text| (1..=MAX_LENGTH).contains(&text.len()))
    };
    // A date has whole seconds, so it would hide another change within the same one.
    let is_past = |modified: &&str| {
        let now = text(header::DATE).and_then(|date| parse_http_date(date).ok());
        let now = now.unwrap_or_else(SystemTime::now);
        parse_http_date(modified).is_ok_and(|modified| modified + Duration::from_secs(1) <= now)
    };
    Validators {
        etag: text(header::ETAG).map(String::from),
        last_modified: text(header::LAST_MODIFIED).filter(is_past).map(String::from),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: &str = "Sun, 06 Nov 1994 08:49:37 GMT";

    /// The conditions that follow from an answer with this header.
    fn conditions(name: header::HeaderName, value: &str) -> Vec<String> {
        let answer = [(name, value.parse().unwrap()), (header::DATE, NOW.parse().unwrap())];
        let validators = &validators_of(&HeaderMap::from_iter(answer));
        let mut headers = HeaderMap::new();
        Known { redirects: &[], validators }.add_conditions(&mut headers);
        headers.values().map(|value| value.to_str().unwrap().into()).collect()
    }

    #[test]
    fn a_date_counts_only_once_its_second_is_over() {
        let before = "Sun, 06 Nov 1994 08:49:36 GMT";
        assert_eq!(conditions(header::LAST_MODIFIED, before), [before]);
        for useless in [NOW, "Sun, 06 Nov 1994 09:00:00 GMT", "yesterday"] {
            assert!(conditions(header::LAST_MODIFIED, useless).is_empty(), "{useless}");
        }
    }

    #[test]
    fn a_tag_goes_back_as_it_came_and_also_without_its_compression() {
        assert_eq!(conditions(header::ETAG, r#"W/"a""#), [r#"W/"a""#]);
        assert_eq!(conditions(header::ETAG, r#""a-gzip""#), [r#""a-gzip", "a""#]);
    }
}
