//! A list's own rows as CSV, with columns for the results.

use std::io::{self, Write};

use super::cells::{FORMULA_MARKS, inert};
use super::printable::steers;
use crate::check::{Brief, Briefs, UrlList};
use crate::redact::redact_secrets;

/// Named so as not to be taken for the user's own, such as a `status`.
const RESULT_COLUMNS: [&str; 5] =
    ["check_result", "check_verdict", "check_status", "check_final_url", "check_message"];

/// `briefs` are for the lists' entries end to end. A header stands wherever it changes.
pub(super) fn write_rows(
    out: &mut impl Write,
    lists: &[UrlList],
    briefs: &Briefs,
) -> io::Result<()> {
    let mut builder = csv::WriterBuilder::new();
    let mut writer = builder.terminator(csv::Terminator::CRLF).flexible(true).from_writer(out);
    let (mut briefs, mut last_header) = (briefs.iter(), None);
    for list in lists {
        let header =
            list.table().map_or_else(|| vec!["url".into()], |table| Vec::from_iter(table.keys()));
        // The result columns of an earlier check are left out.
        let is_kept = |(_, title): &(&str, &String)| !RESULT_COLUMNS.contains(&title.as_str());
        let mut write = |own: &mut dyn Iterator<Item = &str>, results: [String; 5]| {
            let own = own
                .chain(std::iter::repeat(""))
                .zip(&header)
                .filter(is_kept)
                .map(|(cell, _)| given_back(cell));
            writer.write_record(own.chain(results)).map_err(to_io)
        };
        if last_header.as_ref() != Some(&header) {
            write(&mut header.iter().map(String::as_str), RESULT_COLUMNS.map(String::from))?;
        }
        let mut results_for = |url: &str| results(url, briefs.next().flatten());
        match list.table() {
            Some(table) => table.rows().try_for_each(|row| {
                let results = table.url_of(&row).map(&mut results_for);
                write(&mut row.iter(), results.unwrap_or_default())
            })?,
            None => list.requests().iter().try_for_each(|request| {
                write(&mut [request.url()].into_iter(), results_for(request.url()))
            })?,
        }
        last_header = Some(header);
    }
    writer.flush()
}

fn results(url: &str, brief: Option<&Brief>) -> [String; 5] {
    let Some(brief) = brief else { return ["unchecked", "", "", "", ""].map(String::from) };
    let final_url = brief.redirected_to.as_deref().or(brief.status.map(|_| url));
    [
        if brief.is_success() { "success" } else { "failed" }.into(),
        brief.verdict().to_string(),
        brief.status.map(|status| status.to_string()).unwrap_or_default(),
        given_back(final_url.unwrap_or_default()),
        brief
            .problem
            .as_ref()
            .map(|problem| inert(&redact_secrets(&problem.message)))
            .unwrap_or_default(),
    ]
}

/// A user's cell as it was, unless it holds a secret or could do harm. `-5`, `+44 (20) 1234` and `@name` cannot.
fn given_back(cell: &str) -> String {
    let cell = &*redact_secrets(cell);
    let is_formula = |part: &str| {
        let part = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        let calls = || part.contains(char::is_alphabetic) && part.contains(['(', '|', '!']);
        part.starts_with(['=', '＝']) || part.starts_with(FORMULA_MARKS) && calls()
    };
    let is_control = |character| steers(character) && !matches!(character, '\n' | '\r' | '\t');
    match cell.split(';').any(is_formula) || is_formula(cell) || cell.contains(is_control) {
        true => inert(cell),
        false => cell.into(),
    }
}

/// Keeps the kind, by which a closed pipe is known.
fn to_io(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_cell_that_could_do_harm_is_changed() {
        for cell in ["-5", "+44 (20) 1234", "@name", "- item", "a=b", "two\r\nlines", " x "] {
            assert_eq!(given_back(cell), cell);
        }
        let changed = ["=1+1", "@SUM(A1)", "-2+cmd|x", "a;=b", "\x1b[2J"].map(given_back);
        assert_eq!(changed, ["'=1+1", "'@SUM(A1)", "'-2+cmd|x", "a;'=b", "\\u{1b}[2J"]);
    }
}
