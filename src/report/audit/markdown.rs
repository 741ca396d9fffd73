//! The report for a job's summary. What comes from a page stands in code spans, where it can
//! neither link, nor embed, nor mention anyone.

use std::io::{self, Write};

use super::{audit_changes, by_urgency, wording};
use crate::audit::{Coverage, Finding, Report};
use crate::link::Verdict;
use crate::report::Printable;

/// GitHub refuses a summary of over 1 MiB. This leaves room for the last lines.
const MAX_SIZE: usize = 1_000_000;

pub(super) fn write(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let Report { summary, fixed, background, .. } = report;
    let mut text = format!("## Links of {}\n\n", code(&background.site));
    for shortfall in &summary.incomplete {
        text += &format!("> **Incomplete:** {}.\n\n", prose(&shortfall.to_string()));
    }
    let counts = wording::counts(summary);
    text += &format!("**{}** {counts}\n", audit_changes(report));

    let findings = by_urgency(report).into_iter().map(|finding| {
        let heading = match finding.problem.verdict {
            Verdict::Broken => "Broken",
            Verdict::Warning => "Warnings",
            Verdict::Unverified | Verdict::Ok => "Unverified",
        };
        (heading, item(finding, summary))
    });
    let items = findings.chain(fixed.iter().map(|url| ("Fixed", format!("- {}\n", code(url)))));
    let (mut section, mut left) = ("", report.findings.len() + fixed.len());
    for (heading, item) in items {
        if text.len() + item.len() > MAX_SIZE {
            text += &format!("\nAnd {left} more, which the other formats list.\n");
            break;
        }
        if std::mem::replace(&mut section, heading) != heading {
            text += &format!("\n### {heading}\n\n");
        }
        text += &item;
        left -= 1;
    }
    out.write_all(text.as_bytes())
}

fn item(finding: &Finding, summary: &Coverage) -> String {
    let age = if finding.new { "**new**".into() } else { wording::age(finding) };
    let mut item = format!("- {}: {}; {age}", code(&finding.url), prose(&finding.problem.message));
    if let Some(reach) = wording::reach(finding, summary) {
        item += &format!("; {}", reach.replace('<', "`<").replace('>', ">`"));
    }
    item.push('.');
    if let Some(advice) = wording::advice(finding) {
        item += &format!(" Did you mean {}?", code(advice));
    }
    let shown = wording::listed(finding);
    for referrer in wording::referrers(finding).take(shown) {
        item += &format!("\n  - {}", code(&wording::place(referrer)));
        item.extend(wording::label(referrer).map(|label| format!(", {}", code(&label))));
        item.extend(wording::href(referrer).map(|href| format!(" as {}", code(&href))));
    }
    if finding.referrer_count > shown {
        item += &format!("\n  - and {} more", finding.referrer_count - shown);
    }
    item + "\n"
}

/// A message, with each word that is more than letters and digits as code.
fn prose(message: &str) -> String {
    let word = |word: &str| {
        let (word, marks) = word.split_at(word.trim_end_matches([')', ',', ';', ':', '.']).len());
        let is_letter = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'\'';
        let is_plain = word.trim_start_matches('(').bytes().all(is_letter);
        [if is_plain { word.into() } else { code(word) }, marks.into()].concat()
    };
    message.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

fn code(text: &str) -> String {
    let text = Printable(text).to_string();
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest + 1);
    let is_padded = longest > 0 || text.is_empty() || text.starts_with(' ');
    let pad = if is_padded { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_message_reads_back_as_its_own_text(message in r"a[a `*_~\[\]()<>&;:.!#|$\\']{0,16}a") {
            let (markdown, mut read) = (prose(&message), String::new());
            for event in Parser::new_ext(&markdown, Options::all()) {
                match event {
                    Event::Text(text) | Event::Code(text) => read += &text.replace(['‘', '’'], "'").replace('…', "..."),
                    other => prop_assert!(matches!(other, Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph)), "{other:?}"),
                }
            }
            prop_assert_eq!(read, message);
        }
    }
}
