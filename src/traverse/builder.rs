//! Builds a [`Traverser`].

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::event::Subscribers;
use super::start::{parse_start_url, take_password};
use super::{Config, Error, Event, Grace, Preset, Settings, Traverser, find_crawl_name};
use crate::admission::OffSite;
use crate::capture::Browser;
use crate::fetch::Folder;
use crate::inspect::{Captures, Chain, InspectError, Inspector, Page};
use crate::link::digest;
use crate::store::{FORMAT, Patience, Store};

/// Collects a traverser's start URLs, settings, inspectors and subscribers.
#[must_use]
pub struct TraverserBuilder {
    preset: Preset,
    starts: Vec<String>,
    folder: Option<Folder>,
    settings: Settings,
    is_window_chosen: bool,
    store: Option<Store>,
    name: Option<String>,
    chain: Chain,
    takes_pictures: bool,
    subscribers: Subscribers,
    cancellation: CancellationToken,
}

impl TraverserBuilder {
    /// Starts from a preset's defaults. A start URL without a scheme means https.
    pub(crate) fn new(
        preset: Preset,
        start_urls: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        Self {
            preset,
            starts: start_urls.into_iter().map(|url| url.as_ref().into()).collect(),
            folder: None,
            settings: preset.settings(),
            is_window_chosen: false,
            store: None,
            name: None,
            chain: Chain::default(),
            takes_pictures: false,
            subscribers: Subscribers::default(),
            cancellation: CancellationToken::new(),
        }
    }

    pub(crate) fn of_folder(folder: Folder) -> Self {
        let builder = Self::new(Preset::Audit, [folder.base_url()]);
        Self { name: Some(folder.default_name().to_string()), folder: Some(folder), ..builder }
    }

    /// Where the crawl is kept. Default: the SQLite file at [`Store::default_path`].
    pub fn store(self, store: Store) -> Self {
        Self { store: Some(store), ..self }
    }

    /// The crawl's name in the store. Default: [`Store::find_name`].
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Changes any of the [`Settings`]. The methods below are short for the most used.
    pub fn configure(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(&mut self.settings);
        self
    }

    /// Requests at most this many queued URLs in a run. Default: no limit.
    pub fn max_total_links(self, limit: u64) -> Self {
        self.configure(|settings| settings.max_total_links = Some(limit))
    }

    /// Keeps at most this many URLs in the queue. Default: no limit.
    pub fn max_queue_size(self, limit: u64) -> Self {
        self.configure(|settings| settings.max_queue_size = Some(limit))
    }

    /// Requests and inspects at most this many of the site's pages at once. Default: 6.
    pub fn max_concurrent(self, limit: usize) -> Self {
        self.configure(|settings| settings.fetch.max_concurrent = limit)
    }

    /// Whether only http and https links are queued. Default: on.
    pub fn check_protocol(self, on: bool) -> Self {
        self.configure(|settings| settings.scope.check_protocol = on)
    }

    /// Whether only links to the start URLs' hosts are queued. Off, every host is traversed.
    pub fn check_hostname(self, on: bool) -> Self {
        self.configure(|settings| {
            settings.scope.off_site = if on { OffSite::Skip } else { OffSite::Follow }
        })
    }

    /// The last-check window, for every host: a URL that was ok this recently is not requested
    /// again. Zero switches it off. Default: 10 minutes, but off for the site in an audit.
    pub fn recheck_after(self, window: Duration) -> Self {
        Self { is_window_chosen: true, ..self }.configure(|settings| {
            (settings.recheck_site_after, settings.recheck_others_after) = (window, window)
        })
    }

    /// Shortens the last-check windows that the user has left at their defaults.
    pub(crate) fn default_window_at_most(mut self, limit: Duration) -> Self {
        let (settings, defaults) = (&mut self.settings, self.preset.settings());
        for (window, default) in [
            (&mut settings.recheck_site_after, defaults.recheck_site_after),
            (&mut settings.recheck_others_after, defaults.recheck_others_after),
        ] {
            if *window == default && !self.is_window_chosen {
                *window = default.min(limit);
            }
        }
        self
    }

    /// Adds an async closure to the chain of inspectors.
    #[track_caller]
    pub fn inspect<F, R>(mut self, closure: F) -> Self
    where
        F: Fn(Page) -> R + Send + Sync + 'static,
        R: Future<Output = Result<(), InspectError>> + Send,
    {
        self.chain.push_closure(closure);
        self
    }

    /// Adds an [`Inspector`] to the chain.
    pub fn inspector(mut self, inspector: impl Inspector) -> Self {
        self.chain.push(inspector);
        self
    }

    /// Takes each page's links, anchors and records from headless Chromium, after its scripts have run.
    pub fn render(self, on: bool) -> Self {
        self.configure(|settings| settings.render = on)
    }

    /// Takes the site as it is, even if it seems to have collapsed. Default: off.
    pub fn accept_degraded(self, on: bool) -> Self {
        self.configure(|settings| settings.accept_degraded = on)
    }

    /// Adds an inspector that saves each page's screenshot, text and rendered HTML in `folder`.
    pub fn capture(self, folder: impl Into<PathBuf>) -> Self {
        Self { takes_pictures: true, ..self }.inspector(Captures(folder.into()))
    }

    /// Subscribes to every [`Event`]. None is lost, because the crawl waits for the call to return.
    pub fn on_event(mut self, subscriber: impl Fn(Event<'_>) + Send + Sync + 'static) -> Self {
        self.subscribers.0.push(Box::new(subscriber));
        self
    }

    /// Stops the traverser when `token` is cancelled. The run stays open, to be resumed.
    pub fn cancellation(self, token: CancellationToken) -> Self {
        Self { cancellation: token, ..self }
    }

    /// Checks the settings, and opens the default store if no other was given.
    pub async fn build(self) -> Result<Traverser, Error> {
        let Self { preset, mut settings, chain, takes_pictures, subscribers, cancellation, .. } =
            self;
        check(&settings)?;
        let browser =
            (settings.render || takes_pictures).then(|| Browser::new(settings.browser.clone()));
        if browser.is_some() && self.folder.is_some() {
            return Err(Error::Setting(
                "the browser cannot open a folder; serve it, and give its URL",
            ));
        }
        browser.as_ref().map(Browser::program).transpose()?;
        let mut starts = match &self.folder {
            Some(folder) => vec![folder.start_url()?],
            None => {
                self.starts.iter().map(|text| parse_start_url(text)).collect::<Result<_, _>>()?
            }
        };
        take_password(&mut starts, &mut settings)?;
        let first = starts.first().ok_or(Error::Setting("there is no start URL"))?;
        let name = self.name.map(|name| name.parse()).transpose()?;
        let store = match self.store {
            Some(store) => store,
            None => Store::sqlite(Store::default_path()?).await?,
        };
        let name = match name {
            Some(name) => name,
            None => Patience::retry(|| find_crawl_name(&store, preset, first)).await?,
        };
        // Another release may take other links from the same page.
        let release = (env!("CARGO_PKG_VERSION"), FORMAT);
        let reader =
            (release, preset, settings.render, chain.fingerprints(), settings.fetch.vantage());
        let reading = digest(format!("{reader:?} {:?}", self.folder));
        Ok(Traverser(Arc::new(Config {
            preset,
            starts,
            folder: self.folder,
            settings,
            store,
            name,
            chain,
            browser,
            takes_pictures,
            subscribers,
            grace: Grace::new(cancellation),
            reading,
        })))
    }
}

fn check(settings: &Settings) -> Result<(), Error> {
    let faults = [
        (settings.max_total_links == Some(0), "max_total_links must be at least 1"),
        (settings.max_queue_size == Some(0), "max_queue_size must be at least 1"),
        (settings.interval.is_zero(), "the poll interval must be more than 0"),
    ];
    let own = faults.into_iter().find_map(|(is_at_fault, rule)| is_at_fault.then_some(rule));
    settings.fetch.fault().or(own).map_or(Ok(()), |rule| Err(Error::Setting(rule)))
}
