//! Where results go: standard output, or a file that is replaced in one step.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use webtraverser::Draft;
use webtraverser::report::{AuditFormat, CheckFormat, Columns, Format, RecordFormat};

use super::options::Presentation;

type Writer = BufWriter<Box<dyn Write + Send>>;

static IS_TRUNCATED: AtomicBool = AtomicBool::new(false);

/// Whether this process has lost output to a closed pipe.
pub fn is_truncated() -> bool {
    IS_TRUNCATED.load(Ordering::Relaxed)
}

/// Every format of any command. Each name and alias is also an ending of its files.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum FormatName {
    /// For people; not for records
    Text,
    /// One JSON document
    Json,
    /// JSON Lines: one page, finding, record, crawl or URL a line
    #[value(alias = "ndjson")]
    Jsonl,
    /// A table of links to mend, of records, or of a list's own rows
    Csv,
    /// A calendar of the records that are events
    #[value(alias = "ical")]
    Ics,
    /// An audit as one page that needs no network
    #[value(alias = "htm")]
    Html,
    /// An audit for a job's summary
    #[value(alias = "md")]
    Markdown,
    /// An audit as JUnit XML
    #[value(alias = "xml")]
    Junit,
    /// An audit as SARIF 2.1.0
    Sarif,
}

impl FormatName {
    fn of_file(path: &Path) -> Option<Self> {
        Self::from_str(path.extension()?.to_str()?, true).ok()
    }

    fn unfit(self, others: &str) -> String {
        let name = self.to_possible_value().unwrap_or_default();
        format!("these results have no {} format; use {others}", name.get_name())
    }
}

/// What the user has asked for. The default is standard output.
#[derive(Clone, Default)]
pub struct Destination {
    format: Option<FormatName>,
    path: Option<PathBuf>,
}

/// A destination that is being written.
pub struct Output {
    writer: Writer,
    draft: Option<Draft>,
}

/// Whether anyone still reads. A closed pipe does not keep a run from closing: see [`is_truncated`].
#[derive(Clone, Copy, PartialEq)]
pub enum Reader {
    Listening,
    Gone,
}

impl Destination {
    /// The one destination of a command that has no use for more.
    pub fn of(options: &Presentation) -> Result<Self> {
        ensure!(options.output.len() <= 1, "only `audit` and `report` take -o more than once");
        Self::new(options.output.first(), options.format)
    }

    /// There is at least one. Of several, `--format` is for those whose ending names none.
    pub fn all(options: &Presentation) -> Result<Vec<Self>> {
        if options.output.len() <= 1 {
            return Ok(vec![Self::of(options)?]);
        }
        let one = |path: &PathBuf| {
            let text =
                path.extension().is_some_and(|ending| ending == "txt").then_some(FormatName::Text);
            Self::new(Some(path), FormatName::of_file(path).or(text).or(options.format))
        };
        options.output.iter().map(one).collect()
    }

    /// Tries the file at once, so that a bad path wastes no work.
    fn new(path: Option<&PathBuf>, format: Option<FormatName>) -> Result<Self> {
        let path = path.filter(|&path| path != Path::new("-")).cloned();
        let format = format.or(path.as_deref().and_then(FormatName::of_file));
        let destination = Self { format, path };
        if destination.is_file() {
            destination.open()?;
            destination.check_extension()?;
        }
        Ok(destination)
    }

    /// An extension that names no format is probably mistyped, unless `--format` gives one.
    fn check_extension(&self) -> Result<()> {
        let extension =
            self.path.as_deref().and_then(Path::extension).filter(|_| self.format.is_none());
        let extension = extension.unwrap_or_default().to_ascii_lowercase();
        // The last part of a date or a version is no extension.
        let is_word = extension.as_encoded_bytes().first().is_some_and(u8::is_ascii_alphabetic);
        ensure!(
            !is_word || ["log", "out", "txt"].iter().any(|plain| extension == *plain),
            "the extension .{} of the output file names no format; correct it, or give --format",
            extension.display()
        );
        Ok(())
    }

    /// The format for pages and for the status.
    pub fn format(&self) -> Result<Format> {
        Ok(match self.format {
            None | Some(FormatName::Text) => Format::Text,
            Some(FormatName::Json) => Format::Json,
            Some(FormatName::Jsonl) => Format::Jsonl,
            Some(FormatName::Csv | FormatName::Ics) => bail!(
                "csv and ics are for the records of a crawl with --events, --select or --exec; use text, json or jsonl"
            ),
            Some(other) => bail!(other.unfit("text, json or jsonl")),
        })
    }

    pub fn audit_format(&self) -> Result<AuditFormat> {
        Ok(match self.format.unwrap_or(FormatName::Text) {
            FormatName::Text => AuditFormat::Text,
            FormatName::Json => AuditFormat::Json,
            FormatName::Jsonl => AuditFormat::Jsonl,
            FormatName::Csv => AuditFormat::Csv,
            FormatName::Html => AuditFormat::Html,
            FormatName::Markdown => AuditFormat::Markdown,
            FormatName::Junit => AuditFormat::Junit,
            FormatName::Sarif => AuditFormat::Sarif,
            other @ FormatName::Ics => {
                bail!(other.unfit("text, json, jsonl, csv, html, markdown, junit or sarif"))
            }
        })
    }

    pub fn record_format(&self) -> Result<RecordFormat> {
        Ok(match self.format.unwrap_or(FormatName::Jsonl) {
            FormatName::Jsonl => RecordFormat::Jsonl,
            FormatName::Json => RecordFormat::Json,
            FormatName::Csv => RecordFormat::Csv(Columns::default()),
            FormatName::Ics => RecordFormat::Ics,
            other => bail!(other.unfit("jsonl, json, csv or ics")),
        })
    }

    pub fn check_format(&self) -> Result<CheckFormat> {
        Ok(match self.format.unwrap_or(FormatName::Text) {
            FormatName::Text => CheckFormat::Text,
            FormatName::Json => CheckFormat::Json,
            FormatName::Jsonl => CheckFormat::Jsonl,
            FormatName::Csv => CheckFormat::Csv,
            other => bail!(other.unfit("text, jsonl, json or csv")),
        })
    }

    /// A device or a pipe is none: it cannot be replaced, only written to.
    pub fn is_file(&self) -> bool {
        self.path.as_deref().is_some_and(|path| {
            let is_device = path.starts_with("/dev") && !path.starts_with("/dev/shm");
            !is_device && (path.is_file() || path.is_dir() || !path.exists())
        })
    }

    pub fn open(&self) -> Result<Output> {
        let Some(path) = &self.path else {
            return Ok(Output { writer: BufWriter::new(Box::new(io::stdout())), draft: None });
        };
        let opened = match self.is_file() {
            true => Draft::of(path).map(|(file, draft)| (file, Some(draft))),
            false => File::options().append(true).open(path).map(|file| (file, None)),
        };
        let (file, draft) = opened.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Output { writer: BufWriter::new(Box::new(file)), draft })
    }

    /// Writes results that are all at hand.
    pub fn write_all(&self, write: impl FnOnce(&mut Writer) -> io::Result<()>) -> Result<()> {
        let mut output = self.open()?;
        output.write(write)?;
        output.finish()
    }
}

impl Output {
    pub fn write(&mut self, write: impl FnOnce(&mut Writer) -> io::Result<()>) -> Result<Reader> {
        match write(&mut self.writer) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => {
                IS_TRUNCATED.store(true, Ordering::Relaxed);
                Ok(Reader::Gone)
            }
            result => result.map(|()| Reader::Listening).context("cannot write the results"),
        }
    }

    /// Puts the file in its place. Without this call, the old one stays.
    pub fn finish(mut self) -> Result<()> {
        self.write(Writer::flush)?;
        let Some(draft) = self.draft else { return Ok(()) };
        let failure = format!("cannot write {}", draft.path().display());
        draft.finish().context(failure)
    }
}
