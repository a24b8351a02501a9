use std::fmt;

use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;

use crate::datetime::ParsedDateTime;
use crate::{Moment, SpecError, zone};

/// A `start_at` or an `end_at`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Bound {
    /// This instant.
    Instant(Timestamp),
    /// This time on the clocks of the job's zone.
    Civil(DateTime),
}

impl Bound {
    /// A date alone stands for `default_time` on that day.
    pub(super) fn parse(text: &str, default_time: Time) -> Result<Self, SpecError> {
        let written = ParsedDateTime::parse(text, default_time)?;
        Ok(written.instant(None).map_or(Self::Civil(written.civil), Self::Instant))
    }

    pub(crate) fn in_zone(self, zone: &TimeZone) -> Moment {
        match self {
            Self::Instant(instant) => instant.into(),
            Self::Civil(time) if time.year() < 1900 => Moment::MIN,
            Self::Civil(time) => zone::first_instant(zone, time).map_or(Moment::MAX, Moment::from),
        }
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Instant(instant) => instant.fmt(f),
            Self::Civil(time) => time.fmt(f),
        }
    }
}
