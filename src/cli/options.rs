//! The options that several commands share. `config` derives each one's variable and config key.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::{Args, ValueHint, value_parser};
use webtraverser::regex::Regex;
use webtraverser::{
    CrawlName, FetchSettings, NoticeFormat, Notifier, OffSite, Settings, Timetable,
    TraverserBuilder, parse_duration,
};

use super::connections::{BrowserOptions, Connections};
use super::output::FormatName;
use super::store::StoreOption;

/// Options of every command that works on a crawl.
#[derive(Args)]
pub struct Common {
    #[command(flatten)]
    pub store: StoreOption,
    /// The crawl's name in the store [default: made from the command and the start URL]
    #[arg(long)]
    pub name: Option<CrawlName>,
    #[command(flatten)]
    pub presentation: Presentation,
}

#[derive(Args)]
pub struct ConfigFile {
    /// A config file [default: webtraverser.toml, if the current folder has one]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

/// Options of every command that has one result.
#[derive(Args)]
pub struct Presentation {
    #[command(flatten)]
    config: ConfigFile,
    /// How to write the results [default: by the output file's ending, else text, or jsonl for records]
    #[arg(long, short)]
    pub format: Option<FormatName>,
    /// Write the results to a file, which is replaced in one step at the end; `audit` and `report` take several
    #[arg(long, short, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub output: Vec<PathBuf>,
    #[command(flatten)]
    pub verbosity: Verbosity,
}

#[derive(Args)]
pub struct Verbosity {
    /// Print nothing but results and errors
    #[arg(long, short)]
    pub quiet: bool,
    /// Tell of each URL that is requested or left out, and list all referrers and notes
    #[arg(long, short)]
    pub verbose: bool,
}

/// Options of the commands that run a crawl.
#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    requests: Requests,
    #[command(flatten)]
    connections: Connections,
    #[command(flatten)]
    rendering: Rendering,
    #[command(flatten)]
    browser: BrowserOptions,
    #[command(flatten)]
    pub repeats: Repeats,
}

#[derive(Args)]
#[command(next_help_heading = "The browser")]
struct Rendering {
    /// Take links, anchors and records from each page after its scripts have run
    #[arg(long)]
    render: bool,
    /// Save each page's screenshot, text and rendered HTML in this folder
    #[arg(long, value_name = "FOLDER", value_hint = ValueHint::FilePath)]
    capture: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "What to visit")]
struct Scope {
    /// What to do with links to other hosts [default: check in an audit, skip in a crawl]
    #[arg(long, value_name = "WHAT")]
    off_site: Option<OffSite>,
    /// Request only URLs that match; may be repeated
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    include: Vec<Regex>,
    /// Never request URLs that match; may be repeated
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    exclude: Vec<Regex>,
    /// Request URLs that match even if they look as if they change state; may be repeated
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    allow_action: Vec<Regex>,
    /// Follow links only within the start URL's folder
    #[arg(long)]
    stay_under: bool,
    /// Go at most this many links away from the start URL
    #[arg(long, value_name = "N")]
    max_depth: Option<u32>,
    /// Request at most this many URLs in a run
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    max_links: Option<u64>,
    /// Keep at most this many URLs in the queue
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    max_queue: Option<u64>,
    /// Do not request what was ok this recently; 0 is off [default: 10m, but off for an audit's own site]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    recheck_after: Option<Duration>,
    /// Begin a new run even if the last one is unfinished
    #[arg(long)]
    fresh: bool,
    /// Take the site as it is, even if it seems to have collapsed or shows a login wall
    #[arg(long)]
    accept_degraded: bool,
    /// Remove the stored pages and records that lie outside this run's scope
    #[arg(long)]
    prune: bool,
    /// How often a waiting worker looks for a run to join [default: 5s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    poll: Option<Duration>,
}

#[derive(Args)]
#[command(next_help_heading = "How to request")]
struct Requests {
    /// Requests at once to the site [default: 6]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    concurrency: Option<u16>,
    /// The least time between two requests to one host
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    delay: Option<Duration>,
    /// Neither read nor obey robots.txt
    #[arg(long)]
    ignore_robots: bool,
}

#[derive(Args)]
#[command(next_help_heading = "When to run")]
pub struct Repeats {
    /// Stay until interrupted, and begin a run this often
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    every: Option<Duration>,
    /// Stay until interrupted, and begin a run at these times, such as '0 3 * * *'
    #[arg(long, value_name = "EXPRESSION")]
    cron: Option<String>,
    /// The time zone of --cron, such as Europe/Berlin [default: the system's]
    #[arg(long, value_name = "ZONE")]
    timezone: Option<String>,
    /// Post the summary and the changes to this URL, after each run that has any
    #[arg(long, value_name = "URL")]
    notify: Option<String>,
    /// The payload of --notify: json, slack, teams, google-chat or discord [default: by the URL]
    #[arg(long, value_name = "FORMAT")]
    notify_format: Option<NoticeFormat>,
}

impl Run {
    pub fn timeout(&self) -> Duration {
        self.connections.timeout()
    }

    /// An option that is not given leaves the preset's default.
    pub async fn apply(&self, builder: TraverserBuilder) -> Result<TraverserBuilder> {
        // Mistakes on the command line come to light before a store is made or waited for.
        let mut applied = Ok(());
        let mut builder = builder.configure(|settings| {
            self.scope.apply(settings);
            (settings.render, settings.browser) = (self.rendering.render, self.browser.settings());
            self.requests.apply(&mut settings.fetch);
            applied = self.connections.apply(&mut settings.fetch);
        });
        applied?;
        if self.rendering.render || self.rendering.capture.is_some() {
            self.browser.warn_if_sandbox_is_disabled();
        }
        if let Some(window) = self.scope.recheck_after {
            builder = builder.recheck_after(window);
        }
        if let Some(folder) = &self.rendering.capture {
            std::fs::create_dir_all(folder)
                .with_context(|| format!("cannot write to {}", folder.display()))?;
            builder = builder.capture(folder);
        }
        if let Some(name) = &self.common.name {
            builder = builder.name(name.as_str());
        }
        Ok(builder.store(self.common.store.open().await?))
    }
}

impl Scope {
    fn apply(&self, settings: &mut Settings) {
        settings.max_total_links = self.max_links;
        settings.max_queue_size = self.max_queue;
        settings.fresh = self.fresh;
        settings.accept_degraded = self.accept_degraded;
        settings.prune = self.prune;
        settings.interval = self.poll.unwrap_or(settings.interval);
        let scope = &mut settings.scope;
        scope.off_site = self.off_site.unwrap_or(scope.off_site);
        scope.include.clone_from(&self.include);
        scope.exclude.extend_from_slice(&self.exclude);
        scope.allow_actions.clone_from(&self.allow_action);
        scope.stay_under = self.stay_under;
        scope.max_depth = self.max_depth;
    }
}

impl Requests {
    fn apply(&self, fetch: &mut FetchSettings) {
        fetch.max_concurrent = self.concurrency.map_or(fetch.max_concurrent, usize::from);
        fetch.delay = self.delay.unwrap_or(fetch.delay);
        fetch.ignore_robots = self.ignore_robots;
    }
}

impl Repeats {
    pub fn timetable(&self) -> Result<Option<Timetable>> {
        Ok(match (self.every, &self.cron) {
            (Some(_), Some(_)) => bail!("give either --every or --cron, and not both"),
            (_, None) if self.timezone.is_some() => bail!("--timezone needs --cron"),
            (Some(period), None) => Some(Timetable::every(period).context("--every")?),
            (None, Some(cron)) => Some(Timetable::cron(cron, self.timezone.as_deref())?),
            (None, None) => None,
        })
    }

    pub fn notifier(&self) -> Result<Notifier> {
        let notifier = self.notify.as_deref().map_or(Ok(Notifier::default()), Notifier::new);
        Ok(self
            .notify_format
            .into_iter()
            .fold(notifier.context("--notify")?, Notifier::with_format))
    }
}
