//! `webtraverser folio`.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use clap::builder::FalseyValueParser;
use clap::{Args, value_parser};
use webtraverser::folio::{self, FolioError, PASSWORD_VARIABLE, Properties, Settings};

use super::Exit;
use super::connections::Network;
use super::console::Console;
use super::folio_log::{Journal, Level};
use super::options::Verbosity;
use super::signals::cancel_on_signal;

#[derive(Args)]
pub struct Folio {
    /// The properties file
    #[arg(long = "config", short = 'c', value_name = "FILE")]
    properties: PathBuf,
    /// The offset of the first record
    #[arg(long, short, value_name = "N", default_value_t = 0)]
    start_offset: u32,
    /// The offset of the first record to leave out; 0 is none
    #[arg(long, short, value_name = "N", default_value_t = 0)]
    end_offset: u32,
    /// Take the ids in instance_ids.json, in place of a new search
    #[arg(long, short = 'i', value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    #[arg(value_parser = FalseyValueParser::new(), hide_possible_values = true)]
    reuse_instance_ids: Option<bool>,
    /// Where the result files go [default: the current folder]
    #[arg(long, value_name = "FOLDER")]
    output_dir: Option<PathBuf>,
    /// Also list the working links that have moved or are insecure
    #[arg(long)]
    include_moved: bool,
    /// Begin anew even if the last run is unfinished
    #[arg(long)]
    fresh: bool,
    /// Requests at once, to all hosts together [default: 128]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    parallel: Option<u16>,
    #[command(flatten)]
    verbosity: Verbosity,
    #[command(flatten)]
    network: Network,
}

impl Folio {
    pub async fn run(self) -> Result<Exit> {
        let in_file = || format!("in the properties file {}", self.properties.display());
        let Properties { mut settings, log_file, remarks, .. } =
            self.read_properties().with_context(in_file)?;
        self.apply(&mut settings)?;
        let journal = Arc::new(Journal::open(log_file.as_deref(), Console::new(&self.verbosity))?);
        remarks.iter().for_each(|remark| journal.say(Level::Warning, remark));
        let ended = report(&settings, &journal).await;
        ended.inspect_err(|error| journal.log(Level::Error, format_args!("{error:#}")))
    }

    fn read_properties(&self) -> Result<Properties> {
        let mut bytes = Vec::new();
        // Enough for a file that is too large to be known as that.
        File::open(&self.properties)?.take(2 << 20).read_to_end(&mut bytes)?;
        let password =
            std::env::var(PASSWORD_VARIABLE).ok().filter(|password| !password.is_empty());
        Ok(Properties::parse(&bytes, password)?)
    }

    fn apply(&self, settings: &mut Settings) -> Result<()> {
        settings.start = self.start_offset.into();
        settings.end = Some(self.end_offset.into()).filter(|&end| end > 0);
        settings.reuse_instance_ids = self.reuse_instance_ids.unwrap_or(false);
        settings.output_dir = self.output_dir.clone().unwrap_or_default();
        (settings.include_moved, settings.fresh) = (self.include_moved, self.fresh);
        let fetch = &mut settings.fetch;
        fetch.max_concurrent = self.parallel.map_or(fetch.max_concurrent, usize::from);
        self.network.apply(fetch)
    }
}

async fn report(settings: &Settings, journal: &Arc<Journal>) -> Result<Exit> {
    let observer = journal.clone();
    let ended = folio::run(settings, move |event| observer.show(event), &cancel_on_signal()?).await;
    journal.console.end_progress();
    let tally = match ended {
        Err(FolioError::Cancelled) => {
            journal.say(Level::Warning, "Interrupted. Run the same command again to go on.");
            return Ok(Exit::Interrupted);
        }
        ended => ended?,
    };
    tally.to_string().lines().for_each(|line| journal.say(Level::Info, line));
    if tally.tested == 0 {
        bail!("there was no URL to test");
    } else if tally.answered == 0 && tally.broken == 0 {
        bail!("no server has answered, so nothing was checked; the log or -v says why");
    }
    Ok(if tally.broken > 0 { Exit::BrokenLinks } else { Exit::Fine })
}
