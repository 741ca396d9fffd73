//! robots.txt, by RFC 9309, with `Crawl-delay` and `Sitemap`.

use std::time::Duration;

use memchr::memmem;

/// RFC 9309 asks that at least 500 KiB be read.
const MAX_LENGTH: usize = 512 * 1024;

/// A longer `Crawl-delay` is taken as this.
const MAX_CRAWL_DELAY: Duration = Duration::from_secs(24 * 60 * 60);

/// What one robots.txt says to one crawler.
#[derive(Debug, Default)]
pub(crate) struct Robots {
    /// In order of precedence.
    rules: Vec<Rule>,
    pub crawl_delay: Option<Duration>,
    pub sitemaps: Vec<String>,
}

#[derive(Clone, Debug)]
struct Rule {
    allow: bool,
    /// The pattern split at its wildcards.
    parts: Vec<Vec<u8>>,
    anchored: bool,
    length: usize,
}

/// The groups that name us, or those for everyone, merged.
#[derive(Default)]
struct Groups {
    exist: bool,
    is_current: bool,
    /// It is current, and no `User-agent` line has followed its `Crawl-delay`.
    takes_delay: bool,
    rules: Vec<Rule>,
    crawl_delay: Option<Duration>,
}

impl Robots {
    pub fn parse(file: &[u8], agent: &str) -> Self {
        let mut sitemaps = Vec::new();
        let mut groups = [Groups::default(), Groups::default()];
        let (mut in_rules, mut follows_delay) = (true, false);
        for (key, value) in records(file) {
            let text = || String::from_utf8_lossy(value);
            let current = groups.iter_mut().filter(|groups| groups.is_current);
            match key.as_slice() {
                b"user-agent" => {
                    for (groups, name) in groups.iter_mut().zip([agent, "*"]) {
                        let is_named = product_token(value).eq_ignore_ascii_case(name.as_bytes());
                        groups.is_current = is_named || groups.is_current && !in_rules;
                        groups.takes_delay =
                            is_named || groups.takes_delay && !in_rules && !follows_delay;
                        groups.exist |= is_named;
                    }
                    (in_rules, follows_delay) = (false, false);
                }
                b"allow" | b"disallow" => {
                    let rule = Rule::new(key == b"allow", value);
                    current.for_each(|groups| groups.rules.extend(rule.clone()));
                    in_rules = true;
                }
                // By RFC 9309 it does not end a run of user-agent lines, so the rules after it are
                // shared. A later delay is meant for the later agents only.
                b"crawl-delay" => {
                    let delay =
                        text().parse().ok().and_then(|s| Duration::try_from_secs_f64(s).ok());
                    for groups in current.filter(|groups| groups.takes_delay) {
                        groups.crawl_delay = groups.crawl_delay.max(delay);
                    }
                    follows_delay = true;
                }
                b"sitemap" if !value.is_empty() => sitemaps.push(text().into_owned()),
                _ => {}
            }
        }
        let Groups { mut rules, crawl_delay, .. } =
            groups.into_iter().find(|groups| groups.exist).unwrap_or_default();
        rules.sort_by_key(|rule| std::cmp::Reverse((rule.length, rule.allow)));
        let crawl_delay =
            crawl_delay.filter(|delay| !delay.is_zero()).map(|delay| delay.min(MAX_CRAWL_DELAY));
        Self { rules, crawl_delay, sitemaps }
    }

    /// Whether a path, with its query, may be requested.
    pub fn allows(&self, path: &str) -> bool {
        if self.rules.is_empty() || path == "/robots.txt" {
            return true;
        }
        let path = normalize(path.as_bytes(), &mut false);
        self.rules.iter().find(|rule| rule.matches(&path)).is_none_or(|rule| rule.allow)
    }
}

/// Each line's key, in lower case, and its value.
fn records(file: &[u8]) -> impl Iterator<Item = (Vec<u8>, &[u8])> {
    // Editors leave whole byte order marks, and now and then a part of one.
    let mark = file.iter().zip(b"\xef\xbb\xbf").take_while(|(byte, mark)| byte == mark).count();
    let is_break = |byte: &u8| matches!(byte, b'\n' | b'\r');
    let end = match file.get(..MAX_LENGTH) {
        // Half a rule would say something else than the whole.
        Some(start) => start.iter().rposition(is_break).unwrap_or(mark),
        None => file.len(),
    };
    file[mark..end].split(is_break).filter_map(|line| {
        let line = line.split(|&byte| byte == b'#').next()?.trim_ascii();
        // A missing colon leaves no doubt about what was meant.
        let (key, rest) = line
            .split_at(line.iter().position(|&byte| byte == b':' || byte.is_ascii_whitespace())?);
        let rest = rest.trim_ascii_start();
        Some((key.to_ascii_lowercase(), rest.strip_prefix(b":").unwrap_or(rest).trim_ascii_start()))
    })
}

/// The name in a value such as `FooBot/2.1`.
fn product_token(value: &[u8]) -> &[u8] {
    let is_name = |byte: &&u8| byte.is_ascii_alphabetic() || b"_-*".contains(byte);
    &value[..value.iter().take_while(is_name).count()]
}

impl Rule {
    fn new(allow: bool, pattern: &[u8]) -> Option<Self> {
        let unanchored = pattern.strip_suffix(b"$");
        let mut in_query = false;
        let parts: Vec<_> = unanchored
            .unwrap_or(pattern)
            .split(|&byte| byte == b'*')
            .map(|part| normalize(part, &mut in_query))
            .collect();
        let anchored = unanchored.is_some();
        let length = parts.iter().map(|part| part.len() + 1).sum::<usize>() + usize::from(anchored);
        (!pattern.is_empty()).then_some(Self { allow, parts, anchored, length })
    }

    /// Taking each part at its first chance never loses a match, so nothing is tried twice.
    fn matches(&self, path: &[u8]) -> bool {
        let Some(mut rest) = path.strip_prefix(self.parts[0].as_slice()) else { return false };
        let Some((last, middle)) = self.parts[1..].split_last() else {
            return !self.anchored || rest.is_empty();
        };
        for part in middle {
            let Some(start) = memmem::find(rest, part) else { return false };
            rest = &rest[start + part.len()..];
        }
        if self.anchored { rest.ends_with(last) } else { memmem::find(rest, last).is_some() }
    }
}

/// One spelling for each path: unreserved characters plain, and what a URL cannot hold, or a
/// pattern cannot say plainly, escaped in upper case. A URL inside a query may be spelt either way.
fn normalize(path: &[u8], in_query: &mut bool) -> Vec<u8> {
    let mut normal = Vec::with_capacity(path.len());
    let mut rest = path;
    while let [first, ..] = rest {
        let escaped = rest.get(..3).and_then(|escape| {
            let mut bytes = percent_encoding::percent_decode(escape);
            bytes.next().filter(|_| bytes.next().is_none())
        });
        let byte = escaped.unwrap_or(*first);
        let is_unreserved = byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
        let is_inner_url = *in_query && b":/?@".contains(&byte);
        *in_query |= *first == b'?';
        if is_unreserved || is_inner_url || escaped.is_none() && b":/?[]@!&()+,;=".contains(&byte) {
            normal.push(byte);
        } else {
            normal.extend(percent_encoding::percent_encode_byte(byte).bytes());
        }
        rest = &rest[if escaped.is_some() { 3 } else { 1 }..];
    }
    normal
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn allowed<'a>(file: &str, paths: &'a str) -> Vec<&'a str> {
        let robots = Robots::parse(file.as_bytes(), "us");
        paths.split(' ').filter(|path| robots.allows(path)).collect()
    }

    #[test]
    fn our_own_groups_are_merged_and_replace_the_general_one() {
        let file = "Disallow: /e\nUser-agent: *\nDisallow: /a\n\nUser-agent: other\nUser-agent: US/1.0\n\
            Disallow: /b\nUser-agent: user\nDisallow: /c\rUSER-AGENT : us # again\r\nDisallow /d";
        assert_eq!(allowed(file, "/a /b /c /d /e"), ["/a", "/c", "/e"]);
        assert_eq!(allowed("User-agent: *\nDisallow: /\nUser-agent: us\nDisallow:", "/a"), ["/a"]);
        assert_eq!(
            allowed("\u{feff}User-agent: *\nDisallow: /", "/a /robots.txt"),
            ["/robots.txt"]
        );
    }

    #[test]
    fn the_longest_rule_wins_and_allow_wins_a_tie() {
        let file = "User-agent: *\nDisallow: /k/\nAllow: /k/$\nAllow: /k/p\nDisallow: /k/p\nDisallow: /*.gif$";
        assert_eq!(
            allowed(file, "/k/ /k/a /k/pq /K/a /a.gif /a.gif?x"),
            ["/k/", "/k/pq", "/K/a", "/a.gif?x"]
        );
    }

    #[test]
    fn spellings_of_one_path_are_the_same() {
        let file = "User-agent: *\nDisallow: /é\nDisallow: /%7eb\nDisallow: /c%2Fd\nDisallow: /%2A\nDisallow: /e f";
        assert_eq!(allowed(file, "/%c3%a9 /~b /c%2fd /c/d /* /e%20f /x"), ["/c/d", "/x"]);
        assert_eq!(
            allowed(
                "User-agent: *\nDisallow: /*?*=http://a",
                "/?u=http%3A%2F%2Fa /?u=http%3A%2F%2Fb"
            ),
            ["/?u=http%3A%2F%2Fb"]
        );
    }

    #[test]
    fn reads_the_delay_of_our_group_and_every_sitemap() {
        let file = b"Sitemap: http://s/a\nUser-agent: other\nCrawl-delay: 9\nDisallow:\n\
            User-agent: *\nCrawl-delay: 0.5\nCrawl-delay: -1\nsitemap:http://s/b";
        let robots = Robots::parse(file, "us");
        assert_eq!(robots.crawl_delay, Some(Duration::from_millis(500)));
        assert_eq!(robots.sitemaps, ["http://s/a", "http://s/b"]);
    }

    #[test]
    fn the_delay_of_a_later_agent_is_not_ours() {
        for (file, expected_seconds) in [
            ("User-agent: *\nCrawl-delay: 1\n\nUser-agent: other\nCrawl-delay: 60", Some(1)),
            ("User-agent: other\nCrawl-delay: 60\nUser-agent: us\nDisallow: /a", None),
            ("User-agent: us\nUser-agent: other\nCrawl-delay: 2", Some(2)),
        ] {
            let delay = Robots::parse(file.as_bytes(), "us").crawl_delay;
            assert_eq!(delay, expected_seconds.map(Duration::from_secs), "{file}");
        }
    }

    #[test]
    fn a_rule_cut_by_the_size_limit_is_dropped() {
        let start = "User-agent: *\nDisallow: /a\n#";
        let file = format!("{start}{}\nDisallow: /bbb", "x".repeat(MAX_LENGTH - start.len() - 12));
        assert_eq!(allowed(&file, "/a /c"), ["/c"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn matches_as_a_regular_expression_would(pattern in "/[ab/*]{0,6}\\$?", path in "/[ab/]{0,8}") {
            let expression = regex::Regex::new(&format!("^{}", pattern.replace('*', ".*"))).unwrap();
            let robots = Robots::parse(format!("User-agent: *\nDisallow: {pattern}").as_bytes(), "us");
            prop_assert_eq!(robots.allows(&path), !expression.is_match(&path));
        }

        #[test]
        fn a_rule_of_any_bytes_forbids_the_url_that_spells_them(bytes in prop::collection::vec(any::<u8>(), 1..9)) {
            let written = bytes.iter().flat_map(|&byte| match byte {
                0x80.. | b'a'..=b'z' => vec![byte],
                _ => format!("%{byte:02x}").into_bytes(),
            });
            let file: Vec<u8> = b"User-agent: *\nDisallow: /".iter().copied().chain(written).collect();
            let path = format!("/{}", percent_encoding::percent_encode(&bytes, percent_encoding::NON_ALPHANUMERIC));
            prop_assert!(!Robots::parse(&file, "us").allows(&path));
        }
    }
}
