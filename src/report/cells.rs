//! Rows of CSV, in which a page's text never becomes a formula.

use std::io::{self, Write};

use super::Printable;

/// What makes a spreadsheet compute a cell, also in the wide forms of East Asia.
pub(super) const FORMULA_MARKS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// Text that a spreadsheet shows as it is.
pub(crate) fn inert(text: &str) -> String {
    let lines: Vec<_> =
        text.lines().map(|line| Printable(line.replace('\t', " ")).to_string()).collect();
    let text = lines.join("\n");
    // Where the list separator is `;`, a spreadsheet begins a cell after each of those too.
    let guard = |part: &str| {
        let is_formula = part
            .trim_start_matches(|c: char| c.is_whitespace() || c == '"')
            .starts_with(FORMULA_MARKS);
        format!("{}{part}", if is_formula { "'" } else { "" })
    };
    text.split_inclusive(';').map(guard).collect()
}

pub(crate) fn write_row(
    out: &mut impl Write,
    cells: impl Iterator<Item = String>,
) -> io::Result<()> {
    let mut row = csv::WriterBuilder::new()
        .terminator(csv::Terminator::CRLF)
        .buffer_capacity(512)
        .from_writer(Vec::new());
    row.write_record(cells)?;
    out.write_all(&row.into_inner().map_err(|error| error.into_error())?)
}
