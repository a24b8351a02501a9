//! Whose fault it was when a stored run is cut off.
//!
//! A crash takes every run of its node with it, and nobody sees which one caused it. So they all become suspects, and
//! rerun in ever smaller groups until the culprit is alone. Only a crash with one suspect counts against a run.

use std::time::Duration;

use super::Run;
#[cfg(feature = "serde")]
use super::is_default;
use crate::Backoff;

/// Each crash divides the suspects into about this many groups.
const GROUPS: usize = 4;
/// A job is paused once this many of its attempts in a row have killed their process: three runs of three each.
const FATAL_CRASHES: u32 = 9;
/// The wait before a run whose transaction was interrupted starts again. It doubles each time in a row.
const RERUN_DELAYS: (Duration, Duration) = (Duration::from_millis(250), Duration::from_mins(10));
/// With this many interruptions in a row, the job shows as failing.
const WORRYING_INTERRUPTIONS: u32 = 3;
/// From this many on, they count against the run, so that it is lost after about an hour.
const FATAL_INTERRUPTIONS: u32 = 16;

/// How many suspects a node may run at once while it runs this one. It is kept as a power of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct SuspectLimit(std::num::NonZeroU8);

impl SuspectLimit {
    pub(super) const ALONE: Self = Self(std::num::NonZeroU8::MIN);
    /// Most crashes are no job's fault, so after the first the suspects rerun together.
    const FIRST: Self = Self(std::num::NonZeroU8::new(31).expect("it is not zero"));

    /// The largest limit that allows no more than `count`, or else one.
    #[must_use]
    pub fn at_most(count: usize) -> Self {
        let exponent = count.max(1).ilog2().try_into().unwrap_or(u8::MAX);
        Self(Self::ALONE.0.saturating_add(exponent)).min(Self::FIRST)
    }

    /// How many it allows.
    #[must_use]
    pub fn count(self) -> usize {
        1 << (self.min(Self::FIRST).0.get() - 1)
    }

    /// How many suspects with this limit may start beside those that are running, which have these limits.
    ///
    /// Those that have been in only one crash wait for none, or one long run could hold them back for hours.
    #[must_use]
    pub fn room_beside(self, running: &[Self]) -> usize {
        let running = if self >= Self::FIRST { &[] } else { running };
        running.iter().copied().fold(self, Self::min).count().saturating_sub(running.len())
    }
}

/// How far a run that was cut off may have caused that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blame {
    /// Not at all, as when its node was shutting down.
    None,
    /// It was in a crash beside others, and reruns under this limit.
    Suspect(SuspectLimit),
    /// It was the only suspect in a crash.
    OnlySuspect,
    /// There was no crash, and the run itself is the cause.
    OwnFault,
}

/// The runs that a node had when it died.
#[derive(Clone, Copy, Debug, Default)]
pub struct Crash {
    runs: usize,
    /// How many of them had been in an earlier crash.
    suspects: usize,
}

impl Crash {
    /// Counts one more run.
    pub fn add(&mut self, run: &Run) {
        self.runs += 1;
        self.suspects += usize::from(run.suspect.is_some());
    }

    /// The blame for one of its runs.
    #[must_use]
    pub fn blame(self, run: &Run) -> Blame {
        match run.suspect {
            None if self.runs > 1 => Blame::Suspect(SuspectLimit::FIRST),
            Some(limit) if self.suspects > 1 => {
                Blame::Suspect(SuspectLimit::at_most(self.suspects / GROUPS).min(limit))
            }
            _ => Blame::OnlySuspect,
        }
    }
}

/// What has cut a stored job's attempts off, since the last one that ended by itself. Times are in microseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default))]
pub struct Recovery {
    /// How many attempts have killed their process.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    crashes: u32,
    /// How many have lost their transaction.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    interruptions: u32,
    /// When the latest of those may start again.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    pub held_until: i64,
}

impl Recovery {
    /// Counts a crash. A run that is never rerun cannot be told from the other suspects, so all its crashes count.
    pub fn crashed(&mut self, blame: Blame, is_rerun: bool) {
        self.crashes += u32::from(blame == Blame::OnlySuspect || (blame != Blame::None && !is_rerun));
    }

    /// Counts a broken transaction, and puts the rerun off so that a job that always breaks it does not spin.
    pub fn interrupted(&mut self, claimed_at: i64, now: i64) -> Blame {
        // One outage interrupts all of a job's overlapping runs, and counts once.
        if claimed_at >= self.held_until {
            self.interruptions = self.interruptions.saturating_add(1);
            let delay = Backoff::doubling(RERUN_DELAYS.0, RERUN_DELAYS.1).after_attempt(self.interruptions);
            self.held_until = now.saturating_add(delay.as_micros().try_into().unwrap_or(i64::MAX));
        }
        if self.interruptions >= FATAL_INTERRUPTIONS { Blame::OwnFault } else { Blame::None }
    }

    /// Whether the interruptions have gone on for long enough to show the job as failing.
    #[must_use]
    pub fn is_worrying(&self) -> bool {
        self.interruptions >= WORRYING_INTERRUPTIONS
    }

    /// Notes that a run was given up. Returns the number of crashes in a row, if they call for pausing the job.
    pub fn lost(&mut self) -> Option<u32> {
        (self.interruptions, self.held_until) = (0, 0);
        (self.crashes >= FATAL_CRASHES).then(|| std::mem::take(&mut self.crashes))
    }
}
