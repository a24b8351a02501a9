#[cfg(feature = "serde")]
use super::is_default;
use super::occurrences::{Cursor, Cursors};
use super::{Dropped, Effect, Env, Event, Run};
use crate::moment::saturating_nanos;
use crate::{Moment, SmallList};

/// What the rules remember about one job. The default is that of a job before [`Event::Added`].
// Stores keep its serialized form for good: a field may be added, with a default, but never renamed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default))]
pub struct State {
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    pub(super) cursors: Cursors,
    /// An occurrence that is due and kept, and has not started.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    pub(super) waiting: Option<Moment>,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    pub(super) runs: SmallList<Run>,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    pub(super) started: u64,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    pub(super) last_scheduled: Option<Moment>,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    pub(super) last_started: Option<Moment>,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    pub(super) last_finished: Option<Moment>,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    pub(super) paused: bool,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    pub(super) held: bool,
    #[cfg_attr(feature = "serde", serde(rename = "more", skip_serializing_if = "is_default"))]
    rare: Option<Box<Rare>>,
}

/// What most jobs never need, so that they do not pay for it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default))]
#[expect(clippy::struct_excessive_bools, reason = "each is independent of the others")]
pub(super) struct Rare {
    /// When a run was asked for that has not started.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    pub(super) requested: Option<Moment>,
    /// Runs that do not count towards `repeat`.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    pub(super) outside_repeat: u64,
    /// Runs up to this number get no further attempt.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    pub(super) superseded: u64,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    pub(super) owes_first_run: bool,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    pub(super) vetoed: u64,
    /// Occurrences up to here are a backlog, and run one at a time.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    pub(super) backlog_until: Option<Moment>,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    pub(super) questions: u64,
    /// A custom trigger's instant that is known to be the latest of the late ones.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    pub(super) rechecked: Option<Moment>,
    /// Whether the latest question was asked on resuming.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    pub(super) asked_on_resuming: bool,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    pub(super) failures: u64,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    pub(super) skipped: u64,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    pub(super) missed: u64,
    /// A one-shot's run that was given up, kept so that `retry` can give it the same id.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    pub(super) failed: Option<Run>,
    /// Whether it failed and a newer job took its name.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    pub(super) lost_its_name: bool,
    /// For how many nanoseconds after its end its name stays taken.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    pub(super) unique_for: Option<u64>,
    /// Whether the pause comes from the `paused` option, and not from a call.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    pub(super) paused_by_option: bool,
    /// The run whose next attempt `run_now` has asked for, so that a pause does not hold it.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    pub(super) requested_retry: Option<u64>,
}

static NOTHING_RARE: Rare = Rare {
    requested: None,
    outside_repeat: 0,
    superseded: 0,
    owes_first_run: false,
    vetoed: 0,
    backlog_until: None,
    questions: 0,
    rechecked: None,
    asked_on_resuming: false,
    failures: 0,
    skipped: 0,
    missed: 0,
    failed: None,
    lost_its_name: false,
    unique_for: None,
    paused_by_option: false,
    requested_retry: None,
};

impl State {
    /// Applies `event`, and appends what must now be done to `effects`.
    #[inline]
    pub fn step(&mut self, event: Event, cx: &Env<'_>, effects: &mut Vec<Effect>) {
        match event {
            Event::Added => self.add(cx, effects),
            Event::Replaced { same_triggers, same_timing } => self.replace(same_triggers, same_timing, cx, effects),
            Event::Remember(duration) => _ = self.rare_mut().unique_for.get_or_insert(saturating_nanos(duration)),
            Event::Superseded => self.rare_mut().lost_its_name = true,
            Event::Due { room } => self.take_due(room, cx, effects),
            Event::Finished { run, outcome } => self.finish(run, outcome, cx, effects),
            Event::SpreadRetry { run } => self.spread_retry(run, cx),
            Event::CutOff { run, blame } => self.cut_off(run, blame, cx, effects),
            Event::Unstarted { run } => self.take_back(run, cx),
            Event::Answered(answer) => self.accept(&answer, effects),
            Event::AskAgain => self.ask_again(cx, effects),
            Event::Pause => self.set_paused(true, cx, effects),
            Event::Hold => self.stop_firing(|state| state.held = true, cx, effects),
            Event::Resume => self.set_paused(false, cx, effects),
            Event::Release => self.fire_again(|state| state.held = false, cx, effects),
            Event::RunNow => self.run_now(cx),
            Event::Retry => self.retry(cx),
            Event::MarkFailed => self.mark_failed(cx),
            Event::Cancel => self.cancel(cx, effects),
            Event::End => self.end(),
            Event::Rescheduled => self.reschedule(cx, effects),
            Event::Redeclared { since } => self.redeclare(since, cx, effects),
            Event::ClockStepped(by) => self.follow_clock(by, cx),
        }
        if self.cursors.0.any(|cursor| *cursor == Cursor::Open) {
            self.reopen(false, cx, effects);
        }
    }

    /// The runs in progress or waiting for a retry.
    #[must_use]
    pub fn runs(&self) -> &[Run] {
        &self.runs
    }

    /// How many runs have started. Retries do not count.
    #[must_use]
    pub fn started(&self) -> u64 {
        self.started - self.rare().vetoed
    }

    /// How many attempts have failed.
    #[must_use]
    pub fn failures(&self) -> u64 {
        self.rare().failures
    }

    /// How many occurrences were dropped because the job was running.
    #[must_use]
    pub fn skipped(&self) -> u64 {
        self.rare().skipped
    }

    /// How many occurrences were dropped because they were late.
    #[must_use]
    pub fn missed(&self) -> u64 {
        self.rare().missed
    }

    /// When the latest run started.
    #[must_use]
    pub fn last_started(&self) -> Option<Moment> {
        self.last_started
    }

    /// When a run last ended.
    #[must_use]
    pub fn last_finished(&self) -> Option<Moment> {
        self.last_finished
    }

    /// Whether the job itself is paused.
    #[must_use]
    pub fn is_paused(&self) -> bool {
        self.paused
    }

    /// Whether [`Event::Hold`] is in force.
    #[inline]
    #[must_use]
    pub fn is_held(&self) -> bool {
        self.held
    }

    /// Whether it is a one-shot whose last attempt failed or was lost. It then [is finished](Self::is_finished) too.
    #[inline]
    #[must_use]
    pub fn is_failed(&self) -> bool {
        self.rare().failed.is_some() && self.is_finished()
    }

    /// Whether it failed and a newer job took its name.
    #[must_use]
    pub fn has_lost_its_name(&self) -> bool {
        self.rare().lost_its_name
    }

    /// Whether its name is to stay taken for a while after it ends.
    #[must_use]
    pub fn will_be_remembered(&self) -> bool {
        self.rare().unique_for.is_some()
    }

    /// Whether a one-shot that replaced the job has taken this run's place, so that it gets no further attempt.
    #[must_use]
    pub fn is_superseded(&self, run: u64) -> bool {
        run <= self.rare().superseded
    }

    /// Whether a custom trigger's answer is awaited.
    #[must_use]
    pub fn is_asking(&self) -> bool {
        self.cursors.0.iter().any(|cursor| matches!(cursor, Cursor::Asked(_)))
    }

    /// Whether the schedule has ended and nothing is left to run.
    #[inline]
    #[must_use]
    pub fn is_finished(&self) -> bool {
        self.runs.is_empty() && !self.has_more_to_start()
    }

    /// Whether a run that has not started is due, asked for, or still on a trigger.
    #[inline]
    pub(super) fn has_more_to_start(&self) -> bool {
        self.waiting.is_some()
            || self.cursors.0.any(|cursor| *cursor != Cursor::Ended)
            || self.rare().requested.is_some()
    }

    /// The next occurrence, before jitter. `None` while paused, or while it depends on a run that has not ended.
    #[must_use]
    pub fn next_run(&self) -> Option<Moment> {
        self.waiting.or_else(|| self.cursors.earliest()).filter(|_| self.is_firing())
    }

    /// The coming occurrences, as far as they can be known, with every run taken to be instant.
    pub fn upcoming<'a>(&self, cx: Env<'a>) -> impl Iterator<Item = Moment> + use<'a> {
        let mut cursors = self.cursors.clone();
        let later = std::iter::from_fn(move || cursors.project(&cx));
        let count = if self.is_firing() { self.runs_left(&cx) } else { 0 };
        self.waiting.into_iter().chain(later).take(usize::try_from(count).unwrap_or(usize::MAX))
    }

    #[inline]
    pub(super) fn runs_left(&self, cx: &Env<'_>) -> u64 {
        let repeat = cx.spec.options().repeat;
        repeat.map_or(u64::MAX, |repeat| repeat.saturating_sub(self.started - self.rare().outside_repeat))
    }

    pub(super) fn is_paused_by_call(&self) -> bool {
        self.paused && !self.rare().paused_by_option
    }

    #[inline]
    pub(super) fn is_firing(&self) -> bool {
        !self.paused && !self.held
    }

    #[inline]
    pub(super) fn is_idle(&self) -> bool {
        self.runs.is_empty() && self.waiting.is_none()
    }

    #[inline]
    pub(super) fn rare(&self) -> &Rare {
        self.rare.as_deref().unwrap_or(&NOTHING_RARE)
    }

    pub(super) fn rare_mut(&mut self) -> &mut Rare {
        self.rare.get_or_insert_default()
    }

    #[inline]
    pub(super) fn count_skipped(&mut self, count: u64, effects: &mut Vec<Effect>) {
        if count > 0 {
            self.rare_mut().skipped = self.skipped().saturating_add(count);
            effects.push(Effect::Skipped(Dropped { count }));
        }
    }

    #[inline]
    pub(super) fn count_missed(&mut self, count: u64, effects: &mut Vec<Effect>) {
        if count > 0 {
            self.rare_mut().missed = self.missed().saturating_add(count);
            effects.push(Effect::Missed(Dropped { count }));
        }
    }
}
