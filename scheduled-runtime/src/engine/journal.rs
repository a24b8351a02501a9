//! What is kept about a job for people to read. The rules never depend on it.

use std::collections::VecDeque;
use std::sync::Arc;

use scheduled_core::spec::Spec;

use super::{Engine, JobId};
use crate::clock::Tick;
use crate::{RunRecord, RunResult};

/// A job's dropped occurrences are logged at most this often.
const DROP_LOG_INTERVAL: Tick = 60_000_000_000;
/// Filing this many records holds the lock for some tens of microseconds.
const MOST_UNFILED: usize = 2048;

#[derive(Default)]
pub(super) struct Journal {
    /// Oldest first.
    pub(super) recent: VecDeque<RunRecord>,
    pub(super) last_error: Option<Arc<str>>,
    pub(super) is_failing: bool,
    /// The spec that `reset` returns to, while another is in force.
    pub(super) declared: Option<Spec>,
    /// The value that the job keeps between runs, as JSON.
    #[cfg(feature = "tasks")]
    pub(super) kept: Option<Box<str>>,
    drops_logged_at: Option<Tick>,
}

impl Engine {
    /// A journal is seldom in the processor's cache, so in a burst the next run does not wait for it.
    #[inline]
    pub(super) fn record(&mut self, id: JobId, record: RunRecord) {
        self.unfiled.push((id, record));
        if self.unfiled.len() == MOST_UNFILED {
            self.file_records();
        }
    }

    /// Brings the journals up to date.
    pub(super) fn file_records(&mut self) {
        for (id, record) in self.unfiled.drain(..) {
            if self.slots.holds(id)
                && let Some(entry) = self.slots.job_mut(id.slot)
            {
                entry.journal.get_or_insert_default().record(record, self.config.history);
            }
        }
    }
}

impl Journal {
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
