//! The report as a table, with a row for each link to mend.

use std::io::{self, Write};

use super::describe_incomplete_run;
use crate::audit::{Finding, Referrer, Report};
use crate::report::{inert, write_row};

const COLUMNS: [&str; 16] = [
    "url",
    "verdict",
    "reason",
    "status",
    "message",
    "suggestion",
    "new",
    "since",
    "referrer_count",
    "page",
    "file",
    "line",
    "column",
    "element",
    "href",
    "text",
];

pub(super) fn write(out: &mut impl Write, report: &Report) -> io::Result<()> {
    write_row(out, COLUMNS.into_iter().map(String::from))?;
    let nowhere = Referrer::unplaced(String::new());
    for finding in report.findings.iter().chain(&describe_incomplete_run(report)) {
        let of_finding = cells_of_finding(finding);
        for referrer in
            finding.referrers.iter().chain(finding.referrers.is_empty().then_some(&nowhere))
        {
            write_row(out, of_finding.iter().cloned().chain(cells_of_referrer(referrer)))?;
        }
    }
    Ok(())
}

fn cells_of_finding(finding: &Finding) -> [String; 9] {
    [
        inert(&finding.url),
        finding.problem.verdict.to_string(),
        finding.problem.reason.to_string(),
        optional(&finding.status),
        inert(&finding.problem.message),
        optional(&finding.suggestion),
        finding.new.to_string(),
        finding.since.to_string(),
        finding.referrer_count.to_string(),
    ]
}

fn cells_of_referrer(referrer: &Referrer) -> [String; 7] {
    let Referrer { page, file, line, column, element, href, text } = referrer;
    [
        inert(page),
        optional(file),
        optional(line),
        optional(column),
        optional(element),
        optional(href),
        inert(text),
    ]
}

fn optional(value: &Option<impl ToString>) -> String {
    value.as_ref().map(|value| inert(&value.to_string())).unwrap_or_default()
}
