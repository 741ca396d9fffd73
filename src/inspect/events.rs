//! The inspector for schema.org events.

use async_trait::async_trait;
use url::Url;

use super::{InspectError, Inspector, Page};
use crate::events;
use crate::extract::dom::LimitError;
use crate::store::NoteKind;

/// Emits a record for each schema.org Event in a page's JSON-LD, microdata or RDFa Lite.
///
/// Its `url` is followed like a link, if it is on the same host. One without a name
/// or a readable start is left out, with a [`Note`](crate::Note).
#[derive(Clone, Copy, Debug, Default)]
pub struct Events;

#[async_trait]
impl Inspector for Events {
    async fn inspect(&self, page: &Page) -> Result<(), InspectError> {
        if !page.is_success() || !events::may_have_events(page.html()) {
            return Ok(());
        }
        let found = events::read(&*page.try_dom()?, page.url(), page.html().len())?;
        found.warnings.iter().for_each(|warning| page.warn(warning));
        for (why, record) in found.left_out {
            page.note(NoteKind::LeftOut, &why, Some(record));
        }
        for record in found.records {
            // Where a script draws the list, only the markup leads to an event's own page.
            let own_page = record["url"].as_str().and_then(|url| Url::parse(url).ok());
            match page.add_record(record) {
                Err(error @ LimitError::RecordSize) => {
                    page.note(NoteKind::LeftOut, &error.to_string(), None);
                }
                result => result?,
            }
            if let Some(url) = own_page.filter(|url| url.host() == page.url().host()) {
                page.add_link(url.as_str()).ok();
            }
        }
        Ok(())
    }

    fn name(&self) -> String {
        "events".into()
    }

    fn fingerprint(&self) -> String {
        self.name()
    }

    fn records_stand(&self) -> bool {
        true
    }
}
