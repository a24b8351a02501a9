//! A compact timestamp, for the state that is kept for every job.

use std::num::NonZeroU64;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

/// An instant in eight bytes: nanoseconds from 1970 to the year 2554.
///
/// Arithmetic and conversions saturate at both ends, so no duration can overflow it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(from = "u64", into = "u64"))]
pub struct Moment(NonZeroU64);

impl Moment {
    /// The start of 1970.
    pub const MIN: Self = Self(NonZeroU64::MIN);
    /// Later than any clock will show.
    pub const MAX: Self = Self(NonZeroU64::MAX);

    /// The instant that many nanoseconds after the start of 1970.
    #[inline]
    #[must_use]
    pub const fn from_nanos(nanos: u64) -> Self {
        // Stored one higher, so that `Option<Moment>` is eight bytes too.
        Self(NonZeroU64::MIN.saturating_add(nanos))
    }

    /// Nanoseconds since the start of 1970.
    #[inline]
    #[must_use]
    pub const fn nanos(self) -> u64 {
        self.0.get() - 1
    }

    /// The same instant in jiff's type.
    #[inline]
    #[must_use]
    pub fn timestamp(self) -> Timestamp {
        Timestamp::UNIX_EPOCH + Duration::from_nanos(self.nanos())
    }

    /// How long after `earlier` this is, or zero.
    #[inline]
    #[must_use]
    pub const fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.nanos_since(earlier))
    }

    #[inline]
    pub(crate) const fn nanos_since(self, earlier: Self) -> u64 {
        self.0.get().saturating_sub(earlier.0.get())
    }

    /// This instant, `duration` later.
    #[inline]
    #[must_use]
    pub fn after(self, duration: Duration) -> Self {
        self.plus(saturating_nanos(duration))
    }

    /// This instant, moved in either direction.
    #[inline]
    pub(crate) fn shifted(self, by: SignedDuration) -> Self {
        let nanos = saturating_nanos(by.unsigned_abs());
        if by.is_negative() { self.minus(nanos) } else { self.plus(nanos) }
    }

    #[inline]
    pub(crate) const fn plus(self, nanos: u64) -> Self {
        Self(self.0.saturating_add(nanos))
    }

    #[inline]
    pub(crate) const fn minus(self, nanos: u64) -> Self {
        Self::from_nanos(self.nanos().saturating_sub(nanos))
    }
}

#[inline]
pub(crate) fn saturating_nanos(duration: Duration) -> u64 {
    duration.as_secs().saturating_mul(1_000_000_000).saturating_add(duration.subsec_nanos().into())
}

impl From<Timestamp> for Moment {
    #[inline]
    fn from(timestamp: Timestamp) -> Self {
        Self::MIN.shifted(timestamp.as_duration())
    }
}

impl From<u64> for Moment {
    fn from(nanos: u64) -> Self {
        Self::from_nanos(nanos)
    }
}

impl From<Moment> for u64 {
    fn from(moment: Moment) -> Self {
        moment.nanos()
    }
}

impl std::fmt::Debug for Moment {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.timestamp().fmt(f)
    }
}
