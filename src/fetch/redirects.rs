//! A request from its first hop to its last.

use cookie_store::CookieStore;
use percent_encoding::{CONTROLS, percent_encode};
use reqwest::{Method, header};
use url::{Position, Url};

use super::clients::Route;
use super::conditional::Freshness;
use super::credentials::Chain;
use super::exchange::Hop;
use super::failure::{Failure, Stage};
use super::{Fetched, Fetcher, Known, Request, Response, Times, guard, status};
use crate::link::{
    MAX_URL_LENGTH, Outcome, Problem, Reason, Redirect, host_of, is_http, shorten, split_fragment,
};

impl Fetcher {
    /// Requests a URL as a browser would, and judges the answer.
    pub async fn get(&self, request: Request<'_>) -> Fetched {
        let (mut outcome, mut times) = (Outcome::default(), Times::default());
        let (response, failed_at) = match self.follow(request, &mut outcome, &mut times).await {
            Ok(response) => (response, None),
            Err(Failure { problem, stage }) => {
                (outcome.status, outcome.problem) = (None, Some(problem));
                (None, Some(stage))
            }
        };
        self.account_for_redirects(&mut outcome);
        Fetched { outcome, response, failed_at, times }
    }

    /// Returns the last answer, unless that is a redirect which was not followed.
    async fn follow(
        &self,
        mut request: Request<'_>,
        outcome: &mut Outcome,
        times: &mut Times,
    ) -> Result<Option<Response>, Failure> {
        let first = request.url.clone();
        let mut url = first.clone();
        if !is_http(&url) {
            return Err(Failure {
                problem: Problem::unsupported_scheme(url.scheme()),
                stage: Stage::Withheld,
            });
        }
        let listed = request.is_named.then_some(&first);
        let mut chain = Chain { listed, cookies: CookieStore::default() };
        let guard = &self.shared.guard;
        let mut is_exempt = request.is_named || guard.exempts_link(request.referrer, &url).await;
        let mut known = request.known;
        // A redirect to an app, or out of scope, has opened as far as we are concerned.
        while let Some(access) = (request.access)(&url).filter(|_| is_http(&url)) {
            if guard.is_private_site && !is_exempt {
                Box::pin(guard.check_public_link(&url))
                    .await
                    .map_err(|error| Failure::from(&error))?;
            }
            if request.obey_robots {
                self.ask_permission(&url, access, &mut request.turn).await?;
            }
            let mut headers = self.credentials.headers_for(&url, &mut chain);
            for (name, value) in request.headers {
                headers.insert(name, header::HeaderValue::from_static(value));
            }
            if let Some(referrer) = request.referrer.and_then(|page| referrer_for(page, &url)) {
                headers.entry(header::REFERER).or_insert(referrer);
            }
            let expected = known.filter(|known| known.redirects == outcome.redirects);
            expected.inspect(|known| known.add_conditions(&mut headers));
            let route = self.clients.route(&url);
            let hop = Hop {
                url: &url,
                access,
                access_rule: request.access,
                route,
                look: request.look,
                repeat: request.repeat,
                socket: request.socket,
                is_exempt,
                method: request.method.clone(),
                headers,
                content: request.content,
                body_limit: request.body_limit,
                spool: request.spool,
                times: *times,
            };
            let exchanged;
            (exchanged, *times) = self.exchange(&hop, request.turn.take()).await;
            let mut response = exchanged?;
            self.credentials.keep_cookies(&url, &response.headers, &mut chain);
            if let Some(copy) = expected {
                let is_stale = match copy.assess_response(&response) {
                    Freshness::Settled => false,
                    Freshness::Stale => true,
                    Freshness::Unknown => {
                        response.slot = None;
                        !Box::pin(self.has_current_date(hop, copy)).await
                    }
                };
                if is_stale {
                    known = None;
                    continue;
                }
            }

            let status = response.status.as_u16();
            outcome.status = Some(status);
            let Some(location) = response.location() else {
                outcome.problem = status::judge(&response, access, &self.settings.accept);
                return Ok(Some(response));
            };
            request.redirect(status);
            let next = resolve(&url, location)
                .and_then(|next| self.note_redirect(&request, status, next, outcome));
            match next {
                Ok(next) => url = next,
                Err(problem) => {
                    outcome.problem = Some(problem);
                    break;
                }
            }
            if request.keeps_turn && host_of(&url) == host_of(&response.url) {
                request.turn = response.slot.take();
            }
            let connected =
                response.address.filter(|_| route != Route::Proxied).map(|address| address.ip());
            is_exempt =
                is_exempt && guard::hands_on_exemption(&response.url, connected, &url).await;
        }
        Ok(None)
    }

    /// Repeats the conditional `hop` as a plain HEAD, and returns whether that gives the date of `copy`.
    async fn has_current_date(&self, mut hop: Hop<'_>, copy: Known<'_>) -> bool {
        hop.headers.remove(header::IF_MODIFIED_SINCE);
        let hop = Hop { method: Method::HEAD, body_limit: &|_| None, ..hop };
        let (response, _) = self.exchange(&hop, None).await;
        response.is_ok_and(|response| response.status.is_success() && copy.has_same_date(&response))
    }

    /// Returns the URL to ask for next, unless that is one too many.
    fn note_redirect(
        &self,
        request: &Request<'_>,
        status: u16,
        mut to: Url,
        outcome: &mut Outcome,
    ) -> Result<Url, Problem> {
        outcome.redirects.push(Redirect { status, to: to.to_string() });
        to.set_fragment(None);
        // A loop is known only at the limit: with cookies, a URL may well come round twice.
        // But what may change something is not sent round again.
        let is_repeat = |to: &Url| {
            let mut earlier = outcome.redirects.iter().rev().skip(1);
            *to == request.url || earlier.any(|hop| split_fragment(&hop.to).0 == to.as_str())
        };
        match outcome.redirects.len() > self.settings.max_redirects
            || !request.method.is_safe() && is_repeat(&to)
        {
            true => Err(endless(&request.url, &mut outcome.redirects)),
            false => Ok(to),
        }
    }

    fn account_for_redirects(&self, outcome: &mut Outcome) {
        let (Some(first), Some(last)) = (outcome.redirects.first(), outcome.redirects.last())
        else {
            return;
        };
        match &mut outcome.problem {
            Some(Problem { reason: Reason::RedirectLoop | Reason::TooManyRedirects, .. }) => {}
            Some(problem) => problem.message += &format!(" (after a redirect to {})", last.to),
            None if self.settings.accept.contains(first.status) => {}
            None => {
                let moved = |to| format!("moved permanently to {to}");
                outcome.problem = Redirect::new_address(&outcome.redirects)
                    .map(|to| Problem::new(Reason::PermanentRedirect, moved(to)));
            }
        }
    }
}

/// Only a page's own origin is told of it: the URL may be private.
fn referrer_for(page: &str, url: &Url) -> Option<header::HeaderValue> {
    page.strip_prefix(&url[..Position::BeforePath]).filter(|path| path.starts_with('/'))?;
    split_fragment(page).0.parse().ok()
}

fn resolve(url: &Url, location: &[u8]) -> Result<Url, Problem> {
    // Bytes that are not UTF-8 go back to the server as they came.
    let location = str::from_utf8(location)
        .map_or_else(|_| percent_encode(location, CONTROLS).into(), std::borrow::Cow::from);
    match url.join(&location) {
        Ok(next) if matches!(next.scheme(), "file" | "data" | "javascript") => Err(Problem::new(
            Reason::InvalidUrl,
            format!("it redirects to a {}: URL, which browsers refuse", next.scheme()),
        )),
        Ok(next) if next.as_str().len() <= MAX_URL_LENGTH => Ok(next),
        Ok(_) => Err(Problem::new(Reason::UrlTooLong, "it redirects to a URL of over 32 KiB")),
        Err(cause) => {
            let message = format!(
                "it redirects to {}, which is not a valid URL: {cause}",
                shorten(&location, 200)
            );
            Err(Problem::new(Reason::InvalidUrl, message))
        }
    }
}

/// Names a chain that went past the limit, and cuts a loop down to its first round.
fn endless(start: &Url, redirects: &mut Vec<Redirect>) -> Problem {
    let urls: Vec<_> = [start.as_str()]
        .into_iter()
        .chain(redirects.iter().map(|hop| split_fragment(&hop.to).0))
        .collect();
    let Some(round) = (1..urls.len()).find(|&index| urls[..index].contains(&urls[index])) else {
        let message = format!(
            "more than {} redirects, the last to {}",
            redirects.len() - 1,
            urls[redirects.len()]
        );
        return Problem::new(Reason::TooManyRedirects, message);
    };
    let problem = Problem::new(
        Reason::RedirectLoop,
        format!("redirect loop: {}", urls[..=round].join(" -> ")),
    );
    redirects.truncate(round);
    problem
}
