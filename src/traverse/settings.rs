//! What a traverser does, and the two presets.

use std::time::Duration;

use regex::Regex;
use serde_json::json;
use url::Url;

use crate::admission::{OffSite, ScopeSettings};
use crate::capture::BrowserSettings;
use crate::extract::LinksTaken;
use crate::fetch::{FetchSettings, Folder};
use crate::link::{digest, host_of, shorten};
use crate::store::CrawlName;

const WINDOW: Duration = Duration::from_secs(10 * 60);

/// The two jobs of the one engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Preset {
    /// Visit a site's pages.
    Crawl,
    /// Check its pages, everything that they load, their fragments and their links to other hosts.
    Audit,
}

/// Every setting of a traverser. The defaults come from its [`Preset`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The most queued URLs that a run requests, across workers and resumes.
    pub max_total_links: Option<u64>,
    /// The most URLs in the queue. Those that do not fit are counted, and left out.
    pub max_queue_size: Option<u64>,
    /// For how long a good result on the site stands without a new request. Zero is off.
    pub recheck_site_after: Duration,
    /// The same for other hosts.
    pub recheck_others_after: Duration,
    /// How often [`Traverser::interval`](super::Traverser::interval) looks for a run to join.
    pub interval: Duration,
    /// Begin a new run even if the last one is unfinished.
    pub fresh: bool,
    /// Take the site as it is, even if it seems to have collapsed. The run is then degraded only
    /// if a start URL fails, or an inspector fails on every page.
    pub accept_degraded: bool,
    /// Remove the stored pages and records that lie outside this run's scope. By default they stay.
    pub prune: bool,
    /// Take each page's links, anchors and records from a browser, after its scripts have run.
    pub render: bool,
    /// The browser for that, and for captures.
    pub browser: BrowserSettings,
    /// Which URLs belong to a run.
    pub scope: ScopeSettings,
    /// How requests are made.
    pub fetch: FetchSettings,
}

impl Preset {
    pub(super) fn settings(self) -> Settings {
        let (off_site, recheck_site_after) = match self {
            Self::Crawl => (OffSite::Skip, WINDOW),
            Self::Audit => (OffSite::Check, Duration::ZERO),
        };
        Settings {
            max_total_links: None,
            max_queue_size: None,
            recheck_site_after,
            recheck_others_after: WINDOW,
            interval: Duration::from_secs(5),
            fresh: false,
            accept_degraded: false,
            prune: false,
            render: false,
            browser: BrowserSettings::default(),
            scope: ScopeSettings::new(off_site),
            fetch: FetchSettings::default(),
        }
    }

    pub(super) fn links_taken(self) -> LinksTaken {
        match self {
            Self::Crawl => LinksTaken::Pages,
            Self::Audit => LinksTaken::Everything,
        }
    }

    /// The name of a crawl that is given none, made from its first start URL's host, port, path and
    /// query. [`Store::find_name`](crate::Store::find_name) also knows the crawls that a store has.
    pub fn default_name(self, start: &Url) -> CrawlName {
        match start.query() {
            None | Some("") => self.build_path_name(start),
            Some(_) => self.build_query_name(start),
        }
    }

    /// The name without regard to the query.
    pub(super) fn build_path_name(self, start: &Url) -> CrawlName {
        name_of(if self == Self::Crawl { "crawl" } else { "audit" }, start)
    }

    /// The name with a digest of the query, even an empty one.
    pub(super) fn build_query_name(self, start: &Url) -> CrawlName {
        let query_digest = digest(start.query().unwrap_or_default()) as u32;
        let name = format!("{}-{query_digest:08x}", self.build_path_name(start));
        name.parse().expect("the name is within the length limit")
    }
}

impl Folder {
    /// The name of its audit if that is given none: by its address, or else by its path. It is not
    /// that of the deployed site, whose findings are others.
    pub fn default_name(&self) -> CrawlName {
        let path = self.anonymous_path().map(|path| digest(path.as_os_str().as_encoded_bytes()));
        let kind = path.map_or("folder".into(), |path| format!("folder-{:08x}", path as u32));
        name_of(&kind, self.base_url())
    }
}

fn name_of(kind: &str, start: &Url) -> CrawlName {
    let port = start.port().map(|port| format!("_{port}")).unwrap_or_default();
    let exact = format!("{kind}-{}{port}{}", host_of(start), start.path().trim_end_matches('/'));
    let plain = exact.replace(|c: char| !c.is_ascii_alphanumeric() && !".-_".contains(c), "-");
    let plain = shorten(&plain, 100);
    // Where characters were lost, a digest keeps two sites apart.
    let name =
        if plain == exact { exact } else { format!("{plain}-{:08x}", digest(&exact) as u32) };
    name.parse().expect("it holds only what a name may")
}

/// The digest is stored, and a later release resumes a run only if it computes the same. So a new
/// setting adds to `modes` only when it differs from its default.
pub(super) fn compute_scope_digest(
    scope: &ScopeSettings,
    preset: Preset,
    starts: &[Url],
    mut modes: Vec<String>,
) -> String {
    let mut starts: Vec<_> = starts.iter().map(Url::as_str).collect();
    starts.sort_unstable();
    let ScopeSettings {
        check_protocol,
        off_site,
        stay_under,
        include,
        exclude,
        allow_actions,
        max_depth,
    } = scope;
    modes.extend(allow_actions.iter().map(|pattern| format!("allow action {pattern}")));
    let patterns =
        [include, exclude].map(|list| list.iter().map(Regex::as_str).collect::<Vec<_>>());
    let kinds = [preset as u8, *off_site as u8];
    let scope = json!([kinds, starts, check_protocol, stay_under, patterns, max_depth, modes]);
    format!("{:016x}", digest(scope.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn default_names_are_readable_and_keep_sites_apart() {
        let name = |url: &str| Preset::Audit.default_name(&url.parse().unwrap()).to_string();
        assert_eq!(name("https://example.org/"), "audit-example.org");
        assert_eq!(name("http://127.0.0.1:8101/"), "audit-127.0.0.1_8101");
        assert_ne!(name("http://s/?city=north"), name("http://s/?city=south"));
        assert_eq!(name("http://[::1]/docs"), name("http://[::1]/docs/"));
        assert_ne!(name("http://s/a/b"), name("http://s/a-b"));
        assert!(name(&format!("http://s/{}", "é".repeat(500))).starts_with("audit-s--C3-A9"));
    }
}
