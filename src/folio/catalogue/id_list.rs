//! The instances whose MARC has a link, found by FOLIO's search or kept from an earlier one.
//!
//! A million ids pass through files and a scratch table, and are never all in memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use encoding_rs::Encoding;
use rusqlite::Connection;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Value, json};
use xxhash_rust::xxh3::Xxh3;

use super::client::{Attempt, Client};
use super::records::is_id;
use super::reply::Fault;
use crate::folio::batch::replace;
use crate::folio::scratch::scratch;
use crate::folio::{Event, FolioError, Observer, Result, Settings};

/// A row's number is its place in the list, from 1.
const SCHEMA: &str = "CREATE TABLE ids (id TEXT NOT NULL UNIQUE)";

pub(super) struct IdList {
    table: Connection,
    pub digest: u64,
}

impl IdList {
    pub async fn get(
        client: &mut Client,
        settings: &Settings,
        may_reuse: bool,
        tell: &Observer,
    ) -> Result<Self> {
        let path = &settings.id_file;
        let is_reused = may_reuse && path.exists() && is_of_this_catalogue(settings);
        if !is_reused {
            tell(Event::Searching);
            search(client, settings).await?;
        }
        let (table, mut digest, mut count) = (scratch(SCHEMA)?, Xxh3::new(), 0);
        let file = open_utf8_file(path).map_err(FolioError::file(path))?;
        let read = each_id(file, |id| {
            digest.update(id.as_bytes());
            count +=
                table.prepare_cached("INSERT OR IGNORE INTO ids VALUES (?)")?.execute([id])? as u64;
            Ok(())
        })?;
        let unusable = |cause| io::Error::other(format!("it is no JSON array of ids: {cause}"));
        read.map_err(unusable).map_err(FolioError::file(path))?;
        if is_reused {
            tell(Event::ReusingIds { path, count });
        }
        Ok(Self { table, digest: digest.digest() })
    }

    pub fn range(&mut self, first: u64, limit: u64) -> Result<Vec<String>> {
        let mut query = self
            .table
            .prepare_cached("SELECT id FROM ids WHERE rowid > ? ORDER BY rowid LIMIT ?")?;
        let bounds = [first, limit].map(|bound| bound.try_into().unwrap_or(i64::MAX));
        Ok(query.query_map(bounds, |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
    }
}

/// Opens `path` after its byte order mark, if it has one. Fails if that is not UTF-8's.
fn open_utf8_file(path: &Path) -> io::Result<impl Read + use<>> {
    let mut reader = BufReader::new(File::open(path)?);
    match Encoding::for_bom(reader.fill_buf()?) {
        Some((encoding, length)) if encoding == encoding_rs::UTF_8 => reader.consume(length),
        Some(_) => return Err(io::Error::other("it is UTF-16; save it as UTF-8")),
        None => {}
    }
    Ok(reader)
}

/// What a list was searched for. It stands beside the list, so that this stays a plain array.
fn source_of(settings: &Settings) -> (PathBuf, Value) {
    let source = json!({
        "okapi_url": settings.account.okapi_url,
        "tenant_id": settings.account.tenant_id,
        "exclude_subfield": settings.exclude_subfield,
    });
    (settings.id_file.with_extension("source.json"), source)
}

/// A list without a source is from another program, and is taken on trust.
fn is_of_this_catalogue(settings: &Settings) -> bool {
    let (path, source) = source_of(settings);
    !path.exists()
        || std::fs::read(path).is_ok_and(|json| serde_json::from_slice(&json).ok() == Some(source))
}

/// Writes the list, sorted, so that an offset means the same after the next search.
async fn search(client: &mut Client, settings: &Settings) -> Result<()> {
    // FOLIO may take an `and` for an `or`, so each condition has a search of its own.
    let linked = client.search('u', read_reply).await?;
    let excluded = match settings.exclude_subfield {
        Some(subfield) => client.search(subfield, read_reply).await?,
        None => scratch(SCHEMA)?,
    };
    let (path, (source_path, source)) = (&settings.id_file, source_of(settings));
    // The old list must not come to stand under the new source.
    if path.exists() && !is_of_this_catalogue(settings) {
        std::fs::remove_file(path).map_err(FolioError::file(path))?;
    }
    replace(&source_path, |out| {
        writeln!(out, "{source:#}").map_err(FolioError::file(&source_path))
    })?;
    replace(path, |out| {
        let mut write =
            |text: std::fmt::Arguments<'_>| out.write_fmt(text).map_err(FolioError::file(path));
        let (mut ids, mut separator) = (linked.prepare("SELECT id FROM ids ORDER BY id")?, "");
        let mut exclusion = excluded.prepare("SELECT 1 FROM ids WHERE id = ?")?;
        write(format_args!("["))?;
        for id in ids.query_map([], |row| row.get::<_, String>(0))? {
            let id = id?;
            if !exclusion.exists([&id])? {
                write(format_args!("{}\n\"{id}\"", std::mem::replace(&mut separator, ",")))?;
            }
        }
        write(format_args!("\n]\n"))
    })
}

fn read_reply(reply: &File) -> Result<Attempt<Connection>> {
    let table = scratch(SCHEMA)?;
    let read = each_id(reply, |id| {
        table.prepare_cached("INSERT OR IGNORE INTO ids VALUES (?)")?.execute([id])?;
        Ok(())
    })?;
    Ok(read.map(|()| table).map_err(Fault::incomplete))
}

/// Gives each id of an array, or of a search's reply. The inner error says that the text is neither.
fn each_id(
    json: impl Read,
    mut take: impl FnMut(&str) -> Result<()>,
) -> Result<serde_json::Result<()>> {
    let (mut json, mut taken) =
        (serde_json::Deserializer::from_reader(BufReader::new(json)), Ok(()));
    let mut take = |id: &str| {
        if taken.is_ok() {
            taken = take(id);
        }
    };
    let read = Ids(&mut take).deserialize(&mut json).and_then(|_| json.end());
    taken.map(|()| read)
}

/// Its value is the number of ids.
struct Ids<'a>(&'a mut dyn FnMut(&str));

impl<'de> DeserializeSeed<'de> for Ids<'_> {
    type Value = u64;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> std::result::Result<u64, D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Ids<'_> {
    type Value = u64;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("a list of ids")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut ids: A) -> std::result::Result<u64, A::Error> {
        let mut count = 0;
        while let Some(id) = ids.next_element::<String>()? {
            if !is_id(&id) {
                return Err(de::Error::custom("an id has only letters, digits and `-`"));
            }
            self.0(&id);
            count += 1;
        }
        Ok(count)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut reply: A) -> std::result::Result<u64, A::Error> {
        let (mut count, mut total) = (None, None);
        while let Some(key) = reply.next_key::<String>()? {
            match key.as_str() {
                "records" => count = Some(reply.next_value_seed(Ids(self.0))?),
                "totalCount" => total = Some(reply.next_value()?),
                _ => drop(reply.next_value::<Value>()?),
            }
        }
        count
            .filter(|_| count == total)
            .ok_or(de::Error::custom("`records` has not `totalCount` ids"))
    }
}
