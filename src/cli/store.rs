//! `--store`, and the store that it names.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use clap::{Args, ValueHint};
use webtraverser::{Error, Store};

use super::console::warn;

/// The MongoDB stores that were opened. The driver can panic if its last handle is dropped while the
/// runtime shuts down, so each is kept until it is closed.
static MONGODB_STORES: Mutex<Vec<Store>> = Mutex::new(Vec::new());

/// `error` is the command's. After a cancellation that has run out of time, nothing more is awaited.
pub async fn close_stores(error: Option<&anyhow::Error>) {
    if matches!(error.and_then(|error| error.downcast_ref()), Some(Error::Cancelled)) {
        return;
    }
    let stores =
        std::mem::take(&mut *MONGODB_STORES.lock().unwrap_or_else(PoisonError::into_inner));
    futures_util::future::join_all(stores.into_iter().map(Store::close)).await;
}

#[derive(Args)]
pub struct StoreOption {
    /// A SQLite file, or a mongodb:// URI [default: a file in your state folder]
    #[arg(long, value_name = "PATH|URI", value_hint = ValueHint::FilePath)]
    store: Option<String>,
}

impl StoreOption {
    /// One that belongs to this store alone, since the names of files go by its ids.
    pub fn folder_for_files(&self) -> Result<PathBuf> {
        Ok(match self.store.as_deref().map(|location| (location, location.split_once("://"))) {
            None => Store::default_path()?.with_extension("files"),
            Some((path, None)) => {
                PathBuf::from(format!("{}.files", path.strip_suffix(".db").unwrap_or(path)))
            }
            Some((uri, Some(_))) => {
                let place = Store::without_secrets(uri);
                let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '-' };
                let name = String::from_iter(place.chars().map(plain));
                // The database's name comes last, and a file's name has a limit.
                let name = &name[name.len().saturating_sub(200)..];
                Store::default_path()?.with_file_name(format!("{name}.files"))
            }
        })
    }

    pub async fn open(&self) -> Result<Store> {
        Ok(match &self.store {
            Some(location) => {
                let store = Store::open(location).await?;
                if location.contains("://") {
                    MONGODB_STORES
                        .lock()
                        .unwrap_or_else(PoisonError::into_inner)
                        .push(store.clone());
                }
                store
            }
            None => Store::sqlite(Store::default_path()?).await?,
        })
    }

    /// The store, unless that is a file which looking at it would only create.
    pub async fn open_existing(&self) -> Result<Option<Store>> {
        let exists = match &self.store {
            Some(location) => location.contains(':') || std::fs::exists(location)?,
            None => Store::default_path()?.exists(),
        };
        if let Some(location) = self.store.as_ref().filter(|_| !exists) {
            warn(format_args!("there is no store at {location}"));
        }
        Ok(if exists { Some(self.open().await?) } else { None })
    }
}
