//! The report for a terminal: what has changed, and then what it takes to mend each finding.

use std::io::{self, Write};

use super::{audit_changes, audit_coverage, by_urgency, wording};
use crate::audit::{Finding, Referrer, Report};
use crate::link::{Reason, Verdict, split_fragment, split_origin};
use crate::report::{Printable, counted, incomplete_notice};

/// Up to this many referrers get a line each. More are packed.
const ONE_A_LINE: usize = 3;

/// The characters that a packed line is filled to.
const WIDTH: usize = 120;

/// What may be cut short.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    Whole,
    Referrers,
    /// The referrers, and the lists of findings after this many.
    Findings(usize),
}

pub(super) fn write(out: &mut impl Write, report: &Report, extent: Extent) -> io::Result<()> {
    let Report { summary, findings, fixed, .. } = report;
    if !findings.is_empty() || !fixed.is_empty() {
        if let Some(notice) = incomplete_notice(&summary.incomplete) {
            writeln!(out, "{notice}")?;
        }
        writeln!(out, "{}\n", audit_changes(report))?;
    }
    let limit = if let Extent::Findings(limit) = extent { limit } else { usize::MAX };
    let (cut_off, listed): (Vec<_>, Vec<_>) = by_urgency(report)
        .into_iter()
        .partition(|found| found.problem.reason == Reason::NetworkDown);
    for finding in listed.iter().take(limit) {
        write_finding(out, finding, report, extent)?;
    }
    if listed.len() > limit {
        writeln!(out, "and {} more\n", listed.len() - limit)?;
    }
    if !cut_off.is_empty() {
        let urls = counted(cut_off.len() as u64, "URL");
        writeln!(out, "The network seems to be down: {urls} could not be verified.\n")?;
    }
    for url in fixed.iter().take(limit) {
        writeln!(out, "fixed {}", Printable(url))?;
    }
    if !fixed.is_empty() {
        writeln!(out)?;
    }
    writeln!(out, "{}", audit_coverage(summary))
}

/// Ends with an empty line.
pub(super) fn write_finding(
    out: &mut impl Write,
    finding: &Finding,
    report: &Report,
    extent: Extent,
) -> io::Result<()> {
    let label = match finding.problem.verdict {
        Verdict::Broken => "BROKEN".into(),
        verdict => verdict.to_string(),
    };
    write!(out, "{label} {}\n  {}", Printable(&finding.url), Printable(&finding.problem.message))?;
    write!(out, "; {}", wording::age(finding))?;
    match wording::reach(finding, &report.summary) {
        Some(reach) => writeln!(out, "; {reach}:")?,
        None => writeln!(out)?,
    }
    let count = finding.referrer_count;
    let shown = if extent == Extent::Whole { count } else { wording::listed(finding) };
    let referrers = wording::referrers(finding).take(shown);
    if extent == Extent::Whole || shown <= ONE_A_LINE {
        for referrer in referrers {
            let line = wording::place(referrer) + &wording::link(referrer);
            writeln!(out, "    {}", Printable(line))?;
        }
    } else {
        write_packed(out, finding, referrers, &report.background.site)?;
    }
    if count > shown {
        writeln!(out, "    and {} more", count - shown)?;
    }
    if let Some(advice) = wording::advice(finding) {
        writeln!(out, "  Did you mean {} ?", Printable(advice))?;
    }
    writeln!(out)
}

/// Each way in which the link is written, and then its places, several to a line.
fn write_packed<'a>(
    out: &mut impl Write,
    finding: &Finding,
    referrers: impl Iterator<Item = &'a Referrer>,
    site: &str,
) -> io::Result<()> {
    let is_fragment_at_fault = finding.url.contains('#');
    let spelling = |referrer: &Referrer| {
        let href = wording::href(referrer)?;
        Some(if is_fragment_at_fault { href } else { split_fragment(&href).0.into() })
    };
    let mut links = Vec::from_iter(referrers.map(|link| (spelling(link), short_place(link, site))));
    links.sort_by(|a, b| a.0.cmp(&b.0));
    for links in links.chunk_by(|a, b| a.0 == b.0) {
        let href = links[0].0.as_ref().map(|href| format!("as {} ", Printable(href)));
        let mut line = format!("    {}in {}", href.unwrap_or_default(), links[0].1);
        for (_, place) in &links[1..] {
            line.push(',');
            if line.chars().count() + 1 + place.chars().count() >= WIDTH {
                writeln!(out, "{}", std::mem::replace(&mut line, " ".repeat(5)))?;
            }
            line.extend([" ", place]);
        }
        writeln!(out, "{line}")?;
    }
    Ok(())
}

/// A page of the site goes by its path.
fn short_place(referrer: &Referrer, site: &str) -> String {
    let (origin, path) = split_origin(&referrer.page);
    let file = referrer.file.clone().or((origin == split_origin(site).0).then(|| path.into()));
    let place = wording::place(&Referrer { file, ..referrer.clone() });
    let label = wording::label(referrer).map(|label| format!(" {label}"));
    Printable(place + &label.unwrap_or_default()).to_string()
}
