//! Who holds a lease, and whether they are still there.

use std::collections::BTreeSet;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

/// A worker that has not been heard from for this long has lost its leases.
const LEASE_TIME: SignedDuration = SignedDuration::from_secs(20);

static MACHINE: LazyLock<String> =
    LazyLock::new(|| gethostname::gethostname().to_string_lossy().into());

/// Machines and containers can share a host name without seeing each other's processes.
static PROCESS_SPACE: LazyLock<String> = LazyLock::new(|| {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let namespace = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    format!("{} {}", boot.trim(), namespace.display())
});

/// A process that works on a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WorkerStatus {
    /// Its number in the run, which marks the entries that it holds.
    pub number: u32,
    /// The host name of its machine.
    pub machine: String,
    /// Its process id.
    pub process: u32,
    /// When it last renewed its leases, by the store's clock.
    pub last_heard: Timestamp,
    pub(super) process_space: String,
    /// Tells it from other workers that have, or had, the same process id.
    pub(super) token: u32,
    pub(super) is_on_standby: bool,
}

/// A worker of this process, which is there until this is dropped.
pub(super) struct Presence {
    token: u32,
    pub is_on_standby: bool,
}

impl Presence {
    pub fn new(is_on_standby: bool) -> Self {
        let token = fastrand::u32(..);
        tokens_present().insert(token);
        Self { token, is_on_standby }
    }

    /// How it stands in a run's record, but for its number.
    pub fn status(&self, now: Timestamp) -> WorkerStatus {
        WorkerStatus {
            number: 0,
            machine: MACHINE.clone(),
            process: std::process::id(),
            last_heard: now,
            process_space: PROCESS_SPACE.clone(),
            token: self.token,
            is_on_standby: self.is_on_standby,
        }
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        tokens_present().remove(&self.token);
    }
}

fn tokens_present() -> MutexGuard<'static, BTreeSet<u32>> {
    static TOKENS: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());
    TOKENS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl WorkerStatus {
    pub(super) fn is_same(&self, other: &Self) -> bool {
        (self.token, self.process) == (other.token, other.process)
    }

    pub(super) fn is_alive(&self, now: Timestamp) -> bool {
        now.duration_since(self.last_heard) < LEASE_TIME && !self.has_exited()
    }

    /// That can be known only on its own machine.
    pub(super) fn has_exited(&self) -> bool {
        if self.machine != *MACHINE || self.process_space != *PROCESS_SPACE {
            false
        } else if self.process == std::process::id() {
            !tokens_present().contains(&self.token)
        } else {
            is_gone(self.process) || is_zombie(self.process)
        }
    }
}

/// A process that was killed keeps its id until its parent asks after it.
fn is_zombie(process: u32) -> bool {
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).unwrap_or_default();
    stat.rsplit_once(") ").is_some_and(|(_, fields)| fields.starts_with('Z'))
}

#[cfg(unix)]
fn is_gone(process: u32) -> bool {
    use rustix::process::{Pid, test_kill_process};
    Pid::from_raw(process.cast_signed())
        .is_some_and(|pid| test_kill_process(pid) == Err(rustix::io::Errno::SRCH))
}

/// Elsewhere, a dead worker's leases pass on when they expire.
#[cfg(not(unix))]
fn is_gone(_: u32) -> bool {
    false
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_process_on_another_machine_of_the_same_name_is_not_taken_for_dead() {
        let ended = Presence::new(false).status(Timestamp::now());
        let namespace = std::fs::read_link("/proc/self/ns/pid").unwrap().display().to_string();
        let elsewhere = WorkerStatus { process_space: namespace, ..ended.clone() };
        assert!(ended.has_exited() && !elsewhere.has_exited());
    }
}
