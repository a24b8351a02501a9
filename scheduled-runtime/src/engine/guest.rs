//! Single attempts that the engine runs for someone else: a closure submitted to a pool, or a stored job's run.

use std::sync::Arc;
use std::time::Duration;

use jiff::tz::TimeZone;
use scheduled_core::rules::Run;

use super::slots::Tenant;
use super::timetable::Place;
use super::{Engine, JobId, Now, PoolIndex, SlotIndex};
use crate::executor::Report;
use crate::job::{Code, Source};
use crate::{Error, ErrorKind};

pub(crate) struct Guest {
    pub(crate) code: Arc<Code>,
    /// The first half of its run id.
    pub(crate) key: u64,
    pub(crate) run: Run,
    pub(crate) zone: Option<TimeZone>,
    pub(crate) pool: PoolIndex,
    pub(crate) priority: i32,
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
        let (config, lane) = (self.config.pool(pool), self.lane(pool));
        if self.submitted[usize::from(pool)] >= config.queue.saturating_add(lane.size - lane.running) {
            let (name, queue) = (&config.name, config.queue);
            let fix = "submit again later, or raise the bound with `.pool_queue_limit(..)` on the builder";
            return Err(Error::new(
                ErrorKind::QueueFull,
                format!("pool {name:?} is full, and so is its queue of {queue}; {fix}"),
            ));
        }
        Ok(())
    }

    /// Queues the guest in its pool.
    pub(crate) fn invite(&mut self, guest: Guest, now: Now) -> JobId {
        let place = Place { at: guest.run.scheduled_at.min(now.wall), priority: guest.priority, pool: guest.pool };
        self.submitted[usize::from(guest.pool)] += usize::from(guest.is_submitted());
        let id = self.slots.insert(|| Tenant::Guest(Box::new(guest)));
        self.timetable.set(id.slot, Some(place));
        if self.check_running().is_err() {
            self.dismiss(id.slot, None);
        }
        id
    }

    /// Whether the guest waits or runs.
    #[cfg(feature = "store")]
    pub(crate) fn hosts(&self, id: JobId) -> bool {
        self.slots.holds(id) && matches!(self.slots[id.slot].tenant, Tenant::Guest(_))
    }

    /// Returns whether the guest was waiting, or running and not told to stop before.
    #[cfg(feature = "store")]
    pub(crate) fn cancel_guest(&mut self, id: JobId) -> bool {
        if !self.hosts(id) {
            return false;
        }
        if let Some(attempt) = self.slots.attempts_of(id.slot).first() {
            return attempt.stop(crate::executor::Stop::Cancelled);
        }
        self.dismiss(id.slot, None);
        true
    }

    /// Frees the slot of a guest that has ended, or that will never start.
    pub(super) fn dismiss(&mut self, slot: SlotIndex, report: Option<Report>) {
        self.timetable.set(slot, None);
        if let Tenant::Guest(guest) = self.slots.vacate(slot) {
            self.submitted[usize::from(guest.pool)] -= usize::from(guest.is_submitted() && report.is_none());
            self.before_returning(move |_| (guest.done)(report));
        }
    }
}

impl Guest {
    pub(super) fn is_submitted(&self) -> bool {
        self.code.label().source == Source::Submitted
    }
}
