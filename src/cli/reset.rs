//! `webtraverser reset`.

use anyhow::{Result, bail, ensure};
use clap::Args;
use webtraverser::report::write_dropped;
use webtraverser::{QueueError, StoreError};

use super::Exit;
use super::lookup::{BOTH, crawl_names};
use super::options::Common;
use super::output::Destination;
use super::site::Site;

#[derive(Args)]
pub struct Reset {
    /// A start URL, for both its audit and its crawl
    url: Option<String>,
    /// Drop it even while a worker is at it
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    options: Common,
}

impl Reset {
    pub async fn run(self) -> Result<Exit> {
        let destination = Destination::of(&self.options.presentation)?;
        let format = destination.format()?;
        let site = self.url.as_ref().map(|text| Site::of(text, None)).transpose()?;
        let store = self.options.store.open_existing().await?;
        let names = crawl_names(&self.options, site, BOTH, store.as_ref()).await?;
        ensure!(!names.is_empty(), "give the crawl's start URL, or its --name");
        let mut dropped = Vec::new();
        if let Some(store) = store {
            // A refusal of the second must not come after the first is gone.
            for name in &names {
                let status = match store.status(name).await {
                    Err(QueueError::Store(StoreError::Damaged(_))) if self.force => None,
                    status => status?.filter(|_| !self.force),
                };
                if let Some(worker) = status.and_then(|mut status| status.workers.pop()) {
                    bail!(
                        "{}; --force drops it all the same",
                        QueueError::InUse { name: name.clone(), worker }
                    );
                }
            }
            for name in &names {
                dropped.extend(store.reset(name, self.force).await?);
            }
        }
        destination.write_all(|out| write_dropped(out, &dropped, format))?;
        Ok(Exit::Fine)
    }
}
