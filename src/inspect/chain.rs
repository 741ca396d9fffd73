//! Runs inspectors in series, and keeps their failures from the crawl.

use std::any::Any;
use std::panic::{AssertUnwindSafe, Location};

use async_trait::async_trait;
use futures_util::FutureExt;

use super::{Effects, InspectError, Inspector, Page, PageParts};
use crate::extract::dom::LimitError;
use crate::store::NoteKind;

#[derive(Default)]
pub(crate) struct Chain(Vec<Box<dyn Inspector>>);

impl Chain {
    pub fn push(&mut self, inspector: impl Inspector) {
        self.0.push(Box::new(inspector));
    }

    #[track_caller]
    pub fn push_closure<F, R>(&mut self, closure: F)
    where
        F: Fn(Page) -> R + Send + Sync + 'static,
        R: Future<Output = Result<(), InspectError>> + Send,
    {
        self.push(Closure(closure, Location::caller()));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn records_stand(&self) -> bool {
        self.0.iter().all(|inspector| inspector.records_stand())
    }

    pub fn names(&self) -> Vec<String> {
        self.0.iter().map(|inspector| inspector.name()).collect()
    }

    pub fn fingerprints(&self) -> Vec<String> {
        self.0.iter().map(|inspector| inspector.fingerprint()).collect()
    }

    /// Calls `on_error` with the name and the error of each inspector that fails, or refuses the page.
    pub async fn run(&self, parts: PageParts, on_error: impl Fn(&str, &InspectError)) -> Effects {
        let page = Page::new(parts);
        for inspector in &self.0 {
            let checkpoint = page.effects().create_checkpoint();
            let result =
                AssertUnwindSafe(async { inspector.inspect(&page).await }).catch_unwind().await;
            let error = result.unwrap_or_else(|panic| Err(describe(&*panic))).err();
            let exceeded_limit = page.effects().exceeded_limit.take();
            if let Some(error) = exceeded_limit.map(InspectError::from).or(error) {
                let name = inspector.name();
                if error.is::<LimitError>() {
                    page.effects().roll_back(checkpoint);
                    let message =
                        format!("{name}: refused, and any earlier records are kept: {error}");
                    page.note(NoteKind::Refused, &message, None);
                } else {
                    page.note(NoteKind::Error, &format!("{name}: {error}"), None);
                }
                on_error(&name, &error);
            }
            if page.effects().stop_chain {
                break;
            }
        }
        std::mem::take(&mut page.effects())
    }
}

fn describe(panic: &(dyn Any + Send)) -> InspectError {
    let text = panic
        .downcast_ref::<&str>()
        .copied()
        .or(panic.downcast_ref::<String>().map(String::as_str));
    format!("panicked: {}", text.unwrap_or("(no message)")).into()
}

/// A closure has no name, so it goes by the place where it was added.
struct Closure<F>(F, &'static Location<'static>);

#[async_trait]
impl<F, R> Inspector for Closure<F>
where
    F: Fn(Page) -> R + Send + Sync + 'static,
    R: Future<Output = Result<(), InspectError>> + Send,
{
    async fn inspect(&self, page: &Page) -> Result<(), InspectError> {
        self.0(page.clone()).await
    }

    fn name(&self) -> String {
        format!("{} at {}", std::any::type_name::<F>(), self.1)
    }
}
