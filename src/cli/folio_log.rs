//! What `folio` tells of as it goes, on standard error and in its log file.

use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Once;

use anyhow::{Context, Result, anyhow};
use indicatif::HumanCount;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use webtraverser::check::Wait;
use webtraverser::folio::{Event, Tally};
use webtraverser::report::Printable;

use super::console::Console;

#[derive(Clone, Copy)]
pub enum Level {
    Debug,
    Info,
    Warning,
    Error,
}

pub struct Journal {
    pub console: Console,
    file: Option<(File, PathBuf)>,
    complaint: Once,
}

impl Journal {
    pub fn open(path: Option<&Path>, console: Console) -> Result<Self> {
        let open = |path: &Path| {
            let file = File::options().create(true).append(true).open(path);
            file.map(|file| (file, path.into()))
                .with_context(|| format!("cannot write the `log_file` {}", path.display()))
        };
        Ok(Self { console, file: path.map(open).transpose()?, complaint: Once::new() })
    }

    pub fn say(&self, level: Level, message: impl Display) {
        self.console.say(&message);
        self.log(level, message);
    }

    /// A log that cannot be written is no reason to end a run of days.
    pub fn log(&self, level: Level, message: impl Display) {
        let Some((file, path)) = &self.file else { return };
        let level = ["DEBUG", "INFO", "WARNING", "ERROR"][level as usize];
        let line = format!(
            "{} - webtraverser - {level} - {}\n",
            local(Timestamp::now(), "%F %T,%3f"),
            Printable(message)
        );
        if let Err(error) = { file }.write_all(line.as_bytes()) {
            let error = anyhow!("cannot write the `log_file` {}: {error}", path.display());
            self.complaint.call_once(|| self.console.complain(&error));
        }
    }

    pub fn show(&self, event: Event<'_>) {
        let info = |message: std::fmt::Arguments<'_>| self.say(Level::Info, message);
        match event {
            Event::Resumed { begun } => info(format_args!(
                "Resuming the unfinished run of {}; --fresh starts anew.",
                local(begun, "%F %R")
            )),
            Event::ReadingAgain => info(format_args!(
                "The unfinished run had other settings or ids, so this one begins again. The URLs that worked are not tested again; --fresh tests them."
            )),
            Event::Searching => info(format_args!("Searching FOLIO for the records with links.")),
            Event::ReusingIds { path, count } => {
                info(format_args!("Taking the {count} ids in {}.", path.display()))
            }
            Event::Retrying { error, pause } => {
                self.say(Level::Warning, format_args!("{error}; asking again in {pause:?}."))
            }
            Event::ReadingFailed(error) => self.say(
                Level::Error,
                format_args!("{error}. The links read so far are still tested."),
            ),
            Event::Read { longest_wait: Some(Wait { host, requests, at_least, .. }) }
                if at_least.as_secs() >= 10 =>
            {
                let time = SignedDuration::from_secs(at_least.as_secs().cast_signed());
                info(format_args!(
                    "All records are read. The rest takes at least {time:#}, for {requests} URLs on {host}."
                ));
            }
            Event::Tested { url, code, cause } if code != 200 || self.console.verbose => {
                let line = format_args!(
                    "{code} {url}{}{}",
                    cause.map_or("", |_| ": "),
                    cause.unwrap_or_default()
                );
                let level = if code == 200 { Level::Debug } else { Level::Warning };
                if self.console.verbose { self.say(level, line) } else { self.log(level, line) }
            }
            Event::Written { path, rows, tally } => {
                info(format_args!("Wrote {} (rows: {rows}). {}.", path.display(), progress(tally)))
            }
            Event::RowsKept { path, count } => info(format_args!(
                "Rows of an earlier run in {}, whose links this run did not test: {count}.",
                path.display()
            )),
            Event::FileKept { path } => self.say(
                Level::Warning,
                format_args!(
                    "{} is left unchanged, because no link could be tested.",
                    path.display()
                ),
            ),
            Event::Leftovers(paths @ [first, ..]) => self.say(
                Level::Warning,
                format_args!(
                    "Result files of an earlier run are still there: {}, such as {}.",
                    paths.len(),
                    first.display()
                ),
            ),
            Event::Progress(tally) => self.console.show_progress(|| progress(tally)),
            _ => {}
        }
    }
}

fn progress(tally: &Tally) -> String {
    let [records, tested, urls, bad] =
        [tally.records, tally.tested, tally.urls, tally.bad].map(HumanCount);
    format!("{records} records read, {tested} of {urls} URLs tested, {bad} bad")
}

fn local(time: Timestamp, format: &str) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime(format).to_string()
}
