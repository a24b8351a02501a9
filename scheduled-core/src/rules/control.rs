//! Adding, pausing, rescheduling, and following the clock.

use jiff::SignedDuration;

use super::occurrences::{Cursor, Cursors};
use super::{Effect, Env, State};
use crate::trigger::Kind;
use crate::{Moment, Overlap, Schedule};

/// A larger step back corrects a clock that was wrong, so waiting for it to catch up would silence the job.
pub const CORRECTION: SignedDuration = SignedDuration::from_hours(-3);

impl State {
    /// Whether a job added now would have an occurrence, or is turned off on purpose.
    #[inline]
    #[must_use]
    pub fn would_run(cx: &Env<'_>) -> bool {
        cx.spec.triggers().iter().any(|trigger| cx.first(trigger, cx.now) != Cursor::Ended)
    }

    /// The same for this job, if it were rescheduled to the spec.
    #[must_use]
    pub fn would_run_again(&self, cx: &Env<'_>) -> bool {
        self.runs_left(cx) > 0 && cx.spec.triggers().iter().any(|trigger| self.restart(trigger, cx) != Cursor::Ended)
    }

    #[inline]
    pub(super) fn add(&mut self, cx: &Env<'_>, effects: &mut Vec<Effect>) {
        if self.started > 0 {
            self.rare_mut().outside_repeat = self.started;
            // Another attempt at an old run would do the new one-shot's work, early and twice.
            if cx.spec.is_one_shot() {
                self.rare_mut().superseded = self.started;
                self.runs.retain(|run| run.retry_at.is_none());
                self.last_scheduled = None;
            }
        }
        self.reschedule(cx, effects);
        self.follow_options(cx, effects);
    }

    pub(super) fn replace(&mut self, same_triggers: bool, same_timing: bool, cx: &Env<'_>, effects: &mut Vec<Effect>) {
        if !same_triggers && self.started > 0 {
            self.rare_mut().outside_repeat = self.started;
        }
        if !same_timing {
            self.redeclare(cx.now, cx, effects);
        }
        self.follow_options(cx, effects);
    }

    /// Applies `paused` and `run_on_start`. A pause that was made by a call stays.
    #[inline]
    fn follow_options(&mut self, cx: &Env<'_>, effects: &mut Vec<Effect>) {
        let options = cx.spec.options();
        if options.paused != self.paused && !self.is_paused_by_call() {
            self.set_paused(options.paused, cx, effects);
            self.rare_mut().paused_by_option = options.paused;
        }
        if options.run_on_start && !cx.spec.is_off() {
            self.rare_mut().owes_first_run = true;
            self.run_on_start(cx);
        }
    }

    pub(super) fn set_paused(&mut self, paused: bool, cx: &Env<'_>, effects: &mut Vec<Effect>) {
        if self.rare().paused_by_option {
            self.rare_mut().paused_by_option = false;
        }
        if paused && !self.paused {
            self.stop_firing(|state| state.paused = true, cx, effects);
        } else if !paused {
            self.fire_again(|state| state.paused = false, cx, effects);
        }
    }

    /// A new run would have to wait behind one that waits for a retry, and would then repeat its work.
    pub(super) fn run_now(&mut self, cx: &Env<'_>) {
        self.retry(cx);
        let is_in_the_way = cx.spec.is_one_shot() || cx.spec.overlap() != Overlap::Allow;
        let Some(run) = self.runs.iter_mut().find(|run| is_in_the_way && run.retry_at.is_some()) else {
            return self.request_run(cx);
        };
        run.retry_at = run.retry_at.min(Some(cx.now));
        self.rare_mut().requested_retry = Some(run.number);
    }

    /// A job that starts paused or in standby has its first run when it starts to fire.
    fn run_on_start(&mut self, cx: &Env<'_>) {
        if self.rare().owes_first_run && self.is_firing() {
            self.rare_mut().owes_first_run = false;
            if self.cursors.earliest().is_none_or(|first| first > cx.now) {
                self.request_run(cx);
            }
        }
    }

    fn request_run(&mut self, cx: &Env<'_>) {
        self.rare_mut().requested.get_or_insert(cx.now);
    }

    pub(super) fn end(&mut self) {
        self.cursors.0.fill(Cursor::Ended);
        self.waiting = None;
    }

    pub(super) fn stop_firing(&mut self, set: impl FnOnce(&mut Self), cx: &Env<'_>, effects: &mut Vec<Effect>) {
        set(self);
        let Some(waiting) = self.waiting.take() else { return };
        // A one-shot goes back on its trigger: no later occurrence would make up for it.
        let one_shot = self.cursors.with_triggers(cx).find(|(c, t)| **c == Cursor::Ended && t.kind.is_one_shot());
        match one_shot {
            Some((cursor, _)) if cx.spec.is_one_shot() => {
                *cursor = Cursor::At(waiting);
            }
            _ => self.count_skipped(1, effects),
        }
    }

    pub(super) fn fire_again(&mut self, clear: impl FnOnce(&mut Self), cx: &Env<'_>, effects: &mut Vec<Effect>) {
        let was_firing = self.is_firing();
        clear(self);
        if was_firing || !self.is_firing() {
            return;
        }
        // Jitter may put an occurrence that has passed still ahead.
        let is_late = self.cursors.is_due(cx.now.minus(1), cx);
        let has_no_grid = self.last_scheduled.is_none() && cx.start_at().is_none();
        for (cursor, trigger) in self.cursors.with_triggers(cx) {
            let Cursor::At(at) = *cursor else { continue };
            *cursor = match trigger.kind {
                _ if !is_late || at >= cx.now => continue,
                Kind::Custom(_) => Cursor::Open,
                // Its first run is at once, and until then it has no grid to keep.
                Kind::FixedRate(_) if has_no_grid => cx.following(trigger, cx.now, cx.now.minus(1)),
                _ if trigger.kind.is_recurring() => cx.following(trigger, at, cx.now.minus(1)),
                _ => cx.postponed(trigger, cx.now).into(),
            };
        }
        self.run_on_start(cx);
        self.reopen(true, cx, effects);
    }

    #[inline]
    pub(super) fn reschedule(&mut self, cx: &Env<'_>, effects: &mut Vec<Effect>) {
        let was_pending = self.pending(cx).is_some();
        self.cursors = Cursors(cx.spec.triggers().iter().map(|trigger| self.restart(trigger, cx)).collect());
        self.waiting = None;
        if self.runs_left(cx) == 0 {
            self.end();
        }
        if was_pending && self.pending(cx).is_none() {
            self.count_missed(1, effects);
        }
    }

    /// Whether a run is due that no later one would make up for: a one-shot's, or one that was asked for.
    #[must_use]
    pub fn owes_a_run(&self, cx: &Env<'_>) -> bool {
        self.rare().requested.is_some() || (self.pending(cx).is_some() && cx.spec.is_one_shot())
    }

    /// The occurrence whose time has come, and that still waits: for its jitter, a slot or the job's own run.
    #[inline]
    fn pending(&self, cx: &Env<'_>) -> Option<Moment> {
        self.next_run().filter(|at| *at <= cx.now)
    }

    /// Where a trigger starts, given what the job has done under its earlier ones.
    #[inline]
    fn restart(&self, trigger: &Schedule, cx: &Env<'_>) -> Cursor {
        let pending = self.pending(cx);
        // A rate or a delay keeps its distance from the last run, so a job that reschedules itself does not spin.
        let paced =
            |last: Option<Moment>, gap| last.map(|last| last.min(cx.now).plus(gap)).max(pending.or(Some(cx.now)));
        let start = match trigger.kind {
            Kind::FixedDelay(_) if !self.runs.is_empty() => return Cursor::Open,
            Kind::FixedDelay(delay) => paced(self.last_finished, delay),
            Kind::FixedRate(_) if self.waiting.is_some() => self.waiting,
            Kind::FixedRate(period) => paced(self.last_scheduled, period),
            Kind::After(_) | Kind::Custom(_) | Kind::Off => None,
            // An occurrence that the new trigger names too is kept.
            _ if pending.is_some_and(|at| cx.first(trigger, at.minus(1)) == Cursor::At(at)) => return pending.into(),
            Kind::Reboot if self.last_scheduled.is_some() => return Cursor::Ended,
            Kind::At(instant) if instant <= cx.now && Some(instant) <= self.last_scheduled => return Cursor::Ended,
            Kind::Reboot | Kind::At(_) => None,
            // After the clock has stepped back, the latest occurrence lies ahead, and must not come again.
            _ => self.last_scheduled.max(Some(cx.now)),
        };
        cx.first(trigger, start.unwrap_or(cx.now))
    }

    /// The new triggers take over from where the job stood. A late occurrence that they do not name is missed.
    pub(super) fn redeclare(&mut self, since: Moment, cx: &Env<'_>, effects: &mut Vec<Effect>) {
        let spec = cx.spec.with_delays_served(cx.now.since(since));
        let cx = &Env { spec: &spec, ..*cx };
        let Some(owed) = self.pending(cx) else { return self.reschedule(cx, effects) };
        let (before, waiting) = (Env { now: owed.minus(1), ..*cx }, self.waiting.take());
        self.reschedule(&Env { now: waiting.unwrap_or(before.now), ..*cx }, effects);
        // An occurrence that was waiting has left its trigger, so the new cursors lie beyond it.
        let names_it = |trigger| before.first(trigger, before.now) <= Cursor::At(owed);
        if waiting.is_some() && self.runs_left(cx) > 0 && cx.spec.triggers().iter().any(names_it) {
            self.waiting = waiting;
        } else if self.cursors.earliest().is_none_or(|next| next > owed) {
            self.count_missed(1, effects);
        }
    }

    pub(super) fn follow_clock(&mut self, by: SignedDuration, cx: &Env<'_>) {
        let is_correction = by < CORRECTION;
        let has_run = self.last_scheduled.is_some();
        for (cursor, trigger) in self.cursors.with_triggers(cx) {
            let Cursor::At(at) = *cursor else { continue };
            let shifted = at.shifted(by);
            let interval = match trigger.kind {
                Kind::FixedRate(nanos) | Kind::FixedDelay(nanos) | Kind::After(nanos) => nanos,
                _ => 0,
            };
            // `start_at` and the end of what a calendar leaves out are instants on the wall clock, whatever the trigger.
            let awaits_start = !has_run && cx.start_at() == Some(at);
            let awaits_calendar = cx.spec.options().calendar.is_some() && shifted > cx.now.plus(interval);
            let moved = match &trigger.kind {
                _ if awaits_start || (awaits_calendar && !is_correction) => continue,
                Kind::FixedRate(_) => cx.following(trigger, shifted, shifted.minus(1)),
                kind if kind.is_monotonic() => cx.postponed(trigger, shifted).into(),
                kind if is_correction && !kind.is_one_shot() => cx.first(trigger, cx.now),
                _ => continue,
            };
            // A step must not end a job, as it would by moving a daily rate into the hours that are left out.
            if moved != Cursor::Ended {
                *cursor = moved;
            }
        }
        for run in self.runs.iter_mut() {
            run.retry_at = run.retry_at.map(|at| at.shifted(by));
        }
        if is_correction {
            for last in [&mut self.last_scheduled, &mut self.last_started, &mut self.last_finished] {
                *last = last.map(|at| at.shifted(by));
            }
        }
        if by.is_negative() && self.rare().backlog_until.is_some() {
            self.rare_mut().backlog_until = self.rare().backlog_until.min(Some(cx.now));
        }
    }
}
