//! What happens when a job is added under a name that another job has.

use std::time::Duration;

use super::{Env, Event, Retention, State};
use crate::spec::{Key, MAX_NAME_BYTES, Spec};
use crate::{IfExists, Moment};

/// How long a name that was added with `Keep` stays taken after its job has ended.
const UNIQUE_FOR: Duration = Duration::from_hours(24);
/// How long a used-up `repeat` count is remembered, so that adding the job at the next start does not renew it.
const REPEAT_REMEMBERED: Duration = Duration::from_hours(90 * 24);

/// A job that is being added.
#[derive(Clone, Copy, Debug)]
pub struct Addition<'a> {
    /// Its triggers and options.
    pub spec: &'a Spec,
    /// What it asks for if its name is taken.
    pub if_exists: IfExists,
    /// Its `unique_for`.
    pub unique_for: Option<Duration>,
}

/// The job that has the name.
#[derive(Clone, Copy, Debug)]
pub struct Existing<'a> {
    /// What the rules remember of it.
    pub state: &'a State,
    /// The spec that it was added with, whatever overrides that.
    pub declared: &'a Spec,
    /// Whether it was declared with `#[scheduled]`.
    pub is_annotated: bool,
    /// When it ended. It is read only if it has.
    pub ended_at: Moment,
}

/// What the timetable must do with the two jobs.
///
/// Unless it refuses, it then applies [`Addition::remembered`] to the job that has the name, if that is not annotated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conflict {
    /// Refuse the new job.
    Refuse,
    /// Drop the new job, and answer with the old one.
    Keep,
    /// Give the old job the new one's code and spec, drop its override, and apply [`Event::Added`].
    Restart,
    /// Give the old job the new one's code and spec, keep its override, and apply [`Conflict::redeclared`].
    Redeclare,
    /// Delete the old job, and add the new one.
    Delete {
        /// Whether the new one then gets [`Event::Pause`].
        keeps_pause: bool,
    },
    /// Give the old job its [`superseded_name`] and [`Event::Superseded`], and add the new one.
    Rename,
}

impl Addition<'_> {
    /// Decides between this job and the one that has its name.
    #[must_use]
    pub fn against(&self, old: &Existing<'_>, cx: &Env<'_>) -> Conflict {
        let state = old.state;
        let both_recur = !self.spec.is_one_shot() && !old.declared.is_one_shot();
        let keeps_its_count = || {
            both_recur
                && self.spec.has_triggers_of(old.declared)
                && state.runs_left(&Env { spec: old.declared, ..*cx }) == 0
        };
        match self.if_exists {
            IfExists::Keep if old.is_annotated || self.is_held_by(old, cx.now) => Conflict::Keep,
            _ if old.is_annotated => Conflict::Refuse,
            IfExists::Replace if state.is_finished() && !keeps_its_count() => {
                Conflict::Delete { keeps_pause: state.is_paused_by_call() }
            }
            IfExists::Replace if both_recur => Conflict::Redeclare,
            IfExists::Replace => Conflict::Restart,
            _ if state.is_failed() => Conflict::Rename,
            _ if state.is_finished() => Conflict::Delete { keeps_pause: false },
            IfExists::KeepWaiting if is_waiting(state) => Conflict::Keep,
            IfExists::KeepWaiting => Conflict::Restart,
            IfExists::Fail | IfExists::Keep => Conflict::Refuse,
        }
    }

    /// The event that keeps the job's name taken after it has ended, if this addition needs that.
    #[inline]
    #[must_use]
    pub fn remembered(&self) -> Option<Event> {
        match self.if_exists {
            IfExists::Keep => Some(Event::Remember(self.unique_for.unwrap_or(UNIQUE_FOR))),
            IfExists::Replace if self.spec.options().repeat.is_some() => Some(Event::Remember(REPEAT_REMEMBERED)),
            _ => None,
        }
    }

    /// Whether the name counts as taken under `Keep`. The old job's own time holds, if it has one.
    fn is_held_by(&self, old: &Existing<'_>, now: Moment) -> bool {
        let is_recent = now < old.ended_at.after(self.unique_for.unwrap_or(UNIQUE_FOR));
        Retention::of(old.state, old.ended_at, now) != Retention::History
            || (is_recent && !old.state.will_be_remembered())
    }
}

impl Conflict {
    /// The event for [`Conflict::Redeclare`], from the specs in force before and after it.
    #[must_use]
    pub fn redeclared(before: &Spec, after: &Spec) -> Event {
        let same_triggers = after.has_triggers_of(before);
        let same_options = Key::TIMING.iter().all(|key| before.options().get(*key) == after.options().get(*key));
        Event::Replaced { same_triggers, same_timing: same_triggers && same_options }
    }
}

/// Whether an attempt that has not begun is sure to follow.
fn is_waiting(state: &State) -> bool {
    state.has_more_to_start() || state.runs.any(|run| run.retry_at.is_some())
}

/// The name under which a failed job stays when another takes its own. `key` is the first half of its run ids.
#[must_use]
pub fn superseded_name(name: &str, key: u64) -> String {
    let suffix = format!("#{key:016x}");
    format!("{}{suffix}", &name[..name.floor_char_boundary(MAX_NAME_BYTES - suffix.len())])
}
