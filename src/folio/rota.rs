//! Which of a host's URLs is next, and when a failure gets its second look.
//!
//! Hosts and networks fail for minutes in a run of days. So a failure is looked at again when its
//! host has answered for another URL, or else after the host has had a rest.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use rusqlite::{Connection, OptionalExtension, params};
use tokio::time::Instant;

use super::scratch::scratch;
use super::{FolioError, Result};
use crate::check::{Backlog, Entry, Opening, Request, Wait};
use crate::fetch::{Look, Socket};
use crate::link::SECOND_LOOK_PAUSE;

/// The most requests at once to one host, which only one that is slower than its delay reaches.
const SLOTS_PER_HOST: usize = 8;

/// While other hosts keep the run going, a rest is at least this many delays: 2 minutes at the usual 2 s.
const DELAYS_IN_A_REST: u32 = 60;

/// Longer than `fetch` leaves a host alone that keeps refusing us.
const REST_WHEN_REFUSED: Duration = Duration::from_secs(65);

const MAX_REST: Duration = Duration::from_secs(600);

/// A URL's place in its lane. The lowest is taken first.
const SECOND_LOOK: u8 = 0;
const FIRST_LOOK: u8 = 1;
/// It has failed once, and is not taken.
const DOUBTED: u8 = 2;

const SCHEMA: &str = "CREATE TABLE queue (lane, place, id, url, failed_at, due, PRIMARY KEY (lane, place, id)) WITHOUT ROWID";

/// Why a URL awaits another request.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    /// The failure came from the host's side.
    Host,
    /// It came from another host, to which the URL redirects. This one's answers say nothing of that.
    Beyond,
    /// It was not requested, because the host keeps refusing us as too many requests.
    Refused,
    /// A timeout, no name server or no route, for which our own network may be to blame.
    Silence,
    /// The retry failed too, and the outage detector found our own network down.
    Outage,
}

pub(super) struct Rota {
    queue: Connection,
    delay: Duration,
    begun: Instant,
    hosts: Vec<Host>,
    lanes: HashMap<Arc<str>, usize>,
    /// The lanes that the driver is still to open.
    ready: VecDeque<usize>,
    /// Those with nothing but doubts.
    resting: HashSet<usize>,
    under_way: HashMap<i64, (Request, Look)>,
    /// From any host.
    last_answer: Option<Instant>,
}

struct Host {
    name: Arc<str>,
    /// Its lane is ready or open.
    is_active: bool,
    doubts: Option<Doubts>,
}

#[derive(Clone, Copy)]
struct Doubts {
    count: u32,
    first: Instant,
    last: Instant,
    gravest: Doubt,
    is_refused: bool,
}

impl Rota {
    pub fn new(delay: Duration) -> Result<Self> {
        Ok(Self {
            queue: scratch(SCHEMA)?,
            delay,
            begun: Instant::now(),
            hosts: Vec::new(),
            lanes: HashMap::default(),
            ready: VecDeque::new(),
            resting: HashSet::default(),
            under_way: HashMap::default(),
            last_answer: None,
        })
    }

    pub fn add(&mut self, host: &str, id: i64, url: &str) -> Result<()> {
        let lane = self.lanes.get(host).copied().unwrap_or_else(|| {
            let name = Arc::<str>::from(host);
            self.lanes.insert(name.clone(), self.hosts.len());
            self.hosts.push(Host { name, is_active: false, doubts: None });
            self.hosts.len() - 1
        });
        self.put(lane, FIRST_LOOK, id, url, Duration::ZERO)?;
        self.activate(lane);
        Ok(())
    }

    /// Takes back an entry that it gave out.
    pub fn take_back(&mut self, id: i64) -> (Request, Look) {
        self.under_way.remove(&id).expect("each entry is answered once")
    }

    /// Keeps a URL for its second look.
    pub fn doubt(&mut self, lane: usize, id: i64, url: &str, doubt: Doubt) -> Result<()> {
        let (now, host) = (Instant::now(), &mut self.hosts[lane]);
        let doubts = host.doubts.get_or_insert(Doubts {
            count: 0,
            first: now,
            last: now,
            gravest: doubt,
            is_refused: false,
        });
        (doubts.count, doubts.last, doubts.gravest) =
            (doubts.count + 1, now, doubts.gravest.max(doubt));
        doubts.is_refused |= doubt == Doubt::Refused;
        if !host.is_active {
            self.resting.insert(lane);
        }
        let pause =
            if doubt == Doubt::Beyond { self.rest(DELAYS_IN_A_REST) } else { Duration::ZERO };
        self.put(lane, DOUBTED, id, url, pause)
    }

    /// The lane's host has given an answer that leaves no doubt.
    pub fn answered(&mut self, lane: usize) -> Result<()> {
        self.last_answer = Some(Instant::now());
        self.look_again(lane, self.begun.elapsed().as_secs_f64())
    }

    /// Ends the rests that have been long enough. `is_idle` says that no other answer is to come.
    pub fn wake(&mut self, is_idle: bool) -> Result<()> {
        let (now, mut woken) = (Instant::now(), Vec::new());
        for &lane in &self.resting {
            let Host { doubts: Some(doubts), .. } = self.hosts[lane] else {
                continue;
            };
            // As long as it would have taken to ask for each, where robots.txt failed them all at once.
            let rest = self.rest(doubts.count.max(if is_idle { 0 } else { DELAYS_IN_A_REST }));
            let pause = if doubts.is_refused { REST_WHEN_REFUSED } else { SECOND_LOOK_PAUSE };
            let is_rested = now >= (doubts.first + rest).max(doubts.last + pause);
            if !is_rested {
                continue;
            } else if doubts.gravest < Doubt::Silence || self.last_answer > Some(doubts.last) {
                woken.push(lane);
            } else if is_idle && doubts.gravest == Doubt::Outage {
                return Err(FolioError::NetworkDown);
            } else if is_idle {
                woken.push(lane);
            }
        }
        woken.into_iter().try_for_each(|lane| self.look_again(lane, f64::INFINITY))
    }

    /// What the usual delay demands for the host with the most URLs to go.
    pub fn longest_wait(&self) -> Result<Option<Wait>> {
        let query = "SELECT lane, count(*) FROM queue GROUP BY lane ORDER BY 2 DESC LIMIT 1";
        let longest =
            self.queue.query_row(query, [], |row| <(u32, u32)>::try_from(row)).optional()?;
        Ok(longest.map(|(lane, requests)| Wait {
            host: self.hosts[lane as usize].name.to_string(),
            requests: requests as usize,
            at_least: self.delay.saturating_mul(requests),
        }))
    }

    fn rest(&self, delays: u32) -> Duration {
        self.delay.saturating_mul(delays).min(MAX_REST)
    }

    /// Queues those of a lane's doubts that are old enough, and due by this many seconds into the run.
    fn look_again(&mut self, lane: usize, due: f64) -> Result<()> {
        let (Some(doubts), Some(old_enough)) =
            (&mut self.hosts[lane].doubts, self.begun.elapsed().checked_sub(SECOND_LOOK_PAUSE))
        else {
            return Ok(());
        };
        let sql = "UPDATE queue SET place = ? WHERE lane = ? AND place = ? AND failed_at <= ? AND due <= ?";
        let queued = self.queue.prepare_cached(sql)?.execute(params![
            SECOND_LOOK,
            lane as i64,
            DOUBTED,
            old_enough.as_secs_f64(),
            due
        ])?;
        doubts.count -= queued as u32;
        self.hosts[lane].doubts.take_if(|doubts| doubts.count == 0);
        if queued > 0 {
            self.activate(lane);
        }
        Ok(())
    }

    fn put(&self, lane: usize, place: u8, id: i64, url: &str, pause: Duration) -> Result<()> {
        let now = self.begun.elapsed();
        let row =
            params![lane as i64, place, id, url, now.as_secs_f64(), (now + pause).as_secs_f64()];
        self.queue.prepare_cached("INSERT INTO queue VALUES (?, ?, ?, ?, ?, ?)")?.execute(row)?;
        Ok(())
    }

    fn activate(&mut self, lane: usize) {
        if !std::mem::replace(&mut self.hosts[lane].is_active, true) {
            self.resting.remove(&lane);
            self.ready.push_back(lane);
        }
    }
}

impl Backlog for Rota {
    type Id = i64;
    type Error = FolioError;

    fn has_lane(&self) -> bool {
        !self.ready.is_empty()
    }

    fn open_lane(&mut self) -> Option<Opening> {
        let lane = self.ready.pop_front()?;
        Some(Opening { lane, host: self.hosts[lane].name.clone(), socket: Socket::Pooled })
    }

    fn take(&mut self, lane: usize) -> Result<Option<Entry<i64>>> {
        let sql = |sql| self.queue.prepare_cached(sql);
        let mut query = sql(
            "SELECT place, id, url FROM queue WHERE lane = ? AND place < ? ORDER BY place, id LIMIT 1",
        )?;
        let next = query
            .query_row(params![lane as i64, DOUBTED], |row| <(u8, i64, String)>::try_from(row));
        let Some((place, id, url)) = next.optional()? else {
            self.hosts[lane].is_active = false;
            self.resting.extend(self.hosts[lane].doubts.map(|_| lane));
            return Ok(None);
        };
        sql("DELETE FROM queue WHERE lane = ? AND place = ? AND id = ?")?.execute(params![
            lane as i64,
            place,
            id
        ])?;
        let (request, look) =
            (Request::new(url), if place == SECOND_LOOK { Look::Second } else { Look::First });
        self.under_way.insert(id, (request.clone(), look));
        Ok(Some(Entry { id, request, look }))
    }

    fn share(&self, slots: usize) -> usize {
        slots.div_ceil(2).min(SLOTS_PER_HOST)
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    /// Two hosts, of which the first has answered once and has then failed `count` times.
    fn failing(count: i64, doubt: Doubt) -> Rota {
        let mut rota = Rota::new(2 * SECOND).unwrap();
        (0..count).for_each(|id| rota.add("a", id, "http://a/").unwrap());
        rota.add("b", count, "http://b/").unwrap();
        rota.answered(0).unwrap();
        while let Some(Entry { id, .. }) = rota.take(0).unwrap() {
            rota.doubt(0, id, "http://a/", doubt).unwrap();
        }
        rota
    }

    fn next_look(rota: &mut Rota, is_idle: bool) -> Option<Look> {
        rota.wake(is_idle).unwrap();
        rota.take(0).unwrap().map(|entry| entry.look)
    }

    #[tokio::test(start_paused = true)]
    async fn a_host_rests_for_as_long_as_its_failures_would_have_taken_or_until_it_answers() {
        let (mut rested, mut answering) = (failing(30, Doubt::Host), failing(30, Doubt::Host));
        answering.answered(0).unwrap();
        assert_eq!(next_look(&mut answering, true), None);
        advance(59 * SECOND).await;
        answering.answered(0).unwrap();
        assert_eq!(next_look(&mut answering, false), Some(Look::Second));
        assert_eq!(next_look(&mut rested, true), None);
        advance(SECOND).await;
        assert_eq!(next_look(&mut rested, true), Some(Look::Second));
    }

    #[tokio::test(start_paused = true)]
    async fn a_rest_is_longer_where_the_run_has_time_or_a_short_one_would_prove_nothing() {
        let [mut alone, mut beyond, mut refused] =
            [Doubt::Host, Doubt::Beyond, Doubt::Refused].map(|doubt| failing(1, doubt));
        advance(64 * SECOND).await;
        beyond.answered(0).unwrap();
        assert_eq!(
            [
                next_look(&mut alone, false),
                next_look(&mut beyond, false),
                next_look(&mut refused, true)
            ],
            [None; 3]
        );
        advance(56 * SECOND).await;
        for mut rota in [alone, beyond, refused] {
            assert_eq!(next_look(&mut rota, false), Some(Look::Second));
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_failure_that_may_be_our_own_waits_until_any_host_answers() {
        let [mut silent, mut outage] =
            [Doubt::Silence, Doubt::Outage].map(|doubt| failing(1, doubt));
        advance(3600 * SECOND).await;
        assert_eq!([next_look(&mut silent, false), next_look(&mut outage, false)], [None; 2]);
        assert_eq!(next_look(&mut silent, true), Some(Look::Second));
        assert!(matches!(outage.wake(true), Err(FolioError::NetworkDown)));
        outage.answered(1).unwrap();
        assert_eq!(next_look(&mut outage, false), Some(Look::Second));
    }
}
