//! The cron dialects: unix, Spring and Quartz.

use crate::parsing::named_values;

/// Which kind of cron an expression is written for. All three share one grammar, and each variant lists its
/// differences.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// Five fields, as in a crontab. Sunday is 0 or 7. With both day fields set, a day that matches either one fires;
    /// if one of them starts with `*`, both must match.
    Unix,
    /// Six fields, seconds first. Sunday is 0 or 7, and `*/n` in the weekday field counts from Monday. Both day fields
    /// must match.
    Spring,
    /// Six fields, seconds first, or seven with a year from 1970 to 2199. Sunday is 1. Both day fields must match.
    Quartz,
}
named_values!(Dialect, "dialect", "unix" => Unix, "spring" => Spring, "quartz" => Quartz);

impl Dialect {
    /// The default dialect for an expression with this many fields.
    pub(super) const fn for_field_count(count: usize) -> Option<Self> {
        match count {
            5 => Some(Self::Unix),
            6 => Some(Self::Spring),
            7 => Some(Self::Quartz),
            _ => None,
        }
    }

    pub(super) const fn takes_field_count(self, count: usize) -> bool {
        matches!((self, count), (Self::Unix, 5) | (Self::Spring, 6) | (Self::Quartz, 6 | 7))
    }
}
