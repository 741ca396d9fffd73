//! A crawl's pages, written as they are visited.

use std::io::{self, Write};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::printable::{to_redacted_json, write_compact_json, write_json_lines};
use super::{Format, Printable, coverage_line};
use crate::link::{Reason, Redirect, Trap, Verdict};
use crate::queue::Tally;
use crate::store::{Change, Note, Source, Visit};
use crate::traverse::Summary;

/// Writes a line for each visit, and then what a JSON document needs to end.
#[derive(Debug)]
pub struct PageList {
    format: Format,
    is_empty: bool,
}

#[derive(Serialize)]
struct Line<'a> {
    url: &'a str,
    from: Option<&'a str>,
    status: Option<u16>,
    verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    redirects: &'a [Redirect],
    depth: u32,
    source: Source,
    #[serde(skip_serializing_if = "Option::is_none")]
    change: Option<Change>,
    last_checked: Timestamp,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    records: &'a [serde_json::Value],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    notes: &'a [Note],
}

impl PageList {
    /// A list with no pages yet.
    pub fn new(format: Format) -> Self {
        Self { format, is_empty: true }
    }

    /// Writes one visit.
    pub fn write(&mut self, out: &mut impl Write, visit: &Visit) -> io::Result<()> {
        match self.format {
            Format::Text => write_text(out, visit),
            Format::Jsonl => write_json_lines(out, [to_redacted_json(&Line::of(visit))]),
            Format::Json => {
                let is_first = std::mem::take(&mut self.is_empty);
                writeln!(out, "{}", if is_first { r#"{"pages": ["# } else { "," })?;
                write_compact_json(out, &to_redacted_json(&Line::of(visit)))
            }
        }
    }

    /// Ends the list.
    pub fn finish(&self, out: &mut impl Write, summary: &Summary) -> io::Result<()> {
        if self.format != Format::Json {
            return Ok(());
        }
        write!(out, "{}\n], \"summary\": ", if self.is_empty { r#"{"pages": ["# } else { "" })?;
        write_compact_json(out, &Self::counts(summary))?;
        writeln!(out, "}}")
    }

    /// What a crawl covered, for programs.
    pub(crate) fn counts(summary: &Summary) -> serde_json::Value {
        let mut counts = json!(summary.tally);
        counts["skipped"] = json!(summary.skipped);
        if !summary.traps.is_empty() {
            let describe = |trap: &Trap| json!({ "url": trap.cut_at, "message": trap.message });
            counts["traps"] = summary.traps.iter().map(describe).collect();
        }
        counts["complete"] = json!(summary.is_complete());
        if !summary.is_complete() {
            counts["incomplete"] = json!(summary.incomplete);
        }
        to_redacted_json(&counts)
    }

    /// One line on what a crawl covered.
    pub fn coverage(summary: &Summary) -> String {
        let Tally { visited, ok, broken, warning, unverified, .. } = summary.tally;
        coverage_line(
            "Visited",
            [visited, ok, broken, warning, unverified],
            &summary.skipped,
            &summary.incomplete,
        )
    }
}

impl<'a> Line<'a> {
    fn of(visit: &'a Visit) -> Self {
        let Visit { url, from, depth, last_checked, outcome, source, change, records, .. } = visit;
        Self {
            url,
            from: from.as_deref(),
            status: outcome.status,
            verdict: outcome.verdict(),
            reason: outcome.reason(),
            message: outcome.problem.as_ref().map(|problem| problem.message.as_str()),
            redirects: &outcome.redirects,
            depth: *depth,
            source: *source,
            change: *change,
            last_checked: *last_checked,
            records,
            notes: visit.notes.as_deref().unwrap_or_default(),
        }
    }
}

fn write_text(out: &mut impl Write, Visit { url, outcome, .. }: &Visit) -> io::Result<()> {
    match outcome.status {
        Some(status) => write!(out, "{status} {}", Printable(url))?,
        None => write!(out, "--- {}", Printable(url))?,
    }
    match (&outcome.problem, outcome.final_url()) {
        (Some(problem), _) => {
            writeln!(out, " ({}: {})", problem.verdict, Printable(&problem.message))
        }
        (None, Some(to)) => writeln!(out, " (redirects to {})", Printable(to)),
        (None, None) => writeln!(out),
    }
}
