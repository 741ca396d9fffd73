//! Finds the stored crawls that a URL, a folder or `--name` means.

use anyhow::{Result, bail};
use webtraverser::url::Url;
use webtraverser::{CrawlName, Preset, Store, parse_start_url};

use super::options::Common;
use super::site::Site;

pub const BOTH: &[Preset] = &[Preset::Audit, Preset::Crawl];

/// The crawl that `--name` names, else those of `site` under `presets`. Empty if neither is given.
pub async fn crawl_names(
    options: &Common,
    site: Option<Site>,
    presets: &[Preset],
    store: Option<&Store>,
) -> Result<Vec<CrawlName>> {
    let Some(name) = &options.name else {
        return Ok(match site {
            Some(site) => site.find_names(presets, store).await,
            None => Vec::new(),
        });
    };
    // The name may come from a config file that was written for another site.
    if let (Some(site), Some(store)) = (site, store)
        && let Some(status) = store.status(name).await?
        && !is_same_site(parse_start_url(&status.start)?, site.url())
    {
        bail!("the crawl named {name} starts at {}, and not at {}", status.start, site.url());
    }
    Ok(vec![name.clone()])
}

/// A `given` URL without a query stands for the `stored` one with any.
fn is_same_site(mut stored: Url, given: &Url) -> bool {
    if given.query().is_none() {
        stored.set_query(None);
    }
    Preset::Crawl.default_name(&stored) == Preset::Crawl.default_name(given)
}

pub fn listed(names: &[CrawlName]) -> String {
    names.iter().map(CrawlName::as_str).collect::<Vec<_>>().join(" or ")
}
