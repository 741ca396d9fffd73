//! Whose turn it is: the two pools of request slots, and each host's pace.
//!
//! A request waits for its host first and for a slot second, so a host that must wait never
//! holds a slot that another host could use.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use foldhash::HashMap;
use futures_util::future::BoxFuture;
use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep_until};

use super::Access;
use super::backoff::{Backoff, Signal};
use super::memory::{BodyBudget, BodyPermit};

/// Requests at once to hosts that we only look at, in all and to each.
const LOOK_SLOTS: usize = 32;
pub(crate) const LOOK_SLOTS_PER_HOST: usize = 4;

/// Hosts between one clearing of those that need no remembering and the next.
const MIN_REMEMBERED: usize = 1024;

/// Takes a turn at a host among all who share its delay, or says how long to wait before asking again.
pub(crate) type SharedTurns =
    Box<dyn Fn(String, Duration) -> BoxFuture<'static, Option<Duration>> + Send + Sync>;

/// The right to have one request under way, or one page under inspection.
pub(crate) struct Slot {
    _pool: OwnedSemaphorePermit,
    _host: Option<OwnedSemaphorePermit>,
    pub(super) memory: BodyPermit,
}

pub(super) struct Hosts {
    traverse_pool: Arc<Semaphore>,
    look_pool: Arc<Semaphore>,
    body_budget: BodyBudget,
    delay: Duration,
    hosts: Mutex<HashMap<String, Arc<Host>>>,
    pub shared_turns: OnceLock<SharedTurns>,
}

pub(super) struct Host {
    name: String,
    /// Held by the one request that is next.
    line: tokio::sync::Mutex<()>,
    look_slots: Arc<Semaphore>,
    pace: Mutex<Pace>,
}

#[derive(Default)]
pub(super) struct Pace {
    delay: Duration,
    limiter: Option<DefaultDirectRateLimiter>,
    pub backoff: Backoff,
}

impl Hosts {
    pub fn new(max_concurrent: usize, delay: Duration) -> Self {
        Self {
            traverse_pool: Arc::new(Semaphore::new(max_concurrent.min(Semaphore::MAX_PERMITS))),
            look_pool: Arc::new(Semaphore::new(LOOK_SLOTS)),
            body_budget: BodyBudget::new(max_concurrent),
            delay,
            hosts: Mutex::default(),
            shared_turns: OnceLock::new(),
        }
    }

    pub fn get(&self, name: &str) -> Arc<Host> {
        let mut hosts = self.hosts.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(host) = hosts.get(name) {
            return host.clone();
        }
        // A list may name a million hosts. This comes only when the map would have to grow.
        if hosts.len() == hosts.capacity() {
            hosts.retain(|_, host| {
                Arc::strong_count(host) > 1 || !host.pace().is_as_new(self.delay)
            });
            let kept = hosts.len();
            hosts.reserve(kept.max(MIN_REMEMBERED));
        }
        let look_slots = Arc::new(Semaphore::new(LOOK_SLOTS_PER_HOST));
        let host = Arc::new(Host {
            name: name.into(),
            line: Default::default(),
            look_slots,
            pace: Mutex::default(),
        });
        host.pace().keep_delay(self.delay);
        hosts.entry(name.into()).or_insert(host).clone()
    }

    /// Waits until a request may go to `host`. `None` if the host refuses everything for now.
    pub async fn turn(&self, host: &Host, access: Access) -> Option<Slot> {
        let (pool, host_slot) = match access {
            Access::Site | Access::Followed => (&self.traverse_pool, None),
            Access::Look => (&self.look_pool, Some(acquire(&host.look_slots).await)),
        };
        let _next = host.line.lock().await;
        let mut is_due_here = false;
        loop {
            // The pace is checked with the slot in hand, or requests could bunch up behind the pool.
            let pool_slot = acquire(pool).await;
            let mut signal = match is_due_here {
                true => host.pace().backoff.signal(Instant::now()),
                false => host.pace().try_send(),
            };
            if signal == Signal::Go {
                is_due_here = true;
                signal = self.shared_turn(host).await;
            }
            match signal {
                Signal::Go => {
                    let memory = self.body_budget.create_empty_permit();
                    return Some(Slot { _pool: pool_slot, _host: host_slot, memory });
                }
                Signal::GiveUp => return None,
                Signal::Wait(time) => {
                    drop(pool_slot);
                    sleep_until(time).await;
                }
            }
        }
    }

    async fn shared_turn(&self, host: &Host) -> Signal {
        let delay = host.pace().delay;
        let wait = match self.shared_turns.get() {
            Some(take_turn) if !delay.is_zero() => take_turn(host.name.clone(), delay).await,
            _ => None,
        };
        wait.map_or(Signal::Go, |wait| Signal::Wait(Instant::now() + wait))
    }

    /// A slot for work on a page that has already been fetched.
    pub async fn slot(&self) -> Slot {
        let memory = self.body_budget.create_empty_permit();
        Slot { _pool: acquire(&self.traverse_pool).await, _host: None, memory }
    }
}

async fn acquire(semaphore: &Arc<Semaphore>) -> OwnedSemaphorePermit {
    semaphore.clone().acquire_owned().await.expect("the semaphore is never closed")
}

impl Host {
    pub fn pace(&self) -> MutexGuard<'_, Pace> {
        self.pace.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Pace {
    /// Keeps at least `delay` between requests from now on.
    pub fn keep_delay(&mut self, delay: Duration) {
        if delay > self.delay {
            self.delay = delay;
            self.limiter = Quota::with_period(delay).map(RateLimiter::direct);
        }
    }

    /// Whether nothing would be lost with it. If so, it is used up.
    fn is_as_new(&mut self, usual_delay: Duration) -> bool {
        self.delay == usual_delay && self.backoff.is_calm() && self.try_send() == Signal::Go
    }

    pub fn try_send(&mut self) -> Signal {
        let now = Instant::now();
        let signal = self.backoff.signal(now);
        if signal != Signal::Go {
            return signal;
        }
        if let Some(limiter) = &self.limiter
            && let Err(not_until) = limiter.check()
        {
            return Signal::Wait(now + not_until.wait_time_from(limiter.clock().now()));
        }
        self.backoff.sent(now);
        Signal::Go
    }
}
