//! What each field of an expression is called, and which values it takes.

use super::Dialect;

pub(super) const FIRST_YEAR: u32 = 1970;
pub(super) const LAST_YEAR: u32 = 2199;

pub(super) const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
pub(super) const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    Second,
    Minute,
    Hour,
    Day,
    Month,
    Weekday(Dialect),
    Year,
}

impl Field {
    pub(super) const fn name(self) -> &'static str {
        match self {
            Self::Second => "second",
            Self::Minute => "minute",
            Self::Hour => "hour",
            Self::Day => "day-of-month",
            Self::Month => "month",
            Self::Weekday(_) => "weekday",
            Self::Year => "year",
        }
    }

    /// The least and the greatest number that may be written.
    pub(super) const fn bounds(self) -> (u32, u32) {
        match self {
            Self::Second | Self::Minute => (0, 59),
            Self::Hour => (0, 23),
            Self::Day => (1, 31),
            Self::Month => (1, 12),
            Self::Weekday(Dialect::Quartz) => (1, 7),
            Self::Weekday(_) => (0, 7),
            Self::Year => (FIRST_YEAR, LAST_YEAR),
        }
    }

    /// How many different values there are. Where Sunday has two numbers, it counts once.
    pub(super) const fn length(self) -> u32 {
        match self {
            Self::Weekday(_) => 7,
            _ => self.bounds().1 - self.bounds().0 + 1,
        }
    }

    /// The number that `*/n` counts from.
    pub(super) const fn wildcard_start(self) -> u32 {
        match self {
            Self::Weekday(Dialect::Spring) => 1,
            _ => self.bounds().0,
        }
    }

    /// The position of a number in the field's mask. A number past the end wraps around once, for ranges such as
    /// `22-2`.
    pub(super) const fn bit(self, number: u32) -> u32 {
        let bit = number - self.bounds().0;
        if bit >= self.length() { bit - self.length() } else { bit }
    }

    /// The full names of the values, in the order of their bits.
    pub(super) const fn names(self) -> &'static [&'static str] {
        match self {
            Self::Month => &MONTHS,
            Self::Weekday(_) => &WEEKDAYS,
            _ => &[],
        }
    }

    /// If `letters` starts with a short or full name, such as `JAN`, returns its number and its length in bytes.
    pub(super) fn leading_name(self, letters: &[u8]) -> Option<(u32, usize)> {
        let short = letters.first_chunk::<3>()?.map(|letter| letter | 0x20);
        let (bit, name) = (0..).zip(self.names()).find(|(_, name)| {
            let name = name.as_bytes();
            [name[0] | 0x20, name[1], name[2]] == short
        })?;
        let is_full = letters.get(..name.len()).is_some_and(|full| full.eq_ignore_ascii_case(name.as_bytes()));
        let number = match (self, bit) {
            (Self::Weekday(Dialect::Spring), 0) => 7,
            _ => bit + self.bounds().0,
        };
        Some((number, if is_full { name.len() } else { 3 }))
    }
}
