//! A batch's result file.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::earlier_rows::EarlierRows;
use super::finding::OK;
use super::ledger::{Ledger, Row};
use super::{FolioError, Result, Settings};
use crate::redact::redact_secrets;
use crate::report::{inert, write_row};
use crate::store::Draft;

const HEADER: [&str; 5] =
    ["instance_hrid", "url", "status_code", "insecure_url", "permanent_redirect"];

/// What [`write`] did to a result file.
pub(super) struct BatchFile {
    pub path: PathBuf,
    /// `None` if the file was left unchanged.
    pub row_count: Option<u64>,
    /// How many of its rows are from an earlier run.
    pub kept_count: u64,
}

/// Writes it in one step. Earlier rows stay unless this run has evidence against them.
pub(super) fn write(ledger: &Ledger, offset: u64, settings: &Settings) -> Result<BatchFile> {
    let path = settings.output_dir.join(format!("result_{offset}.csv"));
    if path.exists() && has_tested_nothing(ledger, offset)? {
        return Ok(BatchFile { path, row_count: None, kept_count: 0 });
    }
    let mut earlier_rows = EarlierRows::load(&path, HEADER[0])?;
    let (mut line_count, mut kept_count) = (0, 0);
    replace(&path, |out| {
        let mut write_cells = |cells: Vec<String>| {
            line_count += 1;
            write_row(out, cells.into_iter()).map_err(FolioError::file(&path))
        };
        write_cells(HEADER.map(String::from).into())?;
        ledger.each_row(offset, |row| {
            let cells = format_cells(&row);
            match earlier_rows.take_row(&cells[0], &cells[1]) {
                Some(earlier_row) if row.is_untested => {
                    kept_count += 1;
                    write_cells(earlier_rows.decode_cells(&earlier_row)?)
                }
                _ if is_listed(&row, settings.include_moved) => write_cells(cells.into()),
                _ => Ok(()),
            }
        })?;
        earlier_rows.select_rows_to_keep(ledger, settings)?.into_iter().try_for_each(|row| {
            kept_count += 1;
            write_cells(earlier_rows.decode_cells(row)?)
        })
    })?;
    Ok(BatchFile { path, row_count: Some(line_count - 1), kept_count })
}

/// Whether the batch at `offset` has untested links, and the run has learned nothing about any link.
fn has_tested_nothing(ledger: &Ledger, offset: u64) -> Result<bool> {
    let (tally, mut has_untested_link) = (&ledger.state.tally, false);
    if tally.answered == 0 && tally.broken == 0 {
        ledger.each_row(offset, |row| {
            has_untested_link |= row.is_untested;
            Ok(())
        })?;
    }
    Ok(has_untested_link)
}

/// The result files between a run's offsets that are not its own, if it has read up to `position`.
pub(super) fn leftovers(settings: &Settings, position: u64) -> Vec<PathBuf> {
    let leftover = |name: &str| {
        let offset = name.strip_prefix("result_")?.strip_suffix(".csv")?.parse().ok()?;
        let is_in_range = (settings.start..settings.end.unwrap_or(u64::MAX)).contains(&offset);
        (is_in_range && (offset >= position || settings.batch_of(offset) != offset))
            .then(|| settings.output_dir.join(name))
    };
    let files = std::fs::read_dir(Path::new(".").join(&settings.output_dir))
        .into_iter()
        .flatten()
        .flatten();
    files.filter_map(|file| leftover(file.file_name().to_str()?)).collect()
}

fn is_insecure(url: &str) -> bool {
    !url.get(..6).is_some_and(|scheme| scheme.eq_ignore_ascii_case("https:"))
}

fn is_listed(row: &Row, include_moved: bool) -> bool {
    row.code != OK || include_moved && (is_insecure(&row.url) || row.moved_to.is_some())
}

fn format_cells(Row { hrid, url, code, moved_to, .. }: &Row) -> [String; 5] {
    [
        inert(hrid),
        inert(&redact_secrets(url)),
        code.to_string(),
        if is_insecure(url) { "True" } else { "" }.into(),
        inert(&redact_secrets(moved_to.as_deref().unwrap_or_default())),
    ]
}

/// Puts a file in its place once it is whole and on the disk.
pub(super) fn replace(
    path: &Path,
    write: impl FnOnce(&mut io::BufWriter<std::fs::File>) -> Result<()>,
) -> Result<()> {
    let (file, draft) = Draft::of(path).map_err(FolioError::file(path))?;
    let mut out = io::BufWriter::new(file);
    write(&mut out)?;
    out.flush().and_then(|()| draft.finish()).map_err(FolioError::file(path))
}
