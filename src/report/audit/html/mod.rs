//! The report as one page. Its script builds the list from JSON, as text nodes and a part at a time.

use std::io::{self, Write};

use quick_xml::escape::escape;
use serde::Serialize;

use super::text::{self, Extent};
use super::{audit_changes, by_urgency, wording};
use crate::audit::{AuditRun, Finding, Report};
use crate::report::printable::write_compact_json;
use crate::report::{Printable, incomplete_notice};

const PAGE: &str = include_str!("page.html");
const STYLE: &str = include_str!("style.css");
const SCRIPT: &str =
    concat!(include_str!("chart.js"), include_str!("rows.js"), include_str!("list.js"));

/// How many findings are there to be read where scripts do not run, as in some CI servers.
const WITHOUT_SCRIPT: usize = 100;

#[derive(Serialize)]
struct Data<'a> {
    findings: Vec<Item<'a>>,
    fixed: &'a [String],
    runs: &'a [AuditRun],
}

#[derive(Serialize)]
struct Item<'a> {
    #[serde(flatten)]
    finding: &'a Finding,
    reach: Option<String>,
}

pub(super) fn write(out: &mut impl Write, report: &Report) -> io::Result<()> {
    // The page is text and the names of its blanks in turn.
    for (index, part) in PAGE.split("$$").enumerate() {
        match part {
            _ if index % 2 == 0 => out.write_all(part.as_bytes())?,
            "style" => out.write_all(STYLE.as_bytes())?,
            "script" => out.write_all(SCRIPT.as_bytes())?,
            "data" => write_compact_json(&mut InScript(&mut *out), &data(report))?,
            blank => out.write_all(escape(text_for(blank, report)?).as_bytes())?,
        }
    }
    Ok(())
}

fn data(report: &Report) -> Data<'_> {
    let item = |finding| Item { finding, reach: wording::reach(finding, &report.summary) };
    let findings = by_urgency(report).into_iter().map(item).collect();
    Data { findings, fixed: &report.fixed, runs: &report.background.runs }
}

fn text_for(
    blank: &str,
    report @ Report { summary, background, .. }: &Report,
) -> io::Result<String> {
    Ok(match blank {
        "site" => Printable(&background.site).to_string(),
        "run" => background.runs.last().map_or(String::new(), |run| {
            format!("Run {}, {}", run.number, run.started.strftime("%F %R UTC"))
        }),
        "incomplete" => incomplete_notice(&summary.incomplete).unwrap_or_default(),
        "changes" => audit_changes(report),
        "coverage" => wording::counts(summary),
        "plain" => {
            let mut plain = Vec::new();
            text::write(&mut plain, report, Extent::Findings(WITHOUT_SCRIPT))?;
            String::from_utf8_lossy(&plain).into()
        }
        _ => unreachable!("the page has no other blank"),
    })
}

/// JSON within a `<script>`, which nothing but a `<` could end.
struct InScript<W>(W);

impl<W: Write> Write for InScript<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for (index, part) in bytes.split(|&byte| byte == b'<').enumerate() {
            if index > 0 {
                self.0.write_all(br"\u003c")?;
            }
            self.0.write_all(part)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
