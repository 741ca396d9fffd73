//! Which hosts a run has reached. It is stored with the run, so that all workers judge alike.

use serde::{Deserialize, Serialize};

/// The number of hosts that are remembered of each class.
const HOST_LIMIT: usize = 3;

/// The first few hosts that responded, and the first few that were unreachable.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Reachability {
    #[serde(rename = "answered")]
    reachable_hosts: Vec<ReachableHost>,
    #[serde(rename = "unreached")]
    unreachable_hosts: Vec<String>,
    /// Whether a request found no name server or no route.
    #[serde(rename = "cut_off")]
    pub(super) has_local_failure: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct ReachableHost {
    host: String,
    /// Only its origin is used.
    url: String,
}

/// Whether connecting to `host` takes a DNS query.
pub(super) fn needs_resolver(host: &str) -> bool {
    let top_level_domain = host.trim_end_matches('.').rsplit('.').next().unwrap_or_default();
    let is_address =
        host.contains(':') || top_level_domain.bytes().all(|byte| byte.is_ascii_digit());
    !is_address && top_level_domain != "localhost"
}

impl Reachability {
    /// Hosts that need the resolver have their own limit, since only they show that it works.
    pub(super) fn add_reachable_host(&mut self, host: &str, get_url: impl FnOnce() -> String) {
        let is_named = needs_resolver(host);
        let hosts = self.reachable_hosts.iter().map(|known| known.host.as_str());
        if hosts.clone().filter(|known| needs_resolver(known) == is_named).count() < HOST_LIMIT
            && hosts.clone().all(|known| known != host)
        {
            self.reachable_hosts.push(ReachableHost { host: host.into(), url: get_url() });
        }
    }

    pub(super) fn add_unreachable_host(&mut self, host: &str) {
        if !self.has_many_unreachable_hosts()
            && self.unreachable_hosts.iter().all(|known| known != host)
        {
            self.unreachable_hosts.push(host.into());
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for ReachableHost { host, url } in &other.reachable_hosts {
            self.add_reachable_host(host, || url.clone());
        }
        other.unreachable_hosts.iter().for_each(|host| self.add_unreachable_host(host));
        self.has_local_failure |= other.has_local_failure;
    }

    /// A URL on each host that responded.
    pub(super) fn get_reachable_urls(&self) -> impl Iterator<Item = &str> {
        self.reachable_hosts.iter().map(|known| known.url.as_str())
    }

    pub(super) fn has_many_unreachable_hosts(&self) -> bool {
        self.unreachable_hosts.len() >= HOST_LIMIT
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_do_not_displace_host_names() {
        let mut reachability = Reachability::default();
        for host in ["127.0.0.2", "[::1]", "a.localhost", "127.0.0.3", "a.org", "a.org"] {
            reachability.add_reachable_host(host, || host.into());
        }
        let urls = Vec::from_iter(reachability.get_reachable_urls());
        assert_eq!(urls, ["127.0.0.2", "[::1]", "a.localhost", "a.org"]);
    }

    #[test]
    fn serialization_matches_format_1() {
        let json =
            r#"{"answered":[{"host":"a","url":"http://a/b"}],"unreached":["c"],"cut_off":true}"#;
        let reachability: Reachability = serde_json::from_str(json).unwrap();
        assert_eq!(serde_json::to_string(&reachability).unwrap(), json);
    }
}
