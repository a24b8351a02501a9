//! Shutdown: start nothing, wait for what runs, then cut off the rest.

use std::time::Duration;

use super::slots::Tenant;
use super::{Engine, JobId, Now};
use crate::clock::{Tick, ticks};
use crate::executor::Stop;
use crate::job::Source;
use crate::{CutOffRun, Error, RunId, ShutdownReport};

#[derive(Clone, Copy)]
pub(super) enum Phase {
    Running,
    Draining { began: Tick, grace_ends: Tick, running: usize, not_started: usize },
    Stopped,
}

impl Phase {
    #[inline]
    pub(super) fn is_running(self) -> bool {
        matches!(self, Self::Running)
    }

    pub(super) fn grace_ends(self) -> Option<Tick> {
        if let Self::Draining { grace_ends, .. } = self { Some(grace_ends) } else { None }
    }
}

impl Engine {
    #[inline]
    pub(crate) fn check_running(&self) -> Result<(), Error> {
        if self.phase.is_running() { Ok(()) } else { Err(Error::shut_down()) }
    }

    #[inline]
    pub(crate) fn is_stopped(&self) -> bool {
        matches!(self.phase, Phase::Stopped)
    }

    /// Whether a failed attempt can have another. In memory it cannot once shutdown has begun; a guest's host decides.
    pub(crate) fn can_retry(&self, id: JobId, run: u64) -> bool {
        let is_wanted = self.slots.job(id.slot).is_some_and(|entry| !entry.state.is_superseded(run));
        (is_wanted && self.phase.is_running()) || matches!(self.slots[id.slot].tenant, Tenant::Guest(_))
    }

    /// Begins the shutdown, or shortens the grace of one that has begun.
    pub(crate) fn drain(&mut self, grace: Duration, now: Now) {
        let end = now.tick.saturating_add(ticks(grace));
        match &mut self.phase {
            Phase::Running => {
                let mut not_started = self.submitted.iter().sum();
                for slot in 0..self.slots.end() {
                    if let Some(entry) = self.slots.job(slot) {
                        not_started += usize::from(entry.state.owes_a_run(&self.config.env(&entry.spec, 0, now)));
                    } else if matches!(self.slots[slot].tenant, Tenant::Guest(_))
                        && self.slots.attempts_of(slot).is_empty()
                    {
                        self.dismiss(slot, None);
                    }
                }
                self.phase = Phase::Draining { began: now.tick, grace_ends: end, running: self.running(), not_started };
            }
            Phase::Draining { grace_ends, .. } => *grace_ends = end.min(*grace_ends),
            Phase::Stopped => {}
        }
        self.stop_if_drained(now);
    }

    pub(super) fn stop_if_drained(&mut self, now: Now) {
        let Phase::Draining { began, grace_ends, running, not_started } = self.phase else { return };
        if self.running() > 0 && now.tick < grace_ends {
            return;
        }
        self.phase = Phase::Stopped;
        self.complete_handover();
        self.full_pools.clear();
        self.deadlines.clear();

        let mut cut_off = Vec::new();
        for attempt in self.slots.attempts() {
            attempt.stop(Stop::Cancelled);
            if attempt.code.label().source != Source::Submitted {
                cut_off.push(CutOffRun::new(attempt.name().to_owned(), attempt.run_id(), &attempt.run));
            }
        }
        for (id, entry) in (0..self.slots.end()).filter_map(|slot| Some((self.slots.id(slot), self.slots.job(slot)?))) {
            for run in entry.state.runs().iter().filter(|run| run.retry_at.is_some()) {
                cut_off.push(CutOffRun::new(
                    entry.name(id),
                    RunId { job: self.config.key_of(id), number: run.number },
                    run,
                ));
            }
        }
        let (finished, duration) = (running - self.running(), Duration::from_nanos(now.tick.saturating_sub(began)));
        self.before_returning(move |scheduler| {
            scheduler.publish(ShutdownReport { finished, cut_off, not_started, duration });
        });
    }

    fn running(&self) -> usize {
        self.timetable.lanes.iter().map(|lane| lane.running).sum()
    }
}
