//! The options on how to connect, in the groups that commands take them in.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Args, ValueHint, value_parser};
use webtraverser::capture::{Browser, BrowserSettings};
use webtraverser::{FetchSettings, StatusCodes, parse_duration, parse_proxy};

use super::console::warn;
use super::values::{self, Allowance};

/// Options of the commands that request URLs which the user gives.
#[derive(Args)]
#[command(next_help_heading = "How to connect")]
pub struct Connections {
    #[command(flatten)]
    timeout: Timeout,
    /// The most redirects to follow from one link [default: 20]
    #[arg(long, value_name = "N")]
    max_redirects: Option<u8>,
    /// Statuses that count as ok besides 2xx, such as 403,500-599
    #[arg(long, value_name = "CODES")]
    accept: Vec<StatusCodes>,
    #[command(flatten)]
    credentials: Credentials,
    #[command(flatten)]
    network: Network,
}

#[derive(Args)]
#[command(next_help_heading = "How to connect")]
pub struct Timeout {
    /// The most time for one request with its redirects and its body, or for a page in the browser [default: 30s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    timeout: Option<Duration>,
}

#[derive(Args)]
#[command(next_help_heading = "How to connect")]
pub struct Credentials {
    /// A header only for the origin that you name; may be repeated
    #[arg(long, short = 'H', value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// Credentials only for the origin that you name
    #[arg(long, value_name = "USER:PASSWORD")]
    basic_auth: Option<String>,
    /// A Netscape cookie file only for the origin of each URL that you give; it is never written
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    cookie_jar: Option<PathBuf>,
}

/// Options of every command that makes requests.
#[derive(Args)]
#[command(next_help_heading = "How to connect")]
pub struct Network {
    /// The User-Agent header, for every host
    #[arg(long, value_name = "TEXT")]
    user_agent: Option<String>,
    /// An http, https or socks5 proxy [default: from http_proxy, https_proxy and no_proxy]
    #[arg(long, value_name = "URL")]
    proxy: Option<String>,
    /// Accept any TLS certificate
    #[arg(long)]
    insecure: bool,
    /// Connect to private, loopback and link-local addresses, or only to ranges such as 10.1.0.0/16
    #[arg(long, value_name = "RANGES", value_parser = values::allowance, value_delimiter = ',')]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    allow_private: Vec<Allowance>,
}

#[derive(Args)]
#[command(next_help_heading = "The browser")]
pub struct BrowserOptions {
    /// Chromium or Chrome [default: the first on PATH]
    #[arg(long, value_name = "PROGRAM")]
    browser: Option<PathBuf>,
    /// Pages open in it at once [default: 8]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    tabs: Option<u16>,
}

impl BrowserOptions {
    /// For a command that will start the browser.
    pub fn warn_if_sandbox_is_disabled(&self) {
        if !Browser::is_sandboxed() && Browser::new(self.settings()).program().is_ok() {
            warn(
                "Chromium's sandbox is disabled for root, so a hostile page may take over this machine; run as another user",
            );
        }
    }

    pub fn settings(&self) -> BrowserSettings {
        let mut settings = BrowserSettings::default();
        settings.program.clone_from(&self.browser);
        settings.tabs = self.tabs.map_or(settings.tabs, usize::from);
        settings
    }
}

impl Connections {
    pub fn timeout(&self) -> Duration {
        self.timeout.timeout.unwrap_or(FetchSettings::default().timeout)
    }

    pub fn apply(&self, fetch: &mut FetchSettings) -> Result<()> {
        self.timeout.apply(fetch);
        fetch.max_redirects = self.max_redirects.map_or(fetch.max_redirects, usize::from);
        fetch.accept = self.accept.iter().cloned().collect();
        self.credentials.apply(fetch)?;
        self.network.apply(fetch)
    }
}

impl Timeout {
    pub fn apply(&self, fetch: &mut FetchSettings) {
        fetch.timeout = self.timeout.unwrap_or(fetch.timeout);
    }
}

impl Credentials {
    pub fn apply(&self, fetch: &mut FetchSettings) -> Result<()> {
        fetch.headers =
            self.header.iter().map(|header| values::header(header)).collect::<Result<_>>()?;
        fetch.basic_auth = self.basic_auth.as_deref().map(values::login).transpose()?;
        fetch.cookie_jar.clone_from(&self.cookie_jar);
        Ok(())
    }
}

impl Network {
    pub fn apply(&self, fetch: &mut FetchSettings) -> Result<()> {
        if let Some(user_agent) = &self.user_agent {
            fetch.user_agent.clone_from(user_agent);
        }
        fetch.proxy = self.proxy.as_deref().map(parse_proxy).transpose().context("--proxy")?;
        fetch.insecure = self.insecure;
        for allowance in &self.allow_private {
            match *allowance {
                Allowance::All(is_allowed) => fetch.allow_private = is_allowed,
                Allowance::Range(range) => fetch.allowed_ranges.push(range),
            }
        }
        Ok(())
    }
}
