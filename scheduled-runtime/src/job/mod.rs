//! The values that programs hold: a job, what its function sees and returns, and its status.

mod attempt;
mod code;
mod context;
pub(crate) mod current;
mod error;
mod event;
mod failure;
mod id;
#[cfg(feature = "tasks")]
mod kept;
mod link;
mod path;
mod query;
mod record;
mod refusal;
mod status;
mod stored;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use scheduled_core::rules::Addition;
use scheduled_core::spec::{self, Bound, Key, Options, Spec, Triggers};

pub(crate) use attempt::{Attempt, RunPlan, Stop};
pub(crate) use code::{Code, Function, Handler, Label, Source, Started, TaskCall};
pub use context::JobContext;
pub use error::{JobError, Permanent};
pub use event::JobEvent;
pub use failure::{Failure, FailureKind};
pub use id::RunId;
pub(crate) use id::{JobId, Target};
pub(crate) use link::{JobLink, WeakLink};
pub(crate) use path::{find_path, last_segment, with_suggestion};
pub(crate) use query::Summary;
pub use query::{JobOrder, JobPage, JobQuery};
pub use record::{RunRecord, RunResult};
pub(crate) use refusal::{annotated_name, job_is_gone, name_taken, never_fires, never_runs, refused, unknown_job};
pub(crate) use scheduled_core::rules::Command;
pub use status::{JobState, JobStatus};
pub(crate) use stored::{StoredJobRef, StoredRun, StoredStatus};

use crate::{Backoff, Calendar, Error, IfExists, Misfire, Overlap, Scope, SpecError, Trigger, trigger};

/// A job to [`add`](crate::Scheduler::add) while the program runs. It has the attribute's options, as methods.
///
/// A mistake in any of them is reported by `add`.
///
/// ```
/// use std::time::Duration;
/// use scheduled_runtime::{Job, Overlap, Scheduler, trigger};
///
/// # #[tokio::main] async fn main() -> Result<(), scheduled_runtime::Error> {
/// # let scheduler = Scheduler::builder().without_annotated_jobs().start()?;
/// let poll = Job::new(|cx| async move {
///     println!("polling for {}", cx.scheduled_at());
///     Ok(())
/// });
/// let poll = poll.name("poll").trigger(trigger::cron("0 * * * * *")?).overlap(Overlap::Allow);
/// scheduler.add(poll.timeout(Duration::from_secs(90)).retries(2)).await?;
/// # Ok(()) }
/// ```
#[must_use = "a job does nothing until it is added to a scheduler"]
pub struct Job {
    pub(crate) code: Arc<Code>,
    pub(crate) triggers: Triggers,
    pub(crate) options: Option<Arc<Options>>,
    if_exists: Option<IfExists>,
    unique_for: Option<Duration>,
    initial_delay: Option<Duration>,
    /// The first option that could not be set.
    mistake: Option<Error>,
}

/// A job whose options have been checked.
pub(crate) struct Checked {
    pub(crate) code: Arc<Code>,
    pub(crate) spec: Spec,
    pub(crate) if_exists: IfExists,
    pub(crate) unique_for: Option<Duration>,
}

impl Checked {
    /// What the rules need to decide between this job and one that has its name.
    #[inline]
    pub(crate) fn addition(&self) -> Addition<'_> {
        Addition { spec: &self.spec, if_exists: self.if_exists, unique_for: self.unique_for }
    }
}

impl Job {
    /// An async job.
    #[inline]
    pub fn new<F, Fut>(function: F) -> Self
    where
        F: Fn(JobContext) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<(), JobError>> + Send + 'static,
    {
        Self::with_code(Code::asynchronous(function))
    }

    /// A sync job. It never runs on the async runtime's threads, so it may block.
    #[inline]
    pub fn blocking(function: impl Fn(JobContext) -> Result<(), JobError> + Send + Sync + 'static) -> Self {
        Self::with_code(Code::blocking(function))
    }

    #[inline]
    pub(crate) fn with_code(code: Arc<Code>) -> Self {
        let triggers = Triggers::new();
        Self { code, triggers, options: None, if_exists: None, unique_for: None, initial_delay: None, mistake: None }
    }

    /// Adds a trigger. With several, equal instants make one run.
    #[inline]
    pub fn trigger(mut self, trigger: impl Trigger) -> Self {
        self.triggers.push(trigger.into_schedule());
        self
    }

    /// The name that control calls find the job by. A job without one is known as `unnamed#N`, and is forgotten when
    /// its schedule ends, unless it is a task's and has failed.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.code.label_mut().name = Some(name.into().into());
        self
    }

    /// What to do if the name is taken.
    pub fn if_exists(mut self, if_exists: IfExists) -> Self {
        self.if_exists = Some(if_exists);
        self
    }

    /// Like [`IfExists::Keep`], with the name taken for this long after the job has ended, in place of 24 hours.
    pub fn unique_for(mut self, duration: Duration) -> Self {
        self.unique_for = Some(duration);
        self
    }

    /// Handles this job's failures in place of the scheduler's error handler.
    pub fn on_error(mut self, handler: impl Fn(&Failure) + Send + Sync + 'static) -> Self {
        self.code.label_mut().on_error = Some(Arc::new(handler));
        self
    }

    /// Nothing fires until this has passed. With no trigger, the job runs once then.
    pub fn initial_delay(mut self, delay: Duration) -> Self {
        self.initial_delay = Some(delay);
        self
    }

    /// Sets an option from text, as the attribute would read it, such as `("timeout", "90s")` from a configuration
    /// file. For triggers, parse a [`Schedule`](crate::Schedule). For `${KEY}`, call
    /// [`resolve_placeholders`](crate::Scheduler::resolve_placeholders) first.
    pub fn option(mut self, key: &str, value: &str) -> Self {
        let set = |options: &mut Options| options.set(key.parse::<Key>()?, value, Duration::from_millis(1));
        let result: Result<(), SpecError> = set(Arc::make_mut(self.options.get_or_insert_default()));
        result.err().into_iter().fold(self, |job, error| job.with_mistake(error.into()))
    }

    /// The IANA zone of the job's triggers, calendar and bounds. The default is the system's.
    pub fn zone(self, name: impl Into<String>) -> Self {
        self.option("zone", &name.into())
    }

    /// The group that [`Scheduler::group`](crate::Scheduler::group) controls the job with.
    pub fn group(self, group: impl Into<String>) -> Self {
        self.option("group", &group.into())
    }

    /// What the job does, for status and the dashboard.
    pub fn description(self, description: impl Into<String>) -> Self {
        self.option("description", &description.into())
    }

    /// The pool that the job runs on.
    pub fn pool(self, pool: impl Into<String>) -> Self {
        self.option("pool", &pool.into())
    }

    /// When the pool is full, a higher priority goes first. The default is 0.
    pub fn priority(self, priority: i32) -> Self {
        self.set(Key::Priority, |options| options.priority = priority)
    }

    /// The default is `Queue` for a fixed rate, a one-shot or several triggers, and otherwise `Skip`.
    pub fn overlap(self, overlap: Overlap) -> Self {
        self.set(Key::Overlap, |options| options.overlap = Some(overlap))
    }

    /// The default is `Once`.
    pub fn misfire(self, misfire: Misfire) -> Self {
        self.set(Key::Misfire, |options| options.misfire = misfire)
    }

    /// Fails an attempt that takes longer.
    pub fn timeout(self, timeout: Duration) -> Self {
        self.set(Key::Timeout, |options| options.timeout = Some(timeout))
    }

    /// How many more attempts a failed run gets. The default is 20 for a task's one-shot, and otherwise 0.
    pub fn retries(self, retries: u32) -> Self {
        self.set(Key::Retries, |options| options.retries = retries)
    }

    /// The wait before each retry. A `Duration` is the first wait, which doubles up to ten minutes.
    pub fn backoff(self, backoff: impl Into<Backoff>) -> Self {
        self.set(Key::Backoff, |options| options.backoff = Some(backoff.into()))
    }

    /// Delays each run by a random time up to this, and never past the next occurrence. The schedule does not shift.
    pub fn jitter(self, jitter: Duration) -> Self {
        self.set(Key::Jitter, |options| options.jitter = Some(jitter))
    }

    /// Ends the schedule after this many scheduled runs in all.
    pub fn repeat(self, runs: u64) -> Self {
        self.set(Key::Repeat, |options| options.repeat = Some(runs))
    }

    /// Nothing fires before this instant. A fixed rate's grid runs through it.
    pub fn start_at(self, instant: Timestamp) -> Self {
        self.set(Key::StartAt, |options| options.start_at = Some(Bound::Instant(instant)))
    }

    /// Nothing fires after this instant.
    pub fn end_at(self, instant: Timestamp) -> Self {
        self.set(Key::EndAt, |options| options.end_at = Some(Bound::Instant(instant)))
    }

    /// Leaves out the calendar's days and hours, on top of any calendar given before.
    pub fn calendar(self, calendar: Calendar) -> Self {
        self.set(Key::Calendar, |options| {
            options.calendar = Some(Box::new(options.calendar.take().unwrap_or_default().and(calendar)));
        })
    }

    /// Starts the job paused.
    pub fn paused(self, paused: bool) -> Self {
        self.set(Key::Paused, |options| options.paused = paused)
    }

    /// Runs the job once when it is added, if nothing is due then.
    pub fn run_on_start(self, run: bool) -> Self {
        self.set(Key::RunOnStart, |options| options.run_on_start = run)
    }

    /// Whether the job runs in every process or once in the cluster.
    pub fn scope(self, scope: Scope) -> Self {
        self.set(Key::Scope, |options| options.scope = Some(scope))
    }

    /// Whether a stored job's run that was cut off with its process runs again. The default is `true`.
    pub fn recover(self, recover: bool) -> Self {
        self.set(Key::Recover, |options| options.recover = recover)
    }

    fn set(mut self, key: Key, change: impl FnOnce(&mut Options)) -> Self {
        let options = Arc::make_mut(self.options.get_or_insert_default());
        change(options);
        options.mark(key);
        self
    }

    pub(crate) fn with_mistake(mut self, error: Error) -> Self {
        self.mistake.get_or_insert(error);
        self
    }

    #[inline]
    pub(crate) fn check(mut self) -> Result<Checked, Error> {
        if let Some(mistake) = self.mistake {
            return Err(mistake);
        }
        if let Some(name) = &self.code.label().name {
            spec::check_name(Key::Name, name)?;
        }
        #[cfg(feature = "metrics")]
        if let Some(group) = self.options.as_ref().and_then(|options| options.group.clone()) {
            self.code.label_mut().group = Some(group);
        }
        match self.initial_delay {
            Some(delay) if self.triggers.is_empty() => self.triggers.push(trigger::after(delay)),
            Some(delay) => self.triggers = self.triggers.into_iter().map(|t| t.initial_delay(delay)).collect(),
            None => {}
        }
        let if_exists = match (self.if_exists, self.unique_for) {
            (if_exists, None) => if_exists.unwrap_or_default(),
            (None | Some(IfExists::Keep), Some(_)) => IfExists::Keep,
            (Some(other), Some(_)) => {
                return Err(Error::invalid(format!(
                    "`unique_for` keeps the old job, so leave out `IfExists::{other:?}`"
                )));
            }
        };
        let mut spec = Spec::new(self.triggers, self.options)?;
        if self.code.label().task.is_some() {
            spec.retry_by_default();
        }
        Ok(Checked { code: self.code, spec, if_exists, unique_for: self.unique_for })
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job")
            .field("name", &self.code.label().name)
            .field("triggers", &self.triggers)
            .finish_non_exhaustive()
    }
}
