//! A file that replaces another in one step.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use tempfile::TempPath;

const PREFIX: &str = ".webtraverser-";
const SUFFIX: &str = ".draft";

/// A temporary file that replaces another. If it is dropped, the other stays.
///
/// It is locked while it is open, so a later process can remove one that a killed process left.
#[derive(Debug)]
pub struct Draft {
    file: File,
    draft: TempPath,
    path: PathBuf,
}

impl Draft {
    /// Makes the file beside `path`, with the permissions of what is there. That must be neither a database nor read-only.
    pub fn of(path: &Path) -> io::Result<(File, Self)> {
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let directory = path.parent().unwrap_or(&path);
        remove_abandoned_drafts(directory);
        let draft = tempfile::Builder::new()
            .prefix(PREFIX)
            .suffix(SUFFIX)
            .make_in(directory, create_locked_file)?;
        let (file, draft) = draft.into_parts();
        if let Ok(existing) = File::open(&path) {
            let mut start = Vec::new();
            (&existing).take(13).read_to_end(&mut start)?;
            if start == b"SQLite format" {
                return Err(io::Error::other("it is a database"));
            }
            let permissions = existing.metadata()?.permissions();
            if permissions.readonly() {
                return Err(io::Error::other("it is read-only"));
            }
            file.set_permissions(permissions)?;
        }
        Ok((file.try_clone()?, Self { file, draft, path }))
    }

    pub(crate) fn write(path: &Path, content: &[u8]) -> io::Result<()> {
        let (mut file, draft) = Self::of(path)?;
        file.write_all(content).and_then(|()| draft.finish())
    }

    /// The file that it replaces.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Puts it in its place once it is on the disk, so that a power cut leaves one or the other.
    pub fn finish(self) -> io::Result<()> {
        self.file.sync_all()?;
        Ok(self.draft.persist(&self.path)?)
    }
}

/// Creates `path` with the user's usual permissions. `AlreadyExists` makes the caller try another name.
fn create_locked_file(path: &Path) -> io::Result<File> {
    let file = File::create_new(path)?;
    // Another process may take it for abandoned before it is locked. Without locks, none does.
    match matches!(file.try_lock(), Err(TryLockError::WouldBlock)) || !path.exists() {
        true => Err(io::ErrorKind::AlreadyExists.into()),
        false => Ok(file),
    }
}

/// Removes the drafts in `directory` that no process has locked. It scans each directory once,
/// since a crawl may write a million files into one.
fn remove_abandoned_drafts(directory: &Path) {
    static SCANNED_DIRECTORIES: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    // Held during the scan, so that no thread of this process creates a draft meanwhile.
    let mut scanned = SCANNED_DIRECTORIES.lock().unwrap_or_else(PoisonError::into_inner);
    if !scanned.insert(directory.into()) {
        return;
    }
    let is_draft = |name: &str| name.starts_with(PREFIX) && name.ends_with(SUFFIX);
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        if entry.file_name().to_str().is_some_and(is_draft)
            && entry.file_type().is_ok_and(|file_type| file_type.is_file())
            && let Ok(file) = File::options().write(true).open(entry.path())
            && file.try_lock().is_ok()
        {
            fs::remove_file(entry.path()).ok();
        }
    }
}
