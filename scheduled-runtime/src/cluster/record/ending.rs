//! How a claimed attempt can end, and which of the rules' events each way is.

use jiff::SignedDuration;
use scheduled_core::rules::{Blame, CORRECTION, Command, Crash, Effect, Event, Outcome, Recovery, Run};

use super::state::outcome_word;
use super::{Claim, StoredJob};
use crate::cluster::time::{length, micros};
use crate::executor::Report;
use crate::store::{Micros, RunRow};
use crate::{FailureKind, RunResult};

/// How much of an error goes into the history while its job is failing already. `last_error` has all of the latest.
const REPEATED_ERROR_BYTES: usize = 256;

pub(crate) struct Ending {
    /// The id of the job's row.
    pub(crate) job: i64,
    pub(crate) claim: Claim,
    pub(crate) verdict: Verdict,
    pub(crate) at: Micros,
    /// What the run told its own job, to commit together with its end.
    pub(crate) commands: Vec<Command>,
    /// Set once the database has refused this ending. It is then written without its history and its kept value.
    pub(crate) refusal: Option<String>,
}

pub(crate) enum Verdict {
    /// The attempt ran, and the executor says how it went.
    Reported(Report),
    /// It was claimed, but never began.
    Unstarted,
    /// It outlasted shutdown's grace.
    Abandoned,
    /// Its node is gone, since soon after its last heartbeat. There is no `crash` if that node was stopping.
    NodeGone { node: String, heartbeat_at: Micros, crash: Option<Crash> },
    /// Its transaction broke through no fault of the job's, for this reason. A commit may have gone through.
    Interrupted(String),
    /// It succeeded, but did not give its transaction back.
    Unreturned,
}

impl Ending {
    pub(crate) fn new(job: i64, claim: Claim, verdict: Verdict, at: Micros) -> Self {
        Self { job, claim, verdict, at, commands: Vec::new(), refusal: None }
    }
}

impl StoredJob {
    /// Returns `false`, and changes nothing, if the claim no longer stands or is for a newer node to end.
    ///
    /// `pending` are this process's commands to the job that have not committed, as they are while the row is locked.
    pub(crate) fn end(&mut self, ending: &Ending, pending: &[Command], now: Micros) -> bool {
        let Ending { claim, verdict, at, commands, refusal, .. } = ending;
        let Some(run) = self.state.run_of(claim).copied().filter(|_| !self.row.is_newer()) else { return false };
        self.state.claims.retain(|held| held != claim);
        self.state.refusal.clone_from(refusal);
        self.now = (*at).max(claim.at);
        if SignedDuration::from_micros(now - self.now) < CORRECTION {
            // The clock was set right during the run. By the old time, the job would next be due hours from now.
            self.now = now;
            self.follow_correction();
        }
        let reported = match verdict {
            // Without its spec, the rules cannot say what follows a failure. The run is repeated once the row is repaired.
            Verdict::Reported(report) if self.problem.is_some() && report.record.error().is_some() => None,
            Verdict::Reported(report) if report.record.result != RunResult::Cancelled || run.cancelled => Some(report),
            _ => None,
        };
        // A run that ends or removes its own job does not mean a one-shot that has replaced it.
        let is_superseded = self.state.rules.is_superseded(run.number);
        let own = commands.iter().filter(|command| !is_superseded || matches!(command, Command::Pause));
        // A removal must not stop the rerun of a transaction that was rolled back.
        self.apply_own(&own.chain(pending).cloned().collect::<Vec<_>>(), reported.is_some() && refusal.is_none());

        let mut row = RunRow { finished_at: self.now, ..self.run_row(&run, claim) };
        if let Some(Report { record, outcome, kept, .. }) = reported {
            row.started_at = (self.now - length(record.duration())).max(claim.at);
            self.record(row, record.result, record.error());
            self.changed.kept =
                kept.as_deref().filter(|_| refusal.is_none()).map(str::to_owned).or(self.changed.kept.take());
            self.state.recovery = Recovery::default();
            self.step(Event::Finished { run: run.number, outcome: *outcome });
            if matches!(outcome, Outcome::Failed { .. }) {
                self.step(Event::SpreadRetry { run: run.number });
            }
            return true;
        }
        let (why, blame) = match verdict {
            Verdict::Unstarted => {
                self.step(Event::Unstarted { run: run.number });
                return true;
            }
            Verdict::Reported(report) if report.record.error().is_some() => {
                ("it failed while its row could not be read".into(), Blame::None)
            }
            Verdict::Reported(_) => ("its node shut down, or could not renew its lease".into(), Blame::None),
            Verdict::Abandoned => ("it outlasted the grace period of its node's shutdown".into(), Blame::None),
            Verdict::Unreturned => {
                ("the job returned while something still held its transaction".into(), Blame::OwnFault)
            }
            Verdict::NodeGone { node, heartbeat_at, crash } => {
                (row.node, row.finished_at) = (node.clone(), self.now.min(*heartbeat_at));
                let blame = crash.map_or(Blame::None, |crash| crash.blame(&run));
                self.state.recovery.crashed(blame, self.stored.spec.options().recover);
                (if crash.is_some() { "its node died" } else { "its node was stopped" }.into(), blame)
            }
            Verdict::Interrupted(error) => {
                let why = format!("its transaction was interrupted: {error}");
                let blame = self.state.recovery.interrupted(claim.at, self.now);
                if self.state.recovery.is_worrying() {
                    self.set_failing(&why);
                }
                (why, blame)
            }
        };
        self.cut_off(row, &why, blame);
        true
    }

    /// Applies commands that this process gave and that may not have committed. An annotated job cannot be removed so.
    pub(crate) fn apply_own(&mut self, commands: &[Command], may_remove: bool) {
        let may_remove = may_remove && self.row.definition.task.is_some();
        for command in commands.iter().filter(|command| may_remove || !matches!(command, Command::Remove)) {
            _ = self.apply(command);
        }
    }

    fn cut_off(&mut self, row: RunRow, why: &str, blame: Blame) {
        let earlier = self.effects.len();
        self.step(Event::CutOff { run: row.run.cast_unsigned(), blame });
        if !self.effects[earlier..].iter().any(|effect| matches!(effect, Effect::Lost(_))) {
            return self.record(row, RunResult::CutOff, Some(&format!("the run was cut off: {why}")));
        }
        let mut error = format!("the run was cut off and will not run again: {why}");
        if let Some(crashes) = self.state.recovery.lost().filter(|_| !self.state.rules.is_finished()) {
            error = format!("{error}; the job is paused, since its last {crashes} attempts all died with their nodes");
            _ = self.apply(&Command::Pause);
        }
        self.record(row, RunResult::Failed(FailureKind::Lost), Some(&error));
    }

    fn run_row(&self, run: &Run, claim: &Claim) -> RunRow {
        RunRow {
            run: run.number.cast_signed(),
            attempt: run.attempt.into(),
            scheduled_at: micros(run.scheduled_at),
            started_at: claim.at,
            node: self.catalog.node_name.to_string(),
            ..RunRow::default()
        }
    }

    /// Puts an attempt into the job's history.
    fn record(&mut self, row: RunRow, result: RunResult, error: Option<&str>) {
        let is_refused = self.state.refusal.is_some();
        let cut = |error: &str, is_cut: bool| if is_cut { shortened(error) } else { error }.to_owned();
        let in_history = error.map(|error| cut(error, self.row.progress.failing));
        match (result, error) {
            (RunResult::Failed(_), Some(error)) => self.set_failing(&cut(error, is_refused)),
            (RunResult::Succeeded, _) => {
                self.row.progress.failing = false;
                self.state.succeeded_at = if self.row.definition.task.is_none() { row.finished_at } else { 0 };
            }
            _ => {}
        }
        let history = i64::try_from(self.catalog.config.history).unwrap_or(i64::MAX);
        let Some(slot) = self.state.recorded.checked_rem(history).filter(|_| !is_refused) else { return };
        self.state.recorded += 1;
        self.changed.runs.retain(|earlier| earlier.slot != slot);
        self.changed.runs.push(RunRow {
            position: self.state.recorded,
            slot,
            finished_at: row.finished_at.max(row.started_at),
            outcome: outcome_word(result).to_owned(),
            error: in_history,
            ..row
        });
    }
}

pub(crate) fn shortened(error: &str) -> &str {
    &error[..error.floor_char_boundary(REPEATED_ERROR_BYTES)]
}
