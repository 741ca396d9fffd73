//! Fetches each origin's robots.txt once, and asks it before every request.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use foldhash::HashMap;
use tokio::time::Instant;
use url::{Position, Url};

use super::backoff::MAX_WAIT;
use super::failure::{Failure, Stage};
use super::robots::Robots;
use super::{Access, Body, Fetched, Fetcher, MAX_BODY_SIZE, Request, Response, Slot};
use crate::link::{Problem, Reason, host_of};

/// The name by which a robots.txt addresses us, whatever the `User-Agent` header says.
const AGENT: &str = "webtraverser";

/// RFC 9309's limit on keeping a copy.
const KEEP_RULES: Duration = Duration::from_secs(24 * 60 * 60);

/// For rules that stand in for a file which could not be read.
const KEEP_STOPGAP: Duration = Duration::from_secs(5 * 60);

/// Shorter than the wait before a second look, so that the second look asks afresh.
const KEEP_FAILURE: Duration = Duration::from_millis(900);

/// A catalogue names tens of thousands of origins. Those not asked for lately make room.
const MAX_ORIGINS: usize = 4096;

type Known = Result<Arc<Robots>, Failure>;

/// What an origin's robots.txt says, and until when that is believed.
type Cached = Arc<tokio::sync::Mutex<Option<(Known, Instant)>>>;

/// The origins asked for lately, and those from before the last time that these were too many.
#[derive(Default)]
pub(super) struct RobotsCache(Mutex<[HashMap<String, Cached>; 2]>);

impl RobotsCache {
    fn of(&self, url: &Url) -> Cached {
        let origin = &url[..Position::BeforePath];
        let [recent, older] = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(cached) = recent.get(origin) {
            return cached.clone();
        }
        let cached = older.remove(origin).unwrap_or_default();
        if recent.len() == MAX_ORIGINS {
            *older = std::mem::take(recent);
        }
        recent.entry(origin.into()).or_insert(cached).clone()
    }
}

/// The robots.txt that governs `url`.
pub(crate) fn robots_url(url: &Url) -> Url {
    url.join("/robots.txt").unwrap_or_else(|_| url.clone())
}

impl Fetcher {
    /// A folder's robots.txt is for the host that it will be on.
    pub fn heeds_robots(&self, url: &Url) -> bool {
        !self.settings.ignore_robots && self.files_for(url).is_none()
    }

    /// What the site's robots.txt says for `url`, unless it is not heeded or cannot be read.
    pub async fn robots(&self, url: &Url) -> Option<Arc<Robots>> {
        if !self.heeds_robots(url) {
            return None;
        }
        self.known_robots(url, Access::Site, &mut None).await.ok()
    }

    /// Whether a robots.txt that has been read already forbids it.
    pub fn is_known_to_forbid(&self, url: &Url) -> bool {
        let cached = self.shared.robots.of(url);
        let forbids =
            |robots: &Robots| !robots.allows(&url[Position::BeforePath..Position::AfterQuery]);
        cached
            .try_lock()
            .is_ok_and(|cached| matches!(&*cached, Some((Ok(robots), _)) if forbids(robots)))
    }

    /// Whether a URL of a list may be requested. One that may not needs no turn at its host.
    pub async fn permission(&self, url: &Url) -> Result<(), (Problem, Stage)> {
        let asked = self.ask_permission(url, Access::Followed, &mut None).await;
        asked.map_err(|Failure { problem, stage }| (problem, stage))
    }

    /// Gives up `turn` if robots.txt has to be fetched, for which there may be no second slot.
    pub(super) async fn ask_permission(
        &self,
        url: &Url,
        access: Access,
        turn: &mut Option<Slot>,
    ) -> Result<(), Failure> {
        if !self.heeds_robots(url) || access == Access::Look {
            return Ok(());
        }
        let robots = self.known_robots(url, access, turn).await?;
        if !robots.allows(&url[Position::BeforePath..Position::AfterQuery]) {
            let message = format!("robots.txt forbids it{}", self.way_past_robots());
            return Err(Failure::new(Stage::Withheld, Reason::Robots, message));
        }
        match robots.crawl_delay.filter(|&delay| delay > self.settings.max_crawl_delay) {
            Some(delay) => {
                let message = format!("robots.txt asks for {delay:?} between requests");
                Err(Failure::new(Stage::Withheld, Reason::CrawlDelay, message))
            }
            None => Ok(()),
        }
    }

    async fn known_robots(&self, url: &Url, access: Access, turn: &mut Option<Slot>) -> Known {
        let cached = self.shared.robots.of(url);
        let fresh = |cached: &Option<(Known, Instant)>| {
            let (known, until) = cached.as_ref()?;
            (Instant::now() < *until).then(|| known.clone())
        };
        if let Some(known) = cached.try_lock().ok().and_then(|cached| fresh(&cached)) {
            return known;
        }
        *turn = None;
        let mut cached = cached.lock().await;
        if let Some(known) = fresh(&cached) {
            return known;
        }
        let anywhere = |_: &Url| Some(access);
        let request = Request::new(robots_url(url), &anywhere, &|_| Some(MAX_BODY_SIZE));
        let fetched = self.get_boxed(Request { obey_robots: false, ..request }).await;
        let was_silent = matches!(fetched.failed_at, Some(Stage::Dropped | Stage::Unanswered));
        let (known, keep) = match (self.interpret(fetched), cached.take()) {
            (Ok(robots), _) => (Ok(robots), KEEP_RULES),
            // RFC 9309 lets yesterday's rules stand while the file cannot be read.
            (Err(_), Some((Ok(earlier), _))) => (Ok(earlier), KEEP_STOPGAP),
            // Only the link itself can tell a dead host from a slow robots.txt.
            (Err(_), _) if was_silent && self.settings.passes_silent_robots => {
                (Ok(Arc::default()), KEEP_STOPGAP)
            }
            (failure, _) => (failure, KEEP_FAILURE),
        };
        let delay = known.as_ref().ok().and_then(|robots| robots.crawl_delay);
        if let Some(delay) = delay.filter(|&delay| delay <= self.settings.max_crawl_delay) {
            let host = self.shared.hosts.get(host_of(url));
            let mut pace = host.pace();
            pace.keep_delay(delay);
            // The request for robots.txt was the first of the series, unless that leaves the user
            // waiting for minutes with no word of why.
            if delay <= MAX_WAIT {
                pace.try_send();
            }
        }
        *cached = Some((known.clone(), Instant::now() + keep));
        known
    }

    /// A robots.txt that is not there allows everything, and one that cannot be read nothing.
    fn interpret(&self, fetched: Fetched) -> Known {
        let Fetched { outcome, response, failed_at, .. } = fetched;
        let unavailable = |cause: &str| {
            let message = format!(
                "robots.txt is unavailable ({cause}), which forbids everything{}",
                self.way_past_robots()
            );
            Failure::new(Stage::Withheld, Reason::RobotsUnavailable, message)
        };
        let problem = match (response, outcome.problem) {
            (Some(Response { body: Body::TooLarge(_), .. }), Some(problem)) => {
                return Err(unavailable(&problem.message));
            }
            (Some(response), _) if response.status.is_success() => {
                return Ok(Arc::new(Robots::parse(response.body.bytes(), AGENT)));
            }
            (_, None) => return Ok(Arc::default()),
            (_, Some(problem)) => problem,
        };
        match (failed_at, outcome.status) {
            (Some(Stage::Dropped | Stage::Unanswered | Stage::Reached), _)
            | (None, Some(429 | 500..)) => Err(unavailable(&problem.message)),
            // What keeps us from connecting to the origin would keep us from its pages too.
            (Some(stage), _) if outcome.redirects.is_empty() => Err(Failure { problem, stage }),
            _ => Ok(Arc::default()),
        }
    }

    fn way_past_robots(&self) -> &'static str {
        if self.settings.may_ignore_robots { "; --ignore-robots overrides that" } else { "" }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_is_bounded_and_keeps_what_is_in_use() {
        let (cache, url) = (RobotsCache::default(), |n| format!("http://h{n}/").parse().unwrap());
        let (busy, idle) = (cache.of(&url(0)), cache.of(&url(1)));
        for n in 2..3 * MAX_ORIGINS {
            cache.of(&url(n));
            assert!(Arc::ptr_eq(&busy, &cache.of(&url(0))));
        }
        assert!(!Arc::ptr_eq(&idle, &cache.of(&url(1))));
    }
}
