//! The settings that decide which URLs belong to a run.

use regex::Regex;

use crate::link::matches_any;

/// What happens to a link to another host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum OffSite {
    /// Never request it.
    Skip,
    /// Request it, and take no links from it.
    Check,
    /// Treat it like a page of the site.
    Follow,
}

/// Which URLs belong to a run. An unfinished run is resumed only under the same scope.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ScopeSettings {
    /// Leave out links that are neither http nor https. If off, they are recorded as unverified.
    pub check_protocol: bool,
    /// What happens to links to other hosts.
    pub off_site: OffSite,
    /// Treat what lies outside a start URL's directory like another host, and never follow it.
    pub stay_under: bool,
    /// If there are any, request only URLs that match one. Start URLs need not.
    pub include: Vec<Regex>,
    /// Never request URLs that match one, also not through a redirect, and report no link that
    /// does with its fragment. Start URLs may.
    pub exclude: Vec<Regex>,
    /// Request URLs that match one even if they look as if they change state, like a logout link.
    pub allow_actions: Vec<Regex>,
    /// Request nothing that is more links than this away from a start URL.
    pub max_depth: Option<u32>,
}

impl ScopeSettings {
    /// The defaults of a preset that treats other hosts as `off_site` says.
    pub(crate) fn new(off_site: OffSite) -> Self {
        Self {
            check_protocol: true,
            off_site,
            stay_under: false,
            include: Vec::new(),
            exclude: Vec::new(),
            allow_actions: Vec::new(),
            max_depth: None,
        }
    }

    /// Whether `url` matches a pattern of `exclude`.
    pub(crate) fn excludes(&self, url: &str) -> bool {
        matches_any(&self.exclude, url)
    }
}
