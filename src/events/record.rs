//! The one record of an event, whatever its syntax was.

use serde_json::{Map, Value, json};
use url::Url;

use super::graph::{Event, Item, Property};
use super::vocabulary::local_name;
use super::{Events, Status, When};
use crate::link::shorten;

const ADDRESS_PARTS: [&str; 5] =
    ["streetAddress", "postalCode", "addressLocality", "addressRegion", "addressCountry"];

/// Adds an event to the page's, as a record or as one that is left out. Returns what it added.
pub(super) fn add<'a>(event: &Event<'_>, page: &Url, events: &'a mut Events) -> &'a Value {
    let Event { item, whole, holder, .. } = event;
    // A date of a series says only what is its own.
    let shared = |name: &str| {
        [Some(item), whole.as_ref()]
            .into_iter()
            .flatten()
            .map(|item| item.all(name))
            .find(|values| !values.is_empty())
            .unwrap_or_default()
    };
    let name = shared("name").into_iter().find_map(Property::line);
    let title = name
        .as_deref()
        .map_or("an event".into(), |name| format!("the event \"{}\"", shorten(name, 100)));
    let date = |property: &str| {
        let written = item.first(property).map(|date| date.raw().unwrap_or_default());
        let unreadable = |written: &str| {
            format!("{title} has a {property} that is not ISO 8601: \"{}\"", shorten(written, 100))
        };
        written.map(|written| When::parse(&written).ok_or_else(|| unreadable(&written))).transpose()
    };
    let (start, end) = (date("startDate"), date("endDate"));
    let url = item
        .url("url")
        .or_else(|| item.url("mainEntityOfPage"))
        .or_else(|| holder.as_ref()?.url("url"));
    let offers: Vec<_> = item.all("offers").into_iter().filter_map(offer).collect();
    // Only a record that is added is charged to the page's memory, and this one may be large.
    if event.is_heading && matches!(start, Ok(None)) {
        return &Value::Null;
    }

    let record = object([
        ("@type", json!(event.kind)),
        ("@id", json!(item.url("@id"))),
        ("name", json!(name)),
        ("startDate", json!(start.as_ref().ok())),
        ("endDate", json!(end.as_ref().ok())),
        ("previousStartDate", json!(date("previousStartDate").ok())),
        (
            "eventStatus",
            json!(
                shared("eventStatus")
                    .into_iter()
                    .find_map(Property::raw)
                    .map_or(Status::Scheduled, |term| Status::parse(&term))
            ),
        ),
        ("location", json!(location(shared("location")))),
        ("url", json!(url)),
        ("description", json!(shared("description").into_iter().find_map(Property::paragraphs))),
        ("organizer", json!(shared("organizer").into_iter().find_map(organizer))),
        ("offers", (!offers.is_empty()).then_some(offers).into()),
        ("image", json!(shared("image").into_iter().find_map(Property::url))),
        ("page", json!(page)),
        ("item", json!(item.original())),
    ]);
    let record = record.unwrap_or_default();
    let fault = match (name, start) {
        (_, Err(fault)) => fault,
        (_, Ok(None)) => format!("{title} has no startDate"),
        (None, Ok(Some(start))) => format!("{title} on {start} has no name"),
        (Some(_), Ok(Some(_))) => {
            events.warnings.extend(end.err());
            return events.records.push_mut(record);
        }
    };
    &events.left_out.push_mut((fault, record)).1
}

/// An object of the fields that have a value, if any has.
fn object<const N: usize>(fields: [(&str, Value); N]) -> Option<Value> {
    let fields = fields.into_iter().filter(|(_, value)| !value.is_null());
    let object: Map<_, _> = fields.map(|(name, value)| (name.to_owned(), value)).collect();
    (!object.is_empty()).then(|| object.into())
}

/// The first place on the ground, with the address on the web of one that is online.
fn location(values: Vec<Property<'_>>) -> Option<Value> {
    let is_online = |value: &Property<'_>| match value.item() {
        Some(item) => item
            .all("@type")
            .iter()
            .filter_map(|kind| kind.raw())
            .any(|kind| local_name(&kind) == "VirtualLocation"),
        None => value.raw().is_some_and(|text| text.starts_with("http") && text.contains("://")),
    };
    let (online, on_the_ground): (Vec<_>, Vec<_>) = values.into_iter().partition(is_online);
    let online_url = online.iter().find_map(|value| value.url());
    let first = on_the_ground.first().or(online.first())?;
    let Some(place) = first.item() else {
        return object([
            ("name", json!(on_the_ground.first().and_then(|text| text.line()))),
            ("url", json!(online_url)),
        ]);
    };
    let address = place.first("address").and_then(|address| {
        address.item().and_then(|item| postal_address(&item)).or(address.line())
    });
    let geo = place.first("geo").and_then(Property::item).unwrap_or(place.clone());
    let degrees = |name| json!(geo.line(name).and_then(|text| text.parse::<f64>().ok()));
    object([
        ("name", json!(place.line("name"))),
        ("address", json!(address.or_else(|| postal_address(&place)))),
        ("url", json!(online_url.or_else(|| place.url("url")))),
        ("latitude", degrees("latitude")),
        ("longitude", degrees("longitude")),
    ])
}

fn postal_address(item: &Item<'_>) -> Option<String> {
    let parts: Vec<_> = ADDRESS_PARTS.iter().filter_map(|part| item.line(part)).collect();
    (!parts.is_empty()).then(|| parts.join(", "))
}

fn organizer(value: Property<'_>) -> Option<Value> {
    match value.item() {
        Some(item) => object([("name", json!(item.line("name"))), ("url", json!(item.url("url")))]),
        None => object([("name", json!(value.line()))]),
    }
}

fn offer(value: Property<'_>) -> Option<Value> {
    let Some(item) = value.item() else {
        let is_link = value.raw()?.starts_with(['/', 'h']) && !value.raw()?.contains(' ');
        return object([if is_link {
            ("url", json!(value.url()))
        } else {
            ("name", json!(value.line()))
        }]);
    };
    let price = |name| match item.line(name) {
        Some(text) => text
            .parse::<f64>()
            .ok()
            .filter(|number| number.is_finite())
            .map_or(json!(text), |number| json!(number)),
        None => Value::Null,
    };
    object([
        ("name", json!(item.line("name"))),
        ("price", price("price")),
        ("lowPrice", price("lowPrice")),
        ("highPrice", price("highPrice")),
        ("priceCurrency", json!(item.line("priceCurrency"))),
        (
            "availability",
            json!(item.first("availability").and_then(Property::raw).as_deref().map(local_name)),
        ),
        ("url", json!(item.url("url"))),
    ])
}
