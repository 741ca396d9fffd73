//! Applies link admission to a run: its start URLs, their redirects and its credentials. No I/O.

use std::sync::Arc;

use foldhash::HashMap;
use url::Url;

use crate::admission::{
    LinkCandidate, LinkFilter, OffSite, ScopeSettings, SiteScope, UrlPredicate, Usage,
};
use crate::fetch::{Access, FetchSettings, Folder, get_credential_origins};
use crate::link::{SkipReason, host_of};
use crate::queue::Move;
use crate::store::Role;

pub(super) struct Scope {
    settings: ScopeSettings,
    site: Arc<SiteScope>,
    filter: LinkFilter,
}

impl Scope {
    /// Where a start URL redirects, as `moves` say, the site is at the end of the redirects.
    pub fn new(
        settings: &ScopeSettings,
        fetch: &FetchSettings,
        starts: &[Url],
        moves: &[Move],
        folder: Option<Folder>,
    ) -> Self {
        let moves: HashMap<_, _> =
            moves.iter().map(|moved| (moved.start.as_str(), &moved.to)).collect();
        let ends = starts.iter().map(|start| {
            let end = moves.get(start.as_str()).and_then(|to| Url::parse(to).ok());
            (start, end.unwrap_or_else(|| start.clone()))
        });
        let is_local =
            folder.map(|folder| Arc::new(move |url: &Url| folder.holds(url)) as UrlPredicate);
        let site = Arc::new(SiteScope::new(settings, ends, is_local));
        let origins = get_credential_origins(fetch, starts);
        let has_credentials =
            move |url: &Url| !origins.is_empty() && origins.contains(&url.origin());
        let filter = LinkFilter::new(settings, site.clone(), Arc::new(has_credentials));
        Self { settings: settings.clone(), site, filter }
    }

    pub fn is_site(&self, host: &str) -> bool {
        self.site.has_host(host)
    }

    pub fn access(&self, host: &str) -> Access {
        match self.settings.off_site {
            _ if self.is_site(host) => Access::Site,
            OffSite::Follow => Access::Followed,
            OffSite::Skip | OffSite::Check => Access::Look,
        }
    }

    /// Whether links are taken from `url`, and inspectors run on it.
    pub fn traverses(&self, url: &Url) -> bool {
        self.site.traverses(url)
    }

    /// Whether `url` is a file of the audited directory.
    pub fn is_local(&self, url: &Url) -> bool {
        self.site.is_local(url)
    }

    pub fn excludes(&self, url: &str) -> bool {
        self.settings.excludes(url)
    }

    pub fn is_action(&self, url: &Url, usage: Usage) -> bool {
        self.filter.is_action(&LinkCandidate::new(url, usage))
    }

    /// Why `link` is not to be requested, or `None` if it is admitted.
    pub fn evaluate_link(&self, link: &LinkCandidate<'_>) -> Option<SkipReason> {
        self.filter.evaluate_link(link)
    }

    /// How `url` is requested when an entry of this `role` redirects to it, or why it is not.
    pub fn admit_redirect(&self, url: &Url, role: Role) -> Result<Access, SkipReason> {
        match role {
            Role::Start | Role::Home if self.is_action(url, Usage::Redirect) => {
                Err(SkipReason::Action)
            }
            Role::Start | Role::Home => Ok(Access::Site),
            Role::Sitemap => self.admit_url(url, Usage::Probe),
            Role::Link | Role::View => self.admit_url(url, Usage::Redirect),
        }
    }

    /// How `url`, which no markup describes, is requested, or why it is not.
    pub fn admit_url(&self, url: &Url, usage: Usage) -> Result<Access, SkipReason> {
        let reason = self.evaluate_link(&LinkCandidate::new(url, usage));
        reason.map_or_else(|| Ok(self.access(host_of(url))), Err)
    }
}
