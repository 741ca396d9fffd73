//! How a host that says "too many requests" is slowed down, and how it speeds up again.

use std::time::Duration;

use tokio::time::Instant;

use super::Access;

/// The longest wait that is sat out.
pub(super) const MAX_WAIT: Duration = Duration::from_secs(60);

const FIRST_GAP: Duration = Duration::from_millis(50);
const MAX_GAP: Duration = Duration::from_secs(2);

/// After this many strikes in a row, the host means all of its URLs.
const STRIKES_TO_GIVE_UP: u32 = 8;

/// What a host's refusals have taught us.
#[derive(Default)]
pub(super) struct Backoff {
    /// The time kept between requests.
    gap: Duration,
    not_before: Option<Instant>,
    last_slowed: Option<Instant>,
    /// Since when every answer has been a refusal.
    refusing_since: Option<Instant>,
    strikes: u32,
    given_up_until: Option<Instant>,
}

/// Whether a request may go now.
#[derive(Debug, PartialEq)]
pub(super) enum Signal {
    Go,
    Wait(Instant),
    /// The host refuses everything, and is left alone for now.
    GiveUp,
}

impl Backoff {
    pub fn signal(&self, now: Instant) -> Signal {
        if self.given_up_until.is_some_and(|until| now < until) {
            return Signal::GiveUp;
        }
        self.not_before.filter(|&time| now < time).map_or(Signal::Go, Signal::Wait)
    }

    pub fn is_calm(&self) -> bool {
        self.gap.is_zero() && self.refusing_since.is_none()
    }

    pub fn sent(&mut self, now: Instant) {
        self.not_before = self.not_before.max(Some(now + self.gap));
    }

    pub fn answered(&mut self) {
        self.gap = if self.gap > FIRST_GAP / 10 { self.gap.mul_f32(0.9) } else { Duration::ZERO };
        self.refusing_since = None;
        self.strikes = 0;
    }

    /// Takes a refusal of the request sent at `sent`.
    pub fn refused(&mut self, access: Access, sent: Instant, wait: Duration, now: Instant) {
        // Requests that were under way together are one offence.
        let is_new_offence = self.last_slowed.is_none_or(|slowed| slowed <= sent);
        if is_new_offence {
            self.gap = (self.gap * 2).clamp(FIRST_GAP, MAX_GAP);
            self.last_slowed = Some(now);
        }
        if wait <= MAX_WAIT {
            self.not_before = self.not_before.max(Some(now + wait));
        }
        // Giving up on a host that we traverse loses far more than a few links.
        self.strikes += u32::from(wait > MAX_WAIT || is_new_offence && access == Access::Look);
        let since = *self.refusing_since.get_or_insert(now);
        if self.strikes >= STRIKES_TO_GIVE_UP || now - since >= MAX_WAIT {
            self.given_up_until = Some(now + MAX_WAIT);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn a_burst_of_refusals_slows_once_and_answers_speed_up_again() {
        let (start, mut backoff) = (Instant::now(), Backoff::default());
        for _ in 0..6 {
            backoff.refused(Access::Site, start, SECOND, start + SECOND);
        }
        assert_eq!(backoff.signal(start + SECOND), Signal::Wait(start + 2 * SECOND));
        backoff.sent(start + 2 * SECOND);
        assert_eq!(
            backoff.signal(start + 2 * SECOND),
            Signal::Wait(start + 2 * SECOND + FIRST_GAP)
        );
        (0..30).for_each(|_| backoff.answered());
        assert_eq!(backoff.gap, Duration::ZERO);
    }

    #[test]
    fn another_host_gets_less_patience_than_the_site() {
        for (access, gives_up) in [(Access::Look, true), (Access::Site, false)] {
            let (start, mut backoff) = (Instant::now(), Backoff::default());
            (0..8).for_each(|n| {
                backoff.refused(access, start + n * SECOND, SECOND, start + n * SECOND)
            });
            assert_eq!(backoff.signal(start + 8 * SECOND) == Signal::GiveUp, gives_up);
        }
    }

    #[test]
    fn a_host_that_only_refuses_is_left_alone_for_a_while() {
        let (start, mut backoff) = (Instant::now(), Backoff::default());
        backoff.refused(Access::Site, start, 86_400 * SECOND, start);
        assert_eq!(backoff.signal(start), Signal::Go, "one URL's long wait holds up no other");
        backoff.refused(Access::Site, start, SECOND, start + MAX_WAIT);
        assert_eq!(backoff.signal(start + MAX_WAIT), Signal::GiveUp);
        assert_eq!(backoff.signal(start + 2 * MAX_WAIT), Signal::Go);
    }
}
