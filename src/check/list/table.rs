//! A table with a column of URLs, kept as its text so that its rows can be given back.

use csv::StringRecord;

use super::cells::{self, has_url, is_comment, is_url, request_for, trimmed};
use super::layout::Layout;
use super::{ListError, line_at};
use crate::check::Request;

#[derive(Debug)]
pub(crate) struct Table {
    text: String,
    layout: Layout,
    /// The most cells in any row.
    width: usize,
    rows_without_url: usize,
}

impl Table {
    pub(super) fn read(text: &str, layout: Layout) -> Result<(Vec<Request>, Self), ListError> {
        let width = layout.header.as_ref().map_or(0, StringRecord::len);
        let text = without_spaces_before_quotes(text, layout.delimiter.into());
        let mut table = Self { text, layout, width, rows_without_url: 0 };
        table.check_quotes()?;
        let (mut requests, mut widest, mut rows_without_url) = (Vec::new(), width, 0);
        for row in table.rows() {
            table.check_width(&row)?;
            widest = widest.max(row.len());
            match table.url_of(&row) {
                Some(url) => requests.push(request_for(url)),
                None => rows_without_url += 1,
            }
        }
        (table.width, table.rows_without_url) = (widest, rows_without_url);
        Ok((requests, table))
    }

    pub(super) fn remarks(&self) -> Vec<String> {
        let empty = Some(self.rows_without_url).filter(|&rows| rows > 0);
        let empty = empty.map(|rows| format!("Rows with no URL, and so no result: {rows}."));
        self.layout.remarks.iter().cloned().chain(empty).collect()
    }

    pub fn header(&self) -> Option<&StringRecord> {
        self.layout.header.as_ref()
    }

    /// A name for each column.
    pub fn keys(&self) -> impl Iterator<Item = String> {
        (0..self.width).map(|column| {
            match self.header().and_then(|header| header.get(column)).map(trimmed) {
                Some(title) if !title.is_empty() => title.into(),
                _ if column == self.layout.column => "url".into(),
                _ => format!("column_{}", column + 1),
            }
        })
    }

    /// Those with data: no title, header, comment or empty row.
    pub fn rows(&self) -> impl Iterator<Item = StringRecord> {
        let is_data = |row: &StringRecord| {
            let is_entry = row.get(self.layout.column).is_some_and(is_url);
            // Where several files were joined, the header comes again.
            is_entry || !is_comment(row) && self.header() != Some(row)
        };
        cells::rows(&self.text, self.layout.delimiter).skip(self.layout.skipped).filter(is_data)
    }

    pub fn url_of<'a>(&self, row: &'a StringRecord) -> Option<&'a str> {
        row.get(self.layout.column).map(trimmed).filter(|url| !url.is_empty())
    }

    /// With a cell too many, the URL is cut short or is in another column.
    fn check_width(&self, row: &StringRecord) -> Result<(), ListError> {
        let Some(header) = self.header() else { return Ok(()) };
        if !has_url(row) || row.iter().skip(header.len()).all(|cell| trimmed(cell).is_empty()) {
            return Ok(());
        }
        let cause = format!(
            "it has {} cells, and the header has {}; put quotes around a cell that holds `{}`",
            row.len(),
            header.len(),
            char::from(self.layout.delimiter).escape_default()
        );
        Err(ListError::Line { line: line_at(&self.text, start_of(&self.text, row)), cause })
    }

    /// A quote that is left open swallows the rows after it, and the reader says nothing.
    fn check_quotes(&self) -> Result<(), ListError> {
        let (text, Layout { delimiter, column, .. }) = (&self.text, &self.layout);
        let is_row = |line: &&str| {
            line.contains(char::from(*delimiter))
                && line.split(char::from(*delimiter)).nth(*column).is_some_and(is_url)
        };
        if !text.contains('"') {
            return Ok(());
        }
        let mut rows = cells::rows(text, *delimiter).peekable();
        while let Some(row) = rows.next() {
            let start = start_of(text, &row);
            let written = &text[start..rows.peek().map_or(text.len(), |next| start_of(text, next))];
            let is_open = || {
                written.matches('"').count() % 2 == 1
                    || written.split(['\n', '\r']).filter(is_row).count() > 1
            };
            if row.as_slice().contains(['\n', '\r']) && is_open() {
                let cause = "a quote is opened and not closed".into();
                return Err(ListError::Line { line: line_at(text, start), cause });
            }
        }
        Ok(())
    }
}

/// In `a, "b, c"` the reader would take the quotes for part of the text.
fn without_spaces_before_quotes(text: &str, delimiter: char) -> String {
    let mut mended = String::with_capacity(text.len());
    for (number, part) in text.split_inclusive('"').enumerate() {
        let before = part.strip_suffix('"').map(|before| before.trim_end_matches(' '));
        match before.filter(|before| number % 2 == 0 && before.ends_with(delimiter)) {
            Some(before) => mended.extend([before, "\""]),
            None => mended.push_str(part),
        }
    }
    mended
}

fn start_of(text: &str, row: &StringRecord) -> usize {
    let after_last =
        text.floor_char_boundary(row.position().map_or(0, |position| position.byte() as usize));
    text.len() - text[after_last..].trim_start_matches(['\n', '\r']).len()
}
