use std::sync::Arc;

use crate::job::{Command, JobId, Label, StoredRun, Target};
use crate::{JobStatus, Reply, Schedule, Scheduler, Trigger};
#[cfg(feature = "store")]
use crate::{cluster::Node, job::StoredJobRef};

/// Controls one job. Dropping it stops nothing.
///
/// Once the job has been removed, the handle does not reach a later job of the same name.
#[derive(Clone, Debug)]
pub struct JobHandle {
    pub(super) scheduler: Scheduler,
    pub(super) id: JobId,
    pub(super) name: Option<Arc<str>>,
    /// A stored job's key, or 0.
    pub(super) key: u64,
    pub(super) stored: Option<Arc<dyn StoredRun>>,
    pub(crate) was_added: bool,
}

impl JobHandle {
    pub(crate) fn new(scheduler: Scheduler, id: JobId, label: &Label) -> Self {
        Self {
            scheduler,
            id,
            name: label.name.clone(),
            key: label.stored_key.map_or(0, Into::into),
            stored: label.stored.clone(),
            was_added: true,
        }
    }

    /// The name that the [`Scheduler`]'s calls find the job by.
    #[must_use]
    pub fn name(&self) -> String {
        self.name.as_deref().map_or_else(|| self.id.name(), str::to_owned)
    }

    /// Whether `add` took the new job. It is `false` when [`IfExists`](crate::IfExists) kept the old one, which this
    /// handle then controls.
    #[must_use]
    pub fn was_added(&self) -> bool {
        self.was_added
    }

    /// Removes the job and cancels its runs in progress. Nothing happens if it is gone already.
    ///
    /// A run that removes its own job is not cancelled by that.
    ///
    /// For a stored job it commits in the background. A run that has the store's transaction and removes its own job
    /// goes on, and the removal commits with its end.
    pub fn cancel(&self) {
        self.send(&Command::Remove);
    }

    /// See [`Scheduler::cancel_runs`].
    pub fn cancel_runs(&self) -> Reply<()> {
        self.command(&Command::Cancel)
    }

    /// See [`Scheduler::pause`].
    pub fn pause(&self) -> Reply<()> {
        self.command(&Command::Pause)
    }

    /// See [`Scheduler::resume`].
    pub fn resume(&self) -> Reply<()> {
        self.command(&Command::Resume)
    }

    /// See [`Scheduler::run_now`].
    pub fn run_now(&self) -> Reply<()> {
        self.command(&Command::RunNow)
    }

    /// See [`Scheduler::retry`].
    pub fn retry(&self) -> Reply<()> {
        self.command(&Command::Retry)
    }

    /// See [`Scheduler::reschedule`].
    pub fn reschedule(&self, trigger: impl Trigger) -> Reply<()> {
        self.set_triggers([trigger.into_schedule()])
    }

    /// See [`Scheduler::set_triggers`].
    pub fn set_triggers(&self, triggers: impl IntoIterator<Item = Schedule>) -> Reply<()> {
        self.command(&Command::Reschedule(triggers.into_iter().collect()))
    }

    /// See [`Scheduler::reset`].
    pub fn reset(&self) -> Reply<()> {
        self.command(&Command::Reset)
    }

    /// See [`Scheduler::status`].
    pub fn status(&self) -> Reply<JobStatus> {
        #[cfg(feature = "store")]
        if let Some((node, job)) = self.in_store() {
            return self.scheduler.status_stored(node, job);
        }
        self.scheduler.status_of(Target::Id(self.id))
    }

    fn command(&self, command: &Command) -> Reply<()> {
        #[cfg(feature = "store")]
        if let Some((node, job)) = self.in_store() {
            return self.scheduler.command_stored(node, job, command.clone());
        }
        self.scheduler.command(Target::Id(self.id), command)
    }

    /// A command with no reply. It can only be refused because the job is gone, which achieves its aim too.
    pub(crate) fn send(&self, command: &Command) {
        #[cfg(feature = "store")]
        if let Some((node, job)) = self.in_store() {
            return node.client.send(job, command.clone());
        }
        drop(self.command(command));
    }
}

#[cfg(feature = "store")]
impl JobHandle {
    pub(super) fn stored(scheduler: Scheduler, name: Arc<str>, (key, was_added): (u64, bool)) -> Self {
        Self { scheduler, id: JobId::STORED, name: Some(name), key, stored: None, was_added }
    }

    fn in_store(&self) -> Option<(&Node, StoredJobRef)> {
        let name = self.name.clone().filter(|_| self.id == JobId::STORED || self.key != 0)?;
        // A row that could not be read has no key yet.
        Some((
            self.scheduler.node()?,
            StoredJobRef { name, key: Some(self.key).filter(|key| *key != 0), run: self.stored.clone() },
        ))
    }
}
