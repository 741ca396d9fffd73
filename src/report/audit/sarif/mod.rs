//! The report as SARIF 2.1.0: a result for each link to mend, and only one for a template's many.

mod paths;
mod rules;

use std::io::{self, Write};

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::{audit_changes, audit_coverage, by_urgency, wording};
use crate::audit::{Finding, Referrer, Report};
use crate::link::{Verdict, digest, split_origin};
use crate::report::printable::write_json;
use paths::PathResolver;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// What browsers leave in a URL, and RFC 3986 does not.
const NOT_IN_URL: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}')
    .add(b'[')
    .add(b']');
const NOT_IN_PATH: &AsciiSet = &NOT_IN_URL.add(b'%').add(b'?').add(b'#').add(b':');

/// How many more of a template's pages its result names.
const RELATED: usize = 9;

/// GitHub rejects a run with more results.
const MAX_RESULT_COUNT: usize = 25_000;

#[derive(Serialize)]
struct Log<'a> {
    #[serde(rename = "$schema")]
    schema: &'a str,
    version: &'a str,
    runs: [Run<'a>; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Run<'a> {
    tool: Value,
    invocations: [Value; 1],
    column_kind: &'a str,
    results: Results<'a>,
}

struct Results<'a> {
    report: &'a Report,
    /// Each finding, the most urgent first, with the number of its results that are written.
    quotas: Vec<(&'a Finding, usize)>,
}

pub(super) fn write(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let mut reasons = Vec::from_iter(report.findings.iter().map(|finding| finding.problem.reason));
    reasons.sort_by_key(|&reason| reason as u8);
    reasons.dedup();
    let rules = Vec::from_iter(reasons.into_iter().map(rules::build_rule));
    let (name, version) = (env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
    let complete = report.summary.complete;
    let summary = format!("{} {}", audit_changes(report), audit_coverage(&report.summary));
    let level = if complete { "note" } else { "error" };
    let mut notifications = vec![json!({ "level": level, "message": message(&summary) })];
    let quotas = allocate_results(by_urgency(report));
    if let Some(text) = describe_omissions(&quotas) {
        notifications.push(json!({ "level": "warning", "message": message(&text) }));
    }
    let run = Run {
        tool: json!({ "driver": { "name": name, "version": version, "rules": rules } }),
        invocations: [json!({
            "executionSuccessful": complete,
            "toolExecutionNotifications": notifications,
        })],
        column_kind: "unicodeCodePoints",
        results: Results { report, quotas },
    };
    write_json(out, &Log { schema: SCHEMA, version: "2.1.0", runs: [run] })
}

fn count_results(finding: &Finding) -> usize {
    if wording::is_folded(finding) { 1 } else { finding.referrer_count.max(1) }
}

/// Divides `MAX_RESULT_COUNT` among `findings`, which are sorted by verdict. A graver verdict comes
/// first, and within one, each finding gets a result before any gets a second.
fn allocate_results(findings: Vec<&Finding>) -> Vec<(&Finding, usize)> {
    let mut quotas = Vec::from_iter(findings.into_iter().map(|finding| (finding, 0)));
    let mut remaining = MAX_RESULT_COUNT;
    for group in quotas
        .chunk_by_mut(|(first, _), (second, _)| first.problem.verdict == second.problem.verdict)
    {
        for limit in [1, usize::MAX] {
            for (finding, quota) in &mut *group {
                let added = (count_results(finding).min(limit) - *quota).min(remaining);
                (*quota, remaining) = (*quota + added, remaining - added);
            }
        }
    }
    quotas
}

fn describe_omissions(quotas: &[(&Finding, usize)]) -> Option<String> {
    let result_count: usize =
        quotas.iter().map(|(finding, quota)| count_results(finding) - quota).sum();
    let finding_count = quotas.iter().filter(|(_, quota)| *quota == 0).count();
    (result_count > 0).then(|| {
        format!(
            "Results left out to stay within GitHub's limit of {MAX_RESULT_COUNT}: {result_count}. \
             Findings that have no result here: {finding_count}. The JSON and CSV reports have all."
        )
    })
}

impl Serialize for Results<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let paths = &PathResolver::new();
        serializer.collect_seq(self.quotas.iter().flat_map(|&(finding, quota)| {
            let links = wording::referrers(finding).map(Some).chain([None]).take(quota);
            links.map(move |link| result(finding, link, self.report, paths))
        }))
    }
}

fn result(
    finding: &Finding,
    link: Option<&Referrer>,
    report: &Report,
    paths: &PathResolver,
) -> Value {
    let location = |referrer: &Referrer| location(referrer, paths);
    let mut text = format!("{}: {}.", finding.url, finding.problem.message);
    if let Some(written) = link.map(wording::link).filter(|written| !written.is_empty()) {
        text += &format!(" The link:{written}.");
    }
    if finding.template.is_some()
        && let Some(reach) = wording::reach(finding, &report.summary)
    {
        text += &format!(" It is {reach}.");
    }
    if let Some(advice) = wording::advice(finding) {
        text += &format!(" Did you mean {advice} ?");
    }
    // With no link to it, the fault can lie only in the target itself.
    let itself = || {
        location(&Referrer {
            file: finding.file.clone(),
            ..Referrer::unplaced(finding.url.clone())
        })
    };
    let page = link.filter(|_| !wording::is_folded(finding)).map_or("", |link| &link.page);
    let mut result = json!({
        "ruleId": finding.problem.reason,
        "level": match finding.problem.verdict {
            Verdict::Broken => "error",
            Verdict::Warning => "warning",
            Verdict::Unverified | Verdict::Ok => "note",
        },
        "message": message(&text),
        "locations": [link.map_or_else(itself, location)],
        "baselineState": if finding.new { "new" } else { "unchanged" },
        "partialFingerprints": { "link/v1": format!("{:016x}", digest([&finding.url, " ", page].concat())) },
    });
    if wording::is_folded(finding) {
        result["relatedLocations"] =
            wording::referrers(finding).skip(1).take(RELATED).map(location).collect();
    }
    result
}

/// In a message, braces would mark a placeholder, and `](` a link.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('{', "{{").replace('}', "}}").replace("](", "] (") })
}

fn location(Referrer { page, file, line, column, .. }: &Referrer, paths: &PathResolver) -> Value {
    let uri = match file.as_ref().map(|file| paths.resolve_file(file)) {
        Some(file) => {
            let scheme = if file.starts_with('/') { "file://" } else { "" };
            format!("{scheme}{}", utf8_percent_encode(&file, NOT_IN_PATH))
        }
        None => {
            // An IPv6 host keeps its brackets.
            let (origin, rest) = split_origin(page);
            format!("{origin}{}", utf8_percent_encode(rest, NOT_IN_URL))
        }
    };
    let mut place = json!({ "artifactLocation": { "uri": uri } });
    if let Some((line, column)) = line.zip(*column) {
        place["region"] = json!({ "startLine": line, "startColumn": column });
    }
    json!({ "physicalLocation": place })
}
