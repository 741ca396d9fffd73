//! Where stored crawls stand, and what a reset dropped.

use std::io::{self, Write};

use serde_json::json;

use super::printable::{to_redacted_json, write_json, write_json_lines};
use super::{Format, Printable, coverage_line};
use crate::queue::{CrawlStatus, RunStatus, Tally};

/// Writes where each crawl stands.
pub fn write_status(
    out: &mut impl Write,
    crawls: &[CrawlStatus],
    format: Format,
) -> io::Result<()> {
    match format {
        Format::Text if crawls.is_empty() => writeln!(out, "The store has no crawls."),
        Format::Text => crawls.iter().try_for_each(|crawl| write_text(out, crawl)),
        Format::Json => write_json(out, &json!({ "crawls": to_redacted_json(&crawls) })),
        Format::Jsonl => write_json_lines(out, crawls.iter().map(to_redacted_json)),
    }
}

fn write_text(out: &mut impl Write, crawl: &CrawlStatus) -> io::Result<()> {
    let CrawlStatus { name, start, queue, visited, workers, runs } = crawl;
    let start = Printable(start);
    writeln!(
        out,
        "{name}\n  start: {start}\n  queue: {queue}\n  visited: {visited}\n  workers: {}",
        workers.len()
    )?;
    for worker in workers {
        writeln!(out, "    process {} on {}", worker.process, Printable(&worker.machine))?;
    }
    for RunStatus { number, phase, started, tally, skipped, incomplete, .. } in runs {
        let Tally { visited, ok, broken, warning, unverified, .. } = *tally;
        let coverage = coverage_line(
            "Visited",
            [visited, ok, broken, warning, unverified],
            skipped,
            incomplete,
        );
        writeln!(out, "  run {number}, started {started:.0}, {phase}. {coverage}")?;
    }
    Ok(())
}

/// Writes the names of the collections that a reset dropped.
pub fn write_dropped(out: &mut impl Write, dropped: &[String], format: Format) -> io::Result<()> {
    match format {
        Format::Text if dropped.is_empty() => writeln!(out, "Nothing to drop."),
        Format::Text => writeln!(out, "Dropped {}.", dropped.join(", ")),
        Format::Json => write_json(out, &json!({ "dropped": dropped })),
        Format::Jsonl => write_json_lines(out, [json!({ "dropped": dropped })]),
    }
}
