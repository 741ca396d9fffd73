//! `webtraverser capture`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use webtraverser::capture::{Browser, stem_for};
use webtraverser::{FetchSettings, parse_start_url};

use super::Exit;
use super::connections::{BrowserOptions, Credentials, Network, Timeout};
use super::console::Console;
use super::options::{ConfigFile, Verbosity};
use super::signals::cancel_on_signal;

#[derive(Args)]
pub struct Capture {
    /// The page; without a scheme it means https
    url: String,
    /// The folder for its three files [default: the current one]
    #[arg(long, short, value_name = "FOLDER")]
    output: Option<PathBuf>,
    #[command(flatten)]
    config: ConfigFile,
    #[command(flatten)]
    verbosity: Verbosity,
    #[command(flatten)]
    timeout: Timeout,
    #[command(flatten)]
    credentials: Credentials,
    #[command(flatten)]
    network: Network,
    #[command(flatten)]
    browser: BrowserOptions,
}

impl Capture {
    pub async fn run(self) -> Result<Exit> {
        let (mut url, mut fetch) = (parse_start_url(&self.url)?, FetchSettings::default());
        // A script may choose the page by it.
        url.set_fragment(self.url.trim().split_once('#').map(|(_, fragment)| fragment));
        self.timeout.apply(&mut fetch);
        self.credentials.apply(&mut fetch)?;
        self.network.apply(&mut fetch)?;
        let folder = self.output.unwrap_or_default();
        let unwritable = || match folder.as_os_str().is_empty() {
            true => "cannot write to the current folder, and -o names another".into(),
            false => format!("cannot write to {}", folder.display()),
        };
        std::fs::create_dir_all(&folder).with_context(unwritable)?;

        self.browser.warn_if_sandbox_is_disabled();
        let (browser, cancellation) = (Browser::new(self.browser.settings()), cancel_on_signal()?);
        let captured = cancellation.run_until_cancelled(browser.capture(&url, &fetch)).await;
        browser.close().await;
        let Some(capture) = captured.transpose().context("cannot capture the page")? else {
            return Ok(Exit::Interrupted);
        };
        for path in capture.save(&folder, &stem_for(&url)).with_context(unwritable)? {
            writeln!(std::io::stdout(), "{}", path.display()).ok();
        }
        if capture.status >= 400 {
            Console::without_progress(&self.verbosity)
                .say(format_args!("It is an error page, with the status {}.", capture.status));
        }
        Ok(Exit::Fine)
    }
}
