//! Compares what a URL shows with what it showed before.

use crate::link::{PageClass, PageSignals, Problem, Reason};

/// A placeholder may keep a small menu.
const MAX_PLACEHOLDER_LINKS: u8 = 5;

/// The problem of a response of `class`, if that class keeps a visitor from the content.
pub(crate) fn describe_class(class: PageClass) -> Option<Problem> {
    let (reason, message) = match class {
        PageClass::Content | PageClass::DeadEnd => return None,
        PageClass::LoginWall | PageClass::LoginPage => {
            (Reason::LoginRequired, "it shows a login wall in place of its content")
        }
        PageClass::Challenge => {
            (Reason::BotChallenge, "it asks for proof of a human visitor in place of its content")
        }
        PageClass::ScriptShell => {
            (Reason::ScriptShell, "it is an empty shell whose content is built by scripts")
        }
        PageClass::Blank | PageClass::Placeholder => (
            Reason::Maintenance,
            "in place of its content it has nothing, a placeholder or a notice that the site is down",
        ),
    };
    Some(Problem::new(reason, message))
}

/// The problem of a URL that showed `previous` and now shows `current`, or a file if that is `None`.
///
/// A start page decides whether the site is there, so it needs less evidence than another page, and
/// for a wall no previous visit.
pub(crate) fn detect_regression(
    previous: Option<PageSignals>,
    current: Option<PageSignals>,
    is_start: bool,
) -> Option<Problem> {
    use PageClass::*;
    let previous_class = previous.map(|signals| signals.class);
    let had_content = previous_class == Some(Content);
    let Some(current) = current else {
        return describe_class(Placeholder).filter(|_| is_start && had_content);
    };
    let was_accessible = previous_class.is_some_and(PageClass::is_content);
    let has_lost_links = || {
        let previous_count = previous.map_or(0, |signals| signals.link_count);
        current.text_hash.is_some()
            && current.link_count <= MAX_PLACEHOLDER_LINKS
            && previous_count > 2 * current.link_count + 2
    };
    match current.class {
        LoginWall | Challenge if is_start || was_accessible => describe_class(current.class),
        LoginPage if is_start => describe_class(LoginPage),
        ScriptShell if is_start || was_accessible => describe_class(ScriptShell),
        Placeholder if was_accessible => describe_class(Placeholder),
        Blank if had_content => describe_class(Blank),
        DeadEnd if is_start && had_content && current.has_other_heading(previous) => {
            describe_class(Placeholder)
        }
        Content if is_start && has_lost_links() && current.has_other_heading(previous) => {
            describe_class(Placeholder)
        }
        _ => None,
    }
}
