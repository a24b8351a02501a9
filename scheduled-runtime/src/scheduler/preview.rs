//! What a schedule would do, before any job is given it.

use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use scheduled_core::Moment;
use scheduled_core::rules::{Env, Event, State};
use scheduled_core::spec::Spec;

use crate::engine::{never_fires, never_runs};
use crate::{Error, JobStatus, Schedule, Scheduler};

/// A schedule's meaning and its coming occurrences, from [`Scheduler::preview`] or [`JobStatus::preview`].
///
/// ```
/// # use scheduled_runtime::{Scheduler, trigger};
/// # let scheduler = Scheduler::builder().without_annotated_jobs().start()?;
/// let preview = scheduler.preview([trigger::cron("0 3 * * *")?])?;
/// assert_eq!(preview.describe(), "at 03:00 every day");
/// assert_eq!(preview.upcoming().take(5).count(), 5);
/// # Ok::<(), scheduled_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Preview {
    spec: Spec,
    state: State,
    now: Moment,
    default_zone: TimeZone,
}

impl Preview {
    fn after(mut self, events: impl IntoIterator<Item = Event>) -> Self {
        for event in events {
            self.state.step(event, &looking_ahead(&self.spec, self.now, &self.default_zone), &mut Vec::new());
        }
        self
    }

    /// The schedule in plain English.
    #[must_use]
    pub fn describe(&self) -> String {
        self.spec.describe()
    }

    /// The zone that its first trigger is read in.
    #[must_use]
    pub fn zone(&self) -> &TimeZone {
        self.spec.zone().unwrap_or(&self.default_zone)
    }

    /// Its occurrences, with every run taken to be instant. A custom trigger is not asked, and gives none.
    pub fn upcoming(&self) -> impl Iterator<Item = Timestamp> {
        self.state.upcoming(looking_ahead(&self.spec, self.now, &self.default_zone)).map(Moment::timestamp)
    }
}

impl Scheduler {
    /// What a job that was added now with these triggers would do.
    ///
    /// # Errors
    ///
    /// [`add`](Self::add) would refuse the triggers.
    pub fn preview(&self, triggers: impl IntoIterator<Item = Schedule>) -> Result<Preview, Error> {
        let spec = Spec::new(triggers.into_iter().collect(), None)?;
        let (now, default_zone) = (self.clock().wall(), self.0.config.zone.clone());
        if !State::would_run(&looking_ahead(&spec, now, &default_zone)) {
            return Err(never_runs());
        }
        Ok(Preview { spec, state: State::default(), now, default_zone }.after([Event::Added]))
    }
}

impl JobStatus {
    /// What the job would do if it were given these triggers, within its own bounds and calendar. A paused job is taken
    /// to be resumed.
    ///
    /// # Errors
    ///
    /// [`reschedule`](Scheduler::reschedule) would refuse the triggers.
    pub fn preview(&self, triggers: impl IntoIterator<Item = Schedule>) -> Result<Preview, Error> {
        let spec = self.spec.with_triggers(triggers.into_iter().collect())?;
        if !self.rules.would_run_again(&Env { spec: &spec, ..self.env() }) {
            return Err(never_fires());
        }
        let preview =
            Preview { spec, state: self.rules.clone(), now: self.now, default_zone: self.default_zone.clone() };
        Ok(preview.after([Event::Rescheduled, Event::Resume, Event::Release]))
    }

    pub(crate) fn env(&self) -> Env<'_> {
        looking_ahead(&self.spec, self.now, &self.default_zone)
    }
}

/// Occurrences depend on neither the misfire threshold nor the seed of the jitter.
fn looking_ahead<'a>(spec: &'a Spec, now: Moment, zone: &'a TimeZone) -> Env<'a> {
    Env { spec, now, zone, misfire_threshold: Duration::MAX, seed: 0 }
}
