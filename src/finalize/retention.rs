//! Finds the stored visits that a run has not reached only because its scope is narrower.
//!
//! Such a visit is still linked: by a link that the scope did not let the run follow, or by another
//! retained visit. All other unreached visits are gone.

use foldhash::{HashMap, HashSet};
use futures_util::TryStreamExt;

use crate::link::{TargetUrl, UrlKey};
use crate::store::{Result, Role, Scan, Visit};
use crate::traverse::RunContext;

/// Visits that are loaded whole at once.
const BATCH_SIZE: usize = 500;

/// The unreached visits that are not known to be retained yet.
#[derive(Default)]
struct Search {
    candidates: HashMap<UrlKey, String>,
    /// The candidates by the page that led to them, whose links may not have been read since.
    children: HashMap<UrlKey, Vec<UrlKey>>,
    retained: HashSet<UrlKey>,
    /// The retained URLs whose links have not been followed yet.
    pending: Vec<String>,
}

/// The URLs of the earlier visits that the run of `context` must not remove.
pub(super) async fn find_retained_visits(context: &RunContext) -> Result<HashSet<UrlKey>> {
    let (traverser, run) = (context.traverser(), context.run());
    let (backend, name) = (traverser.store().backend(), traverser.name());
    let mut search = Search::default();
    // A folder lists all its pages, and an audit of one has no records.
    if traverser.settings().prune || traverser.folder().is_some() {
        return Ok(search.retained);
    }
    let max_depth = traverser.settings().scope.max_depth;
    let [mut excluded, mut too_deep]: [HashSet<UrlKey>; 2] = Default::default();
    let mut has_untraversed_parent = false;
    let mut unreached = backend.scan(name, run.id, Scan::LeftBehind);
    while let Some(visit) = unreached.try_next().await? {
        if visit.run >= run.get_previous_floor() {
            let (key, is_root) = (UrlKey::of(&visit.url), is_omitted_root(context, &visit));
            excluded.extend(context.is_out_of_scope(&visit.url).then_some(key));
            // A page that has moved beyond an unchanged `max_depth` has left the crawl.
            too_deep.extend((max_depth.is_some() && visit.run < run.scope_since).then_some(key));
            search.candidates.insert(key, visit.url);
            if let Some(parent) = visit.from {
                has_untraversed_parent = has_untraversed_parent || !context.traverses(&parent);
                search.children.entry(UrlKey::of(&parent)).or_default().push(key);
            }
            if is_root {
                search.retain(key);
            }
        }
    }
    if !too_deep.is_empty() || !excluded.is_empty() || has_untraversed_parent {
        let mut visits = backend.scan(name, run.id, Scan::Links);
        while let Some(visit) = visits.try_next().await? {
            let is_at_limit = max_depth.is_some_and(|limit| visit.depth >= limit);
            search.retain_targets(&visit, |key| {
                is_at_limit && too_deep.contains(&key) || excluded.contains(&key)
            });
            if has_untraversed_parent && is_only_checked(context, &visit) {
                search.retain_children(&visit);
            }
        }
    }
    while !search.candidates.is_empty() && !search.pending.is_empty() {
        let urls = search.pending.split_off(search.pending.len().saturating_sub(BATCH_SIZE));
        for visit in backend.visits(name, urls).await? {
            search.retain_targets(&visit, |_| true);
            search.retain_children(&visit);
        }
    }
    Ok(search.retained)
}

/// Whether the run has requested the URL of `visit` without reading its page, which still exists.
pub(super) fn is_only_checked(context: &RunContext, visit: &Visit) -> bool {
    matches!(visit.role, Role::Link | Role::View)
        && visit.run == context.run().id
        && visit.outcome.redirects.is_empty()
        && !visit.outcome.is_gone()
        && !context.traverses(&visit.url)
}

/// Whether the run has left out `visit` by the user's choice, whatever the site links to.
fn is_omitted_root(context: &RunContext, visit: &Visit) -> bool {
    match visit.role {
        Role::Start => !context
            .traverser()
            .starts()
            .iter()
            .any(|start| is_same_address(start.as_str(), &visit.url)),
        Role::Sitemap => !context.would_read_sitemap(&visit.url),
        // The start URL may redirect elsewhere now.
        Role::Home => false,
        Role::Link | Role::View => context.is_outside_directory(&visit.url),
    }
}

/// Whether two URLs differ at most in their scheme, a `www.` and a last slash.
fn is_same_address(first: &str, second: &str) -> bool {
    fn normalize(url: &str) -> &str {
        let address = url.split_once("://").map_or(url, |(_, address)| address);
        address.trim_start_matches("www.").trim_end_matches('/')
    }
    normalize(first) == normalize(second)
}

impl Search {
    fn retain(&mut self, key: UrlKey) {
        if let Some(url) = self.candidates.remove(&key) {
            self.retained.insert(key);
            self.pending.push(url);
        }
    }

    fn retain_children(&mut self, page: &Visit) {
        let children = self.children.remove(&UrlKey::of(&page.url));
        children.into_iter().flatten().for_each(|key| self.retain(key));
    }

    /// Retains those link and redirect targets of `page` that `is_unfollowed` selects.
    fn retain_targets(&mut self, page: &Visit, is_unfollowed: impl Fn(UrlKey) -> bool) {
        let mut retain_url = |url: &str| {
            let key = UrlKey::of(url);
            if is_unfollowed(key) {
                self.retain(key);
            }
        };
        page.outcome.final_url().into_iter().for_each(&mut retain_url);
        let mut targets = page.links.targets();
        while let Some(target) = targets.next() {
            if let TargetUrl::Resolved(url) = target.url {
                retain_url(url);
            }
        }
    }
}
