use super::SuspectLimit;
#[cfg(feature = "serde")]
use super::is_default;
use crate::Moment;

/// A run that has started and not ended. It lasts through its retries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Run {
    /// Counts the job's runs from 1.
    pub number: u64,
    /// Its occurrence, or when it was asked for.
    pub scheduled_at: Moment,
    /// When the next attempt may start. `None` while an attempt is in progress.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "is_default"))]
    pub retry_at: Option<Moment>,
    /// Counts from 1.
    pub attempt: u32,
    /// Why it runs.
    pub origin: Origin,
    /// Whether it was cancelled, and has yet to stop.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "is_default"))]
    pub cancelled: bool,
    /// How often it was cut off through its own fault, as when it was the only suspect in a crash.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "is_default"))]
    pub crashes: u8,
    /// Set once it has been in a crash, until one of its attempts ends by itself.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "is_default"))]
    pub suspect: Option<SuspectLimit>,
}

impl Run {
    /// The first attempt of a job's first run.
    #[inline]
    #[must_use]
    pub fn first(scheduled_at: Moment) -> Self {
        Self {
            number: 1,
            scheduled_at,
            retry_at: None,
            attempt: 1,
            origin: Origin::Schedule,
            cancelled: false,
            crashes: 0,
            suspect: None,
        }
    }

    /// Whether this is that run, with an attempt in progress.
    #[inline]
    pub(super) fn is_attempt_of(&self, number: u64) -> bool {
        self.number == number && self.retry_at.is_none()
    }
}

/// Why a run started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
pub enum Origin {
    /// An occurrence fell due.
    Schedule,
    /// It makes up for downtime: a late occurrence under `misfire = "all"`, or a run that was cut off.
    Backlog,
    /// `run_now` or `run_on_start`.
    Request,
}
