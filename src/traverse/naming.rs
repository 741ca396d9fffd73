//! Finds the name under which a store has the crawl of a start URL.

use url::Url;

use super::Preset;
use crate::store::{CrawlName, Result, Store};

/// The name of the stored crawl of `start`, or else the name for a new one.
///
/// Format 1 left the query out of a name, so that name belongs to the query which has last used it.
pub(crate) async fn find_crawl_name(
    store: &Store,
    preset: Preset,
    start: &Url,
) -> Result<CrawlName> {
    let (path_name, query_name) = (preset.build_path_name(start), preset.build_query_name(start));
    if store.get_start_url(&query_name).await?.is_some() {
        return Ok(query_name);
    }
    let stored_start = store.get_start_url(&path_name).await?.and_then(|url| Url::parse(&url).ok());
    Ok(match stored_start {
        None => preset.default_name(start),
        Some(stored) if preset.default_name(&stored) == preset.default_name(start) => path_name,
        Some(_) => query_name,
    })
}
