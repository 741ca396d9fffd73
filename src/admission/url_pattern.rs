//! Groups URLs by pattern: those that one template could have generated.

use std::borrow::Cow;

use url::{Position, Url};

use crate::link::{Links, digest};
use crate::words::has_digit;

const MONTHS: &str =
    "january february march april may june july august september october november december";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct UrlPattern {
    /// A digest of the host and the path's template.
    pub id: u64,
    /// A relative link adds to the path at each step.
    pub is_stacking: bool,
    keys: Vec<u64>,
}

impl UrlPattern {
    /// `None` for a URL in which nothing looks made by a program.
    pub fn from_url(url: &Url) -> Option<Self> {
        let segments = || url.path().split('/').filter(|segment| !segment.is_empty());
        if has_repeated_segment(segments()) {
            return Some(Self::new_stacking(url));
        }
        if url.query().is_none() && !segments().any(is_variable) {
            return None;
        }
        let mut template = String::from(&url[Position::BeforeHost..Position::AfterPort]);
        let mut follows_year = false;
        for segment in segments() {
            // The extension stays, so that a page and its image have different patterns.
            let extension = segment
                .rfind('.')
                .map(|dot| &segment[dot..])
                .filter(|extension| !is_variable(extension));
            let is_variable = is_variable(segment) || follows_year;
            template.extend(if is_variable {
                ["/*", extension.unwrap_or_default()]
            } else {
                ["/", segment]
            });
            follows_year = segment.len() == 4 && starts_with_year(segment);
        }
        let parameters = url.query().into_iter().flat_map(|query| query.split(['&', ';']));
        let keys =
            parameters.map(|pair| digest(pair.split_once('=').unwrap_or_default().0)).collect();
        Some(Self { id: digest(template), is_stacking: false, keys })
    }

    /// Like [`from_url`](Self::from_url), and also knows a page that has the relative link which led to it.
    pub fn from_page(url: &Url, from: Option<&str>, links: &Links) -> Option<Self> {
        let step = from
            .and_then(|from| url.as_str().strip_prefix(get_directory(from)))
            .filter(|step| step.contains('/'));
        match step.map(|step| format!("{}{step}", get_directory(url.as_str()))) {
            Some(next) if links.urls().any(|link| link == next) => Some(Self::new_stacking(url)),
            _ => Self::from_url(url),
        }
    }

    fn new_stacking(url: &Url) -> Self {
        Self { id: !digest(&url[..Position::BeforePath]), is_stacking: true, keys: Vec::new() }
    }

    /// Whether the two are views of one listing, as `?m=1` and `?m=2&view=list` are, and `?page=1`
    /// and `?story=1` are not.
    pub fn is_same_listing(&self, other: &Self) -> bool {
        let has_common_key = || self.keys.iter().any(|key| other.keys.contains(key));
        self.id == other.id && (self.keys.is_empty() || other.keys.is_empty() || has_common_key())
    }
}

/// `url` with the route in its fragment, if it has one, moved into its path and query.
pub(super) fn flatten_route(url: &Url) -> Cow<'_, Url> {
    let flatten = |route: &str| {
        let path = url[..Position::AfterPath].trim_end_matches('/');
        Url::parse(&format!("{path}/{}", route.trim_start_matches(['!', '/']))).ok()
    };
    url.fragment().and_then(flatten).map_or(Cow::Borrowed(url), Cow::Owned)
}

/// Everything up to and with the path's last slash.
pub(super) fn get_directory(url: &str) -> &str {
    let path_end = url.find('?').unwrap_or(url.len());
    &url[..url[..path_end].rfind('/').map_or(0, |slash| slash + 1)]
}

/// Whether `link` has a query and adds an extension to the path of `page`, as `/chart.pdf?m=5` does.
pub(super) fn is_export(link: &Url, page: &Url) -> bool {
    let suffix = link[..Position::AfterPath].strip_prefix(&page[..Position::AfterPath]);
    link.query().is_some() && suffix.is_some_and(|suffix| suffix.starts_with('.'))
}

/// Whether a value could be an id that a program has drawn.
pub(super) fn is_random(value: &str) -> bool {
    let is_unbroken = || value.bytes().all(|byte| byte.is_ascii_alphabetic());
    let is_like_base64 = || {
        !value.contains('.')
            && value.contains(char::is_lowercase)
            && value.contains(char::is_uppercase)
    };
    value.len() >= 6 && has_digit(value.as_bytes())
        || value.len() >= 16 && (is_unbroken() || is_like_base64())
}

/// A year with its month at least, or a Unix time. A lone 2030 may be a story's number.
pub(super) fn is_dated(url: &Url) -> bool {
    let target = &url[Position::BeforePath..Position::AfterQuery];
    let parts = || target.split(|c: char| !c.is_ascii_alphanumeric());
    let is_number = |part: &&str| part.bytes().all(|byte| byte.is_ascii_digit());
    let has_month =
        || parts().any(|part| is_month(part) || (1..=2).contains(&part.len()) && is_number(&part));
    parts().filter(is_number).any(|number| match number.len() {
        4 => starts_with_year(number) && has_month(),
        6 | 8 => starts_with_year(number),
        10 | 13 => number.starts_with(['1', '2']),
        _ => false,
    })
}

pub(super) fn starts_with_year(text: &str) -> bool {
    text.get(..4)
        .and_then(|year| year.parse().ok())
        .is_some_and(|year| (1900..2200).contains(&year))
}

fn is_month(word: &str) -> bool {
    MONTHS
        .split(' ')
        .any(|month| word.eq_ignore_ascii_case(month) || word.eq_ignore_ascii_case(&month[..3]))
}

fn is_variable(segment: &str) -> bool {
    has_digit(segment.as_bytes())
        || segment.contains(';')
        || is_random(segment)
        || is_month(segment)
}

fn has_repeated_segment<'a>(segments: impl Iterator<Item = &'a str>) -> bool {
    let mut named: Vec<_> =
        segments.filter(|segment| !segment.bytes().all(|byte| byte.is_ascii_digit())).collect();
    named.sort_unstable();
    named.windows(3).any(|three| three[0] == three[2])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_pattern(target: &str) -> Option<UrlPattern> {
        UrlPattern::from_url(&format!("http://s{target}").parse().unwrap())
    }

    fn are_same_listing(a: &str, b: &str) -> bool {
        parse_pattern(a).unwrap().is_same_listing(&parse_pattern(b).unwrap())
    }

    #[test]
    fn one_template_makes_one_parse_pattern() {
        for (a, b) in [
            ("/news?page=1&sort=new", "/news?view=list&page=20"),
            ("/cal/2030/januar/", "/cal/2031/mai"),
            ("/cal/May/2030", "/cal/jun/2031"),
            ("/day-20300101.html", "/day-20300102.html"),
            ("/s/qwertzuiopasdfgh/p", "/s/0a1b2c/p"),
            ("/a/x/x/x/", "/b/y/z/y/z/y"),
        ] {
            assert!(are_same_listing(a, b), "{a} {b}");
        }
    }

    #[test]
    fn urls_from_other_templates_have_other_patterns() {
        assert_eq!(parse_pattern("/about/team.html"), None);
        for (a, b) in
            [("/?page=1", "/?story=1"), ("/page/2001", "/story/2001"), ("/c/1.html", "/c/1.png")]
        {
            assert!(!are_same_listing(a, b), "{a} {b}");
        }
    }
}
