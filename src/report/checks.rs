//! A list's results: a line for each as it comes, or all in the order of the list at the end.

use std::borrow::Cow;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::time::Duration;

use serde::Serialize;
use serde_json::json;

use super::printable::{Escaping, write_compact_json};
use super::rows::write_rows;
use super::{Printable, counted, coverage_line};
use crate::check::{Briefs, Checked, Info, Times, UrlList, write_document};
use crate::link::{Problem, Redirect, Verdict};
use crate::redact::redact_secrets;

/// How a list's results are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CheckFormat {
    /// `Success: URL [FINAL URL]` or `Failure: URL (reason)`, as each finishes.
    Text,
    /// All that is known of each, as it finishes.
    Jsonl,
    /// `{"success": [...], "failed": [...]}`, with each entry's own object.
    Json,
    /// The list's own rows, with columns added.
    Csv,
}

/// Writes the results for the entries of some lists, end to end, with their secrets redacted.
pub struct CheckList {
    format: CheckFormat,
    /// Only for the formats that give them back.
    lists: Vec<UrlList>,
    briefs: Briefs,
    entries: u64,
    /// By [`Verdict`].
    counts: [u64; 4],
    has_any_answered: bool,
}

#[derive(Serialize)]
struct Line<'a> {
    index: usize,
    url: Cow<'a, str>,
    method: &'a str,
    success: bool,
    verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<crate::link::Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<Cow<'a, str>>,
    status: Option<u16>,
    final_url: Option<Cow<'a, str>>,
    redirects: Vec<Redirect>,
    content_type: Option<&'a str>,
    size: Option<u64>,
    remote_address: Option<SocketAddr>,
    times: Seconds,
}

#[derive(Serialize)]
struct Seconds {
    name_lookup: f64,
    connect: f64,
    first_byte: f64,
    total: f64,
}

impl CheckFormat {
    /// Whether it gives the lists' own rows or objects back, and so is written only at the end.
    pub fn gives_back(self) -> bool {
        matches!(self, Self::Json | Self::Csv)
    }
}

impl CheckList {
    /// Nothing is written yet.
    pub fn new(format: CheckFormat, mut lists: Vec<UrlList>) -> Self {
        let entries = lists.iter().map(|list| list.requests().len()).sum();
        lists.retain(|_| format.gives_back());
        let briefs = Briefs::new(if format.gives_back() { entries } else { 0 });
        Self {
            format,
            lists,
            briefs,
            entries: entries as u64,
            counts: [0; 4],
            has_any_answered: false,
        }
    }

    /// Takes a result, and writes its line if the format has one.
    pub fn add(&mut self, out: &mut impl Write, checked: &Checked) -> io::Result<()> {
        let Info { outcome, final_url, .. } = &checked.info;
        self.counts[outcome.verdict() as usize] += 1;
        self.has_any_answered |= outcome.status.is_some();
        let url = Printable(redact_secrets(checked.request.url()));
        match (self.format, outcome.problem.as_ref().filter(|_| !outcome.opens())) {
            (CheckFormat::Text, None) => {
                writeln!(
                    out,
                    "Success: {url} [{}]",
                    Printable(redact_secrets(final_url.as_deref().unwrap_or_default()))
                )
            }
            (CheckFormat::Text, Some(Problem { verdict, message, .. })) => {
                let doubt = if *verdict == Verdict::Unverified { "unverified: " } else { "" };
                writeln!(out, "Failure: {url} ({doubt}{})", Printable(redact_secrets(message)))
            }
            (CheckFormat::Jsonl, _) => {
                write_compact_json(out, &Line::of(checked)).and_then(|()| writeln!(out))
            }
            (CheckFormat::Json | CheckFormat::Csv, _) => {
                self.briefs.add(checked);
                Ok(())
            }
        }
    }

    /// Writes what has waited for the end. Entries without a result are given as unchecked, or in
    /// text and JSON Lines are counted in a last line. Fails if a list is not
    /// [intact](UrlList::check_intact).
    pub fn finish(&self, out: &mut impl Write) -> io::Result<()> {
        self.lists.iter().try_for_each(UrlList::check_intact).map_err(io::Error::other)?;
        let unchecked_count = self.unchecked();
        match self.format {
            CheckFormat::Text | CheckFormat::Jsonl if unchecked_count == 0 => Ok(()),
            CheckFormat::Text => {
                writeln!(out, "Incomplete: {} not checked.", counted(unchecked_count, "URL"))
            }
            CheckFormat::Jsonl => {
                let line =
                    json!({ "incomplete": true, "success": false, "unchecked": unchecked_count });
                writeln!(out, "{line}")
            }
            CheckFormat::Json => {
                write_document(&mut Escaping(&mut *out), &self.lists, &self.briefs)?;
                writeln!(out)
            }
            CheckFormat::Csv => write_rows(out, &self.lists, &self.briefs),
        }
    }

    /// How many results have this verdict.
    pub fn count(&self, verdict: Verdict) -> u64 {
        self.counts[verdict as usize]
    }

    /// How many entries have no result.
    pub fn unchecked(&self) -> u64 {
        self.entries - self.counts.iter().sum::<u64>()
    }

    /// Whether no server has answered and nothing is broken, as when the network is down.
    pub fn has_learned_nothing(&self) -> bool {
        !self.has_any_answered && self.count(Verdict::Broken) == 0
    }

    /// The counts, in words.
    pub fn coverage(&self) -> String {
        let [broken, warning, unverified, ok] = self.counts;
        coverage_line(
            "Checked",
            [self.entries - self.unchecked(), ok, broken, warning, unverified],
            &Default::default(),
            &[],
        )
    }
}

impl std::fmt::Debug for CheckList {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("CheckList").field("format", &self.format).finish_non_exhaustive()
    }
}

impl<'a> Line<'a> {
    fn of(Checked { index, request, info, .. }: &'a Checked) -> Self {
        let (outcome, Times { name_lookup, connect, first_byte, total }) =
            (&info.outcome, info.times);
        let redact_redirect = |redirect: &Redirect| Redirect {
            status: redirect.status,
            to: redact_secrets(&redirect.to).into(),
        };
        let seconds = |time: Duration| time.as_micros() as f64 / 1e6;
        Self {
            index: *index,
            url: redact_secrets(request.url()),
            method: info.method.as_str(),
            success: outcome.opens(),
            verdict: outcome.verdict(),
            reason: outcome.reason(),
            message: outcome.problem.as_ref().map(|problem| redact_secrets(&problem.message)),
            status: outcome.status,
            final_url: info.final_url.as_deref().map(redact_secrets),
            redirects: outcome.redirects.iter().map(redact_redirect).collect(),
            content_type: info.content_type.as_deref(),
            size: info.size,
            remote_address: info.remote_address,
            times: Seconds {
                name_lookup: seconds(name_lookup),
                connect: seconds(connect),
                first_byte: seconds(first_byte),
                total: seconds(total),
            },
        }
    }
}
