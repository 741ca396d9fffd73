//! A job as it is stored, and as clients see it. No I/O.

use std::fmt;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::files::Links;
use crate::link::{host_of, shorten};
use crate::queue::JobRecord;
use crate::redact::redact_secrets;

pub(super) const BROWSER_LANE: &str = "browser";
pub(super) const PLAIN_LANE: &str = "plain";

/// The longest that a host's or an upload's name may be within the name of a file.
const MAX_NAME_LENGTH: usize = 150;

/// The kinds of job. Each has its own ids and its own queue, and displays as in its route.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// Of a URL.
    Capture,
    /// Of an uploaded page.
    Static,
    /// Of the URLs in a JSON document.
    Check,
}

impl Kind {
    pub(super) const ALL: [Self; 3] = [Self::Capture, Self::Static, Self::Check];

    pub(super) fn queue_name(self) -> &'static str {
        ["url_capture", "static_capture", "url_checker"][self as usize]
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(["capture", "static", "check"][*self as usize])
    }
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(super) enum Task {
    Capture {
        url: String,
        status_only: Option<bool>,
    },
    /// A capture for which a client waits, so that it gets one attempt.
    Eager {
        url: String,
    },
    /// Its input is the page.
    Static {
        filename: String,
    },
    /// Its input is the document, and its output the result.
    Check,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(super) enum Status {
    Created,
    Started,
    Retry,
    Completed,
    Failure,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    pub task: Task,
    pub status: Status,
    pub created: Timestamp,
    pub modified: Option<Timestamp>,
    /// `None` until its first attempt.
    pub retries: Option<u32>,
    /// How often a process has died in the middle of an attempt.
    #[serde(rename = "interruptions")]
    pub crash_count: u32,
    /// The instance id of the server whose attempt is running. An orderly shutdown clears it.
    #[serde(default)]
    pub attempt_owner: Option<u32>,
    /// The stem of its files, once they are stored.
    #[serde(default)]
    pub file_stem: Option<String>,
    /// How its last attempt has ended.
    pub ending: Option<String>,
    pub first_status: Option<u16>,
    pub links: Option<Links>,
    pub callback: Option<Callback>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Callback {
    /// As it was given.
    pub url: String,
    pub failures: u32,
    /// When it is next tried, by whichever process has it then.
    pub due: Option<Timestamp>,
    /// Why it was given up.
    pub error: Option<String>,
}

impl JobRecord for Record {
    fn lane(&self) -> &'static str {
        match self.task {
            Task::Capture { status_only: Some(true), .. } | Task::Check => PLAIN_LANE,
            _ => BROWSER_LANE,
        }
    }
}

impl Record {
    pub fn new(task: Task, callback: Option<String>) -> Self {
        Self {
            task,
            status: Status::Created,
            created: Timestamp::now(),
            modified: None,
            retries: None,
            crash_count: 0,
            attempt_owner: None,
            file_stem: None,
            ending: None,
            first_status: None,
            links: None,
            callback: callback.map(|url| Callback { url, failures: 0, due: None, error: None }),
        }
    }

    pub fn kind(&self) -> Kind {
        match self.task {
            Task::Capture { .. } | Task::Eager { .. } => Kind::Capture,
            Task::Static { .. } => Kind::Static,
            Task::Check => Kind::Check,
        }
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.status, Status::Completed | Status::Failure)
    }

    pub fn set_status(&mut self, status: Status) {
        (self.status, self.modified) = (status, Some(Timestamp::now()));
    }

    /// What its files are called, but for their endings.
    pub fn stem(&self, id: i64) -> String {
        if let Some(stem) = &self.file_stem {
            return stem.clone();
        }
        match &self.task {
            Task::Capture { url, .. } | Task::Eager { url } => {
                format!(
                    "{}_{id}",
                    Url::parse(url.trim()).map(|url| file_name(host_of(&url))).unwrap_or_default()
                )
            }
            Task::Static { filename } => filename.split('.').next().unwrap_or_default().into(),
            Task::Check => id.to_string(),
        }
    }

    /// In the shape that Sketchy's clients know, with its secrets redacted.
    pub fn view(&self, id: i64) -> Value {
        let last_result = self.ending.as_deref().map(redact_secrets);
        let mut view = json!({ "id": id });
        match &self.task {
            Task::Capture { url, .. } | Task::Eager { url } => {
                (view["url"], view["url_response_code"]) =
                    (json!(redact_secrets(url)), json!(self.first_status));
            }
            Task::Static { filename } => view["filename"] = json!(filename),
            Task::Check => {}
        }
        view["job_status"] = json!(self.status);
        view["created_at"] = local_time(self.created).into();
        view["modified_at"] = self.modified.map_or("None".into(), local_time).into();
        view["retry"] = json!(self.retries);
        let mut optional = Vec::new();
        if self.kind() == Kind::Check {
            optional.push(("error", json!(last_result.filter(|_| self.status == Status::Failure))));
        } else {
            view["capture_status"] = json!(last_result);
            for (place, key) in ["sketch_url", "scrape_url", "html_url"].into_iter().enumerate() {
                view[key] = json!(self.links.as_ref().map(|links| &links.urls[place]));
            }
        }
        if let Task::Capture { status_only, .. } = self.task {
            optional.push(("status_only", json!(status_only)));
        }
        if let Some(Callback { url, error, .. }) = &self.callback {
            let (url, error) = (redact_secrets(url), error.as_deref().map(redact_secrets));
            optional.extend([("callback", json!(url)), ("callback_error", json!(error))]);
        }
        optional
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .for_each(|(key, value)| view[key] = value);
        view
    }
}

/// As Python prints one.
fn local_time(time: Timestamp) -> String {
    let format = if time.subsec_microsecond() == 0 { "%F %T" } else { "%F %T.%6f" };
    time.to_zoned_datetime(TimeZone::system()).strftime(format).to_string()
}

/// Whether it can stand in a path, a URL and a header as it is.
pub(super) fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "._-".contains(character)
}

/// The end of a name, which has a file's type or a host's domain, made safe.
pub(super) fn file_name(name: &str) -> String {
    let name = name.rsplit(['/', '\\']).next().unwrap_or_default().replace([' ', ':'], "_");
    let reversed =
        String::from_iter(name.chars().rev().filter(|&character| is_name_character(character)));
    shorten(&reversed, MAX_NAME_LENGTH)
        .chars()
        .rev()
        .skip_while(|&character| character == '.')
        .collect()
}
