//! What can be read about a job.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use scheduled_core::Moment;
use scheduled_core::rules::{Env, State};
use scheduled_core::spec::Spec;

use crate::job::Source;
use crate::{FailureKind, RunId, Schedule, Scope};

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
    #[cfg(feature = "tasks")]
    pub(crate) task: Option<crate::declare::TaskCall>,
    #[cfg(feature = "store")]
    pub(crate) stored: Option<Box<crate::cluster::StoredStatus>>,
}

/// What a job is doing. Where several apply, it is the first of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum JobState {
    /// An attempt is in progress.
    Running,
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
        #[cfg(feature = "store")]
        if let Some(description) = self.stored.as_ref().and_then(|stored| stored.task_description.as_deref()) {
            return Some(description);
        }
        self.spec.options().description.as_deref()
    }

    /// Its group.
    #[must_use]
    pub fn group(&self) -> Option<&str> {
        self.spec.options().group.as_deref()
    }

    /// The pool that it runs on.
    #[must_use]
    pub fn pool(&self) -> &str {
        self.spec.options().pool.as_deref().unwrap_or(crate::engine::DEFAULT_POOL)
    }

    /// Whether it runs in every process or once in the cluster.
    #[must_use]
    pub fn scope(&self) -> Scope {
        #[cfg(feature = "store")]
        if self.stored.is_some() {
            return Scope::Cluster;
        }
        self.spec.options().scope.unwrap_or(Scope::Node)
    }

    /// Whether it was declared with `#[scheduled]`.
    #[must_use]
    pub fn is_annotated(&self) -> bool {
        self.source == Source::Attribute
    }

    /// Each option that differs from its default, as `(name, text)`.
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
        let (spec, now, zone) = (&self.spec, self.now, &self.default_zone);
        self.rules
            .upcoming(Env { spec, now, zone, misfire_threshold: Duration::MAX, seed: self.key })
            .map(Moment::timestamp)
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

/// One attempt that has ended.
#[derive(Clone, Debug)]
pub struct RunRecord {
    pub(crate) id: RunId,
    pub(crate) scheduled_at: Moment,
    pub(crate) started_at: Moment,
    pub(crate) nanos: u64,
    pub(crate) attempt: u32,
    pub(crate) result: RunResult,
    pub(crate) error: Option<Arc<str>>,
    #[cfg(feature = "store")]
    pub(crate) node: Option<Arc<String>>,
}

/// How an attempt ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RunResult {
    /// It returned without an error.
    Succeeded,
    /// It failed, in this way.
    Failed(FailureKind),
    /// It was cancelled, replaced, removed or cut off by shutdown.
    Cancelled,
    /// [`skip_if`](crate::Builder::skip_if) declined it, so it never started.
    Skipped,
    /// A stored job's attempt ended with its node, its node's lease or shutdown's grace. The run got another.
    CutOff,
}

impl RunRecord {
    /// The run that it was an attempt of.
    #[must_use]
    pub fn run_id(&self) -> RunId {
        self.id
    }

    /// Which attempt it was, from 1.
    #[must_use]
    pub fn attempt(&self) -> u32 {
        self.attempt
    }

    /// The run's occurrence.
    #[must_use]
    pub fn scheduled_at(&self) -> Timestamp {
        self.scheduled_at.timestamp()
    }

    /// When it started.
    #[must_use]
    pub fn started_at(&self) -> Timestamp {
        self.started_at.timestamp()
    }

    /// How long after its occurrence it started. That includes jitter and, for a retry, the earlier attempts.
    #[must_use]
    pub fn lateness(&self) -> Duration {
        self.started_at.since(self.scheduled_at)
    }

    /// How long it took.
    #[must_use]
    pub fn duration(&self) -> Duration {
        Duration::from_nanos(self.nanos)
    }

    /// How it ended.
    #[must_use]
    pub fn result(&self) -> RunResult {
        self.result
    }

    /// The text of its failure, cut to 4 KiB.
    #[must_use]
    pub fn error(&self) -> Option<&str> {
        self.error.as_deref()
    }
}
