//! Every decision about a job, made once for memory and for the store.
//!
//! A timetable keeps a [`State`] for each job. It waits until [`State::wake`], applies [`Event::Due`] through
//! [`State::step`], and carries out the [`Effect`]s. Memory does this under a lock; a store loads, steps and writes back.
//! Nothing here calls a user's code but [`Question::ask`], which the timetable calls outside its lock.
//!
//! | Who decides | File |
//! |---|---|
//! | What starts when time has passed: overlap and misfire | `due` |
//! | Which due job gets a free slot | `order` |
//! | Whether a run is retried, or its job has failed | `ending` |
//! | Whose fault a crash was | `recovery` |
//! | What happens when a name is taken | `adding` |
//! | What a control call does | `commands`, then `control` |
//! | How long a job that has ended is kept | `retention` |

mod adding;
mod commands;
mod control;
mod due;
mod ending;
mod event;
mod occurrences;
mod order;
mod question;
mod recovery;
mod retention;
mod run;
mod state;
mod upcoming;

use std::time::Duration;

use jiff::tz::TimeZone;

pub use adding::{Addition, Conflict, Existing, superseded_name};
pub use commands::{Action, Command, Refusal};
pub use control::CORRECTION;
pub use event::{Dropped, Effect, Event, Outcome, Wake};
pub use order::{Class, Turns};
pub use question::{Answer, Question};
pub use recovery::{Blame, Crash, Recovery, SuspectLimit};
pub use retention::Retention;
pub use run::{Origin, Run};
pub use state::State;
pub use upcoming::Rhythm;

use crate::Moment;
use crate::spec::Spec;

/// All that a step depends on, besides the state and the event.
#[derive(Clone, Copy, Debug)]
pub struct Env<'a> {
    /// The job's triggers and options.
    pub spec: &'a Spec,
    /// The time.
    pub now: Moment,
    /// The zone to use if the job names none.
    pub zone: &'a TimeZone,
    /// How late a run may be before `misfire = "skip"` drops it.
    pub misfire_threshold: Duration,
    /// Makes this job's jitter differ from other jobs'. It must not change between steps.
    pub seed: u64,
}

#[cfg(feature = "serde")]
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
