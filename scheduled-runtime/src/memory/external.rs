//! Single attempts that the engine runs for someone else: a closure submitted to a pool, or a stored job's run.

use std::sync::Arc;
use std::time::Duration;

use jiff::tz::TimeZone;
use scheduled_core::queue::{Place, SlotIndex};
use scheduled_core::rules::{Class, Run};

use super::Engine;
use super::slots::SlotOwner;
use crate::clock::Now;
use crate::config::PoolIndex;
use crate::executor::Report;
use crate::job::{Code, JobId, Source, Stop};
use crate::{Error, ErrorKind};

pub(crate) struct ExternalRun {
    pub(crate) code: Arc<Code>,
    /// The first half of its run id.
    pub(crate) key: u64,
    pub(crate) run: Run,
    pub(crate) zone: Option<TimeZone>,
    pub(crate) pool: PoolIndex,
    pub(crate) priority: i32,
    pub(crate) class: Class,
    pub(crate) timeout: Option<Duration>,
    /// Whether a failure would be retried.
    pub(crate) has_retry: bool,
    /// Called outside the lock once its slot in the pool is free, with `None` if it never started.
    pub(crate) done: Box<dyn FnOnce(Option<Report>) + Send>,
}

impl Engine {
    /// Whether the pool takes another submitted closure.
    pub(crate) fn admits_closure(&self, pool: PoolIndex) -> Result<(), Error> {
        self.check_running()?;
        let (config, queue) = (self.config.pool(pool), &self.queue.pools[usize::from(pool)]);
        if self.submitted[usize::from(pool)] >= config.queue.saturating_add(queue.size - queue.running) {
            let (name, queue) = (&config.name, config.queue);
            let fix = "submit again later, or raise the bound with `.pool_queue_limit(..)` on the builder";
            return Err(Error::new(
                ErrorKind::QueueFull,
                format!("pool {name:?} is full, and so is its queue of {queue}; {fix}"),
            ));
        }
        Ok(())
    }

    /// Queues the run in its pool.
    pub(crate) fn enqueue(&mut self, external: ExternalRun, now: Now) -> JobId {
        let place = Place {
            at: external.run.scheduled_at.min(now.wall),
            priority: external.priority,
            pool: external.pool,
            class: external.class,
        };
        self.submitted[usize::from(external.pool)] += usize::from(external.is_submitted());
        let id = self.slots.insert(|| SlotOwner::External(Box::new(external)));
        self.queue.set(id.slot, Some(place));
        if self.check_running().is_err() {
            self.end_external(id.slot, None);
        }
        id
    }

    /// Whether the run waits or runs.
    pub(crate) fn has_external(&self, id: JobId) -> bool {
        self.slots.holds(id) && self.slots.is_external(id.slot)
    }

    /// Returns whether the run was waiting, or running and not told to stop before.
    pub(crate) fn cancel_external(&mut self, id: JobId) -> bool {
        if !self.has_external(id) {
            return false;
        }
        if let Some(attempt) = self.slots.attempts_of(id.slot).first() {
            return attempt.stop(Stop::Cancelled);
        }
        self.end_external(id.slot, None);
        true
    }

    /// Frees the slot of an external run that has ended, or that will never start.
    pub(super) fn end_external(&mut self, slot: SlotIndex, report: Option<Report>) {
        self.queue.set(slot, None);
        if let SlotOwner::External(external) = self.slots.vacate(slot) {
            self.submitted[usize::from(external.pool)] -= usize::from(external.is_submitted() && report.is_none());
            self.deferred.after_unlock(move |_| (external.done)(report));
        }
    }
}

impl ExternalRun {
    pub(super) fn is_submitted(&self) -> bool {
        self.code.label().source == Source::Submitted
    }
}
