//! Handing out what is due, and taking back what has ended.

use std::sync::Arc;
use std::time::Duration;

use scheduled_core::queue::NO_POOL;
use scheduled_core::rules::{Event, Outcome};

use super::Engine;
use super::alarms::Alarms;
use super::slots::SlotOwner;
use crate::JobContext;
use crate::clock::{Now, Tick, earliest, ticks};
use crate::config::PoolIndex;
use crate::executor::{DeferredQueue, Ending, Report, Timetable};
use crate::job::{Attempt, RunPlan, Stop, WeakLink};
use crate::log::must_see;

/// How many jobs that start nothing are stepped before the lock is let go.
const STEPS_PER_SLICE: usize = 256;
/// The lock is free for this long between slices of sorting the queue's next bucket.
const SORTING_REST: Duration = Duration::from_micros(100);

impl Timetable for Engine {
    /// Reads the clock, and follows it if it has been set.
    #[inline]
    fn now(&mut self) -> Now {
        let (now, step) = self.timeline.read(&self.config.clock);
        if let Some(by) = step {
            self.follow_clock(by, now);
        }
        now
    }

    #[inline]
    fn next_run(&mut self, link: &WeakLink, ended: Option<Arc<Attempt>>, now: Now) -> Option<Arc<Attempt>> {
        if self.next_alarm(now).is_some_and(|alarm| alarm <= now.tick) {
            self.handle_alarms(now);
        }
        if self.deferred.len() > 0 || self.shutdown.has_begun() {
            self.file_records();
            return None;
        }
        self.queue.advance(now.wall);
        for _ in 0..STEPS_PER_SLICE {
            let Some((slot, pool)) = self.queue.pop() else {
                self.file_records();
                if self.queue.prepare() {
                    break;
                }
                return None;
            };
            let id = self.slots.id(slot);
            if let SlotOwner::External(external) = &self.slots[slot].owner {
                self.submitted[usize::from(pool)] -= usize::from(external.is_submitted());
                let (code, zone, deadline) =
                    (external.code.clone(), external.zone.clone(), now.tick_after(external.timeout));
                let (key, run, has_retry) = (external.key, external.run, external.has_retry);
                let plan = RunPlan { code, id, key, run, zone, pool, deadline, has_retry };
                return Some(self.begin(Attempt::of(plan, link, ended, now)));
            }
            self.hold_if_in_standby(id, now);
            if let Some(run) = self.step(slot, Event::Due { room: pool != NO_POOL }, now)
                && let Some(entry) = self.slots.job(slot)
            {
                let (key, options) = (id.key(&self.config), entry.spec.options());
                let (deadline, has_retry) = (now.tick_after(options.timeout), entry.spec.retries_after(run.attempt));
                let (code, zone) = (entry.code.clone(), entry.spec.zone().cloned());
                let plan = RunPlan { code, id, key, run, zone, pool, deadline, has_retry };
                return Some(self.begin(Attempt::of(plan, link, ended, now)));
            }
        }
        self.deferred.yield_lock();
        None
    }

    /// The attempt is given back only while its job holds the same code. Otherwise dropping it could drop a user's value.
    #[inline]
    fn finish(&mut self, attempt: Arc<Attempt>, ending: Ending, now: Now) -> Option<Arc<Attempt>> {
        if !self.slots.remove_attempt(&attempt) {
            return None;
        }
        let pool = &mut self.queue.pools[usize::from(attempt.plan.pool)];
        self.alarms.attempt_ended(&attempt, pool.running == pool.size);
        pool.running -= 1;

        let (id, run, outcome) = (attempt.plan.id, attempt.plan.run.number, ending.outcome());
        let kept = if matches!(outcome, Outcome::Succeeded) { attempt.kept() } else { None };
        let mut reusable = None;
        if let Some(entry) = self.slots.job_mut(id.slot) {
            if kept.is_some() {
                entry.details_mut().kept = kept;
            }
            // With no history a failure is still recorded, and so is the success that ends the failing.
            if matches!(outcome, Outcome::Failed { .. }) {
                entry.details_mut();
            }
            let has_same_code = Arc::ptr_eq(&entry.code, &attempt.plan.code);
            let is_recorded = self.config.history > 0 || entry.details.is_some();
            if is_recorded && self.unfiled.push(id, ending.into_record(&attempt, now)) {
                self.file_records();
            }
            if has_same_code {
                reusable = Some(attempt);
            } else {
                self.deferred.discard(attempt);
            }
            self.step(id.slot, Event::Finished { run, outcome }, now);
        } else if self.slots.is_external(id.slot) {
            let is_observed = cfg!(feature = "metrics") || self.config.has_listeners;
            let is_unannounced = is_observed && ending.awaits_commit(&attempt);
            let record = ending.into_record(&attempt, now);
            let unannounced = is_unannounced.then(|| JobContext(attempt));
            self.end_external(id.slot, Some(Report { outcome, record, kept, unannounced }));
        } else {
            self.deferred.discard(attempt);
            self.vacate_if_removed(id.slot);
        }
        if self.shutdown.has_begun() {
            self.stop_if_drained(now);
        }
        reusable
    }

    #[inline]
    fn next_wake(&self, now: Now) -> Option<Tick> {
        let is_running = !self.shutdown.has_begun();
        if self.deferred.len() > 0 || (is_running && self.queue.can_start()) {
            return Some(now.tick);
        }
        let timer = self.queue.next_timer(now.wall.after(SORTING_REST)).filter(|_| is_running);
        earliest(timer.map(|at| now.tick_at(at)), self.next_alarm(now))
    }

    fn backlog(&self) -> usize {
        let startable = self.queue.pools.iter().map(|pool| pool.waiting().min(pool.size - pool.running));
        self.deferred.len() + if self.shutdown.has_begun() { 0 } else { startable.sum() }
    }

    #[inline]
    fn deferred(&mut self) -> &mut DeferredQueue<Self> {
        &mut self.deferred
    }

    /// Once shutdown has begun, no retry in memory could start.
    fn can_retry(&self, attempt: &Attempt) -> bool {
        let job = self.slots.job(attempt.plan.id.slot);
        !self.shutdown.has_begun()
            && job.is_some_and(|entry| entry.state.would_retry(attempt.plan.run.number, &entry.spec))
    }

    fn shut_down(&mut self, grace: Duration, now: Now) -> bool {
        let begins = !self.shutdown.has_begun();
        if begins {
            let mut not_started = self.submitted.iter().sum();
            for slot in 0..self.slots.end() {
                if let Some(entry) = self.slots.job(slot) {
                    not_started += usize::from(entry.state.owes_a_run(&self.config.env(&entry.spec, 0, now)));
                } else if self.slots.is_external(slot) && self.slots.attempts_of(slot).is_empty() {
                    self.end_external(slot, None);
                }
            }
            self.shutdown.begin(self.running(), not_started, now);
        }
        self.shutdown.end_grace_by(now.tick.saturating_add(ticks(grace)));
        self.stop_if_drained(now);
        begins
    }

    #[inline]
    fn is_stopped(&self) -> bool {
        self.shutdown.has_ended()
    }
}

impl Engine {
    /// How many runs are in progress in the pool, and how many are due and wait.
    pub(crate) fn load(&mut self, pool: PoolIndex, now: Now) -> (usize, usize) {
        self.queue.advance(now.wall);
        let pool = &self.queue.pools[usize::from(pool)];
        (pool.running, pool.waiting())
    }

    #[inline]
    fn begin(&mut self, attempt: Arc<Attempt>) -> Arc<Attempt> {
        let pool = &mut self.queue.pools[usize::from(attempt.plan.pool)];
        pool.running += 1;
        self.alarms.attempt_began(&attempt, pool.running == pool.size);
        self.slots.add_attempt(attempt.clone());
        attempt
    }

    fn running(&self) -> usize {
        self.queue.pools.iter().map(|pool| pool.running).sum()
    }

    fn stop_if_drained(&mut self, now: Now) {
        let Some(report) = self.shutdown.try_end(self.running(), &self.slots, &self.config, now) else { return };
        self.alarms = Alarms::default();
        if let Some(on_stopped) = self.shutdown.on_stopped.take() {
            self.deferred.after_unlock(move |_| on_stopped(report));
        }
    }

    #[inline]
    fn next_alarm(&self, now: Now) -> Option<Tick> {
        let failed_age = self.config.failed_age;
        if self.alarms.is_empty() && !self.ended.may_expire(failed_age) && !self.shutdown.has_begun() {
            return None;
        }
        let expiry = self.ended.next_expiry(failed_age).map(|at| now.tick_at(at));
        earliest(self.alarms.next(), earliest(expiry, self.shutdown.grace_ends()))
    }

    #[cold]
    fn handle_alarms(&mut self, now: Now) {
        while let Some(attempt) = self.alarms.pop_timed_out(now.tick) {
            // Reported from here, since a sync job may never return, and a blocked runtime never polls an async one.
            if attempt.stop(Stop::TimedOut) {
                self.deferred.push(move |executor| executor.report_timeout(&attempt));
            }
        }
        while let Some(pool) = self.alarms.next_stuck_pool(now.tick) {
            self.log_holders(pool, now);
        }
        self.expire(now);
        self.stop_if_drained(now);
    }

    fn log_holders(&mut self, pool: PoolIndex, now: Now) {
        let (running, waiting @ 1..) = self.load(pool, now) else { return };
        let holders = self.slots.attempts().filter(|attempt| attempt.plan.pool == pool).take(20);
        let since = |attempt: &Attempt| (now.tick - attempt.started.tick) / 1_000_000_000;
        let holders: Vec<String> = holders.map(|a| format!("{:?} for {} s", a.name(), since(a))).collect();
        let (name, holders) = (self.config.pool(pool).name.clone(), holders.join(", "));
        self.deferred.push(move |_| {
            must_see!(
                WARN,
                "pool {name:?} has been full for a minute: {waiting} wait behind {running}, held by {holders}"
            );
        });
    }
}
