//! Microdata and RDFa Lite, which are one idea under two sets of attributes, in the shape of JSON-LD.

use foldhash::{HashMap, HashSet};
use scraper::{ElementRef, Html};
use serde_json::{Map, Value};
use url::Url;

use super::vocabulary::local_name;
use crate::extract::dom::{Budget, LimitError, absolute, elements, visible_text};
use crate::json_size::{JSON_CONTAINER_SIZE, JSON_KEY_SIZE};

/// An item nested deeper than this is read as one of its own.
const MAX_NESTING: usize = 16;

/// The steps for looking at an element, besides one for each child and each byte of its attributes.
const ELEMENT_STEPS: usize = 32;

/// The bytes of memory that a property takes besides its text.
const PROPERTY_SIZE: usize = JSON_KEY_SIZE + size_of::<Value>();

/// On a link these mean its text, though by the letter they would mean its target.
const TEXT_PROPERTIES: [&str; 5] = ["name", "description", "location", "address", "organizer"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Syntax {
    Microdata,
    Rdfa,
}

struct Reader<'a> {
    syntax: Syntax,
    base: &'a Url,
    by_id: HashMap<&'a str, ElementRef<'a>>,
    /// RDFa's prefixes that stand for schema.org, with their colon.
    prefixes: HashSet<&'a str>,
    /// The items that are being read, the outermost first.
    open: Vec<ElementRef<'a>>,
    /// The addresses of the items that have been read.
    done: HashSet<*const scraper::node::Element>,
    steps: &'a Budget,
    memory: &'a Budget,
}

/// Every item that is no other's property.
pub(super) fn items(
    dom: &Html,
    syntax: Syntax,
    base: &Url,
    steps: &Budget,
    memory: &Budget,
) -> Result<Vec<Value>, LimitError> {
    let all = || elements(dom.root_element(), |_| true);
    let scopes: Vec<_> = all().filter(|&element| syntax.begins_item(element)).collect();
    if scopes.is_empty() {
        return Ok(Vec::new());
    }
    let mut by_id = HashMap::default();
    for (id, element) in all().filter_map(|element| Some((element.attr("id")?, element))) {
        by_id.entry(id).or_insert(element);
    }
    let words =
        || all().filter_map(|element| element.attr("prefix")).flat_map(str::split_whitespace);
    let declarations = words().zip(words().skip(1));
    let prefixes = declarations
        .filter(|(_, address)| local_name(address).is_empty())
        .map(|(prefix, _)| prefix)
        .collect();
    let mut reader = Reader {
        syntax,
        base,
        by_id,
        prefixes,
        open: Vec::new(),
        done: HashSet::default(),
        steps,
        memory,
    };
    let mut items = Vec::new();
    for scope in scopes {
        if !reader.done.contains(&std::ptr::from_ref(scope.value())) {
            items.push(reader.item(scope)?);
        }
    }
    Ok(items)
}

impl Syntax {
    fn begins_item(self, element: ElementRef<'_>) -> bool {
        let marks = match self {
            // Authors forget `itemscope`.
            Self::Microdata => &["itemscope", "itemtype"][..],
            Self::Rdfa => &["typeof", "resource", "about"],
        };
        marks.iter().any(|mark| element.attr(mark).is_some())
    }

    /// The attributes for an item's types, for its id, and for the names of a property.
    fn attributes(self) -> (&'static str, &'static [&'static str], &'static str) {
        match self {
            Self::Microdata => ("itemtype", &["itemid"], "itemprop"),
            Self::Rdfa => ("typeof", &["resource", "about", "href"], "property"),
        }
    }
}

impl<'a> Reader<'a> {
    fn item(&mut self, scope: ElementRef<'a>) -> Result<Value, LimitError> {
        let (syntax, (types, ids, properties)) = (self.syntax, self.syntax.attributes());
        self.charge_element(scope)?;
        self.memory.charge(PROPERTY_SIZE + JSON_CONTAINER_SIZE)?;
        let mut item = Map::new();
        for term in scope.attr(types).unwrap_or_default().split_whitespace() {
            let name = self.strip_prefix(term);
            self.memory.charge(PROPERTY_SIZE + name.len())?;
            add(&mut item, "@type", name.into());
        }
        if let Some(id) = ids.iter().find_map(|name| scope.attr(name)) {
            add(&mut item, "@id", self.resolve_link(id)?.into());
        }
        // A link that is itself the item, as a card in a list often is.
        let own_link = scope.attr("href").map(|href| self.resolve_link(href)).transpose()?;

        self.open.push(scope);
        self.done.insert(std::ptr::from_ref(scope.value()));
        let named =
            scope.attr("itemref").filter(|_| syntax == Syntax::Microdata).unwrap_or_default();
        let named: Vec<_> =
            named.split_whitespace().filter_map(|id| self.by_id.get(id).copied()).collect();
        for root in scope.child_elements().chain(named) {
            for element in elements(root, |element| !syntax.begins_item(element)) {
                self.charge_element(element)?;
                for term in element.attr(properties).unwrap_or_default().split_whitespace() {
                    let name = self.strip_prefix(term);
                    self.value(element, name)?
                        .into_iter()
                        .for_each(|value| add(&mut item, name, value));
                }
            }
        }
        self.open.pop();
        if let Some(link) = own_link {
            item.entry("url").or_insert(link.into());
        }
        Ok(item.into())
    }

    fn value(
        &mut self,
        element: ElementRef<'a>,
        property: &str,
    ) -> Result<Option<Value>, LimitError> {
        self.charge_element(element)?;
        if self.syntax.begins_item(element) {
            self.memory.charge(property.len())?;
            let may_nest = self.open.len() < MAX_NESTING
                && self.open.iter().all(|open| open.id() != element.id());
            return may_nest.then(|| self.item(element)).transpose();
        }
        let first_of = |names: &[&str]| names.iter().find_map(|name| element.attr(name));
        let link = first_of(&["href", "src", "data"]);
        let text = match (first_of(&["content", "datetime"]), link) {
            (Some(given), _) => given.into(),
            (None, Some(link))
                if !TEXT_PROPERTIES.contains(&property) || !element.has_children() =>
            {
                self.resolve_link(link)?
            }
            _ if matches!(element.value().name(), "data" | "meter") => {
                first_of(&["value"]).unwrap_or_default().into()
            }
            _ => visible_text(element, self.steps)?,
        };
        self.memory.charge(PROPERTY_SIZE + property.len() + text.len())?;
        Ok(Some(text.into()))
    }

    /// `term` without its prefix, if that stands for schema.org.
    fn strip_prefix(&self, term: &'a str) -> &'a str {
        let declared =
            term.split_inclusive(':').next().filter(|prefix| self.prefixes.contains(prefix));
        local_name(&term[declared.map_or(0, str::len)..])
    }

    fn resolve_link(&self, link: &str) -> Result<String, LimitError> {
        let url = absolute(self.base, link);
        self.memory.charge(PROPERTY_SIZE + url.len()).map(|()| url)
    }

    fn charge_element(&self, element: ElementRef<'_>) -> Result<(), LimitError> {
        let attribute_steps = element.value().attrs().map(|(_, value)| 1 + value.len());
        self.steps
            .charge(ELEMENT_STEPS + element.children().count() + attribute_steps.sum::<usize>())
    }
}

/// A property that is given again becomes a list.
fn add(item: &mut Map<String, Value>, name: &str, value: Value) {
    match item.get_mut(name) {
        Some(Value::Array(values)) => values.push(value),
        Some(first) => *first = vec![first.take(), value].into(),
        None => drop(item.insert(name.into(), value)),
    }
}
