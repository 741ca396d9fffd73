//! The inspector that is another program.

mod message;
mod pairing;
mod process;

use std::time::{Duration, Instant};

use async_trait::async_trait;
use tokio::sync::Mutex;

use super::{InspectError, Inspector, Page};
use crate::link::{digest, shorten};
use message::{Answer, encode_question};
use pairing::{PairedAnswer, PairedProcess, PairingError};

/// A larger file on the command line is no script.
const MAX_SCRIPT_SIZE: u64 = 1 << 20;

const SCRIPT_EXTENSIONS: [&str; 13] =
    ["awk", "cjs", "jq", "js", "lua", "mjs", "php", "pl", "py", "R", "rb", "sh", "ts"];

/// A program that has let this many pages time out, and has answered none, is left alone for ten
/// times its timeout. Otherwise a missing flush would hold a large crawl up for hours.
const TIMEOUTS_TO_GIVE_UP: u32 = 3;

const EXTRA_LINE_ERROR: &str =
    "it answered with more than one line; other messages belong on standard error";
const EXTRA_LINE_WARNING: &str = "it wrote a line that answers no page, so it is now started once for \
    each page; to keep one process, repeat the page's `url` in each answer";
const DISCARDED_LINE_WARNING: &str = "a second answer for an earlier page was discarded";

/// Has another program inspect each page, in a JSON line to its input and one from its output.
///
/// It gets `from`, `url`, `status`, `headers` and `html`, and answers with any of `records`, `links`,
/// `skip_links` and `stop`. One process serves all pages in turn. If it dies, hangs or answers
/// nonsense, that page gets an error, and another is started for the next.
///
/// An answer should repeat the page's `url`. A program that does not, and that writes an extra
/// line, is from then on started once for each page.
pub struct Exec {
    command: String,
    timeout: Duration,
    fingerprint: String,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    idle: Option<PairedProcess>,
    /// Whether the order of its lines has proved unreliable, so that each page needs its own process.
    has_written_extra_line: bool,
    has_answered: bool,
    timeouts: u32,
    last_timeout: Option<Instant>,
}

impl Exec {
    /// `command` is run by the shell, and has `timeout` for each page.
    pub fn new(command: impl Into<String>, timeout: Duration) -> Self {
        let command = command.into();
        Self { fingerprint: fingerprint(&command), command, timeout, state: Mutex::default() }
    }

    async fn ask(&self, page: &Page) -> Result<Answer, InspectError> {
        let mut state = self.state.lock().await;
        let is_recent = state.last_timeout.is_some_and(|time| time.elapsed() < self.timeout * 10);
        if !state.has_answered && state.timeouts >= TIMEOUTS_TO_GIVE_UP && is_recent {
            return Err("it was not asked, as it has answered no page so far".into());
        }
        let (url, question) = (page.url().as_str(), encode_question(page)?);
        loop {
            // It goes back only after a good answer, so none is ever taken for another page's.
            let is_reused = state.idle.is_some();
            let process = state.idle.take().map_or_else(|| PairedProcess::start(&self.command), Ok);
            let mut process = process.map_err(|error| format!("it cannot be started: {error}"))?;
            match process.request_answer(url, &question, self.timeout).await {
                Ok(PairedAnswer { answer, has_discarded_line }) => {
                    if has_discarded_line {
                        page.warn(&format!("{}: {DISCARDED_LINE_WARNING}", self.name()));
                    }
                    let is_reusable = process.echoes_url() || !state.has_written_extra_line;
                    (state.idle, state.has_answered) = (is_reusable.then_some(process), true);
                    return Ok(answer);
                }
                Err(PairingError::Ended) => {}
                Err(PairingError::ExtraLine) => {
                    state.has_written_extra_line = true;
                    if !is_reused {
                        return Err(EXTRA_LINE_ERROR.into());
                    }
                    page.warn(&format!("{}: {EXTRA_LINE_WARNING}", self.name()));
                }
                Err(PairingError::Timeout) => {
                    (state.timeouts, state.last_timeout) =
                        (state.timeouts + 1, Some(Instant::now()));
                    let timeout = self.timeout;
                    return Err(format!(
                        "it gave no answer within {timeout:?}; it must flush each line"
                    )
                    .into());
                }
                Err(PairingError::Failed(cause)) => return Err(cause.into()),
            }
        }
    }
}

/// It changes with the program and its scripts. A file after the first two words may be its output,
/// so that counts only if its extension is a script's.
fn fingerprint(command: &str) -> String {
    let words =
        command.split_whitespace().filter(|word| !word.starts_with('-') && !word.contains('='));
    let is_script = |path: &&str| {
        std::fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() <= MAX_SCRIPT_SIZE)
    };
    let has_script_extension =
        |path: &str| path.rsplit_once('.').is_some_and(|(_, end)| SCRIPT_EXTENSIONS.contains(&end));
    let paths = words.map(|word| word.trim_matches(['"', '\''])).enumerate();
    let paths = paths.filter(|&(index, path)| index < 2 || has_script_extension(path));
    let scripts = paths.map(|(_, path)| path).filter(is_script);
    let scripts: Vec<_> = scripts.flat_map(std::fs::read).map(digest).collect();
    format!("exec {command} {scripts:?}")
}

#[async_trait]
impl Inspector for Exec {
    async fn inspect(&self, page: &Page) -> Result<(), InspectError> {
        let Answer { records, links, skip_links, stop, unknown, .. } = self.ask(page).await?;
        for key in unknown.keys() {
            page.warn(&format!("{}: its answer has the unknown key `{key}`", self.name()));
        }
        records.into_iter().flatten().try_for_each(|record| page.emit(record))?;
        for link in links.into_iter().flatten() {
            if let Err(error) = page.add_link(&link) {
                page.warn(&format!(
                    "{}: `{}` is no link: {error}",
                    self.name(),
                    shorten(&link, 200)
                ));
            }
        }
        if skip_links == Some(true) {
            page.skip_links();
        }
        if stop == Some(true) {
            page.stop_chain();
        }
        Ok(())
    }

    /// The rest of the command may hold a secret.
    fn name(&self) -> String {
        let program = self.command.split_whitespace().find(|word| !word.contains('='));
        format!("exec {} ({:04x})", program.unwrap_or_default(), digest(&self.fingerprint) as u16)
    }

    fn fingerprint(&self) -> String {
        self.fingerprint.clone()
    }
}

impl std::fmt::Debug for Exec {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fingerprint_follows_a_later_script_but_not_an_output_file() {
        let directory = tempfile::tempdir().unwrap();
        let [script, log] = ["inspector.py", "pages.log"].map(|name| directory.path().join(name));
        let command = format!("uv run {} {}", script.display(), log.display());
        let write_and_fingerprint = |path, content| {
            std::fs::write(path, content).unwrap();
            fingerprint(&command)
        };
        let original = write_and_fingerprint(&script, "first");
        assert_eq!(write_and_fingerprint(&log, "entry"), original);
        assert_ne!(write_and_fingerprint(&script, "second"), original);
    }
}
