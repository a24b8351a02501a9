//! The `Trigger` trait, which a program implements for a schedule of its own.

use std::sync::Arc;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{Kind, Schedule};

/// Decides when a job runs next.
///
/// The scheduler calls [`next`](Self::next) when the job is added and after each run has finished. If `overlap` is
/// `allow` or `replace`, it calls it as each run starts instead. It may call it again to skip instants that are late or
/// that a calendar leaves out, so the result should depend only on the context. If a trigger panics, or returns an
/// instant that has already run, the error handler is told and the trigger ends.
///
/// ```
/// use jiff::{SignedDuration, Timestamp};
/// use scheduled_core::{Trigger, TriggerContext};
///
/// /// Rests nine times as long as the last run took.
/// struct TenPercentDuty;
///
/// impl Trigger for TenPercentDuty {
///     fn next(&self, cx: &TriggerContext) -> Option<Timestamp> {
///         let (Some(started), Some(finished)) = (cx.last_started(), cx.last_finished()) else {
///             return Some(cx.now());
///         };
///         let rest = finished.duration_since(started) * 9;
///         Some(finished + rest.max(SignedDuration::from_secs(1)))
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a trigger",
    note = "use a function from the `trigger` module, such as `trigger::cron(..)?`, or implement `Trigger`"
)]
pub trait Trigger: Send + Sync + 'static {
    /// The instant of the next run, or `None` to end the schedule.
    fn next(&self, cx: &TriggerContext) -> Option<Timestamp>;

    /// The schedule in plain English, for status and logs.
    fn describe(&self) -> String {
        "on a custom trigger".to_owned()
    }

    /// Converts the trigger to the type that a job holds. There is no need to override it.
    fn into_schedule(self) -> Schedule
    where
        Self: Sized,
    {
        Kind::Custom(Arc::new(Box::new(self))).into()
    }
}

/// What a [`Trigger`] is told about its job: the time, the zone and the latest run.
#[derive(Clone, Debug)]
pub struct TriggerContext {
    pub(crate) now: Timestamp,
    pub(crate) zone: TimeZone,
    pub(crate) last_scheduled: Option<Timestamp>,
    pub(crate) last_started: Option<Timestamp>,
    pub(crate) last_finished: Option<Timestamp>,
}

impl TriggerContext {
    /// The context of a job that has never run, for testing a trigger.
    #[must_use]
    pub fn new(now: Timestamp, zone: TimeZone) -> Self {
        Self { now, zone, last_scheduled: None, last_started: None, last_finished: None }
    }

    /// The context at the moment when a run with these times has finished, for testing a trigger.
    #[must_use]
    pub fn after_run(self, scheduled: Timestamp, started: Timestamp, finished: Timestamp) -> Self {
        let (last_scheduled, last_started, last_finished) = (Some(scheduled), Some(started), Some(finished));
        Self { now: finished, zone: self.zone, last_scheduled, last_started, last_finished }
    }

    /// The time on the scheduler's clock.
    #[must_use]
    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// The job's zone.
    #[must_use]
    pub fn zone(&self) -> &TimeZone {
        &self.zone
    }

    /// The latest occurrence, whether it ran or was dropped.
    #[must_use]
    pub fn last_scheduled(&self) -> Option<Timestamp> {
        self.last_scheduled
    }

    /// When the latest run started.
    #[must_use]
    pub fn last_started(&self) -> Option<Timestamp> {
        self.last_started
    }

    /// When a run last finished.
    #[must_use]
    pub fn last_finished(&self) -> Option<Timestamp> {
        self.last_finished
    }
}
