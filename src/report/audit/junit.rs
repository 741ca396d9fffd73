//! The report as JUnit XML: a test for the run, and one for each target that is, or was, a finding.

use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::text::{Extent, write_finding};
use super::{audit_changes, audit_coverage, by_urgency};
use crate::audit::Report;
use crate::link::Verdict;
use crate::queue::Shortfall;
use crate::report::Printable;

struct Test<'a> {
    name: &'a str,
    result: Outcome,
    kind: String,
    message: String,
    details: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Passed,
    Skipped,
    Failure,
    Error,
}

pub(super) fn write(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let tests = tests(report)?;
    let count = |result| tests.iter().filter(|test| test.result == result).count().to_string();
    let counts = [
        tests.len().to_string(),
        count(Outcome::Failure),
        count(Outcome::Error),
        count(Outcome::Skipped),
    ];
    let totals = || {
        ["tests", "failures", "errors", "skipped"]
            .into_iter()
            .zip(counts.iter().map(String::as_str))
    };
    let site = &*report.background.site;

    let mut xml = Writer::new_with_indent(&mut *out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let suites = xml.create_element("testsuites").with_attribute(("name", "webtraverser"));
    suites.with_attributes(totals().take(3)).write_inner_content(|xml| {
        let suite = xml.create_element("testsuite").with_attribute(("name", site));
        let write_tests = |xml: &mut _| tests.iter().try_for_each(|test| test.write(xml, site));
        suite.with_attributes(totals()).write_inner_content(write_tests).map(drop)
    })?;
    writeln!(out)
}

fn tests(report: &Report) -> io::Result<Vec<Test<'_>>> {
    let is_asked_for = |shortfall: &Shortfall| {
        matches!(shortfall, Shortfall::MaxLinks { .. } | Shortfall::QueueFull { .. })
    };
    let message = audit_coverage(&report.summary);
    let mut tests = vec![Test {
        name: "The audit is complete",
        result: match &report.summary.incomplete[..] {
            [] => Outcome::Passed,
            shortfalls if shortfalls.iter().all(is_asked_for) => Outcome::Skipped,
            _ => Outcome::Error,
        },
        kind: "incomplete".into(),
        details: format!("{} {message}", audit_changes(report)),
        message,
    }];
    for finding in by_urgency(report) {
        let mut details = Vec::new();
        write_finding(&mut details, finding, report, Extent::Referrers)?;
        tests.push(Test {
            name: &finding.url,
            result: match finding.problem.verdict {
                Verdict::Broken => Outcome::Failure,
                Verdict::Unverified => Outcome::Skipped,
                Verdict::Warning | Verdict::Ok => Outcome::Passed,
            },
            kind: finding.problem.reason.to_string(),
            message: finding.problem.message.clone(),
            details: String::from_utf8_lossy(details.trim_ascii_end()).into(),
        });
    }
    // One that is a warning now has its test already.
    let is_listed =
        |url: &&String| report.findings.binary_search_by(|other| other.url.cmp(url)).is_ok();
    tests.extend(report.fixed.iter().filter(|url| !is_listed(url)).map(|name| {
        let (kind, message) = Default::default();
        Test { name, result: Outcome::Passed, kind, message, details: "fixed".into() }
    }));
    Ok(tests)
}

impl Test<'_> {
    fn write(&self, xml: &mut Writer<impl Write>, site: &str) -> io::Result<()> {
        let (name, message) =
            (Printable(self.name).to_string(), Printable(&self.message).to_string());
        let cause = [("message", &*message), ("type", &*self.kind)];
        let (element, attributes) = match self.result {
            Outcome::Passed => ("system-out", &cause[..0]),
            Outcome::Skipped => ("skipped", &cause[..1]),
            Outcome::Failure => ("failure", &cause[..]),
            Outcome::Error => ("error", &cause[..]),
        };
        let test =
            xml.create_element("testcase").with_attributes([("classname", site), ("name", &name)]);
        test.write_inner_content(|xml| {
            let result = xml.create_element(element).with_attributes(attributes.iter().copied());
            result.write_text_content(BytesText::new(&self.details)).map(drop)
        })?;
        Ok(())
    }
}
