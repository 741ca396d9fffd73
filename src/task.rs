//! What every layer does with a task that it has waited for.

use tokio::task::JoinError;

/// Hands on a task's panic. An inspector's is caught where it runs, so this is a subscriber's, or a bug.
pub(crate) fn unwind<T>(joined: Result<T, JoinError>) -> T {
    joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
