//! A page's items as one graph: where its events are, and what their properties lead to.
//!
//! Any number of events may refer to one large item, so each look-up is charged to a budget of
//! steps. Once that is exceeded, look-ups find nothing, and the caller must check it.

use foldhash::HashMap;
use serde_json::{Map, Value};
use url::Url;

use super::text;
use super::vocabulary::{event_type, local_name};
use crate::extract::dom::{Budget, absolute};
use crate::link::is_http;

/// The most descriptions of one `@id` that are read together.
const MAX_DESCRIPTIONS: usize = 8;

/// The steps for each property or value that a look-up passes, besides one for each byte of text.
const LOOKUP_STEPS: usize = 4;

/// The steps for resolving a reference, besides one for each byte of it and of the base URL.
const RESOLVE_STEPS: usize = 64;

/// The properties by which an event is one of the dates of what holds it.
const PARTS: [&str; 3] = ["subEvent", "subEvents", "hasCourseInstance"];

pub(super) struct Graph<'a> {
    base: &'a Url,
    steps: &'a Budget,
    by_id: HashMap<String, Vec<Described<'a>>>,
    /// What holds a part, by the part's `@id`.
    holders: HashMap<String, Described<'a>>,
    /// Each event, with the item and the property under which it stands.
    events: Vec<(Described<'a>, Option<(Described<'a>, &'a str)>)>,
}

/// One description of an item.
#[derive(Clone, Copy)]
struct Described<'a> {
    properties: &'a Map<String, Value>,
    /// In JSON, text may still have HTML's entities and tags.
    is_json: bool,
}

/// An item, with all that the page says under its `@id`.
#[derive(Clone)]
pub(super) struct Item<'a> {
    graph: &'a Graph<'a>,
    descriptions: Vec<Described<'a>>,
}

/// One value of a property.
#[derive(Clone, Copy)]
pub(super) struct Property<'a> {
    graph: &'a Graph<'a>,
    value: &'a Value,
    is_json: bool,
}

pub(super) struct Event<'a> {
    pub kind: &'static str,
    pub item: Item<'a>,
    /// The series or course of which it is a date.
    pub whole: Option<Item<'a>>,
    /// What it stands in, if that is its series or an entry of a list: their link is its own too.
    pub holder: Option<Item<'a>>,
    /// It is only named as another's series, or has dates of its own, and so needs no start.
    pub is_heading: bool,
}

impl<'a> Graph<'a> {
    /// The first `from_json` items are JSON-LD's.
    pub fn new(items: &'a [Value], from_json: usize, base: &'a Url, steps: &'a Budget) -> Self {
        let mut graph = Self {
            base,
            steps,
            by_id: HashMap::default(),
            holders: HashMap::default(),
            events: Vec::new(),
        };
        for (index, item) in items.iter().enumerate() {
            graph.add(item, index < from_json, None);
        }
        graph
    }

    fn add(&mut self, value: &'a Value, is_json: bool, holder: Option<(Described<'a>, &'a str)>) {
        for value in each(value) {
            let Value::Object(properties) = value else {
                if value.is_array() {
                    self.add(value, is_json, holder);
                }
                continue;
            };
            let described = Described { properties, is_json };
            if let Some(id) = self.id(described) {
                if let Some((holder, _)) = holder.filter(|(_, property)| PARTS.contains(property)) {
                    self.holders.insert(id.clone(), holder);
                }
                let known = self.by_id.entry(id).or_default();
                known.extend(
                    (properties.len() > 1 && known.len() < MAX_DESCRIPTIONS).then_some(described),
                );
            }
            if described.event_type().is_some() {
                self.events.push((described, holder));
            }
            for (name, value) in properties.iter().filter(|(name, _)| *name != "@context") {
                self.add(value, is_json, Some((described, local_name(name))));
            }
        }
    }

    fn id(&self, described: Described<'_>) -> Option<String> {
        self.resolve(
            self.get_property(described, "@id").or(self.get_property(described, "id"))?.as_str()?,
        )
    }

    fn resolve(&self, id: &str) -> Option<String> {
        self.charge_reference(id)?;
        // Blank nodes are the page's own.
        Some(if id.starts_with("_:") { id.into() } else { absolute(self.base, id) })
    }

    fn charge_reference(&self, reference: &str) -> Option<()> {
        self.steps.charge(RESOLVE_STEPS + reference.len() + self.base.as_str().len()).ok()
    }

    /// The property `name`, in any letter case and with or without schema.org's prefix.
    fn get_property<'v>(&self, described: Described<'v>, name: &str) -> Option<&'v Value> {
        self.steps.charge(LOOKUP_STEPS).ok()?;
        let loosely = || {
            let properties = described.properties.iter();
            properties
                .take_while(|(key, _)| self.steps.charge(1 + key.len() / LOOKUP_STEPS).is_ok())
                .find(|(key, _)| local_name(key).eq_ignore_ascii_case(name))
        };
        described.properties.get(name).or_else(|| Some(loosely()?.1))
    }

    fn item(&'a self, own: Option<Described<'a>>, id: Option<String>) -> Item<'a> {
        // Templates give one `@id` to every date of a series, and even to every event.
        let has_start =
            |described: Described<'_>| self.get_property(described, "startDate").is_some();
        let is_same = |other: &Described<'_>| !(own.is_some_and(has_start) && has_start(*other));
        let others =
            id.and_then(|id| self.by_id.get(&id)).into_iter().flatten().copied().filter(is_same);
        Item { graph: self, descriptions: own.into_iter().chain(others).collect() }
    }

    pub fn events(&'a self) -> impl Iterator<Item = Event<'a>> {
        let whole_of = |described| self.item(Some(described), self.id(described));
        self.events.iter().filter_map(move |&(described, holder)| {
            let held_by =
                |properties: &[&str]| holder.filter(|(_, property)| properties.contains(property));
            let item = whole_of(described);
            // A production's span is no event beside its own nights.
            let name = item.line("name");
            let is_own_date = |part: Item<'_>| {
                part.first("startDate").is_some()
                    && part.line("name").is_none_or(|own| Some(own) == name)
            };
            let parts: Vec<_> = PARTS.iter().flat_map(|part| item.all(part)).collect();
            if parts.iter().filter_map(|part| part.item()).any(is_own_date) {
                return None;
            }
            let holder = held_by(&PARTS)
                .map(|(holder, _)| holder)
                .or_else(|| self.holders.get(&self.id(described)?).copied());
            Some(Event {
                kind: described.event_type()?,
                whole: holder.map(whole_of).or_else(|| item.first("superEvent")?.item()),
                holder: holder.or(held_by(&["item"]).map(|(entry, _)| entry)).map(whole_of),
                is_heading: held_by(&["superEvent"]).is_some() || !parts.is_empty(),
                item,
            })
        })
    }
}

impl<'a> Described<'a> {
    fn event_type(self) -> Option<&'static str> {
        let types = each(self.properties.get("@type").or(self.properties.get("type"))?);
        // The longest name is the most exact.
        types.filter_map(Value::as_str).filter_map(event_type).max_by_key(|name| name.len())
    }
}

impl<'a> Item<'a> {
    /// A property's values, from the first description that has any.
    pub fn all(&self, name: &str) -> Vec<Property<'a>> {
        let values = |described: &Described<'a>| {
            let (graph, is_json) = (self.graph, described.is_json);
            let given = each(graph.get_property(*described, name)?)
                .take_while(|value| {
                    graph.steps.charge(LOOKUP_STEPS + value.as_str().map_or(0, str::len)).is_ok()
                })
                .filter(|value| {
                    !value.is_null() && value.as_str().is_none_or(|text| !text.trim().is_empty())
                });
            Some(given.map(|value| Property { graph, value, is_json }).collect::<Vec<_>>())
        };
        self.descriptions
            .iter()
            .filter_map(values)
            .find(|values| !values.is_empty())
            .unwrap_or_default()
    }

    pub fn first(&self, name: &str) -> Option<Property<'a>> {
        self.all(name).first().copied()
    }

    pub fn line(&self, name: &str) -> Option<String> {
        self.all(name).into_iter().find_map(Property::line)
    }

    pub fn url(&self, name: &str) -> Option<Url> {
        self.all(name).into_iter().find_map(Property::url)
    }

    /// As the page has it.
    pub fn original(&self) -> Option<&'a Map<String, Value>> {
        self.descriptions.first().map(|described| described.properties)
    }
}

impl<'a> Property<'a> {
    /// The item that it is, or that it refers to.
    pub fn item(self) -> Option<Item<'a>> {
        let Self { graph, value, is_json } = self;
        let item = match value {
            Value::Object(properties) if !properties.contains_key("@value") => {
                let described = Described { properties, is_json };
                graph.item(Some(described), graph.id(described))
            }
            Value::String(id) => graph.item(None, graph.resolve(id)),
            _ => return None,
        };
        (!item.descriptions.is_empty()).then_some(item)
    }

    /// Its text or number as it was written, or the `@id` that it names.
    pub fn raw(self) -> Option<String> {
        match ["@value", "@id"].iter().find_map(|key| self.value.get(key)).unwrap_or(self.value) {
            Value::String(text) => {
                self.graph.steps.charge(text.len()).ok().map(|()| text.trim().into())
            }
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        }
    }

    /// Its text on one line. Of an item, that is its name.
    pub fn line(self) -> Option<String> {
        let named = self.value.get("@value").is_none() && self.value.is_object();
        let plain = if named { self.item()?.first("name")? } else { self };
        let steps = self.graph.steps;
        steps
            .defer_error(text::line(&plain.raw()?, plain.is_json, steps))
            .filter(|line| !line.is_empty())
    }

    pub fn paragraphs(self) -> Option<String> {
        let steps = self.graph.steps;
        steps
            .defer_error(text::paragraphs(&self.raw()?, self.is_json, steps))
            .filter(|text| !text.is_empty())
    }

    /// The web address that it is, or that its item has.
    pub fn url(self) -> Option<Url> {
        let item = if self.value.is_object() { self.item() } else { None };
        let of_item = item.and_then(|item| item.first("contentUrl").or(item.first("url")));
        let link = of_item.unwrap_or(self);
        let written = link.raw()?;
        let written = if link.is_json { written.replace("&amp;", "&") } else { written };
        self.graph.charge_reference(&written)?;
        self.graph.base.join(&written).ok().filter(is_http)
    }
}

/// A value, or each in a list of them.
fn each(value: &Value) -> std::slice::Iter<'_, Value> {
    match ["@list", "@set"].iter().find_map(|key| value.get(key)).unwrap_or(value) {
        Value::Array(values) => values.iter(),
        single => std::slice::from_ref(single).iter(),
    }
}
