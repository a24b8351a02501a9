//! A stored job between being read and being written back.

use jiff::SignedDuration;
use scheduled_core::rules::{CORRECTION, Effect, Env, Event, Run};

use super::memory::{Claim, Memory, outcome_word};
use super::plan::Plan;
use super::store::{Definition, JobRow, Micros, RunRow};
use super::time::{micros, moment};
use super::{Node, TRANSACTION_POOL, lock};
use crate::config::DEFAULT_POOL;
use crate::{Error, ErrorKind, RunResult};

const NEWER_FORMAT: &str = "it was stored by a newer version of `scheduled`, so this node leaves it alone; upgrade";

pub(super) struct StoredJob {
    /// Its `state` is in `memory`, unless that cannot be read.
    pub(super) row: JobRow,
    pub(super) memory: Memory,
    pub(super) plan: Plan,
    /// What must be done once the change has committed.
    pub(super) effects: Vec<Effect>,
    pub(super) changed: Changed,
    pub(super) now: Micros,
}

/// What must be written besides the job's progress.
#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is independent of the others")]
pub(super) struct Changed {
    pub(super) is_removed: bool,
    /// Listeners must hear of its new schedule.
    pub(super) is_rescheduled: bool,
    pub(super) logs_drops: bool,
    pub(super) payload: Option<String>,
    pub(super) kept: Option<String>,
    pub(super) is_redefined: bool,
    pub(super) runs: Vec<RunRow>,
}

/// Who has changed a job's definition.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    Operator,
    Deploy,
    /// `add` has put a new job in its place, whose schedule starts now.
    Replacement,
}

/// How an attempt went, for the job's history.
#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    pub(super) run: Run,
    pub(super) started_at: Micros,
    pub(super) finished_at: Micros,
    pub(super) result: RunResult,
    pub(super) error: Option<&'a str>,
    pub(super) node: &'a str,
}

impl StoredJob {
    /// Reads a row, and follows whatever an operator or a deploy has changed in it.
    pub(super) fn load(mut row: JobRow, node: &Node, now: Micros) -> Self {
        let memory = Memory::read(&row).map_err(|error| {
            row.progress.problem =
                Some(format!("the stored state cannot be read: {error}; set it to NULL to start afresh"));
        });
        let is_readable = memory.is_ok();
        let memory = memory.ok().flatten().unwrap_or_default();
        let mut job =
            Self { row, memory, plan: Plan::unusable(), effects: Vec::new(), changed: Changed::default(), now };
        if job.row.is_newer() {
            job.row.progress.problem = Some(NEWER_FORMAT.to_owned());
        } else if is_readable {
            job.row.progress.state = None;
            job.settle(node, Cause::Operator);
        }
        job
    }

    pub(super) fn check_format(&self) -> Result<(), Error> {
        if self.row.is_newer() {
            return Err(Error::new(ErrorKind::Refused, format!("job {:?}: {NEWER_FORMAT}", self.row.name)));
        }
        Ok(())
    }

    pub(super) fn definition_mut(&mut self) -> &mut Definition {
        self.changed.is_redefined = true;
        &mut self.row.definition
    }

    /// Brings the rules in line with the definition.
    pub(super) fn settle(&mut self, node: &Node, cause: Cause) {
        if self.row.progress.state.is_some() {
            return;
        }
        let is_new = self.memory.key == 0;
        let zone = &node.scheduler.0.config.zone;
        if is_new || cause == Cause::Replacement {
            let folded_name = Some(self.row.name.to_lowercase()).filter(|folded| *folded != self.row.name);
            let definition = self.definition_mut();
            definition.zone = definition.zone.take().or_else(|| zone.iana_name().map(str::to_owned));
            definition.folded_name = folded_name;
        }
        let plan = lock(&node.plans).read(&self.row, node.declared.spec(&self.row.name), zone);
        if std::mem::replace(&mut self.row.progress.problem, plan.as_ref().err().cloned()).is_some() {
            self.row.progress.failing = false;
        }
        self.plan = plan.unwrap_or_else(|_| Plan::unusable());
        if self.is_broken() {
            return;
        }
        if self.takes_transaction(node) {
            self.plan.spec.default_to_pool(TRANSACTION_POOL);
        }
        if is_new {
            (self.memory.key, self.memory.stored_at) = (new_key(), self.now);
        }
        if is_new || cause == Cause::Replacement {
            self.memory.timing = self.plan.timing;
            self.step(Event::Added, node);
            self.changed.is_rescheduled = true;
            self.definition_mut().paused |= self.memory.rules.is_paused();
        }
        self.follow_correction(node);
        if self.row.definition.paused && !self.memory.rules.is_paused() {
            self.step(Event::Pause, node);
        }
        if std::mem::replace(&mut self.memory.timing, self.plan.timing) != self.plan.timing {
            let since = moment(self.memory.stored_at);
            self.step(if cause == Cause::Deploy { Event::Redeclared { since } } else { Event::Rescheduled }, node);
            self.changed.is_rescheduled = true;
        }
        if !self.row.definition.paused && self.memory.rules.is_paused() {
            self.step(Event::Resume, node);
        }
        self.copy_for_listings();
    }

    /// Asked of the code rather than stored, so that it also holds for rows from before the function took one.
    fn takes_transaction(&self, node: &Node) -> bool {
        match &self.row.definition.task {
            Some(task) => node.scheduler.0.declarations.task(task).is_some_and(|task| task.store_need.is_some()),
            None => node.borrowers.contains(&self.row.name),
        }
    }

    /// A job whose past lies hours ahead was stepped by a clock that has since been set right.
    pub(super) fn follow_correction(&mut self, node: &Node) {
        let last = self.memory.rules.last_started().max(self.memory.rules.last_finished());
        let step = SignedDuration::from_micros(self.now - last.map_or(0, micros).max(self.memory.stored_at));
        if step < CORRECTION {
            (self.memory.stored_at, self.memory.held_until) = (self.memory.stored_at.min(self.now), 0);
            self.step(Event::ClockStepped(step), node);
        }
    }

    fn copy_for_listings(&mut self) {
        let (options, definition) = (self.plan.spec.options(), &mut self.row.definition);
        if (&definition.group, &definition.pool) != (&options.group, &options.pool) {
            (definition.group, definition.pool) = (options.group.clone(), options.pool.clone());
            self.changed.is_redefined = true;
        }
    }

    pub(super) fn is_broken(&self) -> bool {
        self.row.progress.problem.is_some()
    }

    pub(super) fn pool(&self) -> &str {
        self.plan.spec.options().pool.as_deref().unwrap_or(DEFAULT_POOL)
    }

    pub(super) fn env(&self, node: &Node) -> Env<'_> {
        env(&self.plan, self.memory.key, self.now, node)
    }

    pub(super) fn step(&mut self, event: Event, node: &Node) {
        if self.is_broken() {
            // The stand-in plan spoils the cursors, so they are set anew once the row is repaired.
            self.memory.timing = 0;
        }
        let env = env(&self.plan, self.memory.key, self.now, node);
        self.memory.rules.step(event, &env, &mut self.effects);
    }

    /// Takes the claim back, if it still stands. Returns its run.
    pub(super) fn release(&mut self, claim: &Claim) -> Option<Run> {
        self.memory.claims.remove(self.memory.claims.iter().position(|held| held == claim)?);
        self.memory.rules.runs().iter().find(|run| run.number == claim.run).copied()
    }

    pub(super) fn fail(&mut self, error: &str) {
        (self.row.progress.failing, self.row.progress.last_error) = (true, Some(error.to_owned()));
    }

    pub(super) fn record(&mut self, record: &Record<'_>, node: &Node) {
        match (record.result, record.error) {
            (RunResult::Failed(_), Some(error)) => self.fail(error),
            (RunResult::Succeeded, _) => self.row.progress.failing = false,
            _ => {}
        }
        let kept = i64::try_from(node.scheduler.0.config.history).unwrap_or(i64::MAX);
        let Some(slot) = self.memory.recorded.checked_rem(kept) else { return };
        self.memory.recorded += 1;
        self.changed.runs.retain(|earlier| earlier.slot != slot);
        self.changed.runs.push(RunRow {
            position: self.memory.recorded,
            slot,
            run: record.run.number.cast_signed(),
            attempt: record.run.attempt.into(),
            scheduled_at: micros(record.run.scheduled_at),
            started_at: record.started_at,
            finished_at: record.finished_at.max(record.started_at),
            outcome: outcome_word(record.result).to_owned(),
            node: record.node.to_owned(),
            error: record.error.map(str::to_owned),
        });
    }

    pub(super) fn waits_for_its_attempt(&self, node: &Node) -> bool {
        self.memory.rules.waits_for_its_attempt(&self.env(node))
    }

    pub(super) fn has_ended(&self) -> bool {
        !self.is_broken() && self.memory.rules.is_finished()
    }
}

fn env<'a>(plan: &'a Plan, seed: u64, now: Micros, node: &Node) -> Env<'a> {
    let misfire_threshold = node.scheduler.0.config.misfire_threshold;
    Env { spec: &plan.spec, now: moment(now), zone: &plan.zone, misfire_threshold, seed }
}

/// The standard library seeds its hasher from the system, so nodes that start alike still make different keys.
pub(super) fn new_key() -> u64 {
    std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ()).max(1)
}
