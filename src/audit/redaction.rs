//! Redacts a report on its way out. The stored one keeps its URLs, by which findings are matched.

use super::{Finding, Referrer, Report};
use crate::queue::Shortfall;
use crate::redact::redact_string;

pub(super) fn redact_report(report: &mut Report) {
    report.findings.iter_mut().for_each(redact_finding);
    report.fixed.iter_mut().chain([&mut report.background.site]).for_each(redact_string);
    for shortfall in &mut report.summary.incomplete {
        if let Shortfall::StartFailed { url, message, .. }
        | Shortfall::Degraded { url, message, .. } = shortfall
        {
            [url, message].into_iter().for_each(redact_string);
        }
    }
}

fn redact_finding(Finding { url, problem, redirects, suggestion, referrers, .. }: &mut Finding) {
    let targets = redirects.iter_mut().map(|redirect| &mut redirect.to);
    [url, &mut problem.message]
        .into_iter()
        .chain(suggestion)
        .chain(targets)
        .for_each(redact_string);
    for Referrer { page, text, href, .. } in referrers {
        [page, text].into_iter().chain(href).for_each(redact_string);
    }
}
