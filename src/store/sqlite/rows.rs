//! Entries and visits to SQLite rows, and back.

use jiff::Timestamp;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Row, Statement, ToSql, params};
use serde::Serialize;
use serde::de::{DeserializeOwned, IntoDeserializer};

use super::schema::Tables;
use crate::link::{Anchors, Links, Outcome, Validators, digest};
use crate::store::packed::{pack_value, unpack_value};
use crate::store::{Count, Entry, Lease, NewEntry, RunId, Scan, Visit};

pub(super) const ENTRY_COLUMNS: &str =
    r#"url, host, "from", depth, wave, role, second_look, charset"#;

const SMALL_COLUMNS: &str = r#"url, "from", depth, last_checked, status, redirects, problem, source,
    run, role, on_site, provisional, reading, etag, last_modified, edition, change, probed"#;

/// The columns that format 2 has added.
const SIGNAL_COLUMNS: &str = "repeated, regression, signals, sketch";

/// The columns that [`visit`] reads, and where they are from. A large one that is not wanted is null.
pub(super) fn visit_source(tables: &Tables, scan: Option<Scan>) -> [String; 2] {
    let Tables { visited, contents, .. } = tables;
    let both = format!("{visited} CROSS JOIN {contents} ON visit = id");
    let (large, from) = match scan {
        None => ("anchors, records, links, notes", &both),
        Some(Scan::Anchors) => ("anchors, NULL, NULL, NULL", &both),
        Some(Scan::Records) => ("NULL, records, NULL, notes", &both),
        Some(Scan::Links) => ("NULL, NULL, links, NULL", &both),
        Some(Scan::Bare | Scan::Faults | Scan::Provisional | Scan::LeftBehind) => {
            ("NULL, NULL, NULL, NULL", visited)
        }
    };
    // Records are also read from a crawl that no run has migrated yet.
    let signals = if scan == Some(Scan::Records) { "0, 0, NULL, NULL" } else { SIGNAL_COLUMNS };
    [format!("{SMALL_COLUMNS}, {signals}, {large}"), from.clone()]
}

pub(super) fn insert_entry_sql(Tables { queue, .. }: &Tables) -> String {
    format!(
        "INSERT OR IGNORE INTO {queue} (run, lease, {ENTRY_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
    )
}

pub(super) fn insert_entry(
    statement: &mut Statement<'_>,
    lease: Lease,
    new: &NewEntry,
) -> rusqlite::Result<bool> {
    let Entry { url, host, from, depth, wave, role, second_look, charset } = &new.entry;
    let holder = new.leased.then_some(lease.holder);
    let values =
        params![lease.run, holder, url, host, from, depth, wave, Name(role), second_look, charset];
    Ok(statement.execute(values)? == 1)
}

pub(super) fn entry(row: &Row<'_>) -> rusqlite::Result<Entry> {
    let (url, host, from, depth, wave, Name(role), second_look, charset) = row.try_into()?;
    Ok(Entry { url, host, from, depth, wave, role, second_look, charset })
}

pub(super) fn upsert_visit_sql(Tables { visited, .. }: &Tables) -> String {
    let columns = format!("stamp, verdict, {SMALL_COLUMNS}, {SIGNAL_COLUMNS}");
    let names = || columns.split(',').map(str::trim);
    let values = names().map(|_| "?").collect::<Vec<_>>().join(", ");
    let changes =
        names().filter(|&name| name != "url").map(|name| format!("{name} = excluded.{name}"));
    let changes = changes.collect::<Vec<_>>().join(", ");
    format!(
        "INSERT INTO {visited} ({columns}) VALUES ({values})
         ON CONFLICT (url) DO UPDATE SET {changes} WHERE stamp < excluded.stamp"
    )
}

/// Returns whether it has taken the place of the stored one, if any.
pub(super) fn upsert_visit(statement: &mut Statement<'_>, visit: &Visit) -> rusqlite::Result<bool> {
    let Outcome { status, redirects, problem } = &visit.outcome;
    let changed = statement.execute(params![
        visit.stamp(),
        Name(visit.outcome.verdict()),
        visit.url,
        visit.from,
        visit.depth,
        visit.last_checked.as_millisecond(),
        status,
        (!redirects.is_empty()).then_some(Json(redirects)),
        problem.as_ref().map(Json),
        Name(visit.source),
        visit.run,
        Name(visit.role),
        visit.on_site,
        visit.provisional,
        visit.reading.map(u64::cast_signed),
        visit.validators.etag,
        visit.validators.last_modified,
        visit.edition.map(u64::cast_signed),
        visit.change.map(Name),
        visit.probed.map(u64::cast_signed),
        visit.is_repeated,
        visit.is_regression,
        visit.signals.as_ref().map(pack_value),
        visit.sketch.as_ref().map(pack_value),
    ])?;
    Ok(changed == 1)
}

pub(super) fn upsert_content_sql(Tables { visited, contents, .. }: &Tables) -> String {
    format!(
        "INSERT INTO {contents} VALUES ((SELECT id FROM {visited} WHERE url = ?1), ?2, ?3, ?4, ?5, ?6)
         ON CONFLICT DO UPDATE SET digest = ?2, notes = ?3, anchors = ?4, records = ?5, links = ?6
         WHERE digest != ?2"
    )
}

pub(super) fn upsert_content(statement: &mut Statement<'_>, visit: &Visit) -> rusqlite::Result<()> {
    let notes = visit.notes.as_ref().map(json).transpose()?;
    let records = (!visit.records.is_empty()).then(|| json(&visit.records)).transpose()?;
    let (anchors, links) = (visit.anchors.as_ref().map(Anchors::packed), visit.links.packed());
    let texts = [notes.as_deref(), anchors, records.as_deref()].map(Option::unwrap_or_default);
    let whole = texts.iter().fold(digest(links), |whole, text| whole.rotate_left(1) ^ digest(text));
    let values = params![visit.url, whole.cast_signed(), notes, anchors, records, links];
    statement.execute(values).map(drop)
}

pub(super) fn visit(row: &Row<'_>) -> rusqlite::Result<Visit> {
    Ok(Visit {
        url: row.get(0)?,
        from: row.get(1)?,
        depth: row.get(2)?,
        last_checked: Timestamp::from_millisecond(row.get(3)?).unwrap_or_default(),
        outcome: Outcome {
            status: row.get(4)?,
            redirects: json_or_default(row, 5)?,
            problem: json_or_default(row, 6)?,
        },
        source: row.get::<_, Name<_>>(7)?.0,
        run: RunId(row.get(8)?),
        is_first: false,
        role: row.get::<_, Name<_>>(9)?.0,
        on_site: row.get(10)?,
        provisional: row.get(11)?,
        reading: row.get::<_, Option<i64>>(12)?.map(i64::cast_unsigned),
        validators: Validators { etag: row.get(13)?, last_modified: row.get(14)? },
        edition: row.get::<_, Option<i64>>(15)?.map(i64::cast_unsigned),
        change: row.get::<_, Option<Name<_>>>(16)?.map(|name| name.0),
        probed: row.get::<_, Option<i64>>(17)?.map(i64::cast_unsigned),
        is_repeated: row.get(18)?,
        is_regression: row.get(19)?,
        signals: row.get_ref(20)?.as_blob_or_null()?.and_then(unpack_value),
        sketch: row.get_ref(21)?.as_blob_or_null()?.and_then(unpack_value),
        anchors: row.get::<_, Option<_>>(22)?.map(Anchors::from_packed),
        records: json_or_default(row, 23)?,
        links: row.get::<_, Option<_>>(24)?.map(Links::from_packed).unwrap_or_default(),
        notes: json_or_default(row, 25)?,
    })
}

/// The bytes of text and blobs in the first `column_count` columns of `row`.
pub(super) fn count_bytes(row: &Row<'_>, column_count: usize) -> usize {
    let get_length = |index| Some(row.get_ref(index).ok()?.as_bytes().ok()?.len());
    (0..column_count).filter_map(get_length).sum()
}

pub(super) fn count(row: &Row<'_>) -> rusqlite::Result<Count> {
    let (Name(verdict), Name(source), visits) = row.try_into()?;
    Ok(Count { verdict, source, visits: i64::cast_unsigned(visits) })
}

fn json_or_default<T: DeserializeOwned + Default>(
    row: &Row<'_>,
    index: usize,
) -> rusqlite::Result<T> {
    Ok(row.get::<_, Option<Json<T>>>(index)?.map(|json| json.0).unwrap_or_default())
}

impl ToSql for RunId {
    fn to_sql(&self, slot: Assign<'_>) -> rusqlite::Result<()> {
        self.0.to_sql(slot)
    }
}

/// A value stored as JSON text.
pub(super) struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, slot: Assign<'_>) -> rusqlite::Result<()> {
        json(&self.0)?.to_sql(slot)
    }
}

fn json(value: &impl Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value)
        .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

/// A variant of an enum, stored as the name that it has in JSON and in MongoDB.
struct Name<T>(T);

impl<T: Serialize> ToSql for Name<T> {
    fn to_sql(&self, slot: Assign<'_>) -> rusqlite::Result<()> {
        std::fmt::from_fn(|formatter| self.0.serialize(formatter)).to_string().to_sql(slot)
    }
}

impl<T: DeserializeOwned> FromSql for Name<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let name = value.as_str()?.into_deserializer();
        T::deserialize(name).map(Self).map_err(FromSqlError::other::<serde::de::value::Error>)
    }
}
