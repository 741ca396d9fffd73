//! One Chromium, with all of its processes and its profile.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use serde_json::json;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, ChildStderr, Command};
use tokio::time::timeout;

use super::protocol::Connection;
use crate::capture::{CaptureError, Result};

const PROGRAMS: [&str; 6] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "chrome-headless-shell",
];

/// Gives the browser its pipes as files 3 and 4, and clears its folder away even if we are killed.
const LAUNCHER: &str = r#""$@" 3<&0 4>&1 </dev/null >/dev/null; rm -rf -- "$0""#;

const FLAGS: [&str; 17] = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--disable-gpu",
    "--hide-scrollbars",
    "--mute-audio",
    "--password-store=basic",
    "--use-mock-keychain",
    // Nothing gets out but through a gate.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-extensions",
    // A page's frames then share its session, in which their requests are seen.
    "--disable-site-isolation-trials",
    // The browser's own pages, which it loads for each window, would cost more than a small page does.
    "--disable-features=HttpsUpgrades,MediaRouter,OptimizationHints,Translate,BackForwardCache,\
     InitialWebUI,PreloadTopChromeWebUI,SpareRendererForSitePerProcess,WebUIOmniboxAimPopup,\
     WebUIOmniboxFullPopup,WebUIOmniboxPopup,WebUIReloadButton",
];

const START_WITHIN: Duration = Duration::from_secs(30);
const CLOSE_WITHIN: Duration = Duration::from_secs(1);
const ANSWER_WITHIN: Duration = Duration::from_secs(5);

/// Dropping it ends them all.
pub(super) struct Process {
    pub connection: Connection,
    /// As a browser with a window would give it.
    pub user_agent: String,
    launcher: Child,
    _folder: TempDir,
}

/// `named` is a path, or a name on `PATH`.
pub(super) fn find(named: Option<&Path>) -> Result<PathBuf> {
    let on_path = |name: &Path| {
        let folders = std::env::var_os("PATH")?;
        let folders = std::env::split_paths(&folders).filter(|folder| folder.is_absolute());
        folders.map(|folder| folder.join(name)).find(|path| path.is_file())
    };
    match named {
        Some(path) if path.components().count() > 1 && path.is_file() => {
            Ok(std::path::absolute(path).unwrap_or_else(|_| path.into()))
        }
        Some(name) => on_path(name).ok_or_else(|| CaptureError::NoSuchProgram(name.into())),
        None => {
            PROGRAMS.iter().find_map(|name| on_path(name.as_ref())).ok_or(CaptureError::NoBrowser)
        }
    }
}

impl Process {
    pub async fn start(program: &Path) -> Result<Self> {
        let failure = |cause: std::io::Error| CaptureError::Start(cause.to_string());
        let folder = tempfile::Builder::new().prefix("webtraverser-").tempdir().map_err(failure)?;
        write_preferences(folder.path()).map_err(failure)?;
        let mut launcher = command(program, folder.path()).spawn().map_err(failure)?;
        let pipes = (launcher.stdin.take(), launcher.stdout.take(), launcher.stderr.take());
        let (Some(input), Some(output), Some(errors)) = pipes else {
            unreachable!("all are piped")
        };
        let (connection, complaint) =
            (Connection::new(input, output), tokio::spawn(gravest_line(errors)));
        let mut process = Self { connection, user_agent: String::new(), launcher, _folder: folder };
        match timeout(START_WITHIN, process.connection.call("", "Browser.getVersion", json!({})))
            .await
        {
            Ok(Ok(version)) => {
                process.user_agent =
                    version["userAgent"].as_str().unwrap_or_default().replace("Headless", "");
                Ok(process)
            }
            Ok(Err(_)) => {
                drop(process);
                let complaint =
                    timeout(ANSWER_WITHIN, complaint).await.ok().and_then(|line| line.ok());
                Err(CaptureError::Start(format!(
                    "{} has ended. {}",
                    program.display(),
                    complaint.unwrap_or_default()
                )))
            }
            Err(_) => Err(CaptureError::Start(format!(
                "{} gave no answer in {START_WITHIN:?}",
                program.display()
            ))),
        }
    }

    /// Ends it unless it answers. Returns whether it did.
    pub async fn answers(&self) -> bool {
        let answer =
            timeout(ANSWER_WITHIN, self.connection.call("", "Browser.getVersion", json!({}))).await;
        let has_answered = answer.is_ok_and(|answer| answer.is_ok());
        if !has_answered {
            self.kill();
        }
        has_answered
    }

    /// A browser that ends by itself takes leave of its own processes, which else fall to the system.
    pub async fn close(&self) {
        drop(self.connection.call("", "Browser.close", json!({})));
        timeout(CLOSE_WITHIN, self.connection.listen("closing").recv()).await.ok();
        self.kill();
    }

    /// The launcher is not waited for before the drop, so its id cannot have passed to another.
    fn kill(&self) {
        #[cfg(unix)]
        if let Some(group) =
            self.launcher.id().and_then(|id| rustix::process::Pid::from_raw(id.cast_signed()))
        {
            rustix::process::kill_process_group(group, rustix::process::Signal::KILL).ok();
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Preloading would request a page's links unseen, and has no flag.
fn write_preferences(folder: &Path) -> std::io::Result<()> {
    let profile = folder.join("profile/Default");
    std::fs::create_dir_all(&profile)?;
    std::fs::write(profile.join("Preferences"), r#"{"net": {"network_prediction_options": 2}}"#)
}

/// Chromium refuses to run as root with its sandbox.
pub(super) fn is_sandboxed() -> bool {
    #[cfg(unix)]
    return !rustix::process::geteuid().is_root();
    #[cfg(not(unix))]
    true
}

fn command(program: &Path, folder: &Path) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", LAUNCHER]).args([folder, program]).args(FLAGS);
    command.arg(format!("--user-data-dir={}", folder.join("profile").display()));
    // All that it writes goes into the folder. The path of a socket there must be short.
    command.current_dir(folder).env("XDG_CONFIG_HOME", folder).env("TMPDIR", ".");
    // A page that breaks out is to find no secret of ours.
    let is_secret = |name: &str| {
        name.starts_with("AWS_")
            || name.starts_with("WEBTRAVERSER_")
            || name.to_lowercase().ends_with("_proxy")
    };
    for (name, _) in std::env::vars_os().filter(|(name, _)| is_secret(&name.to_string_lossy())) {
        command.env_remove(name);
    }
    #[cfg(unix)]
    command.process_group(0);
    command.args((!is_sandboxed()).then_some("--no-sandbox"));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Reads to the end, or the browser would come to wait for that.
async fn gravest_line(errors: ChildStderr) -> String {
    let (mut lines, mut gravest) = (BufReader::new(errors).split(b'\n'), String::new());
    while let Ok(Some(line)) = lines.next_segment().await {
        if !gravest.contains("FATAL") && !line.is_empty() {
            gravest = String::from_utf8_lossy(&line).into_owned();
        }
    }
    gravest
}
