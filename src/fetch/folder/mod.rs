//! A built site in a folder, which answers for its address as a static host would.
//!
//! This file maps between URLs and paths, `files` looks at the disk, and `answer` makes a response of that.

mod answer;
mod files;

use std::io;
use std::path::{Component, Path, PathBuf};

use percent_encoding::percent_decode_str;
use url::Url;

use super::FetchError;
use crate::link::{is_http, split_origin};
pub(crate) use files::Files;

/// The address of a folder that is given none. No such host can exist.
const NO_ADDRESS: &str = "https://site.invalid/";

const INDEX: &str = "index.html";

/// A built site that is not yet deployed, for [`Traverser::folder_auditor`](crate::Traverser::folder_auditor).
#[derive(Clone, Debug)]
pub struct Folder {
    path: PathBuf,
    base: Url,
}

impl Folder {
    /// The folder at `path`, whose content will be at `base_url`. Default: `https://site.invalid/`.
    pub fn new(path: impl AsRef<Path>, base_url: Option<Url>) -> Self {
        let mut base = base_url.unwrap_or_else(|| NO_ADDRESS.parse().expect("it is a URL"));
        let folder = base.path().strip_suffix(INDEX).filter(|folder| folder.ends_with('/'));
        base.set_path(&format!("{}/", folder.unwrap_or(base.path()).trim_end_matches('/')));
        base.set_query(None);
        base.set_fragment(None);
        base.set_password(None).and(base.set_username("")).ok();
        let path = path.as_ref().components().filter(|part| *part != Component::CurDir).collect();
        Self { path, base }
    }

    /// The address of its content, which ends in a slash.
    pub fn base_url(&self) -> &Url {
        &self.base
    }

    /// What tells it from other folders, if its address does not.
    pub(crate) fn anonymous_path(&self) -> Option<PathBuf> {
        let absolute = || {
            std::fs::canonicalize(self.root())
                .or_else(|_| std::path::absolute(self.root()))
                .unwrap_or_else(|_| self.path.clone())
        };
        (self.base.as_str() == NO_ADDRESS).then(absolute)
    }

    /// Its home page, or else its first page.
    pub(crate) fn start_url(&self) -> Result<Url, FetchError> {
        let files = Files::open(self)?;
        if !matches!(files.find(&self.base), Ok(None)) {
            return Ok(self.base.clone());
        }
        let first = files.pages().into_iter().find(|url| matches!(files.find(url), Ok(Some(_))));
        first.ok_or_else(|| self.error(io::Error::other("it holds no HTML page")))
    }

    /// Where `url` would lead had it not left out the base's path, if that is a thing it can have done.
    fn under_base(&self, url: &str) -> Option<String> {
        let (origin, base_path) = split_origin(self.base.as_str());
        let path = url.strip_prefix(origin)?.strip_prefix('/')?;
        let rest = url[origin.len()..].strip_prefix(base_path.trim_end_matches('/'));
        let is_within = rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '?']));
        // A link to the host's home page is meant as it is.
        (!is_within && !path.is_empty()).then(|| format!("{}{path}", self.base))
    }

    /// Whether the folder is what will answer for `url`, over http or https.
    pub(crate) fn holds(&self, url: &Url) -> bool {
        self.path_within(url).is_some()
    }

    /// The file behind a page that was read, under the folder's path as that was given.
    pub(crate) fn file_of(&self, page: &str) -> Option<String> {
        let within = page.strip_prefix(self.base.as_str())?.split('?').next()?;
        let index = if within.is_empty() || within.ends_with('/') { INDEX } else { "" };
        let within = format!("{}{index}", percent_decode_str(within).decode_utf8_lossy());
        Some(self.path.join(within).display().to_string())
    }

    /// What follows the base's path in that of `url`. It is empty or starts with a slash.
    fn path_within<'a>(&self, url: &'a Url) -> Option<&'a str> {
        let is_same_server =
            is_http(url) && (url.host(), url.port()) == (self.base.host(), self.base.port());
        let within = url.path().strip_prefix(self.base.path().trim_end_matches('/'))?;
        (is_same_server && (within.is_empty() || within.starts_with('/'))).then_some(within)
    }

    fn root(&self) -> &Path {
        if self.path.as_os_str().is_empty() { Path::new(".") } else { &self.path }
    }

    fn error(&self, cause: io::Error) -> FetchError {
        FetchError::Folder { path: self.root().into(), cause }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_base_is_a_folder_however_it_is_typed() {
        for base in ["https://s/docs", "https://u:p@s/docs/?q#f", "https://s/docs/index.html"] {
            let folder = Folder::new("./public/", base.parse().ok());
            let holds = |url: &&str| folder.holds(&url.parse().unwrap());
            assert!(["https://s/docs", "http://s/docs/a?b"].iter().all(holds));
            assert!(
                !["https://s/docs2", "https://s:8443/docs/", "ftp://s/docs/"].iter().any(holds)
            );
            assert_eq!(folder.under_base("https://s/docs2").unwrap(), "https://s/docs/docs2");
            assert_eq!(
                ["https://s/docs", "https://s/docs?q"].map(|url| folder.under_base(url)),
                [None, None]
            );
            assert_eq!(folder.file_of("https://s/docs/a%20b/").unwrap(), "public/a b/index.html");
        }
    }
}
