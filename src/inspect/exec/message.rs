//! The two JSON lines of the protocol.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::Url;

use crate::inspect::Page;
use crate::link::shorten;

#[derive(Serialize)]
struct Question<'a> {
    from: Option<&'a Url>,
    url: &'a Url,
    status: u16,
    headers: Map<String, Value>,
    html: &'a str,
}

/// The line that describes `page`, with its line break.
pub(super) fn encode_question(page: &Page) -> serde_json::Result<String> {
    let values = |name| {
        let values = page.headers().get_all(name).iter();
        values.map(|value| String::from_utf8_lossy(value.as_bytes())).collect::<Vec<_>>().join(", ")
    };
    let headers =
        page.headers().keys().map(|name| (name.to_string(), values(name).into())).collect();
    let (from, url, status, html) = (page.from(), page.url(), page.status(), page.html());
    let mut line = serde_json::to_string(&Question { from, url, status, headers, html })?;
    // Some languages end a line at these too.
    for (raw, escaped) in [('\u{85}', "\\u0085"), ('\u{2028}', "\\u2028"), ('\u{2029}', "\\u2029")]
    {
        if line.contains(raw) {
            line = line.replace(raw, escaped);
        }
    }
    Ok(line + "\n")
}

#[derive(Deserialize)]
pub(super) struct Answer {
    /// The page that it is for. A value that is no page's URL is ignored.
    pub url: Option<Value>,
    pub records: Option<Vec<Value>>,
    pub links: Option<Vec<String>>,
    pub skip_links: Option<bool>,
    pub stop: Option<bool>,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

impl Answer {
    pub fn get_url(&self) -> Option<&str> {
        self.url.as_ref()?.as_str()
    }

    pub fn parse(line: &[u8]) -> Result<Self, String> {
        let refuse = |why: &dyn std::fmt::Display| {
            format!(
                "it answered `{}`, which is no answer: {why}",
                shorten(String::from_utf8_lossy(line).trim(), 80)
            )
        };
        match serde_json::from_slice(line).map_err(|error| refuse(&error))? {
            // Such as a line of its log, after which its answers would each come a page late.
            Self { records: None, links: None, skip_links: None, stop: None, unknown, .. }
                if !unknown.is_empty() =>
            {
                Err(refuse(&"the keys are `url`, `records`, `links`, `skip_links` and `stop`"))
            }
            answer => Ok(answer),
        }
    }
}
