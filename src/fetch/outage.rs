//! Distinguishes a dead host from an outage of this machine's network or resolver.
//!
//! After a connection failure, the detector opens TCP connections to hosts that responded earlier.
//! A probe sends no HTTP request, so it repeats no side effect and needs no robots.txt.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::select_ok;
use futures_util::stream::FuturesUnordered;
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout};
use url::Url;

use super::clients::Route;
use super::failure::{Failure, Stage};
use super::guard::{Guard, GuardError};
use super::reachability::needs_resolver;
use super::{Fetcher, Reachability};
use crate::link::{Outcome, Problem, Reason, SECOND_LOOK_PAUSE, host_of};

/// How long a successful probe is reused. An outage that fails both requests for a URL is longer.
const ONLINE_TTL: Duration = SECOND_LOOK_PAUSE;

/// How long a failed probe is reused.
const OUTAGE_TTL: Duration = Duration::from_secs(10);

/// Names under these top-level domains do not exist, whatever the state of the resolver.
const RESERVED_DOMAINS: [&str; 3] = [".invalid", ".test", ".example"];

#[derive(Default)]
pub(crate) struct OutageDetector {
    reachability: Mutex<Reachability>,
    /// The last probe's result and its expiry, by [`ProbeScope`].
    cached_results: [tokio::sync::Mutex<Option<(ProbeResult, Instant)>>; 3],
    /// Whether probes may connect to private addresses, as a request for a listed URL may.
    is_exempt: bool,
}

/// What a probe must show to be working.
#[derive(Clone, Copy, PartialEq)]
enum ProbeScope {
    /// A connection to any host.
    AnyHost,
    /// A connection to a host whose name needs the resolver.
    NamedHost,
    /// That, and a DNS query that neither a cache nor the hosts file can answer.
    Resolver,
}

/// Ordered by the strength of the evidence that the network works.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ProbeResult {
    Unreachable,
    Refused,
    Connected,
}

impl OutageDetector {
    /// `is_exempt` lets probes connect to private addresses.
    pub fn new(is_exempt: bool) -> Self {
        Self { is_exempt, ..Self::default() }
    }

    /// Records that the host of `url` has responded.
    pub fn record_response(&self, url: &Url) {
        let get_origin = || url.origin().ascii_serialization();
        self.lock_reachability().add_reachable_host(host_of(url), get_origin);
    }

    /// Records the failure of a request for `url`. Unless it `is_provisional`, a failure that an
    /// outage explains becomes `network_down`.
    pub async fn classify_failure(
        &self,
        fetcher: &Fetcher,
        url: &Url,
        outcome: &mut Outcome,
        stage: Stage,
        is_provisional: bool,
    ) {
        let is_network_failure = |reason: &Reason| {
            stage == Stage::CutOff
                || matches!(reason, Reason::Dns | Reason::Connection | Reason::Timeout)
        };
        let Some(reason) = outcome.reason().filter(is_network_failure) else { return };
        let redirect_url = outcome.final_url().and_then(|url| Url::parse(url).ok());
        let url = redirect_url.as_ref().unwrap_or(url);
        if is_unreachable(stage) {
            let mut reachability = self.lock_reachability();
            reachability.has_local_failure |= stage == Stage::CutOff;
            reachability.add_unreachable_host(host_of(url));
        }
        if !is_provisional
            && Box::pin(self.is_outage(fetcher, url, stage, reason)).await
            && let Some(problem) = &mut outcome.problem
        {
            *problem = Problem::network_down(&problem.message);
        }
    }

    /// Adopts what `stored` has. Returns the union if `stored` lacks part of it.
    pub fn merge_reachability(&self, stored: &Reachability) -> Option<Reachability> {
        let (mut reachability, mut union) = (self.lock_reachability(), stored.clone());
        union.merge(&reachability);
        reachability.clone_from(&union);
        (union != *stored).then_some(union)
    }

    /// Whether an outage explains why the request for `url` failed at `stage` with `reason`.
    async fn is_outage(&self, fetcher: &Fetcher, url: &Url, stage: Stage, reason: Reason) -> bool {
        let reachability = self.lock_reachability().clone();
        let has_network_failures =
            reachability.has_local_failure || reachability.has_many_unreachable_hosts();
        let urls = reachability.get_reachable_urls().flat_map(Url::parse);
        // A response through a proxy says nothing about this machine's resolver and routes.
        let targets =
            Vec::from_iter(urls.filter(|url| fetcher.clients.route(url) != Route::Proxied));
        let mut named_targets = targets.clone();
        named_targets.retain(|url| needs_resolver(host_of(url)));

        let host = host_of(url);
        let is_missing_name = (stage, reason) == (Stage::Unreached, Reason::Dns);
        if is_unreachable(stage) && needs_resolver(host) {
            if !named_targets.is_empty() {
                let scope =
                    if is_missing_name { ProbeScope::NamedHost } else { ProbeScope::Resolver };
                return self.probe_hosts(fetcher, &named_targets, scope).await
                    == ProbeResult::Unreachable;
            }
            // No name has resolved, and a reachable IP address does not show that one could.
            let is_resolver_down = match reason {
                _ if RESERVED_DOMAINS.iter().any(|domain| host.ends_with(domain)) => false,
                Reason::Dns => has_network_failures,
                // The connect timeout includes the DNS query.
                Reason::Timeout => !self.is_resolver_responding(fetcher, url).await,
                _ => false,
            };
            if is_resolver_down {
                return true;
            }
        }
        if targets.is_empty() {
            return is_unreachable(stage) && has_network_failures;
        }
        match self.probe_hosts(fetcher, &targets, ProbeScope::AnyHost).await {
            ProbeResult::Unreachable => true,
            // One server may have stopped. Several at once indicate a local firewall.
            ProbeResult::Refused => targets.len() > 1,
            ProbeResult::Connected => false,
        }
    }

    /// The best result among `targets`. Concurrent callers share one probe.
    async fn probe_hosts(
        &self,
        fetcher: &Fetcher,
        targets: &[Url],
        scope: ProbeScope,
    ) -> ProbeResult {
        let mut cached_result = self.cached_results[scope as usize].lock().await;
        if let Some((result, _)) = cached_result.filter(|(_, expiry)| Instant::now() < *expiry) {
            return result;
        }
        let probe = |url| timeout(fetcher.settings.timeout, self.probe_host(fetcher, url, scope));
        let mut probes = FuturesUnordered::from_iter(targets.iter().map(probe));
        let mut best_result = ProbeResult::Unreachable;
        while best_result != ProbeResult::Connected
            && let Some(result) = probes.next().await
        {
            best_result = best_result.max(result.unwrap_or(ProbeResult::Unreachable));
        }
        let ttl = if best_result == ProbeResult::Unreachable { OUTAGE_TTL } else { ONLINE_TTL };
        cached_result.insert((best_result, Instant::now() + ttl)).0
    }

    async fn probe_host(&self, fetcher: &Fetcher, url: &Url, scope: ProbeScope) -> ProbeResult {
        if scope == ProbeScope::Resolver
            && let Ok(uncached_url) =
                Url::parse(&format!("http://{:x}.{}", fastrand::u64(..), host_of(url)))
            && !self.is_resolver_responding(fetcher, &uncached_url).await
        {
            return ProbeResult::Unreachable;
        }
        let addresses = match self.get_guard(fetcher, url).addresses_for(url).await {
            Ok(addresses) if !addresses.is_empty() => addresses,
            // The name has resolved.
            Err(GuardError::Refused(_)) => return ProbeResult::Connected,
            _ => return ProbeResult::Unreachable,
        };
        let port = url.port_or_known_default().unwrap_or_default();
        let connect = |address| Box::pin(TcpStream::connect((address, port)));
        match select_ok(addresses.into_iter().map(connect)).await {
            Ok(_) => ProbeResult::Connected,
            Err(error) if is_unreachable(Failure::of_connecting(&error, false).stage) => {
                ProbeResult::Unreachable
            }
            Err(_) => ProbeResult::Refused,
        }
    }

    /// Whether the query for the host of `url` gets a response in time, if only a negative one.
    async fn is_resolver_responding(&self, fetcher: &Fetcher, url: &Url) -> bool {
        let guard = self.get_guard(fetcher, url);
        let result = timeout(fetcher.settings.timeout, guard.addresses_for(url)).await;
        !matches!(result, Err(_) | Ok(Err(GuardError::NoAnswer { .. })))
    }

    /// A host that needs no resolver has the address at which it responded, so it passed the guard.
    fn get_guard(&self, fetcher: &Fetcher, url: &Url) -> Guard {
        let guard = &fetcher.shared.guard;
        guard.exempting(self.is_exempt || guard.is_private_site || !needs_resolver(host_of(url)))
    }

    fn lock_reachability(&self) -> MutexGuard<'_, Reachability> {
        self.reachability.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Whether a request that failed at `stage` received nothing from its host.
fn is_unreachable(stage: Stage) -> bool {
    matches!(stage, Stage::CutOff | Stage::Unreached)
}
