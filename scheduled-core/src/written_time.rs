//! A date and time as people write it, for `at`, `from`, `start_at` and `end_at`.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::temporal::{Pieces, PiecesOffset, TimeZoneAnnotation, TimeZoneAnnotationKind};
use jiff::tz::{Offset, TimeZone};

use crate::{SpecError, words, zone};

/// All that the text says. jiff's own `DateTime` parser would drop an offset or a zone without a word.
pub(crate) struct WrittenTime {
    pub(crate) civil: DateTime,
    pub(crate) offset: Option<Offset>,
    pub(crate) zone: Option<TimeZone>,
}

impl WrittenTime {
    /// A date alone stands for `time_of_date` on that day.
    pub(crate) fn parse(text: &str, time_of_date: Time) -> Result<Self, SpecError> {
        let text = words::single_spaced(words::bounded("the time", text)?);
        let (time, name) = split_zone(&text);
        let tidy = tidy(time);
        let pieces = Pieces::parse(&tidy).map_err(|_| {
            SpecError::new(format!(
                "{text:?} is not a time; write \"2027-03-01 09:00\", \"2027-03-01 09:00 Europe/Berlin\" or \
                 \"2027-03-01T09:00Z\""
            ))
        })?;
        let mut offset = pieces.to_numeric_offset();
        let zone = match (name, pieces.time_zone_annotation().map(TimeZoneAnnotation::kind)) {
            (Some(name), _) => Some(zone::find(name)?),
            (_, Some(TimeZoneAnnotationKind::Named(name))) => Some(zone::find(name.as_str())?),
            (_, Some(TimeZoneAnnotationKind::Offset(bracketed))) => {
                offset = offset.or(Some(*bracketed));
                None
            }
            _ => matches!(pieces.offset(), Some(PiecesOffset::Zulu)).then_some(TimeZone::UTC),
        };
        Ok(Self { civil: pieces.date().to_datetime(pieces.time().unwrap_or(time_of_date)), offset, zone })
    }

    /// The instant, if the text or else `zone` tells whose clocks show this time.
    ///
    /// As for cron, a time that the clocks skip is the end of the gap, and one that they repeat is its first pass.
    pub(crate) fn instant(&self, zone: Option<&TimeZone>) -> Option<Timestamp> {
        let instant = match self.offset {
            Some(offset) => offset.to_timestamp(self.civil).ok(),
            None => zone::first_instant(self.zone.as_ref().or(zone)?, self.civil),
        };
        Some(instant.unwrap_or(if self.civil.year() < 0 { Timestamp::MIN } else { Timestamp::MAX }))
    }
}

/// Abbreviations other than `UTC` are left to be refused: the zone `EST` is an hour off New York all summer.
pub(crate) fn split_zone(text: &str) -> (&str, Option<&str>) {
    match text.rsplit_once(' ') {
        Some((time, name)) if name.eq_ignore_ascii_case("UTC") || (name.contains('/') && !name.contains('[')) => {
            (time.strip_suffix(" in").unwrap_or(time), Some(name))
        }
        _ => (text, None),
    }
}

/// Adds the leading zeros that ISO 8601 wants, and closes the gap before an offset.
fn tidy(text: &str) -> String {
    let (date, time) = text.split_once([' ', 'T', 't']).unwrap_or((text, ""));
    // `%F` would read 01-03-27 as a day in the year 1.
    let (Some(4), Ok(date)) = (date.find('-'), Date::strptime("%F", date)) else { return text.to_owned() };
    let time = time.replace(" +", "+").replace(" -", "-").replace(" Z", "Z").replace(" [", "[");
    match time.find(':') {
        _ if time.is_empty() => date.to_string(),
        Some(1) => format!("{date}T0{time}"),
        _ => format!("{date}T{time}"),
    }
}
