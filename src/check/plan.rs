//! Sorts a list into a lane for each host, with each request once. No I/O.

use std::collections::hash_map;
use std::convert::Infallible;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use foldhash::HashMap;
use reqwest::Method;
use url::Url;

use super::{Backlog, Entry, Opening, Request};
use crate::fetch::{Look, Socket};
use crate::link::{digest, host_of};

/// Connections are left open only to a host that has at least this part of the list, or thousands
/// of hosts would use up the process's sockets.
const HOSTS_KEPT_OPEN: usize = 256;

pub(super) struct Plan {
    pub requests: Vec<Request>,
    /// Those that are no URL to request.
    pub refused: Vec<usize>,
    /// Each request that is made, with another entry that it answers. Sorted.
    twins: Vec<(usize, usize)>,
    lanes: Lanes,
    look: Look,
}

/// Requests by host, each host's in the order of the list.
struct Lanes {
    order: Vec<usize>,
    /// What is left of each lane in `order`. The longest comes first, since the delay makes it the last to end.
    ranges: Vec<Range<usize>>,
    opened: usize,
    unfinished: usize,
}

impl Plan {
    pub fn of(requests: Vec<Request>, usual_method: &Method) -> Self {
        let (mut refused, mut twins, mut hosts) = (Vec::new(), Vec::new(), Vec::new());
        let mut firsts = HashMap::default();
        for (index, request) in requests.iter().enumerate() {
            let Ok(url) = request.target() else {
                refused.push(index);
                continue;
            };
            match identity(request, &url, usual_method).map(|identity| firsts.entry(identity)) {
                Some(hash_map::Entry::Occupied(first)) => twins.push((*first.get(), index)),
                first => {
                    first.map(|first| first.or_insert(index));
                    hosts.push((digest(host_of(&url)), index));
                }
            }
        }
        drop(firsts);
        twins.sort_unstable();
        Self { requests, refused, twins, lanes: Lanes::of(hosts), look: Look::First }
    }

    /// The entries that share the result of the request at `index`, besides its own.
    pub fn twins_of(&self, index: usize) -> impl Iterator<Item = usize> {
        let from = self.twins.partition_point(|&(first, _)| first < index);
        self.twins[from..].iter().take_while(move |&&(first, _)| first == index).map(|pair| pair.1)
    }

    /// Puts these requests in the lanes, for their second look.
    pub fn look_again(&mut self, indexes: Vec<usize>) {
        let hosts = indexes.into_iter().map(|index| (digest(self.host_of(index)), index));
        (self.lanes, self.look) = (Lanes::of(hosts.collect()), Look::Second);
    }

    fn host_of(&self, index: usize) -> String {
        self.requests[index].target().map(|url| host_of(&url).into()).unwrap_or_default()
    }

    /// Its host, and its number of requests.
    pub fn longest_lane(&self) -> Option<(String, usize)> {
        let lane = self.lanes.ranges.first()?;
        Some((self.host_of(self.lanes.order[lane.start]), lane.len()))
    }
}

impl Backlog for Plan {
    /// Its place in the list.
    type Id = usize;
    type Error = Infallible;

    fn has_lane(&self) -> bool {
        self.lanes.opened < self.lanes.ranges.len()
    }

    fn open_lane(&mut self) -> Option<Opening> {
        let Lanes { order, ranges, opened: lane, .. } = &self.lanes;
        let waiting = ranges.get(*lane)?;
        let is_kept_open = waiting.len() * HOSTS_KEPT_OPEN >= order.len();
        let socket = if is_kept_open { Socket::Pooled } else { Socket::Fresh };
        let opening =
            Opening { lane: *lane, host: self.host_of(order[waiting.start]).into(), socket };
        self.lanes.opened += 1;
        Some(opening)
    }

    fn take(&mut self, lane: usize) -> Result<Option<Entry<usize>>, Infallible> {
        let Lanes { order, ranges, unfinished, .. } = &mut self.lanes;
        let Some(id) = ranges[lane].next().map(|place| order[place]) else { return Ok(None) };
        *unfinished -= usize::from(ranges[lane].is_empty());
        Ok(Some(Entry { id, request: self.requests[id].clone(), look: self.look }))
    }

    /// It leaves a slot for each other lane, up to half of them.
    fn share(&self, slots: usize) -> usize {
        slots - self.lanes.unfinished.saturating_sub(1).min(slots / 2)
    }
}

impl Lanes {
    /// Takes a digest of each request's host, and its index.
    fn of(mut hosts: Vec<(u64, usize)>) -> Self {
        hosts.sort_unstable();
        let (mut ranges, mut start) = (Vec::new(), 0);
        for lane in hosts.chunk_by(|a, b| a.0 == b.0) {
            ranges.push(start..start + lane.len());
            start += lane.len();
        }
        let order: Vec<_> = hosts.iter().map(|&(_, index)| index).collect();
        ranges.sort_unstable_by_key(|lane| (std::cmp::Reverse(lane.len()), order[lane.start]));
        Self { order, opened: 0, unfinished: ranges.len(), ranges }
    }
}

/// The same for two requests that must get the same answer. `None` for one that may change something.
fn identity(request: &Request, url: &Url, usual_method: &Method) -> Option<u64> {
    let own = request.overrides();
    let method =
        Some(own.method.as_ref().unwrap_or(usual_method)).filter(|method| method.is_safe())?;
    let headers = own.headers.as_ref().map(|headers| Vec::from_iter(headers.iter()));
    let mut hasher = DefaultHasher::new();
    (url, method, headers, &own.options).hash(&mut hasher);
    Some(hasher.finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn twins_are_requests_that_must_get_the_same_answer() {
        let request = Request::new("http://a/");
        let plan = Plan::of(
            vec![
                Request::new("http://b/"),
                request.clone(),
                Request::new("HTTP://A:80#part"),
                request.clone().method(Method::HEAD),
                request.clone().method(Method::GET),
                request.clone().options(|options| options.insecure = Some(true)),
                request.clone().method(Method::POST),
                request.method(Method::POST),
                Request::new("a/"),
            ],
            &Method::HEAD,
        );
        assert_eq!(Vec::from_iter(plan.twins_of(1)), [2, 3]);
        let lanes = plan.lanes.ranges.iter().map(|lane| &plan.lanes.order[lane.clone()]);
        assert_eq!(Vec::from_iter(lanes), [&[1, 4, 5, 6, 7][..], &[0]]);
        assert_eq!(plan.refused, [8]);
    }
}
