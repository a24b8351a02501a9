//! What is kept about a job for people to read. The rules never depend on it.

use std::collections::VecDeque;
use std::sync::Arc;

use super::slots::Slots;
use crate::clock::Tick;
use crate::job::JobId;
use crate::{RunRecord, RunResult};

/// A job's dropped occurrences are logged at most this often.
const DROP_LOG_INTERVAL: Tick = 60_000_000_000;
/// Filing this many records holds the lock for some tens of microseconds.
const MOST_UNFILED: usize = 2048;

#[derive(Default)]
pub(super) struct History {
    /// Oldest first.
    pub(super) recent: VecDeque<RunRecord>,
    pub(super) last_error: Option<Arc<str>>,
    pub(super) is_failing: bool,
    drops_logged_at: Option<Tick>,
}

/// Records that are not in their jobs' histories yet, oldest first.
///
/// A history is seldom in the processor's cache, so in a burst the next run does not wait for it.
#[derive(Default)]
pub(super) struct UnfiledRecords(Vec<(JobId, RunRecord)>);

impl UnfiledRecords {
    /// Returns whether it is time to file them.
    #[inline]
    pub(super) fn push(&mut self, id: JobId, record: RunRecord) -> bool {
        self.0.push((id, record));
        self.0.len() == MOST_UNFILED
    }

    pub(super) fn file(&mut self, slots: &mut Slots, keep: usize) {
        for (id, record) in self.0.drain(..) {
            if let Some(entry) = slots.get_mut(id) {
                entry.details_mut().history.record(record, keep);
            }
        }
    }
}

impl History {
    #[inline]
    fn record(&mut self, record: RunRecord, keep: usize) {
        match (&record.error, record.result) {
            (Some(error), _) => self.record_error(error.clone()),
            (None, RunResult::Succeeded) => self.is_failing = false,
            (None, _) => {}
        }
        if keep == 0 {
            return;
        }
        if self.recent.len() == keep {
            self.recent.pop_front();
        } else if self.recent.len() == self.recent.capacity() {
            // Doubling would overshoot the bound, for every job.
            self.recent.reserve_exact((self.recent.len() * 3 + 1).min(keep - self.recent.len()));
        }
        self.recent.push_back(record);
    }

    pub(super) fn record_error(&mut self, error: Arc<str>) {
        self.last_error = Some(error);
        self.is_failing = true;
    }

    pub(super) fn may_log_drops(&mut self, now: Tick) -> bool {
        let may = self.drops_logged_at.is_none_or(|last| now.saturating_sub(last) >= DROP_LOG_INTERVAL);
        if may {
            self.drops_logged_at = Some(now);
        }
        may
    }
}
