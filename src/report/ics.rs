//! Events as an iCalendar feed, by RFC 5545.

use std::io::{self, Write};

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;
use serde_json::Value;
use url::Url;

use super::printable::steers;
use crate::events::{Listed, Status, When, place_line};
use crate::link::is_http;

/// The most bytes in a line. A longer one is folded.
const LINE_LENGTH: usize = 75;

pub(super) fn begin(out: &mut impl Write) -> io::Result<()> {
    ["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//webtraverser//events//EN"]
        .iter()
        .try_for_each(|text| line(out, text))
}

/// A calendar must hold something, so one without events gets the zone that changes nothing.
pub(super) fn end(out: &mut impl Write, is_empty: bool) -> io::Result<()> {
    let utc = "BEGIN:VTIMEZONE TZID:UTC BEGIN:STANDARD DTSTART:19700101T000000 TZOFFSETFROM:+0000 TZOFFSETTO:+0000 END:STANDARD END:VTIMEZONE";
    utc.split(' ')
        .filter(|_| is_empty)
        .chain(["END:VCALENDAR"])
        .try_for_each(|text| line(out, text))
}

/// Returns false, and writes nothing, for a record that is no event.
pub(super) fn event(out: &mut impl Write, record: &Value) -> io::Result<bool> {
    let Some((event, uid)) = Listed::of(record).zip(record["uid"].as_str()) else {
        return Ok(false);
    };
    let modified: Timestamp =
        event.text("dateModified").and_then(|text| text.parse().ok()).unwrap_or_default();
    let modified = moment(Offset::UTC.to_datetime(modified), Some(Offset::UTC));
    let (start, end) = span(&event.start, event.date("endDate"));
    let status = match event.status() {
        Status::Cancelled => "CANCELLED",
        Status::Postponed => "TENTATIVE",
        _ => "CONFIRMED",
    };
    let place = Some(place_line(&record["location"])).filter(|place| !place.is_empty());
    let degrees = |name, limit: f64| {
        record["location"][name].as_f64().filter(|degrees| degrees.abs() <= limit)
    };
    let page = event.text("page").and_then(|page| Url::parse(page).ok());
    let url = event
        .text("url")
        .and_then(|url| Url::options().base_url(page.as_ref()).parse(url).ok())
        .filter(is_http);
    let lines = [
        Some("BEGIN:VEVENT".into()),
        Some(format!("UID:{}", text(uid))),
        Some(format!("SEQUENCE:{}", record["sequence"].as_u64().unwrap_or(0))),
        Some(format!("DTSTAMP{modified}")),
        Some(format!("LAST-MODIFIED{modified}")),
        Some(format!("DTSTART{start}")),
        end.map(|end| format!("DTEND{end}")),
        Some(format!("SUMMARY:{}", text(event.name))),
        Some(format!("STATUS:{status}")),
        place.map(|place| format!("LOCATION:{}", text(&place))),
        degrees("latitude", 90.0)
            .zip(degrees("longitude", 180.0))
            .map(|(north, east)| format!("GEO:{north};{east}")),
        event.text("description").map(|description| format!("DESCRIPTION:{}", text(description))),
        url.map(|url| format!("URL:{url}")),
        Some("END:VEVENT".into()),
    ];
    lines.iter().flatten().try_for_each(|text| line(out, text)).map(|()| true)
}

/// What follows `DTSTART` and `DTEND`. The two must be of one kind, and the end is not part of the event.
fn span(start: &When, end: Option<When>) -> (String, Option<String>) {
    // So do plug-ins write a whole day.
    let is_all_day = start.time == Some(Time::MIN)
        && end
            .as_ref()
            .and_then(|end| end.time)
            .is_some_and(|time| (time.hour(), time.minute()) == (23, 59));
    let Some(time) = start.time.filter(|_| !is_all_day) else {
        let last_day = end.map(|end| match end.time {
            Some(time) if time == Time::MIN => end.day.yesterday().unwrap_or(end.day),
            _ => end.day,
        });
        let after = last_day.unwrap_or(start.day).max(start.day).tomorrow().ok();
        return (day(start.day), after.map(day));
    };
    let begins = moment(start.day.to_datetime(time), start.offset);
    let ends = end.and_then(|end| {
        // An end without a time means the end of its day. On the first day it says nothing.
        let next_midnight = || (end.day > start.day).then_some(end.day.tomorrow().ok()?.into());
        let wall_clock = end.time.map(|time| end.day.to_datetime(time)).or_else(next_midnight)?;
        Some(moment(wall_clock, start.offset.map(|offset| end.offset.unwrap_or(offset))))
    });
    let ends = ends.filter(|ends| *ends > begins);
    (begins, ends)
}

fn day(day: Date) -> String {
    day.strftime(";VALUE=DATE:%Y%m%d").to_string()
}

/// An offset names no zone, so a time that has one is given in UTC. One without floats.
fn moment(wall_clock: DateTime, offset: Option<Offset>) -> String {
    match offset.and_then(|offset| offset.to_timestamp(wall_clock).ok()) {
        Some(instant) => instant.strftime(":%Y%m%dT%H%M%SZ").to_string(),
        None => wall_clock.strftime(":%Y%m%dT%H%M%S").to_string(),
    }
}

fn text(raw: &str) -> String {
    let mut escaped = String::with_capacity(raw.len());
    for character in raw.replace("\r\n", "\n").chars() {
        match character {
            '\\' | ';' | ',' => escaped.extend(['\\', character]),
            '\n' | '\r' => escaped.push_str("\\n"),
            _ => escaped.push(if steers(character) { ' ' } else { character }),
        }
    }
    escaped
}

fn line(out: &mut impl Write, mut rest: &str) -> io::Result<()> {
    let mut indent = "";
    while !rest.is_empty() {
        let part;
        (part, rest) = rest.split_at(rest.floor_char_boundary(LINE_LENGTH - indent.len()));
        write!(out, "{indent}{part}\r\n")?;
        indent = " ";
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn start_and_end_are_of_one_kind_and_in_order() {
        for (start, end, expected) in [
            ("2031-05-12", "", ";VALUE=DATE:20310512 ;VALUE=DATE:20310513"),
            ("2031-05-12", "2031-05-14", ";VALUE=DATE:20310512 ;VALUE=DATE:20310515"),
            ("2031-05-12", "2031-05-14T00:00", ";VALUE=DATE:20310512 ;VALUE=DATE:20310514"),
            ("2031-05-12", "2031-05-01", ";VALUE=DATE:20310512 ;VALUE=DATE:20310513"),
            ("2031-05-12T00:30+02:00", "2031-05-12T02:00", ":20310511T223000Z :20310512T000000Z"),
            ("2031-05-12T19:30", "2031-05-12T21:00+02:00", ":20310512T193000 :20310512T210000"),
            ("2031-05-12T19:30Z", "2031-05-13", ":20310512T193000Z :20310514T000000Z"),
            (
                "2031-05-12T00:00:00+02:00",
                "2031-05-12T23:59:59+02:00",
                ";VALUE=DATE:20310512 ;VALUE=DATE:20310513",
            ),
            ("2031-05-12T19:30", "2031-05-12", ":20310512T193000 "),
            ("2031-05-12T19:30", "2031-05-12T19:30", ":20310512T193000 "),
        ] {
            let (start, end) = span(&When::parse(start).unwrap(), When::parse(end));
            assert_eq!(format!("{start} {}", end.unwrap_or_default()), expected);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn text_stays_one_value_in_short_lines(raw in "[a é🎵;,:\\\\\r\n\0]{1,120}") {
            let mut out = Vec::new();
            line(&mut out, &text(&raw)).unwrap();
            let folded = String::from_utf8(out).unwrap();
            prop_assert!(folded.split("\r\n").all(|line| line.len() <= 75 && !line.contains(steers)));
            prop_assert_eq!(folded.replace("\r\n ", ""), text(&raw) + "\r\n");
        }
    }
}
