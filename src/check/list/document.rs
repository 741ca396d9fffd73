//! JSON documents, whose objects are kept as text so that no number and no order of keys changes.

use std::fmt;
use std::ops::Range;

use serde::Deserialize;
use serde::de::{Deserializer as _, Error as _, MapAccess, Visitor};
use serde_json::Deserializer;
use serde_json::value::RawValue;

use super::ListError;
use super::cells::trimmed;
use crate::check::Request;

const MAX_DEPTH: usize = 256;

/// The limit on the total size of all entries, for a text of `text_size` bytes.
///
/// An entry is a whole object with its descendants, so without a limit the total is quadratic.
fn get_entry_size_limit(text_size: usize) -> usize {
    let limit =
        text_size.saturating_mul(16).min(text_size.saturating_mul(4).saturating_add(16 << 20));
    limit.max(256 << 10)
}

/// One document, or several in a row as in JSON Lines.
#[derive(Debug)]
pub(super) struct Documents {
    /// Without white space between its tokens.
    text: String,
    /// The object of each entry.
    objects: Vec<Range<usize>>,
    first: Range<usize>,
}

/// Whether a text sets out to be JSON, which a title such as `[Draft]` does not.
pub(super) fn is_meant(text: &str) -> bool {
    match text.trim_start().strip_prefix('[') {
        Some(rest) => {
            rest.trim_start().starts_with(['{', '[', ']', '"'])
                || serde_json::from_str::<&RawValue>(text).is_ok()
        }
        None => text.trim_start().starts_with('{'),
    }
}

impl Documents {
    pub fn read(text: &str) -> Result<(Vec<Request>, Self), ListError> {
        let values = Deserializer::from_str(text).into_iter::<&RawValue>();
        let mut values: Vec<_> = values.collect::<Result<_, _>>().map_err(ListError::Json)?;
        if values.is_empty() {
            values.push(serde_json::from_str(text).map_err(ListError::Json)?);
        }
        let mut compact = String::with_capacity(text.len());
        let mut search =
            Search { size_limit: get_entry_size_limit(text.len()), ..Search::default() };
        let mut first = None;
        for value in values {
            let start = compact.len();
            push_compact(value.get(), &mut compact);
            first.get_or_insert(start..compact.len());
            search.find_entries(&compact, start)?;
        }
        let Search { requests, objects, .. } = search;
        Ok((requests, Self { text: compact, objects, first: first.unwrap_or_default() }))
    }

    pub fn objects(&self) -> impl Iterator<Item = &str> {
        self.objects.iter().map(|range| &self.text[range.clone()])
    }

    pub fn top_level(&self, wanted: &str) -> Option<&str> {
        let members = members(&self.text[self.first.clone()]);
        members
            .into_iter()
            .rfind(|(key, _)| key.trim_matches('"') == wanted)
            .map(|(_, value)| value)
    }
}

#[derive(Default)]
struct Search {
    requests: Vec<Request>,
    objects: Vec<Range<usize>>,
    /// The bytes in all entries so far.
    total_size: usize,
    size_limit: usize,
}

impl Search {
    /// Adds the entries in `json[start..]`, which is one valid value without white space, in one pass.
    fn find_entries(&mut self, json: &str, start: usize) -> Result<(), ListError> {
        // The offset of each open array or object, and the indexes of its entries.
        let mut stack: Vec<(usize, Vec<usize>)> = Vec::new();
        let mut offset = start;
        while let Some(&byte) = json.as_bytes().get(offset) {
            let end = if byte == b'"' { find_string_end(json, offset) } else { offset + 1 };
            match byte {
                b'{' | b'[' if stack.len() > MAX_DEPTH => {
                    let message = format!("it nests more than {MAX_DEPTH} deep");
                    return Err(ListError::Json(serde_json::Error::custom(message)));
                }
                b'{' | b'[' => stack.push((offset, Vec::new())),
                b'}' | b']' => {
                    let (object_start, indexes) = stack.pop().unwrap_or_default();
                    for index in indexes {
                        self.add_size(end - object_start)?;
                        self.objects[index] = object_start..end;
                    }
                }
                b'"' if json[end..].starts_with(':') && is_url_key(&json[offset..end]) => {
                    let value =
                        <&RawValue>::deserialize(&mut Deserializer::from_str(&json[end + 1..]));
                    let value = value.map_err(ListError::Json)?.get();
                    // A value that is no string may hold further entries, and is copied too.
                    self.add_size(if value.starts_with('"') { 0 } else { value.len() })?;
                    stack
                        .last_mut()
                        .into_iter()
                        .for_each(|(_, indexes)| indexes.push(self.objects.len()));
                    self.objects.push(0..0);
                    self.requests.push(request_for(value));
                }
                _ => {}
            }
            offset = end;
        }
        Ok(())
    }

    fn add_size(&mut self, size: usize) -> Result<(), ListError> {
        self.total_size += size;
        match self.total_size > self.size_limit {
            true => Err(ListError::TooRepetitive { size_limit: self.size_limit }),
            false => Ok(()),
        }
    }
}

fn is_url_key(literal: &str) -> bool {
    serde_json::from_str::<String>(literal)
        .is_ok_and(|key| trimmed(&key).eq_ignore_ascii_case("url"))
}

/// The offset after the closing quote of the string that opens at `start` in `json`.
pub(in crate::check) fn find_string_end(json: &str, start: usize) -> usize {
    let mut is_escaped = false;
    let is_closing_quote = |byte: u8| {
        let is_closing = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        is_closing
    };
    json[start + 1..]
        .bytes()
        .position(is_closing_quote)
        .map_or(json.len(), |index| start + index + 2)
}

/// A program's data is held to more than what people type: a space in it is not mended.
fn request_for(value: &str) -> Request {
    let (url, refusal) = match serde_json::from_str::<String>(value) {
        Ok(url) if trimmed(&url).contains(char::is_whitespace) => (url, Some("it holds a space")),
        Ok(url) => (url, None),
        Err(_) => (value.into(), Some("it is not a text")),
    };
    Request::new(trimmed(&url)).refused(refusal)
}

/// An object's keys and values as they are written. Any other value has none.
pub(super) fn members(value: &str) -> Vec<(&str, &str)> {
    struct Members;

    impl<'a> Visitor<'a> for Members {
        type Value = Vec<(&'a str, &'a str)>;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("an object")
        }

        fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
            let mut members = Vec::new();
            while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
                members.push((key.get(), value.get()));
            }
            Ok(members)
        }
    }

    if !value.starts_with('{') {
        return Vec::new();
    }
    Deserializer::from_str(value).deserialize_map(Members).unwrap_or_default()
}

fn push_compact(json: &str, compact: &mut String) {
    let (mut in_string, mut is_escaped) = (false, false);
    compact.extend(json.chars().filter(|&character| {
        in_string ^= character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        in_string || !character.is_ascii_whitespace()
    }));
}
