//! A job's way back to its scheduler. This is the only file that names a layer above its own.

use std::any::TypeId;
use std::sync::Weak;

use jiff::tz::TimeZone;

use super::{Attempt, Code, Command, JobContext, JobId};
use crate::scheduler::Shared;
use crate::{JobHandle, Scheduler};

/// Keeps a scheduler alive for one of its attempts.
pub(crate) struct SchedulerLink(Scheduler);

/// The link that a scheduler's own parts hold. A strong one would keep it alive for ever.
#[derive(Clone)]
pub(crate) struct WeakLink(pub(crate) Weak<Shared>);

/// Controls the job that a failure is about.
#[derive(Debug)]
pub(crate) struct JobLink(JobHandle);

impl SchedulerLink {
    pub(super) fn zone(&self) -> &TimeZone {
        &self.0.0.config.zone
    }

    /// The JSON that earlier runs of a job in memory have kept.
    pub(super) fn kept(&self, id: JobId) -> Option<Box<str>> {
        self.0.read_engine(|engine| engine.kept(id))
    }

    pub(crate) fn job(&self, id: JobId, code: &Code) -> JobLink {
        JobLink(JobHandle::new(self.0.clone(), id, code.label()))
    }
}

impl WeakLink {
    /// `None` once the scheduler has stopped and been dropped.
    #[inline]
    pub(crate) fn upgrade(&self) -> Option<SchedulerLink> {
        self.0.upgrade().map(|shared| SchedulerLink(Scheduler(shared)))
    }
}

impl JobLink {
    pub(crate) fn of(attempt: &Attempt) -> Self {
        attempt.scheduler.job(attempt.plan.id, &attempt.plan.code)
    }

    pub(super) fn pause(&self) {
        self.0.send(&Command::Pause);
    }
}

impl JobContext {
    /// Whether `T` is what [`scheduler`](Self::scheduler) gives.
    pub(crate) fn is_scheduler<T: ?Sized + 'static>() -> bool {
        TypeId::of::<T>() == TypeId::of::<Scheduler>()
    }

    /// The scheduler that runs the job.
    #[must_use]
    pub fn scheduler(&self) -> &Scheduler {
        &self.0.scheduler.0
    }

    /// A handle to this run's own job.
    #[must_use]
    pub fn handle(&self) -> JobHandle {
        JobLink::of(&self.0).0
    }

    /// Ends the job's schedule. This run goes on.
    pub fn end_schedule(&self) {
        self.handle().send(&Command::End);
    }
}
