//! Stepping a job through the rules, and carrying out their effects.

use std::sync::Arc;

use scheduled_core::Moment;
use scheduled_core::rules::{Answer, Effect, Event, Run, State};
use scheduled_core::spec::Spec;

use super::journal::Journal;
use super::slots::Tenant;
use super::timetable::{NO_POOL, Place};
use super::{Engine, JobId, Now, PoolIndex, SlotIndex};
use crate::JobEvent;
use crate::executor::{Drops, Stop};
use crate::job::{Code, Source};

/// How many named jobs stay readable after their schedules have ended.
const FINISHED_KEPT: usize = 1000;

pub(super) struct Entry {
    pub(super) code: Arc<Code>,
    pub(super) spec: Spec,
    pub(super) state: State,
    /// Made when there is first something to keep.
    pub(super) journal: Option<Box<Journal>>,
    pub(super) pool: PoolIndex,
    /// It is gone, but its slot waits for its attempts to end.
    pub(super) is_removed: bool,
    /// Whether it is in the engine's list of finished jobs.
    pub(super) is_listed_finished: bool,
}

impl Entry {
    #[inline]
    pub(super) fn new(code: Arc<Code>, spec: Spec, pool: PoolIndex) -> Self {
        Self { code, spec, state: State::default(), journal: None, pool, is_removed: false, is_listed_finished: false }
    }

    pub(super) fn name(&self, id: JobId) -> String {
        self.code.label().name.as_deref().map_or_else(|| id.name(), str::to_owned)
    }

    fn has_custom_trigger(&self) -> bool {
        let has_one = |spec: &Spec| spec.triggers().iter().any(crate::Schedule::is_custom);
        has_one(&self.spec) || self.journal.as_ref().is_some_and(|journal| journal.declared.iter().any(has_one))
    }
}

impl Engine {
    /// Applies an event to the job in `slot`. Returns the attempt to start, which only `Due` gives.
    #[inline]
    pub(super) fn step(&mut self, slot: SlotIndex, event: Event, now: Now) -> Option<Run> {
        let id = self.slots.id(slot);
        let entry = self.slots.job_mut(slot)?;
        let env = self.config.env(&entry.spec, self.config.key_of(id), now);
        entry.state.step(event, &env, &mut self.effects);
        let place = entry.state.wake(&env).map(|wake| Place {
            at: wake.at,
            priority: entry.spec.options().priority,
            pool: if wake.needs_room { entry.pool } else { NO_POOL },
        });
        let has_finished = place.is_none() && entry.state.is_finished();
        self.timetable.set(slot, place);

        // Nearly always, a start is the only effect.
        let start = self.effects.pop_if(|effect| matches!(effect, Effect::Start(_)));
        let mut start = start.and_then(|effect| if let Effect::Start(run) = effect { Some(run) } else { None });
        if !self.effects.is_empty() {
            start = self.carry_out(id, now).or(start);
        }
        if has_finished {
            self.retire(id);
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
                    attempts.filter(|attempt| attempt.run.number == run).for_each(|a| _ = a.stop(Stop::Cancelled));
                }
                Effect::Skipped(dropped) | Effect::Missed(dropped) => {
                    let is_missed = matches!(effect, Effect::Missed(_));
                    let total = if is_missed { entry.state.missed() } else { entry.state.skipped() };
                    let logged_total = entry.journal.get_or_insert_default().may_log_drops(now.tick).then_some(total);
                    let drops = Drops { job: entry.name(id), is_missed, count: dropped.count, logged_total };
                    let code = entry.code.clone();
                    self.notify(move |scheduler| scheduler.report_drops(&drops, &code));
                }
                Effect::Ask(question) => {
                    let (code, name) = (entry.code.clone(), entry.name(id));
                    self.before_returning(move |scheduler| {
                        let (answer, error) = scheduler.ask(&question, name, &code, scheduler.handle_of(id, &code));
                        scheduler.with_engine(|engine, now| engine.answer(id, answer, error, now));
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
            entry.journal.get_or_insert_default().record_error(error);
        }
        self.step(id.slot, Event::Answered(Box::new(answer)), now);
    }

    /// Tells the listeners that the job has a new schedule.
    #[inline]
    pub(super) fn announce(&mut self, id: JobId) {
        if self.config.has_listeners
            && let Some(entry) = self.slots.job(id.slot)
        {
            let (job, next_run) = (entry.name(id), entry.state.next_run().map(Moment::timestamp));
            let code = entry.code.clone();
            self.notify(move |scheduler| scheduler.tell(&JobEvent::Scheduled { job: &job, next_run }, &code));
        }
    }

    /// Bounds what jobs leave behind when their schedules end.
    fn retire(&mut self, id: JobId) {
        let Some(entry) = self.slots.job_mut(id.slot) else { return };
        if entry.code.label().name.is_none() {
            return self.remove(id.slot);
        }
        if entry.code.label().source == Source::Attribute || std::mem::replace(&mut entry.is_listed_finished, true) {
            return;
        }
        self.finished.push_back(id);
        if self.finished.len() > FINISHED_KEPT
            && let Some(oldest) = self.finished.pop_front().filter(|oldest| self.slots.holds(*oldest))
            && let Some(entry) = self.slots.job_mut(oldest.slot)
        {
            entry.is_listed_finished = false;
            if entry.state.is_finished() {
                self.remove(oldest.slot);
            }
        }
    }

    pub(super) fn remove(&mut self, slot: SlotIndex) {
        let Some(entry) = self.slots.job_mut(slot) else { return };
        entry.is_removed = true;
        if let Some(name) = &entry.code.label().name {
            self.directory.remove(name);
        }
        self.timetable.set(slot, None);
        self.slots.attempts_of(slot).iter().for_each(|attempt| _ = attempt.stop(Stop::Cancelled));
        self.vacate_if_removed(slot);
    }

    #[inline]
    pub(super) fn vacate_if_removed(&mut self, slot: SlotIndex) {
        let is_removed = matches!(&self.slots[slot].tenant, Tenant::Job(entry) if entry.is_removed);
        if is_removed && self.slots.attempts_of(slot).is_empty() {
            match self.slots.vacate(slot) {
                Tenant::Job(entry) if self.spent_code.is_none() && !entry.has_custom_trigger() => {
                    self.spent_code = Some(entry.code);
                }
                tenant => self.discard(tenant),
            }
        }
    }
}
