//! The inspector for CSS selectors.

mod matcher;
mod metered;

use async_trait::async_trait;
use regex::Regex;
use scraper::{ElementRef, Html};
use serde_json::{Map, Value};
use url::Url;

use super::{InspectError, Inspector, Page};
use crate::extract::dom::{Budget, LimitError, absolute, base_url, one_line, visible_text};
use crate::store::MAX_RECORD_SIZE;
use matcher::{Matcher, Selector};

/// A page may take `BASE_STEPS`, and for each selector `STEPS_PER_NODE` for each of its nodes and
/// `STEPS_PER_BYTE` for each of its bytes.
const BASE_STEPS: usize = 16_000_000;
const STEPS_PER_NODE: usize = 32;
const STEPS_PER_BYTE: usize = 2;

/// Emits what CSS selectors find: one record for a page, or one for each item on it.
///
/// ```
/// let talks = webtraverser::Select::default()
///     .on_pages("/programme")?
///     .for_each("li.talk")?
///     .field("name", "h3")?
///     .field("startDate", "time@datetime")?;
/// # Ok::<(), webtraverser::InvalidSelect>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Select {
    pages: Option<Regex>,
    item: Option<Selector>,
    fields: Vec<Field>,
    /// All of that as it was written.
    written: Vec<String>,
}

#[derive(Clone, Debug)]
struct Field {
    name: String,
    /// `None` for the item itself.
    selector: Option<Selector>,
    attribute: Option<String>,
}

/// A part of a [`Select`] that cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it all")]
pub enum InvalidSelect {
    #[error("`{0}` is not a CSS selector that is supported")]
    Selector(String),
    #[error(transparent)]
    Pattern(#[from] regex::Error),
    #[error("`{0}` cannot name a field: each needs a name of its own, and `page` is taken")]
    Name(String),
}

impl Select {
    /// Looks only at pages whose URL matches this regular expression.
    pub fn on_pages(mut self, pattern: &str) -> Result<Self, InvalidSelect> {
        self.written.push(format!("on {pattern}"));
        Ok(Self { pages: Some(pattern.parse()?), ..self })
    }

    /// Makes a record of each element that matches, with the fields looked for inside it.
    pub fn for_each(mut self, css: &str) -> Result<Self, InvalidSelect> {
        self.written.push(format!("each {css}"));
        Ok(Self { item: Some(selector(css)?), ..self })
    }

    /// Adds a field: the text of what `css` matches, or with `@name` at its end that attribute.
    /// With no selector before that, it is the item's own.
    ///
    /// Its value is null, a string, or a list of them where several match. `href` and `src` are made absolute.
    pub fn field(mut self, name: &str, css: &str) -> Result<Self, InvalidSelect> {
        if ["", "page"].contains(&name) || self.fields.iter().any(|field| field.name == name) {
            return Err(InvalidSelect::Name(name.into()));
        }
        self.written.push(format!("{name}={css}"));
        let is_name = |text: &str| {
            !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c))
        };
        let (css, attribute) = match css.trim().rsplit_once('@') {
            Some((css, attribute)) if is_name(attribute) && !css.ends_with('\\') => {
                (css, Some(attribute.to_ascii_lowercase()))
            }
            _ => (css, None),
        };
        let is_own = css.trim().is_empty() && (attribute.is_some() || self.item.is_some());
        let selector = (!is_own).then(|| selector(css)).transpose()?;
        self.fields.push(Field { name: name.into(), selector, attribute });
        Ok(self)
    }
}

fn selector(css: &str) -> Result<Selector, InvalidSelect> {
    Selector::parse(css).ok_or_else(|| InvalidSelect::Selector(css.into()))
}

/// Builds the records of one page.
struct RecordBuilder<'a> {
    base: Url,
    steps: &'a Budget,
    matcher: Matcher<'a>,
}

impl RecordBuilder<'_> {
    fn find_items<'t>(
        &mut self,
        dom: &'t Html,
        selector: Option<&Selector>,
    ) -> Result<Vec<ElementRef<'t>>, LimitError> {
        let root = dom.root_element();
        let Some(selector) = selector else { return Ok(vec![root]) };
        let mut items = self.matcher.find_matches(selector, root)?;
        if self.matcher.is_match(selector, root)? {
            items.insert(0, root);
        }
        Ok(items)
    }

    fn build_record(
        &mut self,
        fields: &[Field],
        item: ElementRef<'_>,
    ) -> Result<Map<String, Value>, LimitError> {
        let (mut record, mut min_size) = (Map::with_capacity(fields.len()), 0);
        for field in fields {
            let mut values = Vec::new();
            for element in self.find_field_elements(field, item)? {
                let Some(value) = self.read_value(field, element)? else { continue };
                // In JSON it has quotes and a separator.
                min_size += value.len() + 3;
                if min_size > MAX_RECORD_SIZE {
                    return Err(LimitError::RecordSize);
                }
                values.push(Value::from(value));
            }
            let value =
                if values.len() > 1 { values.into() } else { values.pop().unwrap_or_default() };
            record.insert(field.name.clone(), value);
        }
        Ok(record)
    }

    fn find_field_elements<'t>(
        &mut self,
        field: &Field,
        item: ElementRef<'t>,
    ) -> Result<Vec<ElementRef<'t>>, LimitError> {
        let Some(selector) = &field.selector else { return Ok(vec![item]) };
        let mut elements = self.matcher.find_matches(selector, item)?;
        // A selector may mean the item itself, as `a@href` does where each item is a link.
        if elements.is_empty() && self.matcher.is_match(selector, item)? {
            elements.push(item);
        }
        Ok(elements)
    }

    fn read_value(
        &self,
        field: &Field,
        element: ElementRef<'_>,
    ) -> Result<Option<String>, LimitError> {
        let Some(name) = field.attribute.as_deref() else {
            return Ok(Some(one_line(&visible_text(element, self.steps)?)));
        };
        let Some(value) = element.attr(name) else { return Ok(None) };
        self.steps.charge(value.len())?;
        if !matches!(name, "href" | "src") {
            return Ok(Some(value.trim().into()));
        }
        self.steps.charge(self.base.as_str().len())?;
        Ok(Some(absolute(&self.base, value)))
    }
}

#[async_trait]
impl Inspector for Select {
    async fn inspect(&self, page: &Page) -> Result<(), InspectError> {
        if !page.is_success()
            || self.pages.as_ref().is_some_and(|pages| !pages.is_match(page.url().as_str()))
        {
            return Ok(());
        }
        let dom = page.try_dom()?;
        let steps_per_selector =
            STEPS_PER_NODE * dom.tree.values().len() + STEPS_PER_BYTE * page.html().len();
        let limit = steps_per_selector.saturating_mul(self.fields.len() + 1);
        let steps = &Budget::with_steps("matching the selectors", limit.saturating_add(BASE_STEPS));
        let mut builder =
            RecordBuilder { base: base_url(&dom, page.url()), steps, matcher: Matcher::new(steps) };
        for item in builder.find_items(&dom, self.item.as_ref())? {
            let record = builder.build_record(&self.fields, item)?;
            if !record.values().all(Value::is_null) {
                page.add_record(record.into())?;
            }
        }
        Ok(())
    }

    fn name(&self) -> String {
        format!("select {}", self.written.join(", "))
    }

    fn fingerprint(&self) -> String {
        format!("select {:?}", self.written)
    }

    fn records_stand(&self) -> bool {
        true
    }
}
