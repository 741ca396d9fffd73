//! A crawl's records, written one at a time, and what they come to.

use std::io::{self, Write};

use serde_json::Value;

use super::printable::{write_compact_json, write_json_lines};
use super::sheet::Columns;
use super::{counted, ics};
use crate::events::Listed;
use crate::gather::{Changes, Harvest};
use crate::redact::{redact_json, redact_secrets};

/// How records are written.
#[derive(Debug)]
#[non_exhaustive]
pub enum RecordFormat {
    /// A record a line.
    Jsonl,
    /// One array.
    Json,
    /// A record a row. The columns must have been shown every record first.
    Csv(Columns),
    /// An iCalendar feed of the records that are events.
    Ics,
}

/// Writes the records that [`Store::export`](crate::Store::export) gives.
#[derive(Debug)]
pub struct RecordList {
    format: RecordFormat,
    written: u64,
    passed_over: u64,
}

impl RecordList {
    /// A list with no records yet.
    pub fn new(format: RecordFormat) -> Self {
        Self { format, written: 0, passed_over: 0 }
    }

    /// Writes what comes before the first record.
    pub fn begin(&self, out: &mut impl Write) -> io::Result<()> {
        match &self.format {
            RecordFormat::Jsonl => Ok(()),
            RecordFormat::Json => write!(out, "["),
            RecordFormat::Csv(columns) => columns.write_header(out),
            RecordFormat::Ics => ics::begin(out),
        }
    }

    /// Writes one record, with its secrets redacted if it is an event or its page's URL has one.
    pub fn write(&mut self, out: &mut impl Write, record: &Value) -> io::Result<()> {
        let (record, mut is_written) = (&redact_record(record.clone()), true);
        match &self.format {
            RecordFormat::Jsonl => write_json_lines(out, [record])?,
            RecordFormat::Json => {
                writeln!(out, "{}", if self.written == 0 { "" } else { "," })?;
                write_compact_json(out, record)?;
            }
            RecordFormat::Csv(columns) => columns.write_record(out, record)?,
            RecordFormat::Ics => is_written = ics::event(out, record)?,
        }
        *if is_written { &mut self.written } else { &mut self.passed_over } += 1;
        Ok(())
    }

    /// Ends the list.
    pub fn finish(&self, out: &mut impl Write) -> io::Result<()> {
        match self.format {
            RecordFormat::Jsonl | RecordFormat::Csv(_) => Ok(()),
            RecordFormat::Json => writeln!(out, "\n]"),
            RecordFormat::Ics => ics::end(out, self.written == 0),
        }
    }

    /// How many records have been written, and how many a calendar has passed over as no events.
    pub fn counts(&self) -> (u64, u64) {
        (self.written, self.passed_over)
    }
}

/// A URL that a selector or a program has extracted is the user's data, and keeps its signature.
/// On a page whose own URL has a secret, any URL may have been resolved from that.
fn redact_record(mut record: Value) -> Value {
    let page = record.get("foundOn").or(record.get("page")).and_then(Value::as_str);
    if page.is_some_and(|page| redact_secrets(page) != page) || Listed::of(&record).is_some() {
        redact_json(&mut record);
    }
    record
}

/// Such as "30 events: 1 added, 2 changed, 1 removed", and the same for other records. Where there
/// is neither, `expects_events` chooses the word.
pub fn harvest_lines(harvest: &Harvest, expects_events: bool) -> Vec<String> {
    let line = |Changes { total, added, changed, removed }, noun| {
        format!(
            "{}: {added} added, {changed} changed, {removed} removed",
            counted(total as u64, noun)
        )
    };
    let [has_events, has_records] =
        [harvest.events, harvest.records].map(|changes| changes != Changes::default());
    let records =
        (has_records || !has_events && !expects_events).then(|| line(harvest.records, "record"));
    records
        .into_iter()
        .chain((has_events || expects_events).then(|| line(harvest.events, "event")))
        .collect()
}
