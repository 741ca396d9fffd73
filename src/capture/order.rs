//! What the browser is to open, and what it may ask for on the way.

use encoding_rs::Encoding;
use reqwest::header::HeaderMap;
use url::Url;

use crate::admission::Usage;
use crate::fetch::Fetcher;

pub(crate) struct Order<'a> {
    pub url: &'a Url,
    /// Makes the page's connections, and has its credentials and its timeout.
    pub fetcher: &'a Fetcher,
    /// The answer for `url`, if that is not to be requested.
    pub document: Option<Document<'a>>,
    pub purpose: Purpose<'a>,
}

pub(crate) struct Document<'a> {
    pub headers: &'a HeaderMap,
    pub media_type: &'static str,
    /// Its scripts and styles inherit this.
    pub charset: &'static Encoding,
    pub body: &'a [u8],
}

#[derive(Clone, Copy)]
pub(crate) enum Purpose<'a> {
    /// What a visitor would see, wherever the page sends them.
    Visit,
    /// A crawl's page, which stays where it is.
    Crawl { takes_picture: bool, may_load: &'a (dyn Fn(&Url, Usage) -> bool + Sync) },
}

impl Order<'_> {
    pub(super) fn stays(&self) -> bool {
        matches!(self.purpose, Purpose::Crawl { .. })
    }

    pub(super) fn takes_picture(&self) -> bool {
        !matches!(self.purpose, Purpose::Crawl { takes_picture: false, .. })
    }
}
