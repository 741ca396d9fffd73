//! Splits page text, link text and the names in URLs into words.

use std::borrow::Cow;
use std::sync::OnceLock;

use foldhash::HashSet;

/// Runs of ASCII letters and digits, and runs of other characters. The two are kept apart so that
/// in a script without spaces, a number does not swallow its sentence.
pub(crate) fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let class = |byte: &u8| (byte.is_ascii_alphanumeric(), byte.is_ascii());
    text.chunk_by(move |a, b| class(a) == class(b))
        .filter(move |run| class(&run[0]) != (false, true))
}

/// Gives `take` the words of a text without its clocks and long ids, which change from request to
/// request, and tells it whether each is a number or holds one.
pub(crate) fn each_steady_word(text: &[u8], mut take: impl FnMut(&[u8], bool)) {
    let mut rest = text.trim_ascii_start();
    while !rest.is_empty() {
        // Most chunks are letters alone, which this one pass tells.
        let letters = rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        let others = rest[letters..].iter().take_while(|byte| !byte.is_ascii_whitespace()).count();
        let (chunk, after) = rest.split_at(letters + others);
        rest = after.trim_ascii_start();
        let has_number = has_digit(&chunk[letters..]);
        let is_id = chunk.len() >= if has_number { 16 } else { 24 };
        if (is_id || has_number && has_time(chunk)) && chunk.is_ascii() {
            continue;
        }
        match others {
            0 => take(chunk, false),
            _ => words(chunk).for_each(|word| take(word, has_number && has_digit(word))),
        }
    }
}

/// The words of a name or a phrase, in lower-case ASCII: `Se déconnecter`, `logOut`, `add_to_cart`.
pub(crate) fn split_phrase(phrase: &str) -> Vec<String> {
    // A symbol would be transliterated into its name. A combining accent belongs to its letter.
    let is_symbol = |character: char| {
        !character.is_alphanumeric() && !('\u{300}'..'\u{370}').contains(&character)
    };
    let ascii = match phrase.is_ascii() {
        true => Cow::Borrowed(phrase),
        false => deunicode::deunicode_with_tofu(&phrase.replace(is_symbol, " "), " ").into(),
    };
    let continues_word = |previous: &u8, next: &u8| {
        previous.is_ascii_alphanumeric() == next.is_ascii_alphanumeric()
            && !(previous.is_ascii_lowercase() && next.is_ascii_uppercase())
    };
    let runs = ascii.as_bytes().chunk_by(continues_word);
    let runs = runs.filter(|run| run[0].is_ascii_alphanumeric());
    runs.map(|run| run.iter().map(|byte| char::from(byte.to_ascii_lowercase())).collect()).collect()
}

/// A set of terms, written as one text with white space between them.
pub(crate) struct TermSet {
    text: &'static str,
    terms: OnceLock<HashSet<&'static str>>,
}

impl TermSet {
    pub const fn new(text: &'static str) -> Self {
        Self { text, terms: OnceLock::new() }
    }

    pub fn contains(&self, term: &str) -> bool {
        self.terms.get_or_init(|| self.text.split_ascii_whitespace().collect()).contains(term)
    }
}

pub(crate) fn is_integer(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn has_time(chunk: &[u8]) -> bool {
    chunk.windows(3).any(|three| matches!(three, [b'0'..=b'9', b':', b'0'..=b'9']))
}

pub(crate) fn has_digit(word: &[u8]) -> bool {
    word.iter().any(u8::is_ascii_digit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn phrases_split_at_punctuation_and_camel_case() {
        for (phrase, expected) in [
            ("Special:UserLogout", "special user logout"),
            ("add_to-cart", "add to cart"),
            ("Se déconnecter", "se deconnecter"),
            ("LÖSCHEN 2", "loschen 2"),
            ("Выйти", "vyiti"),
            ("🗑 × lo\u{308}schen", "loschen"),
            (" »/ ", ""),
        ] {
            assert_eq!(split_phrase(phrase).join(" "), expected);
        }
    }
}
