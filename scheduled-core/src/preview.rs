//! Shows when a schedule would fire, without changing any job.

use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::Moment;
use crate::rules::{Env, Event, State};
use crate::spec::Spec;

/// A schedule's meaning and its coming occurrences, from `Scheduler::preview` or `JobStatus::preview`.
#[derive(Clone, Debug)]
pub struct Preview {
    spec: Spec,
    state: State,
    now: Moment,
    default_zone: TimeZone,
}

impl Preview {
    /// The preview for a job that has not been added yet. `None` if it would never run.
    #[doc(hidden)]
    #[must_use]
    pub fn of_new_job(spec: &Spec, now: Moment, zone: &TimeZone) -> Option<Self> {
        let env = preview_env(spec, now, zone);
        State::would_run(&env).then(|| Self::after(State::default(), [Event::Added], &env))
    }

    /// The preview for an existing job with the new schedule in `env`. `None` if that would never fire.
    #[doc(hidden)]
    #[must_use]
    pub fn of_rescheduled_job(state: &State, env: &Env<'_>) -> Option<Self> {
        let events = [Event::Rescheduled, Event::Resume, Event::Release];
        state.would_run_again(env).then(|| Self::after(state.clone(), events, env))
    }

    fn after(mut state: State, events: impl IntoIterator<Item = Event>, env: &Env<'_>) -> Self {
        for event in events {
            state.step(event, env, &mut Vec::new());
        }
        Self { spec: env.spec.clone(), state, now: env.now, default_zone: env.zone.clone() }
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

    /// Its occurrences, assuming that runs take no time. A custom trigger is not called, and gives none.
    pub fn upcoming(&self) -> impl Iterator<Item = Timestamp> {
        self.state.upcoming(preview_env(&self.spec, self.now, &self.default_zone)).map(Moment::timestamp)
    }
}

/// An `Env` for listing occurrences. They depend on neither the misfire threshold nor the seed, so those are dummies.
pub(crate) fn preview_env<'a>(spec: &'a Spec, now: Moment, zone: &'a TimeZone) -> Env<'a> {
    Env { spec, now, zone, misfire_threshold: Duration::MAX, seed: 0 }
}
