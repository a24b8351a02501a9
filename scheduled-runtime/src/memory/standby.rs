//! Standby. Entering it touches no job: each is held when it falls due, and released when standby ends.

use super::slots::Slots;
use crate::job::JobId;

/// `Some` in standby, with the jobs that have been held.
#[derive(Default)]
pub(super) struct Standby(Option<Vec<JobId>>);

impl Standby {
    pub(super) fn is_on(&self) -> bool {
        self.0.is_some()
    }

    pub(super) fn begin(&mut self) {
        self.0.get_or_insert_default();
    }

    /// Returns the jobs to release.
    pub(super) fn end(&mut self) -> Vec<JobId> {
        self.0.take().unwrap_or_default()
    }

    /// Returns whether the job must be held now, and if so notes that it is.
    #[inline]
    pub(super) fn hold(&mut self, id: JobId, slots: &Slots) -> bool {
        let Some(held) = &mut self.0 else { return false };
        if slots.get(id).is_none_or(|entry| entry.state.is_held()) {
            return false;
        }
        if held.len() > 2 * slots.end() as usize {
            held.retain(|id| slots.holds(*id));
        }
        held.push(id);
        true
    }
}
