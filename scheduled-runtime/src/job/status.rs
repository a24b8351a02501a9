//! What can be read about a job.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use scheduled_core::Moment;
use scheduled_core::rules::{Env, State};
use scheduled_core::spec::Spec;

use super::{Source, StoredStatus, TaskCall, never_fires};
use crate::config::DEFAULT_POOL;
use crate::{Error, Preview, RunRecord, Schedule, Scope};

/// A job as it was at one instant.
#[derive(Clone, Debug)]
pub struct JobStatus {
    pub(crate) name: String,
    pub(crate) key: u64,
    pub(crate) source: Source,
    pub(crate) spec: Spec,
    /// The spec that `reset` returns to, while another is in force.
    pub(crate) declared: Option<Spec>,
    pub(crate) rules: State,
    pub(crate) default_zone: TimeZone,
    pub(crate) now: Moment,
    pub(crate) is_failing: bool,
    pub(crate) last_error: Option<Arc<str>>,
    /// Newest first.
    pub(crate) recent: Vec<RunRecord>,
    pub(crate) task: Option<TaskCall>,
    pub(crate) stored: Option<Box<StoredStatus>>,
}

/// What a job is doing. Where several apply, it is the first of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum JobState {
    /// An attempt is in progress.
    Running,
    /// It is a one-shot whose last attempt failed or was lost. It stays until it is retried or removed.
    Failed,
    /// Its schedule has ended.
    Finished,
    /// It is paused.
    Paused,
    /// A run waits for its next attempt.
    Retrying,
    /// Its triggers are turned off with `"-"`.
    Off,
    /// It waits for its next occurrence, or for a slot in its pool.
    Scheduled,
}

impl JobState {
    pub(crate) fn of(state: &State, spec: &Spec) -> Self {
        if state.runs().iter().any(|run| run.retry_at.is_none()) {
            Self::Running
        } else if state.is_failed() {
            Self::Failed
        } else if state.is_finished() {
            Self::Finished
        } else if state.is_paused() {
            Self::Paused
        } else if !state.runs().is_empty() {
            Self::Retrying
        } else if spec.is_off() {
            Self::Off
        } else {
            Self::Scheduled
        }
    }
}

impl JobStatus {
    /// The job's full name.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its `description`, or the first paragraph of its function's doc comment.
    #[must_use]
    pub fn description(&self) -> Option<&str> {
        let of_task = self.stored.as_ref().and_then(|stored| stored.task_description.as_deref());
        of_task.or(self.spec.options().description.as_deref())
    }

    /// Its group.
    #[must_use]
    pub fn group(&self) -> Option<&str> {
        self.spec.options().group.as_deref()
    }

    /// The pool that it runs on.
    #[must_use]
    pub fn pool(&self) -> &str {
        self.spec.options().pool.as_deref().unwrap_or(DEFAULT_POOL)
    }

    /// Whether it runs in every process or once in the cluster.
    #[must_use]
    pub fn scope(&self) -> Scope {
        if self.stored.is_some() { Scope::Cluster } else { self.spec.options().scope.unwrap_or(Scope::Node) }
    }

    /// Whether it was declared with `#[scheduled]`.
    #[must_use]
    pub fn is_annotated(&self) -> bool {
        self.source == Source::Attribute
    }

    /// Each option that was set, as `(name, text)`.
    pub fn options(&self) -> impl Iterator<Item = (&'static str, String)> {
        self.spec.options().entries().map(|(key, text)| (key.name(), text))
    }

    /// Its schedule in plain English.
    #[must_use]
    pub fn schedule(&self) -> String {
        self.spec.describe()
    }

    /// The triggers in force.
    pub fn triggers(&self) -> &[Schedule] {
        self.spec.triggers()
    }

    /// The declared schedule in plain English, if [`reschedule`](crate::Scheduler::reschedule) has overridden it.
    #[must_use]
    pub fn declared_schedule(&self) -> Option<String> {
        self.declared.as_ref().map(Spec::describe)
    }

    /// Whether another schedule than its declared one is in force.
    #[must_use]
    pub fn is_overridden(&self) -> bool {
        self.declared.is_some()
    }

    /// The zone of its calendar, and of triggers that have none of their own.
    #[must_use]
    pub fn zone(&self) -> &TimeZone {
        self.spec.options().zone.as_ref().unwrap_or(&self.default_zone)
    }

    /// What it is doing.
    #[must_use]
    pub fn state(&self) -> JobState {
        JobState::of(&self.rules, &self.spec)
    }

    /// Whether it is paused. A run may still be in progress.
    #[must_use]
    pub fn is_paused(&self) -> bool {
        self.rules.is_paused()
    }

    /// Whether it failed and a newer job took its name. Only a [`retry`](crate::Scheduler::retry) of this very job
    /// runs it.
    #[must_use]
    pub fn is_superseded(&self) -> bool {
        self.rules.has_lost_its_name()
    }

    /// How many runs are in progress or waiting for a retry.
    #[must_use]
    pub fn active_runs(&self) -> usize {
        self.rules.runs().len()
    }

    /// Its next occurrence, without jitter. It lies in the past while the job waits for a slot or for its own run.
    ///
    /// `None` if the job is paused or has ended, or if the instant depends on a run that has not finished.
    #[must_use]
    pub fn next_run(&self) -> Option<Timestamp> {
        self.rules.next_run().map(Moment::timestamp)
    }

    /// Its coming occurrences, as far as they can be known, with every run taken to be instant.
    pub fn upcoming(&self) -> impl Iterator<Item = Timestamp> {
        self.rules.upcoming(self.env()).map(Moment::timestamp)
    }

    /// The start of each coming minute in which it has an occurrence. Unlike [`upcoming`](Self::upcoming), this is as
    /// quick for a job that fires every millisecond as for one that fires every minute.
    pub fn upcoming_minutes(&self) -> impl Iterator<Item = Timestamp> {
        self.rules.upcoming_minutes(self.env()).map(Moment::timestamp)
    }

    /// What the job would do if it were given these triggers, within its own bounds and calendar. A paused job is taken
    /// to be resumed.
    ///
    /// # Errors
    ///
    /// [`reschedule`](crate::Scheduler::reschedule) would refuse the triggers.
    pub fn preview(&self, triggers: impl IntoIterator<Item = Schedule>) -> Result<Preview, Error> {
        let spec = self.spec.with_triggers(triggers.into_iter().collect())?;
        Preview::of_rescheduled_job(&self.rules, &Env { spec: &spec, ..self.env() }).ok_or_else(never_fires)
    }

    fn env(&self) -> Env<'_> {
        Env {
            spec: &self.spec,
            now: self.now,
            zone: &self.default_zone,
            misfire_threshold: Duration::MAX,
            seed: self.key,
        }
    }

    /// When its latest run started.
    #[must_use]
    pub fn last_run(&self) -> Option<Timestamp> {
        self.rules.last_started().map(Moment::timestamp)
    }

    /// How many runs have started. Retries do not count.
    #[must_use]
    pub fn runs(&self) -> u64 {
        self.rules.started()
    }

    /// How many attempts have failed.
    #[must_use]
    pub fn failures(&self) -> u64 {
        self.rules.failures()
    }

    /// How many occurrences were dropped by the overlap policy or `skip_if`, or were waiting when a pause began.
    #[must_use]
    pub fn skipped(&self) -> u64 {
        self.rules.skipped()
    }

    /// How many occurrences were dropped by the misfire policy.
    #[must_use]
    pub fn missed(&self) -> u64 {
        self.rules.missed()
    }

    /// Whether it has failed, and not succeeded since.
    #[must_use]
    pub fn is_failing(&self) -> bool {
        self.is_failing
    }

    /// The text of its latest failure, cut to 4 KiB.
    #[must_use]
    pub fn last_error(&self) -> Option<&str> {
        self.last_error.as_deref()
    }

    /// Its latest attempts that have ended, newest first. [`Builder::history`](crate::Builder::history) sets how many.
    #[must_use]
    pub fn recent_runs(&self) -> &[RunRecord] {
        &self.recent
    }
}

#[cfg(feature = "tasks")]
impl JobStatus {
    /// The name of the [`task`](crate::task) that it runs, if it runs one.
    #[must_use]
    pub fn task(&self) -> Option<&str> {
        Some(&self.task.as_ref()?.name)
    }

    /// Its task's payload as JSON, if it has one. A listing does not read the payloads of stored jobs.
    #[must_use]
    pub fn payload(&self) -> Option<&str> {
        Some(&*self.task.as_ref()?.payload).filter(|json| *json != TaskCall::NO_PAYLOAD)
    }
}
