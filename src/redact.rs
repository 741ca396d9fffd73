//! Replaces the passwords and tokens in URLs, before a text is shown or sent.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::words::{TermSet, has_digit, split_phrase};

const PLACEHOLDER: &str = "***";

/// The last word, or the whole, of the name of a parameter that holds a secret of any length.
static SECRET_NAMES: TermSet = TermSet::new(
    "authorization credential credentials jsessionid jwt passcode passphrase passwd phpsessid pw pwd
    sectok sesskey signature",
);

/// The same, if the value looks generated. `key=name` and `code=404` are no secrets.
static AMBIGUOUS_NAMES: TermSet =
    TermSet::new("code hmac key nonce sessid session sessionid sid sig ticket tok");

/// Words that make a `key` or a `code` after them a secret.
static SECRET_PREFIXES: TermSet =
    TermSet::new("access api auth license private secret security subscription");

/// Words that make a `key` or a `code` after them an identifier.
static CONTENT_PREFIXES: TermSet = TermSet::new(
    "article category city country course event group item location page product room sort venue",
);

/// Words that make a `token` after them a position in a list.
static CURSOR_PREFIXES: TermSet = TermSet::new("continuation cursor next page prev");

const MIN_GENERATED_LENGTH: usize = 16;
const MAX_PLAIN_LENGTH: usize = 8;

/// Which values of a parameter are secrets.
#[derive(Clone, Copy)]
enum Secrecy {
    Always,
    /// All but a number or a short word, as in `auth=1` and `auth=google`.
    UnlessPlain,
    IfGenerated,
}

/// Userinfo in a URL that is absolute, scheme-relative or percent-encoded. The groups are what stays.
///
/// The second pattern is for a password with an unescaped `/`, `?` or `#`, which no port explains.
static USERINFO: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r#"((?:[A-Za-z0-9]:|^|["'\s(])//(?:[^\s/?#:"<>\\]*:)?)[^\s/?#"<>\\]*(@)"#,
        r#"(://[^\s/?#:"<>\\\[]+:)[0-9]*[^\s0-9/?#"<>\\@][^\s"<>\\@]*(@)"#,
        r#"(?i-u)(%3A%2F%2F(?:[\w.~-]*%3A)?)(?:[\w.~!*-]|%2[0-24-9A-E]|%3[ABD])*(%40)"#,
    ];
    Regex::new(&patterns.map(|pattern| format!("(?:{pattern})")).join("|"))
        .expect("the patterns are valid")
});

/// A parameter of a query, a fragment or a path, and one of a URL that is itself a parameter's value.
static PARAMETER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)(?:[?&;#]|%3F|%26)((?:[\w.\[\]-]|%5B|%5D){1,64})(=|%3D)")
        .expect("the pattern is valid")
});

/// `text`, with `***` for each password and token in the URLs that it contains.
///
/// A user name without a password counts as a token.
pub fn redact_secrets(text: &str) -> Cow<'_, str> {
    let text = match text.contains('@') || text.contains("%40") {
        true => USERINFO.replace_all(text, |found: &Captures<'_>| {
            let (_, [before, after]) = found.extract();
            [before, PLACEHOLDER, after].concat()
        }),
        false => Cow::Borrowed(text),
    };
    redact_parameters(&text).map_or(text, Cow::Owned)
}

/// Redacts `text` in place.
pub(crate) fn redact_string(text: &mut String) {
    if let Cow::Owned(redacted) = redact_secrets(text) {
        *text = redacted;
    }
}

/// Redacts every string in `value`.
pub(crate) fn redact_json(value: &mut Value) {
    match value {
        Value::String(text) => redact_string(text),
        Value::Array(items) => items.iter_mut().for_each(redact_json),
        Value::Object(fields) => fields.values_mut().for_each(redact_json),
        _ => {}
    }
}

/// `None` if no parameter in `text` holds a secret.
fn redact_parameters(text: &str) -> Option<String> {
    if !text.contains('=') {
        return None;
    }
    let (mut output, mut copied_length) = (String::new(), 0);
    for found in PARAMETER.captures_iter(text) {
        let start = found.get_match().end();
        let Some(secrecy) = classify_name(&found[1]) else { continue };
        if start < copied_length {
            continue;
        }
        let value = read_value(&text[start..], &found[2] != "=");
        if !value.is_empty() && secrecy.applies_to(value) {
            output.extend([&text[copied_length..start], PLACEHOLDER]);
            copied_length = start + value.len();
        }
    }
    (copied_length > 0).then(|| output + &text[copied_length..])
}

/// `None` if the parameter `name` holds no secret.
fn classify_name(name: &str) -> Option<Secrecy> {
    let name = percent_encoding::percent_decode_str(name).decode_utf8_lossy();
    let words = split_phrase(name.trim_end_matches(|character: char| character.is_ascii_digit()));
    let (last_word, whole_name) = (words.last()?, words.concat());
    let is_in = |names: &TermSet| names.contains(last_word) || names.contains(&whole_name);
    // The prefix is the word before, or the start of the last word: `api_key`, `apikey`.
    let has_prefix = |prefixes: &TermSet, suffixes: &[&str]| {
        let mut stems = suffixes.iter().filter_map(|suffix| last_word.strip_suffix(suffix));
        stems.any(|stem| match (stem, &words[..]) {
            ("", [.., previous, _]) => prefixes.contains(previous),
            _ => prefixes.contains(stem),
        })
    };
    let is_secret = ["password", "secret", "token"].iter().any(|end| last_word.ends_with(end))
        || is_in(&SECRET_NAMES)
        || has_prefix(&SECRET_PREFIXES, &["code", "key", "pass"])
        || whole_name == "pass";
    match () {
        () if has_prefix(&CURSOR_PREFIXES, &["token"]) => None,
        () if is_secret => Some(Secrecy::Always),
        () if has_prefix(&CONTENT_PREFIXES, &["code", "key", "session"]) => None,
        () if last_word == "auth" || last_word == "pass" => Some(Secrecy::UnlessPlain),
        () => is_in(&AMBIGUOUS_NAMES).then_some(Secrecy::IfGenerated),
    }
}

impl Secrecy {
    fn applies_to(self, value: &str) -> bool {
        match self {
            Self::Always => true,
            Self::UnlessPlain => {
                let is_word = value.bytes().all(|byte| byte.is_ascii_lowercase());
                value.len() > MAX_PLAIN_LENGTH || !is_word && value.parse::<u16>().is_err()
            }
            Self::IfGenerated => is_generated(value),
        }
    }
}

/// The value at the start of `text`. `is_nested` says that its URL is percent-encoded.
fn read_value(text: &str, is_nested: bool) -> &str {
    let is_end = |&(index, character): &(usize, char)| {
        character.is_whitespace()
            || "&;#?\"<>".contains(character)
            || is_nested && text[index..].starts_with("%26")
    };
    let end = text.char_indices().find(is_end).map_or(text.len(), |(index, _)| index);
    let is_in_sentence = text[end..].starts_with(char::is_whitespace);
    text[..end].trim_end_matches(|character| is_in_sentence && ",.:)".contains(character))
}

/// Whether `value` is long and random, unlike a slug, words in camel case or an ISBN.
fn is_generated(value: &str) -> bool {
    // A run is a number, a word, or a word in capitals.
    let is_same_run = |previous: &u8, next: &u8| {
        previous.is_ascii_digit() && next.is_ascii_digit()
            || previous.is_ascii_alphabetic() && next.is_ascii_lowercase()
            || previous.is_ascii_uppercase() && next.is_ascii_uppercase()
    };
    let is_random = |segment: &[u8]| {
        let run_count = segment.chunk_by(is_same_run).count();
        let is_long = segment.len() >= MIN_GENERATED_LENGTH && !segment.starts_with(b"ISBN");
        match has_digit(segment) {
            true => is_long || run_count >= 4,
            false => is_long && run_count * 3 > segment.len(),
        }
    };
    let decoded: Cow<'_, [u8]> = percent_encoding::percent_decode_str(value).into();
    let is_hexadecimal = decoded.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'-');
    decoded.len() >= MIN_GENERATED_LENGTH
        && (is_hexadecimal || decoded.split(|byte| !byte.is_ascii_alphanumeric()).any(is_random))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_replaced() {
        for (text, expected) in [
            ("http://me:p%40ss@s/a", "http://me:***@s/a"),
            ("https://ghp_abc@s/a", "https://***@s/a"),
            ("mongodb://me:a@b@s/db", "mongodb://me:***@s/db"),
            ("http://s/?a=1&access_token=x&b=2", "http://s/?a=1&access_token=***&b=2"),
            ("http://s/#id_token=x.y.z", "http://s/#id_token=***"),
            ("http://s/a;jsessionid=1F?x=1", "http://s/a;jsessionid=***?x=1"),
            ("http://s/?wltoken=x&apiKey=y", "http://s/?wltoken=***&apiKey=***"),
            ("http://s/?user%5Bpassword%5D=x", "http://s/?user%5Bpassword%5D=***"),
            ("http://s/?X-Amz-Signature=x", "http://s/?X-Amz-Signature=***"),
            ("http://s/a.atom?key=813eb5be851b5d87", "http://s/a.atom?key=***"),
            ("http://s/?to=%2F%3Ftoken%3Dx%26a%3D1", "http://s/?to=%2F%3Ftoken%3D***%26a%3D1"),
            ("http://s/?to=/a?token=x&a=1", "http://s/?to=/a?token=***&a=1"),
            ("//me:pw@s/a", "//me:***@s/a"),
            ("http://me:p#w/1@s/a", "http://me:***@s/a"),
            (
                "http://s/?to=http%3A%2F%2Fme%3Apw%40t%2F",
                "http://s/?to=http%3A%2F%2Fme%3A***%40t%2F",
            ),
            (
                "http://s/?page_access_token=x&token2=y",
                "http://s/?page_access_token=***&token2=***",
            ),
            ("http://s/?authkey=x&auth=Zx9&pass=x", "http://s/?authkey=***&auth=***&pass=***"),
            ("http://s/?code=3f2a9c81-d4e0-4b65-9a11-77b1c0de55aa", "http://s/?code=***"),
            ("http://s/?sig=kQzXpWmRtYbNvLcH", "http://s/?sig=***"),
            ("at http://s/?token=x: refused", "at http://s/?token=***: refused"),
        ] {
            assert_eq!(redact_secrets(text), expected);
        }
    }

    #[test]
    fn other_text_is_unchanged() {
        for text in [
            "http://s/@me?mail=me@s.example",
            "mailto:me@s.example",
            "http://s/?key=name&code=404&sid=17&token=",
            "http://s/?pageToken=abc123&compass=north&author=me",
            "token=1 is no URL",
            "http://s:8080/@me?mail=me@s.example",
            "http://[::1]/@me",
            "http://s/?to=http%3A%2F%2Ft%2F%40me",
            "http://s/?session=opening-keynote-2041&code=ISBN9780306406157&key=JazzNightAtTheHall",
            "http://s/?event_key=3f2a9c81-d4e0-4b65-9a11-77b1c0de55aa&day-pass=1&auth=google",
            "http://s/?sid=EBSCO:CINAHL2020plus&next_page_token=abc123",
        ] {
            assert_eq!(redact_secrets(text), text);
        }
    }
}
