//! The routes that give a capture's files.

use std::collections::HashMap;
use std::time::Duration;

use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse};

use super::{Answer, Rejection, Shared};
use crate::capture::FileKind;
use crate::check;
use crate::queue::Taker;
use crate::redact::redact_secrets;
use crate::serve::files::{disposition, kind_named, media_type, parse_name};
use crate::serve::job::{Record, Status, Task};
use crate::serve::{Kind, Service};

/// How often a job is looked at of which this process hears nothing, as when another has taken it over.
const POLL: Duration = Duration::from_millis(500);

pub(super) async fn file(State(service): Shared, Path(name): Path<String>) -> Answer {
    match parse_name(&name) {
        Some((stem, kind)) => service.download(stem, kind).await,
        None => not_found(),
    }
}

pub(super) async fn eager(
    State(service): Shared,
    Query(query): Query<HashMap<String, String>>,
) -> Answer {
    let unacceptable = |why: &str| Rejection(StatusCode::NOT_ACCEPTABLE, why.into());
    let url = query.get("url").ok_or_else(|| Rejection::bad_request("URL cannot be blank"))?;
    // The query parser replaces bytes that are not UTF-8.
    if url.contains(char::REPLACEMENT_CHARACTER) {
        return Err(Rejection::bad_request("`url` is not UTF-8 after percent-decoding"));
    }
    let kind = query.get("type").ok_or_else(|| {
        Rejection::bad_request("Type of capture must be set: html, sketch, or scrape")
    })?;
    let kind = kind_named(kind)
        .ok_or_else(|| unacceptable("Incorrect capture type specified: html, sketch, or scrape"))?;
    check::Request::new(url.trim())
        .target()
        .map_err(|_| unacceptable("This is not a valid URL"))?;

    let mut job = service
        .submit(Record::new(Task::Eager { url: url.clone() }, None), None, Taker::Me)
        .await?;
    let queue = service.queue(Kind::Capture);
    loop {
        let change = queue.changes.notified();
        job = queue
            .get(job.id)
            .await
            .map_err(service.store_fault())?
            .ok_or_else(|| unacceptable("The job was dropped"))?;
        match job.record.status {
            Status::Completed => return service.download(&job.record.stem(job.id), kind).await,
            Status::Failure if job.record.first_status == Some(0) => {
                return Err(unacceptable("Could not connect to URL"));
            }
            Status::Failure => {
                return Err(unacceptable(&redact_secrets(&job.record.ending.unwrap_or_default())));
            }
            _ => drop(tokio::time::timeout(POLL, change).await),
        }
    }
}

impl Service {
    async fn download(&self, stem: &str, kind: FileKind) -> Answer {
        let found = self
            .files
            .get(stem, kind)
            .await
            .map_err(|cause| self.fault(&std::io::Error::other(cause)))?;
        let Some(bytes) = found else { return not_found() };
        let headers = [
            (header::CONTENT_TYPE, media_type(kind).into()),
            (header::CONTENT_DISPOSITION, disposition(stem, kind)),
        ];
        Ok((headers, bytes).into_response())
    }
}

fn not_found() -> Answer {
    Ok((
        StatusCode::NOT_FOUND,
        Html("<!doctype html><title>404 Not Found</title><p>There is no such file."),
    )
        .into_response())
}
