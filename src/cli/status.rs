//! `webtraverser status`.

use anyhow::{Result, bail};
use clap::Args;
use webtraverser::report::write_status;

use super::Exit;
use super::lookup::{BOTH, crawl_names, listed};
use super::options::Common;
use super::output::Destination;
use super::site::Site;

#[derive(Args)]
pub struct Status {
    /// A start URL, for both its audit and its crawl [default: every crawl in the store]
    url: Option<String>,
    #[command(flatten)]
    options: Common,
}

impl Status {
    pub async fn run(self) -> Result<Exit> {
        let destination = Destination::of(&self.options.presentation)?;
        let format = destination.format()?;
        let site = self.url.as_ref().map(|text| Site::of(text, None)).transpose()?;
        let store = self.options.store.open_existing().await?;
        let named = crawl_names(&self.options, site, BOTH, store.as_ref()).await?;
        let mut crawls = Vec::new();
        if let Some(store) = store {
            for name in if named.is_empty() { store.crawls().await? } else { named.clone() } {
                crawls.extend(store.status(&name).await?);
            }
        }
        if crawls.is_empty() && !named.is_empty() {
            bail!("the store has no crawl named {}", listed(&named));
        }
        destination.write_all(|out| write_status(out, &crawls, format))?;
        Ok(Exit::Fine)
    }
}
