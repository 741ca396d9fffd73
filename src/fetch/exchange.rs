//! One hop of a request: asked again until the answer is worth having.

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use reqwest::Method;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use tokio::time::{Instant, sleep, timeout_at};
use url::{Position, Url};

use super::backoff::MAX_WAIT;
use super::body::{Body, BodyReader, Download};
use super::clients::{Route, Socket};
use super::failure::{Failure, Stage, root_cause};
use super::hosts::Slot;
use super::request::{AccessRule, BodyLimit};
use super::silence::{Hearing, Leave};
use super::sockets::Permit;
use super::{Access, Content, Fetcher, Look, Repeat, Response, Times, status};
use crate::link::{ContentType, Media, Reason, UrlKey, host_of};

/// The pause before the one repeat of a request that failed in a passing way.
const RETRY_PAUSE: Duration = Duration::from_millis(250);

/// How often a host that says "later" is asked again for one URL.
const THROTTLE_RETRIES: u32 = 4;

/// The least wait for such a host. When it names none, this doubles each time.
const THROTTLE_PAUSE: Duration = Duration::from_millis(500);

pub(super) struct Hop<'a> {
    pub url: &'a Url,
    pub access: Access,
    pub access_rule: AccessRule<'a>,
    pub route: Route,
    pub look: Look,
    pub repeat: Repeat,
    pub socket: Socket,
    /// Whether it may go to a private address, though the guard would not let it.
    pub is_exempt: bool,
    pub method: Method,
    pub headers: HeaderMap,
    pub content: Option<Content<'a>>,
    pub body_limit: BodyLimit<'a>,
    pub spool: Option<&'a File>,
    /// Those of the hops before, which use up the timeout. Waiting for a turn costs nothing.
    pub times: Times,
}

/// What came of a hop, and the request's times with its last attempt added.
pub(super) type Exchanged = (Result<Response, Failure>, Times);

impl Fetcher {
    /// `turn` serves for the first attempt.
    pub(super) async fn exchange(&self, hop: &Hop<'_>, turn: Option<Slot>) -> Exchanged {
        if let Some(files) = self.files_for(hop.url) {
            let mut result = files.answer(hop, self.slot().await);
            if let Ok(Response { slot: Some(slot), body, .. }) = &mut result {
                slot.memory.reserve_bytes(body.bytes().len()).await;
            }
            return (result, hop.times);
        }
        let guard = self.shared.guard.exempting(hop.is_exempt);
        if let Err(error) = guard.check(hop.url, hop.route == Route::Proxied).await {
            return (Err(Failure::from(&error)), hop.times);
        }
        // A site that hangs for a while must not lose its whole queue to that.
        if hop.access != Access::Look {
            return self.persist(hop, turn, None, None).await;
        }
        let hearing = self.shared.hearings.of(hop.url, self.settings.timeout);
        match self.await_leave(&hearing, hop).await {
            Ok(leave) => self.persist(hop, turn, Some(&hearing), Some(leave)).await,
            Err(failure) => (Err(failure), hop.times),
        }
    }

    pub(super) async fn persist(
        &self,
        hop: &Hop<'_>,
        mut turn: Option<Slot>,
        hearing: Option<&Hearing>,
        mut leave: Option<Leave<'_>>,
    ) -> Exchanged {
        let host = self.shared.hosts.get(host_of(hop.url));
        // What may not be repeated cannot risk a connection that the server has closed.
        let mut socket = if hop.repeat == Repeat::Never { Socket::Fresh } else { hop.socket };
        let mut may_retry = hop.repeat == Repeat::WhenFailed;
        let mut throttles = 0;
        loop {
            if turn.is_none() {
                turn = self.shared.hosts.turn(&host, hop.access).await;
            }
            let Some(slot) = turn.take() else {
                let message = "the host keeps refusing us as too many requests";
                return (
                    Err(Failure::new(Stage::Withheld, Reason::RateLimited, message)),
                    hop.times,
                );
            };
            let permit = Permit::take(socket, self.pool_of(hop)).await;
            socket = permit.socket();
            drop(leave.take());
            let (sent, mut times) =
                (Instant::now(), Times { first_byte: Duration::ZERO, ..hop.times });
            let result = self.attempt(hop, socket, slot, &mut times).await;
            drop(permit);
            times.total += sent.elapsed();
            hearing.inspect(|hearing| hearing.note(result.as_ref().err(), sent.elapsed()));
            let is_passing = match &result {
                Ok(response) if self.settings.accept.contains(response.status.as_u16()) => false,
                Ok(response) if self.settings.backs_off && status::is_throttle(response) => {
                    let wait = status::retry_after(&response.headers)
                        .unwrap_or(THROTTLE_PAUSE * (1 << throttles))
                        .max(THROTTLE_PAUSE);
                    let is_last = throttles == THROTTLE_RETRIES || wait > MAX_WAIT;
                    host.pace().backoff.refused(hop.access, sent, wait, Instant::now());
                    throttles += 1;
                    if !is_last && hop.repeat >= Repeat::WhenPutOff {
                        continue;
                    }
                    false
                }
                Ok(response) => {
                    host.pace().backoff.answered();
                    status::is_transient(response)
                }
                // The server may have closed an idle connection, which is no failure of the URL.
                Err(failure) if failure.stage == Stage::Dropped && socket == Socket::Pooled => {
                    socket = Socket::Fresh;
                    continue;
                }
                Err(Failure { problem, stage }) => {
                    problem.reason == Reason::Connection
                        && matches!(stage, Stage::Dropped | Stage::Reached)
                }
            };
            if !is_passing || !may_retry {
                return (result, times);
            }
            drop(result);
            may_retry = false;
            sleep(RETRY_PAUSE).await;
        }
    }

    /// Stands for the connections that a hop can take.
    fn pool_of(&self, hop: &Hop<'_>) -> UrlKey {
        let client = Arc::as_ptr(&self.clients).addr() + usize::from(hop.is_exempt);
        UrlKey::of(&hop.url[..Position::BeforePath]).and(client.to_ne_bytes())
    }

    async fn attempt(
        &self,
        hop: &Hop<'_>,
        socket: Socket,
        slot: Slot,
        times: &mut Times,
    ) -> Result<Response, Failure> {
        let client = self
            .clients
            .get(hop.route, socket, hop.is_exempt)
            .map_err(|error| Failure::local(&root_cause(error)))?;
        let sent = Instant::now();
        let spent = if self.settings.times_each_hop { Duration::ZERO } else { times.total };
        let deadline = sent + self.settings.timeout.saturating_sub(spent);
        let mut request = client.request(hop.method.clone(), hop.url.clone());
        if let Some(Content { media_type, text }) = hop.content {
            request = request.header(CONTENT_TYPE, media_type).body(text.to_owned());
        }
        let sending = request.headers(self.headers.clone()).headers(hop.headers.clone()).send();
        let mut answer = Box::pin(times.of_sending(timeout_at(deadline, sending)))
            .await
            .map_err(|_| Failure::timeout(Stage::Unanswered, "no answer", self.settings.timeout))?
            .map_err(|error| Failure::of_request(&error, hop.route))?;
        times.first_byte = times.total + sent.elapsed();

        let mut response = Response {
            url: hop.url.clone(),
            status: answer.status(),
            headers: std::mem::take(answer.headers_mut()),
            address: answer.remote_addr(),
            content_type: ContentType { media: Media::Other, charset: None },
            body: Body::Unread,
            slot: Some(slot),
        };
        let reader = BodyReader::new(answer, &response.headers);
        let read = timeout_at(deadline, read_body(reader, &mut response, hop))
            .await
            .unwrap_or_else(|_| {
                Err(Failure::timeout(
                    Stage::Reached,
                    "the answer did not end",
                    self.settings.timeout,
                ))
            });
        // Waiting for memory does not count towards the timeout.
        let read = match (read, &mut response.slot) {
            (Ok(Some(download)), Some(slot)) => Box::pin(download.decode_body(&mut slot.memory))
                .await
                .map(|body| response.body = body),
            (read, _) => read.map(drop),
        };
        match read {
            Err(failure) if response.status.is_success() => Err(failure),
            // An error status says more than the trouble with its body.
            _ => Ok(response),
        }
    }
}

async fn read_body(
    mut reader: BodyReader,
    response: &mut Response,
    hop: &Hop<'_>,
) -> Result<Option<Download>, Failure> {
    if let Some(spool) = hop.spool.filter(|_| response.status.is_success()) {
        return reader.copy_to(spool).await.map(|()| None);
    }
    let mut limit = None;
    if response.location().is_none() {
        response.content_type = reader.content_type(&response.headers).await?;
        limit = (hop.body_limit)(response);
    }
    match limit {
        Some(limit) => return reader.download(limit).await.map(Some),
        None => reader.skip().await,
    }
    Ok(None)
}
