//! Posts notices to a webhook, whose URL is a secret.

use std::time::Duration;

use percent_encoding::percent_decode_str;
use reqwest::Method;
use serde_json::Value;
use tokio::time::sleep;
use url::Url;

use super::message::count_longest_list;
use super::{NoticeFormat, NotifyError};
use crate::extract::dom::one_line;
use crate::fetch::{Access, Content, FetchSettings, Fetched, Fetcher, Repeat, Request, Response};
use crate::link::shorten;
use crate::redact::{redact_json, redact_secrets};
use crate::report::Printable;

/// The pause before each attempt at one payload.
const PAUSES: [Duration; 3] = [Duration::ZERO, Duration::from_millis(500), Duration::from_secs(2)];

/// The most time for one attempt.
const TIMEOUT: Duration = Duration::from_secs(10);

/// After a 413, the lists are cut to this fraction of their length.
const SHRINK_DIVISOR: usize = 4;

/// The most bytes of a refusal's body that are read, and that are shown.
const MAX_REFUSAL_SIZE: usize = 64 << 10;
const EXCERPT_SIZE: usize = 300;

/// A shorter part of the URL is no secret, and would be found in ordinary words.
const MIN_SECRET_LENGTH: usize = 6;

#[derive(Clone)]
pub(super) struct Webhook {
    pub url: Url,
    pub format: NoticeFormat,
}

/// Why a payload has not arrived.
struct Failure {
    status: Option<u16>,
    cause: String,
}

impl Webhook {
    /// Removes each notice that has arrived or never will, in order, and stops at the first that may yet.
    pub async fn deliver_notices(
        &self,
        waiting: &mut Vec<Value>,
        of_crawl: &FetchSettings,
    ) -> Result<(), NotifyError> {
        // The crawl's headers and credentials are for its site.
        let settings = FetchSettings {
            proxy: of_crawl.proxy.clone(),
            allow_private: of_crawl.allow_private,
            timeout: TIMEOUT,
            max_redirects: 0,
            ignore_robots: true,
            ..FetchSettings::default()
        };
        let fetcher = Fetcher::new(&settings, std::slice::from_ref(&self.url)).await;
        let fetcher = fetcher.map_err(|error| self.create_undelivered_error(error.to_string()))?;
        let mut delivered = Ok(());
        while let Some(notice) = waiting.first_mut() {
            redact_json(notice);
            match self.send_notice(&fetcher, notice).await {
                Err(error @ NotifyError::Undelivered { .. }) => return Err(error),
                sent => delivered = delivered.and(sent),
            }
            waiting.remove(0);
        }
        delivered
    }

    pub fn create_undelivered_error(&self, cause: String) -> NotifyError {
        NotifyError::Undelivered { origin: self.url.origin().ascii_serialization(), cause }
    }

    async fn send_notice(&self, fetcher: &Fetcher, notice: &Value) -> Result<(), NotifyError> {
        let shrink = |&limit: &usize| (limit > 0).then_some(limit / SHRINK_DIVISOR);
        let mut payloads: Vec<_> = std::iter::successors(Some(count_longest_list(notice)), shrink)
            .map(|item_limit| self.format.build_payload(notice, item_limit).to_string())
            .collect();
        payloads.dedup();
        let mut result = Ok(());
        for payload in payloads {
            result = self.send_payload(fetcher, &payload).await;
            if !matches!(result, Err(Failure { status: Some(413), .. })) {
                break;
            }
        }
        result.map_err(|Failure { status, cause }| match status {
            Some(400 | 413 | 422) => {
                NotifyError::Refused { origin: self.url.origin().ascii_serialization(), cause }
            }
            _ => self.create_undelivered_error(cause),
        })
    }

    async fn send_payload(&self, fetcher: &Fetcher, json: &str) -> Result<(), Failure> {
        let body_limit =
            |response: &Response| (response.status.as_u16() >= 400).then_some(MAX_REFUSAL_SIZE);
        let mut result = Ok(());
        for pause in PAUSES {
            sleep(pause).await;
            let request = Request::new(self.url.clone(), &|_| Some(Access::Site), &body_limit);
            let content = Content { media_type: "application/json", text: json };
            let request = request.sending(Method::POST, Some(content)).repeated(Repeat::Never);
            let fetched = fetcher.get(request).await;
            let status = fetched.outcome.status;
            if matches!(status, Some(200..300)) {
                return Ok(());
            }
            result = Err(Failure { status, cause: self.describe_failure(fetched) });
            if matches!(status, Some(300..=400 | 413 | 422)) {
                break;
            }
        }
        result
    }

    fn describe_failure(&self, Fetched { outcome, response, .. }: Fetched) -> String {
        if let Some(status @ 300..400) = outcome.status {
            return format!("it answers {status}, and a redirect is not followed");
        }
        let message =
            self.redact_url(&outcome.problem.map(|problem| problem.message).unwrap_or_default());
        let body = response.as_ref().map_or(&[][..], |response| response.body.bytes());
        match self.redact_url(&one_line(&String::from_utf8_lossy(body))).as_str() {
            "" => message,
            body => {
                format!("{message}, with the body `{}`", Printable(shorten(body, EXCERPT_SIZE)))
            }
        }
    }

    /// `text` without the parts of the webhook's URL after its origin, which servers often echo.
    fn redact_url(&self, text: &str) -> String {
        let url = &self.url;
        let query_values = url.query().unwrap_or_default().split('&');
        let query_values =
            query_values.map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value));
        let parts = url.path().split('/').chain(query_values).chain([url.username()]);
        let parts = parts.filter(|part| part.len() >= MIN_SECRET_LENGTH).chain(url.password());
        let mut secrets: Vec<_> = parts
            .flat_map(|part| [part.into(), percent_decode_str(part).decode_utf8_lossy()])
            .collect();
        secrets.extend((url.path().len() > 1).then(|| url.path().into()));
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        let text =
            secrets.iter().fold(text.to_owned(), |text, secret| text.replace(&**secret, "***"));
        redact_secrets(&text).into_owned()
    }
}
