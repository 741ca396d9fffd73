//! Requests a page once more at the end of a run, to see whether the site is still as it was.

use url::Url;

use super::scope::Scope;
use super::visit::classify_body;
use crate::classify::{describe_class, detect_regression, is_login_redirect};
use crate::fetch::{Fetcher, MAX_BODY_SIZE, Request, Response};
use crate::link::{PageClass, Problem, Reason};
use crate::store::Visit;

/// The problem of `page`, which showed content earlier in the run, if it now fails or shows a wall.
/// `wall_hash` is the hash of a text that has replaced other pages.
pub(super) async fn recheck_page(
    page: &Visit,
    wall_hash: Option<u32>,
    is_rendered: bool,
    fetcher: &Fetcher,
    scope: &Scope,
) -> Option<Problem> {
    let url = Url::parse(&page.url).ok()?;
    let access = |hop: &Url| match *hop == url {
        true => Some(scope.access(url.host_str()?)),
        false => scope.admit_redirect(hop, page.role).ok(),
    };
    let body_limit =
        |response: &Response| response.content_type.media.is_page().then_some(MAX_BODY_SIZE);
    let fetched = fetcher.get(Request::new(url.clone(), &access, &body_limit)).await;
    if !fetched.outcome.opens() {
        return fetched.outcome.problem;
    }
    let Some(response) = fetched.response else {
        let final_url = Url::parse(fetched.outcome.final_url()?).ok()?;
        return describe_class(PageClass::LoginWall)
            .filter(|_| is_login_redirect(&url, &final_url));
    };
    if !response.content_type.media.is_page() {
        return None;
    }
    // Neither inspectors nor scripts run here, so a shell says nothing, and the records are the visit's.
    let signals = classify_body(&url, &response, page, false, scope);
    let was_replaced = page.signals.is_some_and(|signals| signals.text_hash == wall_hash);
    if wall_hash.is_some() && signals.text_hash == wall_hash && !was_replaced {
        return describe_class(PageClass::Placeholder);
    }
    let problem =
        detect_regression(page.signals, Some(signals), page.role.is_start() && !is_rendered);
    problem.filter(|problem| problem.reason != Reason::ScriptShell)
}
