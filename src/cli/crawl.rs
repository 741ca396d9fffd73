//! `webtraverser crawl`.

use anyhow::{Result, ensure};
use clap::Args;
use futures_util::future::OptionFuture;
use webtraverser::report::PageList;
use webtraverser::{Ending, Summary, Traverser, TraverserBuilder, parse_start_url};

use super::inspectors::Inspectors;
use super::listing::Listing;
use super::options::Run;
use super::output::Destination;
use super::runs::Runs;
use super::start::check_start_argument;
use super::{Exit, harvest};

#[derive(Args)]
pub struct Crawl {
    /// The start pages or sitemaps; without a scheme each means https
    #[arg(required = true, value_name = "URL")]
    urls: Vec<String>,
    /// Stay until interrupted, and work on each run that another process begins
    #[arg(long, conflicts_with_all = ["every", "cron", "notify"])]
    standby: bool,
    #[command(flatten)]
    options: Run,
    #[command(flatten)]
    pub inspectors: Inspectors,
}

impl Crawl {
    pub async fn run(self) -> Result<Exit> {
        let destination = Destination::of(&self.options.common.presentation)?;
        let gives_records = self.inspectors.any() && !self.standby;
        if gives_records {
            destination.record_format().map(drop)
        } else {
            destination.format().map(drop)
        }?;
        let starts =
            self.urls.iter().map(|url| parse_start_url(url)).collect::<Result<Vec<_>, _>>()?;
        for (argument, url) in self.urls.iter().zip(&starts) {
            check_start_argument(argument, url).await?;
        }
        let (runs, builder) =
            Runs::new(&self.options, destination, Traverser::builder(starts)).await?;
        let builder = self.inspectors.add_to(builder, self.options.timeout())?;
        if !gives_records {
            return self.list_pages(&runs, builder).await;
        }
        let conclude = async |ending| {
            let write = harvest::write(&runs, &ending);
            self.tell(&runs, &runs.publish_results(ending, write, None).await?)
        };
        runs.each(builder, conclude).await
    }

    async fn list_pages(&self, runs: &Runs, builder: TraverserBuilder) -> Result<Exit> {
        let listing = Listing::new(runs)?;
        let builder = builder.on_event(listing.subscriber());
        let exit = if self.standby {
            ensure!(
                listing.is_live(),
                "--standby never ends, so it writes only text or jsonl, to standard output"
            );
            builder.build().await?.interval().await.map(|()| Exit::Interrupted)?
        } else {
            runs.each(builder, async |ending| self.conclude(runs, &listing, ending).await).await?
        };
        runs.console.end_progress();
        listing.check()?;
        ensure!(
            !listing.is_abandoned(),
            "standard output was closed, so the crawl was stopped; run the same command again to go on"
        );
        Ok(exit)
    }

    async fn conclude(&self, runs: &Runs, listing: &Listing, ending: Ending) -> Result<Exit> {
        listing.check()?;
        if listing.is_abandoned() {
            return Ok(Exit::CouldNotRun);
        }
        let run = ending.summary();
        // When the run stops short, the last good file stays.
        let is_wanted = if run.is_interrupted() {
            !runs.destination.is_file()
        } else {
            run.has_results() || !runs.destination.is_file() && run.unreached().is_none()
        };
        let rest =
            is_wanted.then(|| listing.clone().complete(ending.traverser().clone(), run.clone()));
        let write = async { OptionFuture::from(rest).await.unwrap_or(Ok(())) };
        self.tell(runs, &runs.publish_results(ending, write, None).await?)
    }

    fn tell(&self, runs: &Runs, run: &Summary) -> Result<Exit> {
        let (exit, console) = (runs.early_exit(run)?, &runs.console);
        run.harvest.iter().for_each(|harvest| harvest::tell_notes(harvest, console));
        for trap in &run.traps {
            console.say(format_args!("warning: {}: {}", trap.cut_at, trap.message));
        }
        if run.tally.reused > 0 {
            console.say(format_args!(
                "Checked recently and not requested again: {}; --recheck-after 0 requests all.",
                run.tally.reused
            ));
        }
        if run.retained > 0 {
            console.say(format_args!(
                "Stored pages outside this run's scope, which keep their records: {}; --prune removes them.",
                run.retained
            ));
        }
        console.say(PageList::coverage(run));
        run.harvest
            .iter()
            .filter(|_| self.inspectors.any())
            .for_each(|harvest| harvest::tell_counts(harvest, self.inspectors.events, console));
        runs.check_health(run).map(|()| exit.unwrap_or(Exit::Fine))
    }
}
