//! `webtraverser report`.

use anyhow::{Result, bail, ensure};
use clap::Args;
use webtraverser::{CrawlName, Preset, Store};

use super::Exit;
use super::console::Console;
use super::lookup::{crawl_names, listed};
use super::options::Common;
use super::outlets::Outlets;
use super::site::{BaseUrl, Site};

#[derive(Args)]
pub struct Report {
    /// The audit's start URL, or its folder
    #[arg(value_name = "URL|FOLDER")]
    site: Option<String>,
    #[command(flatten)]
    base: BaseUrl,
    #[command(flatten)]
    options: Common,
}

impl Report {
    pub async fn run(self) -> Result<Exit> {
        let outlets = Outlets::of(&self.options.presentation)?;
        let site = self.site.as_ref().map(|text| Site::of(text, self.base.base_url.as_ref()));
        let store = self.options.store.open_existing().await?;
        let names =
            crawl_names(&self.options, site.transpose()?, &[Preset::Audit], store.as_ref()).await?;
        ensure!(!names.is_empty(), "give the audit's start URL, its folder, or its --name");
        let Some((report, last_run)) = latest(store.as_ref(), &names).await? else {
            bail!(
                "the store has no finished audit named {}; `status` lists what it has, and a folder needs the --base-url of its audit",
                listed(&names)
            );
        };
        if report.background.runs.last().is_some_and(|run| run.number < last_run) {
            let console = Console::without_progress(&self.options.presentation.verbosity);
            console.say(format_args!(
                "Run {last_run} is not finished, so this is an earlier one's report."
            ));
        }
        outlets.write(&report).map(|()| Exit::Fine)
    }
}

/// The most recent of these crawls' reports, and the number of that crawl's last run.
async fn latest(
    store: Option<&Store>,
    names: &[CrawlName],
) -> Result<Option<(webtraverser::Report, u64)>> {
    let Some(store) = store else { return Ok(None) };
    let mut found = Vec::new();
    for name in names {
        let last_run =
            store.status(name).await?.and_then(|status| Some(status.runs.first()?.number));
        found.extend(store.report(name).await?.zip(last_run));
    }
    Ok(found
        .into_iter()
        .max_by_key(|(report, _)| report.background.runs.last().map(|run| run.started)))
}
