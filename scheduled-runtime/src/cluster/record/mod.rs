//! A stored job, from reading its row to writing it back. It decides nothing: it applies the core's rules.

mod ending;
mod queue;
mod row;
mod state;

use std::sync::Arc;

pub(super) use ending::{Ending, Verdict, shortened};
use jiff::SignedDuration;
pub(super) use queue::QueueKind;
use scheduled_core::rules::{Action, CORRECTION, Command, Conflict, Effect, Env, Event, Run};
use scheduled_core::spec::Spec;
pub(super) use state::{Claim, StoredState, outcome_of, status_word};

use super::Catalog;
use super::stored_spec::StoredSpec;
use super::time::{micros, moment};
use crate::config::DEFAULT_POOL;
use crate::job::{Label, Source, TaskCall, refused};
use crate::store::{Definition, JobRow, Micros, RunRow};
use crate::{Error, ErrorKind, Schedule};

const NEWER_FORMAT: &str = "it was stored by a newer version of `scheduled`, so this node leaves it alone; upgrade";

pub(super) struct StoredJob {
    /// Its `progress.state` is `None`, unless that text cannot be read and must be written back as it is.
    pub(super) row: JobRow,
    pub(super) state: StoredState,
    pub(super) stored: StoredSpec,
    /// Why its row cannot be used.
    pub(super) problem: Option<String>,
    /// What must be done once the change has committed.
    pub(super) effects: Vec<Effect>,
    pub(super) changed: Changed,
    pub(super) now: Micros,
    catalog: Arc<Catalog>,
}

/// What must be written besides the job's progress.
#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is independent of the others")]
pub(super) struct Changed {
    pub(super) is_removed: bool,
    /// Listeners must hear of its new schedule.
    pub(super) is_rescheduled: bool,
    pub(super) logs_drops: bool,
    is_redefined: bool,
    payload: Option<String>,
    kept: Option<String>,
    runs: Vec<RunRow>,
}

impl StoredJob {
    /// Reads a row, and follows whatever an operator has changed in it.
    pub(super) fn load(mut row: JobRow, catalog: &Arc<Catalog>, now: Micros) -> Self {
        let state = StoredState::read(&row);
        let problem = match &state {
            _ if row.is_newer() => Some(NEWER_FORMAT.to_owned()),
            Err(error) => Some(format!("the stored state cannot be read: {error}; set it to NULL to start afresh")),
            Ok(_) => row.progress.state.take().and(None),
        };
        let mut job = Self { problem, ..Self::unread(row, state.ok().flatten().unwrap_or_default(), catalog, now) };
        if job.problem.is_none() {
            if job.state.key == 0 { job.begin(new_key(), false) } else { job.follow_definition(Event::Rescheduled) }
        }
        job
    }

    /// A job that is about to be inserted. `paused` is its option.
    pub(super) fn new(row: JobRow, key: u64, paused: bool, catalog: &Arc<Catalog>, now: Micros) -> Self {
        let mut job = Self::unread(row, StoredState::default(), catalog, now);
        job.begin(key, paused);
        job
    }

    fn unread(row: JobRow, state: StoredState, catalog: &Arc<Catalog>, now: Micros) -> Self {
        let (stored, changed, catalog) = (StoredSpec::unusable(), Changed::default(), catalog.clone());
        Self { row, state, stored, problem: None, effects: Vec::new(), changed, now, catalog }
    }

    /// Starts a job that no node has seen. If its row cannot be used, it stays unseen.
    fn begin(&mut self, key: u64, paused: bool) {
        let (zone, is_paused_by_sql) = (self.row.definition.zone.take(), self.row.definition.paused);
        self.definition_mut().zone = zone.or_else(|| self.catalog.zone_name());
        self.rename(self.row.name.clone());
        self.state.default_retries = true;
        if self.read_definition() {
            (self.state.key, self.state.stored_at) = (key, self.now);
            self.apply_addition(Event::Added, paused);
            if is_paused_by_sql {
                _ = self.apply(&Command::Pause);
            }
        }
    }

    /// Takes the definition and the payload of a job that is added under its name.
    pub(super) fn replace(&mut self, new: &JobRow, paused: bool, conflict: Conflict) {
        let (before, old) = (self.stored.clone(), std::mem::take(&mut self.row.definition));
        let is_redeclared = conflict == Conflict::Redeclare;
        *self.definition_mut() = Definition {
            schedule_override: old.schedule_override.filter(|_| is_redeclared),
            // The systems' zones may differ from node to node, and must not move a job that each of them adds.
            zone: self
                .catalog
                .declared_zone
                .clone()
                .or(old.zone.filter(|_| is_redeclared))
                .or(self.catalog.zone_name()),
            folded_name: old.folded_name,
            paused: old.paused,
            ..new.definition.clone()
        };
        self.changed.payload.clone_from(&new.payload);
        (self.row.progress.state, self.state.default_retries) = (None, true);
        if self.state.key == 0 {
            self.begin(new_key(), paused);
        } else if self.read_definition() {
            let event = match Conflict::redeclared(&before.spec, &self.stored.spec) {
                Event::Replaced { same_triggers, .. } if is_redeclared => {
                    Event::Replaced { same_triggers, same_timing: before.timing == self.stored.timing }
                }
                _ => Event::Added,
            };
            if paused || !matches!(event, Event::Replaced { same_timing: true, .. }) {
                self.collect_overlapping(&before);
            }
            self.apply_addition(event, paused);
        }
    }

    fn apply_addition(&mut self, event: Event, paused: bool) {
        if paused {
            self.stored.spec.start_paused();
        }
        self.step(event);
        self.state.timing = self.stored.timing;
        self.row.definition.paused = self.state.rules.is_paused();
        self.changed.is_rescheduled = true;
    }

    pub(super) fn rename(&mut self, name: String) {
        self.definition_mut().folded_name = Some(name.to_lowercase()).filter(|folded| *folded != name);
        self.row.name = name;
    }

    pub(super) fn definition_mut(&mut self) -> &mut Definition {
        self.changed.is_redefined = true;
        &mut self.row.definition
    }

    /// Parses the definition, and says whether it can be used.
    fn read_definition(&mut self) -> bool {
        let read = self.catalog.read_spec(&self.row.name, &self.row.definition);
        self.problem = read.as_ref().err().cloned();
        self.stored = read.unwrap_or_else(|_| StoredSpec::unusable());
        if self.problem.is_some() {
            return false;
        }
        if self.state.refusal.is_none() && self.row.progress.problem.take().is_some() {
            self.row.progress.failing = false;
        }
        self.state.default_retries &= self.row.definition.task.is_some()
            && self.declared_spec().as_ref().unwrap_or(&self.stored.spec).is_one_shot();
        if self.state.default_retries {
            self.stored.spec.retry_by_default();
        }
        // Listings filter on these copies.
        let (options, definition) = (self.stored.spec.options(), &mut self.row.definition);
        if (&definition.group, &definition.pool) != (&options.group, &options.pool) {
            (definition.group, definition.pool) = (options.group.clone(), options.pool.clone());
            self.changed.is_redefined = true;
        }
        true
    }

    /// Brings the rules in line with the definition. `retimed` is applied if the schedule has changed.
    pub(super) fn follow_definition(&mut self, retimed: Event) {
        if self.row.progress.state.is_some() || !self.read_definition() {
            return;
        }
        if self.state.key == 0 {
            return self.begin(new_key(), false);
        }
        if self.row.progress.format == 1 && self.row.progress.failing {
            self.step(Event::MarkFailed);
        }
        self.follow_correction();
        if self.row.definition.paused && !self.state.rules.is_paused() {
            self.step(Event::Pause);
        }
        if std::mem::replace(&mut self.state.timing, self.stored.timing) != self.stored.timing {
            self.step(retimed);
            self.changed.is_rescheduled = true;
        }
        if !self.row.definition.paused && self.state.rules.is_paused() {
            self.step(Event::Resume);
        }
    }

    /// A job whose past lies hours ahead was stepped by a clock that has since been set right.
    fn follow_correction(&mut self) {
        let last = self.state.rules.last_started().max(self.state.rules.last_finished());
        let step = SignedDuration::from_micros(self.now - last.map_or(0, micros).max(self.state.stored_at));
        if step < CORRECTION {
            (self.state.stored_at, self.state.recovery.held_until) = (self.state.stored_at.min(self.now), 0);
            self.step(Event::ClockStepped(step));
        }
    }

    /// Carries out a control call.
    pub(super) fn apply(&mut self, command: &Command) -> Result<(), Error> {
        if let (Command::RunNow | Command::Retry, Some(problem)) = (command, &self.problem) {
            return Err(Error::new(ErrorKind::Refused, problem));
        }
        if matches!(command, Command::Pause | Command::End | Command::Reschedule(_) | Command::Reset) {
            self.collect_overlapping(&self.stored.clone());
        }
        let schedule_override =
            match command.decide(&self.state.rules, &self.env()).map_err(|refusal| refused(&refusal))? {
                Action::Step(event) => {
                    match event {
                        Event::Pause | Event::Resume => self.definition_mut().paused = matches!(event, Event::Pause),
                        Event::RunNow => self.state.recovery.held_until = 0,
                        _ => {}
                    }
                    self.step(event);
                    return Ok(());
                }
                Action::Remove => {
                    self.changed.is_removed = true;
                    return Ok(());
                }
                Action::Override(spec) => {
                    check_storable(spec.triggers())?;
                    Some(spec.triggers_text())
                }
                Action::Reset if self.row.definition.schedule_override.is_some() => None,
                Action::Reset => return Ok(()),
            };
        self.definition_mut().schedule_override = schedule_override;
        // The same text again, such as `after 30m`, also counts from now.
        self.state.timing = 0;
        self.follow_definition(Event::Rescheduled);
        Ok(())
    }

    /// What falls due during an attempt is left until its end. A change to the schedule must deal with it first.
    fn collect_overlapping(&mut self, in_force: &StoredSpec) {
        let env = env(in_force, self.state.key, self.now, &self.catalog);
        if self.state.timing == in_force.timing && self.state.rules.waits_for_its_attempt(&env) {
            self.state.rules.step(Event::Due { room: false }, &env, &mut self.effects);
        }
    }

    pub(super) fn step(&mut self, event: Event) {
        if self.problem.is_some() {
            // The stand-in spec spoils the cursors, so they are set anew once the row is repaired.
            self.state.timing = 0;
        }
        let env = env(&self.stored, self.state.key, self.now, &self.catalog);
        self.state.rules.step(event, &env, &mut self.effects);
    }

    pub(super) fn env(&self) -> Env<'_> {
        env(&self.stored, self.state.key, self.now, &self.catalog)
    }

    /// The spec that `reset` returns to, while another is in force.
    pub(super) fn declared_spec(&self) -> Option<Spec> {
        self.row.definition.schedule_override.as_ref()?;
        let declared = Definition { schedule_override: None, ..self.row.definition.clone() };
        Some(self.catalog.read_spec(&self.row.name, &declared).ok()?.spec)
    }

    /// What listeners, handlers and handles know the job by.
    pub(super) fn label(&self) -> Label {
        let JobRow { name, definition, payload, .. } = &self.row;
        let annotated = self.catalog.declared.get(name).filter(|_| definition.task.is_none());
        Label {
            name: Some(name.as_str().into()),
            #[cfg(feature = "metrics")]
            group: definition.group.clone(),
            on_error: annotated.and_then(|job| job.code.label().on_error.clone()),
            source: if definition.task.is_some() { Source::Closure } else { Source::Attribute },
            task: definition.task.as_deref().map(|task| TaskCall::new(task, payload.as_deref())),
            stored_key: std::num::NonZero::new(self.state.key),
            stored: None,
        }
    }

    pub(super) fn check_format(&self) -> Result<(), Error> {
        if self.row.is_newer() {
            return Err(Error::new(ErrorKind::Refused, format!("job {:?}: {NEWER_FORMAT}", self.row.name)));
        }
        Ok(())
    }

    pub(super) fn pool(&self) -> &str {
        self.stored.spec.options().pool.as_deref().unwrap_or(DEFAULT_POOL)
    }

    pub(super) fn has_ended(&self) -> bool {
        self.problem.is_none() && self.state.rules.is_finished()
    }

    pub(super) fn starting_run(&self) -> Option<Run> {
        self.effects.iter().find_map(|effect| if let Effect::Start(run) = effect { Some(*run) } else { None })
    }

    pub(super) fn cancels_a_run(&self) -> bool {
        let is_cancelling = || self.effects.iter().any(|effect| matches!(effect, Effect::Cancel(_)));
        !self.state.claims.is_empty() && (self.changed.is_removed || is_cancelling())
    }

    pub(super) fn set_failing(&mut self, error: &str) {
        (self.row.progress.failing, self.row.progress.last_error) = (true, Some(error.to_owned()));
    }
}

fn env<'a>(stored: &'a StoredSpec, seed: u64, now: Micros, catalog: &Catalog) -> Env<'a> {
    let misfire_threshold = catalog.config.misfire_threshold;
    Env { spec: &stored.spec, now: moment(now), zone: &stored.zone, misfire_threshold, seed }
}

/// The standard library seeds its hasher from the system, so nodes that start alike still make different keys.
pub(super) fn new_key() -> u64 {
    std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ()).max(1)
}

pub(super) fn check_storable(triggers: &[Schedule]) -> Result<(), Error> {
    if triggers.iter().any(Schedule::is_custom) {
        let why = "a custom trigger lives in code, so it cannot be stored; use one from the `trigger` module";
        return Err(Error::new(ErrorKind::Invalid, why));
    }
    Ok(())
}
