//! JSON-LD as sites really publish it, which is often not JSON.

use scraper::Html;
use serde_json::Value;

use crate::extract::dom::{Budget, LimitError, elements};
use crate::json_size::{JSON_CONTAINER_SIZE, JSON_KEY_SIZE};

/// The text of each of a page's blocks.
pub(super) fn blocks(dom: &Html) -> impl Iterator<Item = String> {
    elements(dom.root_element(), |_| true)
        .filter(|element| element.value().name() == "script")
        .filter(|script| {
            let media = script.attr("type").and_then(|label| label.split(';').next());
            media.is_some_and(|media| media.trim().eq_ignore_ascii_case("application/ld+json"))
        })
        .map(|script| script.text().collect())
}

/// Adds a block's values to `items`, as far as they can be read. The outer error says that they
/// exceed `memory`, and the inner one is of their syntax.
pub(super) fn parse(
    block: &str,
    items: &mut Vec<Value>,
    memory: &Budget,
) -> Result<serde_json::Result<()>, LimitError> {
    let (json, structure_size) = mend(block);
    memory.charge(json.len() + structure_size)?;
    let mut values = serde_json::Deserializer::from_str(&json).into_iter();
    Ok(values.try_for_each(|value| value.map(|value| items.push(value))))
}

/// Leaves out comments, last commas and whatever stands around the values, and escapes what a
/// template has pasted into a string. Objects and arrays that are valid stay as they are.
///
/// Also returns the approximate bytes of memory that the values take besides their text.
fn mend(block: &str) -> (String, usize) {
    let mut structure_size = 0;
    let (mut json, mut rest, mut depth) = (String::with_capacity(block.len()), block, 0_usize);
    while let Some(next) = rest.chars().next() {
        let skip_past = |end: &str| rest.split_once(end).map_or("", |(_, after)| after);
        let after = &rest[next.len_utf8()..];
        rest = match next {
            '/' if after.starts_with('/') => skip_past("\n"),
            '/' if after.starts_with('*') => skip_past("*/"),
            '<' if after.starts_with("![CDATA[") => skip_past("A["),
            '<' if after.starts_with("!--") && depth > 0 => skip_past("-->"),
            '{' | '[' => {
                depth += 1;
                structure_size += size_of::<Value>() + JSON_CONTAINER_SIZE;
                json.push(next);
                after
            }
            _ if depth == 0 => after,
            '}' | ']' => {
                depth -= 1;
                json.truncate(json.trim_end_matches([',', ' ']).len());
                json.push(next);
                after
            }
            '"' => mend_string(after, &mut json),
            _ => {
                structure_size += match next {
                    ',' => size_of::<Value>(),
                    ':' => JSON_KEY_SIZE,
                    _ => 0,
                };
                json.push(if next.is_whitespace() { ' ' } else { next });
                after
            }
        };
    }
    (json, structure_size)
}

/// Copies a string from after its opening quote, and returns what follows its closing one.
fn mend_string<'a>(mut rest: &'a str, json: &mut String) -> &'a str {
    json.push('"');
    while let Some(next) = rest.chars().next() {
        let mut length = next.len_utf8();
        let after = &rest[length..];
        match next {
            '"' if ends_value(after) => {
                json.push('"');
                return after;
            }
            '"' => json.push_str("\\\""),
            '\\' => length = mend_escape(rest, json),
            '\0'..' ' => json.push_str(&format!("\\u{:04x}", u32::from(next))),
            _ => json.push(next),
        }
        rest = &rest[length..];
    }
    rest
}

/// Whether JSON could go on like this after a string.
fn ends_value(after: &str) -> bool {
    let goes_on = |text: &str, marks: &[char]| {
        let text = text.trim_start();
        text.starts_with(marks)
            || ["//", "/*", "<!--", "true", "false", "null"]
                .iter()
                .any(|word| text.starts_with(word))
    };
    match after.trim_start().strip_prefix(',') {
        Some(next) => {
            goes_on(next, &['"', '{', '[', '}', ']', '-'])
                || next.trim_start().starts_with(|c: char| c.is_ascii_digit())
        }
        None => goes_on(after, &[':', '}', ']']),
    }
}

/// Copies the escape at the start of `text`, and returns its length.
fn mend_escape(text: &str, json: &mut String) -> usize {
    let unit = |at: usize| {
        let digits =
            text.get(at..at + 6)?.strip_prefix("\\u").filter(|digits| !digits.starts_with('+'))?;
        u16::from_str_radix(digits, 16).ok()
    };
    let (length, mended) = match (unit(0), unit(6), text.as_bytes().get(1)) {
        (Some(0xd800..0xdc00), Some(0xdc00..0xe000), _) => (12, None),
        // Half of an emoji, where a text was cut short.
        (Some(0xd800..0xe000), ..) => (6, Some("")),
        (Some(_), ..) => (6, None),
        (.., Some(b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't')) => (2, None),
        (.., Some(b'\'')) => (1, Some("")),
        _ => (1, Some("\\\\")),
    };
    json.push_str(mended.unwrap_or_else(|| &text[..length]));
    length
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn read(block: &str) -> Vec<Value> {
        let mut items = Vec::new();
        parse(block, &mut items, &Budget::with_memory("JSON", usize::MAX)).unwrap().unwrap();
        items
    }

    #[test]
    fn what_stands_around_and_between_the_values_is_left_out() {
        for block in [
            r#"{"a": ["//x"]};"#,
            "\u{feff}//<![CDATA[\n{\"a\": [\"//x\"]}\n//]]>",
            r#"<![CDATA[{"a": ["//x"]}]]>"#,
            r#"<!-- {"a": ["//x"]} -->"#,
            "{/* one */ \"a\": [\"//x\" <!-- two -->,\u{a0}], // three\n //\"b\": 1\n}",
        ] {
            assert_eq!(read(block), [json!({ "a": ["//x"] })], "{block}");
        }
        assert_eq!(read(r#"{"a": 1}, {"b": 2} [3]"#).len(), 3);
    }

    #[test]
    fn what_a_template_has_pasted_into_a_string_is_kept() {
        for (pasted, text) in [
            ("one\n\ttwo", "one\n\ttwo"),
            (r#"The "Best", they say: "Ever""#, r#"The "Best", they say: "Ever""#),
            (r"Joe\'s C:\data", r"Joe's C:\data"),
            (r"\ud83c\udfb5 cut \ud83c", "🎵 cut "),
        ] {
            assert_eq!(
                read(&format!(r#"{{"a": "{pasted}", "b": 1}}"#)),
                [json!({ "a": text, "b": 1 })]
            );
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn valid_json_is_read_as_it_is(text in r#"[a"\\/*,:\]} \n<!\-é]{0,12}"#) {
            let value = json!({ &text: [&text, -1, &text, true, &text, { "b": &text }], "z": &text });
            prop_assert_eq!(read(&format!("{value:#}")), [value]);
        }

        #[test]
        fn nothing_makes_it_panic(block in r#"[{\["\\u/*,:\]} \n<!\-éd8]{0,24}"#) {
            parse(&block, &mut Vec::new(), &Budget::with_memory("JSON", usize::MAX)).ok();
        }
    }
}
