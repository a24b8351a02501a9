//! What a control call does to a job, or why it is refused.

use std::fmt;

use super::{Env, Event, State};
use crate::SpecError;
use crate::spec::{Spec, Triggers};

/// A control call.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the scheduler's method of each name describes it")]
pub enum Command {
    Pause,
    Resume,
    RunNow,
    Retry,
    /// `cancel_runs`.
    Cancel,
    /// `end_schedule`.
    End,
    Remove,
    Reschedule(Triggers),
    Reset,
}

/// What the timetable must do for a command.
#[derive(Debug)]
pub enum Action {
    /// Apply this event.
    Step(Event),
    /// Delete the job, and cancel its attempts.
    Remove,
    /// Put this spec in force, and apply [`Event::Rescheduled`].
    Override(Spec),
    /// If a spec overrides the declared one, drop it and apply [`Event::Rescheduled`].
    Reset,
}

/// Why a command is refused.
#[derive(Debug)]
pub enum Refusal {
    /// The new triggers are wrong.
    Invalid(SpecError),
    /// The new triggers have no occurrence left.
    NeverFires,
    /// Only a failed job can be retried.
    NotFailed,
    /// Only `retry` runs a failed job whose name another has taken.
    Superseded,
}

impl Command {
    /// What this does to a job in this state.
    ///
    /// # Errors
    ///
    /// It does not apply to that job.
    pub fn decide(&self, state: &State, cx: &Env<'_>) -> Result<Action, Refusal> {
        Ok(match self {
            Self::RunNow | Self::Reschedule(_) | Self::Reset if state.has_lost_its_name() && state.is_failed() => {
                return Err(Refusal::Superseded);
            }
            Self::Retry if !state.is_failed() => return Err(Refusal::NotFailed),
            Self::Pause => Action::Step(Event::Pause),
            Self::Resume => Action::Step(Event::Resume),
            Self::RunNow => Action::Step(Event::RunNow),
            Self::Retry => Action::Step(Event::Retry),
            Self::Cancel => Action::Step(Event::Cancel),
            Self::End => Action::Step(Event::End),
            Self::Remove => Action::Remove,
            Self::Reset => Action::Reset,
            Self::Reschedule(triggers) => {
                let spec = cx.spec.with_triggers(triggers.clone()).map_err(Refusal::Invalid)?;
                if !state.would_run_again(&Env { spec: &spec, ..*cx }) {
                    return Err(Refusal::NeverFires);
                }
                Action::Override(spec)
            }
        })
    }

    /// Whether a call on many jobs at once, such as a group's or `retry_all`, applies to a job in this state.
    ///
    /// Such a call must not run a job that has ended again by accident.
    #[must_use]
    pub fn applies_in_bulk(&self, state: &State) -> bool {
        match self {
            Self::Remove => true,
            Self::Retry => state.is_failed() && !state.has_lost_its_name(),
            // The pause of a job that has ended would hold its retry, or the job that replaces it.
            Self::Resume => !state.is_finished() || state.is_paused(),
            _ => !state.is_finished(),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Invalid(error) => return error.fmt(f),
            Self::NeverFires => {
                "the new schedule would never fire: its last occurrence has passed, or the job's `repeat`, bounds and \
                 calendar leave none"
            }
            Self::NotFailed => "the job has not failed, so there is nothing to retry; `run_now` runs it",
            Self::Superseded => "the job failed, and a newer one has taken its name; only `retry` runs it",
        })
    }
}
