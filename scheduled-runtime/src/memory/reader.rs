//! Copies out what a status, a listing and a forecast show.

use std::sync::Arc;

use scheduled_core::queue::SlotIndex;
use scheduled_core::rules::State;
use scheduled_core::spec::Spec;

use super::directory::Directory;
use super::entry::Entry;
use super::slots::Slots;
use crate::clock::Now;
use crate::config::Config;
use crate::job::{JobId, Summary, Target};
use crate::{Error, JobQuery, JobState, JobStatus};

/// How many slots are read each time the lock is held, so that a long read does not make jobs late.
const SLOTS_PER_SLICE: SlotIndex = 512;

pub(crate) struct Reader<'a> {
    pub(super) config: &'a Config,
    pub(super) slots: &'a Slots,
    pub(super) directory: &'a Directory,
}

/// What a forecast needs of a job.
pub(crate) struct Snapshot {
    pub(crate) id: JobId,
    pub(crate) name: Option<Arc<str>>,
    pub(crate) spec: Spec,
    pub(crate) state: State,
}

impl Reader<'_> {
    pub(crate) fn status(&self, target: Target<'_>, now: Now) -> Result<JobStatus, Error> {
        let id = self.slots.find(target, self.directory)?;
        let entry = self.slots.get(id).expect("the job was just found");
        let (label, history) = (entry.code.label(), entry.history());
        Ok(JobStatus {
            name: label.name_or(id),
            key: id.key(self.config),
            source: label.source,
            task: label.task.clone(),
            spec: entry.spec.clone(),
            declared: entry.declared().cloned(),
            rules: entry.state.clone(),
            default_zone: self.config.zone.clone(),
            now: now.wall,
            is_failing: entry.is_failing(),
            last_error: history.and_then(|history| history.last_error.clone()),
            recent: history.into_iter().flat_map(|history| history.recent.iter().rev().cloned()).collect(),
            stored: None,
        })
    }

    /// Adds a slice of the jobs that pass the query's filters, apart from its search. Returns where to go on from.
    pub(crate) fn summaries(&self, query: &JobQuery, from: SlotIndex, found: &mut Vec<Summary>) -> Option<SlotIndex> {
        self.slice(from, |id, entry| {
            let is_failing = entry.is_failing();
            let last_error = entry.history().and_then(|history| history.last_error.as_deref());
            if query.admits(entry.spec.options(), entry.code.label().task.as_ref())
                && query.admits_state(JobState::of(&entry.state, &entry.spec), is_failing, last_error)
            {
                let name = entry.code.label().name.clone();
                found.push(Summary { id, name, is_failing, next_run: entry.state.next_run() });
            }
        })
    }

    /// Adds a slice of all the jobs. Returns where to go on from.
    pub(crate) fn snapshots(&self, from: SlotIndex, found: &mut Vec<Snapshot>) -> Option<SlotIndex> {
        self.slice(from, |id, entry| {
            let name = entry.code.label().name.clone();
            found.push(Snapshot { id, name, spec: entry.spec.clone(), state: entry.state.clone() });
        })
    }

    fn slice(&self, from: SlotIndex, mut read: impl FnMut(JobId, &Entry)) -> Option<SlotIndex> {
        let to = from.saturating_add(SLOTS_PER_SLICE).min(self.slots.end());
        self.slots.jobs(from..to).for_each(|(id, entry)| read(id, entry));
        (to < self.slots.end()).then_some(to)
    }
}
