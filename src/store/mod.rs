//! Where crawls are kept: SQLite or MongoDB, behind the [`Backend`] trait.

mod archive;
mod backend;
mod draft;
mod jobs;
mod model;
mod mongo;
mod name;
mod packed;
mod patience;
mod sqlite;
#[cfg(test)]
mod suite;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use etcetera::BaseStrategy;

pub(crate) use archive::{Archive, Archived};
pub(crate) use backend::Backend;
pub use draft::Draft;
pub(crate) use jobs::{JobBackend, JobPage, StoredJob};
pub(crate) use model::{
    Batch, Count, Entry, Gathered, Lease, NewEntry, QueueSize, ResultKey, Role, RunId, Scan, State,
};
pub use model::{Change, Note, NoteKind, Source, Visit};
pub use name::{CrawlName, InvalidName};
pub(crate) use patience::Patience;

/// The version of what this release stores. It opens no later one.
pub(crate) const FORMAT: i64 = 2;

/// A turn that lies further ahead than this was taken before the clock was set back.
const CLOCK_SLACK: Duration = Duration::from_secs(10);

/// The most bytes of JSON in one record, so that it fits a MongoDB document.
pub(crate) const MAX_RECORD_SIZE: usize = 4 << 20;

pub(crate) type Result<T> = std::result::Result<T, StoreError>;

/// A store that cannot be opened, read or written. No message holds a password.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it all")]
pub enum StoreError {
    #[error("cannot open the store {place}: {cause}")]
    Open { place: String, cause: String },
    #[error(
        "{place} is in store format {found}, and this release reads only up to format {FORMAT}: upgrade webtraverser"
    )]
    NewerFormat { place: String, found: i64 },
    #[error(
        "the collection {0} holds another application's documents: choose another name for the crawl"
    )]
    NotOurs(String),
    #[error("the store holds a record that cannot be read: {0}")]
    Damaged(String),
    #[error("the store {path} failed: {cause}")]
    Sqlite { path: String, cause: String },
    #[error("the store {path} is damaged, or is no store: {cause}")]
    Corrupt { path: String, cause: String },
    #[error("the store {0} was deleted or moved while in use")]
    Moved(String),
    #[error("MongoDB failed: {0}")]
    Mongo(String),
    #[error(
        "MongoDB did not replicate a write to enough members in time ({0}): restart the members that are down, \
         or add w=1 to the URI to go on with the primary alone, or raise its wtimeoutMS"
    )]
    WriteTimeout(String),
    #[error("MongoDB is unavailable for the moment: {0}")]
    Unavailable(String),
    #[error("MongoDB was lost, and has not come back: {0}")]
    Lost(String),
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

/// A database that holds any number of crawls. Clones share one connection.
#[derive(Clone)]
pub struct Store {
    backend: Arc<dyn Backend>,
    /// The MongoDB client, if [`open`](Self::open) has created it.
    own_client: Option<mongodb::Client>,
}

impl Store {
    /// Opens a `mongodb://` or `mongodb+srv://` URI, or else the SQLite file at that path.
    pub async fn open(location: &str) -> Result<Self> {
        match location.split_once("://") {
            Some(("mongodb" | "mongodb+srv", _)) => {
                let database = mongo::connect(location).await?;
                Ok(Self { own_client: Some(database.client().clone()), ..Self::mongodb(database) })
            }
            Some((scheme, _)) => Err(not_a_store(format!("{scheme}://…"))),
            // A mistyped URI must not become a file, with the password in its name.
            None if looks_like_server(location) => Err(not_a_store("(a server's address)".into())),
            None => Self::sqlite(location).await,
        }
    }

    /// Opens a SQLite file, and creates it and its directory, for the owner alone, if they are missing.
    pub async fn sqlite(path: impl AsRef<Path>) -> Result<Self> {
        let backend = Arc::new(sqlite::Sqlite::open(path.as_ref().into()).await?);
        Ok(Self { backend, own_client: None })
    }

    /// Uses a database of a MongoDB client that you already have.
    pub fn mongodb(database: mongodb::Database) -> Self {
        Self { backend: Arc::new(mongo::Mongo::new(database)), own_client: None }
    }

    /// Shuts down the MongoDB client that [`open`](Self::open) has created, for all clones. Call it
    /// before the runtime ends. A client of your own is left as it is.
    pub async fn close(self) {
        if let Some(client) = self.own_client {
            mongo::shut_down(client).await;
        }
    }

    /// The SQLite file that is used when no store is given, in the user's state folder.
    pub fn default_path() -> Result<PathBuf> {
        let folders = etcetera::choose_base_strategy().map_err(|cause| StoreError::Open {
            place: "in the user's state folder".into(),
            cause: format!("{cause}; name a store"),
        })?;
        Ok(folders.state_dir().unwrap_or_else(|| folders.data_dir()).join("webtraverser/store.db"))
    }

    /// A MongoDB URI's scheme, hosts and database, which may be shown.
    pub fn without_secrets(uri: &str) -> String {
        mongo::without_secrets(uri)
    }

    /// The names of the crawls in this store, sorted.
    pub async fn crawls(&self) -> Result<Vec<CrawlName>> {
        self.backend.crawls().await
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        self.backend.as_ref()
    }
}

fn not_a_store(place: String) -> StoreError {
    let cause = "a store is a file's path, or a mongodb:// or mongodb+srv:// URI".into();
    StoreError::Open { place, cause }
}

fn looks_like_server(location: &str) -> bool {
    location.split_once(':').is_some_and(|(first, rest)| {
        let has_port = rest
            .rsplit(':')
            .next()
            .and_then(|rest| rest.split('/').next())
            .is_some_and(|port| port.parse::<u16>().is_ok());
        !first.contains('/') && (first.starts_with("mongodb") || rest.contains('@') || has_port)
    })
}

impl fmt::Debug for Store {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Store").finish_non_exhaustive()
    }
}
