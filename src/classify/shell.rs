//! Recognizes the empty page from which a single-page app builds itself.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::PageView;
use crate::link::PageClass;
use crate::words::TermSet;

/// The `id`s of the elements that frameworks render into.
static MOUNT_IDS: TermSet =
    TermSet::new("__next __nuxt ___gatsby app application q-app root svelte");

/// A shell has room for a title, a header and a `<noscript>` notice.
const MAX_WORD_COUNT: usize = 50;

/// What a shell says while it waits.
static WAITING_WORDING: LazyLock<Regex> = LazyLock::new(|| {
    let phrases =
        r"(?i-u)javascript|loading|please wait|geladen|chargement|cargando|caricamento|laden";
    Regex::new(phrases).expect("the pattern is valid")
});

pub(super) fn classify_page(page: &PageView<'_>) -> Option<PageClass> {
    let anchors = page.anchors.filter(|anchors| anchors.scripted())?;
    if page.is_rendered || page.has_records || !page.has_fewer_words(MAX_WORD_COUNT) {
        return None;
    }
    let text = page.get_body_text();
    let has_mount = anchors.names().any(|name| MOUNT_IDS.contains(name));
    let is_empty =
        text.trim_ascii().is_empty() && page.outline.get_image_sources().next().is_none();
    let is_shell = (has_mount || is_empty || WAITING_WORDING.is_match(text)) && page.is_dead_end();
    is_shell.then_some(PageClass::ScriptShell)
}
