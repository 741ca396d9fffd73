//! Entries and visits as MongoDB documents.

use std::sync::LazyLock;

use bson::spec::BinarySubtype;
use bson::{Binary, DateTime, Document, RawDocumentBuf, doc};
use jiff::Timestamp;
use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::link::{Anchors, Links, Outcome, Problem, Reason, Redirect, Validators, Verdict};
use crate::store::packed::{pack_value, unpack_value};
use crate::store::{Change, Entry, Lease, NewEntry, Note, Role, RunId, Scan, Source, Visit};

/// An entry's `_id` holds its run, so that what an earlier run left blocks nothing.
pub(super) fn entry_id(run: RunId, entry: &Entry) -> String {
    format!("{} {} {}", run.0, entry.wave, entry.url)
}

#[derive(Serialize)]
pub(super) struct EntryDocument<'a> {
    _id: String,
    run: RunId,
    order: i64,
    lease: Option<u32>,
    #[serde(flatten)]
    entry: &'a Entry,
}

impl<'a> EntryDocument<'a> {
    pub fn new(new: &'a NewEntry, Lease { run, holder }: Lease, order: i64) -> Self {
        let NewEntry { entry, leased } = new;
        Self { _id: entry_id(run, entry), run, order, lease: leased.then_some(holder), entry }
    }
}

/// The parts of a visit that grow with its page.
pub(super) struct Content {
    pub anchors: Option<Anchors>,
    pub links: Links,
    pub records: Vec<Value>,
    pub notes: Option<Vec<Note>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct VisitDocument {
    _id: String,
    url: String,
    from: Option<String>,
    status: Option<u16>,
    last_checked: DateTime,
    verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    redirects: Vec<Redirect>,
    depth: u32,
    source: Source,
    #[serde(skip_serializing_if = "Option::is_none")]
    change: Option<Change>,
    run: RunId,
    stamp: i64,
    role: Role,
    on_site: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    provisional: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    repeated: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    regression: bool,
    reading: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    signals: Option<Binary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sketch: Option<Binary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    edition: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    probed: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    etag: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_modified: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    anchors: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    links: Option<Binary>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    records: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    notes: Option<Vec<Note>>,
    /// Names the content in the overflow collection, in place of the four fields above.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overflow: Option<String>,
}

/// The name of each field that a [`VisitDocument`] can have.
pub(super) fn get_visit_keys() -> &'static [&'static str] {
    static KEYS: LazyLock<&[&str]> = LazyLock::new(|| {
        let mut keys = &[][..];
        VisitDocument::deserialize(KeyRecorder(&mut keys)).ok();
        keys
    });
    &KEYS
}

/// Records the field names of the struct that is deserialized from it, and then fails.
struct KeyRecorder<'a>(&'a mut &'static [&'static str]);

impl<'de> Deserializer<'de> for KeyRecorder<'_> {
    type Error = de::value::Error;

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        *self.0 = keys;
        self.deserialize_any(visitor)
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
        Err(de::Error::custom("it has no values"))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

/// Leaves out the large fields that a scan does not want.
pub(super) fn projection(scan: Scan) -> Document {
    match scan {
        Scan::Anchors => doc! { "links": 0, "records": 0, "notes": 0 },
        Scan::Links => doc! { "anchors": 0, "records": 0, "notes": 0 },
        Scan::Records => doc! { "anchors": 0, "links": 0 },
        Scan::Bare | Scan::Faults | Scan::Provisional | Scan::LeftBehind => {
            doc! { "anchors": 0, "links": 0, "records": 0, "notes": 0, "overflow": 0 }
        }
    }
}

pub(super) fn binary(bytes: &[u8]) -> Binary {
    Binary { subtype: BinarySubtype::Generic, bytes: bytes.into() }
}

impl VisitDocument {
    /// The visit with its content, or with only the name that the content overflowed to.
    pub fn encode(visit: &Visit, overflow: Option<String>) -> bson::error::Result<RawDocumentBuf> {
        let Outcome { status, redirects, problem } = visit.outcome.clone();
        let inline = overflow.is_none().then_some(visit);
        bson::serialize_to_raw_document_buf(&Self {
            _id: visit.url.clone(),
            url: visit.url.clone(),
            from: visit.from.clone(),
            status,
            last_checked: DateTime::from_millis(visit.last_checked.as_millisecond()),
            verdict: visit.outcome.verdict(),
            reason: visit.outcome.reason(),
            message: problem.map(|problem| problem.message),
            redirects,
            depth: visit.depth,
            source: visit.source,
            run: visit.run,
            stamp: visit.stamp(),
            role: visit.role,
            on_site: visit.on_site,
            provisional: visit.provisional,
            reading: visit.reading.map(u64::cast_signed),
            repeated: visit.is_repeated,
            regression: visit.is_regression,
            signals: visit.signals.map(|signals| binary(&pack_value(&signals))),
            sketch: visit.sketch.as_ref().map(|sketch| binary(&pack_value(sketch))),
            edition: visit.edition.map(u64::cast_signed),
            change: visit.change,
            probed: visit.probed.map(u64::cast_signed),
            etag: visit.validators.etag.clone(),
            last_modified: visit.validators.last_modified.clone(),
            anchors: inline.and_then(|visit| Some(visit.anchors.as_ref()?.packed().into())),
            links: inline.map(|visit| binary(visit.links.packed())),
            records: inline.map(|visit| visit.records.clone()).unwrap_or_default(),
            notes: inline.and_then(|visit| visit.notes.clone()),
            overflow,
        })
    }

    pub fn into_visit(self, overflowed: Option<Content>) -> Visit {
        let Content { anchors, links, records, notes } = overflowed.unwrap_or_else(|| Content {
            anchors: self.anchors.map(Anchors::from_packed),
            links: self.links.map(|links| Links::from_packed(links.bytes)).unwrap_or_default(),
            records: self.records,
            notes: self.notes,
        });
        let verdict = self.verdict;
        let problem = self.reason.zip(self.message).map(|(reason, message)| Problem {
            verdict,
            reason,
            message,
        });
        Visit {
            url: self.url,
            from: self.from,
            depth: self.depth,
            last_checked: Timestamp::from_millisecond(self.last_checked.timestamp_millis())
                .unwrap_or_default(),
            outcome: Outcome { status: self.status, redirects: self.redirects, problem },
            source: self.source,
            records,
            notes,
            run: self.run,
            is_first: false,
            role: self.role,
            on_site: self.on_site,
            provisional: self.provisional,
            reading: self.reading.map(i64::cast_unsigned),
            is_repeated: self.repeated,
            is_regression: self.regression,
            signals: self.signals.and_then(|signals| unpack_value(&signals.bytes)),
            sketch: self.sketch.and_then(|sketch| unpack_value(&sketch.bytes)),
            edition: self.edition.map(i64::cast_unsigned),
            change: self.change,
            probed: self.probed.map(i64::cast_unsigned),
            validators: Validators { etag: self.etag, last_modified: self.last_modified },
            anchors,
            links,
        }
    }
}
