//! Writes results for people and for programs. Text from a page stays text in all of them.

mod audit;
mod cells;
mod checks;
mod ics;
mod pages;
mod printable;
mod records;
mod rows;
mod sheet;
mod status;

use crate::link::SkipCounts;
pub use audit::{AuditFormat, audit_changes, audit_coverage, write_audit};
pub(crate) use cells::{inert, write_row};
pub use checks::{CheckFormat, CheckList};
pub use pages::PageList;
pub use printable::Printable;
pub use records::{RecordFormat, RecordList, harvest_lines};
pub use sheet::Columns;
pub use status::{write_dropped, write_status};

/// How pages and the status are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// For people.
    Text,
    /// One JSON document.
    Json,
    /// JSON Lines: one page or crawl a line.
    Jsonl,
}

/// "1 page", "2 pages".
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The line on what a run covered. If that is not everything, it says so first.
fn coverage_line(
    verb: &str,
    [all, ok, broken, warning, unverified]: [u64; 5],
    skipped: &SkipCounts,
    incomplete: &[crate::queue::Shortfall],
) -> String {
    let mut line = format!(
        "{verb} {}: {ok} ok, {broken} broken, {}, {unverified} unverified.",
        counted(all, "URL"),
        counted(warning, "warning")
    );
    if !skipped.is_empty() {
        let counts = skipped.iter().map(|(reason, count)| format!("{count} {reason}"));
        line += &format!(" Skipped: {}.", counts.collect::<Vec<_>>().join(", "));
    }
    match incomplete_notice(incomplete) {
        Some(notice) => format!("{notice} {line}"),
        None => line,
    }
}

fn incomplete_notice(incomplete: &[crate::queue::Shortfall]) -> Option<String> {
    let reasons: Vec<_> =
        incomplete.iter().map(|shortfall| Printable(shortfall).to_string()).collect();
    (!reasons.is_empty()).then(|| format!("Incomplete: {}.", reasons.join("; ")))
}
