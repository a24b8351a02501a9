//! The table that holds jobs and external runs, and their attempts in progress.

use std::num::NonZero;
use std::ops::{Index, IndexMut, Range};
use std::sync::Arc;

use scheduled_core::queue::SlotIndex;

use super::ExternalRun;
use super::directory::Directory;
use super::entry::Entry;
use crate::Error;
use crate::job::{Attempt, JobId, Target, job_is_gone, unknown_job};

pub(super) struct Slot {
    generation: u32,
    /// Which list holds its attempts in progress, counted from 1. The slot is not given up while there is one.
    attempts: Option<NonZero<u32>>,
    pub(super) owner: SlotOwner,
}

pub(super) enum SlotOwner {
    Vacant,
    Job(Entry),
    External(Box<ExternalRun>),
}

#[derive(Default)]
pub(super) struct Slots {
    all: Vec<Slot>,
    vacant: Vec<SlotIndex>,
    /// A list for each slot that is running. They are kept apart and used again, since most slots are waiting.
    attempts: Vec<Vec<Arc<Attempt>>>,
    unused_lists: Vec<NonZero<u32>>,
}

impl Slots {
    /// Takes a closure so that the owner, which is large, is built in its slot.
    #[inline]
    pub(super) fn insert(&mut self, owner: impl FnOnce() -> SlotOwner) -> JobId {
        let slot = self.vacant.pop().unwrap_or_else(|| {
            self.all.push(Slot { generation: 0, attempts: None, owner: SlotOwner::Vacant });
            self.end() - 1
        });
        if let place @ SlotOwner::Vacant = &mut self[slot].owner {
            *place = owner();
        }
        self.id(slot)
    }

    pub(super) fn vacate(&mut self, index: SlotIndex) -> SlotOwner {
        let slot = &mut self.all[index as usize];
        slot.generation += 1;
        // A slot that has used up its generations is retired, so that no id ever comes back.
        if slot.generation < u32::MAX {
            self.vacant.push(index);
        }
        std::mem::replace(&mut slot.owner, SlotOwner::Vacant)
    }

    #[inline]
    pub(super) fn id(&self, slot: SlotIndex) -> JobId {
        JobId { generation: self[slot].generation, slot }
    }

    pub(super) fn holds(&self, id: JobId) -> bool {
        id.slot < self.end() && self.id(id.slot) == id
    }

    /// The job in this slot, unless it has been removed.
    #[inline]
    pub(super) fn job(&self, slot: SlotIndex) -> Option<&Entry> {
        match &self[slot].owner {
            SlotOwner::Job(entry) if !entry.is_removed => Some(entry),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn job_mut(&mut self, slot: SlotIndex) -> Option<&mut Entry> {
        match &mut self[slot].owner {
            SlotOwner::Job(entry) if !entry.is_removed => Some(entry),
            _ => None,
        }
    }

    pub(super) fn get(&self, id: JobId) -> Option<&Entry> {
        self.holds(id).then(|| self.job(id.slot))?
    }

    pub(super) fn get_mut(&mut self, id: JobId) -> Option<&mut Entry> {
        self.holds(id).then(|| self.job_mut(id.slot))?
    }

    /// The jobs in these slots.
    pub(super) fn jobs(&self, slots: Range<SlotIndex>) -> impl Iterator<Item = (JobId, &Entry)> {
        slots.filter_map(|slot| Some((self.id(slot), self.job(slot)?)))
    }

    /// The job that a call is for.
    pub(super) fn find(&self, target: Target<'_>, directory: &Directory) -> Result<JobId, Error> {
        match target {
            Target::Id(id) => self.get(id).map(|_| id).ok_or_else(job_is_gone),
            Target::Name(name) => match JobId::from_name(name) {
                Some(id) if self.get(id).is_some_and(|job| job.code.label().name.is_none()) => Ok(id),
                Some(_) => Err(unknown_job(name)),
                None => directory.find(name).map(|slot| self.id(slot)),
            },
        }
    }

    pub(super) fn is_external(&self, slot: SlotIndex) -> bool {
        matches!(self[slot].owner, SlotOwner::External(_))
    }

    /// One past the last slot.
    #[inline]
    pub(super) fn end(&self) -> SlotIndex {
        self.all.len().try_into().expect("memory runs out long before four billion jobs")
    }

    pub(super) fn attempts(&self) -> impl Iterator<Item = &Arc<Attempt>> {
        self.attempts.iter().flatten()
    }

    #[inline]
    pub(super) fn attempts_of(&self, slot: SlotIndex) -> &[Arc<Attempt>] {
        self[slot].attempts.map_or(&[], |list| &self.attempts[list.get() as usize - 1])
    }

    #[inline]
    pub(super) fn add_attempt(&mut self, attempt: Arc<Attempt>) {
        let list = self.all[attempt.plan.id.slot as usize].attempts.get_or_insert_with(|| {
            self.unused_lists.pop().unwrap_or_else(|| {
                self.attempts.push(Vec::with_capacity(1));
                self.attempts.len().try_into().ok().and_then(NonZero::new).expect("there are no more lists than slots")
            })
        });
        self.attempts[list.get() as usize - 1].push(attempt);
    }

    /// Returns whether it was in progress.
    #[inline]
    pub(super) fn remove_attempt(&mut self, attempt: &Arc<Attempt>) -> bool {
        let slot = &mut self.all[attempt.plan.id.slot as usize];
        let Some(list) = slot.attempts else { return false };
        let attempts = &mut self.attempts[list.get() as usize - 1];
        let Some(position) = attempts.iter().position(|other| Arc::ptr_eq(other, attempt)) else { return false };
        attempts.swap_remove(position);
        if attempts.is_empty() {
            slot.attempts = None;
            self.unused_lists.push(list);
        }
        true
    }
}

impl Index<SlotIndex> for Slots {
    type Output = Slot;

    #[inline]
    fn index(&self, slot: SlotIndex) -> &Slot {
        &self.all[slot as usize]
    }
}

impl IndexMut<SlotIndex> for Slots {
    #[inline]
    fn index_mut(&mut self, slot: SlotIndex) -> &mut Slot {
        &mut self.all[slot as usize]
    }
}
