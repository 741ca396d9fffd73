//! Finds the request with which a single-page app loads the content of its route.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;
use url::Url;

/// The names under which a directory's own content is stored.
const INDEX_NAMES: [&str; 3] = ["index", "readme", "page-data"];

static NOT_FOUND_WORDING: LazyLock<Regex> = LazyLock::new(|| {
    let phrases = r"(?i)\b404\b|not found|not be found|nicht gefunden|introuvable|no encontrad|non trovat|niet gevonden";
    Regex::new(phrases).expect("the pattern is valid")
});

/// The URL and the status of the request for the content of the route `page`, if that has failed.
///
/// `responses` are those to the page's scripts. The content's URL ends in the route's own name.
/// Where none does, a failure counts only if `text` says that something was not found.
pub(super) fn find_failed_content<'a>(
    page: &Url,
    responses: &'a [(Url, u16)],
    text: &str,
) -> Option<&'a (Url, u16)> {
    let route = page.fragment().unwrap_or(page.path());
    let route_name = get_name(route.split('?').next().unwrap_or_default());
    let is_named = |url: &Url| {
        route_name.as_ref().is_some_and(|name| {
            get_name(url.path()).as_ref() == Some(name)
                || url.query_pairs().any(|(_, value)| get_name(&value).as_ref() == Some(name))
        })
    };
    let is_failure = |status: u16| matches!(status, 404 | 410 | 500..600);
    let named: Vec<_> = responses.iter().filter(|(url, _)| is_named(url)).collect();
    if named.is_empty() {
        let mut failures = responses
            .iter()
            .filter(|(url, status)| url.host() == page.host() && matches!(status, 404 | 410));
        return failures
            .next_back()
            .filter(|_| route_name.is_some() && NOT_FOUND_WORDING.is_match(text));
    }
    // An app may try a translation first, and then fall back.
    let has_content = named.iter().any(|(_, status)| *status < 400);
    named.into_iter().find(|(_, status)| !has_content && is_failure(*status))
}

/// The last segment of `path` in lower case and without its extension, or the one before an index.
fn get_name(path: &str) -> Option<String> {
    let segments = path.trim_start_matches('!').rsplit('/').filter(|segment| !segment.is_empty());
    let stems = segments.map(|segment| segment.rsplit_once('.').map_or(segment, |(stem, _)| stem));
    let mut names = stems.map(|stem| percent_decode_str(stem).decode_utf8_lossy().to_lowercase());
    names.find(|name| !INDEX_NAMES.contains(&name.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_request_for_the_routes_content_counts() {
        for (route, responses, text, expected) in [
            ("/#/gone", "/gone.md=404 /_sidebar.md=200", "", Some("/gone.md")),
            ("/posts/17", "/api/posts/17=500", "", Some("/api/posts/17")),
            ("/#!/guide/", "/guide/README.md=404", "", Some("/guide/README.md")),
            ("/#/item/7", "/api?id=7=410", "", Some("/api")),
            ("/#/about", "/api/page/3=404", "Page not found", Some("/api/page/3")),
            ("/#/about", "/api/page/3=404", "About us", None),
            ("/#/guide/", "/guide/README.md=200 /guide/_sidebar.md=404", "On 404 pages", None),
            ("/#/de/faq", "/de/faq.md=404 /faq.md=200", "", None),
            ("/posts/17", "/api/posts/17/comments=404", "", None),
            ("/#/me", "/api/me=401", "", None),
            ("/", "/config.json=404", "Not found", None),
        ] {
            let parse = |target: &str| Url::parse(&format!("http://s{target}")).unwrap();
            let responses: Vec<_> = responses
                .split(' ')
                .map(|response| response.rsplit_once('=').unwrap())
                .map(|(target, status)| (parse(target), status.parse().unwrap()))
                .collect();
            let failure = find_failed_content(&parse(route), &responses, text);
            assert_eq!(failure.map(|(url, _)| url.path()), expected, "{route}");
        }
    }
}
