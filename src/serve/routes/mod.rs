//! The HTTP API. Its shapes and its wording are Sketchy's, which clients match.

mod downloads;
mod records;
mod submissions;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::HttpBody;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::StatusCode;
use axum::http::header::{self, HeaderValue};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Extension, Json, Router};
use futures_util::TryStreamExt;
use serde_json::{Value, json};

use super::door::{self, Refusal};
use super::{Event, Kind, Service, openapi};
use crate::store::StoreError;

pub(super) const API: &str = "/api/v1.0";

/// The most bytes in the body of a request for a capture, and in an upload or a document to check.
const MAX_ORDER_SIZE: usize = 64 << 10;
const MAX_UPLOAD_SIZE: usize = 10 << 20;

const DISCARD_WITHIN: Duration = Duration::from_secs(10);

type Shared = State<Arc<Service>>;

/// A request that is not met: its status, and the JSON that says why.
struct Rejection(StatusCode, Value);

type Answer = Result<Response, Rejection>;

impl Rejection {
    fn message(status: StatusCode, message: impl ToString) -> Self {
        Self(status, json!({ "message": message.to_string() }))
    }

    fn bad_request(message: impl ToString) -> Self {
        Self::message(StatusCode::BAD_REQUEST, message)
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        let mut response = (self.0, Json(self.1)).into_response();
        let more = match self.0 {
            StatusCode::UNAUTHORIZED => {
                Some((header::WWW_AUTHENTICATE, "Basic realm=\"flask-restful\""))
            }
            StatusCode::TOO_MANY_REQUESTS => Some((header::RETRY_AFTER, "5")),
            _ => None,
        };
        response
            .headers_mut()
            .extend(more.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}

impl Service {
    /// The cause is for the operator, and not for a client.
    fn fault(&self, error: &dyn std::error::Error) -> Rejection {
        (self.tell)(Event::Fault(error));
        Rejection(
            StatusCode::INTERNAL_SERVER_ERROR,
            json!({ "error": "the server's storage has failed" }),
        )
    }

    fn store_fault(&self) -> impl Fn(StoreError) -> Rejection {
        |error| self.fault(&error)
    }
}

pub(super) fn router(service: Arc<Service>) -> Router {
    let mut router = Router::new();
    for (kind, submit, limit) in [
        (Kind::Capture, post(submissions::capture), MAX_ORDER_SIZE),
        (Kind::Static, post(submissions::upload), MAX_UPLOAD_SIZE),
        (Kind::Check, post(submissions::check), MAX_UPLOAD_SIZE),
    ] {
        let routes = Router::new()
            .route(&format!("{API}/{kind}"), limited(submit, limit).get(records::list))
            .route(&format!("{API}/{kind}/{{id}}"), get(records::one));
        router = router.merge(routes.layer(Extension(kind)));
    }
    router
        .route("/eager", get(downloads::eager))
        .route("/files/{name}", get(downloads::file))
        .route("/openapi.json", get(async || Json(openapi::document())))
        .fallback(async || {
            Rejection::message(
                StatusCode::NOT_FOUND,
                "there is no such route; /openapi.json lists them",
            )
        })
        .layer(middleware::from_fn_with_state(service.clone(), keep_door))
        .route("/healthcheck", get(async || "Ok"))
        .with_state(service)
}

fn limited(route: MethodRouter<Arc<Service>>, limit: usize) -> MethodRouter<Arc<Service>> {
    let route = route.layer::<_, Infallible>(DefaultBodyLimit::max(limit));
    route.layer(middleware::from_fn_with_state(limit, keep_limit))
}

/// A body that announces too many bytes is refused at once, and any other when it gets there.
async fn keep_limit(State(limit): State<usize>, request: Request, next: Next) -> Answer {
    let too_large = || {
        Rejection::message(
            StatusCode::PAYLOAD_TOO_LARGE,
            format_args!("the body is over {} KiB", limit >> 10),
        )
    };
    if request.body().size_hint().lower() > limit as u64 {
        // A client that is cut off while it sends never reads the answer.
        let discard = request.into_body().into_data_stream().try_for_each(async |_| Ok(()));
        tokio::spawn(tokio::time::timeout(DISCARD_WITHIN, discard));
        return Err(too_large());
    }
    Some(next.run(request).await)
        .filter(|response| response.status() != StatusCode::PAYLOAD_TOO_LARGE)
        .ok_or_else(too_large)
}

async fn keep_door(State(service): Shared, request: Request, next: Next) -> Answer {
    let query = request.uri().query().unwrap_or_default();
    door::admit(service.settings.token.as_deref(), request.headers(), query).map_err(
        |refusal| match refusal {
            Refusal::WrongToken => Rejection(
                StatusCode::UNAUTHORIZED,
                json!({ "status": 401, "message": "Unauthorized" }),
            ),
            Refusal::FromAPage(sign) => Rejection::message(
                StatusCode::FORBIDDEN,
                format_args!("{sign}, and that needs a server with a token"),
            ),
        },
    )?;
    let mut response = next.run(request).await;
    let headers = [
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'"),
    ];
    response
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    Ok(response)
}
