//! What a run has counted.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::report::counted;

/// A run's counts, with those from before it was resumed. It displays as the closing summary.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tally {
    /// Records read.
    pub records: u64,
    /// Those of them that gave no link, by cause.
    pub skipped: BTreeMap<Skip, u64>,
    /// Links in the others.
    pub links: u64,
    /// Those of them that `allow_list` or `block_list` left out.
    pub filtered: u64,
    /// Different URLs among the rest.
    pub urls: u64,
    /// URLs that have their code.
    pub tested: u64,
    /// Those for which a server gave an answer, if only its robots.txt.
    pub answered: u64,
    /// Those whose code is not 200.
    pub bad: u64,
    /// Those that are sure to be dead ends, which the likes of 403 and -10 are not.
    pub broken: u64,
    /// Result files written.
    pub files: u64,
    /// Rows in them.
    pub rows: u64,
}

/// Why a record's links are not tested. It is counted under the first of these that holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Skip {
    /// It is marked as deleted, or the instance above it is.
    Deleted,
    /// It has no parsed MARC.
    Unparsed,
    /// It is suppressed from discovery, or a record above it is.
    Suppressed,
    /// It has no 856$u, or no `uri`.
    NoLink,
    /// It has the subfield that `exclude_subfield` names.
    Excluded,
    /// It has no instance HRID.
    NoHrid,
    /// Inventory does not have it, or the record above it.
    NotFound,
}

impl fmt::Display for Skip {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Deleted => "deleted",
            Self::Unparsed => "without parsed MARC",
            Self::Suppressed => "suppressed",
            Self::NoLink => "without a link",
            Self::Excluded => "with the excluding subfield",
            Self::NoHrid => "without an instance HRID",
            Self::NotFound => "not found in Inventory",
        })
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let skipped: u64 = self.skipped.values().sum();
        write!(out, "Read {}, and skipped {skipped}", counted(self.records, "record"))?;
        for (place, (cause, count)) in self.skipped.iter().enumerate() {
            write!(out, "{} {count} {cause}", if place == 0 { ':' } else { ',' })?;
        }
        write!(out, ".\nFound {}", counted(self.links, "link"))?;
        if self.filtered > 0 {
            write!(out, ", and left out {} by allow_list or block_list", self.filtered)?;
        }
        let Self { tested, bad, broken, .. } = *self;
        let (tested, ok) = (counted(tested, "different URL"), tested - bad);
        writeln!(out, ".\nTested {tested}: {ok} ok, {bad} bad, of which {broken} surely broken.")?;
        write!(out, "Wrote {} in {}.", counted(self.rows, "row"), counted(self.files, "file"))
    }
}
