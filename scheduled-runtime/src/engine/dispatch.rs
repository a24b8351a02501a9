//! Handing out what is due, and taking back what has ended.

use std::sync::Arc;
use std::time::Duration;

use scheduled_core::rules::Event;

use super::slots::Tenant;
use super::timetable::{Lane, NO_POOL};
use super::{Call, Engine, Now, PoolIndex};
use crate::Scheduler;
use crate::clock::Tick;
use crate::executor::{Attempt, Ending, Order, Report, Stop};
use crate::log::must_see;

/// A pool that has been full for this long, with work waiting, logs who holds it.
const STUCK: Tick = 60_000_000_000;
/// How many jobs that start nothing are stepped before the lock is let go.
const STEPS_PER_TURN: usize = 256;
/// The lock is free for this long between turns of sorting a bucket.
const SORTING_REST: Duration = Duration::from_micros(100);

impl Engine {
    /// The next attempt, if one can start now and no call comes first. `ended` is what [`finish`](Self::finish) gave.
    #[inline]
    pub(crate) fn next_run(
        &mut self,
        scheduler: &Scheduler,
        ended: Option<Arc<Attempt>>,
        now: Now,
    ) -> Option<Arc<Attempt>> {
        if self.next_alarm().is_some_and(|alarm| alarm <= now.tick) {
            self.ring_alarms(now);
        }
        if !self.calls.is_empty() || !self.phase.is_running() {
            return None;
        }
        self.timetable.advance(now.wall);
        for _ in 0..STEPS_PER_TURN {
            let Some((slot, pool)) = self.timetable.pop() else {
                if self.timetable.prepare() {
                    break;
                }
                return None;
            };
            let id = self.slots.id(slot);
            if let Tenant::Guest(guest) = &self.slots[slot].tenant {
                self.submitted[usize::from(pool)] -= usize::from(guest.is_submitted());
                let (code, key, run, has_retry) = (guest.code.clone(), guest.key, guest.run, guest.has_retry);
                let (zone, deadline) = (guest.zone.clone(), now.tick_after(guest.timeout));
                let order = Order { code, id, key, run, zone, pool, deadline, has_retry };
                return Some(self.begin(Attempt::of(order, scheduler, ended, now)));
            }
            self.hold_if_in_standby(slot, now);
            if let Some(run) = self.step(slot, Event::Due { room: pool != NO_POOL }, now)
                && let Some(entry) = self.slots.job(slot)
            {
                let (key, options) = (self.config.key_of(id), entry.spec.options());
                let (deadline, has_retry) = (now.tick_after(options.timeout), entry.spec.retries_after(run.attempt));
                let (code, zone) = (entry.code.clone(), entry.spec.zone().cloned());
                let order = Order { code, id, key, run, zone, pool, deadline, has_retry };
                return Some(self.begin(Attempt::of(order, scheduler, ended, now)));
            }
        }
        // Lets go of the lock, and comes back.
        self.later(|_| ());
        None
    }

    pub(crate) fn next_call(&mut self) -> Option<Call> {
        if let Some(code) = self.spent_code.take() {
            self.discard(code);
        }
        self.complete_handover();
        self.file_records();
        self.calls.pop_front()
    }

    /// When there will be a run or a call. `None` if only a call or the end of a run can change that.
    #[inline]
    pub(crate) fn next_wake(&self, now: Now) -> Option<Tick> {
        if !self.calls.is_empty() || (self.phase.is_running() && self.timetable.can_start()) {
            return Some(now.tick);
        }
        let timer = self
            .timetable
            .next_timer(now.wall.after(SORTING_REST))
            .filter(|_| self.phase.is_running())
            .map(|at| now.tick_at(at));
        timer.into_iter().chain(self.next_alarm()).min()
    }

    #[inline]
    fn begin(&mut self, attempt: Arc<Attempt>) -> Arc<Attempt> {
        let lane = &mut self.timetable.lanes[usize::from(attempt.pool)];
        lane.running += 1;
        if lane.running == lane.size {
            self.full_pools.insert(attempt.pool, attempt.started.tick.saturating_add(STUCK));
        }
        if let Some(deadline) = attempt.deadline {
            self.deadlines.insert((deadline, attempt.id, attempt.run.number), attempt.clone());
        }
        self.slots.add_attempt(attempt.clone());
        attempt
    }

    /// Gives the attempt back if the engine holds its code too. So it can be used again, or dropped, under this lock,
    /// and must be: once a job is removed, the last reference to its code is the engine's.
    #[inline]
    pub(crate) fn finish(&mut self, attempt: Arc<Attempt>, ending: Ending, now: Now) -> Option<Arc<Attempt>> {
        let slot = attempt.id.slot;
        if !self.slots.remove_attempt(&attempt) {
            return None;
        }
        if let Some(deadline) = attempt.deadline {
            self.deadlines.remove(&(deadline, attempt.id, attempt.run.number));
        }
        let lane = &mut self.timetable.lanes[usize::from(attempt.pool)];
        if lane.running == lane.size {
            self.full_pools.remove(&attempt.pool);
        }
        lane.running -= 1;

        let (run, outcome) = (attempt.run.number, ending.outcome());
        #[cfg(feature = "tasks")]
        let kept = if ending.result() == crate::RunResult::Succeeded { attempt.keeping.get() } else { None };
        let mut reusable = None;
        if let Some(entry) = self.slots.job_mut(slot) {
            #[cfg(feature = "tasks")]
            if kept.is_some() {
                entry.journal.get_or_insert_default().kept = kept;
            }
            // Made now, so that with no history a later success is still recorded, and ends the failing.
            if ending.has_error() {
                entry.journal.get_or_insert_default();
            }
            let has_same_code = Arc::ptr_eq(&entry.code, &attempt.code);
            if self.config.history > 0 || entry.journal.is_some() {
                self.record(attempt.id, attempt.record(ending, now));
            }
            if has_same_code {
                reusable = Some(attempt);
            } else {
                self.discard(attempt);
            }
            self.step(slot, Event::Finished { run, outcome }, now);
        } else if matches!(self.slots[slot].tenant, Tenant::Guest(_)) {
            self.dismiss(
                slot,
                Some(Report {
                    #[cfg(feature = "store")]
                    outcome,
                    record: attempt.record(ending, now),
                    #[cfg(feature = "store")]
                    kept,
                }),
            );
        } else {
            self.discard(attempt);
            self.vacate_if_removed(slot);
        }
        if !self.phase.is_running() {
            self.stop_if_drained(now);
        }
        reusable
    }

    /// How many errands could start now, if there were workers for them.
    pub(crate) fn backlog(&self) -> usize {
        let startable = self.timetable.lanes.iter().map(|lane| lane.waiting().min(lane.size - lane.running));
        self.calls.len() + if self.phase.is_running() { startable.sum() } else { 0 }
    }

    pub(crate) fn lane(&self, pool: PoolIndex) -> &Lane {
        &self.timetable.lanes[usize::from(pool)]
    }

    /// How many runs are in progress in the pool, and how many are due and wait.
    pub(crate) fn load(&mut self, pool: PoolIndex, now: Now) -> (usize, usize) {
        self.timetable.advance(now.wall);
        (self.lane(pool).running, self.lane(pool).waiting())
    }

    #[inline]
    fn next_alarm(&self) -> Option<Tick> {
        if self.deadlines.is_empty() && self.full_pools.is_empty() && self.handover.is_none() && self.phase.is_running()
        {
            return None;
        }
        let timeout = self.deadlines.first_key_value().map(|((deadline, ..), _)| *deadline);
        let handover = self.handover.as_ref().map(|handover| handover.due);
        self.full_pools.values().copied().chain(timeout).chain(handover).chain(self.phase.grace_ends()).min()
    }

    #[cold]
    fn ring_alarms(&mut self, now: Now) {
        while let Some(deadline) = self.deadlines.first_entry().filter(|deadline| deadline.key().0 <= now.tick) {
            let attempt = deadline.remove();
            // An async job is dropped, and reports then. A sync one may never return.
            if attempt.stop(Stop::TimedOut) && attempt.code.function.is_blocking() {
                self.later(move |_| attempt.report_timeout());
            }
        }
        while let Some((&pool, at)) = self.full_pools.iter_mut().find(|(_, at)| **at <= now.tick) {
            *at = now.tick + STUCK;
            self.log_holders(pool, now);
        }
        self.complete_handover();
        self.stop_if_drained(now);
    }

    fn log_holders(&mut self, pool: PoolIndex, now: Now) {
        let (running, waiting @ 1..) = self.load(pool, now) else { return };
        let holders = self.slots.attempts().filter(|attempt| attempt.pool == pool).take(20);
        let since = |attempt: &Attempt| (now.tick - attempt.started.tick) / 1_000_000_000;
        let holders: Vec<String> = holders.map(|a| format!("{:?} for {} s", a.name(), since(a))).collect();
        let (name, holders) = (self.config.pool(pool).name.clone(), holders.join(", "));
        self.later(move |_| {
            must_see!(
                WARN,
                "pool {name:?} has been full for a minute: {waiting} wait behind {running}, held by {holders}"
            );
        });
    }
}
