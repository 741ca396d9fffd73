//! From FOLIO's records to their links. No I/O, and no field is taken for granted.

use serde_json::Value;

use super::Read;
use crate::folio::Skip;

#[derive(Debug, PartialEq)]
pub(in crate::folio) struct Record {
    /// Its instance's.
    pub hrid: String,
    pub urls: Vec<String>,
}

/// For a record of source record storage.
pub(super) fn of_marc(record: &Value, excluding: Option<char>) -> Read {
    if record["deleted"] == true {
        return Err(Skip::Deleted);
    }
    let content = &record["parsedRecord"]["content"];
    let embedded: Option<Value> = content.as_str().and_then(|json| serde_json::from_str(json).ok());
    let fields = embedded.as_ref().unwrap_or(content)["fields"].as_array().ok_or(Skip::Unparsed)?;
    if record["additionalInfo"]["suppressDiscovery"] == true {
        return Err(Skip::Suppressed);
    }
    let subfields = || fields.iter().flat_map(|field| elements(&field["856"]["subfields"]));
    let urls = urls(subfields().map(|subfield| &subfield["u"]))?;
    let excluding = excluding.map(String::from);
    if excluding.is_some_and(|code| subfields().any(|subfield| subfield.get(&code).is_some())) {
        return Err(Skip::Excluded);
    }
    Ok(Record { hrid: get_marc_hrid(record)?, urls })
}

pub(super) fn get_marc_hrid(record: &Value) -> Result<String, Skip> {
    hrid(&record["externalIdsHolder"]["instanceHrid"])
}

pub(super) fn of_instance(instance: &Value) -> Read {
    let urls = links_of(instance)?;
    Ok(Record { hrid: hrid(&instance["hrid"])?, urls })
}

/// For an instance, a holdings record or an item.
pub(super) fn links_of(record: &Value) -> Result<Vec<String>, Skip> {
    check_shown(record)?;
    urls(elements(&record["electronicAccess"]).map(|access| &access["uri"]))
}

pub(super) fn check_shown(record: &Value) -> Result<(), Skip> {
    match (record["deleted"] == true, record["discoverySuppress"] == true) {
        (true, _) => Err(Skip::Deleted),
        (_, true) => Err(Skip::Suppressed),
        _ => Ok(()),
    }
}

pub(super) fn hrid(value: &Value) -> Result<String, Skip> {
    text(value).ok_or(Skip::NoHrid)
}

/// Whether it can stand in a query as it is. FOLIO's ids are UUIDs.
pub(super) fn is_id(text: &str) -> bool {
    (1..=64).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

fn urls<'a>(values: impl Iterator<Item = &'a Value>) -> Result<Vec<String>, Skip> {
    Some(Vec::from_iter(values.filter_map(text)))
        .filter(|urls| !urls.is_empty())
        .ok_or(Skip::NoLink)
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::trim).filter(|text| !text.is_empty()).map(String::from)
}

fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
