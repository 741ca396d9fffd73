//! The engine: claim, visit, admit links, record.
//!
//! A [`Traverser`] joins a run for a `shift`, and sets a `worker` to it. For each entry that the
//! worker holds, `plan` decides and `visit` acts, in a task of its own. The `frontier` turns what
//! was found into new entries, as far as its `scope` admits them. What is left of a run is its
//! [`RunContext`], from which `finalize` publishes and closes it.

mod builder;
mod change;
mod context;
mod event;
mod frontier;
mod grace;
mod identity;
mod naming;
mod plan;
mod recheck;
mod scope;
mod settings;
mod shift;
mod sitemap_probe;
mod skipped;
mod soft404;
mod start;
mod stock;
mod visit;
mod worker;

use std::fmt;
use std::sync::Arc;

use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use jiff::SignedDuration;
use url::Url;

use crate::capture::{Browser, CaptureError};
use crate::fetch::{FetchError, Fetcher, Folder, get_credential_origins};
use crate::gather;
use crate::inspect::Chain;
use crate::queue::{Begin, Move, QueueError, Terms};
use crate::store::{Backend, CrawlName, InvalidName, Scan, Store, StoreError, Visit};
pub use builder::TraverserBuilder;
pub(crate) use context::RunContext;
use event::Subscribers;
pub use event::{Event, Summary};
pub(crate) use grace::{Grace, Step};
use identity::compute_identity;
pub(crate) use naming::find_crawl_name;
use scope::Scope;
use settings::compute_scope_digest;
pub use settings::{Preset, Settings};
pub use start::parse_start_url;

/// Why a traverser could not be built or run. A link that fails is a result, and none of these.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it all")]
pub enum Error {
    #[error("`{url}` is not a start URL: {cause}")]
    StartUrl { url: String, cause: String },
    #[error("{0}")]
    Setting(&'static str),
    #[error(transparent)]
    Name(#[from] InvalidName),
    #[error(transparent)]
    Fetch(#[from] FetchError),
    #[error(transparent)]
    Browser(#[from] CaptureError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Queue(QueueError),
    #[error("it was stopped before its results were ready")]
    Cancelled,
}

impl From<QueueError> for Error {
    fn from(error: QueueError) -> Self {
        match error {
            QueueError::Store(error) => Self::Store(error),
            other => Self::Queue(other),
        }
    }
}

/// Crawls a site. Clones are cheap, and are the same traverser.
#[derive(Clone)]
pub struct Traverser(Arc<Config>);

/// All that a traverser was built with.
struct Config {
    preset: Preset,
    starts: Vec<Url>,
    /// What answers in place of the site.
    folder: Option<Folder>,
    settings: Settings,
    store: Store,
    name: CrawlName,
    chain: Chain,
    /// For rendering, for pictures, or for both.
    browser: Option<Browser>,
    takes_pictures: bool,
    subscribers: Subscribers,
    grace: Grace,
    /// A digest of all here that bears on what a visit holds.
    reading: u64,
}

impl Config {
    fn backend(&self) -> &dyn Backend {
        self.store.backend()
    }

    fn scope(&self, moves: &[Move]) -> Scope {
        let Settings { scope, fetch, .. } = &self.settings;
        Scope::new(scope, fetch, &self.starts, moves, self.folder.clone())
    }

    fn has_credentials(&self) -> bool {
        !get_credential_origins(&self.settings.fetch, &self.starts).is_empty()
    }
}

/// What an inspector emitted.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Record {
    /// The page that it was emitted for.
    pub page: String,
    /// The record itself.
    pub value: serde_json::Value,
}

impl Record {
    /// The record and its page as one object, as an export has them.
    pub fn with_page(self) -> serde_json::Value {
        gather::with_page(self.value, &self.page).into()
    }
}

impl Traverser {
    /// A builder with the defaults of [`Preset::Crawl`].
    pub fn builder(start_urls: impl IntoIterator<Item = impl AsRef<str>>) -> TraverserBuilder {
        TraverserBuilder::new(Preset::Crawl, start_urls)
    }

    /// The crawl's name in its store.
    pub fn name(&self) -> &CrawlName {
        &self.0.name
    }

    /// The store that holds the crawl.
    pub fn store(&self) -> &Store {
        &self.0.store
    }

    /// The settings that it was built with.
    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    /// Works on a run until it ends or is cancelled. `None` if `terms` give no run.
    pub(crate) async fn work_on_run(&self, terms: &Terms) -> Result<Option<RunContext>, Error> {
        shift::work(self, terms).await
    }

    /// Whether `terms` give a run now. It costs one read of the store.
    pub(crate) async fn has_work(&self, terms: &Terms) -> Result<bool, Error> {
        let query = terms.have_work(&self.0.store, &self.0.name);
        Ok(self.grace().token().run_until_cancelled(query).await.transpose()?.unwrap_or(false))
    }

    /// Stops [`start`](Self::start) and the like within two seconds, now and from now on.
    pub fn cancel(&self) {
        self.grace().token().cancel();
    }

    pub(crate) fn emit(&self, event: Event<'_>) {
        self.0.subscribers.emit(event);
    }

    /// Fails if the settings allow no request. Each run makes its own, and reads the cookie file anew.
    pub(crate) async fn fetcher(&self) -> Result<Fetcher, FetchError> {
        match self.folder() {
            Some(folder) => Fetcher::for_folder(&self.0.settings.fetch, folder),
            None => Fetcher::new(&self.0.settings.fetch, &self.0.starts).await,
        }
    }

    pub(crate) fn folder(&self) -> Option<&Folder> {
        self.0.folder.as_ref()
    }

    /// The address of what it crawls.
    pub(crate) fn site(&self) -> &Url {
        self.folder().map_or(&self.0.starts[0], Folder::base_url)
    }

    pub(crate) fn starts(&self) -> &[Url] {
        &self.0.starts
    }

    /// Whether its requests to the site carry cookies, a password or a token.
    pub(crate) fn has_credentials(&self) -> bool {
        self.0.has_credentials()
    }

    pub(crate) fn grace(&self) -> &Grace {
        &self.0.grace
    }

    /// Drops this crawl's collections and nothing else, and returns their names. It refuses while
    /// a worker is at the crawl; [`Store::reset`] can force it.
    pub async fn remove_collections(&self) -> Result<Vec<String>, Error> {
        Ok(self.0.store.reset(&self.0.name, false).await?)
    }

    /// A run's visits, whichever worker made them, in no particular order.
    pub fn visits(
        &self,
        run: &Summary,
    ) -> impl Stream<Item = Result<Visit, Error>> + Send + Unpin + use<'_> {
        self.0.backend().scan(&self.0.name, run.id, Scan::Records).err_into()
    }

    /// Every record that is stored for the crawl's pages, as it was emitted. [`Store::export`] gives
    /// them with each event once.
    pub fn records(&self) -> impl Stream<Item = Result<Record, Error>> + Send + Unpin + '_ {
        let Config { store, name, .. } = &*self.0;
        let scan = move |floor| store.backend().scan(name, floor, Scan::Records);
        let visits = stream::once(store.floor(name))
            .map_ok(move |floor| stream::iter(floor.map(scan)).flatten())
            .try_flatten();
        let records = visits.map_ok(|visit| {
            stream::iter(
                visit
                    .records
                    .into_iter()
                    .map(move |value| Ok(Record { page: visit.url.clone(), value })),
            )
        });
        Box::pin(records.err_into::<Error>().try_flatten())
    }

    pub(crate) fn terms(&self, begin: Begin) -> Terms {
        let Config { preset, starts, folder, settings, chain, .. } = &*self.0;
        let mut readers = chain.names();
        readers.extend(settings.render.then(|| "render".into()));
        readers.extend(folder.iter().map(|folder| format!("folder {}", folder.base_url())));
        // Credentials make the rule for actions strict, which a queue filled without them has not met.
        readers.extend(self.has_credentials().then(|| "credentials".into()));
        let resume_within = match preset {
            // Files change between two commands, and are quickly read again.
            _ if folder.is_some() => SignedDuration::ZERO,
            // An audit speaks of the site as it is, so half of it cannot be from last week.
            Preset::Audit => SignedDuration::from_hours(24),
            Preset::Crawl => SignedDuration::MAX,
        };
        Terms {
            scope: compute_scope_digest(&settings.scope, *preset, starts, readers),
            limits: format!("{:?} {:?}", settings.max_total_links, settings.max_queue_size),
            start: self.site().to_string(),
            inspectors: chain.names(),
            identity: Some(format!("{:016x}", compute_identity(&settings.fetch))),
            resume_within,
            fresh: false,
            begin,
        }
    }
}

impl fmt::Debug for Traverser {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Traverser");
        fields
            .field("name", &self.0.name)
            .field("settings", &self.0.settings)
            .finish_non_exhaustive()
    }
}
