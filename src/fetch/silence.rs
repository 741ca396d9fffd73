//! Keeps a host that never answers from costing a timeout for each of its links.
//!
//! Until another host has answered, only one request goes to it: the scout. If that takes long,
//! its home page is asked for as well. When neither gets an answer, the links that wait fail with
//! them, as `unverified`. The retry pass probes again with another URL.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use foldhash::HashMap;
use reqwest::Method;
use reqwest::header::HeaderMap;
use tokio::sync::{OnceCell, SetOnce};
use url::{Position, Url};

use super::exchange::Hop;
use super::failure::{Failure, Stage};
use super::{Fetcher, Look, Times};
use crate::link::{UrlKey, Verdict};

#[derive(Default)]
pub(super) struct Hearings(Mutex<HashMap<UrlKey, Arc<Hearing>>>);

/// What has been heard from one origin.
pub(super) struct Hearing {
    /// After this long without an answer, it may be silent.
    patience: Duration,
    has_answered: SetOnce<()>,
    /// One for each [`Look`].
    trials: [Trial; 2],
}

#[derive(Default)]
struct Trial {
    scout: OnceLock<UrlKey>,
    /// The scout no longer waits for its turn.
    has_begun: SetOnce<()>,
    /// How the home page failed, if it was silent too.
    verdict: OnceCell<Option<Failure>>,
}

/// Leave to send a request, which is to be dropped when that has its turn.
pub(super) struct Leave<'a>(&'a Trial);

impl Drop for Leave<'_> {
    fn drop(&mut self) {
        self.0.has_begun.set(()).ok();
    }
}

impl Hearings {
    pub fn of(&self, url: &Url, timeout: Duration) -> Arc<Hearing> {
        let new = || Hearing {
            patience: timeout / 10,
            has_answered: SetOnce::new(),
            trials: Default::default(),
        };
        let mut origins = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        origins
            .entry(UrlKey::of(&url[..Position::BeforePath]))
            .or_insert_with(|| new().into())
            .clone()
    }
}

impl Hearing {
    /// A failure that comes quickly is as good as an answer: it costs little to ask again.
    pub fn note(&self, failure: Option<&Failure>, took: Duration) {
        let is_silence = |failure: &Failure| {
            matches!(failure.stage, Stage::CutOff | Stage::Unreached | Stage::Unanswered)
        };
        if !failure.is_some_and(is_silence) || took < self.patience {
            self.has_answered.set(()).ok();
        }
    }
}

impl Fetcher {
    /// Waits, without a slot, until a hop's request is worth sending.
    pub(super) async fn await_leave<'a>(
        &self,
        hearing: &'a Hearing,
        hop: &Hop<'_>,
    ) -> Result<Leave<'a>, Failure> {
        let trial = &hearing.trials[usize::from(hop.look == Look::Second)];
        let link = UrlKey::of(hop.url.as_str());
        // The first scout gets its second look, but one link that hangs is not to speak twice.
        if hearing.trials[0].scout.get() == Some(&link) || trial.scout.set(link).is_ok() {
            return Ok(Leave(trial));
        }
        let hold_trial = || {
            Box::pin(async {
                trial.has_begun.wait().await;
                tokio::time::sleep(hearing.patience).await;
                self.ask_home_page(hearing, hop).await
            })
        };
        let verdict = tokio::select! {
            biased;
            _ = hearing.has_answered.wait() => &None,
            verdict = trial.verdict.get_or_init(hold_trial) => verdict,
        };
        match verdict.clone().filter(|_| !hearing.has_answered.initialized()) {
            Some(failure) => Err(failure),
            None => Ok(Leave(trial)),
        }
    }

    async fn ask_home_page(&self, hearing: &Hearing, hop: &Hop<'_>) -> Option<Failure> {
        let home = Hop {
            url: &hop.url.join("/").ok().filter(|home| (hop.access_rule)(home).is_some())?,
            headers: HeaderMap::new(),
            method: Method::GET,
            content: None,
            body_limit: &|_| None,
            times: Times::default(),
            ..*hop
        };
        let mut failure = self.persist(&home, None, Some(hearing), None).await.0.err()?;
        let problem = &mut failure.problem;
        problem.message = format!(
            "not requested, because the host's home page and another link to it failed: {}",
            problem.message
        );
        // The reason stays, so that a link of the initial pass is queued for the retry pass.
        problem.verdict = Verdict::Unverified;
        Some(failure)
    }
}
