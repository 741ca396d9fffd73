//! Estimates the memory that parsed JSON takes, which can be fifty times its text.

use serde_json::Value;

/// The bytes that a key takes in a JSON object, without its text and its value.
pub(crate) const JSON_KEY_SIZE: usize = 64;

/// The bytes that a JSON array or object allocates in excess of its members.
pub(crate) const JSON_CONTAINER_SIZE: usize = 3 * size_of::<Value>();

/// The approximate bytes of memory that `value` takes.
pub(crate) fn estimate_json_size(value: &Value) -> usize {
    let heap_size = match value {
        Value::String(text) => text.len(),
        Value::Array(values) => {
            JSON_CONTAINER_SIZE + values.iter().map(estimate_json_size).sum::<usize>()
        }
        Value::Object(fields) => {
            let sizes = fields.iter().map(|(key, value)| key.len() + estimate_json_size(value));
            JSON_CONTAINER_SIZE + fields.len() * JSON_KEY_SIZE + sizes.sum::<usize>()
        }
        _ => 0,
    };
    size_of::<Value>() + heap_size
}
