//! The limit on open files.

/// The usual limit of 1,024 open files, or 256, would cap `--concurrency` and `--parallel`.
pub fn allow_many_sockets() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
        // macOS has no maximum, and refuses more than this.
        let current = current.map(|current| current.max(maximum.unwrap_or(10_240)));
        setrlimit(Resource::Nofile, Rlimit { current, maximum }).ok();
    }
}
