//! From a run's visits to its findings, and what has changed since the last.
//!
//! A `survey` passes over the store after the run: it first builds an `index` of outcomes
//! and anchors, and then `collect`s every link against it. So the order in which pages arrived
//! cannot matter, and no page's links stay in memory. The findings get `suggestions`, and may be
//! put down to a `template`. `history` then holds them against those of earlier runs.

mod collect;
mod entrances;
mod findings;
mod history;
mod index;
mod lookalikes;
mod redaction;
mod referrers;
mod suggestions;
mod survey;
mod template;

use crate::store::{Archive, Archived, CrawlName, Patience, Store, StoreError};
use crate::traverse::{Error, RunContext};
pub use findings::{AuditRun, Background, Coverage, FailOn, Finding, Referrer, Report};
use history::{Audited, History};
use survey::Survey;
pub(crate) use template::typical;

/// The kind of result that a report is stored as.
const REPORT: &str = "report";

/// The report of the run of `context`. The first of its workers to ask makes and stores it.
pub(crate) async fn load_report(context: &mut RunContext) -> Result<Report, Error> {
    let archive = context.archive::<Audited>(REPORT);
    loop {
        let history = match archive.look_up().await? {
            Archived::Done(audited) => return Ok(audited.into_report()),
            Archived::Earlier(audited) => History::after(audited),
            Archived::Nothing => History::default(),
        };
        let survey = Patience::retry(|| Survey::of(context, history.targets())).await?;
        if survey.is_cut_short {
            context.interrupt();
        }
        let audited = history.compare(survey, context);
        if context.summary.is_interrupted() || archive.keep(&audited).await? {
            return Ok(audited.into_report());
        }
    }
}

/// The report of the last finished audit of the crawl `name`.
pub(crate) async fn load_latest_report(
    store: &Store,
    name: &CrawlName,
) -> Result<Option<Report>, StoreError> {
    if store.floor(name).await?.is_none() {
        return Ok(None);
    }
    Ok(Archive::latest(store, name, REPORT).await?.map(Audited::into_report))
}
