//! Pairs a process's lines with the pages that they answer.
//!
//! An answer that has its page's `url` is paired by that. Any other is paired by order, which an
//! extra line would shift, so two checks look for one:
//!
//! - The end of a question is withheld until the process has read the rest. A program that handles
//!   one page at a time has then written all that it had for the page before.
//! - A program with threads or timers can write at any moment. So after a line that repeats an
//!   earlier one, we wait to see whether the real answer follows.

use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};

use super::message::Answer;
use super::process::{Output, Process};
use crate::link::digest;

/// The `}` and the line break. A streaming parser would answer at the first.
const WITHHELD_LENGTH: usize = 2;

/// A line that has been repeated this often with none after it is the program's usual answer.
const TRUSTED_REPEAT_COUNT: u8 = 3;

/// The wait after a repeated line is twice the time of the slowest answer, within these bounds.
const MIN_REPEAT_WAIT: Duration = Duration::from_millis(50);
const MAX_REPEAT_WAIT: Duration = Duration::from_secs(5);

/// A process, with what it has been asked and has answered.
pub(super) struct PairedProcess {
    process: Process,
    /// The digests of the URLs of earlier questions.
    asked_urls: HashSet<u64>,
    /// How often it has given each answer without a `url`, by the digest of the line.
    answer_counts: HashMap<u64, u8>,
    slowest_answer_time: Duration,
    /// Whether its last answer had the page's `url`.
    echoes_url: bool,
}

pub(super) enum PairingError {
    /// It has written a line that may belong to an earlier page.
    ExtraLine,
    /// It had ended before it had the whole question.
    Ended,
    Timeout,
    /// It has failed on this page, for this reason.
    Failed(String),
}

pub(super) struct PairedAnswer {
    pub answer: Answer,
    /// Whether a line for an earlier page came before it.
    pub has_discarded_line: bool,
}

impl PairedProcess {
    pub fn start(command: &str) -> std::io::Result<Self> {
        Ok(Self {
            process: Process::start(command)?,
            asked_urls: HashSet::default(),
            answer_counts: HashMap::default(),
            slowest_answer_time: Duration::ZERO,
            echoes_url: false,
        })
    }

    pub fn echoes_url(&self) -> bool {
        self.echoes_url
    }

    /// Sends `question`, which is about `url`. After an error the process must be dropped.
    pub async fn request_answer(
        &mut self,
        url: &str,
        question: &str,
        timeout: Duration,
    ) -> Result<PairedAnswer, PairingError> {
        self.process.is_at_rest = false;
        let start = Instant::now();
        let exchange = tokio::time::timeout(timeout, self.exchange_lines(url, question.as_bytes()));
        let (paired, line_digest) = exchange.await.map_err(|_| PairingError::Timeout)??;
        self.slowest_answer_time = self.slowest_answer_time.max(start.elapsed());
        if !self.echoes_url {
            self.check_last_line(line_digest).await?;
        }
        self.asked_urls.insert(digest(url));
        self.process.is_at_rest = true;
        Ok(paired)
    }

    /// Also returns the digest of the answer's line.
    async fn exchange_lines(
        &mut self,
        url: &str,
        mut question: &[u8],
    ) -> Result<(PairedAnswer, u64), PairingError> {
        let is_reused = !self.asked_urls.is_empty();
        if is_reused && !self.echoes_url {
            let head;
            (head, question) = question.split_at(question.len() - WITHHELD_LENGTH);
            match self.process.write_and_drain(head).await {
                Some(Output::Text) => return Err(PairingError::ExtraLine),
                Some(Output::End) => return Err(PairingError::Ended),
                None => {}
            }
        } else if is_reused && self.process.poll_output() == Some(Output::End) {
            return Err(PairingError::Ended);
        }
        let mut has_discarded_line = false;
        let parse_line = |line: &[u8]| {
            let answer = Answer::parse(line)?;
            let is_stale = answer
                .get_url()
                .is_some_and(|named| named != url && self.asked_urls.contains(&digest(named)));
            has_discarded_line |= is_stale;
            Ok((!is_stale).then(|| (answer, digest(line))))
        };
        let parsed = self.process.exchange(question, parse_line).await;
        let Some((answer, line_digest)) = parsed.map_err(PairingError::Failed)? else {
            let status = self.process.wait_for_exit().await;
            let status = status.map_or_else(|error| error.to_string(), |status| status.to_string());
            return Err(PairingError::Failed(format!("it ended without an answer ({status})")));
        };
        let has_url = answer.get_url() == Some(url);
        // The withholding was skipped, so nothing shows that this line is for this page.
        if std::mem::replace(&mut self.echoes_url, has_url) && !has_url {
            return Err(PairingError::ExtraLine);
        }
        Ok((PairedAnswer { answer, has_discarded_line }, line_digest))
    }

    /// Fails if another line follows the one with `line_digest`.
    async fn check_last_line(&mut self, line_digest: u64) -> Result<(), PairingError> {
        let count = self.answer_counts.entry(line_digest).or_default();
        let output = if (1..=TRUSTED_REPEAT_COUNT).contains(count) {
            let wait = (2 * self.slowest_answer_time).clamp(MIN_REPEAT_WAIT, MAX_REPEAT_WAIT);
            tokio::time::timeout(wait, self.process.wait_for_output()).await.ok()
        } else {
            self.process.poll_output()
        };
        *count = count.saturating_add(1);
        if output == Some(Output::Text) { Err(PairingError::ExtraLine) } else { Ok(()) }
    }
}
