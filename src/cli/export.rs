//! `webtraverser export`, and the same for the end of a `crawl`.

use anyhow::{Context, Result};
use clap::Args;
use futures_util::{Stream, TryStreamExt};
use serde_json::Value;
use webtraverser::report::{RecordFormat, RecordList};
use webtraverser::{CrawlName, Preset, Store};

use super::Exit;
use super::console::Console;
use super::lookup::crawl_names;
use super::options::Common;
use super::output::{Destination, Reader};
use super::site::Site;

#[derive(Args)]
pub struct Export {
    /// The crawl's start URL
    url: Option<String>,
    #[command(flatten)]
    options: Common,
}

impl Export {
    pub async fn run(self) -> Result<Exit> {
        let destination = Destination::of(&self.options.presentation)?;
        destination.record_format()?;
        let site = self.url.as_ref().map(|text| Site::of(text, None)).transpose()?;
        let store = self.options.store.open_existing().await?;
        let mut names = crawl_names(&self.options, site, &[Preset::Crawl], store.as_ref()).await?;
        let name = names.pop().context("give the crawl's start URL, or its --name")?;
        let (store, console) = (
            store.with_context(|| unknown(&name))?,
            Console::new(&self.options.presentation.verbosity),
        );
        console.end_progress();
        if export(&store, &name, &destination, &console).await? == 0 {
            console.say("There are no records. They come from a crawl with --events, --select or --exec, when its run ends.");
        }
        Ok(Exit::Fine)
    }
}

fn unknown(name: &CrawlName) -> String {
    format!("the store has no crawl named {name}")
}

/// Writes a crawl's current records, and returns how many it has.
pub async fn export(
    store: &Store,
    name: &CrawlName,
    destination: &Destination,
    console: &Console,
) -> Result<u64> {
    let records = async || store.export(name).await?.with_context(|| unknown(name));
    let mut format = destination.record_format()?;
    if let RecordFormat::Csv(columns) = &mut format {
        let mut records = records().await?;
        while let Some(record) = records.try_next().await? {
            columns.add(&record);
        }
    }
    let (written, passed_over) = write(records().await?.err_into(), format, destination).await?;
    if passed_over > 0 {
        console.say(format_args!(
            "Not in the calendar, for lack of a name or an ISO 8601 startDate: {passed_over}."
        ));
    }
    Ok(written + passed_over)
}

pub async fn write(
    records: impl Stream<Item = Result<Value>>,
    format: RecordFormat,
    destination: &Destination,
) -> Result<(u64, u64)> {
    let (mut output, mut list) = (destination.open()?, RecordList::new(format));
    let mut records = std::pin::pin!(records);
    output.write(|out| list.begin(out))?;
    while let Some(record) = records.try_next().await?
        && output.write(|out| list.write(out, &record))? == Reader::Listening
    {}
    output.write(|out| list.finish(out))?;
    output.finish().map(|()| list.counts())
}
