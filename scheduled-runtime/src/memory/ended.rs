//! Bounds what named jobs leave behind when their schedules end.

use std::collections::VecDeque;

use super::slots::Slots;
use crate::job::JobId;

/// How many stay readable.
const FINISHED_KEPT: usize = 1000;

/// Oldest first. A job stays listed if it is removed or starts again, so each is checked when it leaves.
#[derive(Default)]
pub(super) struct EndedJobs(VecDeque<JobId>);

impl EndedJobs {
    /// Returns the job that must be removed to make room, if any.
    pub(super) fn push(&mut self, id: JobId, slots: &mut Slots) -> Option<JobId> {
        if !std::mem::replace(&mut slots.get_mut(id)?.is_listed_ended, true) {
            self.0.push_back(id);
        }
        let oldest = (self.0.len() > FINISHED_KEPT).then(|| self.0.pop_front())??;
        let entry = slots.get_mut(oldest)?;
        entry.is_listed_ended = false;
        entry.state.is_finished().then_some(oldest)
    }
}
