//! Checks a run's health, and brings the stored records up to date as far as that allows.

use futures_util::TryStreamExt;

use super::health::{Degradation, assess_run_health};
use super::retention::{find_retained_visits, is_only_checked};
use super::start_index::StartIndex;
use super::stats::collect_stats;
use crate::gather::{Harvest, RecordStatus, Seen, Update};
use crate::queue::{HealthIssue, Shortfall};
use crate::store::{Archived, Patience, Result, RunId, Scan, Visit};
use crate::traverse::{Error, RunContext, Summary, Traverser};

/// The kind of result that a [`Harvest`] is stored as.
const HARVEST: &str = "harvest";

/// URLs in one removal.
const REMOVAL_BATCH_SIZE: usize = 10_000;

/// For which start URLs a run has seen the site.
pub(super) struct Assessment {
    starts: StartIndex,
    is_degraded: Vec<bool>,
    /// Nothing but degraded start URLs has kept it from reaching every page.
    is_exhaustive: bool,
}

impl Assessment {
    /// The leader makes the health check and updates the records. Other workers read its results.
    pub async fn assess_run(context: &mut RunContext) -> std::result::Result<Self, Error> {
        let traverser = context.traverser().clone();
        let starts = Patience::retry(|| index_starts(context)).await?;
        let mut assessment = Self { starts, is_degraded: Vec::new(), is_exhaustive: false };
        assessment.read_shortfalls(context);
        if context.is_leader() && assessment.is_exhaustive {
            context.retained = Patience::retry(|| find_retained_visits(context)).await?;
        }
        let has_records =
            !context.run().inspectors.is_empty() && context.summary.unreached().is_none();

        let mut update = None;
        if context.is_leader() && !context.run().health.is_assessed {
            if has_records {
                update =
                    Some(Patience::retry(|| assessment.plan_update(&traverser, context)).await?);
            }
            let degradations =
                Patience::retry(|| assessment.find_degradations(context, update.as_ref())).await?;
            // The plan has not frozen their records.
            update.take_if(|_| !degradations.is_empty());
            context.store_assessment(degradations).await?;
            assessment.read_shortfalls(context);
        }
        context.summary.has_results = assessment.is_degraded.contains(&false);
        if has_records {
            let mut retry = Patience::default();
            context.summary.harvest = loop {
                match assessment.update_records(&traverser, context, update.take()).await {
                    Ok(harvest) => break harvest,
                    Err(error) => retry.bear(error).await?,
                }
            };
        }
        Ok(assessment)
    }

    /// Whether `visit` is retained, or belongs to a start URL that is degraded. One that cannot be
    /// assigned may.
    fn is_frozen(&self, visit: &Visit, context: &RunContext) -> bool {
        match self.starts.find_start(&visit.url) {
            _ if context.is_retained(visit) => true,
            Some(start) => self.is_degraded[start],
            None => self.is_degraded.contains(&true),
        }
    }

    /// For a run that is degraded in part or has retained visits: removes the others that it did not
    /// reach. Any other complete run is pruned when it is closed.
    pub async fn remove_gone_visits(&self, context: &RunContext) -> Result<()> {
        if !self.is_exhaustive || context.run().prunes_all() || !self.is_degraded.contains(&false) {
            return Ok(());
        }
        let (traverser, run) = (context.traverser(), context.run().id);
        let (backend, name) = (traverser.store().backend(), traverser.name());
        let unreached = backend.scan(name, run, Scan::LeftBehind);
        let urls = unreached.try_filter_map(async |visit| {
            Ok((!self.is_frozen(&visit, context)).then_some(visit.url))
        });
        let urls: Vec<_> = urls.try_collect().await?;
        for batch in urls.chunks(REMOVAL_BATCH_SIZE) {
            backend.remove_visits(name, run, batch.to_vec()).await?;
        }
        Ok(())
    }

    fn read_shortfalls(&mut self, context: &RunContext) {
        let shortfalls = &context.summary.incomplete;
        let is_listed =
            |start: &str| shortfalls.iter().any(|cause| cause.get_degraded_start() == Some(start));
        let starts = context.traverser().starts().iter();
        self.is_degraded = starts
            .map(|start| context.run().has_unlisted_shortfalls() || is_listed(start.as_str()))
            .collect();
        self.is_exhaustive = shortfalls.iter().all(|cause| cause.get_degraded_start().is_some());
    }

    /// A shortfall for each start URL that has opened, but whose site the run has not seen.
    async fn find_degradations(
        &self,
        context: &RunContext,
        update: Option<&Update<'_>>,
    ) -> Result<Vec<Shortfall>> {
        let (traverser, run) = (context.traverser(), context.run());
        let inspector_failure = update.and_then(|update| find_inspector_failure(&update.harvest()));
        let mut degradations = vec![inspector_failure; self.is_degraded.len()];
        if !traverser.settings().accept_degraded && self.is_degraded.contains(&false) {
            // Other inspectors make other records.
            let is_comparable =
                run.baseline.inspectors.is_empty() || run.baseline.inspectors == run.inspectors;
            let stats =
                collect_stats(context, &self.starts, update.filter(|_| is_comparable)).await?;
            for (degradation, stats) in degradations.iter_mut().zip(&stats) {
                *degradation = degradation.take().or_else(|| assess_run_health(stats));
            }
        }
        let starts = traverser.starts().iter().zip(&self.is_degraded).zip(degradations);
        let shortfalls = starts.filter_map(|((url, has_failed), degradation)| {
            let (cause, message) = degradation.filter(|_| !has_failed)?;
            Some(Shortfall::Degraded { url: url.to_string(), cause, message })
        });
        Ok(shortfalls.collect())
    }

    async fn plan_update<'a>(
        &self,
        traverser: &'a Traverser,
        context: &RunContext,
    ) -> Result<Update<'a>> {
        let Summary { id, run, started, .. } = context.summary;
        let is_unread = |visit: &Visit| {
            context.is_outside_directory(&visit.url) || is_only_checked(context, visit)
        };
        let get_status = |visit: &Visit| match () {
            () if self.is_frozen(visit, context) => RecordStatus::Frozen,
            () if !traverser.settings().prune && is_unread(visit) => RecordStatus::Frozen,
            () if self.is_exhaustive && visit.run < id => RecordStatus::Gone,
            () => RecordStatus::Current,
        };
        let seen = Seen { run_number: run, at: started };
        let floor = match context.retained.is_empty() {
            true => context.run().floor(),
            false => context.run().get_previous_floor(),
        };
        Update::plan(traverser.store(), traverser.name(), floor, seen, &get_status).await
    }

    /// The leader applies `update`, or else a new plan. All workers return how that went.
    async fn update_records(
        &self,
        traverser: &Traverser,
        context: &RunContext,
        update: Option<Update<'_>>,
    ) -> Result<Option<Harvest>> {
        let archive = context.archive(HARVEST);
        let mut harvest = match archive.look_up().await? {
            Archived::Done(harvest) => Some(harvest),
            Archived::Earlier(_) | Archived::Nothing => None,
        };
        if context.is_leader() {
            let update = match update {
                Some(update) => update,
                None => self.plan_update(traverser, context).await?,
            };
            // Before the records, since with those written there is no telling what has changed.
            if harvest.is_none() {
                archive.keep(harvest.insert(update.harvest())).await?;
            }
            update.apply(context.summary.id).await?;
        }
        Ok(harvest)
    }
}

async fn index_starts(context: &RunContext) -> Result<StartIndex> {
    let traverser = context.traverser();
    let mut index = StartIndex::new(traverser.starts(), &context.run().moves);
    if index.needs_visits() && context.is_leader() {
        let mut visits =
            traverser.store().backend().scan(traverser.name(), RunId::default(), Scan::Bare);
        while let Some(visit) = visits.try_next().await? {
            index.add_visit(&visit.url, visit.from);
        }
        index.resolve_parents();
    }
    Ok(index)
}

fn find_inspector_failure(harvest: &Harvest) -> Option<Degradation> {
    let has_failed = harvest.failed > 0 && harvest.failed == harvest.inspected;
    has_failed.then(|| (HealthIssue::InspectorFailure, "an inspector failed on every page".into()))
}
