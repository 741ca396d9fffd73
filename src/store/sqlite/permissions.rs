//! Keeps a store from other users: it holds URLs with tokens, and what pages behind a login said.

use std::fs::{DirBuilder, OpenOptions};
use std::io;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

/// Creates the file at `path` with mode 0600 and its directories with 0700, where they are missing.
/// SQLite gives its `-wal` and `-shm` files the mode of that file.
pub(super) fn create_private_file(path: &Path) -> io::Result<()> {
    // Closing a file drops all of this process's locks on it, so no other thread may have opened it yet.
    static CREATION: Mutex<()> = Mutex::new(());
    let _guard = CREATION.lock().unwrap_or_else(PoisonError::into_inner);
    if path.exists() {
        return Ok(());
    }
    let (mut directory, mut file) = (DirBuilder::new(), OpenOptions::new());
    #[cfg(unix)]
    {
        std::os::unix::fs::DirBuilderExt::mode(&mut directory, 0o700);
        std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    }
    path.parent().map_or(Ok(()), |parent| directory.recursive(true).create(parent))?;
    file.append(true).create(true).open(path).map(drop)
}

/// Takes all access from the group and from others, for the store at `path` and its directory.
#[cfg(unix)]
pub(super) fn restrict_to_owner(path: &Path) {
    use std::os::unix::fs::PermissionsExt;
    let files = ["", "-wal", "-shm"].map(|suffix| {
        let mut name = path.as_os_str().to_owned();
        name.push(suffix);
        name
    });
    for path in path.parent().into_iter().chain(files.iter().map(Path::new)) {
        let mode = path.metadata().map_or(0, |metadata| metadata.permissions().mode());
        if mode & 0o077 != 0 {
            // It fails for another user's store and on a read-only file system, which may still be read.
            std::fs::set_permissions(path, PermissionsExt::from_mode(mode & !0o077)).ok();
        }
    }
}

/// Elsewhere, the user's directory has its own access list.
#[cfg(not(unix))]
pub(super) fn restrict_to_owner(_: &Path) {}
