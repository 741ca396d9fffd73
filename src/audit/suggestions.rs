//! What a faulty link was probably meant to be.

use std::sync::{Arc, LazyLock};

use foldhash::HashSet;
use regex::Regex;
use url::Url;

use super::Finding;
use super::index::Index;
use super::lookalikes::{Lookalikes, Name};
use crate::fetch::Files;
use crate::link::{Reason, Redirect, UrlKey, split_fragment, split_origin};
use crate::store::Visit;

/// Endings that hosts have and files do not. `.md`, `.py`, `.sh` and the like are both.
const DOMAINS: &str = "com|org|net|edu|gov|int|info|io|dev|eu|uk|de|fr|nl|ch|at|se|no|dk|fi|es|it|cz|ca|us|au|nz|jp|cn|br|ru|example";

static MAILBOX: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = format!(r"(?i-u)^[\w.+-]+@[a-z][a-z0-9.-]*\.({DOMAINS}|[a-z]{{2}})(\?|$)");
    Regex::new(&pattern).expect("the pattern is valid")
});

/// The first group is what there is of a scheme.
static HOST: LazyLock<Regex> = LazyLock::new(|| {
    let host = format!(r"www(\.[a-z0-9-]+){{2,}}|([a-z0-9-]+\.)+({DOMAINS})");
    Regex::new(&format!(r"(?-u)^(https?[:;]?/{{1,2}}|https?:|)({host})([/?#]|$)"))
        .expect("the pattern is valid")
});

/// Learns of the URLs and the anchors that exist, as far as they are like those that do not.
#[derive(Default)]
pub(super) struct Suggestions {
    /// Those of the folder, if that is what is audited.
    files: Option<Arc<Files>>,
    paths: Lookalikes,
    anchors: Lookalikes,
    /// The pages that lack an anchor.
    pages: HashSet<UrlKey>,
}

impl Suggestions {
    pub fn new(files: Option<Arc<Files>>) -> Self {
        Self { files, ..Self::default() }
    }

    /// Seeks the site's URLs that are gone.
    pub fn seek_url(&mut self, fault: &Visit) {
        if fault.on_site && fault.outcome.is_gone() && fault.outcome.redirects.is_empty() {
            self.paths.seek(self.path_of(&fault.url));
        }
    }

    pub fn seeks_urls(&self) -> bool {
        !self.paths.is_empty()
    }

    pub fn offer_visit(&mut self, Visit { url, outcome, on_site, .. }: &Visit) {
        if *on_site && outcome.problem.is_none() && outcome.redirects.is_empty() {
            self.offer_url(url);
        }
    }

    pub fn offer_url(&mut self, url: &str) {
        if self.seeks_urls() {
            self.paths.offer(self.path_of(url));
        }
    }

    /// Returns whether there are any.
    pub fn seek_anchors(&mut self, findings: &[Finding], index: &Index) -> bool {
        for name in findings.iter().filter_map(|finding| missing_anchor(finding, index)) {
            self.anchors.seek(name);
            self.pages.insert(name.place);
        }
        !self.pages.is_empty()
    }

    pub fn offer_anchors(&mut self, page: &Visit) {
        let place = UrlKey::of(&page.url);
        if let Some(anchors) = page.anchors.as_ref().filter(|_| self.pages.contains(&place)) {
            anchors.names().for_each(|text| self.anchors.offer(Name { place, text }));
        }
    }

    pub fn of(&self, finding: &Finding, index: &Index) -> Option<String> {
        match finding.problem.reason {
            Reason::PermanentRedirect => {
                Redirect::new_address(&finding.redirects).map(String::from)
            }
            Reason::MissingFragment => {
                let mut url = Url::parse(&finding.url).ok()?;
                url.set_fragment(Some(self.anchors.best(missing_anchor(finding, index)?)?));
                Some(url.into())
            }
            Reason::HttpStatus | Reason::Soft404 | Reason::OutsideFolder => {
                let (url, link) = (&finding.url, finding.referrers.first());
                let lookalike = || {
                    let ([origin, _, query], path) =
                        (parts_of(url), self.paths.best(self.path_of(url))?);
                    Some([origin, path, query].concat())
                };
                let written = link.and_then(|link| with_scheme(link.href.as_ref()?));
                written.or_else(|| self.files.as_ref()?.meant_by(url)).or_else(lookalike)
            }
            _ => None,
        }
    }

    fn path_of<'a>(&self, url: &'a str) -> Name<'a> {
        let [origin, text, query] = parts_of(url);
        // To a folder, neither the scheme nor the query makes a difference.
        let place =
            if self.files.is_some() { UrlKey::of("") } else { UrlKey::of(origin).and(query) };
        Name { place, text }
    }
}

fn missing_anchor<'a>(finding: &'a Finding, index: &Index) -> Option<Name<'a>> {
    let (url, fragment) = split_fragment(&finding.url);
    let text = fragment.filter(|_| finding.problem.reason == Reason::MissingFragment)?;
    Some(Name { place: index.destination(UrlKey::of(url)).page()?, text })
}

/// An href that a browser takes for a path, as the mail address or the URL that it looks like.
fn with_scheme(href: &str) -> Option<String> {
    // The patterns take longer to build than a small site takes to audit.
    let first = href.split(['/', '?', '#']).next()?;
    if href.starts_with('.') || href.contains("://") || first.ends_with(".html") {
        None
    } else if first.contains('@') {
        MAILBOX.is_match(href).then(|| format!("mailto:{href}"))
    } else {
        let rest = &href[HOST.captures(href)?.get(1)?.end()..];
        Url::parse(&format!("https://{rest}")).ok().map(String::from)
    }
}

/// A URL's origin, path and query.
fn parts_of(url: &str) -> [&str; 3] {
    let (start, query) = url.split_at(url.find('?').unwrap_or(url.len()));
    let (origin, path) = split_origin(start);
    [origin, path, query]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_cannot_be_a_file_gets_a_scheme() {
        for (href, meant) in [
            ("docs@lists.example.org", "mailto:docs@lists.example.org"),
            ("www.example.pl/a#b", "https://www.example.pl/a#b"),
            ("example.org", "https://example.org/"),
            ("a@uni.ac.be", "mailto:a@uni.ac.be"),
            ("http//example.org/a", "https://example.org/a"),
            ("https:/example.org", "https://example.org/"),
        ] {
            assert_eq!(with_scheme(href).as_deref(), Some(meant));
        }
        for href in [
            "logo@2x.png",
            "lib@1.2.js",
            "config.in",
            "System.IO",
            "README.md",
            "www.html",
            "/example.org",
            "../a.com/",
            "a/b.org",
        ] {
            assert_eq!(with_scheme(href), None, "{href}");
        }
    }
}
