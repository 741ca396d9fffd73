//! A file's path as code scanning matches it: resolved, and relative to the repository's root.

use std::cell::RefCell;
use std::path::{Component, Path, PathBuf};

use foldhash::HashMap;

pub(super) struct PathResolver {
    /// The repository that holds the working directory, or else that directory.
    root: PathBuf,
    cache: RefCell<HashMap<String, String>>,
}

impl PathResolver {
    pub fn new() -> Self {
        let directory = resolve_path(Path::new("."));
        let root = directory.ancestors().find(|ancestor| ancestor.join(".git").exists());
        Self { root: root.unwrap_or(&directory).into(), cache: RefCell::default() }
    }

    /// `file` without symbolic links, `.` and `..`. It is absolute only if it lies outside the root.
    pub fn resolve_file(&self, file: &str) -> String {
        let resolve = || {
            let path = resolve_path(Path::new(file));
            let path = path.strip_prefix(&self.root).unwrap_or(&path);
            path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
        };
        self.cache.borrow_mut().entry(file.into()).or_insert_with(resolve).clone()
    }
}

/// The absolute form of `path`. Of a file that is gone, the part that still exists is resolved.
fn resolve_path(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in std::path::absolute(path).unwrap_or_else(|_| path.into()).components() {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    resolved
}
