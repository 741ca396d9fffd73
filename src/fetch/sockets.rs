//! Keeps the process's connections within its limit on open files, with room to spare for files.
//!
//! The HTTP client bounds neither its requests nor the connections that it leaves open, and tells
//! nothing of when it closes them. So both are counted from above.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::Socket;
use crate::link::UrlKey;

/// After this long, the client closes a connection that is not in use.
pub(super) const IDLE: Duration = Duration::from_secs(2);

/// It looks for those only once in that time.
const SURELY_CLOSED: Duration = Duration::from_millis(4500);

const SWEEP_EVERY: Duration = Duration::from_millis(250);

/// For the store, the results, and the program around us.
const FOR_FILES: u64 = 64;

const MAX_SHARE: u64 = 16_384;

static SOCKETS: LazyLock<Sockets> = LazyLock::new(|| {
    #[cfg(unix)]
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    #[cfg(not(unix))]
    let limit: Option<u64> = None;
    // One share is for requests. Two are for what is left open, as the client may connect twice for one.
    let share =
        (limit.unwrap_or(u64::MAX).saturating_sub(FOR_FILES) / 3).clamp(4, MAX_SHARE) as usize;
    let kept = Kept { pools: HashMap::default(), room: share, swept: Instant::now() };
    Sockets { requests: Semaphore::new(share), kept: Mutex::new(kept) }
});

struct Sockets {
    requests: Semaphore,
    kept: Mutex<Kept>,
}

/// The connections that may have been left open.
struct Kept {
    pools: HashMap<UrlKey, Pool>,
    room: usize,
    swept: Instant,
}

struct Pool {
    open: usize,
    busy: usize,
    last_used: Instant,
}

/// The right to one attempt at a request.
pub(super) struct Permit {
    /// `None` if its connection must not be left open.
    pool: Option<UrlKey>,
    _request: Option<SemaphorePermit<'static>>,
}

impl Permit {
    /// `pool` stands for a client and an origin.
    pub async fn take(wanted: Socket, pool: UrlKey) -> Self {
        let request = SOCKETS.requests.acquire().await.ok();
        let is_pooled = wanted == Socket::Pooled && kept().take(pool, Instant::now());
        Self { pool: is_pooled.then_some(pool), _request: request }
    }

    pub fn socket(&self) -> Socket {
        if self.pool.is_some() { Socket::Pooled } else { Socket::Fresh }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        if let Some(pool) = self.pool {
            kept().give_back(pool, Instant::now());
        }
    }
}

fn kept() -> MutexGuard<'static, Kept> {
    SOCKETS.kept.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Kept {
    /// Returns whether the pool has a connection to spare, or room for another.
    fn take(&mut self, key: UrlKey, now: Instant) -> bool {
        if now - self.swept >= SWEEP_EVERY {
            let is_closed =
                |_: &_, pool: &mut Pool| pool.busy == 0 && now - pool.last_used >= SURELY_CLOSED;
            self.room += self.pools.extract_if(is_closed).map(|(_, pool)| pool.open).sum::<usize>();
            self.swept = now;
        }
        let has_spare = self.pools.get(&key).is_some_and(|pool| pool.busy < pool.open);
        if !has_spare && self.room == 0 {
            return false;
        }
        let pool = self.pools.entry(key).or_insert(Pool { open: 0, busy: 0, last_used: now });
        pool.busy += 1;
        pool.open += usize::from(!has_spare);
        self.room -= usize::from(!has_spare);
        true
    }

    fn give_back(&mut self, key: UrlKey, now: Instant) {
        if let Some(pool) = self.pools.get_mut(&key) {
            (pool.busy, pool.last_used) = (pool.busy - 1, now);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_connection_takes_room_until_it_is_surely_closed() {
        let (start, [a, b]) = (Instant::now(), ["a", "b"].map(UrlKey::of));
        let mut kept = Kept { pools: HashMap::default(), room: 1, swept: start };
        assert!(kept.take(a, start) && !kept.take(a, start));
        kept.give_back(a, start);
        assert!(!kept.take(b, start + IDLE) && kept.take(a, start + IDLE));
        kept.give_back(a, start + IDLE);
        assert!(!kept.take(b, start + SURELY_CLOSED) && kept.take(b, start + IDLE + SURELY_CLOSED));
    }
}
