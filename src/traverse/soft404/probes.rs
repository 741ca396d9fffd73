//! Learns how the site answers for URLs that cannot exist. This makes requests, so hold no slot.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use foldhash::HashMap;
use regex::bytes::Regex;
use tokio::sync::OnceCell;
use url::{Position, Url};

use super::{NotFound, Words, ending, is_home, own_words, words_of_url};
use crate::admission::Usage;
use crate::extract::{LinksTaken, Source};
use crate::fetch::{Fetcher, MAX_BODY_SIZE, Request, Response};
use crate::traverse::scope::Scope;

/// The most top-level folders that are probed, and the most places besides.
const MAX_PLACES: usize = 32;

/// A page with scripts and fewer words than this may be an app's shell, the same for every URL,
/// good or bad. It is one if it has no links, or if the home page is no different.
const SHELL_WORDS: usize = 60;

/// A longer text than this is about something.
const HINT_LENGTH: usize = 8 * 1024;

/// Stands for the made-up part of a URL. A parsed URL cannot hold it.
const BLANK: &str = " ";

static HINT: LazyLock<Regex> = LazyLock::new(|| {
    let phrases = "sorry|oops|not found|not be found|no longer|t exist|nicht gefunden|introuvable|o encontrad|\
        non trovat|niet gevonden|не найден|見つかりません|不存在";
    Regex::new(phrases).expect("the pattern is valid")
});

/// Whether a page's wording makes it worth a probe of its own. Wording alone condemns no page.
pub(in crate::traverse) fn hints_at_absence(text: &[u8]) -> bool {
    // Plain words are found ten times as fast as those in any letter case.
    text.len() < HINT_LENGTH && HINT.is_match(&text.to_ascii_lowercase())
}

/// What each pattern of URL has answered, once it has been asked.
#[derive(Default)]
struct Places(Mutex<HashMap<String, Arc<Learned>>>);

type Learned = OnceCell<Option<Arc<NotFound>>>;

#[derive(Default)]
pub(in crate::traverse) struct Probes {
    folders: Places,
    neighbours: Places,
}

impl Probes {
    /// What the top-level folder of `url` answers.
    pub async fn of_folder(
        &self,
        url: &Url,
        fetcher: &Fetcher,
        scope: &Scope,
    ) -> Option<Arc<NotFound>> {
        let origin = &url[..Position::BeforePath];
        // A folder's own index page is what a catch-all for that folder would show.
        let pattern = match url.path()[1..].split_once('/') {
            _ if is_home(url.path()) => return None,
            Some((folder, rest)) if !is_home(rest) => format!("{origin}/{folder}/{BLANK}"),
            _ => format!("{origin}/{BLANK}"),
        };
        self.folders.learn(pattern, fetcher, scope).await
    }

    /// What a URL answers that is just like `url`, but for the id in its query or the name in its path.
    pub async fn of_neighbour(
        &self,
        url: &Url,
        fetcher: &Fetcher,
        scope: &Scope,
    ) -> Option<Arc<NotFound>> {
        let names_it =
            |key: &str| key.ends_with("id") || ["p", "page", "slug", "name", "item"].contains(&key);
        let pattern = match url.query_pairs().find(|(key, _)| names_it(&key.to_ascii_lowercase())) {
            Some((key, _)) => format!("{}?{key}={BLANK}", &url[..Position::AfterPath]),
            None if is_home(url.path()) => return None,
            None => {
                let path = &url[..Position::AfterPath];
                let (folder, _) = path.trim_end_matches('/').rsplit_once('/')?;
                let tail = ending(url)
                    .map_or(if path.ends_with('/') { "/" } else { "" }.into(), |ending| {
                        format!(".{ending}")
                    });
                format!("{folder}/{BLANK}{tail}")
            }
        };
        self.neighbours.learn(pattern, fetcher, scope).await
    }
}

impl Places {
    async fn learn(
        &self,
        pattern: String,
        fetcher: &Fetcher,
        scope: &Scope,
    ) -> Option<Arc<NotFound>> {
        let learned = {
            let mut places = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            match places.get(&pattern) {
                Some(learned) => learned.clone(),
                None if places.len() < MAX_PLACES => {
                    places.entry(pattern.clone()).or_default().clone()
                }
                None => return None,
            }
        };
        let prober = Prober { pattern: &pattern, fetcher, scope };
        learned.get_or_init(|| Box::pin(async { prober.learn().await.map(Arc::new) })).await.clone()
    }
}

struct Prober<'a> {
    pattern: &'a str,
    fetcher: &'a Fetcher,
    scope: &'a Scope,
}

/// A page that answered 200.
struct Answer {
    url: Url,
    words: Words,
    is_scripted: bool,
    has_links: bool,
}

impl Prober<'_> {
    async fn learn(&self) -> Option<NotFound> {
        let (mark, url) = self.impossible_url()?;
        let first = self.ask(&url).await?;
        if !first.url.path().contains(&mark) && first.url.path() != url.path() {
            return Some(NotFound::RedirectsTo(first.url));
        }
        if first.is_scripted && first.words.len() < SHELL_WORDS {
            let is_like_home =
                async || Some(self.ask(&url.join("/").ok()?).await?.words == first.words);
            if !first.has_links || is_like_home().await == Some(true) {
                return None;
            }
        }
        let second = self.ask(&self.impossible_url()?.1).await?;
        let changing = first.words.symmetric_difference(&second.words).count();
        Some(NotFound::Says { always: &first.words & &second.words, changing })
    }

    fn impossible_url(&self) -> Option<(String, Url)> {
        // An id in a query is likely to be read as a number.
        let mark = match self.pattern.contains('?') {
            true => fastrand::u32(1_000_000_000..2_000_000_000).to_string(),
            false => format!("webtraverser0{:08x}", fastrand::u32(..)),
        };
        let url = Url::parse(&self.pattern.replace(BLANK, &mark)).ok()?;
        Some((mark, url))
    }

    async fn ask(&self, url: &Url) -> Option<Answer> {
        let is_page = |response: &Response| {
            response.status.is_success() && response.content_type.media.is_page()
        };
        let access = |url: &Url| self.scope.admit_url(url, Usage::Probe).ok();
        let body_limit = |response: &Response| is_page(response).then_some(MAX_BODY_SIZE);
        let response = self
            .fetcher
            .get(Request::new(url.clone(), &access, &body_limit))
            .await
            .response
            .filter(is_page)?;
        let page = Source::decode(response.body.bytes(), response.content_type, None).extract(
            url,
            Some(LinksTaken::Pages),
            None,
        );
        Some(Answer {
            words: own_words(&page.text, &words_of_url(url)),
            is_scripted: page.anchors.is_some_and(|anchors| anchors.scripted()),
            has_links: page.links.urls().any(|link| link != url.as_str()),
            url: response.url,
        })
    }
}
