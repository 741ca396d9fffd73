//! How much work a worker holds, host by host. No I/O.
//!
//! It holds about an eighth of a second's worth for each host: enough to keep the slots busy while
//! it waits for the store, and little enough that workers who share a run end it together. Counting
//! by host keeps a slow host's entries from crowding out the others'.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use foldhash::HashMap;

const HORIZON: Duration = Duration::from_millis(125);

/// The most held for one host on account of its speed.
const MAX_SHARE: usize = 1024;

/// The most hosts with work in hand at once, besides the site's.
const MAX_HOSTS: usize = 256;

/// A claim for several hosts takes at least this many, as most have only a link or two.
const MIXED_CLAIM: usize = 32;

/// How a host is served.
#[derive(Clone, Copy)]
pub(super) struct Lane {
    /// Its requests at once.
    pub slots: usize,
    pub is_site: bool,
}

pub(super) struct Stock {
    hosts: HashMap<String, Shelf>,
    /// Hosts with entries in the store, for which there is no room yet.
    waiting: BTreeSet<String>,
    period_start: Instant,
}

#[derive(Default)]
struct Shelf {
    slots: usize,
    /// Entries whose jobs are under way.
    running: usize,
    /// Entries that become ours with the next commit.
    promised: usize,
    /// Whether the store may have free entries for this host.
    backlog: bool,
    /// Jobs finished in this period, and in the one before.
    finished: [usize; 2],
}

impl Shelf {
    fn share(&self) -> usize {
        self.finished[0].max(self.finished[1]).min(MAX_SHARE).max(self.slots.saturating_mul(3))
    }

    fn room(&self) -> usize {
        self.share().saturating_sub(self.running + self.promised)
    }

    fn is_hungry(&self) -> bool {
        self.backlog && self.room() >= self.share() / 2
    }
}

impl Stock {
    pub fn new() -> Self {
        Self { hosts: HashMap::default(), waiting: BTreeSet::new(), period_start: Instant::now() }
    }

    /// Whether to keep a new entry for ourselves, which saves claiming it later.
    pub fn keep(&mut self, host: &str, lane: Lane) -> bool {
        let Some(shelf) = self.shelf(host, lane) else { return false };
        // Older entries go first.
        shelf.backlog |= shelf.room() == 0;
        shelf.promised += usize::from(!shelf.backlog);
        !shelf.backlog
    }

    pub fn note_backlog(&mut self, host: &str, lane: Lane) {
        if let Some(shelf) = self.shelf(host, lane) {
            shelf.backlog = true;
        }
    }

    /// The host's shelf, or `None` with the host put on the waiting list.
    fn shelf(&mut self, host: &str, lane: Lane) -> Option<&mut Shelf> {
        if !self.hosts.contains_key(host) {
            if !lane.is_site && self.hosts.len() >= MAX_HOSTS {
                self.waiting.insert(host.into());
                return None;
            }
            let backlog = self.waiting.remove(host);
            self.hosts
                .insert(host.into(), Shelf { slots: lane.slots, backlog, ..Shelf::default() });
        }
        self.hosts.get_mut(host)
    }

    pub fn committed(&mut self) {
        self.hosts.values_mut().for_each(|shelf| shelf.promised = 0);
    }

    pub fn started(&mut self, host: &str, lane: Lane) {
        let new_shelf =
            || Shelf { slots: lane.slots, backlog: self.waiting.remove(host), ..Shelf::default() };
        self.hosts.entry(host.into()).or_insert_with(new_shelf).running += 1;
    }

    pub fn finished(&mut self, host: &str) {
        if let Some(shelf) = self.hosts.get_mut(host) {
            shelf.running -= 1;
            shelf.finished[0] += 1;
        }
    }

    /// Whether slots will stand empty unless the worker goes to the store now.
    pub fn is_running_low(&self) -> bool {
        let is_low = |shelf: &Shelf| {
            shelf.is_hungry()
                || shelf.promised > 0 && shelf.running <= shelf.slots.saturating_mul(2)
        };
        let busy_hosts = || self.hosts.values().filter(|shelf| shelf.running > 0).count();
        self.hosts.values().any(is_low) || !self.waiting.is_empty() && busy_hosts() <= MAX_HOSTS / 2
    }

    pub fn has_backlog(&self) -> bool {
        !self.waiting.is_empty() || self.hosts.values().any(|shelf| shelf.backlog)
    }

    /// The hosts to claim entries for, and how many in all.
    pub fn next_claim(&mut self, lane_of: impl Fn(&str) -> Lane) -> Option<(Vec<String>, usize)> {
        self.tidy();
        while self.hosts.len() < MAX_HOSTS
            && let Some(host) = self.waiting.pop_first()
        {
            self.note_backlog(&host, lane_of(&host));
        }
        let hungry = || self.hosts.iter().filter(|(_, shelf)| shelf.is_hungry());
        // A host with room for much gets a claim of its own, or a slow one could take it all.
        let (host, room) =
            hungry().map(|(host, shelf)| (host, shelf.room())).max_by_key(|&(_, room)| room)?;
        if room > MIXED_CLAIM || hungry().count() == 1 {
            return Some((vec![host.clone()], room));
        }
        Some((hungry().map(|(host, _)| host.clone()).collect(), MIXED_CLAIM))
    }

    /// The store has no more free entries for these hosts.
    pub fn drained(&mut self, hosts: &[String]) {
        for host in hosts {
            self.hosts.entry(host.clone()).and_modify(|shelf| shelf.backlog = false);
        }
    }

    fn tidy(&mut self) {
        let is_new_period = self.period_start.elapsed() >= HORIZON;
        if is_new_period {
            self.period_start = Instant::now();
            self.hosts.values_mut().for_each(|shelf| shelf.finished = [0, shelf.finished[0]]);
        }
        if is_new_period || !self.waiting.is_empty() {
            self.hosts.retain(|_, shelf| shelf.backlog || shelf.running + shelf.promised > 0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LANE: Lane = Lane { slots: 4, is_site: false };

    #[test]
    fn a_full_host_is_passed_over_until_it_has_room() {
        let mut stock = Stock::new();
        assert_eq!((0..100).filter(|_| stock.keep("slow", LANE)).count(), 12);
        stock.committed();
        (0..12).for_each(|_| stock.started("slow", LANE));
        stock.note_backlog("other", LANE);
        assert_eq!(stock.next_claim(|_| LANE), Some((vec!["other".into()], 12)));
        stock.drained(&["other".into()]);
        assert!(!stock.is_running_low());
        (0..8).for_each(|_| stock.finished("slow"));
        assert_eq!(stock.next_claim(|_| LANE), Some((vec!["slow".into()], 8)));
    }

    #[test]
    fn every_host_gets_its_turn_and_the_site_never_waits() {
        let mut stock = Stock::new();
        (0..1000).for_each(|n| stock.note_backlog(&n.to_string(), LANE));
        assert!(stock.keep("site", Lane { is_site: true, ..LANE }));
        let mut claimed = 0;
        while let Some((hosts, _)) = stock.next_claim(|_| LANE) {
            assert!(hosts.len() <= MAX_HOSTS);
            claimed += hosts.len();
            stock.drained(&hosts);
        }
        assert_eq!(claimed, 1000);
    }
}
