//! The way out of an error, in the command line's terms. Each follows the error's own message.

use webtraverser::folio::FolioError;
use webtraverser::serve::ServeError;
use webtraverser::{Error, HealthIssue, QueueError, Reason, Shortfall, StoreError};

const GO_ON: &str = "; when that is mended, run the same command again to go on";
const RENDER_HINT: &str = "; --render runs its scripts";
const ACCEPT_HINT: &str = "; if the site has really changed, run once with --accept-degraded";

pub fn way_out(error: &anyhow::Error) -> &'static str {
    let of_run = error.downcast_ref().map(|error| match error {
        Error::Queue(QueueError::InUse { .. }) => {
            "; join it with the same scope, limits and inspectors, wait for it, or choose another --name"
        }
        Error::Store(error) => of_store(error),
        Error::Cancelled => "; run the same command again to go on",
        _ => "",
    });
    let of_queue = error.downcast_ref().map(|error| match error {
        QueueError::Store(error) => of_store(error),
        _ => "",
    });
    let of_folio = error.downcast_ref().map(|error| match error {
        FolioError::Call { .. } => "; check `okapi_url`, or when FOLIO is back run the same command again to go on",
        FolioError::File { .. } => "; when that is mended, run the same command again to go on, or choose another --output-dir",
        FolioError::NetworkDown => GO_ON,
        _ => "",
    });
    let of_server = error.downcast_ref().map(|error| match error {
        ServeError::Listen { .. } => "; choose another with --listen",
        ServeError::Storage { .. } => "; choose another place with --files",
        _ => "",
    });
    of_run
        .or(of_queue)
        .or(of_folio)
        .or(of_server)
        .or(error.downcast_ref().map(of_store))
        .unwrap_or_default()
}

fn of_store(error: &StoreError) -> &'static str {
    match error {
        StoreError::Open { .. } => "; --store names another",
        StoreError::Corrupt { .. } => "; move it away to begin anew, or name another with --store",
        StoreError::Sqlite { .. } | StoreError::Mongo(_) | StoreError::Lost(_) => GO_ON,
        StoreError::Damaged(_) => "; `reset --force` drops the crawl",
        _ => "",
    }
}

/// For a start URL whose site a run has not seen.
pub fn get_degradation_hint(shortfall: &Shortfall) -> &'static str {
    match shortfall {
        Shortfall::StartFailed { url, cause, .. } => get_start_failure_hint(url, *cause),
        Shortfall::Degraded { cause: HealthIssue::InspectorFailure, .. } => {
            ", so no records were written"
        }
        Shortfall::Degraded { cause: HealthIssue::ScriptShell, .. } => RENDER_HINT,
        Shortfall::Degraded { cause: HealthIssue::LoginWall, .. } => {
            "; renew the credentials, or if the site has really changed, run once with --accept-degraded"
        }
        Shortfall::Degraded { cause: HealthIssue::NoPage, .. } => {
            "; start at an HTML page, or at a sitemap that lists pages within the scope"
        }
        _ => ACCEPT_HINT,
    }
}

fn get_start_failure_hint(url: &str, cause: Reason) -> &'static str {
    match cause {
        Reason::ScriptShell => RENDER_HINT,
        Reason::Maintenance => ACCEPT_HINT,
        Reason::Dns => "; check the host's name",
        Reason::Connection | Reason::Timeout => {
            "; check the address and its port, and that the server runs"
        }
        Reason::Tls => {
            "; a site without TLS needs http:// in front, and --insecure accepts any certificate"
        }
        Reason::Proxy => "; check --proxy, or http_proxy and the like",
        Reason::LoginRequired => "; give --basic-auth, --header or --cookie-jar",
        Reason::RobotsUnavailable | Reason::Undecodable if url.starts_with("http:") => {
            "; a port that speaks TLS needs https://"
        }
        _ => "",
    }
}
