//! Adding jobs and controlling them.

use std::collections::HashSet;
use std::mem::replace;
use std::sync::Arc;

use scheduled_core::queue::SlotIndex;
use scheduled_core::rules::{Action, Conflict, Event, Existing, State, superseded_name};
use scheduled_core::spec::Spec;

use super::Engine;
use super::entry::Entry;
use super::slots::SlotOwner;
use crate::clock::Now;
use crate::job::{
    Checked, Code, Command, JobId, Label, Source, Target, annotated_name, name_taken, never_runs, refused,
};
use crate::{Error, IfExists, JobQuery};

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
        match self.conflict(job, now) {
            Some((_, old, Conflict::Refuse)) if old.code.label().source == Source::Attribute => {
                Err(annotated_name(name))
            }
            Some((_, _, Conflict::Refuse)) => Err(name_taken(name)),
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

    /// The job that has the new one's name, and what the rules decide between the two.
    #[inline]
    fn conflict(&self, job: &Checked, now: Now) -> Option<(JobId, &Entry, Conflict)> {
        let id = self.slots.id(self.directory.exact(job.code.label().name.as_ref()?)?);
        let old = self.slots.get(id)?;
        let existing = Existing {
            state: &old.state,
            declared: old.declared().unwrap_or(&old.spec),
            is_annotated: old.code.label().source == Source::Attribute,
            ended_at: old.ended_at().unwrap_or(now.wall),
        };
        Some((id, old, job.addition().against(&existing, &self.config.env(&old.spec, id.key(&self.config), now))))
    }

    /// Returns the job that has the name now, and whether that is the new one.
    #[inline]
    pub(crate) fn add(&mut self, job: Checked, now: Now) -> (JobId, bool) {
        let remembered = job.addition().remembered();
        let (id, was_added) = match self.conflict(&job, now) {
            None => (self.insert(job, now), true),
            Some((old, _, conflict)) => self.resolve(old, conflict, job, now),
        };
        if let Some(event) = remembered
            && self.slots.get(id).is_some_and(|entry| entry.code.label().source != Source::Attribute)
        {
            self.step(id.slot, event, now);
        }
        (id, was_added)
    }

    fn resolve(&mut self, old: JobId, conflict: Conflict, job: Checked, now: Now) -> (JobId, bool) {
        match conflict {
            // `admits` has ruled out a refusal.
            Conflict::Keep | Conflict::Refuse => {
                self.deferred.discard(job);
                (old, false)
            }
            Conflict::Restart | Conflict::Redeclare => {
                self.replace(old, job, conflict == Conflict::Redeclare, now);
                (old, true)
            }
            Conflict::Delete { keeps_pause } => {
                self.remove(old.slot);
                let id = self.insert(job, now);
                if keeps_pause {
                    self.step(id.slot, Event::Pause, now);
                }
                (id, true)
            }
            Conflict::Rename => {
                self.supersede(old, now);
                (self.insert(job, now), true)
            }
        }
    }

    #[inline]
    fn insert(&mut self, job: Checked, now: Now) -> JobId {
        let Checked { code, mut spec, .. } = job;
        spec.share_options(&mut self.latest_options);
        let pool = self.config.find_pool(spec.options().pool.as_deref()).expect("the job was admitted");
        let (name, is_annotated) = (code.label().name.clone(), code.label().source == Source::Attribute);
        let id = self.slots.insert(|| SlotOwner::Job(Entry::new(code, spec, pool)));
        if let Some(name) = &name {
            self.directory.insert(name, id.slot, is_annotated);
        }
        self.begin_schedule(id, Event::Added, now);
        id
    }

    /// Gives the job new code and a new spec. With `redeclare` its schedule goes on, under any override.
    fn replace(&mut self, id: JobId, job: Checked, redeclare: bool, now: Now) {
        let Some(entry) = self.slots.get_mut(id) else { return };
        let Checked { code, mut spec, .. } = job;
        spec.share_options(&mut self.latest_options);
        entry.pool = self.config.find_pool(spec.options().pool.as_deref()).expect("the job was admitted");
        let declared = entry.take_declared();
        if redeclare && declared.is_some() {
            let triggers = entry.spec.triggers().iter().cloned().collect();
            let overridden = spec.with_triggers(triggers).expect("these triggers are in force already");
            entry.details_mut().declared = Some(replace(&mut spec, overridden));
        }
        let event = if redeclare { Conflict::redeclared(&entry.spec, &spec) } else { Event::Added };
        self.deferred.discard((replace(&mut entry.code, code), replace(&mut entry.spec, spec), declared));
        self.begin_schedule(id, event, now);
    }

    #[inline]
    fn begin_schedule(&mut self, id: JobId, event: Event, now: Now) {
        // Held first, or `run_on_start` would fire in standby. Not through `step`, to which a new job looks ended.
        if self.slots.job(id.slot).is_some_and(|entry| entry.spec.options().run_on_start)
            && self.standby.hold(id, &self.slots)
            && let Some(entry) = self.slots.job_mut(id.slot)
        {
            entry.state.step(Event::Hold, &self.config.env(&entry.spec, id.key(&self.config), now), &mut self.effects);
        }
        self.step(id.slot, event, now);
        self.announce(id);
    }

    /// Moves a failed job to a generated name, so that a new job can have its own.
    fn supersede(&mut self, id: JobId, now: Now) {
        let Some(entry) = self.slots.get_mut(id) else { return };
        let old_name = entry.code.label().name_or(id);
        let name: Arc<str> = superseded_name(&old_name, id.key(&self.config)).into();
        self.directory.remove(&old_name);
        self.directory.insert(&name, id.slot, false);
        entry.code = Code::labelled(entry.code.clone(), Label { name: Some(name), ..entry.code.label().clone() });
        self.step(id.slot, Event::Superseded, now);
    }

    pub(crate) fn command(&mut self, target: Target<'_>, command: &Command, now: Now) -> Result<(), Error> {
        let id = self.slots.find(target, &self.directory)?;
        if !matches!(command, Command::Pause | Command::Cancel | Command::End | Command::Remove) {
            self.check_running()?;
        }
        let Some(entry) = self.slots.get_mut(id) else { return Ok(()) };
        let env = self.config.env(&entry.spec, id.key(&self.config), now);
        match command.decide(&entry.state, &env).map_err(|refusal| refused(&refusal))? {
            Action::Step(event) => _ = self.step(id.slot, event, now),
            Action::Remove => self.remove(id.slot),
            Action::Override(spec) => {
                let declared = entry.take_declared().unwrap_or_else(|| entry.spec.clone());
                entry.details_mut().declared = Some(declared);
                self.reschedule(id, spec, now);
            }
            Action::Reset => {
                if let Some(declared) = entry.take_declared() {
                    self.reschedule(id, declared, now);
                }
            }
        }
        Ok(())
    }

    /// Commands the matching jobs in one slice of the slots, and adds them to `count`. Returns where to go on from.
    pub(crate) fn command_slice(
        &mut self,
        query: &JobQuery,
        command: &Command,
        from: SlotIndex,
        count: &mut usize,
        now: Now,
    ) -> Result<Option<SlotIndex>, Error> {
        let mut found = Vec::new();
        let next = self.reader().summaries(query, from, &mut found);
        for job in found.iter().filter(|job| query.finds(job)) {
            // Ending one job may push another out of memory.
            if self.slots.get(job.id).is_some_and(|entry| command.applies_in_bulk(&entry.state)) {
                self.command(Target::Id(job.id), command, now)?;
                *count += 1;
            }
        }
        Ok(next)
    }

    /// Commands the whole group at one instant. Returns how many jobs that applied to.
    pub(crate) fn command_group(&mut self, group: &str, command: &Command, now: Now) -> Result<usize, Error> {
        let (query, mut count, mut next) = (JobQuery::new().group(group), 0, Some(0));
        while let Some(from) = next {
            next = self.command_slice(&query, command, from, &mut count, now)?;
        }
        Ok(count)
    }

    fn reschedule(&mut self, id: JobId, spec: Spec, now: Now) {
        let Some(entry) = self.slots.get_mut(id) else { return };
        let replaced = replace(&mut entry.spec, spec);
        if replaced.triggers().iter().any(crate::Schedule::is_custom) {
            self.deferred.discard(replaced);
        }
        self.step(id.slot, Event::Rescheduled, now);
        self.announce(id);
    }

    pub(crate) fn is_in_standby(&self) -> bool {
        self.standby.is_on()
    }

    pub(crate) fn set_standby(&mut self, standby: bool, now: Now) {
        if standby {
            return self.standby.begin();
        }
        if self.standby.is_on() {
            // A job that fell due behind a full pool has not been stepped, and so is not held yet.
            self.queue.advance(now.wall);
            for slot in self.queue.waiting() {
                self.hold_if_in_standby(self.slots.id(slot), now);
            }
        }
        for id in self.standby.end() {
            if self.slots.holds(id) {
                self.step(id.slot, Event::Release, now);
            }
        }
    }

    #[inline]
    pub(super) fn hold_if_in_standby(&mut self, id: JobId, now: Now) {
        if self.standby.hold(id, &self.slots) {
            self.step(id.slot, Event::Hold, now);
        }
    }
}
