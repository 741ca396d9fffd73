//! Which hosts and directories are the crawled site.

use foldhash::HashMap;
use url::Url;

use super::{LinkCandidate, OffSite, ScopeSettings, UrlPredicate, Usage};
use crate::link::{host_of, is_http};

pub(crate) struct SiteScope {
    off_site: OffSite,
    stay_under: bool,
    /// The site's hosts, each with the directories of its start URLs.
    directories: HashMap<String, Vec<String>>,
    /// For a site on disk, which URLs it serves. Nothing else of its host is traversed.
    is_local: Option<UrlPredicate>,
}

impl SiteScope {
    /// `starts` has each start URL with the end of its redirects, which is where the site is.
    pub fn new<'a>(
        settings: &ScopeSettings,
        starts: impl IntoIterator<Item = (&'a Url, Url)>,
        is_local: Option<UrlPredicate>,
    ) -> Self {
        let mut directories = HashMap::<_, Vec<_>>::default();
        for (start, end) in starts {
            // `/docs/` stays the directory when it redirects to `/docs/en/intro`.
            let base = if is_under(&end, get_directory(start)) { start } else { &end };
            directories.entry(host_of(&end).into()).or_default().push(get_directory(base).into());
        }
        Self { off_site: settings.off_site, stay_under: settings.stay_under, directories, is_local }
    }

    pub fn has_host(&self, host: &str) -> bool {
        self.directories.contains_key(host)
    }

    /// Whether links are taken from `url`, and inspectors run on it.
    pub fn traverses(&self, url: &Url) -> bool {
        match (self.directories.get(host_of(url)), &self.is_local) {
            _ if !is_http(url) => false,
            (Some(_), Some(is_local)) => is_local(url),
            (Some(directories), None) => {
                !self.stay_under || directories.iter().any(|directory| is_under(url, directory))
            }
            (None, _) => self.off_site == OffSite::Follow,
        }
    }

    /// Whether `url` is a file on disk, for which no request is made.
    pub fn is_local(&self, url: &Url) -> bool {
        self.is_local.as_ref().is_some_and(|is_local| is_local(url))
    }

    /// Whether `link` is outside the site, and such links are not checked.
    pub(super) fn is_skipped(&self, link: &LinkCandidate<'_>) -> bool {
        match link.usage {
            _ if self.off_site != OffSite::Skip || !is_http(link.url) => false,
            // A sitemap can list pages of the directory without being in it.
            Usage::Probe => !self.has_host(host_of(link.url)),
            _ => !self.traverses(link.url),
        }
    }
}

/// The directory without its last slash. A last segment without an extension is a directory.
fn get_directory(url: &Url) -> &str {
    let (parent, last) = url.path().rsplit_once('/').unwrap_or_default();
    let is_file = last
        .rsplit_once('.')
        .is_some_and(|(_, extension)| extension.starts_with(char::is_alphabetic));
    if last.is_empty() || is_file { parent } else { url.path() }
}

fn is_under(url: &Url, directory: &str) -> bool {
    url.path().strip_prefix(directory).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a crawl from `start`, whose redirects end at `end`, skips `url`.
    fn is_skipped(start: &str, end: &str, stay_under: bool, url: &str) -> bool {
        let settings = ScopeSettings { stay_under, ..ScopeSettings::new(OffSite::Skip) };
        let site =
            SiteScope::new(&settings, [(&start.parse().unwrap(), end.parse().unwrap())], None);
        site.is_skipped(&LinkCandidate::new(&url.parse().unwrap(), Usage::Navigation))
    }

    #[test]
    fn the_site_is_the_host_on_which_the_start_url_ends() {
        for (end, url, expected) in [
            ("http://s/", "https://s:8443/", false),
            ("http://s/", "http://www.s/", true),
            ("https://www.s/", "http://www.s/", false),
            ("https://www.s/", "http://s/", true),
        ] {
            assert_eq!(is_skipped("http://s/", end, false, url), expected, "{end} {url}");
        }
    }

    #[test]
    fn stay_under_uses_the_start_urls_directory() {
        for (start, end) in [
            ("http://s/v1.2", "http://s/v1.2"),
            ("http://s/v1.2/index.html", "http://s/v1.2/index.html"),
            ("http://s/v1.2/", "http://s/v1.2/en/intro"),
            ("http://s/old/", "http://s/v1.2/"),
        ] {
            assert!(!is_skipped(start, end, true, "http://s/v1.2/a"), "{start}");
            assert!(is_skipped(start, end, true, "http://s/v1.23/a"), "{start}");
        }
    }
}
