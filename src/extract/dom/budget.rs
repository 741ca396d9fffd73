//! Limits on the time and memory that one page may cost an inspector.
//!
//! Work is counted in steps, not timed, so a page gets the same result on every machine.

use std::cell::Cell;

/// A page exceeds a limit on the cost of inspecting it.
///
/// An inspector that returns it refuses the page: see [`Page::try_dom`](crate::Page::try_dom).
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it all")]
pub enum LimitError {
    #[error("more than {0} elements are open at once")]
    Depth(usize),
    #[error("{subject} takes more than {limit} steps")]
    Steps { subject: &'static str, limit: usize },
    #[error("{subject} would take more than {} MiB of memory", limit >> 20)]
    Memory { subject: &'static str, limit: usize },
    #[error("a record is over 4 MiB, or nests more than 64 deep")]
    RecordSize,
}

/// A number of steps or bytes that only decreases. Once it is exceeded, every charge fails.
pub(crate) struct Budget {
    remaining: Cell<Option<usize>>,
    error: Cell<LimitError>,
}

impl Budget {
    /// `subject` names the work in the error.
    pub fn with_steps(subject: &'static str, limit: usize) -> Self {
        Self { remaining: Some(limit).into(), error: LimitError::Steps { subject, limit }.into() }
    }

    /// `subject` names the data in the error, and `limit` is in bytes.
    pub fn with_memory(subject: &'static str, limit: usize) -> Self {
        Self { remaining: Some(limit).into(), error: LimitError::Memory { subject, limit }.into() }
    }

    #[inline]
    pub fn charge(&self, amount: usize) -> Result<(), LimitError> {
        let remaining = self.remaining.get().and_then(|remaining| remaining.checked_sub(amount));
        self.remaining.set(remaining);
        remaining.map(drop).ok_or_else(|| self.error.get())
    }

    /// The value of `result`. Its error is deferred to the next charge or check.
    pub fn defer_error<T>(&self, result: Result<T, LimitError>) -> Option<T> {
        let exhaust = |&error: &LimitError| {
            self.remaining.set(None);
            self.error.set(error);
        };
        result.inspect_err(exhaust).ok()
    }

    /// Fails if an earlier charge has failed.
    pub fn check(&self) -> Result<(), LimitError> {
        self.charge(0)
    }
}
