//! Recognizes login forms, and redirects to them.

use std::sync::LazyLock;

use regex::bytes::Regex;
use url::Url;

use super::PageView;
use crate::link::PageClass;
use crate::words::{TermSet, split_phrase};

/// In lower-case ASCII without spaces.
static LOGIN_TERMS: TermSet = TermSet::new(
    "login logon signin signon sso singlesignon anmelden anmeldung einloggen connexion seconnecter
    identification iniciarsesion acceder acceso accedi accesso inloggen aanmelden entrar iniciarsessao
    zaloguj zalogujsie logowanie loggain logind logginn kirjaudu prihlaseni prihlasitse bejelentkezes
    voiti vkhod",
);

/// Terms that also name other pages, such as the registration for an event.
static AMBIGUOUS_TERMS: TermSet =
    TermSet::new("anmelden anmeldung aanmelden identification acceso accesso entrar");

/// Parameters of OAuth, SAML and WS-Federation requests.
const SINGLE_SIGN_ON_KEYS: [&str; 3] = ["redirect_uri", "SAMLRequest", "wtrealm"];

static LOGIN_DEMAND: LazyLock<Regex> = LazyLock::new(|| {
    let phrases = r"(?ix-u)(log|sign)[\ -]?in\ (is\ )?required|(authentication|anmeldung)\ (required|erforderlich)|
        (please|must)\ (log|sign)\ ?in|(log|sign)\ ?in\ to\ continue|session\ (has\ )?(expired|timed\ out)|
        sitzung\ (ist\ )?abgelaufen|connexion\ requise|accesso\ richiesto|inloggen\ vereist";
    Regex::new(phrases).expect("the pattern is valid")
});

/// A page with a password field and this many other links to the site has a login box beside its content.
const CONTENT_LINK_COUNT: usize = 15;

/// The same for a page whose headings do not mention a login.
const UNTITLED_CONTENT_LINK_COUNT: usize = 1;

/// Whether a request for `requested_url` was sent on to a login page at `final_url`.
pub(crate) fn is_login_redirect(requested_url: &Url, final_url: &Url) -> bool {
    requested_url != final_url && is_login_url(final_url) && !is_login_url(requested_url)
}

pub(super) fn classify_page(page: &PageView<'_>) -> Option<PageClass> {
    let mut destinations = page.forward_url.iter().chain([page.final_url]);
    // An article about logins has the word in its URL too.
    let may_be_form = || page.outline.has_password_field || page.is_short();
    if destinations.any(|url| is_login_redirect(page.requested_url, url)) && may_be_form() {
        return Some(PageClass::LoginWall);
    }
    let has_fewer_links = |limit| page.count_content_links(limit) < limit;
    let is_login_page = match page.outline.has_password_field {
        _ if page.has_event => false,
        true if page.get_headings().any(is_login_heading) => {
            page.is_short() && has_fewer_links(CONTENT_LINK_COUNT)
        }
        true => {
            has_fewer_links(UNTITLED_CONTENT_LINK_COUNT) && page.is_short() || has_return_url(page)
        }
        false => {
            page.get_headings().any(|heading| LOGIN_DEMAND.is_match(heading))
                && page.is_short()
                && has_fewer_links(CONTENT_LINK_COUNT)
        }
    };
    let is_requested = || is_login_url(page.requested_url);
    is_login_page.then(|| if is_requested() { PageClass::LoginPage } else { PageClass::LoginWall })
}

/// Whether `page` is the target of a redirect that has the requested path in its query.
fn has_return_url(page: &PageView<'_>) -> bool {
    let path = page.requested_url.path();
    page.final_url.path() != path
        && page.final_url.query_pairs().any(|(_, value)| value.ends_with(path))
}

fn is_login_url(url: &Url) -> bool {
    let ends_in_term = |name: &str| {
        let words = split_phrase(name);
        let is_term = |term: &str| LOGIN_TERMS.contains(term) && !AMBIGUOUS_TERMS.contains(term);
        words.len() <= 3 && (0..words.len()).any(|start| is_term(&words[start..].concat()))
    };
    let mut names = url.path().split(['/', '.', ';']).chain(url.fragment());
    names.any(ends_in_term)
        || url.query_pairs().any(|(key, value)| {
            SINGLE_SIGN_ON_KEYS.contains(&&*key) || !value.contains('/') && ends_in_term(&value)
        })
}

/// Whether `heading` has a login term, as in "Log In - My site" or "Sign in to the wiki".
fn is_login_heading(heading: &[u8]) -> bool {
    let words = split_phrase(&String::from_utf8_lossy(heading));
    let mut phrases = (1..=2).flat_map(|length| words.windows(length));
    phrases.any(|phrase| LOGIN_TERMS.contains(&phrase.concat())) || LOGIN_DEMAND.is_match(heading)
}
