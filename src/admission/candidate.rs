//! The inputs of the admission policies.

use url::Url;

use crate::link::{ContentSketch, LinkHints, LinkKind, Links, Outcome, SkipReason, Target};

/// How a URL would come to be requested.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Usage {
    /// A visitor follows a link to it.
    Navigation,
    /// A page loads it, or names it in a `<link>`.
    Resource,
    /// A sitemap lists it as a page.
    Listed,
    /// It is a sitemap, or a probe of the crawler's own.
    Probe,
    /// A response redirects to it, or a script reads from it.
    Redirect,
    /// A script sends it with POST, which some apps also use to read.
    Post,
    /// A script sends it with a method that changes state.
    Submission,
    /// A `<link>` names it for programs.
    Api,
}

/// One URL, with the evidence that its links carry.
#[derive(Clone, Copy)]
pub(crate) struct LinkCandidate<'a> {
    pub url: &'a Url,
    pub usage: Usage,
    /// A page's links to it, if it comes from one.
    target: Option<Target<'a>>,
}

impl<'a> LinkCandidate<'a> {
    /// A URL that comes without markup.
    pub fn new(url: &'a Url, usage: Usage) -> Self {
        Self { url, usage, target: None }
    }

    /// `url` is that of `target`, parsed. The least restricted of its link kinds sets the usage.
    pub fn from_target(url: &'a Url, target: Target<'a>) -> Self {
        use LinkKind::*;
        let usage = match () {
            () if target.is(Sitemap) => Usage::Probe,
            () if target.is(Listed) => Usage::Listed,
            () if target.is(Landing) => Usage::Redirect,
            () if target.is(Page) || target.is(Frame) || target.is(Endpoint) => Usage::Navigation,
            () if target.is_only(&[Api]) => Usage::Api,
            () if target.is_only(&[Api, Submission]) => Usage::Submission,
            () => Usage::Resource,
        };
        Self { url, usage, target: Some(target) }
    }

    pub(super) fn get_hints(&self) -> LinkHints {
        self.target.map(|target| target.hints).unwrap_or_default()
    }

    /// The texts of the links that a visitor can click.
    pub(super) fn get_texts(&self) -> impl Iterator<Item = &'a str> {
        let mentions = self.target.into_iter().flat_map(|target| target.mentions());
        mentions.filter(|mention| mention.kind == LinkKind::Page).map(|mention| mention.text)
    }
}

/// When a new URL is visited, relative to the page that links to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Priority {
    /// In the page's own level.
    Normal,
    /// In the next level, when the content that it could repeat is known.
    Deferred,
}

/// A link that passed the stateless policies, and whose URL is new to the run.
#[derive(Debug)]
pub(crate) struct NewLink {
    pub url: Url,
    pub usage: Usage,
    /// Whether links are taken from its target.
    pub is_traversed: bool,
    /// The charset that its target inherits from the page.
    pub charset: Option<String>,
    /// The rest is set by the stateful policies.
    pub is_view: bool,
    pub priority: Priority,
    pub skip_reason: Option<SkipReason>,
}

impl NewLink {
    pub fn new(url: Url, usage: Usage, is_traversed: bool) -> Self {
        let (charset, skip_reason) = (None, None);
        Self {
            url,
            usage,
            is_traversed,
            charset,
            is_view: false,
            priority: Priority::Normal,
            skip_reason,
        }
    }
}

/// The part of a visit that the stateful policies learn from.
#[derive(Clone, Copy)]
pub(crate) struct VisitedPage<'a> {
    pub url: &'a str,
    pub from: Option<&'a str>,
    pub depth: u32,
    pub outcome: &'a Outcome,
    pub links: &'a Links,
    pub sketch: Option<&'a ContentSketch>,
    /// It is a page of the site that opens, or a redirect to one.
    pub is_page: bool,
    /// It is a start URL, or the end of a start URL's redirects.
    pub is_start: bool,
    /// It was queued as a view.
    pub is_view: bool,
    /// It has a robots `<meta>` with both `noindex` and `nofollow`.
    pub is_unindexed: bool,
}
