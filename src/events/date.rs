//! Dates as pages give them: a day, perhaps a time, perhaps an offset. Nothing is added or guessed.

use std::fmt;
use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::Offset;
use regex::Regex;
use serde::{Deserialize, Serialize};

/// ISO 8601, and its common slips: a space for the `T`, and numbers without their leading zero.
static ISO: LazyLock<Regex> = LazyLock::new(|| {
    let day = r"(?:(\d{4})-(\d\d?)-(\d\d?)|(\d{4})(\d\d)(\d\d))";
    let time = r"(?:(\d\d?):(\d\d)(?::(\d\d))?|(\d\d)(\d\d)(\d\d)?)(?:[.,]\d+)?";
    let offset = r"(?:(Z|UTC)|([+-])(\d\d?):?(\d\d)?)";
    Regex::new(&format!("(?i-u)^{day}(?:[T ]{time})? ?{offset}?$")).expect("the pattern is valid")
});

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct When {
    pub day: Date,
    pub time: Option<Time>,
    /// Only a time has one.
    pub offset: Option<Offset>,
    /// In the extended form, and as exact as it was written.
    text: String,
}

impl When {
    pub fn parse(written: &str) -> Option<Self> {
        let parts = ISO.captures(written.trim())?;
        // The form with separators and the one without have three groups each.
        let number =
            |group| parts.get(group).or(parts.get(group + 3))?.as_str().parse::<i16>().ok();
        let small = |group| number(group).map(|number| number as i8);
        let day = Date::new(number(1)?, small(2)?, small(3)?).ok()?;
        let is_midnight = (small(7), small(8), small(9).unwrap_or(0)) == (Some(24), Some(0), 0);
        let day = if is_midnight { day.tomorrow().ok()? } else { day };
        // The first and the last year are what programs write for "none".
        if !(1000..9999).contains(&day.year()) {
            return None;
        }
        let Some(hour) = (if is_midnight { Some(0) } else { small(7) }) else {
            return Some(Self { day, time: None, offset: None, text: day.to_string() });
        };
        let (minute, second) = (small(8)?, small(9));
        let time = Time::new(hour, minute, second.unwrap_or(0), 0).ok()?;
        let mut text = format!("{day}T{hour:02}:{minute:02}");
        text.extend(second.map(|second| format!(":{second:02}")));

        let mut offset = parts.get(13).map(|_| Offset::UTC);
        text.extend(offset.map(|_| 'Z'));
        if let Some(sign) = parts.get(14).map(|sign| sign.as_str()) {
            let part = |group| {
                parts.get(group).map_or(Some(0), |digits| digits.as_str().parse::<i32>().ok())
            };
            let (hours, minutes) =
                (part(15).filter(|&hours| hours <= 14)?, part(16).filter(|&minutes| minutes < 60)?);
            let seconds = (hours * 60 + minutes) * if sign == "-" { -60 } else { 60 };
            offset = Some(Offset::from_seconds(seconds).ok()?);
            text += &format!("{sign}{hours:02}:{minutes:02}");
        }
        Some(Self { day, time: Some(time), offset, text })
    }

    pub fn instant(&self) -> Option<Timestamp> {
        self.offset?.to_timestamp(self.day.to_datetime(self.time?)).ok()
    }

    /// Whether the two can mean the same start, though one is less exact.
    pub fn agrees_with(&self, other: &Self) -> bool {
        match (self.instant().zip(other.instant()), self.time.zip(other.time)) {
            (Some((own, other)), _) => own == other,
            (None, times) => self.day == other.day && times.is_none_or(|(own, other)| own == other),
        }
    }
}

impl fmt::Display for When {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(formatter)
    }
}

impl From<When> for String {
    fn from(when: When) -> Self {
        when.text
    }
}

impl TryFrom<String> for When {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("not an ISO 8601 date")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_keeps_its_offset_or_its_lack_of_one() {
        for same in
            ["2031-05-12", "2031-05-12T19:30", "2031-05-12T19:30:00Z", "2031-05-12T19:30:15-03:30"]
        {
            assert_eq!(When::parse(same).unwrap().to_string(), same);
        }
        for (written, read) in [
            (" 2031-05-12 19:30:00 +0200 ", "2031-05-12T19:30:00+02:00"),
            ("2031-5-2T9:05+2:00", "2031-05-02T09:05+02:00"),
            ("2031-05-12T19:30-05", "2031-05-12T19:30-05:00"),
            ("20310512T193000z", "2031-05-12T19:30:00Z"),
            ("2031-05-12T19:30:00.000Z", "2031-05-12T19:30:00Z"),
            ("2031-12-31T24:00", "2032-01-01T00:00"),
            ("2031-05-12+02:00", "2031-05-12"),
        ] {
            assert_eq!(When::parse(written).unwrap().to_string(), read);
        }
    }

    #[test]
    fn nothing_is_guessed() {
        for written in [
            "",
            "03/04/2031",
            "12 May 2031",
            "2031-05",
            "2031-02-30",
            "0001-01-01T00:00:00",
            "9998-12-31T24:00",
            "2031-05-12T25:00",
            "2031-05-12T7:30 PM",
            "2031-05-12T19:30 CST",
            "2031-05-12 19:30-21:00",
            "1936000000",
            "2031-05-123",
        ] {
            assert_eq!(When::parse(written), None, "{written}");
        }
    }

    #[test]
    fn a_less_exact_date_agrees_with_a_more_exact_one() {
        let agree =
            |a: &str, b: &str| When::parse(a).unwrap().agrees_with(&When::parse(b).unwrap());
        let exact = "2031-05-12T19:30+02:00";
        assert_eq!(
            [
                "2031-05-12",
                "2031-05-12T19:30:00",
                "2031-05-12T17:30Z",
                "2031-05-12T19:30Z",
                "2031-05-13"
            ]
            .map(|other| agree(exact, other)),
            [true, true, true, false, false]
        );
    }
}
