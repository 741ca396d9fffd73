//! Decodes the text files that users write.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

/// A file that is neither UTF-8 nor, with a byte order mark, UTF-16.
#[derive(Debug, thiserror::Error)]
#[error("line {line} is not valid {encoding}; save the file as UTF-8")]
pub struct InvalidText {
    line: usize,
    encoding: &'static str,
}

/// The text of a file, without its byte order mark. No character is ever replaced.
pub fn decode_text(bytes: &[u8]) -> Result<Cow<'_, str>, InvalidText> {
    let (text, encoding, has_errors): (_, &Encoding, _) = UTF_8.decode(bytes);
    if has_errors {
        let valid_part = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
        return Err(InvalidText {
            line: valid_part.split('\n').count(),
            encoding: encoding.name(),
        });
    }
    Ok(text)
}
