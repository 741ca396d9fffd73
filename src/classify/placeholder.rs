//! Recognizes blank pages, maintenance notices, web servers' default pages and parked domains.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::PageView;
use crate::link::PageClass;

static OUTAGE_WORDING: LazyLock<Regex> = LazyLock::new(|| {
    let phrases = r"(?ix-u)(for|under|undergoing|scheduled|site|en)\s+maintenance|maintenance\s+(mode|en\s+cours)|^(\s*maintenance)+\s*$|
        (temporarily|currently|service)\s+unavailable|back\s+(soon|shortly)|be\s+right\s+back|try\s+again\s+later|
        database\s+(connection|error)|wartungs(arbeiten|modus)|in\s+onderhoud|en\s+mantenimiento|in\s+manutenzione";
    Regex::new(phrases).expect("the pattern is valid")
});

static VACANCY_WORDING: LazyLock<Regex> = LazyLock::new(|| {
    let phrases = r"(?ix-u)^\s*it\s+works|welcome\s+to\s+(nginx|openresty|caddy)|default\s+(web\s*)?(site\s+)?page|
        web\s+server\s+is\s+(successfully\s+)?(installed|running)|coming\s+soon|under\s+construction|
        (account|site)\s+(has\s+been\s+|is\s+)?suspended|
        im\s+aufbau|hier\s+entsteht|en\s+construc|in\s+costruzione|in\s+aanbouw";
    Regex::new(phrases).expect("the pattern is valid")
});

static PARKING_WORDING: LazyLock<Regex> = LazyLock::new(|| {
    let phrases = r"(?ix-u)domain\s+(name\s+)?(is|may\s+be)\s+(for\s+sale|parked)|buy\s+this\s+domain|
        domain\s+(steht\s+zum\s+verkauf|kaufen)|domein\s+is\s+te\s+koop";
    Regex::new(phrases).expect("the pattern is valid")
});

/// A notice inside the site's own template has fewer words than this, with its menu.
const MAX_TEMPLATE_WORD_COUNT: usize = 80;

pub(super) fn classify_page(page: &PageView<'_>) -> Option<PageClass> {
    if page.is_blank {
        return Some(PageClass::Blank);
    }
    // A selector can make a record of the notice itself, but not an event.
    if page.has_event {
        return None;
    }
    let is_placeholder = match page.is_dead_end() {
        true => [&OUTAGE_WORDING, &VACANCY_WORDING, &PARKING_WORDING]
            .iter()
            .any(|wording| wording.is_match(page.text)),
        // A parked domain has a long text and links, which are advertisements.
        false => page.get_headings().any(|heading| {
            PARKING_WORDING.is_match(heading)
                || OUTAGE_WORDING.is_match(heading) && page.has_fewer_words(MAX_TEMPLATE_WORD_COUNT)
        }),
    };
    is_placeholder.then_some(PageClass::Placeholder)
}
