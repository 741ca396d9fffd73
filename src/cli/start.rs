//! Tells a mistyped path from a start URL without a scheme, before a crawl is stored for it.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use webtraverser::url::Url;

/// Extensions that no host name ends in, or hardly any.
const FILE_EXTENSIONS: [&str; 7] = ["csv", "htm", "html", "json", "md", "txt", "xml"];

/// Fails if `argument`, which was read as `url`, more likely names a file or a directory.
pub async fn check_start_argument(argument: &str, url: &Url) -> Result<()> {
    let Some(host) = url.domain().filter(|_| !argument.contains(':')) else { return Ok(()) };
    ensure!(
        !Path::new(argument).is_file(),
        "`{argument}` is a file; `audit` takes a URL or the directory of a built site, and `check` a list of URLs"
    );
    let resembles_path = match host.rsplit_once('.') {
        Some((_, extension)) => FILE_EXTENSIONS.contains(&extension),
        None => host != "localhost",
    };
    if resembles_path && tokio::net::lookup_host((host, 0)).await.is_err() {
        bail!(
            "`{argument}` is no directory here, and no known host; for a host behind a proxy, write {url}"
        );
    }
    Ok(())
}
