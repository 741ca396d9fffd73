//! `webtraverser serve`.

use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use clap::{Args, ValueHint, value_parser};
use webtraverser::capture::Browser;
use webtraverser::parse_duration;
use webtraverser::serve::{Event, Server, Settings, Storage};
use webtraverser::url::Url;

use super::Exit;
use super::connections::{BrowserOptions, Network, Timeout};
use super::console::Console;
use super::options::{ConfigFile, Verbosity};
use super::signals::cancel_on_signal;
use super::store::StoreOption;

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    store: StoreOption,
    #[command(flatten)]
    config: ConfigFile,
    #[command(flatten)]
    verbosity: Verbosity,
    #[command(flatten)]
    service: Service,
    #[command(flatten)]
    timeout: Timeout,
    #[command(flatten)]
    network: Network,
    #[command(flatten)]
    browser: BrowserOptions,
}

#[derive(Args)]
#[command(next_help_heading = "How to serve")]
struct Service {
    /// The address and port; one beyond loopback needs a token [default: 127.0.0.1:8000]
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    listen: Option<SocketAddr>,
    /// What clients must give, as a Token header or as ?token=
    #[arg(long, value_name = "SECRET", allow_hyphen_values = true)]
    token: Option<String>,
    /// How clients reach the server, for the links to its files [default: where it listens]
    #[arg(long, value_name = "URL")]
    public_url: Option<Url>,
    /// Where the files of captures go [default: a folder beside the store]
    #[arg(long, value_name = "FOLDER|s3://BUCKET", value_hint = ValueHint::FilePath)]
    files: Option<String>,
    /// Further attempts at a capture that fails [default: 2]
    #[arg(long, value_name = "N")]
    retries: Option<u8>,
    /// The pause before each [default: 3s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    cooldown: Option<Duration>,
    /// The most unfinished jobs of each kind; the next gets 429 [default: 10000]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    max_jobs: Option<u64>,
    /// The least time between two URLs of one host in a check; 0 is none [default: 5s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    delay: Option<Duration>,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let addresses = text.to_socket_addrs().ok().and_then(|addresses| addresses.min());
    addresses.ok_or("expected an address with a port, such as 127.0.0.1:8000")
}

impl Serve {
    pub async fn run(self) -> Result<Exit> {
        let settings = self.settings()?;
        // Mistakes in the options come to light before a store is made or waited for.
        if let Some(rule) = settings.fault() {
            bail!(rule);
        }
        let (store, cancellation) = (self.store.open().await?, cancel_on_signal()?);
        let console = Console::without_progress(&self.verbosity);
        let (storage, browser, log) =
            (settings.storage.clone(), Browser::new(settings.browser.clone()), console.clone());
        let tell = move |event: Event<'_>| match event {
            Event::Completed { .. } if !log.verbose => {}
            Event::Fault(fault) => log.complain(&anyhow!("{fault}")),
            event => log.say(event),
        };
        let server = Server::bind(settings, &store, tell).await?;
        console.say(format_args!("Listening on http://{}", server.address()));
        if let Storage::Folder(folder) = storage {
            console.say(format_args!("Files go to {}", folder.display()));
        }
        if let Err(error) = browser.program() {
            console.say(format_args!("warning: captures will fail: {error}"));
        }
        self.browser.warn_if_sandbox_is_disabled();
        server.run(&cancellation).await;
        Ok(Exit::Interrupted)
    }

    fn settings(&self) -> Result<Settings> {
        let service = &self.service;
        let mut settings = Settings::new(match &service.files {
            Some(location) => Storage::at(location),
            None => Storage::Folder(self.store.folder_for_files()?),
        });
        settings.listen = service.listen.unwrap_or(settings.listen);
        (settings.token, settings.public_url) = (service.token.clone(), service.public_url.clone());
        settings.retries = service.retries.map_or(settings.retries, u32::from);
        settings.cooldown = service.cooldown.unwrap_or(settings.cooldown);
        settings.max_jobs = service.max_jobs.unwrap_or(settings.max_jobs);
        settings.check_delay = service.delay.unwrap_or(settings.check_delay);
        settings.browser = self.browser.settings();
        self.timeout.apply(&mut settings.fetch);
        self.network.apply(&mut settings.fetch).map(|()| settings)
    }
}
