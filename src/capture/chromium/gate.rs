//! A page's only way to the network: a SOCKS5 proxy on loopback that connects through the guard.
//!
//! The browser hands over names and not addresses, so the address that is checked is the one used.

use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use foldhash::HashMap;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use url::Url;

use crate::fetch::Fetcher;
use crate::link::{Problem, host_of};

const VERSION: u8 = 5;
const CONNECT: u8 = 1;

/// Enough for any page, which could else use up our sockets, or our memory with its failures.
const MAX_CONNECTIONS: usize = 256;

pub(super) struct Gate {
    listener: TcpListener,
    /// The browser itself learns only that the proxy has failed.
    failures: Mutex<HashMap<(String, u16), Problem>>,
}

impl Gate {
    pub async fn open() -> io::Result<(Self, String)> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = format!("socks5://{}", listener.local_addr()?);
        Ok((Self { listener, failures: Mutex::default() }, address))
    }

    /// Why there was no connection for this URL.
    pub fn failure(&self, url: &Url) -> Option<Problem> {
        let key = (host_of(url).to_owned(), url.port_or_known_default()?);
        self.failures.lock().unwrap_or_else(PoisonError::into_inner).get(&key).cloned()
    }

    /// Every connection ends when this is dropped.
    pub async fn serve(&self, fetcher: &Fetcher) -> Infallible {
        let mut connections = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                    Ok((browser, _)) => connections.push(self.relay(browser, fetcher)),
                    // Such as when the sockets have run out for the moment.
                    Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
                },
                Some(_) = connections.next() => {}
            }
        }
    }

    async fn relay(&self, mut browser: TcpStream, fetcher: &Fetcher) -> io::Result<()> {
        browser.set_nodelay(true)?;
        let (host, port) = read_target(&mut browser).await?;
        let connected = fetcher.connect(&host, port).await;
        let reply = [VERSION, u8::from(connected.is_err()), 0, 1, 0, 0, 0, 0, 0, 0];
        let server = connected.map_err(|problem| {
            let mut failures = self.failures.lock().unwrap_or_else(PoisonError::into_inner);
            (failures.len() < MAX_CONNECTIONS).then(|| failures.insert((host, port), problem))
        });
        browser.write_all(&reply).await?;
        let Ok(mut server) = server else { return Ok(()) };
        server.set_nodelay(true)?;
        copy_bidirectional(&mut browser, &mut server).await.map(drop)
    }
}

/// The greeting and the request of RFC 1928. The host is written as in a URL.
async fn read_target(browser: &mut TcpStream) -> io::Result<(String, u16)> {
    let version = browser.read_u8().await?;
    read_counted(browser).await?;
    browser.write_all(&[VERSION, 0]).await?;
    let host = match (version, browser.read_u32().await?.to_be_bytes()) {
        (VERSION, [VERSION, CONNECT, 0, 1]) => {
            Ipv4Addr::from(browser.read_u32().await?).to_string()
        }
        (VERSION, [VERSION, CONNECT, 0, 3]) => {
            String::from_utf8_lossy(&read_counted(browser).await?).into_owned()
        }
        (VERSION, [VERSION, CONNECT, 0, 4]) => {
            Ipv6Addr::from(browser.read_u128().await?).to_string()
        }
        _ => return Err(io::ErrorKind::InvalidData.into()),
    };
    let host = host.parse::<Ipv6Addr>().map_or(host, |address| format!("[{address}]"));
    Ok((host, browser.read_u16().await?))
}

async fn read_counted(browser: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; browser.read_u8().await?.into()];
    browser.read_exact(&mut bytes).await.map(|_| bytes)
}
