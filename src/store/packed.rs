//! Encodes the small values that both stores keep as bytes.

use serde::Serialize;
use serde::de::DeserializeOwned;

pub(super) fn pack_value(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("writing to memory does not fail")
}

/// `None` for damaged `bytes`. The next visit computes the value again.
pub(super) fn unpack_value<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    postcard::from_bytes(bytes).ok()
}
