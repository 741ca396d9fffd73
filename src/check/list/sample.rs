//! A list's first rows as one delimiter splits them, and what they show of its header.

use std::cmp::Reverse;

use csv::StringRecord;

use super::cells::{
    self, filled, has_url, is_comment, is_meant_as_url, is_url, names_urls, position,
};

const SAMPLE_ROWS: usize = 1000;

/// A header stands no further down than this.
pub(super) const MAX_TITLE_ROWS: usize = 20;

/// The most rows above a header that may hold a URL, such as that of the file's source.
const MAX_PREAMBLE_URLS: usize = 3;

pub(super) struct Sample {
    pub delimiter: u8,
    pub rows: Vec<StringRecord>,
    /// The header's place among them.
    header: Option<usize>,
}

/// How well a delimiter suits a text. Above all, it must split a header that names the URLs.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Fit {
    is_named: bool,
    has_split_header: bool,
    /// Rows with as many cells as the first, and rows with more than one.
    alike: usize,
    split: usize,
}

impl Sample {
    /// `named` is the user's word for the URL column.
    pub fn of(text: &str, delimiter: u8, named: Option<&str>) -> Self {
        let rows: Vec<_> = cells::rows(text, delimiter).take(SAMPLE_ROWS).collect();
        let named_column = |row: &StringRecord| match named {
            Some(named) if named.parse::<usize>().is_err() => position(row, named),
            _ => row.iter().position(names_urls),
        };
        let header = header_above_urls(&rows, named_column)
            .or_else(|| header_below_preamble(&rows, named_column));
        Self { delimiter, header, rows }
    }

    pub fn header(&self) -> Option<&StringRecord> {
        self.header.map(|place| &self.rows[place])
    }

    /// The number of rows before the first with data. Without a header, those are titles of one cell.
    pub fn skipped(&self) -> usize {
        let is_title = |row: &&StringRecord| filled(row) == 1 && !row.iter().any(is_meant_as_url);
        self.header.map_or_else(|| self.rows.iter().take_while(is_title).count(), |place| place + 1)
    }

    pub fn body(&self) -> impl Iterator<Item = &StringRecord> {
        self.rows[self.skipped()..].iter().filter(|row| !is_comment(row))
    }

    pub fn fit(&self) -> Fit {
        let width = self.header().or(self.body().next()).map_or(0, StringRecord::len);
        let split_header = self.header().filter(|header| header.len() > 1);
        Fit {
            is_named: split_header.is_some_and(|header| header.iter().any(names_urls)),
            has_split_header: split_header.is_some(),
            alike: self.body().filter(|row| width > 1 && row.len() == width).count(),
            split: self.body().filter(|row| row.len() > 1).count(),
        }
    }

    /// Whether it has several columns. A URL may hold any delimiter but a tab, as in `?tags=a,b`.
    pub fn is_table(&self, is_said_to_be: bool) -> bool {
        let (Fit { is_named, has_split_header, split, .. }, rows) =
            (self.fit(), self.body().count());
        let is_no_single_url = |row: &&StringRecord| {
            let is_apart = |cell: &str| cell.contains(' ') && !cell.contains('/') || is_url(cell);
            row.iter().skip(1).any(if is_url(&row[0]) { is_apart } else { is_meant_as_url })
        };
        let plainly_split = self.body().filter(is_no_single_url).count();
        let is_mostly_split = split * 2 > rows;
        match self.header {
            Some(_) => has_split_header && (is_named || is_mostly_split),
            None if !self.body().any(has_url) => false,
            None if is_said_to_be => is_mostly_split || plainly_split > 0,
            None => plainly_split * 2 > rows || is_mostly_split && self.delimiter == b'\t',
        }
    }
}

/// Of the rows before the first URL, the first that names the URLs, or else the first of the fullest.
fn header_above_urls(
    rows: &[StringRecord],
    named_column: impl Fn(&StringRecord) -> Option<usize>,
) -> Option<usize> {
    let data = rows.iter().position(|row| has_url(row) && !is_comment(row));
    let column = data.and_then(|data| rows[data].iter().position(is_url));
    let below = &rows[data.unwrap_or(rows.len())..];
    let is_header = |&(place, row): &(usize, &StringRecord)| {
        let is_title_of_column =
            |title: &str| !cells::trimmed(title).is_empty() && !is_meant_as_url(title);
        let stands_over_urls =
            column.and_then(|column| row.get(column)).is_some_and(is_title_of_column);
        let is_named = named_column(row).is_some();
        let is_remark = is_comment(row) && named_column(row) != Some(0);
        !is_remark
            && !is_prose(row, below, is_named)
            && (is_named || stands_over_urls && (place == 0 || filled(row) > 1))
    };
    let above = rows.iter().enumerate().take(data.unwrap_or(usize::MAX).min(MAX_TITLE_ROWS));
    let rank = |(_, row): &(usize, &StringRecord)| match named_column(row) {
        Some(_) if filled(row) > 1 => (usize::MAX, true),
        column => (filled(row), column.is_some()),
    };
    above.filter(is_header).min_by_key(|row| Reverse(rank(row))).map(|(place, _)| place)
}

/// Whether a row is a title such as `Links, May 2026`, above URLs that merely hold the delimiter.
fn is_prose(row: &StringRecord, below: &[StringRecord], is_named: bool) -> bool {
    let is_spaced = |row: &StringRecord| row.iter().skip(1).any(|cell| cell.starts_with(' '));
    let is_one_url = |row: &StringRecord| !is_spaced(row) && !row.iter().skip(1).any(is_url);
    let fits = || is_named && below.iter().all(|data| data.len() == row.len());
    is_spaced(row) && below.iter().all(is_one_url) && !fits()
}

/// A row that names the URLs and has them under that name, below a few rows such as `Source,https://…`.
fn header_below_preamble(
    rows: &[StringRecord],
    named_column: impl Fn(&StringRecord) -> Option<usize>,
) -> Option<usize> {
    (0..rows.len().min(MAX_TITLE_ROWS)).find(|&place| {
        let (above, row, below) = (&rows[..place], &rows[place], &rows[place + 1..]);
        let holds_urls = |column| below.iter().any(|data| data.get(column).is_some_and(is_url));
        filled(row) > 1
            && !has_url(row)
            && above.iter().any(has_url)
            && above.iter().filter(|above| has_url(above)).count() <= MAX_PREAMBLE_URLS
            && above.iter().all(|above| filled(above) <= filled(row))
            && named_column(row).is_some_and(holds_urls)
    })
}
