//! Stepping a job through the rules, and carrying out their effects.

use std::sync::Arc;

use scheduled_core::Moment;
use scheduled_core::queue::{NO_POOL, Place, SlotIndex};
use scheduled_core::rules::{Answer, Class, Effect, Event, Retention, Run};

use super::Engine;
use super::ended::Overflow;
use super::slots::SlotOwner;
use crate::JobEvent;
use crate::clock::Now;
use crate::executor::Drops;
use crate::job::{JobId, Source, Stop, current};

/// How many jobs expire before the lock is let go.
const EXPIRIES_PER_SLICE: usize = 256;

impl Engine {
    /// Applies an event to the job in `slot`. Returns the attempt to start, which only `Due` gives.
    #[inline]
    pub(super) fn step(&mut self, slot: SlotIndex, event: Event, now: Now) -> Option<Run> {
        let id = self.slots.id(slot);
        let entry = self.slots.job_mut(slot)?;
        let env = self.config.env(&entry.spec, id.key(&self.config), now);
        entry.state.step(event, &env, &mut self.effects);
        let place = entry.state.wake(&env).map(|wake| Place {
            at: wake.at,
            priority: entry.spec.options().priority,
            pool: if wake.needs_room { entry.pool } else { NO_POOL },
            class: Class::of(&entry.spec),
        });
        let has_finished = place.is_none() && entry.state.is_finished();
        if !has_finished {
            self.ended.remove(entry);
        }
        self.queue.set(slot, place);

        // Nearly always, a start is the only effect.
        let start = self.effects.pop_if(|effect| matches!(effect, Effect::Start(_)));
        let mut start = start.and_then(|effect| if let Effect::Start(run) = effect { Some(run) } else { None });
        if !self.effects.is_empty() {
            start = self.carry_out(id, now).or(start);
        }
        if has_finished {
            self.retire(id, now);
        }
        start
    }

    #[cold]
    fn carry_out(&mut self, id: JobId, now: Now) -> Option<Run> {
        let mut start = None;
        for effect in std::mem::take(&mut self.effects) {
            let entry = self.slots.job_mut(id.slot)?;
            match effect {
                Effect::Start(run) => start = Some(run),
                Effect::Cancel(run) => {
                    let attempts = self.slots.attempts_of(id.slot).iter();
                    attempts.filter(|attempt| attempt.plan.run.number == run).for_each(|a| _ = a.stop(Stop::Cancelled));
                }
                Effect::Skipped(dropped) | Effect::Missed(dropped) => {
                    let is_missed = matches!(effect, Effect::Missed(_));
                    let total = if is_missed { entry.state.missed() } else { entry.state.skipped() };
                    let logged_total = entry.details_mut().history.may_log_drops(now.tick).then_some(total);
                    let drops =
                        Drops { job: entry.code.label().name_or(id), is_missed, count: dropped.count, logged_total };
                    let code = entry.code.clone();
                    self.deferred.notify(move |executor| executor.reporter.report_drops(&drops, &code));
                }
                Effect::Ask(question) => {
                    let code = entry.code.clone();
                    self.deferred.after_unlock(move |executor| {
                        let (answer, error) = executor.reporter.ask(&question, id, &code);
                        executor.update(|engine, now| engine.answer(id, answer, error, now));
                    });
                }
                // Only a stored run can outlive its process.
                Effect::Lost(_) => {}
            }
        }
        start
    }

    fn answer(&mut self, id: JobId, answer: Answer, error: Option<Arc<str>>, now: Now) {
        if !self.slots.holds(id) {
            return;
        }
        self.file_records();
        if let Some((entry, error)) = self.slots.job_mut(id.slot).zip(error) {
            entry.details_mut().history.record_error(error);
        }
        self.step(id.slot, Event::Answered(Box::new(answer)), now);
    }

    /// Tells the listeners that the job has a new schedule.
    #[inline]
    pub(super) fn announce(&mut self, id: JobId) {
        if self.config.has_listeners
            && let Some(entry) = self.slots.job(id.slot)
        {
            let (job, next_run) = (entry.code.label().name_or(id), entry.state.next_run().map(Moment::timestamp));
            let code = entry.code.clone();
            self.deferred
                .notify(move |executor| executor.reporter.emit(&JobEvent::Scheduled { job: &job, next_run }, &code));
        }
    }

    /// Keeps a job that has ended for as long as the rules and memory's bounds say.
    fn retire(&mut self, id: JobId, now: Now) {
        let Some(entry) = self.slots.job_mut(id.slot) else { return };
        let label = entry.code.label();
        if label.source == Source::Attribute {
            return;
        }
        let is_kept = match Retention::of(&entry.state, entry.ended_at().unwrap_or(now.wall), now.wall) {
            Retention::Failed => label.name.is_some() || label.task.is_some(),
            // With no history a task's job goes at once, as it does from a store.
            Retention::History => label.name.is_some() && (label.task.is_none() || self.config.history > 0),
            Retention::Active | Retention::Remembered(_) => label.name.is_some(),
        };
        if !is_kept {
            return self.remove(id.slot);
        }
        let Some(Overflow { id, warning }) = self.ended.insert(id, entry, now.wall) else { return };
        if let Some((entry, warning)) = self.slots.get(id).zip(warning) {
            let name = entry.code.label().name_or(id);
            self.deferred.notify(move |executor| executor.reporter.warn_limited(&name, format_args!("{warning}")));
        }
        self.remove(id.slot);
    }

    /// Removes the failed jobs that are too old, and moves the remembered ones whose time is up into history.
    pub(super) fn expire(&mut self, now: Now) {
        for _ in 0..EXPIRIES_PER_SLICE {
            let Some(id) = self.ended.expired(self.config.failed_age, now.wall) else { return };
            if self.slots.get(id).is_some_and(|entry| entry.state.is_failed()) {
                self.remove(id.slot);
            } else {
                self.retire(id, now);
            }
        }
        self.deferred.yield_lock();
    }

    /// Steps every job, since the wall clock has been set.
    #[cold]
    pub(super) fn follow_clock(&mut self, by: jiff::SignedDuration, now: Now) {
        for (slot, place) in (0..self.slots.end()).zip(self.queue.clear(now.wall)) {
            if self.slots.job(slot).is_some() {
                self.step(slot, Event::ClockStepped(by), now);
            } else {
                self.queue.set(slot, place.map(|place| Place { at: place.at.min(now.wall), ..place }));
            }
        }
    }

    pub(super) fn remove(&mut self, slot: SlotIndex) {
        let Some(entry) = self.slots.job_mut(slot) else { return };
        entry.is_removed = true;
        self.ended.remove(entry);
        if let Some(name) = &entry.code.label().name {
            self.directory.remove(name);
        }
        self.queue.set(slot, None);
        // A run that removes its own job goes on, so that it can add the job again.
        let others = self.slots.attempts_of(slot).iter().filter(|attempt| !current::is(attempt));
        others.for_each(|attempt| _ = attempt.stop(Stop::Cancelled));
        self.vacate_if_removed(slot);
    }

    #[inline]
    pub(super) fn vacate_if_removed(&mut self, slot: SlotIndex) {
        let is_removed = matches!(&self.slots[slot].owner, SlotOwner::Job(entry) if entry.is_removed);
        if is_removed && self.slots.attempts_of(slot).is_empty() {
            match self.slots.vacate(slot) {
                SlotOwner::Job(entry) if self.deferred.spent_code.is_none() && !entry.has_custom_trigger() => {
                    self.deferred.spent_code = Some(entry.code);
                }
                owner => self.deferred.discard(owner),
            }
        }
    }
}
