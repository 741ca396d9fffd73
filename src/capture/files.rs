//! A capture's three files, and their names.

use std::io;
use std::path::{Path, PathBuf};

use url::{Position, Url};

use super::Capture;
use super::walls::is_wall;
use crate::link::{digest, shorten};
use crate::redact::redact_secrets;
use crate::store::Draft;

/// One of a capture's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileKind {
    /// The screenshot.
    Png,
    /// The visible text.
    Text,
    /// The rendered HTML.
    Html,
}

impl FileKind {
    /// All three.
    pub const ALL: [Self; 3] = [Self::Png, Self::Text, Self::Html];

    /// The file's name: `stem`, and its ending.
    pub fn name(self, stem: &str) -> String {
        format!("{stem}.{}", ["png", "txt", "html"][self as usize])
    }
}

impl Capture {
    /// What a file holds. Text is in UTF-8.
    fn file(&self, kind: FileKind) -> &[u8] {
        match kind {
            FileKind::Png => &self.png,
            FileKind::Text => self.text.as_bytes(),
            FileKind::Html => self.html.as_bytes(),
        }
    }

    /// Writes the three files, each in one step, and makes the folder if it is missing.
    ///
    /// An error page, or a wall such as a maintenance notice, does not replace a capture of the
    /// content: it is saved as `<stem>_error` instead.
    pub fn save(&self, folder: &Path, stem: &str) -> io::Result<Vec<PathBuf>> {
        self.write_files(folder, stem, self.status)
    }

    /// [`save`](Self::save), for a page whose response had `status`.
    pub(crate) fn write_files(
        &self,
        directory: &Path,
        stem: &str,
        status: u16,
    ) -> io::Result<Vec<PathBuf>> {
        std::fs::create_dir_all(directory)?;
        let html_path = directory.join(FileKind::Html.name(stem));
        let has_content = || std::fs::read(&html_path).is_ok_and(|html| !is_wall(&self.url, &html));
        let is_protected = html_path.exists()
            && (status >= 400 || is_wall(&self.url, self.html.as_bytes()) && has_content());
        let stem = if is_protected { &format!("{stem}_error") } else { stem };
        let path = |kind: FileKind| directory.join(kind.name(stem));
        FileKind::ALL
            .into_iter()
            .try_for_each(|kind| Draft::write(&path(kind), self.file(kind)))?;
        Ok(FileKind::ALL.map(path).into())
    }
}

/// A stem for a page's files that can be read, is safe on any file system, holds no secret, and is that page's alone.
pub fn stem_for(url: &Url) -> String {
    let exact = &url[Position::BeforeHost..Position::AfterFragment];
    let redacted = redact_secrets(exact);
    let words = redacted.split(|c: char| !c.is_ascii_alphanumeric() && c != '.' && c != '-');
    let readable = Vec::from_iter(words.filter(|word| !word.is_empty())).join("_");
    let readable = shorten(readable.trim_start_matches(['.', '-']), 120);
    format!("{readable}_{:012x}", digest(format!("{}:{exact}", url.scheme())) >> 16)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stems_keep_pages_apart_and_hold_no_path_and_no_password() {
        let stem = |url: &str| stem_for(&url.parse().unwrap());
        assert!(stem("http://me:secret@[::1]:81/a/..%2Fb?c=d").starts_with("1_81_a_.._2Fb_c_d_"));
        assert!(stem("http://s/?token=secret&a=b").starts_with("s_token_a_b_"));
        assert_ne!(stem("http://s/?token=1"), stem("http://s/?token=2"));
        let long = format!("http://s/{}", "a".repeat(300));
        let urls = [
            "http://s/a/b",
            "http://s/a_b",
            "http://s/A/b",
            "https://s/a/b",
            &long,
            &format!("{long}/"),
        ];
        let stems = std::collections::HashSet::from(urls.map(|url| stem(url).to_lowercase()));
        assert!(stems.len() == urls.len() && stems.iter().all(|stem| stem.len() < 200));
    }
}
