//! Adding jobs and controlling them.

use std::collections::HashSet;

use scheduled_core::queue::SlotIndex;
use scheduled_core::rules::{Event, State};
use scheduled_core::spec::Triggers;

use super::Engine;
use super::entry::Entry;
use super::slots::SlotOwner;
use crate::clock::Now;
use crate::job::{Checked, Command, JobId, Source, Target, annotated_name, name_taken, never_fires, never_runs};
use crate::{Error, IfExists};

impl Engine {
    /// Whether [`add`](Self::add) may be called with this job.
    #[inline]
    pub(crate) fn admits(&self, job: &Checked, now: Now) -> Result<(), Error> {
        self.check_running()?;
        self.config.find_pool(job.spec.options().pool.as_deref())?;
        let label = job.code.label();
        // A deploy must not fail because an annotated job's `end_at` has passed.
        if label.source != Source::Attribute && !State::would_run(&self.config.env(&job.spec, 0, now)) {
            return Err(never_runs());
        }
        let Some(name) = &label.name else { return Ok(()) };
        if JobId::from_name(name).is_some() {
            return Err(Error::invalid(format!("names like {name:?} are kept for unnamed jobs")));
        }
        let Some(existing) = self.directory.exact(name).and_then(|slot| self.slots.job(slot)) else { return Ok(()) };
        match job.if_exists {
            IfExists::Keep => Ok(()),
            _ if existing.code.label().source == Source::Attribute => Err(annotated_name(name)),
            IfExists::Fail if !existing.state.is_finished() => Err(name_taken(name)),
            _ => Ok(()),
        }
    }

    pub(crate) fn admits_all(&self, jobs: &[Checked], now: Now) -> Result<(), Error> {
        let mut names = HashSet::new();
        jobs.iter().try_for_each(|job| match &job.code.label().name {
            Some(name) if !names.insert(name) && job.if_exists == IfExists::Fail => Err(name_taken(name)),
            _ => self.admits(job, now),
        })
    }

    #[inline]
    pub(crate) fn add(&mut self, job: Checked, now: Now) -> JobId {
        let Checked { code, mut spec, if_exists } = job;
        spec.share_options(&mut self.latest_options);
        let pool = self.config.find_pool(spec.options().pool.as_deref()).expect("the job was admitted");
        let (name, is_annotated) = (code.label().name.clone(), code.label().source == Source::Attribute);
        let mut taken = name.as_ref().and_then(|name| self.directory.exact(name));
        let has_ended = |slot: &mut SlotIndex| self.slots.job(*slot).is_some_and(|old| old.state.is_finished());
        if let Some(ended) = taken.take_if(|slot| if_exists != IfExists::Keep && has_ended(slot)) {
            self.remove(ended);
        }
        let id = if let Some((slot, old)) = taken.and_then(|slot| Some((slot, self.slots.job_mut(slot)?))) {
            if if_exists == IfExists::Keep {
                self.deferred.discard((code, spec));
                return self.slots.id(slot);
            }
            old.pool = pool;
            let declared = old.take_declared();
            let replaced = (std::mem::replace(&mut old.code, code), std::mem::replace(&mut old.spec, spec), declared);
            self.deferred.discard(replaced);
            self.slots.id(slot)
        } else {
            let id = self.slots.insert(|| SlotOwner::Job(Entry::new(code, spec, pool)));
            if let Some(name) = &name {
                self.directory.insert(name, id.slot, is_annotated);
            }
            id
        };
        if self.slots.job(id.slot).is_some_and(|entry| entry.spec.options().run_on_start) {
            self.hold_if_in_standby(id.slot, now);
        }
        self.step(id.slot, Event::Added, now);
        self.announce(id);
        id
    }

    pub(crate) fn command(&mut self, target: Target<'_>, command: &Command, now: Now) -> Result<(), Error> {
        let slot = self.slots.find(target, &self.directory)?.slot;
        let event = match command {
            Command::Pause => Event::Pause,
            Command::Resume => self.check_running().map(|()| Event::Resume)?,
            Command::RunNow => self.check_running().map(|()| Event::RunNow)?,
            Command::Cancel => Event::Cancel,
            Command::End => Event::End,
            Command::Remove => {
                self.remove(slot);
                return Ok(());
            }
            Command::Reschedule(triggers) => return self.reschedule(slot, Some(triggers), now),
            Command::Reset => return self.reschedule(slot, None, now),
        };
        self.step(slot, event, now);
        Ok(())
    }

    /// Returns how many jobs the group has.
    pub(crate) fn command_group(&mut self, group: &str, command: &Command, now: Now) -> Result<usize, Error> {
        let is_member = |entry: &Entry| entry.spec.options().group.as_deref() == Some(group);
        let jobs = self.slots.jobs(0..self.slots.end());
        let members: Vec<JobId> = jobs.filter_map(|(id, entry)| is_member(entry).then_some(id)).collect();
        for id in &members {
            // A job that this call finishes may push another member out of the list of finished jobs.
            if self.slots.holds(*id) {
                self.command(Target::Id(*id), command, now)?;
            }
        }
        Ok(members.len())
    }

    /// With no triggers, returns to the declared ones.
    fn reschedule(&mut self, slot: SlotIndex, triggers: Option<&Triggers>, now: Now) -> Result<(), Error> {
        self.check_running()?;
        let id = self.slots.id(slot);
        let Some(entry) = self.slots.job_mut(slot) else { return Ok(()) };
        let replaced = if let Some(triggers) = triggers {
            let spec = entry.spec.with_triggers(triggers.clone())?;
            if !entry.state.would_run_again(&self.config.env(&spec, 0, now)) {
                return Err(never_fires());
            }
            let replaced = std::mem::replace(&mut entry.spec, spec);
            entry.details_mut().declared.get_or_insert_with(|| replaced.clone());
            replaced
        } else {
            let Some(declared) = entry.take_declared() else {
                return Ok(());
            };
            std::mem::replace(&mut entry.spec, declared)
        };
        if replaced.triggers().iter().any(crate::Schedule::is_custom) {
            self.deferred.discard(replaced);
        }
        self.step(slot, Event::Rescheduled, now);
        self.announce(id);
        Ok(())
    }

    pub(crate) fn is_in_standby(&self) -> bool {
        self.held.is_some()
    }

    /// Entering standby touches no job: each is held when it falls due.
    pub(crate) fn set_standby(&mut self, standby: bool, now: Now) {
        if standby {
            self.held.get_or_insert_default();
            return;
        }
        if self.is_in_standby() {
            // A job that fell due behind a full pool has not been stepped, and so is not held yet.
            self.queue.advance(now.wall);
            for slot in self.queue.waiting() {
                self.hold_if_in_standby(slot, now);
            }
        }
        for id in self.held.take().unwrap_or_default() {
            if self.slots.holds(id) {
                self.step(id.slot, Event::Release, now);
            }
        }
    }

    #[inline]
    pub(super) fn hold_if_in_standby(&mut self, slot: SlotIndex, now: Now) {
        if let Some(held) = &mut self.held
            && self.slots.job(slot).is_some_and(|entry| !entry.state.is_held())
        {
            if held.len() > 2 * self.slots.end() as usize {
                held.retain(|id| self.slots.holds(*id));
            }
            held.push(self.slots.id(slot));
            self.step(slot, Event::Hold, now);
        }
    }
}
