//! Records as CSV.

use std::io::{self, Write};

use foldhash::HashSet;
use serde_json::Value;

use super::cells::{inert, write_row};
use crate::events::{Listed, place_line};

/// More keys than this are data, and not the names of columns.
const MAX_COLUMNS: usize = 1000;

/// These come first, and all of them, if there is any event.
const EVENT_COLUMNS: [&str; 12] = [
    "name",
    "startDate",
    "endDate",
    "eventStatus",
    "location",
    "url",
    "description",
    "organizer",
    "offers",
    "image",
    "page",
    "uid",
];

/// The columns of a CSV file: every key of any record, in the order met.
#[derive(Debug, Default)]
pub struct Columns {
    names: Vec<String>,
    known: HashSet<String>,
}

impl Columns {
    /// Adds a record's keys. An event's original `item` gets no column.
    pub fn add(&mut self, record: &Value) {
        let is_event = Listed::of(record).is_some();
        let own = record.as_object().into_iter().flatten().map(|(key, _)| key.as_str());
        let keys = EVENT_COLUMNS
            .into_iter()
            .filter(|_| is_event)
            .chain(own.filter(|&key| !is_event || key != "item"));
        for key in keys {
            if self.names.len() <= MAX_COLUMNS && !self.known.contains(key) {
                self.known.insert(key.into());
                self.names.push(key.into());
            }
        }
    }

    pub(super) fn write_header(&self, out: &mut impl Write) -> io::Result<()> {
        if self.names.len() > MAX_COLUMNS {
            return Err(io::Error::other(
                "the records have over 1,000 different keys, which is too many for CSV; use jsonl",
            ));
        }
        let title = |name: &String| {
            if ["@type", "@id"].contains(&name.as_str()) && !self.known.contains(&name[1..]) {
                name[1..].into()
            } else {
                inert(name)
            }
        };
        // With no records, the one column that all have.
        write_row(
            out,
            self.names.iter().map(title).chain(self.names.is_empty().then(|| "page".into())),
        )
    }

    pub(super) fn write_record(&self, out: &mut impl Write, record: &Value) -> io::Result<()> {
        let cell = |name: &String| match &record[name] {
            Value::Null => String::new(),
            Value::Number(number) => number.to_string(),
            Value::String(text) => inert(text),
            place @ Value::Object(_)
                if ["location", "organizer"].contains(&name.as_str())
                    && !place_line(place).is_empty() =>
            {
                inert(&place_line(place))
            }
            nested => inert(&nested.to_string()),
        };
        write_row(out, self.names.iter().map(cell))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_text_becomes_a_formula_and_numbers_stay_numbers() {
        let records = [
            json!({ "=a": "=1+1", "b": -2, "c": "\t@x" }),
            json!({ "d": "x;=y", "c": ["-", "a,\"b\""], "b": "one\r\ntwo\x1b" }),
        ];
        let (mut columns, mut out) = (Columns::default(), Vec::new());
        records.iter().for_each(|record| columns.add(record));
        columns.write_header(&mut out).unwrap();
        records.iter().for_each(|record| columns.write_record(&mut out, record).unwrap());
        let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(&out[..]);
        let rows: Vec<Vec<String>> = reader.deserialize().map(Result::unwrap).collect();
        assert_eq!(
            rows,
            [
                ["'=a", "b", "c", "d"],
                ["'=1+1", "-2", "' @x", ""],
                ["", "one\ntwo\\u{1b}", r#"["-","a,\"b\""]"#, "x;'=y"]
            ]
        );
    }
}
