//! What runs when time has passed: overlap and misfire.

use super::occurrences::Cursor;
use super::question::STALE;
use super::{Answer, Effect, Env, Origin, Question, Run, State, SuspectLimit, Wake};
use crate::trigger::Kind;
use crate::{Misfire, Moment, Overlap, Schedule, TriggerContext};

/// How many late occurrences `misfire = "all"` runs.
const BACKLOG: u64 = 1000;

impl State {
    /// When the job next needs [`Event::Due`](super::Event::Due). `None` if only another event can change anything.
    #[inline]
    #[must_use]
    pub fn wake(&self, cx: &Env<'_>) -> Option<Wake> {
        let overlap = self.overlap_now(cx);
        let due = self.watched(cx);
        if let (Some(at), Some(Overlap::Replace)) = (due, overlap)
            && self.runs.any(|run| !run.cancelled)
        {
            let retry = self.next_retry().filter(|(retry_at, _)| *retry_at < at);
            return Some(retry.map_or(Wake { at, needs_room: false }, |(at, _)| Wake { at, needs_room: true }));
        }
        let may_start = matches!(overlap, None | Some(Overlap::Allow));
        // What was due stays due, even if the clock has stepped back since.
        let ready = earlier(self.waiting, self.rare().requested).filter(|_| may_start).map(|at| at.min(cx.now));
        let at = earlier(earlier(due, ready), self.next_retry().map(|(at, _)| at))?;
        Some(Wake { at, needs_room: true })
    }

    #[inline]
    pub(super) fn take_due(&mut self, room: bool, cx: &Env<'_>, effects: &mut Vec<Effect>) {
        if self.runs.any(|run| run.retry_at.is_some()) {
            self.excuse_late_retry(cx, effects);
        }
        self.collect(cx.now, cx, effects);
        if !room {
            return;
        }
        let retry = self.next_retry().filter(|(at, _)| *at <= cx.now);
        if let Some(run) = retry.and_then(|(_, number)| self.runs.iter_mut().find(|run| run.number == number)) {
            run.retry_at = None;
            let run = *run;
            if self.rare().requested_retry == Some(run.number) {
                self.rare_mut().requested_retry = None;
            }
            effects.push(Effect::Start(run));
        } else if matches!(self.overlap_now(cx), None | Some(Overlap::Allow)) {
            self.start_next(cx, effects);
        }
    }

    /// What fell due after a retry should have started is late, as the retry is, rather than overlapping.
    fn excuse_late_retry(&mut self, cx: &Env<'_>, effects: &mut Vec<Effect>) {
        let Some((at, number)) = self.next_retry().filter(|(at, _)| *at < cx.now && self.drops_overlap(cx)) else {
            return;
        };
        self.collect(at, cx, effects);
        if self.cursors.is_due(cx.now, cx) {
            let late = self.runs.iter_mut().filter(|run| run.number == number && run.origin == Origin::Schedule);
            late.for_each(|run| run.origin = Origin::Backlog);
        }
    }

    /// Whether nothing can start until an attempt in progress ends, and its end will settle what fell due meanwhile.
    ///
    /// A store leaves such a job alone. The attempt may have died with its node, and then nothing overlapped it.
    #[must_use]
    pub fn waits_for_its_attempt(&self, cx: &Env<'_>) -> bool {
        self.drops_overlap(cx) && !self.runs.any(|run| run.retry_at.is_some())
    }

    /// `allow` drops nothing, and `replace` cancels instead.
    #[inline]
    pub(super) fn drops_overlap(&self, cx: &Env<'_>) -> bool {
        matches!(self.overlap_now(cx), Some(Overlap::Skip | Overlap::Queue))
    }

    #[inline]
    fn start_next(&mut self, cx: &Env<'_>, effects: &mut Vec<Effect>) {
        if let Some(requested) = self.rare().requested {
            let rare = self.rare_mut();
            rare.requested = None;
            rare.outside_repeat += 1;
            self.start(requested, Origin::Request, cx, effects);
        } else if let Some(occurrence) = self.waiting.take() {
            if cx.spec.options().misfire == Misfire::Skip && self.is_too_late(occurrence, cx) {
                return self.count_missed(1, effects);
            }
            let in_backlog = self.rare().backlog_until.is_some_and(|until| occurrence <= until);
            self.start(occurrence, if in_backlog { Origin::Backlog } else { Origin::Schedule }, cx, effects);
            if self.runs_left(cx) == 0 {
                self.end();
            }
        }
    }

    /// For an occurrence that was kept, and then found its pool full. Waiting for the job's own run is not lateness.
    fn is_too_late(&self, occurrence: Moment, cx: &Env<'_>) -> bool {
        let due = occurrence.after(cx.spec.options().jitter.unwrap_or_default());
        cx.now.since(self.last_finished.unwrap_or(due).max(due)) > cx.misfire_threshold
    }

    #[inline]
    fn start(&mut self, scheduled_at: Moment, origin: Origin, cx: &Env<'_>, effects: &mut Vec<Effect>) {
        self.started += 1;
        self.last_started = Some(cx.now);
        if self.rare().failed.is_some() {
            self.rare_mut().failed = None;
        }
        let run = Run { number: self.started, origin, ..Run::first(scheduled_at) };
        self.runs.push(run);
        effects.push(Effect::Start(run));
    }

    /// Keeps or drops each occurrence that is due `by` then.
    #[inline]
    pub(super) fn collect(&mut self, by: Moment, cx: &Env<'_>, effects: &mut Vec<Effect>) {
        if let Some(due) = self.watched(cx).filter(|due| *due <= by) {
            self.collect_from(due, by, cx, effects);
        }
    }

    /// When the next occurrence falls due, unless it must stay on its trigger for now.
    #[inline]
    fn watched(&self, cx: &Env<'_>) -> Option<Moment> {
        let due = if self.is_firing() && !self.is_in_backlog() { self.cursors.due(cx) } else { None }?;
        // What is late does not run in the hours that the calendar leaves out, but when they end.
        let may_be_closed = cx.spec.options().calendar.is_some() && due < cx.now && self.runs.is_empty();
        Some(if may_be_closed { cx.opening(cx.now).filter(|opening| *opening > cx.now).unwrap_or(due) } else { due })
    }

    fn collect_from(&mut self, due: Moment, by: Moment, cx: &Env<'_>, effects: &mut Vec<Effect>) {
        match (self.overlap_now(cx), cx.spec.options().misfire) {
            (None | Some(Overlap::Allow), Misfire::All) => self.collect_backlog(by, cx, effects),
            (None | Some(Overlap::Allow), _)
                if cx.spec.triggers().iter().any(Schedule::is_custom) && self.ask_if_stale(cx, effects) => {}
            (None | Some(Overlap::Allow), misfire) => {
                let Some(late) = self.take_latest(due, by, cx) else { return };
                let is_dropped = misfire == Misfire::Skip && cx.now.since(late.due) > cx.misfire_threshold;
                let superseded = !is_dropped && self.waiting.replace(late.latest).is_some();
                self.count_missed(late.earlier + u64::from(is_dropped || superseded), effects);
            }
            (Some(overlap), _) => {
                let Some(late) = self.take_latest(due, by, cx) else { return };
                let is_dropped = overlap == Overlap::Skip || self.waiting.replace(late.latest).is_some();
                self.count_skipped(late.earlier + u64::from(is_dropped), effects);
                if overlap == Overlap::Replace {
                    self.cancel_runs(cx, effects);
                }
            }
        }
    }

    /// Takes one occurrence at a time, and leaves the rest on their triggers.
    fn collect_backlog(&mut self, by: Moment, cx: &Env<'_>, effects: &mut Vec<Effect>) {
        if self.waiting.is_none() {
            let dropped = self.cursors.keep_last(BACKLOG, by, cx);
            self.count_missed(dropped, effects);
            self.waiting = self.cursors.take(by, cx);
            self.last_scheduled = self.waiting;
        }
        // An occurrence that waited for the backlog joins it, or `skip` would drop its successor. Under `allow` nothing
        // is dropped, and joining would keep a slow job in single file for ever.
        let waited = self.waiting < self.last_finished && self.rare().backlog_until.is_some();
        let is_behind = self.cursors.is_due(by, cx);
        let is_allowed = cx.spec.overlap() == Overlap::Allow;
        let extends = if is_allowed { is_behind && !waited && self.runs.is_empty() } else { is_behind || waited };
        if extends {
            self.rare_mut().backlog_until = Some(by);
        } else if !is_behind && self.rare().backlog_until.is_some_and(|until| Some(until) < self.waiting) {
            self.rare_mut().backlog_until = None;
        }
    }

    #[inline]
    fn take_latest(&mut self, due: Moment, by: Moment, cx: &Env<'_>) -> Option<Late> {
        let mut late = Late { latest: self.cursors.pop(cx)?, due, earlier: 0 };
        if self.cursors.is_due(by, cx) {
            let earlier = self.cursors.keep_last(1, by, cx).saturating_add(1);
            if let Some((due, latest)) = self.cursors.due(cx).zip(self.cursors.take(by, cx)) {
                late = Late { latest, due, earlier };
            }
        }
        self.last_scheduled = Some(late.latest);
        Some(late)
    }

    /// What happens to an occurrence that falls due now. `None` if the job is not running.
    #[inline]
    pub(super) fn overlap_now(&self, cx: &Env<'_>) -> Option<Overlap> {
        if self.runs.is_empty() {
            return None;
        }
        let is_on_schedule = !self.runs.any(|run| run.origin != Origin::Schedule);
        Some(if is_on_schedule { cx.spec.overlap() } else { Overlap::Queue })
    }

    /// Whether occurrences must stay on their triggers until the current run ends, to be treated as late then.
    #[inline]
    fn is_in_backlog(&self) -> bool {
        let backlog_waits = || self.waiting.is_some() && self.waiting <= self.rare().backlog_until;
        self.runs.any(|run| run.origin == Origin::Backlog || backlog_waits())
    }

    /// The first retry, and its run's number. A pause holds back retries, except those of a run that was asked for.
    #[inline]
    fn next_retry(&self) -> Option<(Moment, u64)> {
        let is_allowed = |run: &Run| {
            self.is_firing() || run.origin == Origin::Request || self.rare().requested_retry == Some(run.number)
        };
        self.runs.min_of(|run| Some((run.retry_at.filter(|_| is_allowed(run))?, run.number)))
    }

    /// The limit of the run whose attempt starts next, if that run is a suspect in a crash.
    #[must_use]
    pub fn next_suspect(&self) -> Option<SuspectLimit> {
        let (_, number) = self.next_retry()?;
        self.runs.find_map(|run| run.suspect.filter(|_| run.number == number))
    }

    /// Returns whether a late occurrence is a custom trigger's, which is asked first whether a later one is due too.
    pub(super) fn ask_if_stale(&mut self, cx: &Env<'_>, effects: &mut Vec<Effect>) -> bool {
        let is_stale = self.cursors.due(cx).is_some_and(|due| cx.now.since(due) > STALE);
        let earliest = self.cursors.earliest().filter(|at| is_stale && Some(*at) != self.rare().rechecked);
        let holds_it = |(cursor, trigger): (&Cursor, &Schedule)| {
            earliest.is_some_and(|at| *cursor == Cursor::At(at)) && matches!(trigger.kind, Kind::Custom(_))
        };
        let trigger = self.cursors.0.iter().zip(cx.spec.triggers()).position(holds_it);
        trigger.map(|trigger| self.ask(trigger, false, cx, effects)).is_some()
    }

    pub(super) fn ask(&mut self, trigger: usize, resuming: bool, cx: &Env<'_>, effects: &mut Vec<Effect>) {
        self.rare_mut().questions += 1;
        self.rare_mut().asked_on_resuming = resuming;
        let asked = Cursor::Asked(self.rare().questions);
        let stale = match std::mem::replace(&mut self.cursors.0[trigger], asked) {
            Cursor::At(at) => Some(at),
            _ => None,
        };
        let context = TriggerContext {
            now: cx.now.timestamp(),
            zone: cx.zone_of(&cx.spec.triggers()[trigger]).clone(),
            last_scheduled: self.last_scheduled.map(Moment::timestamp),
            last_started: self.last_started.map(Moment::timestamp),
            last_finished: self.last_finished.map(Moment::timestamp),
        };
        let (number, spec, zone) = (self.rare().questions, cx.spec.clone(), cx.zone.clone());
        effects.push(Effect::Ask(Box::new(Question { number, spec, trigger, zone, context, resuming, stale })));
    }

    pub(super) fn ask_again(&mut self, cx: &Env<'_>, effects: &mut Vec<Effect>) {
        for cursor in self.cursors.0.iter_mut().filter(|cursor| matches!(cursor, Cursor::Asked(_))) {
            *cursor = Cursor::Open;
        }
        self.reopen(self.rare().asked_on_resuming, cx, effects);
    }

    /// An answer to a question from before a reschedule finds no cursor, and changes nothing.
    pub(super) fn accept(&mut self, answer: &Answer, effects: &mut Vec<Effect>) {
        let Some(cursor) = self.cursors.0.iter_mut().find(|cursor| **cursor == Cursor::Asked(answer.number)) else {
            return;
        };
        *cursor = answer.next.into();
        self.rare_mut().rechecked = answer.next.filter(|_| answer.is_recheck);
        self.count_skipped(answer.skipped, effects);
        self.count_missed(answer.missed, effects);
    }
}

/// Occurrences that were all due.
#[derive(Clone, Copy)]
struct Late {
    latest: Moment,
    /// When `latest` fell due, with its jitter.
    due: Moment,
    earlier: u64,
}

#[inline]
fn earlier(a: Option<Moment>, b: Option<Moment>) -> Option<Moment> {
    a.zip(b).map(|(a, b)| a.min(b)).or(a).or(b)
}
