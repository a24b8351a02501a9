//! Attempts that have started and have to wait, on their way to the tokio runtime.
//!
//! In a burst they go together. They wait here rather than with a worker, whose next job might block.

use super::{Engine, Now};
use crate::clock::Tick;
use crate::executor::Task;

/// How long a burst may keep one waiting. tokio's own timer is no finer.
const LONGEST_WAIT: Tick = 1_000_000;

pub(super) struct Handover {
    pub(super) due: Tick,
    tasks: Vec<Task>,
}

impl Engine {
    pub(crate) fn hand_over(&mut self, task: Task, now: Now) {
        let handover =
            self.handover.get_or_insert_with(|| Handover { due: now.tick + LONGEST_WAIT, tasks: Vec::new() });
        handover.tasks.push(task);
    }

    pub(super) fn complete_handover(&mut self) {
        if let Some(Handover { tasks, .. }) = self.handover.take() {
            self.later(|scheduler| Task::spawn_all(tasks, &scheduler.0.executor.runtime));
        }
    }
}
