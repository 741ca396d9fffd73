//! Pages that answer 200 but say "not found".
//!
//! `probes` asks the site for URLs that cannot exist. Nearly always that gets a 404, and there is
//! nothing more to do. Otherwise, this file compares each page with what came back.

mod probes;

use foldhash::HashSet;
use percent_encoding::percent_decode_str;
use url::{Position, Url};

use crate::link::{Outcome, Problem, Reason, digest, host_of};
use crate::words::{each_steady_word, words};
pub(super) use probes::{Probes, hints_at_absence};

const PAGE_ENDINGS: [&str; 9] =
    ["htm", "html", "xhtml", "shtml", "php", "asp", "aspx", "jsp", "cfm"];

type Words = HashSet<u64>;

/// How a part of the site answers for what is not there, when it is not with an error.
pub(super) enum NotFound {
    RedirectsTo(Url),
    /// Two probes tell the words that are always there from those that change, such as a teaser.
    Says {
        always: Words,
        changing: usize,
    },
}

impl NotFound {
    /// Changes when pages that have not changed themselves may have to be judged again.
    pub fn digest(&self) -> u64 {
        match self {
            Self::RedirectsTo(target) => digest(&target[..Position::AfterPath]),
            Self::Says { .. } => 0,
        }
    }

    /// Judges `url`, whose redirects ended at `landed`.
    pub fn by_redirect(&self, url: &Url, landed: &Url) -> Option<Problem> {
        let Self::RedirectsTo(target) = self else { return None };
        let is_same = landed[..Position::AfterPath] == target[..Position::AfterPath];
        let is_respelling = landed.path().starts_with(url.path().trim_end_matches('/'));
        (is_same && !is_respelling).then(|| {
            Problem::new(
                Reason::Soft404,
                format!("it redirects to {landed}, as URLs that cannot exist do"),
            )
        })
    }

    /// Judges a page by its text. A not-found page often repeats the URL, so those words are set aside.
    pub fn by_text(&self, url: &Url, text: &[u8]) -> Option<Problem> {
        let Self::Says { always, changing } = self else { return None };
        let echo = words_of_url(url);
        let said = own_words(text, &echo);
        let has_all = always.iter().all(|word| said.contains(word) || echo.contains(word));
        (!always.is_empty() && has_all && said.difference(always).count() <= changing * 2).then(
            || {
                Problem::new(
                    Reason::Soft404,
                    "it looks like the site's page for URLs that cannot exist",
                )
            },
        )
    }
}

/// A visitor who wanted a file gets nothing from the home page.
pub(super) fn file_sent_home(url: &Url, outcome: &Outcome) -> Option<Problem> {
    let landed = Url::parse(outcome.final_url()?).ok()?;
    let is_file =
        !PAGE_ENDINGS.contains(&ending(url)?.to_ascii_lowercase().as_str()) && !is_home(url.path());
    let is_same_site =
        host_of(url).trim_start_matches("www.") == host_of(&landed).trim_start_matches("www.");
    (is_file && is_same_site && is_home(landed.path()) && landed.query().is_none()).then(|| {
        Problem::new(
            Reason::RedirectToHome,
            format!("the file redirects to the home page, {landed}"),
        )
    })
}

/// The ending of a file's name, without its dot.
fn ending(url: &Url) -> Option<&str> {
    let (_, ending) = url.path().rsplit('/').next()?.rsplit_once('.')?;
    ((2..=5).contains(&ending.len()) && ending.contains(char::is_alphabetic)).then_some(ending)
}

fn is_home(path: &str) -> bool {
    let path = path.trim_start_matches('/');
    let name = path.split('.').next().unwrap_or_default();
    path.is_empty()
        || !path.contains('/')
            && ["index", "default", "home"].iter().any(|home| name.eq_ignore_ascii_case(home))
}

fn word_key(word: &[u8]) -> u64 {
    digest(word.to_ascii_lowercase())
}

fn words_of_url(url: &Url) -> Words {
    let decoded: Vec<u8> = percent_decode_str(url.as_str()).collect();
    words(url.as_str().as_bytes()).chain(words(&decoded)).map(word_key).collect()
}

/// The words of a text, except numbers and those in `echo`.
fn own_words(text: &[u8], echo: &Words) -> Words {
    let mut own = Words::default();
    each_steady_word(text, |word, is_number| {
        own.extend((!is_number).then(|| word_key(word)).filter(|word| !echo.contains(word)));
    });
    own
}
