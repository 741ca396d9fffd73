//! Carries out one request of a list, with the GET that follows a failed HEAD.

use std::sync::Arc;

use bytes::Bytes;
use reqwest::Method;
use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE};
use url::Url;

use super::{CheckError, Config, Info, Request, Source};
use crate::fetch::{
    self, Access, Body, Content, Fetched, Fetcher, Look, MAX_BODY_SIZE, Repeat, Response, Slot,
    Socket, Stage,
};
use crate::link::{Media, Outcome, Problem, Reason};

const FORM: &str = "application/x-www-form-urlencoded";

/// The most bytes that are read of an error page, to recognize a bot challenge.
const MAX_CHALLENGE_SIZE: usize = 1 << 20;

pub(super) struct Inquiry {
    pub config: Arc<Config>,
    pub request: Request,
    pub look: Look,
    pub socket: Socket,
}

pub(crate) struct Answer {
    pub info: Info,
    pub body: Bytes,
    pub failed_at: Option<Stage>,
    /// A failure that awaits its second look.
    pub is_provisional: bool,
}

impl Inquiry {
    pub async fn answer(self, turn: Option<Slot>) -> Answer {
        let own = self.request.overrides();
        let mut method = own.method.as_ref().unwrap_or(&self.config.method).clone();
        let url = match self.request.target() {
            Ok(url) => url,
            Err(problem) => return Answer::withheld(method, problem),
        };
        let scope = self.config.credential_scope.as_ref();
        let base_fetcher = scope
            .and_then(|scope| scope.get_anonymous_fetcher(&url))
            .unwrap_or(&self.config.fetcher);
        let varied = match self.own_fetcher(base_fetcher) {
            Ok(varied) => varied,
            Err(problem) => return Answer::withheld(method, problem),
        };
        let fetcher = varied.as_deref().unwrap_or(base_fetcher);
        if self.falls_back(&method) && self.look == Look::Second {
            method = Method::GET;
        }
        let mut turn = turn;
        let fetched = loop {
            let fetched = self.fetch(fetcher, &url, &method, turn).await;
            // Where no answer came, the GET is the second look.
            let is_refused = fetched.outcome.status.is_some() && !fetched.outcome.opens();
            if !is_refused || !self.falls_back(&method) {
                break fetched;
            }
            let may_go_on = fetched.outcome.reason() != Some(Reason::RateLimited);
            turn = fetched.response.and_then(|response| response.slot).filter(|_| may_go_on);
            method = Method::GET;
        };

        let was_sent = fetched.failed_at.is_some_and(|stage| stage != Stage::Withheld);
        let is_provisional = self.look == Look::First
            && (may_pass(&fetched.outcome) && method.is_safe()
                || was_sent && self.falls_back(&method));
        let mut answer =
            Answer { is_provisional, ..Answer::of(fetched, &url, method, self.config.keep_bodies) };
        self.detect_outage(fetcher, &url, &mut answer).await;
        answer
    }

    /// Records `answer` in the outage detector, which may change its problem to `network_down`.
    async fn detect_outage(&self, fetcher: &Fetcher, url: &Url, answer: &mut Answer) {
        let (detector, outcome) = (&self.config.outage_detector, &mut answer.info.outcome);
        if outcome.status.is_some() {
            detector.record_response(url);
        } else if let Some(stage) = answer.failed_at {
            detector.classify_failure(fetcher, url, outcome, stage, answer.is_provisional).await;
        }
    }

    /// Waits until its host is ready and a slot is free, unless robots.txt settles it without that.
    pub async fn await_turn(&self, host: &str) -> Result<Option<Slot>, Box<Answer>> {
        let fetcher = &self.config.fetcher;
        if !fetcher.settings().ignore_robots
            && let Ok(url) = self.request.target()
            && let Err((problem, stage)) = Box::pin(fetcher.permission(&url)).await
        {
            let answer = Answer::withheld(self.config.method.clone(), problem);
            let is_provisional = self.look == Look::First && may_pass(&answer.info.outcome);
            let mut answer = Box::new(Answer { failed_at: Some(stage), is_provisional, ..answer });
            self.detect_outage(fetcher, &url, &mut answer).await;
            return Err(answer);
        }
        Ok(fetcher.turn(host).await)
    }

    fn falls_back(&self, method: &Method) -> bool {
        method == Method::HEAD
            && self.request.overrides().options.get_fallback.unwrap_or(self.config.get_fallback)
    }

    fn own_fetcher(&self, usual: &Fetcher) -> Result<Option<Box<Fetcher>>, Problem> {
        let Some(settings) = self.request.overrides().vary(usual.settings()) else {
            return Ok(None);
        };
        let varied = match settings.fault() {
            Some(rule) => Err(CheckError::Setting(rule)),
            None => usual.varied(settings).map_err(CheckError::from),
        };
        let unusable = |error| {
            Problem::new(Reason::LocalFailure, format!("its options cannot be used: {error}"))
        };
        varied.map(|fetcher| Some(fetcher.into())).map_err(unusable)
    }

    async fn fetch(
        &self,
        fetcher: &Fetcher,
        url: &Url,
        method: &Method,
        turn: Option<Slot>,
    ) -> Fetched {
        let data = self.request.overrides().data.as_deref().or(self.config.data.as_deref());
        let (repeat, content) = match method.is_safe() {
            true if self.falls_back(method) => (Repeat::WhenStale, None),
            // Its second look comes later, and holds up none of the host's other links.
            true if self.config.source == Source::Catalogue && self.look == Look::First => {
                (Repeat::WhenStale, None)
            }
            true => (Repeat::WhenPutOff, None),
            false => {
                (Repeat::Never, Some(Content { media_type: FORM, text: data.unwrap_or_default() }))
            }
        };
        let body_limit = |response: &Response| {
            let is_text = response.content_type.media != Media::Other;
            let is_wanted =
                self.config.keep_bodies && response.headers.contains_key(CONTENT_LENGTH);
            match self.config.source {
                _ if method == Method::HEAD => None,
                Source::User => (is_text || is_wanted).then_some(MAX_BODY_SIZE),
                // These have hundreds of concurrent requests, so they read no successful response.
                Source::Client | Source::Catalogue => {
                    (is_text && response.status.as_u16() >= 400).then_some(MAX_CHALLENGE_SIZE)
                }
            }
        };
        let request = fetch::Request::new(url.clone(), &|_| Some(Access::Followed), &body_limit)
            .sending(method.clone(), content)
            .repeated(repeat)
            .on(self.socket)
            .named(self.config.source == Source::User)
            .in_turn(turn);
        fetcher.get(request).await
    }
}

fn may_pass(outcome: &Outcome) -> bool {
    outcome.may_pass() && outcome.reason().is_some_and(Reason::deserves_second_look)
}

impl Answer {
    pub(super) fn withheld(method: Method, problem: Problem) -> Self {
        let outcome = Outcome { problem: Some(problem), ..Outcome::default() };
        let info = Info { outcome, method, ..Info::default() };
        Self { info, body: Bytes::new(), failed_at: Some(Stage::Withheld), is_provisional: false }
    }

    fn of(fetched: Fetched, url: &Url, method: Method, keeps_body: bool) -> Self {
        let Fetched { outcome, response, failed_at, times } = fetched;
        let final_url = Some(outcome.final_url().unwrap_or(url.as_str()).into());
        let mut info = Info { outcome, method, final_url, times, ..Info::default() };
        let mut kept = Bytes::new();
        if let Some(Response { headers, address, body, .. }) = response {
            let text = |name| Some(String::from_utf8_lossy(headers.get(name)?.as_bytes()));
            info.remote_address = address;
            info.content_type = text(CONTENT_TYPE).map(String::from);
            info.size = text(CONTENT_LENGTH).and_then(|length| length.parse().ok());
            if let Body::Whole(body) = body {
                info.size = Some(body.len() as u64);
                kept = if keeps_body { body.into() } else { kept };
            }
        }
        Self { info, body: kept, failed_at, is_provisional: false }
    }
}
