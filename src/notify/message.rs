//! A notice as lines of plain text, for a chat service. No I/O.

use serde_json::Value;

use crate::link::shorten;
use crate::report::Printable;

/// The keys of a notice's lists, in the order in which they are shown.
pub(super) const LIST_KEYS: [&str; 5] = ["new", "fixed", "added", "changed", "removed"];
const LIST_LABELS: [&str; 5] = ["New", "Fixed", "Added", "Changed", "Removed"];

/// The most items in a message.
const MAX_ITEM_COUNT: usize = 20;

/// The most bytes in the summary and in an item, before they are escaped.
const MAX_SUMMARY_SIZE: usize = 500;
const MAX_ITEM_SIZE: usize = 250;

/// The bytes that are kept free for the line that counts the omitted items.
const FOOTER_SIZE: usize = 32;

/// The number of items in the longest list of `notice`.
pub(super) fn count_longest_list(notice: &Value) -> usize {
    LIST_KEYS.iter().filter_map(|&key| notice[key].as_array()).map(Vec::len).max().unwrap_or(0)
}

/// The summary, and as many items as fit `size_limit` bytes with their line breaks, up to
/// `item_limit` of each list. `escape` must not make a text over five times as long.
pub(super) fn build_lines(
    notice: &Value,
    item_limit: usize,
    size_limit: usize,
    escape: fn(&str) -> String,
) -> Vec<String> {
    let summary = escape(&sanitize_text(get_text(&notice["text"]), MAX_SUMMARY_SIZE));
    let mut size = summary.len() + 1 + FOOTER_SIZE;
    let items = LIST_KEYS.iter().zip(LIST_LABELS).flat_map(|(&key, label)| {
        let items = notice[key].as_array().into_iter().flatten().take(item_limit);
        items.map(move |item| format!("{label}: {}", describe_item(item)))
    });
    let items = items.map(|item| escape(&sanitize_text(&item, MAX_ITEM_SIZE)));
    let mut lines = vec![summary];
    lines.extend(items.take(MAX_ITEM_COUNT).take_while(|line| {
        size += line.len() + 1;
        size <= size_limit
    }));
    let counts = notice["counts"].get("events").unwrap_or(&notice["counts"]);
    let total_count: u64 = LIST_KEYS.iter().filter_map(|&key| counts[key].as_u64()).sum();
    let omitted_count = total_count.saturating_sub(lines.len() as u64 - 1);
    lines.extend((omitted_count > 0).then(|| format!("and {omitted_count} more")));
    lines
}

/// `item` is a URL, a finding or an event.
fn describe_item(item: &Value) -> String {
    let [url, verdict, message, start, name] =
        ["url", "verdict", "message", "startDate", "name"].map(|key| get_text(&item[key]));
    match item {
        Value::String(url) => url.clone(),
        _ if url.is_empty() => format!("{start} {name}"),
        _ => format!("{url} ({verdict}: {message})"),
    }
}

fn get_text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// One line of about `size_limit` bytes at most, without the characters that make a mention or a
/// link in Slack, Teams and Google Chat, or end a code block.
fn sanitize_text(text: &str, size_limit: usize) -> String {
    let text = Printable(text).to_string().replace('<', "‹").replace('>', "›").replace('`', "'");
    if text.len() <= size_limit { text } else { format!("{}…", shorten(&text, size_limit)) }
}
