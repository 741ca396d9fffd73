//! Gets a job its answer, and settles the outcome.

use jiff::Timestamp;
use url::Url;

use super::Task;
use super::signals::{Content, sketch_content};
use crate::fetch::{Access, Fetched, Known, Look, Request, Response, Stage, validators_of};
use crate::link::{LinkKind, Problem, Reason, SECOND_LOOK_PAUSE};
use crate::store::{Role, Source, Visit};
use crate::traverse::plan::reading;
use crate::traverse::soft404::file_sent_home;

/// Sitemap indexes may not nest at all, by the protocol. Some do, but none this deep.
const MAX_SITEMAP_NESTING: u32 = 8;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ask {
    Whole,
    IfChanged,
}

impl Task<'_> {
    /// Returns the page on which the redirects ended, if that is one to traverse.
    pub(super) async fn request(
        &mut self,
        previous: Option<Box<Visit>>,
        ask: Ask,
    ) -> Option<Response> {
        if self.entry.role == Role::Sitemap && self.entry.depth > MAX_SITEMAP_NESTING {
            let message = format!(
                "sitemap indexes nest more than {MAX_SITEMAP_NESTING} deep, so it was not read"
            );
            self.visit.outcome.problem = Some(Problem::new(Reason::TooDeep, message));
            self.visit.source = Source::Withheld;
            return None;
        }
        match previous.as_deref().filter(|_| self.entry.second_look) {
            Some(first) => pause_after(first).await,
            None => self.announce(),
        }
        let not_found = self.probe_folder().await;
        let known = previous
            .as_deref()
            .filter(|last| ask == Ask::IfChanged && last.probed == self.visit.probed)
            .map(|last| Known { redirects: &last.outcome.redirects, validators: &last.validators });
        let response = self.fetch(known).await.filter(|_| !self.visit.provisional);
        if known.is_some_and(|known| known.is_confirmed_by(&self.visit.outcome))
            && let Some(last) = previous
        {
            self.adopt(Visit { last_checked: self.visit.last_checked, ..*last }, Source::Unchanged);
            return None;
        }
        self.note_reading(response.as_ref());

        let redirected = response
            .as_ref()
            .filter(|response| response.url != *self.url && self.visit.outcome.opens());
        let is_handed_over = redirected.is_some_and(|response| {
            self.deserves_own_visit(response, not_found.as_deref())
                && !self.is_redirect_to_wall(response, previous.as_deref())
        });
        if let Some(Response { url: landed, .. }) = redirected {
            let by_probe = || not_found.as_ref()?.by_redirect(self.url, landed);
            self.add_warning(file_sent_home(self.url, &self.visit.outcome).or_else(by_probe));
        }
        match response {
            Some(response) if is_handed_over => {
                self.visit.links.push_unplaced(response.url.as_str(), LinkKind::Landing);
                return Some(Response { slot: None, ..response });
            }
            Some(response) => self.read(response, not_found).await,
            None => self.visit.sketch = sketch_content(self.url, &self.visit, Content::Data(b"")),
        }
        self.compare_with_previous(previous);
        None
    }

    /// Reads the response on which another URL's redirects ended, or that a probe has found.
    pub(super) async fn take_over(&mut self, response: Response, previous: Option<Box<Visit>>) {
        self.announce();
        self.visit.source =
            if self.entry.role == Role::Sitemap { Source::Probed } else { Source::Redirected };
        self.visit.outcome.status = Some(response.status.as_u16());
        self.note_reading(Some(&response));
        let not_found = self.probe_folder().await;
        let slot = Some(self.visitor.fetcher.slot().await);
        self.read(Response { slot, ..response }, not_found).await;
        self.compare_with_previous(previous);
    }

    /// Notes what a later run needs to tell whether this visit still stands.
    fn note_reading(&mut self, response: Option<&Response>) {
        if let Some(response) = response.filter(|response| response.status.is_success()) {
            self.visit.validators = validators_of(&response.headers);
        }
        let (config, identity) = (&self.visitor.config, self.visitor.identity);
        self.visit.reading = Some(reading(
            config,
            identity,
            self.scope,
            self.entry.role,
            self.url,
            &self.visit.outcome,
        ));
    }

    /// Sets the visit's outcome, and whether that is final.
    async fn fetch(&mut self, known: Option<Known<'_>>) -> Option<Response> {
        let Self { visitor, scope, entry, url, .. } = *self;
        // The entry itself was admitted when it was queued.
        let access = |hop: &Url| match hop == url {
            true if entry.role.is_start() => Some(Access::Site),
            true => Some(scope.access(&entry.host)),
            false => scope.admit_redirect(hop, entry.role).ok(),
        };
        let body_limit = |response: &Response| self.body_limit(response);
        let request = Request::new(url.clone(), &access, &body_limit)
            .referred_by(entry.from.as_deref())
            .at(if entry.second_look && !self.is_early_retry { Look::Second } else { Look::First })
            .unless(known);
        let Fetched { mut outcome, response, failed_at, .. } = visitor.fetcher.get(request).await;
        if let Some(stage) = failed_at {
            let (fetcher, is_provisional) = (&visitor.fetcher, !entry.second_look);
            visitor
                .outage
                .classify_failure(fetcher, url, &mut outcome, stage, is_provisional)
                .await;
        }
        if failed_at == Some(Stage::Withheld) && outcome.redirects.is_empty() {
            self.visit.source = Source::Withheld;
        }
        (self.visit.outcome, self.visit.last_checked) = (outcome, Timestamp::now());
        self.mark_provisional();
        response
    }

    /// Sets whether the visit's outcome awaits a retry.
    pub(super) fn mark_provisional(&mut self) {
        let outcome = &self.visit.outcome;
        self.visit.is_repeated = self.is_early_retry && !outcome.opens() && outcome.may_pass();
        self.visit.provisional = self.visit.is_repeated
            || !self.entry.second_look
                && outcome.reason().is_some_and(Reason::deserves_second_look);
    }
}

async fn pause_after(first: &Visit) {
    let since = Timestamp::now().duration_since(first.last_checked).unsigned_abs();
    if first.outcome.may_pass() {
        tokio::time::sleep(SECOND_LOOK_PAUSE.saturating_sub(since)).await;
    }
}
