//! Keeps a stranger's page from aiming us at the user's own network.
//!
//! The guard is the HTTP client's resolver, so the address that it checks is the one connected to.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use foldhash::HashMap;
use futures_util::future::join_all;
use ipnet::IpNet;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Origin, Url};

use super::times;
use crate::link::{host_of, split_origin};

/// How close to the user an address is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Public,
    /// Private networks and this machine.
    Private,
    /// Where cloud machines keep their credentials.
    LinkLocal,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum GuardError {
    #[error("{0} is a private, loopback or link-local address; --allow-private permits it")]
    Refused(IpAddr),
    #[error("the host name {name} does not exist")]
    NoSuchHost { name: String },
    #[error("no name server answered for {name}")]
    NoAnswer { name: String },
    #[error("could not look up {name}: {cause}")]
    Local { name: String, cause: io::Error },
}

#[derive(Clone)]
pub(super) struct Guard {
    allowed: Reach,
    ranges: Arc<[IpNet]>,
    /// The start hosts that are private. They keep the addresses that earned them the exemption,
    /// so that a name cannot be private for one look-up and a stranger's for the next.
    private_starts: Arc<HashMap<String, Vec<IpAddr>>>,
    /// All start hosts are private, so their pages may link to other private addresses.
    pub is_private_site: bool,
    start_origins: Arc<[Origin]>,
}

impl Guard {
    pub async fn new(starts: &[Url], allow_private: bool) -> Self {
        if allow_private {
            return Self::strict(allow_private);
        }
        let hosts: HashMap<_, _> = starts.iter().map(|url| (host_of(url), url)).collect();
        let lookups = hosts.iter().map(async |(&host, url)| (host, addresses_of(url).await));
        let start_origins = starts.iter().map(Url::origin).collect();
        Self { start_origins, ..Self::for_starts(join_all(lookups).await) }
    }

    /// One that no start URL has widened.
    pub fn strict(allow_private: bool) -> Self {
        let allowed = if allow_private { Reach::LinkLocal } else { Reach::Public };
        let (ranges, private_starts, is_private_site, start_origins) = Default::default();
        Self { allowed, ranges, private_starts, is_private_site, start_origins }
    }

    pub fn allowing(self, ranges: &[IpNet]) -> Self {
        Self { ranges: ranges.into(), ..self }
    }

    fn allows(&self, ip: IpAddr) -> bool {
        reach(ip) <= self.allowed
            || self.ranges.iter().any(|range| range.contains(&ip.to_canonical()))
    }

    /// The guard for a hop that may, or may not, be exempt from the rule on private addresses.
    pub fn exempting(&self, is_exempt: bool) -> Self {
        let least = if is_exempt { Reach::Private } else { Reach::Public };
        Self { allowed: self.allowed.max(least), ..self.clone() }
    }

    fn for_starts(starts: Vec<(&str, Vec<IpAddr>)>) -> Self {
        let hosts = starts.len();
        let private_starts: HashMap<_, _> = starts
            .into_iter()
            .filter(|(_, addresses)| are_private(addresses))
            .map(|(host, addresses)| (host.to_owned(), addresses))
            .collect();
        // With a public site among the starts, its pages must not gain the exemption.
        let is_private_site = private_starts.len() == hosts;
        Self { is_private_site, private_starts: Arc::new(private_starts), ..Self::strict(false) }
    }

    /// Whether a request for `url` is exempt because a private page of a private site links to it.
    pub async fn exempts_link(&self, referrer: Option<&str>, url: &Url) -> bool {
        let is_start_host = |url: &Url| self.private_starts.contains_key(host_of(url));
        let Some(page) = referrer.filter(|_| self.is_private_site) else {
            return self.is_private_site;
        };
        if is_start_host(url) && split_origin(page).0 == split_origin(url.as_str()).0 {
            return true;
        }
        match Url::parse(page) {
            Ok(page) => is_start_host(&page) || are_private(&Box::pin(addresses_of(&page)).await),
            Err(_) => false,
        }
    }

    /// Checks a `url` to which a public server leads, before even its robots.txt is requested. Of a
    /// private site, it may name only a start URL's own origin, as a single sign-on service does.
    pub async fn check_public_link(&self, url: &Url) -> Result<(), GuardError> {
        match self.private_starts.get(host_of(url)) {
            Some(_) if self.start_origins.contains(&url.origin()) => Ok(()),
            Some(addresses) => self.permitted(addresses.clone()).map(drop),
            None => self.check(url, true).await,
        }
    }

    /// Checks what the resolver will not see: an address in the URL, or a name sent to a proxy.
    pub async fn check(&self, url: &Url, proxied: bool) -> Result<(), GuardError> {
        let resolver_sees_it = url.domain().is_some() && !proxied;
        if resolver_sees_it
            || self.allowed == Reach::LinkLocal
            || self.private_starts.contains_key(host_of(url))
        {
            return Ok(());
        }
        // A name that only the proxy can look up is the proxy's to judge.
        match addresses_of(url).await.into_iter().find(|&ip| !self.allows(ip)) {
            Some(ip) => Err(GuardError::Refused(ip)),
            None => Ok(()),
        }
    }

    /// Where to connect for a URL that has passed the [`check`](Self::check).
    pub async fn addresses_for(&self, url: &Url) -> Result<Vec<IpAddr>, GuardError> {
        match url.domain() {
            Some(name) => self.addresses_named(name).await,
            None => Ok(addresses_of(url).await),
        }
    }

    async fn addresses_named(&self, name: &str) -> Result<Vec<IpAddr>, GuardError> {
        match self.private_starts.get(name) {
            Some(addresses) => Ok(addresses.clone()),
            None => self.permitted(times::looking_up(look_up(name)).await?),
        }
    }

    fn permitted(&self, mut addresses: Vec<IpAddr>) -> Result<Vec<IpAddr>, GuardError> {
        let first = addresses.first().copied();
        addresses.retain(|&ip| self.allows(ip));
        match first {
            Some(ip) if addresses.is_empty() => Err(GuardError::Refused(ip)),
            _ => Ok(addresses),
        }
    }
}

impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = self.clone();
        Box::pin(async move {
            let addresses = guard.addresses_named(name.as_str()).await?;
            Ok(Box::new(addresses.into_iter().map(|ip| SocketAddr::new(ip, 0))) as Addrs)
        })
    }
}

/// Whether an exempt hop hands that on to where it redirects: never from a public server to another
/// origin. `connected` is the server's address, where no proxy stood between.
pub(super) async fn hands_on_exemption(from: &Url, connected: Option<IpAddr>, to: &Url) -> bool {
    if from.origin() == to.origin() {
        return true;
    }
    let addresses = match connected {
        Some(address) => vec![address],
        None => addresses_of(from).await,
    };
    are_private(&addresses)
}

fn are_private(addresses: &[IpAddr]) -> bool {
    !addresses.is_empty() && addresses.iter().all(|&ip| reach(ip) == Reach::Private)
}

async fn addresses_of(url: &Url) -> Vec<IpAddr> {
    match url.host() {
        Some(Host::Ipv4(ip)) => vec![ip.into()],
        Some(Host::Ipv6(ip)) => vec![ip.into()],
        Some(Host::Domain(name)) => look_up(name).await.unwrap_or_default(),
        None => Vec::new(),
    }
}

async fn look_up(name: &str) -> Result<Vec<IpAddr>, GuardError> {
    // RFC 6761 settles these two without a name server, and browsers follow it.
    match name.trim_end_matches('.').rsplit('.').next() {
        Some("localhost") => {
            return Ok(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]);
        }
        Some("invalid") => return Err(GuardError::NoSuchHost { name: name.into() }),
        _ => {}
    }
    match tokio::net::lookup_host((name, 0)).await {
        Ok(addresses) => Ok(addresses.map(|address| address.ip()).collect()),
        Err(cause) => Err(lookup_error(name.into(), cause)),
    }
}

fn lookup_error(name: String, cause: io::Error) -> GuardError {
    // The standard library keeps only the text of `getaddrinfo`'s code.
    let text = cause.to_string().to_ascii_lowercase();
    let is_reserved = name.ends_with(".test") || name.ends_with(".example");
    if (text.contains("temporary") || text.contains("try again")) && !is_reserved {
        GuardError::NoAnswer { name }
    } else if cfg!(unix) && cause.raw_os_error().is_some() {
        GuardError::Local { name, cause }
    } else {
        GuardError::NoSuchHost { name }
    }
}

fn reach(ip: IpAddr) -> Reach {
    match ip {
        IpAddr::V4(ip) => match ip.octets() {
            [169, 254, ..] => Reach::LinkLocal,
            [0 | 10 | 127 | 224..=255, ..] | [172, 16..32, ..] | [192, 168, ..] => Reach::Private,
            // Carrier-grade NAT, protocol assignments and benchmarking.
            [100, 64..128, ..] | [192, 0, 0, _] | [198, 18..20, ..] => Reach::Private,
            _ => Reach::Public,
        },
        IpAddr::V6(ip) => match ip.segments() {
            // Mapped, compatible, NAT64 and 6to4 addresses each stand for an IPv4 one.
            [0, 0, 0, 0, 0, 0 | 0xffff, high, low]
            | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
            | [0x2002, high, low, ..] => {
                reach(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into())
            }
            [0xfe80..0xfec0, ..] => Reach::LinkLocal,
            [0xfc00..=0xffff, ..] | [0x64, 0xff9b, 1, ..] => Reach::Private,
            _ => Reach::Public,
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ips(list: &str) -> Vec<IpAddr> {
        list.split_whitespace().map(|ip| ip.parse().unwrap()).collect()
    }

    #[test]
    fn knows_every_spelling_of_a_near_address() {
        for (list, expected) in [
            ("127.9.9.9 0.0.0.0 10.1.1.1 172.31.0.1 192.168.0.1 100.64.0.1", Reach::Private),
            (":: ::1 fd00::1 ::ffff:10.0.0.1 64:ff9b::7f00:1 2002:c0a8:1::", Reach::Private),
            ("169.254.1.1 fe80::1 ::ffff:169.254.1.1", Reach::LinkLocal),
            ("203.0.113.7 172.32.0.1 100.128.0.1 2001:db8::1 64:ff9b::cb00:7107", Reach::Public),
        ] {
            for ip in ips(list) {
                assert_eq!(reach(ip), expected, "{ip}");
            }
        }
    }

    #[test]
    fn a_private_start_opens_private_addresses_but_not_link_local_ones() {
        let guard = Guard::for_starts(vec![("intranet", ips("10.0.0.1"))]);
        let guard = guard.exempting(guard.is_private_site);
        assert!(guard.permitted(ips("127.0.0.1")).is_ok());
        assert!(guard.permitted(ips("169.254.1.1")).is_err());
    }

    #[test]
    fn a_range_opens_its_own_addresses_and_no_others() {
        let guard = Guard::strict(false).allowing(&["10.1.0.0/16".parse().unwrap()]);
        let permitted =
            guard.permitted(ips("10.1.2.3 ::ffff:10.1.0.1 10.2.0.1 127.0.0.1 169.254.1.1"));
        assert_eq!(permitted.unwrap(), ips("10.1.2.3 ::ffff:10.1.0.1"));
    }

    #[tokio::test]
    async fn a_public_start_gets_no_exemption() {
        let guard = Guard::for_starts(vec![
            ("site", ips("203.0.113.7 10.0.0.9")),
            ("127.0.0.2", ips("127.0.0.2")),
        ]);
        assert_eq!(guard.permitted(ips("10.0.0.1 203.0.113.8")).unwrap(), ips("203.0.113.8"));
        assert!(guard.resolve("app.localhost".parse().unwrap()).await.is_err());
        let check =
            async |url: &str, proxied| guard.check(&url.parse().unwrap(), proxied).await.is_ok();
        assert!(check("http://127.0.0.2/", false).await);
        assert!(!check("http://0x7f.1/", false).await && !check("http://[::1]/", false).await);
        assert!(!check("http://localhost/", true).await);
    }

    #[tokio::test]
    async fn an_exemption_ends_at_a_public_server_and_never_covers_link_local_addresses() {
        let (from, to) = ("http://listed/".parse().unwrap(), "http://listed:81/".parse().unwrap());
        for (server, is_handed_on) in [("10.0.0.1", true), ("203.0.113.7", false)] {
            assert_eq!(hands_on_exemption(&from, server.parse().ok(), &to).await, is_handed_on);
        }
        let permits =
            |is_exempt, ip| Guard::strict(false).exempting(is_exempt).permitted(ips(ip)).is_ok();
        assert!(permits(true, "10.0.0.1") && !permits(false, "10.0.0.1"));
        assert!(!permits(true, "169.254.1.1"));
    }

    #[test]
    fn a_silent_name_server_is_told_from_a_missing_name() {
        let error = |name: &str, text| lookup_error(name.into(), io::Error::other(text));
        let silent = "failed to lookup address information: Temporary failure in name resolution";
        assert!(matches!(error("example.org", silent), GuardError::NoAnswer { .. }));
        assert!(matches!(error("a.test", silent), GuardError::NoSuchHost { .. }));
        assert!(matches!(
            error("example.org", "Name or service not known"),
            GuardError::NoSuchHost { .. }
        ));
    }
}
