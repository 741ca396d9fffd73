//! What FOLIO's replies mean. No I/O.

use serde_json::Value;

use crate::fetch::{Body, Fetched, Response, Stage};
use crate::link::{Reason, shorten};

/// A call that gave nothing to use.
pub(super) struct Fault {
    pub status: Option<u16>,
    pub cause: String,
    /// The same call may succeed in a moment.
    pub may_pass: bool,
}

impl Fault {
    /// For a 200 that was sent before the trouble began.
    pub fn incomplete(cause: impl std::fmt::Display) -> Self {
        Self { status: None, cause: format!("its reply is incomplete: {cause}"), may_pass: true }
    }
}

/// The answer, if it is a success. `secrets` are kept out of what a fault repeats of it.
pub(super) fn success(fetched: Fetched, secrets: &[&str]) -> Result<Response, Fault> {
    let Fetched { outcome, response, failed_at, .. } = fetched;
    let status = outcome.status;
    let mut cause = match (outcome.final_url(), &outcome.problem) {
        (Some(to), _) => {
            let to = to.split('?').next().unwrap_or(to);
            format!("it redirects to {to}, which is not followed; correct `okapi_url`")
        }
        (None, problem) => {
            problem.as_ref().map(|problem| problem.message.clone()).unwrap_or_default()
        }
    };
    match response {
        Some(Response { body: Body::TooLarge(_), .. }) => cause += "; lower `query_limit`",
        Some(response) if response.status.is_success() => return Ok(response),
        Some(response) => cause += &explanation(response.body.bytes(), secrets),
        None => {}
    }
    let may_pass = match (failed_at, outcome.reason()) {
        (None, _) => matches!(status, Some(408 | 429 | 500 | 502..=504)),
        (_, Some(Reason::Tls)) | (Some(Stage::Withheld), Some(Reason::InvalidUrl)) => false,
        _ => true,
    };
    Err(Fault { status, cause, may_pass })
}

/// What an error's body says, in JSON or in plain text.
fn explanation(body: &[u8], secrets: &[&str]) -> String {
    let json = serde_json::from_slice::<Value>(body).unwrap_or_default();
    let error = json["errors"].get(0).unwrap_or(&json);
    let parts = Vec::from_iter(["message", "code"].iter().filter_map(|key| error[key].as_str()));
    let mut text = if json.is_object() {
        parts.join(", ")
    } else {
        String::from_utf8_lossy(body).into_owned()
    };
    for secret in secrets.iter().filter(|secret| !secret.is_empty()) {
        let quoted = Value::from(*secret).to_string();
        text = text.replace(secret, "***").replace(&quoted[1..quoted.len() - 1], "***");
    }
    match shorten(text.trim(), 300) {
        // A proxy's page says no more than its status.
        text if text.is_empty() || text.starts_with('<') => String::new(),
        text => format!(": {text}"),
    }
}

/// One page of a list.
pub(super) struct RecordPage {
    pub records: Vec<Value>,
    /// `totalRecords`, which only source record storage counts exactly.
    pub total_count: Option<u64>,
}

/// Reads a page whose records are the array at `key`.
pub(super) fn parse_page(body: &[u8], key: &str) -> Result<RecordPage, Fault> {
    let mut page: Value = serde_json::from_slice(body).map_err(Fault::incomplete)?;
    if let Some(diagnostic) = page["resultInfo"]["diagnostics"].get(0) {
        return Err(Fault::incomplete(shorten(&diagnostic.to_string(), 300)));
    }
    match page.get_mut(key).map(Value::take) {
        Some(Value::Array(records)) => {
            Ok(RecordPage { records, total_count: page["totalRecords"].as_u64() })
        }
        _ => Err(Fault::incomplete(format_args!("it has no `{key}`"))),
    }
}
