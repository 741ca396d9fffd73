//! An audit's report: a file for each format, and `wording` for what they say alike.

mod csv;
mod html;
mod junit;
mod markdown;
mod sarif;
mod text;
mod wording;

use std::io::{self, Write};

use super::incomplete_notice;
use super::printable::{write_json, write_json_lines};
use crate::audit::{Finding, Report};
use crate::link::{Problem, Reason};
use crate::queue::Shortfall;
pub use wording::{audit_changes, audit_coverage};

/// How an audit's report is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AuditFormat {
    /// For people, with long lists of referrers cut short.
    Text,
    /// The same with every referrer.
    FullText,
    /// One JSON document.
    Json,
    /// JSON Lines: a finding a line.
    Jsonl,
    /// A row for each link to mend.
    Csv,
    /// JUnit XML: a test for each finding.
    Junit,
    /// SARIF 2.1.0: a result for each link to mend.
    Sarif,
    /// For a job's summary, at under 1 MiB.
    Markdown,
    /// One page that needs no network.
    Html,
}

/// Writes an audit's report.
pub fn write_audit(out: &mut impl Write, report: &Report, format: AuditFormat) -> io::Result<()> {
    match format {
        AuditFormat::Text => text::write(out, report, text::Extent::Referrers),
        AuditFormat::FullText => text::write(out, report, text::Extent::Whole),
        AuditFormat::Json => write_json(out, report),
        AuditFormat::Jsonl => {
            write_json_lines(out, report.findings.iter().chain(&describe_incomplete_run(report)))
        }
        AuditFormat::Csv => csv::write(out, report),
        AuditFormat::Junit => junit::write(out, report),
        AuditFormat::Sarif => sarif::write(out, report),
        AuditFormat::Markdown => markdown::write(out, report),
        AuditFormat::Html => html::write(out, report),
    }
}

/// For formats without a summary: a finding for the site if the run failed to cover it.
fn describe_incomplete_run(report: &Report) -> Option<Finding> {
    let Report { summary, background, .. } = report;
    // A limit is the user's choice, and a start URL that fails has a finding of its own.
    summary
        .incomplete
        .iter()
        .find(|cause| matches!(cause, Shortfall::Interrupted | Shortfall::Degraded { .. }))?;
    let problem = Problem::new(Reason::IncompleteRun, incomplete_notice(&summary.incomplete)?);
    let since = background.runs.last().map(|run| run.started).unwrap_or_default();
    Some(Finding { since, ..Finding::new(background.site.clone(), problem) })
}

/// The findings as people should meet them: the gravest first, and of those the new ones.
fn by_urgency(report: &Report) -> Vec<&Finding> {
    let mut findings = Vec::from_iter(&report.findings);
    findings.sort_by_key(|finding| (finding.problem.verdict, !finding.new));
    findings
}
