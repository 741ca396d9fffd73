//! Looks for `/sitemap.xml` on a site whose robots.txt names no sitemap.

use std::sync::{Mutex, PoisonError};

use foldhash::HashSet;
use url::Url;

use super::Config;
use super::scope::Scope;
use crate::admission::Usage;
use crate::extract::{MAX_SITEMAP_SIZE, read_sitemap};
use crate::fetch::{Fetched, Fetcher, Request, Response};
use crate::store::Role;

/// A sitemap that belongs to the run although nothing names it.
pub(super) struct ProbedSitemap {
    pub url: Url,
    /// `None` if it has failed for the moment, and is to be queued like a sitemap that is named.
    pub response: Option<Response>,
}

/// Has the sitemap URLs that this worker has probed.
#[derive(Default)]
pub(super) struct SitemapProbe(Mutex<HashSet<Url>>);

impl SitemapProbe {
    /// Requests the sitemap of the origin of `start`, once. What is not a sitemap leaves no trace.
    pub async fn find_sitemap(
        &self,
        start: &Url,
        config: &Config,
        fetcher: &Fetcher,
        scope: &Scope,
    ) -> Option<ProbedSitemap> {
        let url = start.join("/sitemap.xml").ok()?;
        if !self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(url.clone()) {
            return None;
        }
        // `scope` does not know yet where the start URL has redirected to.
        let access = |hop: &Url| match hop.host() == start.host() {
            true => scope
                .admit_redirect(hop, Role::Start)
                .ok()
                .filter(|_| !scope.excludes(hop.as_str())),
            false => scope.admit_url(hop, Usage::Probe).ok(),
        };
        let body_limit =
            |response: &Response| response.status.is_success().then_some(MAX_SITEMAP_SIZE);
        let Fetched { outcome, response, .. } =
            fetcher.get_boxed(Request::new(url.clone(), &access, &body_limit)).await;
        if outcome.opens() {
            let response = response
                .filter(|response| read_sitemap(response.body.bytes(), &response.url).is_some())?;
            return Some(ProbedSitemap {
                url,
                response: Some(Response { slot: None, ..response }),
            });
        }
        drop(response);
        if !outcome.may_pass() {
            return None;
        }
        // The pages that only the sitemap lists must not be taken for gone.
        let previous = config.backend().visits(&config.name, vec![url.to_string()]).await;
        let was_sitemap =
            previous.is_ok_and(|visits| visits.iter().any(|visit| visit.role == Role::Sitemap));
        was_sitemap.then_some(ProbedSitemap { url, response: None })
    }
}
