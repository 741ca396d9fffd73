//! What a line or a cell of a list is to us: a URL, a header's name for URLs, or neither.

use csv::StringRecord;

use crate::check::Request;

/// Headers that say "URL" and nothing else, the surest first.
const NAMES: [&str; 12] = [
    "url",
    "urls",
    "uri",
    "link",
    "links",
    "href",
    "hyperlink",
    "website",
    "web site",
    "web address",
    "homepage",
    "address",
];

/// Without the white space around it, of which spreadsheets and chats have invisible kinds.
pub(super) fn trimmed(text: &str) -> &str {
    text.trim_matches(|c: char| {
        c.is_whitespace() || matches!(c, '\u{200b}'..='\u{200f}' | '\u{feff}')
    })
}

pub(super) fn is_url(cell: &str) -> bool {
    let cell = trimmed(cell).trim_start_matches(['"', '<']).as_bytes();
    let starts = |start: &str| {
        cell.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start.as_bytes()))
    };
    ["http://", "https://", "www."].into_iter().any(starts)
}

/// Whether it is a URL or sets out to be one, as `example.org/a` does and `dc.identifier.uri` does not.
pub(super) fn is_meant_as_url(cell: &str) -> bool {
    let cell = trimmed(cell);
    let is_key = || cell.rsplit('.').next().is_some_and(names_urls);
    is_url(cell) || cell.contains(['.', '/', ':']) && !cell.contains(' ') && !is_key()
}

/// A parser would run several URLs together, and so check none of them.
pub(super) fn request_for(cell: &str) -> Request {
    let mut rest = cell.split(char::is_whitespace).skip(1);
    let holds_several = cell.contains(['\t', '\n', '\r']) || rest.any(is_url);
    Request::new(cell).refused(holds_several.then_some("it holds more than one URL"))
}

pub(super) fn names_urls(title: &str) -> bool {
    rank_of_name(title).is_some()
}

pub(super) fn rank_of_name(title: &str) -> Option<usize> {
    let title = plain(title);
    NAMES.iter().position(|name| *name == title)
}

/// Where a header has this title, however that is spelt.
pub(super) fn position(header: &StringRecord, named: &str) -> Option<usize> {
    let exact = header.iter().position(|title| title == named);
    exact.or_else(|| header.iter().position(|title| plain(title) == plain(named)))
}

fn plain(title: &str) -> String {
    let title = trimmed(title).trim_matches(['"', ':', '*', '#']).to_lowercase();
    Vec::from_iter(title.split(['_', '-', ' ']).filter(|word| !word.is_empty())).join(" ")
}

/// The rows that are not empty. Nothing can go wrong in reading a text so leniently.
pub(super) fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = StringRecord> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter);
    let is_fence = |row: &StringRecord| row.as_slice().starts_with("```");
    let rows = builder.from_reader(text.as_bytes()).into_records().flatten();
    rows.filter(move |row| filled(row) > 0 && !is_fence(row))
}

pub(super) fn filled(row: &StringRecord) -> usize {
    row.iter().filter(|cell| !trimmed(cell).is_empty()).count()
}

pub(super) fn has_url(row: &StringRecord) -> bool {
    row.iter().any(is_url)
}

/// `#` alone heads a column of numbers, and `#1 Ladies` is a title.
pub(super) fn is_comment(row: &StringRecord) -> bool {
    let after = row.get(0).and_then(|first| trimmed(first).strip_prefix('#'));
    after.is_some_and(|after| filled(row) == 1 || after.starts_with([' ', '#']) || is_url(after))
}
