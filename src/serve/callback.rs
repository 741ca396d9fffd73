//! Tells a client that its job has ended. Nothing here changes how that has ended.

use std::time::Duration;

use futures_util::future::OptionFuture;
use jiff::Timestamp;
use reqwest::Method;
use reqwest::header::{ACCEPT, CONNECTION};
use tokio::sync::Semaphore;
use url::Url;

use super::job::{Kind, Record};
use super::{Event, Service};
use crate::fetch::{Access, Content, FetchError, FetchSettings, Fetcher, Repeat, Request};
use crate::link::{Outcome, Reason, digest};
use crate::queue::{Held, Part, QueueError};
use crate::redact::redact_secrets;

/// The pause after the first failure, which doubles each time: about 68 minutes in all.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const MAX_FAILURES: u32 = 13;

/// Origins are spread over the lines, so that a client that hangs holds up few others.
const LINES: usize = 16;
const CALLS_A_LINE: usize = 16;

pub(super) struct Callbacks {
    fetcher: Fetcher,
    lines: [Semaphore; LINES],
}

impl Callbacks {
    pub fn new(settings: FetchSettings) -> Result<Self, FetchError> {
        let fetcher = Fetcher::without_site(&FetchSettings {
            max_concurrent: LINES * CALLS_A_LINE,
            ..settings
        })?;
        Ok(Self { fetcher, lines: std::array::from_fn(|_| Semaphore::new(CALLS_A_LINE)) })
    }

    fn line_to(&self, url: &Url) -> &Semaphore {
        &self.lines[digest(url.origin().ascii_serialization()) as usize % LINES]
    }

    async fn post(&self, url: Url, json: String) -> Outcome {
        let content = Content { media_type: "application/json", text: &json };
        let headers = [(ACCEPT, "text/plain"), (CONNECTION, "close")];
        let request =
            Request::new(url, &|_| Some(Access::Followed), &|_| None).with_headers(&headers);
        self.fetcher
            .get(request.sending(Method::POST, Some(content)).repeated(Repeat::Never))
            .await
            .outcome
    }
}

pub(super) async fn deliver(service: &Service, held: &mut Held<Record>) -> Result<(), QueueError> {
    let (id, kind) = (held.job.id, held.job.record.kind());
    while let Some(url) =
        held.job.record.callback.as_ref().and_then(|callback| Url::parse(&callback.url).ok())
    {
        let due = held.job.record.callback.as_ref().and_then(|callback| callback.due);
        let wait = due.and_then(|due| due.duration_since(Timestamp::now()).try_into().ok());
        OptionFuture::from(wait.map(tokio::time::sleep)).await;
        // Before the body, which may be large, is in memory.
        let line = service.callbacks.line_to(&url).acquire().await;
        let result =
            if kind == Kind::Check { held.queue.part(id, Part::Output).await? } else { None };
        let body = match result {
            Some(result) => String::from_utf8_lossy(&result).into_owned(),
            None => service.view(&mut held.job).await.to_string(),
        };
        let outcome = service.callbacks.post(url, body).await;
        drop(line);
        // A handler may well send its caller on to a page when it is done.
        let (Some(callback), false) =
            (&mut held.job.record.callback, matches!(outcome.status, Some(200..300 | 302 | 303)))
        else {
            break;
        };
        callback.failures += 1;
        let is_final =
            callback.failures >= MAX_FAILURES || outcome.reason() == Some(Reason::PrivateAddress);
        let cause = match outcome.status {
            Some(status @ 300..400) => {
                format!("it answers {status}, and a redirect is not followed")
            }
            _ => outcome.problem.map(|problem| problem.message).unwrap_or_default(),
        };
        let cause = redact_secrets(&cause).into_owned();
        (service.tell)(Event::CallbackFailed { kind, id, cause: &cause, is_final });
        if is_final {
            callback.error = Some(cause);
            break;
        }
        callback.due = Some(Timestamp::now() + FIRST_PAUSE * (1 << (callback.failures - 1)));
        held.save().await?;
    }
    Ok(())
}
