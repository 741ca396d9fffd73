//! `webtraverser audit`.

use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use webtraverser::report::{audit_changes, audit_coverage};
use webtraverser::{Ending, FailOn, Report};

use super::console::Console;
use super::options::Run;
use super::outlets::Outlets;
use super::runs::Runs;
use super::site::{BaseUrl, Site};
use super::start::check_start_argument;
use super::unreported::UnreportedLinks;
use super::{Exit, harvest, ignore};

#[derive(Args)]
pub struct Audit {
    /// The site's start page or sitemap, where no scheme means https; or the folder of a built site
    #[arg(value_name = "URL|FOLDER")]
    site: String,
    #[command(flatten)]
    base: BaseUrl,
    /// Which findings make the exit status 1 [default: broken]
    #[arg(long, value_name = "WHAT")]
    fail_on: Option<FailOn>,
    #[command(flatten)]
    options: Run,
}

impl Audit {
    /// `unreported` gets the file that the caller must clear when it exits with the audit's status.
    pub async fn run(self, unreported: &mut Option<UnreportedLinks>) -> Result<Exit> {
        let presentation = &self.options.common.presentation;
        let outlets = Outlets::of(presentation)?;
        let site = Site::of(&self.site, self.base.base_url.as_ref())?;
        if let Site::Web(url) = &site {
            check_start_argument(&self.site, url).await?;
        }
        let console = Console::without_progress(&presentation.verbosity);
        if self.base.base_url.is_some() && matches!(site, Site::Web(_)) {
            console.say("--base-url is for a folder, and is not used.");
        }
        let ignored = ignore::patterns(site.url(), &console)?;
        let builder = site.auditor().configure(|settings| settings.scope.exclude = ignored);
        let (runs, builder) = Runs::new(&self.options, outlets.first().clone(), builder).await?;
        let conclude = async |mut ending: Ending| {
            let mut report = ending.report().await?;
            if self.fail_on == Some(FailOn::New) && runs.timetable.is_none() {
                let extension = format!("{}.unreported", ending.traverser().name());
                let path = self.options.common.store.folder_for_files()?.with_extension(extension);
                unreported.insert(UnreportedLinks(path)).merge_with(&mut report)?;
            }
            self.conclude(&runs, &outlets, ending, report.into()).await
        };
        runs.each(builder, conclude).await
    }

    async fn conclude(
        &self,
        runs: &Runs,
        outlets: &Outlets,
        ending: Ending,
        report: Arc<Report>,
    ) -> Result<Exit> {
        let wanted = outlets.filtered(|outlet| match ending.summary() {
            // Stopping a schedule does not take away its last whole report.
            run if run.is_interrupted() => {
                runs.timetable.is_none() || !outlet.destination.is_file()
            }
            // For a person, the error about the start URL says all that the report would.
            run => !outlet.is_read_here() || run.unreached().is_none(),
        });
        let written = report.clone();
        let write = async move { wanted.write(&written) };
        let summary = runs.publish_results(ending, write, Some(&report)).await?;

        let fails = report.fails(self.fail_on.unwrap_or_default());
        let exit = runs.early_exit(&summary)?.unwrap_or(if fails {
            Exit::BrokenLinks
        } else {
            Exit::Fine
        });
        summary.harvest.iter().for_each(|harvest| harvest::tell_notes(harvest, &runs.console));
        if !outlets.is_read_here() {
            runs.console.say(format_args!(
                "{} {}",
                audit_changes(&report),
                audit_coverage(&report.summary)
            ));
        }
        runs.check_health(&summary).map(|()| exit)
    }
}
