//! Inspectors, which run on each page: the user's own, and four that are built in.

mod captures;
mod chain;
mod events;
mod exec;
mod page;
mod select;

use async_trait::async_trait;

pub(crate) use captures::Captures;
pub(crate) use chain::Chain;
pub use events::Events;
pub use exec::Exec;
pub(crate) use page::{Captured, Effects, PageParts};
pub use page::{Dom, Page};
pub use select::{InvalidSelect, Select};

/// Any error that an inspector cares to return.
pub type InspectError = Box<dyn std::error::Error + Send + Sync>;

/// Looks at pages. A traverser runs its inspectors on each page in series, in the order added,
/// and on several pages at once.
///
/// An error or a panic becomes an [`Event::Error`](crate::Event::Error); the chain and the crawl go
/// on. The page keeps its last good records, and is inspected again in the next run.
/// An async closure is an inspector too: see
/// [`TraverserBuilder::inspect`](crate::TraverserBuilder::inspect).
///
/// ```
/// use webtraverser::{InspectError, Inspector, Page, async_trait};
///
/// struct NoIndex;
///
/// #[async_trait]
/// impl Inspector for NoIndex {
///     async fn inspect(&self, page: &Page) -> Result<(), InspectError> {
///         if page.headers().get("x-robots-tag").is_some_and(|tag| tag == "noindex") {
///             page.stop_chain();
///         }
///         Ok(())
///     }
/// }
/// ```
#[async_trait]
pub trait Inspector: Send + Sync + 'static {
    /// Looks at one page, and acts through its methods.
    async fn inspect(&self, page: &Page) -> Result<(), InspectError>;

    /// Names it in errors. Workers share a run, and resume one, only with inspectors of the same names.
    fn name(&self) -> String {
        std::any::type_name::<Self>().into()
    }

    /// Stands for what it does. When this changes, pages inside the last-check window are inspected
    /// again. The default changes with each build of the program, so override it if the inspector
    /// has settings, or if its results should outlast a build.
    fn fingerprint(&self) -> String {
        let program = std::env::current_exe().and_then(std::fs::metadata);
        format!("{} {:?}", self.name(), program.and_then(|program| program.modified()).ok())
    }

    /// Whether what it did with a page stands for as long as that page is unchanged. Say so only
    /// if it acts through the [`Page`] alone, and would do the same again.
    ///
    /// When every inspector of a chain says so, a page is downloaded only if it has changed.
    fn records_stand(&self) -> bool {
        false
    }
}
