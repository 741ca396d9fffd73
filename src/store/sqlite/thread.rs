//! The one thread on which a store's calls run, in turn.
//!
//! A pool would only queue them at the connection, and keep memory for each of its threads.

use std::io;
use std::sync::mpsc;

use futures_util::future::{BoxFuture, FutureExt};
use tokio::sync::oneshot;

/// It ends when this is dropped.
pub(super) struct Thread(mpsc::Sender<Box<dyn FnOnce() + Send>>);

impl Thread {
    pub fn spawn() -> io::Result<Self> {
        let (sender, calls) = mpsc::channel::<Box<dyn FnOnce() + Send>>();
        let serve = move || calls.into_iter().for_each(|call| call());
        std::thread::Builder::new().name("sqlite".into()).spawn(serve).map(|_| Self(sender))
    }

    /// The work begins at once, and not only when its result is awaited.
    pub fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> BoxFuture<'static, T> {
        let (reply, result) = oneshot::channel();
        self.0.send(Box::new(|| drop(reply.send(work())))).ok();
        result.map(|result| result.expect("no call panics")).boxed()
    }
}
