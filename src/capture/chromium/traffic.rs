//! Rules on each request of a page before it is sent. No I/O.

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::header::{self, HeaderMap};
use serde_json::{Value, json};
use url::Url;

use crate::admission::Usage;
use crate::capture::{Document, Order, Purpose};
use crate::link::split_fragment;

/// A script may try again and again to leave a page that is kept from that.
const MAX_FORWARDS: usize = 16;

const MAX_WITHHELD: usize = 1000;

/// A page may reload itself once it has set a cookie, but not for ever.
const MAX_SERVINGS: u32 = 3;

#[derive(Default)]
pub(super) struct Traffic {
    /// How often the order's own document has been handed over.
    servings: u32,
    pub forwards: Vec<Url>,
    /// The URLs of the requests that were refused.
    pub withheld: Vec<Url>,
    /// The page was kept from a script, or from data.
    pub has_withheld: bool,
}

impl Traffic {
    /// The call that answers a paused request. `is_main` says that it is for the page itself.
    pub fn rule_on(
        &mut self,
        order: &Order<'_>,
        paused: &Value,
        is_main: bool,
    ) -> (&'static str, Value) {
        let refusal = (
            "Fetch.failRequest",
            json!({ "requestId": paused["requestId"], "errorReason": "Aborted" }),
        );
        let Ok(url) = Url::parse(paused["request"]["url"].as_str().unwrap_or_default()) else {
            return refusal;
        };
        let is_own = self.servings == 0 || url.as_str() == split_fragment(order.url.as_str()).0;
        match (&order.document, order.purpose) {
            (Some(document), _) if is_main && is_own => {
                self.servings += 1;
                if self.servings > MAX_SERVINGS {
                    refusal
                } else {
                    ("Fetch.fulfillRequest", document.fulfilment(paused))
                }
            }
            (_, Purpose::Crawl { .. }) if is_main => {
                if self.forwards.len() < MAX_FORWARDS && paused["request"]["method"] == "GET" {
                    self.forwards.push(url);
                }
                refusal
            }
            (_, Purpose::Crawl { may_load, .. }) if !may_load(&url, get_usage(paused)) => {
                self.has_withheld |=
                    ["Script", "XHR", "Fetch"].iter().any(|kind| paused["resourceType"] == *kind);
                if self.withheld.len() < MAX_WITHHELD {
                    self.withheld.push(url);
                }
                refusal
            }
            _ => ("Fetch.continueRequest", order.continuation(&url, paused)),
        }
    }
}

/// What the page wants with a `paused` request.
fn get_usage(paused: &Value) -> Usage {
    let is_part = ["Script", "Stylesheet", "Image", "Font", "Media", "TextTrack", "Manifest"]
        .iter()
        .any(|kind| paused["resourceType"] == *kind);
    match paused["request"]["method"].as_str() {
        Some("GET" | "HEAD" | "OPTIONS") if is_part => Usage::Resource,
        Some("GET" | "HEAD" | "OPTIONS") => Usage::Redirect,
        Some("POST") => Usage::Post,
        _ => Usage::Submission,
    }
}

impl Order<'_> {
    /// The parameters with which a paused request goes on.
    fn continuation(&self, url: &Url, paused: &Value) -> Value {
        let credentials = self.fetcher.credentials_for(url);
        if credentials.is_empty() {
            return json!({ "requestId": paused["requestId"] });
        }
        // The browser drops these again at a redirect, and pauses the next hop anew.
        let own = paused["request"]["headers"].as_object().into_iter().flatten();
        let own = own.filter(|(name, _)| !credentials.contains_key(name.as_str()));
        let own = own.map(|(name, value)| json!({ "name": name, "value": value }));
        json!({ "requestId": paused["requestId"], "headers": Vec::from_iter(own.chain(entries(&credentials))) })
    }
}

impl Document<'_> {
    /// The parameters with which it answers a paused request.
    fn fulfilment(&self, paused: &Value) -> Value {
        let mut headers = self.headers.clone();
        for name in [
            header::CONTENT_ENCODING,
            header::CONTENT_LENGTH,
            header::TRANSFER_ENCODING,
            header::CONTENT_DISPOSITION,
            header::CONTENT_TYPE,
        ] {
            headers.remove(name);
        }
        let content_type = format!("{}; charset={}", self.media_type, self.charset.name());
        let content_type = json!({ "name": "Content-Type", "value": content_type });
        json!({
            "requestId": paused["requestId"],
            "responseCode": 200,
            "responsePhrase": "OK",
            "responseHeaders": Vec::from_iter(entries(&headers).chain([content_type])),
            "body": BASE64_STANDARD.encode(self.body),
        })
    }
}

fn entries(headers: &HeaderMap) -> impl Iterator<Item = Value> {
    headers.iter().map(|(name, value)| json!({ "name": name.as_str(), "value": String::from_utf8_lossy(value.as_bytes()) }))
}
