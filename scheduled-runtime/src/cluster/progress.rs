//! From a job that has been stepped to the columns of its row.

use std::time::Duration;

use scheduled_core::rules::Effect;

use super::job::StoredJob;
use super::memory::status_word;
use super::store::{Change, Micros, Progress, Write};
use super::time::{length, micros, micros_up};
use super::{Node, RETRY};
use crate::JobState;

/// How often a row that cannot be used is read again. An operator, or another node, may have what it lacks.
const PROBLEM_RETRY: Duration = Duration::from_mins(1);
const DROP_LOG_INTERVAL: Duration = Duration::from_mins(1);

impl StoredJob {
    /// What to write. Afterwards the job stands for the row as written.
    pub(super) fn change(&mut self, node: &Node) -> Change {
        let version = self.row.version();
        let leaves_nothing = self.row.definition.task.is_some() && node.scheduler.0.config.history == 0;
        self.changed.is_removed |= leaves_nothing && self.has_ended();
        if self.changed.is_removed {
            self.row.progress.wake_at = None;
            return Change { version, write: Write::Delete { has_history: self.memory.recorded > 0 } };
        }
        self.row.revision += 1;
        let write = Write::Update {
            progress: self.progress(node),
            definition: std::mem::take(&mut self.changed.is_redefined).then(|| Box::new(self.row.definition.clone())),
            payload: self.changed.payload.take(),
            kept: self.changed.kept.take(),
            runs: std::mem::take(&mut self.changed.runs),
        };
        Change { version, write }
    }

    pub(super) fn progress(&mut self, node: &Node) -> Progress {
        let has_drops = self.effects.iter().any(|effect| matches!(effect, Effect::Skipped(_) | Effect::Missed(_)));
        self.changed.logs_drops = has_drops && self.now - self.memory.drops_logged_at >= length(DROP_LOG_INTERVAL);
        if self.changed.logs_drops {
            self.memory.drops_logged_at = self.now;
        }
        let (wake, has_ended) = (self.wake(node), self.has_ended());
        let pool = if wake.is_some_and(|(_, needs_room)| needs_room) { self.pool() } else { "" }.to_owned();
        let (rules, progress) = (&self.memory.rules, &mut self.row.progress);
        // Zero is how an operator announces an edit.
        (progress.wake_at, progress.wake_pool) = (wake.map(|(at, _)| at.max(1)), pool);
        progress.failing |= progress.problem.is_some();
        progress.next_run_at = rules.next_run().map(micros);
        progress.ended_at = has_ended.then(|| progress.ended_at.unwrap_or(self.now));
        status_word(JobState::of(rules, &self.plan.spec)).clone_into(&mut progress.status);
        Progress { state: progress.state.clone().or_else(|| Some(self.memory.text())), ..progress.clone() }
    }

    /// When a node must next look at the job, and whether it needs room in the job's pool for that.
    fn wake(&self, node: &Node) -> Option<(Micros, bool)> {
        let after = |wait| (self.now.saturating_add(length(wait)), false);
        if self.is_broken() {
            return Some(after(PROBLEM_RETRY));
        }
        let held_until = if self.memory.rules.runs().is_empty() { 0 } else { self.memory.held_until };
        let due = self
            .memory
            .rules
            .wake(&self.env(node))
            .filter(|_| !self.waits_for_its_attempt(node))
            .map(|wake| (micros_up(wake.at).max(held_until), wake.needs_room));
        // The node that asks a custom trigger may die before it answers, or lack the trigger's code.
        let ask_again = self
            .memory
            .rules
            .is_asking()
            .then(|| after(if self.plan.is_foreign { RETRY } else { node.settings.lease }));
        due.into_iter().chain(ask_again).min()
    }
}
