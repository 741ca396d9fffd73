//! The name of a crawl, which is also the prefix of its collections.

use std::fmt;
use std::str::FromStr;

/// MongoDB allows 235 bytes for database and collection together, where they are sharded.
const MAX_LENGTH: usize = 120;

/// The name under which a crawl is stored: letters, digits, `.`, `-` and `_`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct CrawlName(String);

/// A name that a store could not hold.
#[derive(Debug, thiserror::Error)]
#[error(
    "`{0}` cannot name a crawl: use up to {MAX_LENGTH} letters, digits, `.`, `-` and `_`, \
     starting with a letter or digit and not with `system.`"
)]
pub struct InvalidName(String);

impl CrawlName {
    /// The name as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(super) fn collection(&self, suffix: &str) -> String {
        format!("{}_{suffix}", self.0)
    }
}

impl FromStr for CrawlName {
    type Err = InvalidName;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let is_valid = name.len() <= MAX_LENGTH
            && name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c))
            && !name.starts_with("system.");
        if is_valid { Ok(Self(name.into())) } else { Err(InvalidName(name.into())) }
    }
}

impl fmt::Display for CrawlName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
