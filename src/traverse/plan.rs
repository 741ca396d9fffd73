//! Decides what to do with a claimed entry, in the light of its last visit. No I/O.

use jiff::{SignedDuration, Timestamp};
use url::Url;

use super::Config;
use super::change::Before;
use super::scope::Scope;
use crate::fetch::Response;
use crate::link::{Outcome, digest};
use crate::queue::Run;
use crate::store::{Entry, Role, Source, Visit};

/// One entry's work.
pub(super) struct Job {
    pub entry: Entry,
    pub url: Url,
    pub plan: Plan,
    pub before: Before,
    /// It retries a failure during the crawl, so a transient one gets another retry at the end.
    pub is_early_retry: bool,
}

pub(super) enum Plan {
    /// Ask for it. The last visit's links stand in if that fails.
    Request { previous: Option<Box<Visit>> },
    /// Ask for it only if it has changed since the last visit.
    Revalidate(Box<Visit>),
    /// Read the answer on which another URL's redirects ended.
    Read { response: Box<Response>, previous: Option<Box<Visit>> },
    /// The last visit is inside its window.
    Reuse(Box<Visit>),
}

impl Job {
    /// Gives the entry back if this run has visited its URL already. `identity` is this worker's.
    pub fn plan(
        entry: Entry,
        previous: Option<Visit>,
        landed: Option<Response>,
        run: &Run,
        config: &Config,
        identity: u64,
        scope: &Scope,
    ) -> Result<Self, Entry> {
        let Ok(url) = Url::parse(&entry.url) else { return Err(entry) };
        let before =
            previous.as_ref().map(|last| Before::of(last, run.follows)).unwrap_or_default();
        let plan = match (previous, landed) {
            (Some(last), _) if last.run >= run.id && !(entry.second_look && last.provisional) => {
                return Err(entry);
            }
            (previous, Some(response)) => {
                Plan::Read { response: response.into(), previous: previous.map(Box::new) }
            }
            (Some(last), _) if is_read_alike(&last, &entry, &url, config, identity, scope) => {
                // What a degraded run saw must not stand in for the site.
                let is_suspect = run.baseline.is_degraded && last.run > run.baseline.healthy_run;
                if !is_suspect && is_inside_window(&last, &entry, config, scope) {
                    Plan::Reuse(last.into())
                } else if can_stand(config) && !last.validators.is_empty() {
                    Plan::Revalidate(last.into())
                } else {
                    Plan::Request { previous: Some(last.into()) }
                }
            }
            (previous, _) => Plan::Request { previous: previous.map(Box::new) },
        };
        Ok(Self { entry, url, plan, before, is_early_retry: false })
    }

    pub fn get_previous(&self) -> Option<&Visit> {
        match &self.plan {
            Plan::Request { previous } | Plan::Read { previous, .. } => previous.as_deref(),
            Plan::Revalidate(previous) | Plan::Reuse(previous) => Some(previous),
        }
    }

    /// The failure at which this is the second look.
    pub fn first_look(&self) -> Option<&Visit> {
        match &self.plan {
            Plan::Request { previous } if self.entry.second_look => previous.as_deref(),
            _ => None,
        }
    }

    /// Whether it counts towards `max_total_links`. A second look was paid for with the first.
    pub fn needs_budget(&self) -> bool {
        matches!(self.plan, Plan::Request { .. } | Plan::Revalidate(_))
            && self.first_look().is_none_or(|first| first.source == Source::Withheld)
    }
}

/// Whether a page that is unchanged needs no reading. Its scripts may make something else of it each time.
fn can_stand(config: &Config) -> bool {
    config.chain.records_stand() && !config.settings.render
}

/// Whether the same answer would make the same visit now. A failure is never used again.
fn is_read_alike(
    last: &Visit,
    entry: &Entry,
    url: &Url,
    config: &Config,
    identity: u64,
    scope: &Scope,
) -> bool {
    last.outcome.opens()
        && last.reading == Some(reading(config, identity, scope, entry.role, url, &last.outcome))
}

fn is_inside_window(last: &Visit, entry: &Entry, config: &Config, scope: &Scope) -> bool {
    let settings = &config.settings;
    let is_site = entry.role == Role::Start || scope.is_site(&entry.host);
    let window = if is_site { settings.recheck_site_after } else { settings.recheck_others_after };
    let age = Timestamp::now().duration_since(last.last_checked);
    (SignedDuration::ZERO..window.try_into().unwrap_or(SignedDuration::MAX)).contains(&age)
}

/// A fingerprint of how a URL with this outcome is read under the present settings.
pub(super) fn reading(
    config: &Config,
    identity: u64,
    scope: &Scope,
    role: Role,
    url: &Url,
    outcome: &Outcome,
) -> u64 {
    let landed = outcome.final_url().and_then(|url| Url::parse(url).ok());
    let treatment = [
        // Whether a link is a view can depend on the order of the visits.
        (if role == Role::View { Role::Link } else { role }) as u8,
        landed.as_ref().is_none_or(|url| scope.admit_redirect(url, role).is_ok()).into(),
        (role == Role::Start || scope.traverses(landed.as_ref().unwrap_or(url))).into(),
    ];
    config.reading ^ identity ^ digest(treatment)
}
