//! What a run reads, tests and writes.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use url::Url;

use crate::FetchSettings;
use crate::link::digest;

/// A run's settings. They come from [`Properties`](super::Properties), and the public ones are
/// those that the file does not have.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The offset of the first record. Default: 0.
    pub start: u64,
    /// The offset of the first record that is left out. Default: none.
    pub end: Option<u64>,
    /// Take the instance ids from [`id_file`](Self::id_file), if they are of this catalogue.
    pub reuse_instance_ids: bool,
    /// Default: `instance_ids.json`.
    pub id_file: PathBuf,
    /// Where the results and the progress go. Default: the current folder.
    pub output_dir: PathBuf,
    /// Also list the working links that have moved or are insecure.
    pub include_moved: bool,
    /// Begin anew even if the last run is unfinished.
    pub fresh: bool,
    /// How links are requested. They get no headers, credentials or cookies, and robots.txt is
    /// always obeyed. The proxy, the user agent and `insecure` hold for FOLIO too.
    pub fetch: FetchSettings,
    pub(super) account: Account,
    pub(super) strategy: Strategy,
    /// A record with this subfield in an 856 is skipped.
    pub(super) exclude_subfield: Option<char>,
    pub(super) query_limit: u64,
    pub(super) batch_limit: u64,
    pub(super) max_crawl_delay: Duration,
    pub(super) lists: Lists,
}

#[derive(Clone)]
pub(super) struct Account {
    /// Its path has no slash at the end, unless that is all of it.
    pub okapi_url: Url,
    pub tenant_id: String,
    pub username: String,
    pub password: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Strategy {
    Srs,
    SrsInstanceIds,
    Inventory,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Lists {
    Allow(Vec<String>),
    Block(Vec<String>),
}

impl Lists {
    pub fn admit(&self, url: &str) -> bool {
        match self {
            Self::Allow(parts) => parts.iter().any(|part| url.contains(part)),
            Self::Block(parts) => !parts.iter().any(|part| url.contains(part)),
        }
    }
}

impl Settings {
    /// The offset of the batch that holds the record at `position`.
    pub(super) fn batch_of(&self, position: u64) -> u64 {
        position - (position - self.start) % self.batch_limit
    }

    /// The same for two runs that would write the same files.
    pub(super) fn terms(&self) -> u64 {
        let Self { account, strategy, exclude_subfield, end, batch_limit, lists, fetch, .. } = self;
        let records = (account.okapi_url.as_str(), &account.tenant_id, strategy, exclude_subfield);
        let tests = (lists, self.max_crawl_delay, fetch.timeout, fetch.vantage());
        digest(format!("{records:?} {tests:?} {:?}", (end, batch_limit, self.include_moved)))
    }
}

/// Leaves out the password.
impl fmt::Debug for Account {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Account");
        fields.field("okapi_url", &self.okapi_url.as_str()).field("tenant_id", &self.tenant_id);
        fields.field("username", &self.username).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::folio::Properties;

    /// The fingerprint hashes `Debug` output. An unfinished run restarts if it changes.
    #[test]
    fn settings_fingerprint_matches_format_1() {
        let file = include_bytes!("../../fixtures/folio.properties");
        let mut settings = Properties::parse(file, None).unwrap().settings;
        settings.fetch.user_agent = "agent".into();
        settings.fetch.accept = "403,500-599".parse().unwrap();
        let fingerprints = [
            (Strategy::Srs, Lists::Allow(vec!["a".into()])),
            (Strategy::SrsInstanceIds, Lists::Block(vec!["b".into()])),
            (Strategy::Inventory, Lists::Block(Vec::new())),
        ]
        .map(|(strategy, lists)| Settings { strategy, lists, ..settings.clone() }.terms());
        assert_eq!(fingerprints, [0xc0bcc67706ae1d96, 0xc9b1c392ca128197, 0x737bac75e532549c]);
    }
}
