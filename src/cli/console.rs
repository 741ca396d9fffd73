//! Progress and messages, on standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use webtraverser::Event;
use webtraverser::jiff::tz::TimeZone;
use webtraverser::report::Printable;

use super::advice::way_out;
use super::options::Verbosity;

const TICK: Duration = Duration::from_millis(100);

/// Prints an error, with the way out where there is one.
pub fn print_error(error: &anyhow::Error) {
    let advice = way_out(error);
    writeln!(io::stderr(), "error: {}{advice}", Printable(format_args!("{error:#}"))).ok();
}

/// Tells of what is probably a slip, before there is a console.
pub fn warn(message: impl Display) {
    writeln!(io::stderr(), "warning: {}", Printable(message)).ok();
}

#[derive(Clone)]
pub struct Console {
    progress: ProgressBar,
    quiet: bool,
    pub verbose: bool,
}

impl Console {
    /// Live progress is shown only on a terminal.
    pub fn new(&Verbosity { quiet, verbose }: &Verbosity) -> Self {
        let mut progress = ProgressBar::hidden();
        if !quiet && io::stderr().is_terminal() {
            let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}")
                .expect("the template is valid");
            progress = ProgressBar::new_spinner().with_style(style).with_message("starting");
            progress = progress.with_finish(ProgressFinish::AndClear);
            progress.enable_steady_tick(TICK);
        }
        Self { progress, quiet, verbose }
    }

    pub fn without_progress(&Verbosity { quiet, verbose }: &Verbosity) -> Self {
        Self { progress: ProgressBar::hidden(), quiet, verbose }
    }

    pub fn say(&self, message: impl Display) {
        if !self.quiet {
            self.aside(|| writeln!(io::stderr(), "{}", Printable(message)).ok());
        }
    }

    /// Tells of an error that does not end the command.
    pub fn complain(&self, error: &anyhow::Error) {
        self.aside(|| print_error(error));
    }

    /// Takes the progress line off the terminal while `write` runs.
    pub fn aside<T>(&self, write: impl FnOnce() -> T) -> T {
        self.progress.suspend(write)
    }

    pub fn show_progress(&self, message: impl FnOnce() -> String) {
        if !self.progress.is_hidden() {
            self.progress.set_message(message());
        }
    }

    pub fn end_progress(&self) {
        self.progress.finish_and_clear();
    }

    pub fn subscriber(&self) -> impl Fn(Event<'_>) + use<> {
        let console = self.clone();
        move |event| console.show(event)
    }

    fn show(&self, event: Event<'_>) {
        match event {
            Event::Progress { phase, visited, queued } if !self.progress.is_hidden() => {
                // It is the next run of a schedule.
                if self.progress.is_finished() {
                    self.progress.reset();
                    self.progress.enable_steady_tick(TICK);
                }
                self.progress.set_message(format!(
                    "{phase}: {} visited, {} queued",
                    HumanCount(visited),
                    HumanCount(queued)
                ));
            }
            Event::Resumed { run, shared: true } => {
                self.say(format_args!("Joining the workers of run {run}."))
            }
            Event::Resumed { run, .. } => self
                .say(format_args!("Resuming run {run}, which is unfinished; --fresh starts anew.")),
            Event::CrawlDelay { url, delay } => self
                .say(format_args!("The robots.txt of {url} asks for {delay:?} between requests.")),
            Event::Waiting { until } => {
                self.end_progress();
                let time = until.to_zoned_datetime(TimeZone::system());
                self.say(format_args!("The next run is due at {}.", time.strftime("%F %T %Z")));
            }
            _ if !self.verbose => {}
            Event::Inspect { url, .. } => self.say(format_args!("request {url}")),
            Event::Error { url, inspector, error } => {
                self.say(format_args!("fail {url}: {inspector}: {error}"))
            }
            Event::AlreadyChecked(visit) => {
                self.say(format_args!("reuse {}: checked at {:.0}", visit.url, visit.last_checked))
            }
            Event::Skipped { url, reason, .. } => self.say(format_args!("skip {url}: {reason}")),
            Event::Finished(summary) => self.say(format_args!(
                "Run {} of {} took {:.1?}.",
                summary.run, summary.name, summary.elapsed
            )),
            _ => {}
        }
    }
}
