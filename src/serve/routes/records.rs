//! The routes that give jobs' records.

use axum::Extension;
use axum::body::Body;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::Value;

use super::{Answer, Rejection, Shared};
use crate::check::redact_json_text;
use crate::queue::{Job, Part};
use crate::serve::job::{Record, Status};
use crate::serve::{Kind, Service};
use crate::store::{JobPage, StoreError};

/// Records read at a time for a list, which is sent as it is read.
const CHUNK: u32 = 500;

#[derive(Deserialize)]
pub(super) struct Paging {
    limit: Option<u32>,
    offset: Option<u32>,
    before: Option<i64>,
}

pub(super) async fn list(
    State(service): Shared,
    Extension(kind): Extension<Kind>,
    paging: Result<Query<Paging>, QueryRejection>,
) -> Answer {
    let Query(Paging { limit, offset, before }) =
        paging.map_err(|error| Rejection::bad_request(error.body_text()))?;
    let page = JobPage {
        skip: offset.unwrap_or(0),
        ..JobPage::below(before.unwrap_or(i64::MAX), limit.unwrap_or(u32::MAX))
    };
    // The first is read at once, so that a store which fails gives an error and no half of a list.
    let (first, rest) = service.chunk(kind, page).await.map_err(service.store_fault())?;
    let rest = stream::try_unfold((service, rest), move |(service, rest)| async move {
        let Some(page) = rest else { return Ok::<_, StoreError>(None) };
        let (chunk, rest) = service.chunk(kind, page).await?;
        Ok(Some((format!("{}{chunk}", if chunk.is_empty() { "" } else { "," }), (service, rest))))
    });
    Ok(json(Body::from_stream(
        stream::iter([Ok(format!("[{first}"))]).chain(rest).chain(stream::iter([Ok("]".into())])),
    )))
}

pub(super) async fn one(
    State(service): Shared,
    Extension(kind): Extension<Kind>,
    Path(id): Path<String>,
) -> Answer {
    let queue = service.queue(kind);
    let found = match id.as_str() {
        "last" => queue.list(JobPage::below(i64::MAX, 1)).await.map(|mut jobs| jobs.pop()),
        number => queue.get(number.parse().unwrap_or_default()).await,
    };
    let missing = match kind {
        Kind::Capture => "No capture found!",
        Kind::Static if id == "last" => "No static record found!",
        Kind::Static => "No static capture found!",
        Kind::Check => "No check found!",
    };
    let mut job = found
        .map_err(service.store_fault())?
        .ok_or(Rejection(StatusCode::NOT_FOUND, missing.into()))?;
    let mut text = service.view(&mut job).await.to_string().into_bytes();
    if kind == Kind::Check {
        let result = queue.part(job.id, Part::Output).await.map_err(service.store_fault())?;
        // It goes in as text, which keeps the document's numbers as they were written.
        let result =
            result.filter(|_| job.record.status == Status::Completed).unwrap_or(b"null".into());
        // A result that version 0.1.0 stored is not redacted yet.
        let result = String::from_utf8_lossy(&result);
        let result = redact_json_text(&result);
        text.pop();
        text = [&text[..], br#","result":"#, result.as_bytes(), b"}"].concat();
    }
    Ok(json(text.into()))
}

impl Service {
    /// A job as clients see it, with links that work.
    pub(in crate::serve) async fn view(&self, job: &mut Job<Record>) -> Value {
        let stem = job.record.stem(job.id);
        if let Some(links) = &mut job.record.links {
            self.files.refresh(&stem, links).await;
        }
        job.record.view(job.id)
    }

    /// The first records of a page with commas between them, and what is left of it.
    async fn chunk(
        &self,
        kind: Kind,
        page: JobPage,
    ) -> Result<(String, Option<JobPage>), StoreError> {
        let mut jobs = match page.limit.min(CHUNK) {
            0 => Vec::new(),
            limit => self.queue(kind).list(JobPage { limit, ..page }).await?,
        };
        let mut views = Vec::new();
        for job in &mut jobs {
            views.push(self.view(job).await.to_string());
        }
        let rest =
            jobs.get(CHUNK as usize - 1).map(|last| JobPage::below(last.id, page.limit - CHUNK));
        Ok((views.join(","), rest))
    }
}

fn json(body: Body) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], body).into_response()
}
