//! The rows in a result file that a run is about to replace, and which of them must stay.

use std::io;
use std::path::{Path, PathBuf};

use csv::ByteRecord;
use foldhash::HashMap;

use super::ledger::Ledger;
use super::settings::Strategy;
use super::{FolioError, Result, Settings};
use crate::redact::redact_secrets;

/// The HRID and the URL, as a result file has them.
type RowKey = (String, String);

pub(super) struct EarlierRows {
    path: PathBuf,
    /// Each row with its index in the file. URLs that differ only in a secret share a key.
    rows: HashMap<RowKey, Vec<(usize, ByteRecord)>>,
}

impl EarlierRows {
    /// Has no rows if `path` does not exist. A row that begins with `header_start` is the header.
    pub fn load(path: &Path, header_start: &str) -> Result<Self> {
        let bytes = match std::fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            result => result.map_err(FolioError::file(path))?,
        };
        let mut builder = csv::ReaderBuilder::new();
        // The Python tool pads its cells.
        builder.has_headers(false).flexible(true).trim(csv::Trim::All);
        let mut rows = HashMap::<_, Vec<_>>::default();
        for (index, row) in builder.from_reader(&bytes[..]).into_byte_records().enumerate() {
            let row = row.map_err(io::Error::from).map_err(FolioError::file(path))?;
            let [hrid, url] =
                [0, 1].map(|column| String::from_utf8_lossy(row.get(column).unwrap_or_default()));
            if !hrid.is_empty() && !hrid.starts_with(header_start) {
                let key = (hrid.into_owned(), redact_secrets(&url).into_owned());
                rows.entry(key).or_default().push((index, row));
            }
        }
        Ok(Self { path: path.into(), rows })
    }

    /// Removes a row for the link `url` of the record `hrid`, if there is one.
    pub fn take_row(&mut self, hrid: &str, url: &str) -> Option<ByteRecord> {
        self.rows.get_mut(&(hrid.into(), url.into()))?.pop().map(|(_, row)| row)
    }

    /// The remaining rows that the run has no evidence against, in their order.
    pub fn select_rows_to_keep(
        &self,
        ledger: &Ledger,
        settings: &Settings,
    ) -> Result<Vec<&ByteRecord>> {
        let covers_catalogue = covers_catalogue(ledger, settings);
        let mut kept_rows = Vec::new();
        for ((hrid, url), rows) in &self.rows {
            let is_gone = ledger
                .is_record_complete(hrid)?
                .unwrap_or_else(|| covers_catalogue && settings.lists.admit(url));
            kept_rows.extend(rows.iter().filter(|_| !is_gone));
        }
        kept_rows.sort_unstable_by_key(|(index, _)| index);
        Ok(kept_rows.into_iter().map(|(_, row)| row).collect())
    }

    /// The cells of `row`, to be written again.
    pub fn decode_cells(&self, row: &ByteRecord) -> Result<Vec<String>> {
        let decode = |cell| str::from_utf8(cell).map(|cell| redact_secrets(cell).into_owned());
        row.iter().map(decode).collect::<std::result::Result<_, _>>().map_err(|_| {
            let line = row.position().map_or(0, csv::Position::line);
            let message =
                format!("line {line} must be kept and is not UTF-8; save the file as UTF-8");
            FolioError::file(&self.path)(io::Error::other(message))
        })
    }
}

/// Whether the run reads every record, so that a row's record is gone or in another batch if it is
/// not in this one. A reused list of ids may be a part of the catalogue.
fn covers_catalogue(ledger: &Ledger, settings: &Settings) -> bool {
    let cursor = &ledger.state.cursor;
    settings.start == 0
        && settings.end.is_none_or(|end| cursor.is_at_end && cursor.position < end)
        && !(settings.reuse_instance_ids && settings.strategy == Strategy::SrsInstanceIds)
}
