//! Copying out what status and listings show.

use std::sync::Arc;

use scheduled_core::Moment;

use super::{Engine, JobId, Now, SlotIndex, Target};
use crate::{Error, JobQuery, JobState, JobStatus};

/// How many slots a listing reads each time it holds the lock, so that it does not make jobs late.
pub(super) const SLOTS_PER_TURN: SlotIndex = 512;

/// What a listing sorts a job by.
pub(crate) struct Summary {
    pub(crate) id: JobId,
    pub(crate) name: Option<Arc<str>>,
    pub(crate) is_failing: bool,
    pub(crate) next_run: Option<Moment>,
}

impl Engine {
    pub(crate) fn status(&mut self, target: Target<'_>, now: Now) -> Result<JobStatus, Error> {
        self.file_records();
        let id = self.slots.id(self.find(target)?);
        let entry = self.slots.job(id.slot).expect("the job was just found");
        let journal = entry.journal.as_deref();
        Ok(JobStatus {
            name: entry.name(id),
            key: self.config.key_of(id),
            source: entry.code.label().source,
            #[cfg(feature = "tasks")]
            task: entry.code.label().task.clone(),
            spec: entry.spec.clone(),
            declared: journal.and_then(|journal| journal.declared.clone()),
            rules: entry.state.clone(),
            default_zone: self.config.zone.clone(),
            now: now.wall,
            is_failing: journal.is_some_and(|journal| journal.is_failing),
            last_error: journal.and_then(|journal| journal.last_error.clone()),
            recent: journal.into_iter().flat_map(|journal| journal.recent.iter().rev().cloned()).collect(),
            #[cfg(feature = "store")]
            stored: None,
        })
    }

    /// The value that the job's runs have kept.
    #[cfg(feature = "tasks")]
    pub(crate) fn kept(&self, id: JobId) -> Option<Box<str>> {
        self.slots.job(id.slot).filter(|_| self.slots.holds(id))?.journal.as_ref()?.kept.clone()
    }

    /// Whether the name is exactly that of a job in memory, or is kept for one.
    #[cfg(feature = "store")]
    pub(crate) fn owns_name(&self, name: &str) -> bool {
        self.directory.exact(name).is_some() || JobId::from_name(name).is_some()
    }

    /// The names of the annotated jobs that may end in `name`.
    #[cfg(feature = "store")]
    pub(crate) fn paths_like(&self, name: &str) -> Vec<Arc<str>> {
        self.directory.paths_like(name).cloned().collect()
    }

    /// Adds some of the jobs that pass the query's filters, apart from its search. Returns where to go on from.
    pub(crate) fn summarise(
        &mut self,
        query: &JobQuery,
        from: SlotIndex,
        found: &mut Vec<Summary>,
    ) -> Option<SlotIndex> {
        self.file_records();
        let to = from.saturating_add(SLOTS_PER_TURN).min(self.slots.end());
        for (slot, entry) in (from..to).filter_map(|slot| Some((slot, self.slots.job(slot)?))) {
            let is_failing = entry.journal.as_ref().is_some_and(|journal| journal.is_failing);
            if query.admits(entry.spec.options(), JobState::of(&entry.state, &entry.spec), is_failing) {
                let (id, name) = (self.slots.id(slot), entry.code.label().name.clone());
                found.push(Summary { id, name, is_failing, next_run: entry.state.next_run() });
            }
        }
        (to < self.slots.end()).then_some(to)
    }
}
