//! The kinds of value in a properties file.

use std::time::Duration;

use url::Url;

use super::settings::Strategy;
use crate::link::is_http;
use crate::parse_duration;

const DAY: Duration = Duration::from_secs(86_400);

/// A value, or the rest of a sentence that begins with its key.
pub(super) type Parsed<T> = std::result::Result<T, String>;

pub(super) fn text(value: &str) -> Parsed<String> {
    Ok(value.into())
}

pub(super) fn base_url(value: &str) -> Parsed<Url> {
    let is_plain = |url: &Url| {
        is_http(url)
            && url.query().or(url.fragment()).or(url.password()).is_none()
            && url.username().is_empty()
    };
    let url = Url::parse(value.trim_end_matches('/')).ok().filter(is_plain);
    url.ok_or("must be an address such as https://okapi.library.example, without quotes, a login or a query".into())
}

pub(super) fn tenant(value: &str) -> Parsed<String> {
    match value.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c)) {
        true => text(value),
        false => {
            Err(format!("is {value}, but has only letters, digits, `_`, `-` and `.` in FOLIO"))
        }
    }
}

pub(super) fn strategy(value: &str) -> Parsed<Strategy> {
    match value {
        "SrsStrategy" => Ok(Strategy::Srs),
        "SrsInstanceIdsStrategy" => Ok(Strategy::SrsInstanceIds),
        "InventoryStrategy" => Ok(Strategy::Inventory),
        _ => Err(format!(
            "is {value}, and must be SrsStrategy, SrsInstanceIdsStrategy or InventoryStrategy"
        )),
    }
}

pub(super) fn subfield(value: &str) -> Parsed<Option<char>> {
    match value.trim_start_matches('$').as_bytes() {
        b"" | b"none" => Ok(None),
        &[code @ (b'a'..=b't' | b'v'..=b'z' | b'0'..=b'9')] => Ok(Some(code.into())),
        _ => Err(format!(
            "is {value}, and must be `none`, or one small letter or digit other than u"
        )),
    }
}

pub(super) fn count(value: &str, most: u64) -> Parsed<u64> {
    let count = value.replace('_', "").parse().ok().filter(|count| (1..=most).contains(count));
    count.ok_or_else(|| format!("is {value}, and must be a whole number from 1 to {most}"))
}

pub(super) fn seconds(value: &str) -> Parsed<Duration> {
    let time = parse_duration(value).ok().filter(|time| *time <= DAY);
    time.ok_or_else(|| format!("is {value}, and must be seconds such as 2 or 0.5, up to a day"))
}

/// Any number will do for a limit, as no robots.txt gets more than a day.
pub(super) fn longest_delay(value: &str) -> Parsed<Duration> {
    match value.parse::<f64>() {
        Ok(most) if most > DAY.as_secs_f64() => Ok(DAY),
        _ => seconds(value),
    }
}

/// Python would take a comment or quotes for a part of the URL, and the entry would match nothing.
pub(super) fn url_parts(value: &str) -> Vec<String> {
    let lines = value.lines().flat_map(|line| {
        line.replace('\t', " ").replace(" ;", " #").split(" #").next().map(String::from)
    });
    let parts = |line: String| {
        Vec::from_iter(line.split(',').map(|part| part.trim().trim_matches(['"', '\'']).to_owned()))
    };
    lines.flat_map(parts).filter(|part| !part.is_empty()).collect()
}
