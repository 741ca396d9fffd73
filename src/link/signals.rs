//! What a visit keeps of its page's content, for link admission and run health.
//!
//! The encoding is part of the store format: add variants at the end, and reorder nothing.

use serde::{Deserialize, Serialize};

/// What a successful response from the crawled site turned out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum PageClass {
    /// A page with links to the site, with records, or with a long text.
    Content,
    /// A short page with neither links to the site's content nor records.
    DeadEnd,
    /// A body that has only white space.
    Blank,
    /// A maintenance notice, a web server's default page or a parked domain.
    Placeholder,
    /// A page whose scripts have yet to build its content.
    ScriptShell,
    /// A request for proof of a human visitor.
    Challenge,
    /// A login form, or a redirect to one.
    LoginWall,
    /// The login page, requested under its own URL.
    LoginPage,
}

impl PageClass {
    /// Whether the response shows the site's own content.
    pub fn is_content(self) -> bool {
        matches!(self, Self::Content | Self::DeadEnd)
    }

    /// Whether the response says that it stands in for the content.
    pub fn is_wall(self) -> bool {
        matches!(self, Self::LoginWall | Self::Challenge | Self::Placeholder)
    }
}

/// The properties of a page that are compared between runs and between pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct PageSignals {
    pub class: PageClass,
    /// A hash of its `<title>`, or else of its first `<h1>`.
    pub heading_hash: u32,
    /// For a short page, a hash of its text without times and ids.
    pub text_hash: Option<u32>,
    /// If this run has found another short text here, a hash of the page that it replaces.
    pub replaced_hash: Option<u32>,
    /// For a start page, its links to the site's content, up to 255.
    pub link_count: u8,
    /// It has a robots `<meta>` with both `noindex` and `nofollow`.
    pub is_unindexed: bool,
}

impl PageSignals {
    /// The signals of a response whose body was not read.
    pub fn from_class(class: PageClass) -> Self {
        Self {
            class,
            heading_hash: 0,
            text_hash: None,
            replaced_hash: None,
            link_count: 0,
            is_unindexed: false,
        }
    }

    /// Whether there is a `previous` page, and it had another title.
    pub fn has_other_heading(self, previous: Option<Self>) -> bool {
        previous.is_some_and(|previous| previous.heading_hash != self.heading_hash)
    }
}

/// Hashes of a page's content, from which link admission tells whether it shows anything new.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ContentSketch {
    /// One hash for each link text, each long sentence and each word of a short one.
    pub text_features: Vec<u32>,
    /// A hash of its path and its whole text, without dates, times and ids.
    pub content_hash: u32,
    /// Its numbers, hashed by position into eight buckets.
    pub number_buckets: [u8; 8],
    /// A hash of its events and of the images that are numbered like its URL, if it has any.
    pub item_hash: Option<u32>,
}
