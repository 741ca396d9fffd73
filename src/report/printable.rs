//! Keeps a page's text from steering the terminal that it is shown on.

use std::fmt::{self, Display, Write as _};
use std::io::{self, Write};

use serde::Serialize;

use crate::redact::{redact_json, redact_secrets};

/// Control characters, those that reorder or break the line around them, and the two that XML forbids.
pub(super) fn steers(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// Displays a value with its control characters escaped, and the secrets in its URLs redacted.
#[derive(Clone, Copy, Debug)]
pub struct Printable<T>(pub T);

impl<T: Display> Display for Printable<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.0.to_string();
        let text = redact_secrets(&text);
        if !text.contains(steers) {
            return formatter.write_str(&text);
        }
        text.chars().try_for_each(|character| match steers(character) {
            true => write!(formatter, "{}", character.escape_unicode()),
            false => formatter.write_char(character),
        })
    }
}

/// `value` as JSON, with the secrets in its URLs redacted.
pub(super) fn to_redacted_json(value: &impl Serialize) -> serde_json::Value {
    let mut json = serde_json::json!(value);
    redact_json(&mut json);
    json
}

/// Writes one JSON document, indented, and a line break.
pub(super) fn write_json(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(Escaping(&mut *out), value)?;
    writeln!(out)
}

/// Writes each value as JSON on a line of its own.
pub(super) fn write_json_lines(
    out: &mut impl Write,
    values: impl IntoIterator<Item: Serialize>,
) -> io::Result<()> {
    values.into_iter().try_for_each(|value| {
        write_compact_json(out, &value)?;
        writeln!(out)
    })
}

pub(super) fn write_compact_json(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    Ok(serde_json::to_writer(Escaping(out), value)?)
}

/// JSON's own rules leave DEL and all beyond ASCII as they are. Those occur only inside strings.
pub(super) struct Escaping<W>(pub W);

impl<W: Write> Write for Escaping<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.iter().all(|&byte| byte < 0x7f) {
            return self.0.write(bytes);
        }
        for character in String::from_utf8_lossy(bytes).chars() {
            match steers(character) {
                true => write!(self.0, "\\u{:04x}", u32::from(character))?,
                false => write!(self.0, "{character}")?,
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn nothing_steers_and_json_still_reads_back(text in "[aé\"\n\x1b\x7f\u{9b}\u{202e}]{0,12}") {
            prop_assert!(!Printable(&text).to_string().contains(steers));
            let mut json = Vec::new();
            write_compact_json(&mut json, &text).unwrap();
            prop_assert!(!str::from_utf8(&json).unwrap().contains(steers));
            prop_assert_eq!(serde_json::from_slice::<String>(&json).unwrap(), text);
        }
    }
}
