//! What a schedule would do, before any job is given it.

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
    /// `None` if the job would never run.
    #[doc(hidden)]
    #[must_use]
    pub fn of_new_job(spec: &Spec, now: Moment, zone: &TimeZone) -> Option<Self> {
        let env = looking_ahead(spec, now, zone);
        State::would_run(&env).then(|| Self::after(State::default(), [Event::Added], &env))
    }

    /// `env` has the new schedule. `None` if that would never fire.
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

    /// Its occurrences, with every run taken to be instant. A custom trigger is not asked, and gives none.
    pub fn upcoming(&self) -> impl Iterator<Item = Timestamp> {
        self.state.upcoming(looking_ahead(&self.spec, self.now, &self.default_zone)).map(Moment::timestamp)
    }
}

/// Occurrences depend on neither the misfire threshold nor the seed of the jitter.
pub(crate) fn looking_ahead<'a>(spec: &'a Spec, now: Moment, zone: &'a TimeZone) -> Env<'a> {
    Env { spec, now, zone, misfire_threshold: Duration::MAX, seed: 0 }
}
