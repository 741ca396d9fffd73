//! Recognizes the editor that a wiki opens for a link to a page that does not exist.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::link::{Problem, Reason};

/// A longer text has the source of an existing page.
const MAX_TEXT_LENGTH: usize = 8 * 1024;

static ABSENCE_WORDING: LazyLock<Regex> = LazyLock::new(|| {
    let phrases = "(not|n't|n’t) (yet )?exist|existiert (noch )?nicht|nicht (vorhanden|existiert)|existe pas|\
        no existe|non esiste|bestaat (nog )?niet|niet bestaat|não existe";
    Regex::new(phrases).expect("the pattern is valid")
});

/// Whether the query of `url` has a command that opens an editor.
pub(crate) fn is_editor_url(url: &str) -> bool {
    let mut parameters = url.split(['?', '&', ';']).skip(1);
    parameters.any(|parameter| ["action=edit", "do=edit"].contains(&parameter))
}

/// The warning for `url`, if that is an editor whose `text` says that its page does not exist.
pub(crate) fn detect_missing_page(url: &str, text: &[u8]) -> Option<Problem> {
    let is_missing =
        is_editor_url(url) && text.len() < MAX_TEXT_LENGTH && ABSENCE_WORDING.is_match(text);
    is_missing.then(|| {
        Problem::new(Reason::Soft404, "it opens the editor for a page that does not exist")
    })
}
