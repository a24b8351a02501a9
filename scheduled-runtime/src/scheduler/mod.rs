//! The scheduler's public face.

mod exit;
mod group;
mod handle;
mod pool;
mod reading;
mod shutdown;
mod signals;
#[cfg(feature = "store")]
mod stored;
#[cfg(feature = "store")]
pub mod transactions;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;

pub use group::Group;
pub use handle::JobHandle;
pub use pool::Pool;
pub use shutdown::Shutdown;

use crate::clock::Now;
use crate::config::Config;
use crate::declare::{Declarations, Properties};
use crate::executor::Executor;
use crate::job::{Checked, Command, Target};
use crate::memory::{Engine, ShutdownReport};
use crate::{Clock, Error, Job, JobContext, JobError, JobQuery, JobStatus, Reply, Schedule, Scope, Trigger};

/// A running scheduler. It is cheap to clone, and dropping it stops nothing.
///
/// A job is found by its exact name. An annotated one is also found by a `::` suffix that no other has. Each call gives
/// a [`Reply`]: `.await` it, or `.wait()` in sync code. Any of them may be made from inside a job. The exception is a
/// job that holds a `Transaction` on SQLite: it has the only write lock, so a call that it awaits is refused.
///
/// ```
/// use std::time::Duration;
/// use scheduled_runtime::{Job, Scheduler, trigger};
///
/// # #[tokio::main] async fn main() -> Result<(), scheduled_runtime::Error> {
/// let scheduler = Scheduler::builder().without_annotated_jobs().start()?;
/// scheduler.add(Job::blocking(|_| Ok(())).name("backup").trigger(trigger::cron("0 0 2 * * *")?)).await?;
///
/// scheduler.reschedule("backup", trigger::cron("0 0 3 * * *")?).await?;
/// assert_eq!(scheduler.status("backup").await?.schedule(), "at 03:00 every day");
/// assert!(scheduler.shutdown().await.is_clean());
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Scheduler(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) config: Arc<Config>,
    pub(crate) executor: Arc<Executor<Engine>>,
    pub(crate) declarations: Arc<Declarations>,
    pub(crate) properties: Properties,
    pub(crate) grace: Duration,
    pub(crate) report: watch::Sender<Option<ShutdownReport>>,
    #[cfg(feature = "store")]
    pub(crate) node: Option<Arc<crate::cluster::Node>>,
}

impl Scheduler {
    /// The clock that it goes by.
    #[inline]
    #[must_use]
    pub fn clock(&self) -> &Clock {
        &self.0.config.clock
    }

    /// Fills in `${KEY}` and `${KEY:default}` as the attribute does, for the options of a [`Job`].
    ///
    /// A `Job` does not do this by itself, because its text may come from people who should not read the environment.
    ///
    /// ```
    /// # use scheduled_runtime::{Job, Scheduler, trigger};
    /// # let scheduler = Scheduler::builder().without_annotated_jobs().start()?;
    /// let schedule = trigger::cron(&scheduler.resolve_placeholders("${report.cron:0 0 6 * * *}")?)?;
    /// let job = Job::blocking(|_| Ok(())).trigger(schedule).option("retries", &scheduler.resolve_placeholders("${RETRIES:3}")?);
    /// # Ok::<(), scheduled_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// A placeholder is malformed, or has neither a value nor a default.
    pub fn resolve_placeholders(&self, text: &str) -> Result<String, Error> {
        let filled = self.0.properties.fill(text).map(|filled| filled.text);
        filled.map_err(|why| Error::invalid(format!("the text {why}")))
    }

    /// Runs an async closure on a trigger, as an unnamed job with default options.
    ///
    /// # Errors
    ///
    /// The trigger cannot fire, or the scheduler has been shut down.
    #[inline]
    pub fn schedule<F, Fut>(&self, trigger: impl Trigger, function: F) -> Result<JobHandle, Error>
    where
        F: Fn(JobContext) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<(), JobError>> + Send + 'static,
    {
        self.add_in_memory(Job::new(function).trigger(trigger).check()?)
    }

    /// Like [`schedule`](Self::schedule), for sync code.
    ///
    /// # Errors
    ///
    /// The trigger cannot fire, or the scheduler has been shut down.
    pub fn schedule_blocking(
        &self,
        trigger: impl Trigger,
        function: impl Fn(JobContext) -> Result<(), JobError> + Send + Sync + 'static,
    ) -> Result<JobHandle, Error> {
        self.add_in_memory(Job::blocking(function).trigger(trigger).check()?)
    }

    /// Adds a job. It is refused if an option is wrong, it could never run, or its name is taken.
    pub fn add(&self, job: Job) -> Reply<JobHandle> {
        let checked = self.check(job);
        #[cfg(feature = "store")]
        if let Some(node) = self.node().filter(|_| checked.iter().any(|job| self.needs_store(job))) {
            return checked.and_then(|job| self.add_with_store(node, job)).unwrap_or_else(|error| Err(error).into());
        }
        checked.and_then(|job| self.add_in_memory(job)).into()
    }

    /// Adds all of the jobs or, if one is refused, none.
    pub fn add_all(&self, jobs: impl IntoIterator<Item = Job>) -> Reply<()> {
        let checked: Result<Vec<Checked>, Error> = jobs.into_iter().map(|job| self.check(job)).collect();
        #[cfg(feature = "store")]
        if let Some(node) = self.node().filter(|_| checked.iter().flatten().any(|job| self.needs_store(job))) {
            return checked
                .and_then(|jobs| self.add_all_with_store(node, jobs))
                .unwrap_or_else(|error| Err(error).into());
        }
        checked.and_then(|jobs| self.add_all_in_memory(jobs)).into()
    }

    /// Removes a job, and cancels its runs in progress. A run that removes its own job is not cancelled by that.
    pub fn remove(&self, name: impl Into<String>) -> Reply<()> {
        self.command(Target::Name(&name.into()), &Command::Remove)
    }

    /// Removes every job that matches, whatever the query's `limit` and `offset`. Answers with how many.
    pub fn remove_all(&self, query: JobQuery) -> Reply<usize> {
        self.command_all(query, &Command::Remove)
    }

    /// Gives a [failed](crate::JobState::Failed) job a fresh set of attempts, under the same run id.
    pub fn retry(&self, name: impl Into<String>) -> Reply<()> {
        self.command(Target::Name(&name.into()), &Command::Retry)
    }

    /// Retries every failed job that matches, whatever the query's `limit` and `offset`. Answers with how many.
    ///
    /// It passes over [superseded](JobStatus::is_superseded) jobs.
    pub fn retry_all(&self, query: JobQuery) -> Reply<usize> {
        self.command_all(query, &Command::Retry)
    }

    /// Stops a job from starting runs and retries. An attempt in progress goes on.
    pub fn pause(&self, name: impl Into<String>) -> Reply<()> {
        self.command(Target::Name(&name.into()), &Command::Pause)
    }

    /// Lets a paused job fire again. Occurrences during the pause are not made up for, but a one-shot that fell due
    /// runs now.
    pub fn resume(&self, name: impl Into<String>) -> Reply<()> {
        self.command(Target::Name(&name.into()), &Command::Resume)
    }

    /// Runs a job once, outside its schedule, even while it is paused. It does not wait for the run.
    ///
    /// Unless the job allows overlap, the run waits for one in progress. Calls made before it starts share it.
    /// If a one-shot has failed, or a run that would be in the way waits for a retry, that attempt starts instead.
    pub fn run_now(&self, name: impl Into<String>) -> Reply<()> {
        self.command(Target::Name(&name.into()), &Command::RunNow)
    }

    /// Cancels a job's runs in progress, and their retries. Its schedule goes on.
    pub fn cancel_runs(&self, name: impl Into<String>) -> Reply<()> {
        self.command(Target::Name(&name.into()), &Command::Cancel)
    }

    /// Replaces all of a job's triggers with this one. A trigger with no zone of its own keeps the job's.
    ///
    /// A fixed rate or delay counts from the job's last run, and fires at once if that is long enough ago.
    pub fn reschedule(&self, name: impl Into<String>, trigger: impl Trigger) -> Reply<()> {
        self.set_triggers(name, [trigger.into_schedule()])
    }

    /// Like [`reschedule`](Self::reschedule), with several triggers.
    pub fn set_triggers(&self, name: impl Into<String>, triggers: impl IntoIterator<Item = Schedule>) -> Reply<()> {
        self.command(Target::Name(&name.into()), &Command::Reschedule(triggers.into_iter().collect()))
    }

    /// Returns a rescheduled job to the triggers that it was declared or added with.
    pub fn reset(&self, name: impl Into<String>) -> Reply<()> {
        self.command(Target::Name(&name.into()), &Command::Reset)
    }

    /// A job's schedule, counts and recent runs.
    pub fn status(&self, name: impl Into<String>) -> Reply<JobStatus> {
        self.status_of(Target::Name(&name.into()))
    }

    /// Stops every job in this process from firing, as if it were paused, until [`activate`](Self::activate).
    ///
    /// Attempts in progress go on, and `run_now` still works.
    pub fn standby(&self) {
        self.with_engine(|engine, now| engine.set_standby(true, now));
        #[cfg(feature = "store")]
        self.node().inspect(|node| node.set_activity(crate::store::Activity::Standby));
    }

    /// Ends standby. Jobs that are paused themselves stay paused.
    pub fn activate(&self) {
        self.with_engine(|engine, now| engine.set_standby(false, now));
        #[cfg(feature = "store")]
        self.node().inspect(|node| node.set_activity(crate::store::Activity::Active));
    }

    /// Whether it is in standby.
    #[must_use]
    pub fn is_in_standby(&self) -> bool {
        self.read_engine(Engine::is_in_standby)
    }

    /// The tasks that jobs can name, in the order of their names.
    #[cfg(feature = "tasks")]
    pub fn tasks(&self) -> impl Iterator<Item = &crate::TaskInfo> {
        self.0.declarations.tasks()
    }

    #[inline]
    pub(crate) fn with_engine<R>(&self, change: impl FnOnce(&mut Engine, Now) -> R) -> R {
        self.0.executor.update(change)
    }

    pub(crate) fn read_engine<R>(&self, read: impl FnOnce(&Engine) -> R) -> R {
        self.0.executor.read(read)
    }

    pub(crate) fn command(&self, target: Target<'_>, command: &Command) -> Reply<()> {
        #[cfg(feature = "store")]
        if let stored::JobRef::Stored(node, job) = self.locate(target) {
            return self.command_stored(node, job, command.clone());
        }
        self.command_in_memory(target, command).into()
    }

    pub(crate) fn command_in_memory(&self, target: Target<'_>, command: &Command) -> Result<(), Error> {
        self.with_engine(|engine, now| engine.command(target, command, now))
    }

    #[allow(clippy::needless_pass_by_value, reason = "a query is built in the call")]
    fn command_all(&self, query: JobQuery, command: &Command) -> Reply<usize> {
        let local = self.command_all_in_memory(&query, command);
        #[cfg(feature = "store")]
        if let Some((node, &local)) = self.node().zip(local.as_ref().ok()) {
            let (touches, command) = (crate::cluster::Touches::ChangesAnySlowly, command.clone());
            return node
                .client
                .call(touches, |client| async move { Ok(local + client.command_all(query, command).await?) });
        }
        local.into()
    }

    /// It works in slices, so that jobs keep starting meanwhile.
    fn command_all_in_memory(&self, query: &JobQuery, command: &Command) -> Result<usize, Error> {
        let (mut count, mut next) = (0, Some(0));
        while let Some(from) = next {
            next = self.0.executor.scan(|engine, now| engine.command_slice(query, command, from, &mut count, now))?;
        }
        Ok(count)
    }

    fn status_of(&self, target: Target<'_>) -> Reply<JobStatus> {
        #[cfg(feature = "store")]
        if let stored::JobRef::Stored(node, job) = self.locate(target) {
            return self.status_stored(node, job);
        }
        self.status_in_memory(target).into()
    }

    pub(crate) fn status_in_memory(&self, target: Target<'_>) -> Result<JobStatus, Error> {
        self.with_engine(|engine, now| engine.reader().status(target, now))
    }

    #[cfg_attr(not(feature = "store"), expect(clippy::unused_self))]
    pub(crate) fn has_store(&self) -> bool {
        #[cfg(feature = "store")]
        if self.0.node.is_some() {
            return true;
        }
        false
    }

    #[inline]
    pub(crate) fn check(&self, job: Job) -> Result<Checked, Error> {
        let job = self.check_options_and_place(job)?;
        #[cfg(feature = "metrics")]
        if let Some(series) = job.code.label().own_series() {
            self.0.executor.reporter.register_series(series);
        }
        Ok(job)
    }

    #[inline]
    #[cfg_attr(not(feature = "tasks"), expect(clippy::unused_self))]
    fn check_options_and_place(&self, job: Job) -> Result<Checked, Error> {
        #[cfg(feature = "tasks")]
        if job.code.label().task.is_some() {
            let job = self.0.declarations.check_task_job(job)?;
            if job.spec.options().scope == Some(Scope::Cluster) && !self.clock().is_simulated() && !self.has_store() {
                return Err(Error::invalid("`Scope::Cluster` needs a store; start with `.start_with(store)`"));
            }
            #[cfg(feature = "store")]
            self.check_place(&job)?;
            return Ok(job);
        }
        let job = job.check()?;
        if job.spec.options().scope == Some(Scope::Cluster) {
            let why = "a closure cannot be stored, so it stays on its node; use a `#[task]` or an annotated job";
            return Err(Error::invalid(why));
        }
        #[cfg(feature = "store")]
        if self.has_store() {
            self.check_place(&job)?;
        }
        Ok(job)
    }

    #[inline]
    fn add_in_memory(&self, job: Checked) -> Result<JobHandle, Error> {
        let name = job.code.label().name.clone();
        // Borrowed, so that a job that is refused is dropped outside the lock.
        let mut job = Some(job);
        let (id, was_added) = self.with_engine(|engine, now| {
            job.iter().try_for_each(|job| engine.admits(job, now))?;
            Ok::<_, Error>(engine.add(job.take().expect("the job is added once"), now))
        })?;
        Ok(JobHandle { scheduler: self.clone(), id, name, key: 0, stored: None, was_added })
    }

    pub(crate) fn add_all_in_memory(&self, mut jobs: Vec<Checked>) -> Result<(), Error> {
        self.with_engine(|engine, now| {
            engine.admits_all(&jobs, now)?;
            jobs.drain(..).for_each(|job| _ = engine.add(job, now));
            Ok(())
        })
    }
}

impl fmt::Debug for Scheduler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scheduler").field("pools", &self.0.config.pools).finish_non_exhaustive()
    }
}
