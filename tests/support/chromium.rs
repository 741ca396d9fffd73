//! The real browser, for one test at a time.

use std::path::Path;

use rustix::process::{Pid, Signal, kill_process};
use tokio::sync::{Mutex, MutexGuard};

use super::Command;

/// Its folder for temporary files, with a path that is too long for a socket.
const TEMPORARY: &str =
    "temporary/files/of/a/browser/in/a/folder/whose/path/is/as/long/as/some/are";

/// Several browsers at once would starve the tests that keep time.
pub async fn browser_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::const_new(());
    TURN.lock().await
}

impl Command {
    /// Lets it find Chromium, whose processes then have [`TEMPORARY`] on their command lines.
    pub fn with_browser(self) -> Self {
        std::fs::create_dir_all(self.path(TEMPORARY)).unwrap();
        let folder = self.path(TEMPORARY).display().to_string();
        self.env("PATH", &std::env::var("PATH").unwrap()).env("TMPDIR", &folder)
    }

    /// Those of its browser that are alive, each with its command line.
    pub fn browser_processes(&self) -> Vec<(Pid, String)> {
        let folder = self.path(TEMPORARY).display().to_string();
        let process = |path: &Path| {
            let pid = Pid::from_raw(path.file_name()?.to_str()?.parse().ok()?)?;
            Some((
                pid,
                std::fs::read_to_string(path.join("cmdline"))
                    .ok()
                    .filter(|line| line.contains(&folder))?,
            ))
        };
        std::fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(|entry| process(&entry.path()))
            .collect()
    }

    /// Signals the browser's main process.
    pub fn signal_browser(&self, signal: Signal) {
        let is_main = |line: &str| {
            !line.starts_with("/bin/sh") && line.contains("--headless") && !line.contains("--type=")
        };
        let (pid, _) = self
            .browser_processes()
            .into_iter()
            .find(|(_, line)| is_main(line))
            .expect("the browser runs");
        kill_process(pid, signal).unwrap();
    }

    pub fn has_left_no_browser(&self) -> bool {
        self.browser_processes().is_empty()
            && self.path(TEMPORARY).read_dir().unwrap().next().is_none()
    }

    /// Waits until its browser has neither a process nor a file.
    pub async fn until_no_browser_is_left(&self) {
        super::until(|| self.has_left_no_browser()).await;
    }
}

pub fn png_size(png: &[u8]) -> [u32; 2] {
    assert_eq!(&png[..8], b"\x89PNG\r\n\x1a\n");
    [16, 20].map(|at| u32::from_be_bytes(png[at..at + 4].try_into().unwrap()))
}

/// The red, green and blue at the top left, which no filter of the format changes.
pub fn png_corner(png: &[u8]) -> [u8; 3] {
    let data = png.windows(4).position(|window| window == b"IDAT").unwrap() + 4;
    let mut start = [0; 4];
    flate2::Decompress::new(true)
        .decompress(&png[data..], &mut start, flate2::FlushDecompress::None)
        .unwrap();
    [start[1], start[2], start[3]]
}
