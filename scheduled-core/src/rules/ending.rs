//! What follows the end of an attempt: a retry, a rerun, the next occurrence, or a failed job.

use super::occurrences::Cursor;
use super::{Blame, Effect, Env, Origin, Outcome, Run, State, SuspectLimit};
use crate::Overlap;
use crate::spec::Spec;
use crate::trigger::Kind;

/// A run is given up once it has been cut off this often through its own fault.
const MAX_CRASHES: u8 = 3;

impl State {
    /// Whether the run gets another attempt if the one in progress fails with an error that is not permanent.
    #[inline]
    #[must_use]
    pub fn would_retry(&self, run: u64, spec: &Spec) -> bool {
        let has_retries = |run: &Run| !run.cancelled && spec.retries_after(run.attempt);
        !self.is_superseded(run) && self.runs.any(|candidate| candidate.is_attempt_of(run) && has_retries(candidate))
    }

    #[inline]
    pub(super) fn finish(&mut self, run: u64, outcome: Outcome, cx: &Env<'_>, effects: &mut Vec<Effect>) {
        if self.runs.any(|candidate| candidate.is_attempt_of(run))
            && (outcome == Outcome::Succeeded || !self.count_and_retry(run, outcome, cx, effects))
        {
            self.collect_overlapping(cx, effects);
            self.remove_runs(|candidate| candidate.number == run, cx);
        }
    }

    /// Counts an attempt that did not succeed. Returns whether its run gets another.
    fn count_and_retry(&mut self, run: u64, outcome: Outcome, cx: &Env<'_>, effects: &mut Vec<Effect>) -> bool {
        if let (Outcome::Failed { retryable }, Some(index)) = (outcome, self.attempt_of(run)) {
            self.rare_mut().failures += 1;
            self.runs[index].suspect = None;
            if retryable && self.would_retry(run, cx.spec) {
                let (run, backoff) = (&mut self.runs[index], cx.spec.options().backoff.unwrap_or_default());
                run.retry_at = Some(cx.now.after(backoff.after_attempt(run.attempt)));
                run.attempt += 1;
                return true;
            }
            self.give_up(self.runs[index], cx);
        }
        if outcome == Outcome::Vetoed {
            self.rare_mut().vetoed += 1;
            self.count_skipped(1, effects);
        }
        false
    }

    /// No later occurrence makes up for a one-shot's run, so the job has failed, unless the run was no longer wanted.
    fn give_up(&mut self, run: Run, cx: &Env<'_>) {
        if cx.spec.is_one_shot() && !run.cancelled && !self.is_superseded(run.number) {
            self.rare_mut().failed = Some(run);
        }
    }

    pub(super) fn mark_failed(&mut self, cx: &Env<'_>) {
        if self.is_finished() && !self.is_failed() && self.started > 0 {
            self.give_up(Run { number: self.started, ..Run::first(self.last_scheduled.unwrap_or(cx.now)) }, cx);
        }
    }

    pub(super) fn retry(&mut self, cx: &Env<'_>) {
        if self.is_failed()
            && let Some(run) = self.rare_mut().failed.take()
        {
            self.runs.push(Run { retry_at: Some(cx.now), attempt: 1, crashes: 0, ..run });
        }
    }

    pub(super) fn spread_retry(&mut self, number: u64, cx: &Env<'_>) {
        for run in self.runs.iter_mut().filter(|run| run.number == number) {
            let mut random = fastrand::Rng::with_seed(cx.seed ^ number.rotate_left(32) ^ u64::from(run.attempt));
            run.retry_at = run.retry_at.map(|at| at.plus(random.u64(..=at.nanos_since(cx.now) / 10)));
        }
    }

    pub(super) fn cut_off(&mut self, run: u64, blame: Blame, cx: &Env<'_>, effects: &mut Vec<Effect>) {
        let Some(index) = self.attempt_of(run) else { return };
        let (is_superseded, cut) = (self.is_superseded(run), &mut self.runs[index]);
        cut.crashes = cut.crashes.saturating_add(u8::from(matches!(blame, Blame::OnlySuspect | Blame::OwnFault)));
        cut.suspect = match blame {
            Blame::Suspect(limit) => Some(limit),
            Blame::OnlySuspect => Some(SuspectLimit::ALONE),
            Blame::None | Blame::OwnFault => cut.suspect,
        };
        if !cut.cancelled && !is_superseded {
            if cx.spec.options().recover && cut.crashes < MAX_CRASHES {
                return cut.wait_for_a_node(cx);
            }
            let lost = *cut;
            effects.push(Effect::Lost(lost));
            self.rare_mut().failures += 1;
            self.give_up(lost, cx);
        }
        self.remove_runs(|candidate| candidate.number == run, cx);
    }

    pub(super) fn take_back(&mut self, run: u64, cx: &Env<'_>) {
        match self.attempt_of(run) {
            Some(index) if self.runs[index].cancelled || self.is_superseded(run) => {
                self.remove_runs(|candidate| candidate.number == run, cx);
            }
            Some(index) => self.runs[index].wait_for_a_node(cx),
            None => {}
        }
    }

    pub(super) fn cancel(&mut self, cx: &Env<'_>, effects: &mut Vec<Effect>) {
        self.collect_overlapping(cx, effects);
        self.cancel_runs(cx, effects);
    }

    pub(super) fn cancel_runs(&mut self, cx: &Env<'_>, effects: &mut Vec<Effect>) {
        self.remove_runs(|run| run.retry_at.is_some(), cx);
        for run in self.runs.iter_mut().filter(|run| !run.cancelled) {
            run.cancelled = true;
            effects.push(Effect::Cancel(run.number));
        }
    }

    /// Settles what fell due during the runs, which a full pool or a late timer may have left on the triggers.
    #[inline]
    fn collect_overlapping(&mut self, cx: &Env<'_>, effects: &mut Vec<Effect>) {
        if self.cursors.is_due(cx.now, cx) && self.drops_overlap(cx) {
            self.collect(cx.now.minus(1), cx, effects);
        }
    }

    fn attempt_of(&self, run: u64) -> Option<usize> {
        self.runs.iter().position(|candidate| candidate.is_attempt_of(run))
    }

    #[inline]
    fn remove_runs(&mut self, has_ended: impl Fn(&Run) -> bool, cx: &Env<'_>) {
        if self.runs.any(&has_ended) {
            self.runs.retain(|run| !has_ended(run));
            self.last_finished = Some(cx.now);
        }
    }

    /// Finds the next occurrence of each trigger that was waiting for a run.
    pub(super) fn reopen(&mut self, resuming: bool, cx: &Env<'_>, effects: &mut Vec<Effect>) {
        for (index, trigger) in cx.spec.triggers().iter().enumerate() {
            if self.cursors.0.get(index) != Some(&Cursor::Open) {
                continue;
            }
            if let Kind::FixedDelay(delay) = trigger.kind {
                if self.is_idle() {
                    self.cursors.0[index] = cx.postponed(trigger, cx.now.plus(delay)).into();
                }
            } else if self.is_idle() || self.overlaps_on_purpose(cx) {
                self.ask(index, resuming, cx, effects);
            }
        }
    }

    fn overlaps_on_purpose(&self, cx: &Env<'_>) -> bool {
        self.waiting.is_none() && matches!(self.overlap_now(cx), Some(Overlap::Allow | Overlap::Replace))
    }
}

impl Run {
    fn wait_for_a_node(&mut self, cx: &Env<'_>) {
        self.retry_at = Some(cx.now);
        // Nothing was running while the process was gone, so what fell due then is late, not overlapping.
        if self.origin == Origin::Schedule && cx.spec.overlap() != Overlap::Allow {
            self.origin = Origin::Backlog;
        }
    }
}
