//! What an audit is of: a site on the web, or one in a folder.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use webtraverser::url::Url;
use webtraverser::{
    CrawlName, Folder, Preset, Store, Traverser, TraverserBuilder, parse_start_url,
};

#[derive(Args)]
pub struct BaseUrl {
    /// The address that the folder will be deployed at [default: https://site.invalid/]
    #[arg(long, value_name = "URL", value_parser = address)]
    pub base_url: Option<Url>,
}

fn address(text: &str) -> Result<Url, &'static str> {
    parse_start_url(text)
        .map_err(|_| "expected a whole http or https URL, such as https://site.example/docs/")
}

pub enum Site {
    Web(Url),
    Folder(Folder),
}

impl Site {
    /// `example.org` is a host even beside a folder of that name, unless it comes with a base URL.
    pub fn of(text: &str, base_url: Option<&Url>) -> Result<Self> {
        let first = text.split('/').next().unwrap_or_default();
        let could_be_host = first.is_empty() || first.contains(['.', ':']);
        let is_folder = match could_be_host {
            true => text.starts_with(['.', '/']) || Path::new(text).is_dir() && base_url.is_some(),
            false => Path::new(text).is_dir() || base_url.is_some(),
        };
        Ok(match is_folder {
            true => Self::Folder(Folder::new(text, base_url.cloned())),
            false => Self::Web(parse_start_url(text)?),
        })
    }

    pub fn url(&self) -> &Url {
        match self {
            Self::Web(url) => url,
            Self::Folder(folder) => folder.base_url(),
        }
    }

    pub fn auditor(&self) -> TraverserBuilder {
        match self {
            Self::Web(url) => Traverser::auditor(url),
            Self::Folder(folder) => Traverser::folder_auditor(folder.clone()),
        }
    }

    /// The default names of its crawls under `presets`. A URL also stands for the folder that is
    /// to be deployed there.
    pub async fn find_names(&self, presets: &[Preset], store: Option<&Store>) -> Vec<CrawlName> {
        let mut names = Vec::new();
        let folder = match self {
            Self::Web(url) => {
                for &preset in presets {
                    // A crawl that cannot be read must still be found, for `reset --force`.
                    let stored = async { store?.find_name(preset, url).await.ok() };
                    names.push(stored.await.unwrap_or_else(|| preset.default_name(url)));
                }
                Folder::new("", Some(url.clone())).default_name()
            }
            Self::Folder(folder) => folder.default_name(),
        };
        names.extend(presets.contains(&Preset::Audit).then_some(folder));
        names
    }
}
