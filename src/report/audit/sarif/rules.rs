//! The SARIF rule for each reason.

use serde_json::{Value, json};

use crate::link::Reason;

const FIX_TARGET: &str =
    "Correct the link or remove it. If the target is yours, restore it or redirect it.";
const FIX_SERVER: &str =
    "Open the link in a browser. If it fails there too, repair the server or replace the link.";
const CHECK_MANUALLY: &str =
    "Open the link in a browser. It could not be verified, and may well work.";
const FIX_NETWORK: &str =
    "Repair the network or the proxy of the machine that runs the audit, and run it again.";
const FIX_REDIRECT: &str = "Repair the server's redirect rules, or link to the final address.";

pub(super) fn build_rule(reason: Reason) -> Value {
    let (description, remedy) = describe_reason(reason);
    json!({
        "id": reason,
        "shortDescription": { "text": format!("Link: {}", reason.to_string().replace('_', " ")) },
        "fullDescription": { "text": description },
        "help": { "text": format!("{description} {remedy}") },
    })
}

/// What `reason` means, and what to do about it.
fn describe_reason(reason: Reason) -> (&'static str, &'static str) {
    use Reason::*;
    match reason {
        HttpStatus => ("The target answers with a 4xx or 5xx status.", FIX_TARGET),
        Dns => ("The target's host name does not resolve.", FIX_TARGET),
        Connection => ("The connection to the target is refused or reset.", FIX_SERVER),
        Tls => ("The target's certificate or TLS handshake fails.", FIX_SERVER),
        Timeout => ("The target sends no complete response within the timeout.", FIX_SERVER),
        RedirectLoop => ("The target's redirects form a loop.", FIX_REDIRECT),
        TooManyRedirects => {
            ("The target redirects more often than the limit allows.", FIX_REDIRECT)
        }
        InvalidUrl => {
            ("The link, or the target of a redirect, is not a valid URL.", "Correct its syntax.")
        }
        Undecodable => ("The response is not HTTP, or its compression is damaged.", FIX_SERVER),
        MissingFragment => (
            "The page has no anchor for the link's fragment.",
            "Correct the fragment, or add that id to the page.",
        ),
        PermanentRedirect => ("The target has moved permanently.", "Link to its new address."),
        EmptyRedirect => ("The target answers with a redirect that has no location.", FIX_REDIRECT),
        Soft404 => (
            "The target answers 200, but looks like the site's page for a missing URL.",
            FIX_TARGET,
        ),
        RedirectToHome => ("The linked file redirects to the home page.", FIX_TARGET),
        MixedContent => ("An https page loads the target over http.", "Load it over https."),
        Trap => (
            "The link leads into an endless family of URLs, which was cut.",
            "Bound that family, or disallow it in robots.txt.",
        ),
        TooLarge => (
            "The target exceeds a size limit, and was not read completely.",
            "Split it, so that all of its links can be checked.",
        ),
        TooDeep => (
            "Style rules, frames or sitemaps nest too deeply to be read completely.",
            "Reduce the nesting.",
        ),
        BadSitemap => (
            "The target is named as a sitemap, but cannot be read as one.",
            "Repair the sitemap, or remove the reference to it.",
        ),
        LoginRequired => ("The target requires a login.", CHECK_MANUALLY),
        Forbidden => ("The target's host refuses the request.", CHECK_MANUALLY),
        RateLimited => {
            ("The target's host asks for a longer wait than the audit allows.", CHECK_MANUALLY)
        }
        BotChallenge => ("The target's host asks for proof of a human visitor.", CHECK_MANUALLY),
        MalformedHttp => {
            ("The response violates HTTP in a way that some browsers accept.", CHECK_MANUALLY)
        }
        Robots => ("robots.txt disallows the target.", CHECK_MANUALLY),
        RobotsUnavailable => {
            ("robots.txt cannot be read, which disallows the whole host.", CHECK_MANUALLY)
        }
        CrawlDelay => {
            ("robots.txt asks for a longer delay than the settings allow.", CHECK_MANUALLY)
        }
        PrivateAddress => (
            "The target is at a private, loopback or link-local address.",
            "Link to a public address, or audit with --allow-private.",
        ),
        OutsideFolder => (
            "The link leads out of the audited directory.",
            "Add the base path to the link, or replace the symbolic link.",
        ),
        Proxy => ("The proxy is unreachable, or refuses the request.", FIX_NETWORK),
        LocalFailure => {
            ("The machine that runs the audit could not send the request.", FIX_NETWORK)
        }
        NetworkDown => ("No other host was reachable either.", FIX_NETWORK),
        UnsupportedScheme => ("The target's scheme is neither http nor https.", CHECK_MANUALLY),
        UrlTooLong => ("The URL exceeds the length limit.", CHECK_MANUALLY),
        Maintenance => ("A page that had content is now blank or a placeholder.", CHECK_MANUALLY),
        NotRendered => ("The browser could not finish running the page's scripts.", CHECK_MANUALLY),
        Unconfirmed => (
            "The target failed once, and the run stopped before the retry.",
            "Run the audit to its end.",
        ),
        ScriptShell => {
            ("The page has no content until its scripts have run.", "Audit with --render.")
        }
        IncompleteRun => ("The audit was interrupted, or did not see the site.", "Run it again."),
    }
}
