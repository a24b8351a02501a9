//! How an attempt can end, and what that means for its job.

use std::sync::Arc;
use std::time::Duration;

use jiff::SignedDuration;
use scheduled_core::rules::{Blame, CORRECTION, Effect, Event};

use super::job::{Record, StoredJob};
use super::memory::Claim;
use super::store::Micros;
use super::threads::Standstill;
use super::time::length;
use super::{Node, Ticket};
use crate::executor::Report;
use crate::job::Command;
use crate::{Backoff, FailureKind, RunResult};

/// A job whose attempts die with their process this often in a row is paused: three runs of three crashes each.
const FATAL_CRASHES: i64 = 9;
/// The wait before a run whose transaction was interrupted starts again. It doubles each time in a row.
const RERUN_DELAYS: (Duration, Duration) = (Duration::from_millis(250), Duration::from_mins(10));
/// With this many interruptions in a row, the job shows as failing.
const WORRYING_INTERRUPTIONS: i64 = 3;
/// From this many on, they count as crashes, so that the run is lost after about an hour.
const FATAL_INTERRUPTIONS: i64 = 16;

pub(super) struct Ending {
    pub(super) job: i64,
    pub(super) claim: Claim,
    pub(super) verdict: Verdict,
    pub(super) at: Micros,
    pub(super) ticket: Option<Arc<Ticket>>,
    /// Simulated time waits until the ending is written.
    _standstill: Option<Standstill>,
}

pub(super) enum Verdict {
    Reported(Report),
    /// It was claimed, but never began.
    Unstarted,
    /// It outlasted shutdown's grace.
    Abandoned,
    /// Its node died, soon after its last heartbeat.
    Died {
        node: String,
        heartbeat_at: Micros,
    },
    /// Its transaction broke through no fault of the job's, for this reason. A commit may have gone through.
    Interrupted(String),
    /// It succeeded, but did not give its transaction back.
    Unreturned,
}

impl Node {
    pub(super) fn ending(&self, job: i64, claim: Claim, verdict: Verdict) -> Ending {
        Ending { job, claim, verdict, at: self.now(), ticket: None, _standstill: self.standstill() }
    }
}

impl StoredJob {
    /// Returns `false`, and changes nothing, if the claim no longer stands or is for a newer node to end.
    pub(super) fn end(&mut self, ending: &Ending, node: &Node) -> bool {
        let Ending { claim, verdict, at, ticket, .. } = ending;
        if self.row.is_newer() {
            return false;
        }
        let Some(run) = self.release(claim) else { return false };
        self.now = (*at).max(claim.at);
        let now = node.now();
        if SignedDuration::from_micros(now - self.now) < CORRECTION {
            // The clock was set right during the run. By the old time, the job would next be due hours from now.
            self.now = now;
            self.follow_correction(node);
        }
        let is_cut_off = match verdict {
            Verdict::Reported(report) => report.record.result == RunResult::Cancelled && !run.cancelled,
            _ => true,
        };
        if let Some(ticket) = ticket {
            // Removal would forestall the rerun that makes up for a transaction that was rolled back.
            self.obey_told(ticket, !is_cut_off, node);
        }
        let mut record = Record {
            run,
            started_at: claim.at,
            finished_at: self.now,
            result: RunResult::CutOff,
            error: None,
            node: &node.name,
        };
        let interrupted;
        let (why, crashed) = match verdict {
            Verdict::Unstarted => {
                self.step(Event::Unstarted { run: run.number }, node);
                return true;
            }
            Verdict::Reported(report) if !is_cut_off => {
                record.started_at = (self.now - length(report.record.duration())).max(claim.at);
                (record.result, record.error) = (report.record.result, report.record.error());
                self.record(&record, node);
                self.changed.kept = report.kept.as_deref().map(str::to_owned).or(self.changed.kept.take());
                (self.memory.crashes, self.memory.interruptions, self.memory.held_until) = (0, 0, 0);
                self.step(Event::Finished { run: run.number, outcome: report.outcome }, node);
                return true;
            }
            Verdict::Reported(_) => ("its node shut down, or could not renew its lease", false),
            Verdict::Abandoned => ("it outlasted the grace period of its node's shutdown", false),
            Verdict::Died { node, heartbeat_at } => {
                (record.node, record.finished_at) = (node, self.now.min(*heartbeat_at));
                self.memory.crashes += 1;
                ("its node died", true)
            }
            Verdict::Interrupted(error) => {
                interrupted = format!("its transaction was interrupted: {error}");
                (interrupted.as_str(), self.hold_back(claim, &interrupted))
            }
            Verdict::Unreturned => ("the job returned while something still held its transaction", true),
        };
        self.cut_off(record, why, crashed, node);
        true
    }

    /// Puts the rerun off, so that a job that always breaks its connection does not spin. Says whether to give up.
    fn hold_back(&mut self, claim: &Claim, why: &str) -> bool {
        // One outage interrupts all of a job's overlapping runs, and counts once.
        if claim.at >= self.memory.held_until {
            let earlier = u32::try_from(self.memory.interruptions).unwrap_or_default();
            let delay = Backoff::doubling(RERUN_DELAYS.0, RERUN_DELAYS.1).after_attempt(earlier.saturating_add(1));
            self.memory.held_until = self.now.saturating_add(length(delay));
            self.memory.interruptions += 1;
        }
        if self.memory.interruptions >= WORRYING_INTERRUPTIONS {
            self.fail(why);
        }
        self.memory.interruptions >= FATAL_INTERRUPTIONS
    }

    fn cut_off(&mut self, record: Record<'_>, why: &str, crashed: bool, node: &Node) {
        let earlier = self.effects.len();
        let blame = if crashed { Blame::OwnFault } else { Blame::None };
        self.step(Event::CutOff { run: record.run.number, blame }, node);
        let is_lost = self.effects[earlier..].iter().any(|effect| matches!(effect, Effect::Lost(_)));
        let mut error = format!("the run was cut off{}: {why}", if is_lost { " and will not run again" } else { "" });
        if is_lost {
            (self.memory.interruptions, self.memory.held_until) = (0, 0);
        }
        if is_lost && self.memory.crashes >= FATAL_CRASHES {
            error = format!(
                "{error}; the job is paused, since its last {FATAL_CRASHES} attempts all died with their nodes"
            );
            self.memory.crashes = 0;
            _ = self.obey(&Command::Pause, node);
        }
        let result = if is_lost { RunResult::Failed(FailureKind::Lost) } else { RunResult::CutOff };
        self.record(&Record { result, error: Some(&error), ..record }, node);
    }
}
