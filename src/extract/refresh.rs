//! The value of `<meta http-equiv=refresh>` and of the `Refresh` header, read as HTML says.

/// Where a page sends its visitor.
#[derive(Debug, PartialEq)]
pub(super) struct Refresh<'a> {
    pub url: &'a str,
    pub at_once: bool,
}

/// `None` if the value is invalid, or only reloads the page.
pub(super) fn parse(value: &str) -> Option<Refresh<'_>> {
    let value = value.trim_ascii_start();
    let rest = value.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let time = &value[..value.len() - rest.len()];
    if time.is_empty()
        || !rest.starts_with(|c: char| matches!(c, ';' | ',') || c.is_ascii_whitespace())
    {
        return None;
    }
    let rest = rest.trim_ascii_start();
    let rest = rest.strip_prefix([';', ',']).unwrap_or(rest).trim_ascii_start();
    let url = unquote(after_url_key(rest).unwrap_or(rest));
    let at_once = time.bytes().take_while(u8::is_ascii_digit).all(|digit| digit == b'0');
    (!url.is_empty()).then_some(Refresh { url, at_once })
}

fn after_url_key(text: &str) -> Option<&str> {
    let (_, rest) = text.split_at_checked(3).filter(|(key, _)| key.eq_ignore_ascii_case("url"))?;
    Some(rest.trim_ascii_start().strip_prefix('=')?.trim_ascii_start())
}

fn unquote(text: &str) -> &str {
    match text.chars().next() {
        Some(quote @ ('"' | '\'')) => text[1..].split(quote).next().unwrap_or_default(),
        _ => text,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn reads_the_forms_that_browsers_take() {
        for (value, url) in [
            ("0;url=/a", Some("/a")),
            (" 1.5 , URL = '/a b' ignored", Some("/a b")),
            ("0 /a;b", Some("/a;b")),
            ("0;urls.html", Some("urls.html")),
            ("0;url=\"/a", Some("/a")),
            ("90", None),
            ("5;", None),
            ("url=/a", None),
            ("5s;url=/a", None),
        ] {
            assert_eq!(parse(value).map(|refresh| refresh.url), url, "{value}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_url_and_the_wait_come_back(
            seconds in 0..3, glue in " ?[;, ] ?([uU][rR][lL] ?= ?)?", quote in "['\"]?", url in "/[a-zé;=,]{0,9}"
        ) {
            let value = format!("{seconds}{glue}{quote}{url}{quote}");
            prop_assert_eq!(parse(&value), Some(Refresh { url: &url, at_once: seconds == 0 }));
        }
    }
}
