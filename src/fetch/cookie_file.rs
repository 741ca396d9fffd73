//! Cookie files in the Netscape format, as curl, wget and browser extensions write them.

use cookie_store::{CookieStore, RawCookie};
use url::Url;

/// The cookies that have not expired, or the number of the first line that is no cookie.
pub(super) fn parse(text: &str) -> Result<CookieStore, usize> {
    let mut jar = CookieStore::default();
    for (index, line) in text.lines().flat_map(|line| line.split('\r')).enumerate() {
        let line = line.trim();
        let line = line.strip_prefix("#HttpOnly_").unwrap_or(line);
        if !line.is_empty() && !line.starts_with('#') {
            add(&mut jar, line).ok_or(index + 1)?;
        }
    }
    Ok(jar)
}

fn add(jar: &mut CookieStore, line: &str) -> Option<()> {
    // Tabs are the format's separator, but copying from a terminal turns them into spaces.
    let separator = if line.contains('\t') { '\t' } else { ' ' };
    let mut rest = line;
    let [domain, subdomains, path, secure, expires, name] = std::array::from_fn(|_| {
        let (field, after) = rest.split_once(separator).unwrap_or((rest, ""));
        rest = after.trim_start_matches(' ');
        field.trim()
    });
    let flag = |field: &str| field.to_ascii_lowercase().parse::<bool>().ok();
    let host = domain.trim_start_matches('.');
    let mut cookie = RawCookie::build((name, rest)).path(path).secure(flag(secure)?);
    if flag(subdomains)? {
        cookie = cookie.domain(host);
    }
    if name.is_empty() || [name, rest].concat().contains(char::is_control) {
        return None;
    }
    let expires = expires.parse::<f64>().ok().filter(|seconds| seconds.is_finite())?;
    if expires <= 0.0 || expires > jiff::Timestamp::now().as_second() as f64 {
        jar.insert_raw(&cookie.build(), &Url::parse(&format!("https://{host}/")).ok()?).ok()?;
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn reads_a_file_as_people_save_it() {
        let file = "# Netscape HTTP Cookie File\r\n\r\n\
            #HttpOnly_.site.test\tTRUE\t/\tFALSE\t0\ta\tone two\r\n\
            www.site.test  FALSE  /in  TRUE  99999999999.5  b  2\r\n\
            www.site.test\tFALSE\t/\tFALSE\t1\texpired\tx\r\n\
            www.site.test\tFALSE\t/\tFALSE\t0\tempty\t\r\n";
        let jar = parse(file).unwrap();
        let sent = |url: &str| {
            let mut pairs: Vec<_> = jar.get_request_values(&url.parse().unwrap()).collect();
            pairs.sort();
            pairs
        };
        assert_eq!(sent("https://www.site.test/in"), [("a", "one two"), ("b", "2"), ("empty", "")]);
        assert_eq!(sent("http://shop.site.test/in"), [("a", "one two")]);
    }

    #[test]
    fn names_the_line_that_is_no_cookie() {
        assert_eq!(parse("# cookies\nsession=abc").unwrap_err(), 2);
        assert_eq!(parse("s\tTRUE\t/\tTRUE\t0\ta\t\x1b").unwrap_err(), 1);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_cookie_comes_back_whatever_the_separators(
            name in "[a-z_]{1,6}", value in "[a-z=%]{0,6}", gap in "\t| {1,3}", end in "\n|\r\n|\r"
        ) {
            let line = ["s", "FALSE", "/", "FALSE", "0", &name, &value].join(&gap);
            let jar = parse(&format!("# cookies{end}{line}{end}")).unwrap();
            let sent: Vec<_> = jar.get_request_values(&"http://s/".parse().unwrap()).collect();
            prop_assert_eq!(sent, [(name.as_str(), value.as_str())]);
        }
    }
}
