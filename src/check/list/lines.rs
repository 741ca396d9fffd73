//! A URL a line.

use super::cells::{is_url, names_urls, trimmed};
use super::sample::MAX_TITLE_ROWS;

/// Leaves out blank lines, comments, and a header such as `URL` with all that stands above it.
pub(super) fn urls(text: &str) -> impl Iterator<Item = &str> {
    let entries = text.split(['\n', '\r']).filter_map(entry);
    let mut before_urls = entries.clone().take(MAX_TITLE_ROWS).take_while(|line| !is_url(line));
    entries.skip(before_urls.position(names_urls).map_or(0, |header| header + 1))
}

fn entry(line: &str) -> Option<&str> {
    let line = trimmed(line);
    // A fragment has no space before it.
    let comment = line
        .match_indices('#')
        .map(|(at, _)| at)
        .find(|&at| at == 0 || line[..at].ends_with([' ', '\t']));
    let line = trimmed(&line[..comment.unwrap_or(line.len())]);
    let is_note = |(url, note): &(&str, &str)| is_url(url) && !note.split('\t').any(is_url);
    let line = line.split_once('\t').filter(is_note).map_or(line, |(url, _)| trimmed(url));
    let unwrapped = |(open, close)| line.strip_prefix(open)?.strip_suffix(close);
    let url = [('"', '"'), ('<', '>')].into_iter().find_map(unwrapped).map_or(line, trimmed);
    (!url.is_empty() && !url.starts_with("```")).then_some(url)
}
