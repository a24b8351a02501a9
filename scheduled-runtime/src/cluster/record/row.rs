//! From a job that has been stepped to the columns of its row.

use std::time::Duration;

use scheduled_core::rules::{Class, Effect, Retention};

use super::{QueueKind, StoredJob, status_word};
use crate::JobState;
use crate::cluster::time::{length, micros, micros_up, moment};
use crate::store::{Change, FORMAT, JobRow, Micros, Progress, Queue, Write};

/// How often a row that cannot be used is read again. An operator, or another node, may have what it lacks.
const PROBLEM_RETRY: Duration = Duration::from_mins(1);
/// How soon a node that lacks a custom trigger's code has another node ask it.
const ASK_ELSEWHERE: Duration = Duration::from_millis(250);
const DROP_LOG_INTERVAL: Duration = Duration::from_mins(1);

impl StoredJob {
    /// The row to insert.
    pub(crate) fn new_row(&mut self) -> JobRow {
        let (progress, payload) = (self.progress(), self.row.payload.take());
        JobRow { progress, payload, ..self.row.clone() }
    }

    /// What to write. Afterwards the job stands for the row as written.
    pub(crate) fn change(&mut self) -> Change {
        let version = self.row.version();
        let keeps_no_history = self.row.definition.task.is_some() && self.catalog.config.history == 0;
        self.changed.is_removed |=
            keeps_no_history && self.state.refusal.is_none() && self.retention() == Retention::History;
        if self.changed.is_removed {
            self.row.progress.wake_at = None;
            return Change { version, write: Write::Delete { has_history: self.state.recorded > 0 } };
        }
        self.row.revision += 1;
        let definition = || Box::new((self.row.name.clone(), self.row.definition.clone()));
        let write = Write::Update {
            definition: std::mem::take(&mut self.changed.is_redefined).then(definition),
            progress: self.progress(),
            payload: self.changed.payload.take(),
            kept: self.changed.kept.take(),
            runs: std::mem::take(&mut self.changed.runs),
        };
        Change { version, write }
    }

    /// The name of the queue that the job belongs in now.
    pub(crate) fn queue_name(&self) -> String {
        let (spec, task) = (&self.stored.spec, self.row.definition.task.as_deref());
        let suspect = self.state.rules.next_suspect();
        QueueKind { class: Class::of(spec), suspect, priority: spec.options().priority, task }.name()
    }

    pub(crate) fn ended_at(&self) -> Micros {
        self.row.progress.ended_at.unwrap_or(self.now)
    }

    pub(crate) fn waits_for_its_attempt(&self) -> bool {
        self.state.rules.waits_for_its_attempt(&self.env())
    }

    fn retention(&self) -> Retention {
        match self.problem {
            Some(_) => Retention::Active,
            None => Retention::of(&self.state.rules, moment(self.ended_at()), moment(self.now)),
        }
    }

    fn progress(&mut self) -> Progress {
        let has_drops = self.effects.iter().any(|effect| matches!(effect, Effect::Skipped(_) | Effect::Missed(_)));
        self.changed.logs_drops = has_drops && self.now - self.state.drops_logged_at >= length(DROP_LOG_INTERVAL);
        if self.changed.logs_drops {
            self.state.drops_logged_at = self.now;
        }
        let (wake, retention, format, ended_at) = (self.wake(), self.retention(), self.format(), self.ended_at());
        let queue =
            |(_, needs_room)| Queue { pool: if needs_room { self.pool() } else { "" }.into(), name: self.queue_name() };
        self.row.progress.queue = wake.map(queue).unwrap_or_default();
        let (rules, progress) = (&self.state.rules, &mut self.row.progress);
        // Zero is how an operator announces an edit.
        (progress.format, progress.wake_at) = (format, wake.map(|(at, _)| at.max(1)));
        progress.problem = self.problem.clone().or_else(|| self.state.refusal.clone());
        progress.failing |= progress.problem.is_some();
        progress.next_run_at = rules.next_run().map(micros);
        progress.ended_at = (retention != Retention::Active).then_some(ended_at);
        progress.remembered_until = if let Retention::Remembered(until) = retention { micros_up(until) } else { 0 };
        status_word(JobState::of(rules, &self.stored.spec)).clone_into(&mut progress.status);
        Progress { state: progress.state.clone().or_else(|| Some(self.state.text())), ..progress.clone() }
    }

    /// The lowest format whose nodes would treat the job rightly, so that they can share the rest during a deploy.
    fn format(&self) -> i64 {
        let (rules, format) = (&self.state.rules, self.row.progress.format.max(1));
        // A node of format 1 may hold that run, and could not record its end in a newer row.
        let may_need_old_node = format == 1 && self.state.claims.iter().any(|claim| !rules.is_superseded(claim.run));
        if self.problem.is_some() || may_need_old_node {
            return format;
        }
        let is_one_shot = self.stored.spec.is_one_shot();
        // In format 1, a job that has ended while failing is taken to have failed.
        let ended_failing = rules.is_finished() && self.row.progress.failing;
        let needs_format_2 = self.state.default_retries
            || rules.has_lost_its_name()
            || rules.runs().iter().any(|run| run.suspect.is_some())
            || (rules.will_be_remembered() && (is_one_shot || rules.is_finished()))
            || (ended_failing && (is_one_shot || self.row.definition.task.is_some()))
            || rules.is_failed();
        if needs_format_2 { FORMAT } else { 1 }
    }

    /// When a node must next look at the job, and whether it needs room in the job's pool for that.
    fn wake(&self) -> Option<(Micros, bool)> {
        let after = |wait| (self.now.saturating_add(length(wait)), false);
        if self.problem.is_some() {
            return Some(after(PROBLEM_RETRY));
        }
        let rules = &self.state.rules;
        let held_until = if rules.runs().is_empty() { 0 } else { self.state.recovery.held_until };
        let due = rules.wake(&self.env()).filter(|_| !self.waits_for_its_attempt());
        let due = due.map(|wake| (micros_up(wake.at).max(held_until), wake.needs_room));
        // The node that asks a custom trigger may die before it answers, or lack the trigger's code.
        let wait = if self.stored.lacks_trigger_code { ASK_ELSEWHERE } else { self.catalog.settings.lease() };
        due.into_iter().chain(rules.is_asking().then(|| after(wait))).min()
    }
}
