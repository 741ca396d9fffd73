//! A list's results as one JSON document: each entry's own object, with its `validity` added.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::json;

use super::list::find_string_end;
use super::request::NO_PROTOCOL;
use super::{Checked, ListError, UrlList};
use crate::link::{Problem, Reason, Verdict};
use crate::redact::redact_secrets;

/// What is kept of each result until all can be written in the order of the list.
pub(crate) struct Briefs(Vec<Option<Brief>>);

pub(crate) struct Brief {
    pub status: Option<u16>,
    /// Most URLs have neither, and take no room for them.
    pub problem: Option<Box<Problem>>,
    pub redirected_to: Option<Box<str>>,
}

impl Briefs {
    pub fn new(entries: usize) -> Self {
        Self(std::iter::repeat_with(|| None).take(entries).collect())
    }

    pub fn add(&mut self, checked: &Checked) {
        let outcome = &checked.info.outcome;
        if let Some(brief) = self.0.get_mut(checked.index) {
            let problem = outcome.problem.clone().map(Box::new);
            let redirected_to = outcome.final_url().map(Box::from);
            *brief = Some(Brief { status: outcome.status, problem, redirected_to });
        }
    }

    /// `None` for an entry that was not checked.
    pub fn iter(&self) -> impl Iterator<Item = Option<&Brief>> {
        self.0.iter().map(Option::as_ref)
    }
}

impl Brief {
    pub fn verdict(&self) -> Verdict {
        self.problem.as_ref().map_or(Verdict::Ok, |problem| problem.verdict)
    }

    pub fn is_success(&self) -> bool {
        self.verdict().opens()
    }

    /// The wording is UrlChecker's, which programs match.
    fn validity(&self, url: &str) -> Validity {
        let problem = self.problem.as_deref().filter(|_| !self.is_success());
        let message = match (self.status, problem) {
            // The status does not say why it has failed.
            (Some(200..400), Some(problem)) => problem.message.clone(),
            (Some(code @ 200..600), _) => format!("HTTP response code: {code}"),
            (Some(code), _) => format!("Unrecognized HTTP response code: {code}"),
            (None, Some(Problem { reason: Reason::InvalidUrl, message, .. })) => {
                match message.ends_with(NO_PROTOCOL) && !url.contains(char::is_whitespace) {
                    true => "No protocol specified for URL".into(),
                    false => format!("bad URI(is not URI?): {url}"),
                }
            }
            (None, problem) => problem.map(|problem| problem.message.clone()).unwrap_or_default(),
        };
        let status = if self.is_success() { "success" } else { "failed" };
        Validity { status, http_resp_code: self.status, message }
    }
}

#[derive(Serialize)]
struct Validity {
    status: &'static str,
    http_resp_code: Option<u16>,
    message: String,
}

/// The document that stands in for the results when the input is not JSON.
pub fn invalid_json(error: &ListError) -> String {
    let cause = match error {
        ListError::Json(cause) => cause.to_string(),
        other => other.to_string(),
    };
    json!({ "status": "failed", "message": format!("Invalid JSON. {cause}") }).to_string()
}

/// Writes it without white space, and with its secrets redacted. `briefs` are for the lists' entries end to end.
pub(crate) fn write_document(
    out: &mut impl Write,
    lists: &[UrlList],
    briefs: &Briefs,
) -> io::Result<()> {
    let is_cut_short = briefs.iter().any(|brief| brief.is_none());
    let groups = [
        (r#"{"success":["#, Some(true)),
        (r#"],"failed":["#, Some(false)),
        (r#"],"unchecked":["#, None),
    ];
    for (opening, is_success) in groups.into_iter().take(2 + usize::from(is_cut_short)) {
        out.write_all(opening.as_bytes())?;
        let entries = lists.iter().flat_map(|list| list.objects().zip(list.requests()));
        let mut separator = "";
        for ((object, request), brief) in entries.zip(briefs.iter()) {
            if brief.map(Brief::is_success) != is_success {
                continue;
            }
            let mut members = object.format_members();
            if let Some(brief) = brief {
                members += r#","validity":"#;
                members += &serde_json::to_string(&brief.validity(request.url()))?;
            }
            write!(
                out,
                "{}{{{}}}",
                std::mem::replace(&mut separator, ","),
                redact_json_text(&members)
            )?;
        }
    }
    out.write_all(b"]")?;
    for key in ["owner_id", "report_name"] {
        if let Some(value) = lists.iter().find_map(|list| list.top_level(key)) {
            write!(out, r#","{key}":{}"#, redact_json_text(value))?;
        }
    }
    out.write_all(b"}")
}

/// `json`, with the secrets in each of its strings redacted. All other text is unchanged.
pub(crate) fn redact_json_text(json: &str) -> Cow<'_, str> {
    if !json.contains(['=', '@', '\\']) {
        return json.into();
    }
    let (mut output, mut rest) = (String::with_capacity(json.len()), json);
    while let Some(start) = rest.find('"') {
        let end = find_string_end(rest, start);
        let literal = &rest[start..end];
        // An escape such as `\/` or `\u0026` would hide the structure of a URL.
        let text: String = serde_json::from_str(literal).unwrap_or_default();
        output += &rest[..start];
        match redact_secrets(&text) {
            redacted if redacted == text => output += literal,
            redacted => output += &json!(redacted).to_string(),
        }
        rest = &rest[end..];
    }
    (output + rest).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn redact_json_text_changes_only_strings_with_secrets() {
        for (json, expected) in [
            (r#"{"a":"http:\/\/me:pw@s","n":1.10}"#, r#"{"a":"http://me:***@s","n":1.10}"#),
            (r#"["http://s/?a=1\u0026token=x"]"#, r#"["http://s/?a=1&token=***"]"#),
            (r#"["<a href=\"/?token=x\">"]"#, r#"["<a href=\"/?token=***\">"]"#),
            (r#"["\u00e9\\","a=b"]"#, r#"["\u00e9\\","a=b"]"#),
        ] {
            assert_eq!(redact_json_text(json), expected);
        }
    }
}
