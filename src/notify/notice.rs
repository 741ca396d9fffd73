//! What is posted. A healthy run that has changed nothing has no notice.

use futures_util::TryStreamExt;
use serde_json::{Value, json};

use crate::audit::{Finding, Report};
use crate::gather::Harvest;
use crate::report::{PageList, audit_changes, audit_coverage, harvest_lines};
use crate::store::{Change, Scan, StoreError};
use crate::traverse::{RunContext, Summary};

/// The most items in each list, and referrers for each finding. The counts are of all.
const LISTED: usize = 1000;
const REFERRERS: usize = 3;

/// The part of a notice that depends on the kind of run.
struct Changes {
    has_any: bool,
    /// One line for people.
    text: String,
    /// A JSON object.
    fields: Value,
}

#[derive(Default)]
struct List {
    count: u64,
    urls: Vec<String>,
}

/// The notice of an audit with this `report`, or else of a crawl.
pub(super) async fn build_notice(
    context: &RunContext,
    report: Option<&Report>,
) -> Result<Option<Value>, StoreError> {
    let run = &context.summary;
    let Changes { has_any, text, fields } = match (report, &run.harvest) {
        (Some(report), _) => describe_findings(run, report),
        (None, Some(harvest)) => describe_records(run, harvest),
        (None, None) => describe_pages(context).await?,
    };
    let (health, prefix) = match () {
        () if run.is_degraded() => ("degraded", "Degraded. "),
        () if run.follows_degraded => ("recovered", "Healthy again. "),
        () if has_any => ("healthy", ""),
        () => return Ok(None),
    };
    let text = format!("{}: {prefix}{text}", run.name);
    let mut notice = json!({ "crawl": run.name, "run": run.run, "health": health, "text": text });
    for (key, value) in fields.as_object().into_iter().flatten() {
        notice[key] = value.clone();
    }
    Ok(Some(notice))
}

fn describe_findings(run: &Summary, report: &Report) -> Changes {
    // What a degraded run has found is not reliable.
    let is_new = |finding: &&Finding| finding.new && !run.is_degraded();
    let new: Vec<_> = report.findings.iter().filter(is_new).collect();
    let shorten = |&finding: &&Finding| {
        let mut brief = finding.clone();
        brief.referrers.truncate(REFERRERS);
        brief
    };
    let coverage = audit_coverage(&report.summary);
    Changes {
        has_any: !new.is_empty() || !report.fixed.is_empty(),
        text: if run.is_degraded() {
            coverage
        } else {
            format!("{} {coverage}", audit_changes(report))
        },
        fields: json!({
            "summary": report.summary,
            "counts": { "new": new.len(), "fixed": report.fixed.len() },
            "new": new.iter().take(LISTED).map(shorten).collect::<Vec<_>>(),
            "fixed": report.fixed[..report.fixed.len().min(LISTED)],
        }),
    }
}

async fn describe_pages(context: &RunContext) -> Result<Changes, StoreError> {
    let run = &context.summary;
    let scan = |scan| context.traverser().store().backend().scan(&run.name, run.id, scan);
    let [mut added, mut changed, mut removed] = <[List; 3]>::default();
    let mut visits = scan(Scan::Bare);
    while run.has_results()
        && let Some(visit) = visits.try_next().await?
    {
        match visit.change {
            Some(Change::Added) => added.push(visit.url),
            Some(Change::Changed) => changed.push(visit.url),
            Some(Change::Removed) => removed.push(visit.url),
            None => {}
        }
    }
    let mut left_behind = scan(Scan::LeftBehind);
    while run.is_complete()
        && let Some(visit) = left_behind.try_next().await?
    {
        if visit.edition.is_some() && !context.is_retained(&visit) {
            removed.push(visit.url);
        }
    }
    let line =
        format!("{} added, {} changed, {} removed.", added.count, changed.count, removed.count);
    Ok(Changes {
        has_any: added.count + changed.count + removed.count > 0,
        text: format!("{line} {}", PageList::coverage(run)),
        fields: json!({
            "summary": PageList::counts(run),
            "counts": { "added": added.count, "changed": changed.count, "removed": removed.count },
            "added": added.sorted(),
            "changed": changed.sorted(),
            "removed": removed.sorted(),
        }),
    })
}

fn describe_records(run: &Summary, harvest: &Harvest) -> Changes {
    Changes {
        has_any: harvest.events.any() || harvest.records.any(),
        text: format!("{}. {}", harvest_lines(harvest, false).join("; "), PageList::coverage(run)),
        fields: json!({
            "summary": PageList::counts(run),
            "counts": { "events": harvest.events, "records": harvest.records },
            "added": harvest.added,
            "changed": harvest.changed,
            "removed": harvest.removed,
        }),
    }
}

impl List {
    fn push(&mut self, url: String) {
        self.count += 1;
        self.urls.extend((self.urls.len() < LISTED).then_some(url));
    }

    fn sorted(mut self) -> Vec<String> {
        self.urls.sort();
        self.urls
    }
}
