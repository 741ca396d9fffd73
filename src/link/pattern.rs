//! Matches the user's regular expressions against a URL.

use percent_encoding::percent_decode_str;
use regex::Regex;

use super::split_origin;

/// Whether any of `patterns` matches `url`, as it is sent or as a browser displays it.
pub(crate) fn matches_any(patterns: &[Regex], url: &str) -> bool {
    let is_match = |text: &str| patterns.iter().any(|pattern| pattern.is_match(text));
    let is_encoded = || url.contains('%') || url.contains("xn--");
    !patterns.is_empty() && (is_match(url) || is_encoded() && is_match(&decode_url(url)))
}

fn decode_url(url: &str) -> String {
    let (origin, target) = split_origin(url);
    let origin = match origin.split_once("://").filter(|_| origin.contains("xn--")) {
        Some((scheme, authority)) => {
            let (host, port) = authority.split_at(authority.find(':').unwrap_or(authority.len()));
            format!("{scheme}://{}{port}", url::quirks::domain_to_unicode(host))
        }
        None => origin.into(),
    };
    let bytes: Vec<_> = percent_decode_str(target).collect();
    // A query is encoded in the charset of its page.
    let charset = match str::from_utf8(&bytes) {
        Ok(_) => encoding_rs::UTF_8,
        Err(_) => encoding_rs::WINDOWS_1252,
    };
    origin + &charset.decode_without_bom_handling(&bytes).0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_may_use_either_spelling() {
        for (pattern, url, is_match) in [
            ("/löschen$", "http://s/l%C3%B6schen", true),
            ("/l%C3%B6schen$", "http://s/l%C3%B6schen", true),
            ("aktion=löschen", "http://s/?aktion=l%F6schen", true),
            ("/old files/", "http://s/old%20files/a", true),
            ("^http://bücher.example:81/ä", "http://xn--bcher-kva.example:81/%C3%A4", true),
            ("/loschen", "http://s/l%C3%B6schen", false),
        ] {
            assert_eq!(matches_any(&[pattern.parse().unwrap()], url), is_match, "{pattern}");
        }
    }
}
