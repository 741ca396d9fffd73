//! The routes that take a job in.

use std::collections::HashMap;

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use axum::extract::multipart::{Multipart, MultipartError, MultipartRejection};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;
use url::Url;

use super::{Answer, Rejection, Shared};
use crate::check::{Reading, UrlList};
use crate::link::{MAX_URL_LENGTH, is_http};
use crate::queue::{Job, Taker};
use crate::serve::Service;
use crate::serve::job::{Record, Task, file_name};

pub(super) async fn capture(State(service): Shared, headers: HeaderMap, body: Bytes) -> Answer {
    let order: Value = json(&headers, &body).map_err(|Rejection(status, mut why)| {
        why["cause"] = std::mem::replace(&mut why["message"], BLANK_URL.into());
        Rejection(status, why)
    })?;
    let url = order["url"]
        .as_str()
        .filter(|url| !url.trim().is_empty())
        .ok_or_else(|| Rejection::bad_request(BLANK_URL))?;
    let status_only = Option::<bool>::deserialize(&order["status_only"]).map_err(|_| {
        Rejection::bad_request("`status_only` must be true or false, without quotes")
    })?;
    let task = Task::Capture { url: url.into(), status_only };
    service.create(Record::new(task, callback(&order["callback"])?), None).await
}

const BLANK_URL: &str = "URL Cannot Be Blank";

pub(super) async fn upload(
    State(service): Shared,
    form: Result<Multipart, MultipartRejection>,
) -> Answer {
    let no_file = || Rejection::bad_request("it needs a multipart form with a `file`");
    let damaged = |error: MultipartError| Rejection::message(error.status(), error.body_text());
    let (mut form, mut file, mut callback_url) = (form.map_err(|_| no_file())?, None, Value::Null);
    while let Some(field) = form.next_field().await.map_err(damaged)? {
        match (field.name(), field.file_name().map(String::from)) {
            (Some("file"), Some(name)) => {
                file = Some((name, field.bytes().await.map_err(damaged)?))
            }
            (Some("callback"), _) => {
                callback_url =
                    decode_utf8(&field.bytes().await.map_err(damaged)?, "`callback`")?.into()
            }
            _ => {}
        }
    }
    let (name, page) = file.ok_or_else(no_file)?;
    let is_page =
        |(_, ending): &(&str, &str)| ["html", "htm"].contains(&&*ending.to_ascii_lowercase());
    let (stem, ending) = name
        .rsplit_once('.')
        .filter(is_page)
        .ok_or(Rejection(StatusCode::FORBIDDEN, "not a valid file".into()))?;
    let task =
        Task::Static { filename: format!("{}-{}.{ending}", bson::Uuid::new(), file_name(stem)) };
    service.create(Record::new(task, callback(&callback_url)?), Some(page.into())).await
}

pub(super) async fn check(State(service): Shared, headers: HeaderMap, body: Bytes) -> Answer {
    let order: HashMap<String, Box<RawValue>> = json(&headers, &body)?;
    let document =
        order.get("document").ok_or_else(|| Rejection::bad_request("it needs a `document`"))?;
    if !document.get().starts_with(['{', '[']) {
        return Err(Rejection::bad_request("`document` must be a JSON object or array"));
    }
    // What nests too deep to be read is no URL either.
    let url = order
        .get("callback")
        .map_or(Value::Null, |url| serde_json::from_str(url.get()).unwrap_or(false.into()));
    let document = document.get().as_bytes().to_vec();
    let list = tokio::task::spawn_blocking(move || {
        UrlList::read(document.clone(), Reading::Json).map(|_| document)
    });
    let document = crate::task::unwind(list.await)
        .map_err(|error| Rejection::bad_request(format_args!("`document`: {error}")))?;
    service.create(Record::new(Task::Check, callback(&url)?), Some(document)).await
}

impl Service {
    async fn create(&self, record: Record, input: Option<Vec<u8>>) -> Answer {
        let job = self.submit(record, input, Taker::Any).await?;
        Ok((StatusCode::CREATED, Json(job.record.view(job.id))).into_response())
    }

    pub(super) async fn submit(
        &self,
        record: Record,
        input: Option<Vec<u8>>,
        taker: Taker,
    ) -> Result<Job<Record>, Rejection> {
        let job = self
            .queue(record.kind())
            .submit(record, input, taker)
            .await
            .map_err(self.store_fault())?;
        let limit = self.settings.max_jobs;
        job.ok_or_else(|| {
            Rejection::message(
                StatusCode::TOO_MANY_REQUESTS,
                format_args!("the queue is full, at {limit} unfinished jobs"),
            )
        })
    }
}

/// A page cannot send this media type to another origin without leave.
fn json<T: DeserializeOwned>(headers: &HeaderMap, body: &[u8]) -> Result<T, Rejection> {
    let media_type =
        headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
    if !media_type
        .is_some_and(|media_type| media_type.trim().eq_ignore_ascii_case("application/json"))
    {
        return Err(Rejection::bad_request("the Content-Type must be application/json"));
    }
    let text = decode_utf8(body, "the body")?;
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| Rejection::bad_request(format_args!("Invalid JSON. {error}")))
}

/// `name` says what `bytes` are, for the error message.
fn decode_utf8<'a>(bytes: &'a [u8], name: &str) -> Result<&'a str, Rejection> {
    str::from_utf8(bytes)
        .map_err(|error| Rejection::bad_request(format_args!("{name} is not UTF-8: {error}")))
}

fn callback(given: &Value) -> Result<Option<String>, Rejection> {
    let is_fit =
        |url: &str| url.len() <= MAX_URL_LENGTH && Url::parse(url).is_ok_and(|url| is_http(&url));
    match given {
        Value::Null => Ok(None),
        Value::String(url) if url.is_empty() => Ok(None),
        Value::String(url) if is_fit(url) => Ok(Some(url.clone())),
        _ => Err(Rejection::bad_request("`callback` must be an http or https URL")),
    }
}
