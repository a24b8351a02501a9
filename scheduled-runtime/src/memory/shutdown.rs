//! Shutdown: start nothing, wait for what runs, then cut off the rest.

use std::time::Duration;

use super::slots::Slots;
use super::{CutOffRun, ShutdownReport};
use crate::RunId;
use crate::clock::{Now, Tick};
use crate::config::Config;
use crate::job::{Source, Stop};

#[derive(Default)]
pub(crate) struct Shutdown {
    phase: Phase,
    /// Gets the report, outside the lock.
    pub(crate) on_stopped: Option<Box<dyn FnOnce(ShutdownReport) + Send>>,
}

#[derive(Clone, Copy, Default)]
enum Phase {
    #[default]
    Running,
    Draining {
        began: Tick,
        grace_ends: Tick,
        running: usize,
        not_started: usize,
    },
    Stopped,
}

impl Shutdown {
    #[inline]
    pub(super) fn has_begun(&self) -> bool {
        !matches!(self.phase, Phase::Running)
    }

    #[inline]
    pub(super) fn has_ended(&self) -> bool {
        matches!(self.phase, Phase::Stopped)
    }

    pub(super) fn grace_ends(&self) -> Option<Tick> {
        if let Phase::Draining { grace_ends, .. } = self.phase { Some(grace_ends) } else { None }
    }

    pub(super) fn begin(&mut self, running: usize, not_started: usize, now: Now) {
        self.phase = Phase::Draining { began: now.tick, grace_ends: Tick::MAX, running, not_started };
    }

    pub(super) fn end_grace_by(&mut self, tick: Tick) {
        if let Phase::Draining { grace_ends, .. } = &mut self.phase {
            *grace_ends = tick.min(*grace_ends);
        }
    }

    /// Ends it if no attempt is left or the grace has run out, and cancels those that are left.
    pub(super) fn try_end(&mut self, left: usize, slots: &Slots, config: &Config, now: Now) -> Option<ShutdownReport> {
        let Phase::Draining { began, grace_ends, running, not_started } = self.phase else { return None };
        if left > 0 && now.tick < grace_ends {
            return None;
        }
        self.phase = Phase::Stopped;
        let mut cut_off = Vec::new();
        for attempt in slots.attempts() {
            attempt.stop(Stop::Cancelled);
            if attempt.plan.code.label().source != Source::Submitted {
                cut_off.push(CutOffRun::new(attempt.name().to_owned(), attempt.run_id(), &attempt.plan.run));
            }
        }
        for (id, entry) in slots.jobs(0..slots.end()) {
            for run in entry.state.runs().iter().filter(|run| run.retry_at.is_some()) {
                let run_id = RunId { job: id.key(config), number: run.number };
                cut_off.push(CutOffRun::new(entry.code.label().name_or(id), run_id, run));
            }
        }
        let duration = Duration::from_nanos(now.tick.saturating_sub(began));
        Some(ShutdownReport { finished: running - left, cut_off, not_started, duration })
    }
}
