//! Parses the date and time in `at`, `from`, `start_at` and `end_at`.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::temporal::{Pieces, PiecesOffset, TimeZoneAnnotation, TimeZoneAnnotationKind};
use jiff::tz::{Offset, TimeZone};

use crate::{SpecError, parsing, zone};

/// A date and time, with the offset and zone that the text gave. jiff's `DateTime` parser would silently drop those.
pub(crate) struct ParsedDateTime {
    pub(crate) civil: DateTime,
    pub(crate) offset: Option<Offset>,
    pub(crate) zone: Option<TimeZone>,
}

impl ParsedDateTime {
    /// If the text has only a date, the time is `default_time`.
    pub(crate) fn parse(text: &str, default_time: Time) -> Result<Self, SpecError> {
        let text = parsing::single_spaced(parsing::bounded("the time", text)?);
        let (time, name) = split_zone(&text);
        let iso = to_iso_8601(time);
        let pieces = Pieces::parse(&iso).map_err(|_| {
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
        Ok(Self { civil: pieces.date().to_datetime(pieces.time().unwrap_or(default_time)), offset, zone })
    }

    /// The instant, using the text's own offset or zone, or else `zone`. `None` if there is none of the three.
    ///
    /// As in cron, a time that daylight saving skips becomes the end of the gap, and a repeated time means the earlier
    /// of the two.
    pub(crate) fn instant(&self, zone: Option<&TimeZone>) -> Option<Timestamp> {
        let instant = match self.offset {
            Some(offset) => offset.to_timestamp(self.civil).ok(),
            None => zone::first_instant(self.zone.as_ref().or(zone)?, self.civil),
        };
        Some(instant.unwrap_or(if self.civil.year() < 0 { Timestamp::MIN } else { Timestamp::MAX }))
    }
}

/// Splits a trailing IANA name or `UTC` off the text. Other abbreviations stay in it and fail to parse, on purpose: the
/// zone `EST` has no daylight saving, so it is an hour off New York all summer.
pub(crate) fn split_zone(text: &str) -> (&str, Option<&str>) {
    match text.rsplit_once(' ') {
        Some((time, name)) if name.eq_ignore_ascii_case("UTC") || (name.contains('/') && !name.contains('[')) => {
            (time.strip_suffix(" in").unwrap_or(time), Some(name))
        }
        _ => (text, None),
    }
}

/// Rewrites the text as ISO 8601: adds leading zeros, and removes the space before an offset.
fn to_iso_8601(text: &str) -> String {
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
