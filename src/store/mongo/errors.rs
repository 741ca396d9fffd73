//! Tells the faults that a restart or an election brings from those that will stay.

use mongodb::error::{
    Error, ErrorKind, RETRYABLE_ERROR, RETRYABLE_WRITE_ERROR, SYSTEM_OVERLOADED_ERROR, WriteFailure,
};

use crate::store::StoreError;

/// The server's codes for: a host is out of reach, is shutting down, is not the primary, has
/// lost a cursor or a snapshot, or is overloaded.
const PASSING: [i32; 22] = [
    6, 7, 89, 133, 202, 262, 9001, // reach
    91, 11600, // shutting down
    134, 189, 10107, 11602, 13435, 13436, // not the primary
    43, 175, 237, 239, 246, 11601, // cursors and snapshots
    462,   // overload
];

/// The server's code for a write concern that was not met within `wtimeout`.
const WRITE_CONCERN_TIMEOUT: i32 = 64;

/// Whether one of an error's `labels` says that the command may succeed later.
pub(super) fn has_retry_label<'a>(labels: impl IntoIterator<Item = &'a String>) -> bool {
    let retry_labels = [RETRYABLE_ERROR, RETRYABLE_WRITE_ERROR, SYSTEM_OVERLOADED_ERROR];
    labels.into_iter().any(|label| retry_labels.contains(&label.as_str()))
}

pub(super) fn of_code(code: i32, message: String, is_retryable: bool) -> StoreError {
    if code == WRITE_CONCERN_TIMEOUT {
        StoreError::WriteTimeout(message)
    } else if is_retryable || PASSING.contains(&code) {
        StoreError::Unavailable(message)
    } else {
        StoreError::Mongo(message)
    }
}

impl From<Error> for StoreError {
    fn from(error: Error) -> Self {
        let (message, is_retryable) = (error.kind.to_string(), has_retry_label(error.labels()));
        let of_code = |code, message| of_code(code, message, is_retryable);
        match *error.kind {
            // The driver has waited already. Its message is a dump of all that it knows.
            ErrorKind::ServerSelection { .. } => {
                Self::Lost("no server that takes writes answered in time".into())
            }
            ErrorKind::Io(_) | ErrorKind::ConnectionPoolCleared { .. } => {
                Self::Unavailable(message)
            }
            ErrorKind::Command(error) => of_code(error.code, error.message),
            ErrorKind::Write(WriteFailure::WriteError(error)) => of_code(error.code, error.message),
            ErrorKind::Write(WriteFailure::WriteConcernError(error)) => {
                of_code(error.code, error.message)
            }
            _ if is_retryable => Self::Unavailable(message),
            _ => Self::Mongo(message),
        }
    }
}

impl From<bson::error::Error> for StoreError {
    fn from(error: bson::error::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}
