//! Recognizes a bot filter's challenge that is sent with a successful status.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::PageView;
use crate::link::PageClass;

static WORDING: LazyLock<Regex> = LazyLock::new(|| {
    let phrases = r"(?ix-u)just\ a\ moment|checking\ (your\ browser|if\ the\ site\ connection)|
        (verify|verifying|confirm|prove)\ (that\ )?you(\ are|'re)\ (a\ )?human|are\ you\ (a\ )?(human|robot)|
        not\ a\ (ro)?bot|human\ verification|enable\ javascript\ and\ cookies|unusual\ traffic|
        (complete|solve)\ the\ (captcha|security\ check)|ddos\ protection|kein\ roboter|
        ein\ mensch\ sind|pas\ un\ robot|tes\ (un\ )?humain|eres\ (un\ )?humano|sei\ umano|een\ mens\ bent";
    Regex::new(phrases).expect("the pattern is valid")
});

pub(super) fn classify_page(page: &PageView<'_>) -> Option<PageClass> {
    // Inside the site's template, a form's captcha has the same words, but not in its heading.
    let has_wording = || match page.is_dead_end() {
        true => WORDING.is_match(page.text),
        false => page.get_headings().any(|heading| WORDING.is_match(heading)) && page.is_short(),
    };
    (!page.has_event && has_wording()).then_some(PageClass::Challenge)
}
