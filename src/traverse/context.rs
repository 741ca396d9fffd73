//! A run after its last visit, as one worker holds it.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Instant;

use foldhash::HashSet;
use jiff::Timestamp;
use tokio::task::JoinSet;
use url::Url;

use super::recheck::recheck_page;
use super::scope::Scope;
use super::visit::Visitor;
use super::{Error, Event, Step, Summary, Traverser};
use crate::admission::Usage;
use crate::link::{Problem, SkipReason, UrlKey, host_of};
use crate::queue::{Membership, Phase, QueueError, Run, Shortfall};
use crate::store::{Archive, Patience, ResultKey, Visit};

/// A run that has ended, or that this worker has left because it was cancelled.
pub(crate) struct RunContext {
    traverser: Traverser,
    /// It has the run's cookies, which the site may have renewed.
    visitor: Arc<Visitor>,
    scope: Scope,
    run: Run,
    pub summary: Summary,
    /// The unreached visits that lie outside the scope, and stay. Only the leader has them.
    pub retained: HashSet<UrlKey>,
    /// Only one of a run's workers has it. The others get their context when that one has closed.
    leader: Option<LeaderLease>,
}

struct LeaderLease {
    member: Membership,
    heartbeat: JoinSet<Infallible>,
}

impl RunContext {
    pub(super) async fn new(
        visitor: Arc<Visitor>,
        member: Membership,
        began: Instant,
    ) -> Result<Self, Error> {
        let (config, mut run) = (visitor.config.clone(), member.run().clone());
        if run.phase == Phase::Closed {
            // A worker that was frozen may find its run's visits replaced by those of another.
            let later = config.grace.allow(Step::Count, Patience::retry(|| member.later_run()));
            run = later.await.transpose()?.flatten().unwrap_or(run);
        }
        let leader = member.is_closer().then(|| LeaderLease {
            heartbeat: JoinSet::from_iter([member.heartbeat()]),
            member: member.clone(),
        });
        let tally = match run.phase {
            Phase::Closed => Some(run.tally),
            // It knows the counts itself, and the time is better spent on the findings.
            _ if leader.is_none() && !member.has_company() => None,
            _ => config
                .grace
                .allow(Step::Count, Patience::retry(|| member.tally()))
                .await
                .transpose()?,
        };
        let has_ended = tally.is_some() && (run.phase == Phase::Closed || leader.is_some());
        let summary = Summary {
            name: config.name.clone(),
            run: run.number,
            tally: tally.unwrap_or(member.so_far),
            incomplete: run.all_shortfalls(),
            skipped: run.skipped.clone(),
            retained: run.retained_count,
            traps: run.traps.clone(),
            harvest: None,
            elapsed: began.elapsed(),
            id: run.id,
            follows: run.follows,
            started: Timestamp::from_second(run.started.as_second()).unwrap_or(run.started),
            has_results: false,
            follows_degraded: run.baseline.is_degraded,
        };
        let scope = config.scope(&run.moves);
        let mut context = Self {
            traverser: Traverser(config),
            visitor,
            scope,
            run,
            summary,
            retained: HashSet::default(),
            leader,
        };
        if !has_ended {
            context.interrupt();
        }
        Ok(context)
    }

    pub fn traverser(&self) -> &Traverser {
        &self.traverser
    }

    /// The run's record as it was last read.
    pub fn run(&self) -> &Run {
        &self.run
    }

    /// Whether this worker does what is done once for a run.
    pub fn is_leader(&self) -> bool {
        self.leader.is_some()
    }

    /// Stores the result of the health check, so that all workers and any later leader agree on it.
    pub async fn store_assessment(&mut self, degradations: Vec<Shortfall>) -> Result<(), Error> {
        let Some(LeaderLease { member, .. }) = &mut self.leader else { return Ok(()) };
        let retained_count = self.retained.len() as u64;
        let assess = |run: &mut Run| {
            if !std::mem::replace(&mut run.health.is_assessed, true) {
                degradations.iter().for_each(|shortfall| run.add_shortfall(shortfall.clone()));
                run.retained_count = retained_count;
            }
        };
        loop {
            match member.update(assess).await {
                Err(QueueError::Store(error)) => member.patience.bear(error).await?,
                Err(QueueError::Evicted) => member.rejoin().await?,
                result => break result.map(drop)?,
            }
        }
        self.run = member.run().clone();
        self.summary.incomplete = self.run.all_shortfalls();
        self.summary.retained = self.run.retained_count;
        Ok(())
    }

    /// Requests `page` again, and returns the problem if it no longer shows its content.
    /// `wall_hash` is the hash of a text that has replaced other pages.
    pub async fn recheck_page(&self, page: &Visit, wall_hash: Option<u32>) -> Option<Problem> {
        recheck_page(
            page,
            wall_hash,
            self.traverser.settings().render,
            self.visitor.fetcher(),
            &self.scope,
        )
        .await
    }

    /// Closes the run, unless it was interrupted or another worker has closed it.
    pub async fn close(self) -> Result<Summary, Error> {
        let Self { traverser, summary, leader, .. } = self;
        if let Some(LeaderLease { mut member, mut heartbeat }) = leader {
            let close = async {
                loop {
                    match member.close(summary.tally).await {
                        Err(QueueError::Store(error)) => member.patience.bear(error).await?,
                        closed => return closed,
                    }
                }
            };
            traverser.grace().allow(Step::Last, close).await.transpose()?;
            // It has the store open, and SQLite makes one file of its two only when that is closed.
            heartbeat.shutdown().await;
        }
        traverser.emit(Event::Finished(&summary));
        Ok(summary)
    }

    pub fn is_retained(&self, visit: &Visit) -> bool {
        self.retained.contains(&UrlKey::of(&visit.url))
    }

    /// Whether the run takes links from this page, if it comes to it.
    pub fn traverses(&self, page: &str) -> bool {
        page.parse().is_ok_and(|url| self.scope.traverses(&url))
    }

    /// Whether the user has excluded this link.
    pub fn excludes(&self, link: &str) -> bool {
        self.scope.excludes(link)
    }

    /// Whether the user's patterns, `off_site` or the lack of `allow_actions` keep the run from requesting `url`.
    pub fn is_out_of_scope(&self, url: &str) -> bool {
        let reason =
            url.parse().ok().and_then(|url| self.scope.admit_url(&url, Usage::Navigation).err());
        matches!(reason, Some(SkipReason::Excluded | SkipReason::OffSite | SkipReason::Action))
    }

    /// Whether `url` is on the site, but outside the directory to which `stay_under` limits the run.
    pub fn is_outside_directory(&self, url: &str) -> bool {
        let is_outside =
            |url: Url| self.scope.is_site(host_of(&url)) && !self.scope.traverses(&url);
        self.traverser.settings().scope.stay_under && url.parse().is_ok_and(is_outside)
    }

    /// Whether the run would have visited this sitemap, had the site's robots.txt named it.
    pub fn would_read_sitemap(&self, sitemap: &str) -> bool {
        let settings = self.traverser.settings();
        !settings.fetch.ignore_robots
            && settings.scope.max_depth.is_none()
            && sitemap.parse().is_ok_and(|url| self.scope.admit_url(&url, Usage::Probe).is_ok())
    }

    /// Whether the run would have visited this page, had the folder still held it.
    pub fn would_list(&self, page: &str) -> bool {
        let is_listed = |url: &Url| {
            self.scope.is_local(url) && self.scope.admit_url(url, Usage::Listed).is_ok()
        };
        self.traverser.settings().scope.max_depth.is_none()
            && page.parse().is_ok_and(|url| is_listed(&url))
    }

    /// The results of one kind, as this run sees them.
    pub fn archive<T>(&self, kind: &'static str) -> Archive<T> {
        let Summary { name, id, follows, .. } = &self.summary;
        Archive::new(self.traverser.store(), name, ResultKey { kind, run: *id }, *follows)
    }

    /// Leaves the run open after all, because there was no time to take its results.
    pub fn interrupt(&mut self) {
        self.leader = None;
        if !self.summary.is_interrupted() {
            self.summary.incomplete.push(Shortfall::Interrupted);
        }
    }
}
