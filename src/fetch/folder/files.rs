//! What a folder holds. Every look goes through one handle, past which no path or link can lead.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use cap_std::fs::{Dir, File, FileType};
use foldhash::HashMap;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use url::Url;

use super::{FetchError, Folder, INDEX};
use crate::link::Media;

/// What would end a name in a URL, or change it. The parser escapes the rest.
const SEGMENT: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'?').add(b'#').add(b'\\');

/// A folder's entries by the bytes of their names, so that letter case counts on any file system.
type Listing = HashMap<Vec<u8>, (OsString, FileType)>;

/// A folder as one run sees it.
pub(crate) struct Files {
    pub folder: Folder,
    root: Dir,
    listings: Mutex<HashMap<PathBuf, Arc<Listing>>>,
}

/// The folders that a URL has led through.
#[derive(Default)]
struct Way {
    path: PathBuf,
    has_link: bool,
}

/// Whether a symbolic link on the way leads out of the folder.
pub(super) fn is_escape(error: &io::Error) -> bool {
    error.kind() == ErrorKind::PermissionDenied && error.raw_os_error().is_none()
}

/// What a static host labels a file as. `None` if its name has no ending.
pub(super) fn media_of(path: &Path) -> Option<Media> {
    Some(match path.extension()?.to_ascii_lowercase().as_encoded_bytes() {
        b"html" | b"htm" => Media::Html,
        b"xhtml" => Media::Xhtml,
        b"css" => Media::Css,
        b"xml" | b"txt" | b"gz" => Media::Data,
        _ => Media::Other,
    })
}

impl Files {
    pub fn open(folder: &Folder) -> Result<Self, FetchError> {
        let root = Dir::open_ambient_dir(folder.root(), cap_std::ambient_authority());
        let root = root.map_err(|cause| folder.error(cause))?;
        Ok(Self { folder: folder.clone(), root, listings: Mutex::default() })
    }

    /// The file that a static host serves for `url`: itself, its `.html`, or its `index.html`.
    pub(super) fn find(&self, url: &Url) -> io::Result<Option<PathBuf>> {
        let within = self.folder.path_within(url).unwrap_or_default();
        let (parents, last) = within.rsplit_once('/').unwrap_or_default();
        let decode = |name| Vec::from_iter(percent_decode_str(name));
        let mut way = Way::default();
        for name in parents.split('/').filter(|name| !name.is_empty()) {
            if !self.enter(&mut way, &decode(name))? {
                return Ok(None);
            }
        }
        if !last.is_empty() {
            let name = decode(last);
            for name in [name.clone(), [&name[..], b".html"].concat()] {
                if let Some(file) = self.entry(&way.path, &name, FileType::is_file)? {
                    return Ok(Some(file));
                }
            }
            if !self.enter(&mut way, &name)? {
                return Ok(None);
            }
        }
        self.entry(&way.path, INDEX.as_bytes(), FileType::is_file)
    }

    /// The URL of a file of the folder that `url` is, but for the base's path.
    pub fn meant_by(&self, url: &str) -> Option<String> {
        let exists =
            |url: &String| url.parse().is_ok_and(|url| matches!(self.find(&url), Ok(Some(_))));
        self.folder.under_base(url).filter(exists)
    }

    /// Returns whether there is such a folder. A link back to one on the way would make URLs without
    /// end, so it takes the way back there.
    fn enter(&self, way: &mut Way, name: &[u8]) -> io::Result<bool> {
        let Some(inner) = self.entry(&way.path, name, FileType::is_dir)? else { return Ok(false) };
        let is_link = self.listing(&way.path)?.get(name).is_some_and(|(_, kind)| kind.is_symlink());
        (way.path, way.has_link) = (inner, way.has_link || is_link);
        if way.has_link {
            let real = |path: &Path| self.root.canonicalize(Path::new(".").join(path)).ok();
            let here = real(&way.path);
            if let Some(earlier) = way.path.ancestors().skip(1).find(|above| real(above) == here) {
                way.path = earlier.into();
            }
        }
        Ok(true)
    }

    /// The one URL under which a file is read, whichever others lead to it.
    pub(super) fn url_of(&self, file: &Path) -> Url {
        let names = file.iter().map(|name| percent_encode(name.as_encoded_bytes(), SEGMENT));
        let path: String = names.map(|name| format!("/{name}")).collect();
        let path = path.strip_suffix(INDEX).filter(|folder| folder.ends_with('/')).unwrap_or(&path);
        let mut url = self.folder.base.clone();
        url.set_path(&format!("{}{path}", self.folder.base.path().trim_end_matches('/')));
        url
    }

    pub(super) fn open_file(&self, file: &Path) -> io::Result<File> {
        self.root.open(file)
    }

    /// The URL of each page and each sitemap, linked or not.
    pub fn pages(&self) -> Vec<Url> {
        self.walk(|file| match media_of(file) {
            Some(Media::Data) => file.file_name().is_some_and(|name| {
                let name = name.to_string_lossy();
                name.starts_with("sitemap") && name.contains(".xml")
            }),
            media => media.is_some_and(Media::is_page),
        })
    }

    /// The URLs of the wanted files, sorted. What cannot be looked into is among them, so that it is
    /// reported. Hidden names and links to folders are passed over.
    pub fn walk(&self, is_wanted: impl Fn(&Path) -> bool) -> Vec<Url> {
        let (mut folders, mut urls) = (vec![PathBuf::new()], Vec::new());
        while let Some(folder) = folders.pop() {
            let Ok(listing) = self.listing(&folder) else {
                urls.push(self.url_of(&folder.join(INDEX)));
                continue;
            };
            for (_, (name, kind)) in listing.iter().filter(|(name, _)| !name.starts_with(b".")) {
                let path = folder.join(name);
                let is_listed = || match self.follow(&path, *kind) {
                    Ok(kind) => kind.is_some_and(|kind| kind.is_file()) && is_wanted(&path),
                    // It may be a folder.
                    Err(_) => is_wanted(&path) || path.extension().is_none(),
                };
                if kind.is_dir() {
                    folders.push(path);
                } else if is_listed() {
                    urls.push(self.url_of(&path));
                }
            }
        }
        urls.sort();
        urls
    }

    /// The path of `name` in `folder`, if that is there and of the wanted kind.
    fn entry(
        &self,
        folder: &Path,
        name: &[u8],
        is_wanted: fn(&FileType) -> bool,
    ) -> io::Result<Option<PathBuf>> {
        let listing = self.listing(folder)?;
        let Some((name, kind)) = listing.get(name) else { return Ok(None) };
        let path = folder.join(name);
        Ok(self.follow(&path, *kind)?.filter(is_wanted).map(|_| path))
    }

    /// The kind of what an entry stands for. `None` for a link that leads nowhere.
    fn follow(&self, path: &Path, kind: FileType) -> io::Result<Option<FileType>> {
        if !kind.is_symlink() {
            return Ok(Some(kind));
        }
        match self.root.metadata(path) {
            Ok(metadata) => Ok(Some(metadata.file_type())),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Err(error),
            Err(_) => Ok(None),
        }
    }

    fn listing(&self, folder: &Path) -> io::Result<Arc<Listing>> {
        let mut listings = self.listings.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(listing) = listings.get(folder) {
            return Ok(listing.clone());
        }
        let entries = self.root.read_dir(Path::new(".").join(folder))?.map(|entry| {
            let entry = entry?;
            let name = entry.file_name();
            Ok((name.as_encoded_bytes().to_vec(), (name, entry.file_type()?)))
        });
        let listing = Arc::new(entries.collect::<io::Result<Listing>>()?);
        Ok(listings.entry(folder.into()).or_insert(listing).clone())
    }
}
