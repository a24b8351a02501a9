use std::fmt;
use std::time::Duration;

use crate::parsing::{self, named_values};
use crate::{SpecError, duration};

/// What happens to an occurrence that falls due during the job's own run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Overlap {
    /// It is dropped.
    Skip,
    /// It runs when the current run has ended. Only the latest one waits.
    Queue,
    /// It runs beside the current run.
    Allow,
    /// The current run is cancelled, and it runs in its place.
    Replace,
}
named_values!(Overlap, "overlap policy", "skip" => Skip, "queue" => Queue, "allow" => Allow, "replace" => Replace);

/// What happens to occurrences that are late through downtime, suspend, a clock step or a full pool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Misfire {
    /// They make one run, scheduled at the latest of them.
    #[default]
    Once,
    /// Like `Once`, but that run is dropped too if it is later than the misfire threshold, a minute by default.
    Skip,
    /// The last 1,000 run one after another.
    All,
}
named_values!(Misfire, "misfire policy", "once" => Once, "skip" => Skip, "all" => All);

/// What adding a job does when another job has its name.
///
/// Only `Keep` and `Replace` concern a job that has failed. Any other new job takes its name, and the failed one stays
/// under a generated name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum IfExists {
    /// Refuse the new job, unless the old one has ended.
    #[default]
    Fail,
    /// Put the new job in its place. A run in progress goes on, and a pause that was made by a call stays.
    ///
    /// A one-shot's delay counts from now. A recurring job changes the declared schedule, as a deploy does: an override
    /// stays, and with the same triggers so do the next run and the `repeat` count.
    Replace,
    /// Keep the old job and succeed, so that an `add` is safe to repeat. The name stays taken for 24 hours after the
    /// job has ended, or for its `unique_for`, and for as long as it is failed.
    Keep,
    /// Keep the old job if it waits to start or for a retry. If it is running, the new job starts when that run ends.
    KeepWaiting,
}

/// Where a job runs when several processes share a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// In every process.
    Node,
    /// Once among all nodes.
    Cluster,
}
named_values!(Scope, "scope", "node" => Node, "cluster" => Cluster);

/// How long to wait before each retry. The default is one second, doubling up to ten minutes.
///
/// As text it is `"5s"` (the first wait), `"5s..1m"` (the first and the longest) or `"fixed 5s"`.
///
/// ```
/// use std::time::Duration;
/// use scheduled_core::Backoff;
///
/// assert_eq!(Backoff::doubling(Duration::from_secs(5), Duration::from_mins(1)), "5s..1m".parse()?);
/// # Ok::<(), scheduled_core::SpecError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Backoff {
    first: Duration,
    longest: Duration,
}

impl Backoff {
    pub(super) const DEFAULT: Self = Self { first: Duration::from_secs(1), longest: Duration::from_mins(10) };

    /// Waits `first`, then twice as long each time, up to `longest`.
    pub fn doubling(first: Duration, longest: Duration) -> Self {
        Self { first, longest: longest.max(first) }
    }

    /// Waits `wait` every time.
    pub fn fixed(wait: Duration) -> Self {
        Self::doubling(wait, wait)
    }

    /// The wait after this attempt, counted from 1, has failed.
    #[doc(hidden)]
    #[must_use]
    pub fn after_attempt(self, attempt: u32) -> Duration {
        self.first.saturating_mul(2_u32.saturating_pow(attempt - 1)).min(self.longest)
    }

    pub(super) fn parse(text: &str, unit: Duration) -> Result<Self, SpecError> {
        let text = parsing::bounded("the backoff", text)?;
        if let Some((_, wait)) = text.split_at_checked(5).filter(|(word, _)| word.eq_ignore_ascii_case("fixed")) {
            return Ok(Self::fixed(duration::parse(wait, unit)?));
        }
        let Some((first, longest)) = text.split_once("..") else { return Ok(duration::parse(text, unit)?.into()) };
        let (first, longest) = (duration::parse(first, unit)?, duration::parse(longest, unit)?);
        if longest < first {
            return Err(SpecError::new(format!("the backoff {text:?} shrinks; put the shorter wait first")));
        }
        Ok(Self::doubling(first, longest))
    }
}

impl std::str::FromStr for Backoff {
    type Err = SpecError;

    fn from_str(text: &str) -> Result<Self, SpecError> {
        Self::parse(text, Duration::from_millis(1))
    }
}

impl Default for Backoff {
    fn default() -> Self {
        Self::DEFAULT
    }
}

/// The first wait, doubling up to ten minutes.
impl From<Duration> for Backoff {
    fn from(first: Duration) -> Self {
        Self::doubling(first, Self::DEFAULT.longest)
    }
}

impl fmt::Display for Backoff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}..{}", duration::format(self.first), duration::format(self.longest))
    }
}
