//! How long the steps of a request take.
//!
//! The HTTP client tells nothing of its connecting, but does that in the task that asks. So the
//! resolver and the connector leave their times with that task.

use std::cell::Cell;
use std::time::Duration;

use tokio::time::Instant;

/// How long a request took, with its redirects. Waiting for a host or a slot does not count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Times {
    /// For looking up names. It is zero for an address, and on a connection that was left open.
    pub name_lookup: Duration,
    /// For making connections, with the look-ups and TLS.
    pub connect: Duration,
    /// Until the last answer began, or zero if it never did.
    pub first_byte: Duration,
    /// Until the end.
    pub total: Duration,
}

tokio::task_local! {
    static SPENT: Cell<Times>;
}

impl Times {
    /// Runs `sending`, and adds what that spends on connecting.
    pub(super) async fn of_sending<T>(&mut self, sending: impl Future<Output = T>) -> T {
        let sent;
        (sent, *self) =
            SPENT.scope(Cell::new(*self), async { (sending.await, SPENT.with(Cell::get)) }).await;
        sent
    }
}

pub(super) async fn looking_up<F: Future>(step: F) -> F::Output {
    timed(step, |times| &mut times.name_lookup).await
}

pub(super) async fn connecting<F: Future>(step: F) -> F::Output {
    timed(step, |times| &mut times.connect).await
}

async fn timed<F: Future>(step: F, field: fn(&mut Times) -> &mut Duration) -> F::Output {
    let began = Instant::now();
    let output = step.await;
    let add = |mut times| {
        *field(&mut times) += began.elapsed();
        times
    };
    // A connection that has lost the race against one left open is finished in another task.
    SPENT.try_with(|spent| spent.update(add)).ok();
    output
}
