//! Ctrl-C and its like.

use std::io;
use std::time::Duration;

use webtraverser::CancellationToken;

use super::Exit;

const STOP_WITHIN: Duration = Duration::from_millis(1900);

/// A token that Ctrl-C and SIGTERM cancel. The process ends at a second signal, or when it has
/// not stopped in time, as when no one reads its output.
pub fn cancel_on_signal() -> io::Result<CancellationToken> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        // A file that may grow no more is then an error like a full disk, and not the end of the process.
        drop(signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) =
        (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_break()?);

    let token = CancellationToken::new();
    let cancelled = token.clone();
    tokio::spawn(async move {
        let mut signal =
            async || tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} };
        signal().await;
        cancelled.cancel();
        tokio::time::timeout(STOP_WITHIN, signal()).await.ok();
        std::process::exit(Exit::Interrupted as i32);
    });
    Ok(token)
}
