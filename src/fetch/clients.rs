//! The HTTP clients, each built when it is first needed.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use foldhash::HashMap;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use reqwest::{Client, Proxy, redirect};
use tower::util::MapFutureLayer;
use url::Url;

use super::guard::Guard;
use super::settings::is_proxy;
use super::{FetchError, FetchSettings, sockets, times};

const MAX_HEADERS: usize = 1024;
const MAX_HEADER_BYTES: u32 = 256 * 1024;

/// The way that a request takes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Route {
    /// Has a client of its own because loading the trusted roots takes longer than a small audit.
    Plain,
    Tls,
    /// Goes without the guard's resolver, which would refuse a proxy on the user's own network.
    Proxied,
}

/// Whether a request may take a connection that was left open.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Socket {
    Pooled,
    Fresh,
}

/// The settings that a connection depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Wiring {
    proxy: Option<Url>,
    insecure: bool,
    connect_timeout: Option<Duration>,
}

/// A set of clients for each [`Wiring`], as one takes long to build.
pub(super) struct ClientCache {
    guard: Guard,
    usual_timeout: Duration,
    sets: Mutex<HashMap<Wiring, Arc<Clients>>>,
}

impl ClientCache {
    pub fn new(guard: Guard, usual_timeout: Duration) -> Self {
        Self { guard, usual_timeout, sets: Mutex::default() }
    }

    pub fn get(&self, settings: &FetchSettings) -> Result<Arc<Clients>, FetchError> {
        let wiring = Wiring {
            proxy: settings.proxy.clone(),
            insecure: settings.insecure,
            // Just short of the whole limit, so that a silent host is told from a slow page.
            connect_timeout: (settings.timeout <= self.usual_timeout)
                .then(|| self.usual_timeout.mul_f32(0.95)),
        };
        let mut sets = self.sets.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(clients) = sets.get(&wiring) {
            return Ok(clients.clone());
        }
        let clients = Arc::new(Clients::new(wiring.clone(), self.guard.clone())?);
        Ok(sets.entry(wiring).or_insert(clients).clone())
    }
}

pub(super) struct Clients {
    wiring: Wiring,
    guard: Guard,
    proxy: Option<Proxy>,
    /// That proxy, or else the environment's.
    proxies: Matcher,
    /// By route, socket and exemption.
    built: [[[OnceLock<reqwest::Result<Client>>; 2]; 2]; 3],
}

impl Clients {
    fn new(wiring: Wiring, guard: Guard) -> Result<Self, FetchError> {
        let proxy = wiring.proxy.as_ref().map(|url| {
            Proxy::all(url.clone()).ok().filter(|_| is_proxy(url)).ok_or(FetchError::Proxy)
        });
        let only = |url: &Url| Matcher::builder().all(url.as_str()).build_lossy();
        let proxies = wiring.proxy.as_ref().map_or_else(Matcher::from_system, only);
        Ok(Self { wiring, guard, proxy: proxy.transpose()?, proxies, built: Default::default() })
    }

    pub fn proxy_for(&self, url: &Url) -> Option<Intercept> {
        let host = &url[url::Position::BeforeHost..url::Position::AfterPort];
        self.proxies.intercept(&format!("{}://{host}", url.scheme()).parse().ok()?)
    }

    pub fn route(&self, url: &Url) -> Route {
        if self.proxy.is_some() || self.proxy_for(url).is_some() {
            Route::Proxied
        } else if url.scheme() == "https" {
            Route::Tls
        } else {
            Route::Plain
        }
    }

    /// An exempt client may connect to private addresses, so it shares no connection with the others.
    pub fn get(
        &self,
        route: Route,
        socket: Socket,
        is_exempt: bool,
    ) -> Result<&Client, &reqwest::Error> {
        self.built[route as usize][socket as usize][usize::from(is_exempt)]
            .get_or_init(|| self.build(route, socket, self.guard.exempting(is_exempt)))
            .as_ref()
    }

    fn build(&self, route: Route, socket: Socket, guard: Guard) -> reqwest::Result<Client> {
        let mut builder = Client::builder()
            .redirect(redirect::Policy::none())
            .connector_layer(MapFutureLayer::new(times::connecting))
            .tls_danger_accept_invalid_certs(self.wiring.insecure)
            .http1_title_case_headers()
            .http1_allow_obsolete_multiline_headers_in_responses(true)
            .http1_allow_spaces_after_header_name_in_responses(true)
            .http1_ignore_invalid_headers_in_responses(true)
            .http1_max_headers(MAX_HEADERS)
            .http2_max_header_list_size(MAX_HEADER_BYTES)
            .pool_idle_timeout(sockets::IDLE);
        if let Some(limit) = self.wiring.connect_timeout {
            builder = builder.connect_timeout(limit);
        }
        if socket == Socket::Fresh {
            builder = builder.pool_max_idle_per_host(0);
        }
        match (route, &self.proxy) {
            (Route::Proxied, Some(proxy)) => builder.proxy(proxy.clone()),
            (Route::Proxied, None) => builder,
            (Route::Tls, _) => builder.no_proxy().dns_resolver(guard),
            (Route::Plain, _) => builder.no_proxy().dns_resolver(guard).tls_certs_only([]),
        }
        .build()
    }
}
