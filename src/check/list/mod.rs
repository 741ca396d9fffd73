//! Reads a list of URLs in the forms that people save one. No I/O.

mod cells;
mod document;
mod layout;
mod lines;
mod requests;
mod sample;
mod table;

use std::borrow::Cow;

use encoding_rs::UTF_8;

use super::Request;
use document::Documents;
pub(super) use document::find_string_end;
use table::Table;

/// Why a list cannot be read. A bad URL in it is a failed entry, and none of these.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it all")]
pub enum ListError {
    #[error(
        "it is not text, or is UTF-16 without a byte order mark; save it as UTF-8, and from a spreadsheet as CSV"
    )]
    NotText,
    #[error("line {0}: the text is not UTF-8; save it as UTF-8")]
    Encoding(usize),
    #[error("it is not valid JSON: {0}")]
    Json(serde_json::Error),
    #[error(
        "its objects with a `url` key add up to more than {size_limit} bytes, since the results repeat an object for each `url` key in it or around it; flatten the document, or remove the duplicate keys"
    )]
    TooRepetitive { size_limit: usize },
    #[error("line {line}: {cause}")]
    Line { line: usize, cause: String },
    #[error("{0}")]
    Column(String),
}

/// What a list is taken for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reading<'a> {
    /// Whatever its content shows: JSON, a table, or a URL a line.
    Any,
    /// The same for a file whose name says CSV or TSV. A comma is then no part of a URL.
    Table,
    /// A table, with the header or the number of its URL column.
    Column(&'a str),
    /// JSON, in which every object with a `url` key is an entry.
    Json,
    /// JSON Lines of `{"url", "method", "data", "headers", "options"}`.
    Requests,
}

/// The requests in a list, and what stands with them there.
#[derive(Debug)]
pub struct UrlList {
    requests: Vec<Request>,
    form: Form,
    undecodable_line: Option<usize>,
}

#[derive(Debug)]
enum Form {
    Plain,
    Table(Table),
    Json(Documents),
}

/// An entry as a JSON object.
pub(super) enum Object<'a> {
    Url(&'a str),
    Row(&'a Table, csv::StringRecord),
    Json(&'a str),
}

impl UrlList {
    /// Reads UTF-8, or UTF-16 with its byte order mark.
    pub fn read(bytes: Vec<u8>, reading: Reading<'_>) -> Result<Self, ListError> {
        let (text, _, has_errors) = UTF_8.decode(&bytes);
        // A stray NUL is no reason to refuse a whole export.
        if text.matches('\0').count() > text.len() / 100 + 1 {
            return Err(ListError::NotText);
        }
        let undecodable = text.find(char::REPLACEMENT_CHARACTER).filter(|_| has_errors);
        let undecodable_line = undecodable.map(|offset| line_at(&text, offset));
        let (requests, form) = read_text(&text, reading)?;
        let is_garbled = |request: &&Request| request.url().contains(char::REPLACEMENT_CHARACTER);
        if let Some(line) = undecodable_line {
            if let Some(request) = requests.iter().find(is_garbled) {
                return Err(ListError::Encoding(
                    text.find(request.url()).map_or(line, |at| line_at(&text, at)),
                ));
            } else if reading == Reading::Requests {
                return Err(ListError::Encoding(line));
            }
        }
        let undecodable_line = undecodable_line.filter(|_| !matches!(form, Form::Plain));
        Ok(Self { requests, form, undecodable_line })
    }

    /// Its entries, in their order.
    pub fn requests(&self) -> &[Request] {
        &self.requests
    }

    /// What its user should know of how it was read, such as which rows or columns were left out.
    pub fn remarks(&self) -> Vec<String> {
        self.table().map(Table::remarks).unwrap_or_default()
    }

    /// Fails if its rows or objects cannot be given back as they were.
    pub fn check_intact(&self) -> Result<(), ListError> {
        self.undecodable_line.map_or(Ok(()), |line| Err(ListError::Encoding(line)))
    }

    pub(crate) fn table(&self) -> Option<&Table> {
        if let Form::Table(table) = &self.form { Some(table) } else { None }
    }

    pub(super) fn objects(&self) -> Box<dyn Iterator<Item = Object<'_>> + '_> {
        match &self.form {
            Form::Plain => Box::new(self.requests.iter().map(|request| Object::Url(request.url()))),
            Form::Table(table) => {
                let rows = table.rows().filter(|row| table.url_of(row).is_some());
                Box::new(rows.map(|row| Object::Row(table, row)))
            }
            Form::Json(documents) => Box::new(documents.objects().map(Object::Json)),
        }
    }

    /// The text of a value at the top of a JSON document.
    pub(super) fn top_level(&self, key: &str) -> Option<&str> {
        if let Form::Json(documents) = &self.form { documents.top_level(key) } else { None }
    }
}

impl<T: Into<Request>> FromIterator<T> for UrlList {
    fn from_iter<I: IntoIterator<Item = T>>(urls: I) -> Self {
        let requests = urls.into_iter().map(Into::into).collect();
        Self { requests, form: Form::Plain, undecodable_line: None }
    }
}

impl Object<'_> {
    /// The text between its braces, less any `validity` of an earlier check.
    pub fn format_members(&self) -> String {
        let quoted = |text: &str| Cow::from(serde_json::Value::from(text).to_string());
        let members: Vec<_> = match self {
            Self::Url(url) => vec![(quoted("url"), quoted(url))],
            Self::Row(table, row) => {
                table.keys().zip(row).map(|(key, cell)| (quoted(&key), quoted(cell))).collect()
            }
            Self::Json(text) => {
                let members = document::members(text).into_iter();
                members.map(|(key, value)| (key.into(), value.into())).collect()
            }
        };
        let members = members.iter().filter(|(key, _)| key != r#""validity""#);
        Vec::from_iter(members.map(|(key, value)| format!("{key}:{value}"))).join(",")
    }
}

fn read_text(text: &str, reading: Reading<'_>) -> Result<(Vec<Request>, Form), ListError> {
    let layout = match reading {
        Reading::Requests => return Ok((requests::read(text)?, Form::Plain)),
        Reading::Json | Reading::Any if reading == Reading::Json || document::is_meant(text) => {
            let (requests, documents) = Documents::read(text)?;
            return Ok((requests, Form::Json(documents)));
        }
        Reading::Column(column) => layout::find(text, Some(column), true)?,
        _ => layout::find(text, None, reading == Reading::Table)?,
    };
    match layout {
        Some(layout) => {
            let (requests, table) = Table::read(text, layout)?;
            Ok((requests, Form::Table(table)))
        }
        None => Ok((lines::urls(text).map(cells::request_for).collect(), Form::Plain)),
    }
}

/// The number of the line in which a byte stands, whatever ends the lines.
fn line_at(text: &str, offset: usize) -> usize {
    let before = &text[..text.floor_char_boundary(offset)];
    1 + before.matches('\n').count().max(before.matches('\r').count())
}

#[cfg(test)]
mod tests;
