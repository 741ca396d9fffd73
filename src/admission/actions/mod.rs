//! Skips links that change state on the server: log out, delete, roll back, vote, add to cart.
//!
//! The evidence is in the link's markup, its `query`, its `path` and its text, and `verbs` has the
//! vocabulary. A request with credentials can destroy data, so one clear sign is enough for it.
//! Without credentials, a verb in a path or a text needs a second sign.

mod path;
mod query;
#[cfg(test)]
mod tests;
mod verbs;

use std::sync::Arc;

use regex::Regex;
use url::Url;

use super::url_pattern::flatten_route;
use super::{LinkCandidate, LinkPolicy, ScopeSettings, SiteScope, Usage};
use crate::link::{LinkHints, SkipReason, host_of, is_http, matches_any};
use crate::words::{TermSet, has_digit, split_phrase};
use path::PathEvidence;
use query::QueryEvidence;
use verbs::Command;
use verbs::Strength::{Ambiguous, Explicit, Strong, Weak};

static QUERY_ENDPOINTS: TermSet =
    TermSet::new("fetch find get gql graphql list load queries query read search");

pub(crate) type UrlPredicate = Arc<dyn Fn(&Url) -> bool + Send + Sync>;

pub(super) struct ActionPolicy {
    allowed: Vec<Regex>,
    site: Arc<SiteScope>,
    has_credentials: UrlPredicate,
}

impl ActionPolicy {
    pub fn new(
        settings: &ScopeSettings,
        site: Arc<SiteScope>,
        has_credentials: UrlPredicate,
    ) -> Self {
        Self { allowed: settings.allow_actions.clone(), site, has_credentials }
    }

    fn is_action(&self, link: &LinkCandidate<'_>) -> bool {
        if link.usage == Usage::Submission {
            return true;
        }
        let has_credentials = (self.has_credentials)(link.url);
        if link.usage == Usage::Post {
            let evidence = Evidence::collect(link, link.url, LinkHints::default());
            return has_credentials && !is_query_endpoint(link.url)
                || evidence.is_clear_action()
                || evidence.is_possible_action();
        }
        let mut hints = link.get_hints();
        if !self.site.has_host(host_of(link.url)) {
            // On a link to another host, both only mean that the visitor is leaving the site.
            hints = LinkHints::default();
        }
        let url = flatten_route(link.url);
        // Most links end here, before their paths are split into words.
        let is_plain = url.query().is_none() && hints == LinkHints::default();
        if !has_credentials && is_plain && !may_be_clear_action(link, &url) {
            return false;
        }
        let evidence = Evidence::collect(link, &url, hints);
        evidence.is_clear_action() || has_credentials && evidence.is_possible_action()
    }
}

impl LinkPolicy for ActionPolicy {
    fn evaluate_link(&self, link: &LinkCandidate<'_>) -> Option<SkipReason> {
        let is_action = is_http(link.url) && !self.site.is_local(link.url) && self.is_action(link);
        let is_allowed = || matches_any(&self.allowed, link.url.as_str());
        (is_action && !is_allowed()).then_some(SkipReason::Action)
    }
}

/// Whether the last segment of `url` names an API that takes a query in a POST.
fn is_query_endpoint(url: &Url) -> bool {
    let name = url.path().trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    split_phrase(name).iter().any(|word| QUERY_ENDPOINTS.contains(word))
}

/// For a link without a query or hints, a cheap condition that [`Evidence::is_clear_action`] needs.
fn may_be_clear_action(link: &LinkCandidate<'_>, url: &Url) -> bool {
    !url.path().ends_with(".html")
        && (has_digit(url.path().as_bytes())
            || link.get_texts().any(|text| Command::parse(text).is_some()))
}

/// All that one link shows of being an action.
struct Evidence {
    usage: Usage,
    hints: LinkHints,
    query: QueryEvidence,
    path: PathEvidence,
    /// The strongest command among the link's texts.
    text: Option<Command>,
}

impl Evidence {
    fn collect(link: &LinkCandidate<'_>, url: &Url, hints: LinkHints) -> Self {
        let (mut query, path) = (QueryEvidence::from_url(url), PathEvidence::from_url(url));
        // Tokens also sign downloads, images and the targets of redirects.
        query.has_other_token &= link.usage == Usage::Navigation && !path.is_file;
        query.has_csrf_token &= link.usage != Usage::Resource && !path.is_file;
        // A text that repeats `title=Delete` is that page's name.
        let texts = link.get_texts().filter(|text| {
            query.parameter_count != 1 || !query.names.contains(&split_phrase(text))
        });
        let text = texts.filter_map(Command::parse_text).max_by_key(|command| command.strength);
        Self { usage: link.usage, hints, query, path, text }
    }

    /// The rule for all requests.
    fn is_clear_action(&self) -> bool {
        let Self { hints, query, path, .. } = self;
        if query.has_csrf_token || query.command >= Some(Strong) {
            return true;
        }
        if path.is_file || self.usage == Usage::Resource {
            return false;
        }
        if hints.has_confirmation || hints.is_nofollow && query.has_edit_command {
            return true;
        }
        if query.parameter_count == 0 && (path.is_static_page || path.is_under_documents) {
            return false;
        }
        let path_verb = path.verb.filter(|verb| !verb.has_object || verb.strength == Explicit);
        let text = self.text.as_ref().filter(|text| text.is_label() || text.strength == Explicit);
        let verbs = [
            path_verb.map(|verb| verb.strength),
            text.map(|text| text.strength),
            query.command.max(query.other_verb),
        ];
        let has_marker = hints.is_nofollow || query.has_other_token || path.is_cart();
        let sign_count = verbs.iter().flatten().count() + usize::from(has_marker);
        match verbs.into_iter().max().flatten() {
            None => false,
            Some(Explicit) if sign_count >= 2 => true,
            Some(_) if !self.has_argument() => false,
            Some(Explicit | Strong) => {
                sign_count >= 2 || path_verb.is_some_and(|verb| verb.follows_id && verb.is_last)
            }
            Some(Weak) if path.is_cart() => true,
            Some(Weak | Ambiguous) => has_marker && sign_count >= 3,
        }
    }

    /// The further rule for requests with credentials.
    fn is_possible_action(&self) -> bool {
        let Self { hints, query, path, .. } = self;
        if query.command.is_some() || query.other_verb >= Some(Strong) {
            return true;
        }
        if path.is_file {
            // `/attachments/delete/plan.pdf`, but not `/icons/delete.png`.
            let verb = path.verb.filter(|verb| !verb.is_last && !verb.has_object);
            let is_confirmed_command = hints.has_confirmation && self.text.is_some();
            return self.usage != Usage::Resource
                && (verb.is_some_and(|verb| verb.strength >= Strong) || is_confirmed_command);
        }
        query.has_other_token
            || hints.is_nofollow && query.has_unknown_command
            || self.has_action_path()
            || self.has_action_text()
    }

    fn has_action_path(&self) -> bool {
        let Some(verb) = self.path.verb else { return false };
        if verb.strength == Explicit {
            return true;
        }
        let PathEvidence { is_static_page, is_under_documents, is_document_name, .. } = self.path;
        let is_document = match verb.has_object {
            true => is_static_page || is_under_documents,
            false => is_document_name || is_static_page && is_under_documents,
        };
        let is_bare = verb.is_last && !verb.follows_id && self.query.parameter_count == 0;
        let is_confirmed =
            self.hints.is_nofollow || self.text.as_ref().is_some_and(Command::is_label);
        match verb.strength {
            _ if is_document && is_bare => false,
            Strong | Explicit => true,
            _ if verb.has_object => !is_document && self.hints.is_nofollow && self.has_argument(),
            Weak => verb.is_last || self.has_argument(),
            Ambiguous => verb.follows_id && verb.is_last || is_confirmed && self.has_argument(),
        }
    }

    fn has_action_text(&self) -> bool {
        let Some(text) = &self.text else { return false };
        let is_document = self.query.parameter_count == 0
            && (self.path.is_static_page || self.path.is_document_name && !self.path.has_id);
        let has_query_verb = self.query.other_verb.is_some();
        let is_confirmed = self.hints.is_nofollow && self.has_argument() || has_query_verb;
        // "Remove old logo" at `/issues/17` is a title, and "Remove member" at `/x?id=17` is none.
        let is_command =
            text.is_label() || !self.path.may_have_title(text) && !self.path.is_under_documents;
        match text.strength {
            Explicit if is_command => true,
            _ if is_document => false,
            Explicit | Strong => is_command || is_confirmed,
            Weak => {
                let is_short = text.is_label() || is_command && text.object.len() == 1;
                is_short && (self.query.parameter_count > 0 || is_confirmed)
            }
            Ambiguous => text.is_label() && is_confirmed,
        }
    }

    /// Whether the URL says what to act on.
    fn has_argument(&self) -> bool {
        self.path.has_id || self.query.parameter_count > 0
    }
}
