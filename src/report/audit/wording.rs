//! The phrases that the formats share. They hold a page's text as it is, for each format to escape.

use indicatif::HumanCount;

use crate::audit::{Coverage, Finding, Referrer, Report, typical};
use crate::link::{Reason, Verdict, shorten};
use crate::report::{counted, coverage_line};

/// The most bytes that are shown of a link's text, and of its href.
const TEXT_LENGTH: usize = 60;
const HREF_LENGTH: usize = 200;

/// The most referrers of one finding that people are shown.
const LISTED: usize = 20;

/// One line on what has changed since the audit before.
pub fn audit_changes(Report { findings, fixed, .. }: &Report) -> String {
    let new = findings.iter().filter(|finding| finding.new).count();
    format!("{new} new, {} fixed, {} unchanged.", fixed.len(), findings.len() - new)
}

/// One line on what an audit covered.
pub fn audit_coverage(summary: &Coverage) -> String {
    let Coverage { checked, ok, broken, warning, unverified, .. } = *summary;
    coverage_line(
        "Checked",
        [checked, ok, broken, warning, unverified],
        &summary.skipped,
        &summary.incomplete,
    )
}

/// The same without why it is incomplete, for a format that says that in a place of its own.
pub(super) fn counts(summary: &Coverage) -> String {
    audit_coverage(&Coverage { incomplete: Vec::new(), ..summary.clone() })
}

pub(super) fn age(finding: &Finding) -> String {
    match finding.new {
        true => "new".into(),
        false => format!("since {}", finding.since.strftime("%F %R UTC")),
    }
}

/// On how many pages it is, if on any.
pub(super) fn reach(finding: &Finding, Coverage { pages, .. }: &Coverage) -> Option<String> {
    let count = finding.referrer_count as u64;
    let Some(element) = &finding.template else {
        return (count > 0).then(|| format!("linked from {}", counted(count, "page")));
    };
    let share = match count < *pages {
        true => format!("{} of {}", HumanCount(count), HumanCount(*pages)),
        false => format!("all {}", HumanCount(count)),
    };
    let is_fault = finding.problem.verdict != Verdict::Unverified;
    let kind = if is_fault { "a template fault" } else { "from a template" };
    Some(format!("{kind}, on {share} pages, in <{element}>"))
}

/// The suggestion, as short as it can be. `None` also if the message has it already.
pub(super) fn advice(finding: &Finding) -> Option<&str> {
    let suggestion = finding.suggestion.as_deref()?;
    match finding.problem.reason {
        Reason::PermanentRedirect => None,
        Reason::MissingFragment => suggestion.find('#').map(|hash| &suggestion[hash..]),
        _ => Some(suggestion),
    }
}

/// Whether it is a template's, and on so many pages that one may stand for all.
pub(super) fn is_folded(finding: &Finding) -> bool {
    finding.template.is_some() && finding.referrer_count > LISTED
}

/// How many of its referrers people are shown.
pub(super) fn listed(finding: &Finding) -> usize {
    if is_folded(finding) { 1 } else { finding.referrer_count.min(LISTED) }
}

/// The referrers, with one first that has the template's link.
pub(super) fn referrers(finding: &Finding) -> impl Iterator<Item = &Referrer> {
    let first = finding.template.as_ref().and_then(|_| typical(&finding.referrers));
    let (before, rest) = finding.referrers.split_at(first.unwrap_or(0));
    rest.iter().chain(before)
}

/// A link's place, in the form that a terminal lets you click.
pub(super) fn place(Referrer { page, file, line, column, .. }: &Referrer) -> String {
    match (file, line.zip(*column)) {
        (Some(file), Some((line, column))) => format!("{file}:{line}:{column}"),
        (None, Some((line, column))) => format!("{page} at {line}:{column}"),
        (file, None) => file.as_ref().unwrap_or(page).clone(),
    }
}

/// What to know a link by: its text, or else its element.
pub(super) fn label(link: &Referrer) -> Option<String> {
    match link.text.is_empty() {
        true => link.element.as_ref().map(|element| format!("<{element}>")),
        false => Some(format!("\"{}\"", excerpt(&link.text, TEXT_LENGTH))),
    }
}

pub(super) fn href(link: &Referrer) -> Option<String> {
    link.href.as_ref().map(|href| excerpt(href, HREF_LENGTH))
}

/// Its label and its href, each after a space.
pub(super) fn link(referrer: &Referrer) -> String {
    let href = href(referrer).map(|href| format!("as {href}"));
    label(referrer).into_iter().chain(href).map(|part| format!(" {part}")).collect()
}

fn excerpt(text: &str, length: usize) -> String {
    [shorten(text, length), if text.len() > length { "…" } else { "" }].concat()
}
