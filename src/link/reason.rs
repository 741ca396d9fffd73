//! The causes of a verdict. `docs/verdicts.md` explains each to users.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Verdict;

/// The kind of cause behind a [`Problem`](super::Problem).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// A 4xx or 5xx status.
    HttpStatus,
    /// The host name could not be looked up.
    Dns,
    /// The connection was refused, or it broke off.
    Connection,
    /// The certificate or the handshake failed.
    Tls,
    /// No whole answer came in time.
    Timeout,
    /// The redirects go round in a circle.
    RedirectLoop,
    /// The redirects go on past the limit.
    TooManyRedirects,
    /// The link, or a redirect's target, is no URL.
    InvalidUrl,
    /// The answer is not HTTP, or its compression is damaged.
    Undecodable,
    /// The page has no such anchor. On another host this is only a warning.
    MissingFragment,

    /// The link has moved for good.
    PermanentRedirect,
    /// A redirect status came without a target.
    EmptyRedirect,
    /// The page looks like the site's answer for a URL that cannot exist.
    #[serde(rename = "soft_404")]
    Soft404,
    /// A file redirects to the home page.
    RedirectToHome,
    /// An https page loads it over http.
    MixedContent,
    /// It leads into an endless family of URLs, which was cut.
    Trap,
    /// The body is over the size limit, and was not read.
    TooLarge,
    /// Style rules, frames or sitemaps nest past the limit, and the deepest were not read.
    TooDeep,
    /// It is named as a sitemap, but cannot be read as one.
    BadSitemap,

    /// It answers 401, or shows a login wall in place of its content.
    LoginRequired,
    /// Another host answered 403, or some host a status that HTTP does not have, such as 999.
    Forbidden,
    /// The host asked us to wait for longer than we do.
    RateLimited,
    /// The host wants proof of a human visitor.
    BotChallenge,
    /// The answer breaks HTTP's rules in a way that some browsers may put up with.
    MalformedHttp,
    /// robots.txt forbids it.
    Robots,
    /// robots.txt could not be read, which forbids everything.
    RobotsUnavailable,
    /// robots.txt asks for a longer wait between requests than a catalogue's settings allow.
    CrawlDelay,
    /// It is at a private, loopback or link-local address.
    PrivateAddress,
    /// It leads out of the folder that is audited: by a symbolic link, or by leaving out the base path.
    OutsideFolder,
    /// The proxy could not be reached, or turned us away.
    Proxy,
    /// This machine could not make the request: it has no route, or no sockets left.
    LocalFailure,
    /// No other host could be reached either.
    NetworkDown,
    /// It is neither http nor https.
    UnsupportedScheme,
    /// The URL is over the length limit.
    UrlTooLong,
    /// A page that had content is now blank, or is a placeholder such as a maintenance notice.
    Maintenance,
    /// The browser could not run its scripts to their end.
    NotRendered,
    /// It failed once, and the run stopped before the second look.
    Unconfirmed,
    /// The page has no content until its scripts have run.
    ScriptShell,
    /// The audit was interrupted or degraded. Only reports without a summary have it, as their last finding.
    IncompleteRun,
}

impl Reason {
    pub(super) fn verdict(self) -> Verdict {
        use Reason::*;
        match self {
            HttpStatus | Dns | Connection | Tls | Timeout | RedirectLoop | TooManyRedirects
            | InvalidUrl | Undecodable | MissingFragment => Verdict::Broken,
            PermanentRedirect | EmptyRedirect | Soft404 | RedirectToHome | MixedContent | Trap
            | TooLarge | TooDeep | BadSitemap => Verdict::Warning,
            LoginRequired | Forbidden | RateLimited | BotChallenge | MalformedHttp | Robots
            | RobotsUnavailable | CrawlDelay | PrivateAddress | OutsideFolder | Proxy
            | LocalFailure | NetworkDown | UnsupportedScheme | UrlTooLong | Maintenance
            | NotRendered | Unconfirmed | ScriptShell | IncompleteRun => Verdict::Unverified,
        }
    }

    /// Whether what opens is not what the link meant.
    pub(crate) fn is_misleading(self) -> bool {
        matches!(self, Self::Soft404 | Self::RedirectToHome)
    }

    /// Whether asking again at the end of the run could change the answer.
    pub(crate) fn deserves_second_look(self) -> bool {
        self.verdict() == Verdict::Broken
            || matches!(self, Self::RobotsUnavailable | Self::Proxy | Self::LocalFailure)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
