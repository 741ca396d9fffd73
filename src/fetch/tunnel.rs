//! Bare connections for a browser, behind the same guard and proxy as our own requests.

use std::error::Error;
use std::net::SocketAddr;

use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::Intercept;
use hyper_util::rt::TokioIo;
use reqwest::header::HeaderMap;
use tokio::net::TcpStream;
use tower::ServiceExt;
use url::Url;

use super::Fetcher;
use super::credentials::Chain;
use super::failure::{Failure, Stage, root_cause};
use crate::link::{Problem, Reason, host_of};

impl Fetcher {
    /// Connects to a host name or an address, as a URL has it.
    pub async fn connect(&self, host: &str, port: u16) -> Result<TcpStream, Problem> {
        let url_with = |scheme| {
            Url::parse(&format!("{scheme}://{host}:{port}/")).map_err(Problem::invalid_url)
        };
        let [plain, url] = [url_with("http")?, url_with("https")?];
        // Only the port tells which of the environment's proxies is meant. In doubt, any is safer than none.
        let proxy = match port {
            80 => self.clients.proxy_for(&plain),
            443 => self.clients.proxy_for(&url),
            _ => self.clients.proxy_for(&url).or_else(|| self.clients.proxy_for(&plain)),
        };
        let guard = self.shared.guard.exempting(self.shared.guard.is_private_site);
        let refusal = |error| Failure::from(&error).problem;
        guard.check(&url, proxy.is_some()).await.map_err(refusal)?;
        if let Some(proxy) = proxy {
            let connected = through(&proxy, host_of(&url), port).await;
            return connected
                .map_err(|error| Failure::of_proxy(Stage::Refused, &root_cause(&*error)).problem);
        }
        let addresses = guard.addresses_for(&url).await.map_err(refusal)?;
        let addresses = Vec::from_iter(addresses.into_iter().map(|ip| SocketAddr::new(ip, port)));
        // An address that is silent must leave time for the next.
        let patience = self.settings.timeout / addresses.len().clamp(1, 6) as u32;
        let mut failure = Problem::new(Reason::Timeout, "the connection timed out");
        for address in addresses {
            match tokio::time::timeout(patience, TcpStream::connect(address)).await {
                Ok(Ok(stream)) => return Ok(stream),
                Ok(Err(error)) => failure = Failure::of_connecting(&error, false).problem,
                Err(_) => {}
            }
        }
        Err(failure)
    }

    /// The user's headers, password and cookies, if they are meant for this URL.
    pub fn credentials_for(&self, url: &Url) -> HeaderMap {
        self.credentials.headers_for(url, &mut Chain { listed: None, cookies: Default::default() })
    }
}

async fn through(
    proxy: &Intercept,
    host: &str,
    port: u16,
) -> Result<TcpStream, Box<dyn Error + Send + Sync>> {
    let (address, target) = (proxy.uri().clone(), format!("https://{host}:{port}").parse()?);
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    let stream: TokioIo<TcpStream> = match address.scheme_str() {
        Some("http") => {
            let tunnel = proxy
                .basic_auth()
                .cloned()
                .into_iter()
                .fold(Tunnel::new(address, connector), Tunnel::with_auth);
            tunnel.oneshot(target).await?
        }
        Some("socks5" | "socks5h") => {
            let log_in = |socks: SocksV5<_>, (user, password): (&str, &str)| {
                socks.with_auth(user.into(), password.into())
            };
            proxy
                .raw_auth()
                .into_iter()
                .fold(SocksV5::new(address, connector), log_in)
                .oneshot(target)
                .await?
        }
        _ => return Err("the browser can use only an http or a socks5 proxy".into()),
    };
    Ok(stream.into_inner())
}
