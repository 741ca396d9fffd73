//! Posts what a run has changed to a URL. A notice that cannot be delivered waits for the next run.

mod delivery;
mod format;
mod message;
mod notice;

use std::time::Duration;

use serde_json::Value;
use tokio::time::timeout;
use url::Url;

use crate::audit::Report;
use crate::link::is_http;
use crate::store::{Archived, Patience, StoreError};
use crate::traverse::{RunContext, Step};
use delivery::Webhook;
pub use format::NoticeFormat;

/// The most time for all of a run's attempts.
const GIVE_UP_AFTER: Duration = Duration::from_secs(30);

/// The most notices that wait. The oldest go first.
const MAX_WAITING: usize = 20;

/// Why changes were not posted. No message has more of the URL than its origin.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it all")]
pub enum NotifyError {
    #[error("the URL to notify must be a whole http or https URL")]
    Url,
    #[error("expected json, slack, teams, google-chat or discord")]
    Format,
    #[error("could not notify {origin}: {cause}; the next run tries again")]
    Undelivered { origin: String, cause: String },
    #[error("{origin} refuses what a notice holds, so it is dropped: {cause}")]
    Refused { origin: String, cause: String },
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Posts each run's summary and changes, when there are changes, when the run is
/// degraded, and when it is the first healthy one after that.
///
/// Call it before the [`Ending`](crate::Ending) is closed. Of the workers that share a run, only one posts.
///
/// The default has no URL. On a crawl that others post about, it leaves the notice for their next run.
#[derive(Clone, Default)]
pub struct Notifier {
    webhook: Option<Webhook>,
}

impl Notifier {
    /// A user name and password in the URL are sent as Basic authentication.
    ///
    /// A webhook of Slack, Teams, Google Chat or Discord gets that [`NoticeFormat`], and any other JSON.
    pub fn new(url: &str) -> Result<Self, NotifyError> {
        let url = Url::parse(url).ok().filter(is_http).ok_or(NotifyError::Url)?;
        Ok(Self { webhook: Some(Webhook { format: NoticeFormat::detect_from_url(&url), url }) })
    }

    /// Posts in `format`, whatever the URL is.
    #[must_use]
    pub fn with_format(self, format: NoticeFormat) -> Self {
        Self { webhook: self.webhook.map(|webhook| Webhook { format, ..webhook }) }
    }

    /// Posts the notice of an audit with this `report`, or else of a crawl, after any that wait.
    pub(crate) async fn post_notice(
        &self,
        context: &RunContext,
        report: Option<&Report>,
    ) -> Result<(), NotifyError> {
        if !context.is_leader() {
            return Ok(());
        }
        let outbox = context.archive::<Vec<Value>>("outbox");
        let mut waiting = match outbox.look_up().await? {
            Archived::Earlier(waiting) => waiting,
            Archived::Nothing if self.webhook.is_some() => Vec::new(),
            Archived::Nothing | Archived::Done(_) => return Ok(()),
        };
        waiting.extend(Patience::retry(|| notice::build_notice(context, report)).await?);
        let mut delivered = Ok(());
        if let Some(webhook) = self.webhook.as_ref().filter(|_| !waiting.is_empty()) {
            let traverser = context.traverser();
            let delivery = timeout(
                GIVE_UP_AFTER,
                webhook.deliver_notices(&mut waiting, &traverser.settings().fetch),
            );
            delivered = match traverser.grace().allow(Step::Leave, delivery).await {
                Some(Ok(delivered)) => delivered,
                Some(Err(_)) => Err(webhook
                    .create_undelivered_error(format!("it took none within {GIVE_UP_AFTER:?}"))),
                None => Err(webhook.create_undelivered_error("interrupted".into())),
            };
        }
        let dropped_count = waiting.drain(..waiting.len().saturating_sub(MAX_WAITING)).len();
        if let (1.., Err(NotifyError::Undelivered { cause, .. })) = (dropped_count, &mut delivered)
        {
            *cause += &format!("; at most {MAX_WAITING} notices wait, so the oldest is dropped");
        }
        outbox.keep(&waiting).await?;
        delivered
    }
}

/// Leaves out the URL, which is often a secret.
impl std::fmt::Debug for Notifier {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Notifier").finish_non_exhaustive()
    }
}
