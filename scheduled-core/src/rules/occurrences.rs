//! When a job's triggers fire, within its bounds and its calendar.

use jiff::tz::TimeZone;

use super::Env;
use crate::moment::saturating_nanos;
use crate::trigger::Kind;
use crate::{Moment, Schedule, SmallList};

/// How many late occurrences are counted one by one.
const COUNTED: u64 = 1024;
/// How many stretches that a calendar leaves out a job's triggers step over between them, before each is taken to have
/// ended. It bounds the time that a step can hold a lock, and covers ten years of nights for a single trigger.
const CLOSED_STRETCHES: usize = 4000;

/// Where one trigger stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
pub(super) enum Cursor {
    At(Moment),
    /// The next occurrence depends on a run.
    Open,
    /// A custom trigger has been given the question with this number.
    Asked(u64),
    Off,
    Ended,
}

impl From<Option<Moment>> for Cursor {
    #[inline]
    fn from(next: Option<Moment>) -> Self {
        next.map_or(Self::Ended, Self::At)
    }
}

/// A cursor for each of the spec's triggers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Cursors(pub(super) SmallList<Cursor>);

impl Cursors {
    #[inline]
    pub(super) fn with_triggers<'a>(&mut self, cx: &Env<'a>) -> impl Iterator<Item = (&mut Cursor, &'a Schedule)> {
        self.0.iter_mut().zip(cx.spec.triggers())
    }

    #[inline]
    pub(super) fn earliest(&self) -> Option<Moment> {
        self.0.min_of(|cursor| if let Cursor::At(at) = cursor { Some(*at) } else { None })
    }

    /// When the earliest occurrence falls due: its instant plus its jitter.
    #[inline]
    pub(super) fn due(&self, cx: &Env<'_>) -> Option<Moment> {
        let occurrence = self.earliest()?;
        Some(if cx.spec.options().jitter.is_some() { self.jittered(occurrence, cx) } else { occurrence })
    }

    #[inline]
    pub(super) fn is_due(&self, by: Moment, cx: &Env<'_>) -> bool {
        self.due(cx).is_some_and(|due| due <= by)
    }

    /// Jitter stops short of the following occurrence, so that it never reorders or drops one, and of what the
    /// calendar and `end_at` leave out.
    fn jittered(&self, occurrence: Moment, cx: &Env<'_>) -> Moment {
        let mut rest = self.clone();
        rest.pass(occurrence, cx);
        let gap = rest.earliest().unwrap_or(Moment::MAX).since(occurrence);
        let mut random = fastrand::Rng::with_seed(fastrand::Rng::with_seed(cx.seed).u64(..) ^ occurrence.nanos());
        let range = saturating_nanos(cx.spec.options().jitter.unwrap_or_default().min(gap));
        let delays = std::iter::successors(Some(random.u64(..range.max(1))), |delay| (*delay > 0).then_some(delay / 2));
        delays.map(|delay| occurrence.plus(delay)).find(|due| cx.opening(*due) == Some(*due)).unwrap_or(occurrence)
    }

    /// Takes the earliest occurrence, if it is due `by` then. Triggers that share it move on together.
    #[inline]
    pub(super) fn take(&mut self, by: Moment, cx: &Env<'_>) -> Option<Moment> {
        if self.is_due(by, cx) { self.pop(cx) } else { None }
    }

    /// Takes the earliest occurrence.
    #[inline]
    pub(super) fn pop(&mut self, cx: &Env<'_>) -> Option<Moment> {
        let occurrence = self.earliest()?;
        self.pass(occurrence, cx);
        Some(occurrence)
    }

    /// Like `take`, but a fixed delay goes on as if its run were instant.
    pub(super) fn project(&mut self, cx: &Env<'_>) -> Option<Moment> {
        let occurrence = self.pop(cx).filter(|occurrence| *occurrence < Moment::MAX)?;
        for (cursor, trigger) in self.with_triggers(cx) {
            if let Kind::FixedDelay(delay) = trigger.kind {
                *cursor = cx.postponed(trigger, occurrence.plus(delay)).into();
            }
        }
        Some(occurrence)
    }

    /// Passes over the occurrences before `instant`, as `project` would, in one step.
    pub(super) fn skip_to(&mut self, instant: Moment, cx: &Env<'_>) {
        for (cursor, trigger) in self.with_triggers(cx) {
            if let (Cursor::At(at), Kind::FixedDelay(delay)) = (*cursor, &trigger.kind) {
                *cursor = cx.postponed(trigger, on_grid(at, *delay, instant)).into();
            }
        }
        self.pass(instant.minus(1), cx);
    }

    /// Moves every trigger past `instant`.
    #[inline]
    fn pass(&mut self, instant: Moment, cx: &Env<'_>) {
        for (cursor, trigger) in self.with_triggers(cx) {
            match *cursor {
                Cursor::At(at) if at <= instant => *cursor = cx.following(trigger, at, instant),
                _ => {}
            }
        }
    }

    /// Drops all but the last `keep` occurrences that are due `by` then, at a bounded cost. Returns how many went.
    pub(super) fn keep_last(&mut self, keep: u64, by: Moment, cx: &Env<'_>) -> u64 {
        let count =
            |cursors: &mut Self, limit| (0..limit).map_while(|_| cursors.take(by, cx)).fold(0_u64, |n, _| n + 1);
        let extra = count(&mut self.clone(), keep + COUNTED).saturating_sub(keep);
        let first = self.earliest().unwrap_or(by);
        count(self, extra);
        let (Some(reached), COUNTED) = (self.earliest(), extra) else { return extra };

        // Bisect for the last instant that still has `keep` occurrences after it.
        let (mut low, mut high) = (reached.minus(1), by);
        while high.nanos() - low.nanos() > 1 {
            let middle = Moment::from_nanos(low.nanos().midpoint(high.nanos()));
            let mut probe = self.clone();
            probe.pass(middle, cx);
            if count(&mut probe, keep) == keep { low = middle } else { high = middle }
        }
        self.pass(low, cx);
        let (counted_span, whole_span) = (reached.since(first), self.earliest().unwrap_or(by).since(first));
        u64::try_from(u128::from(COUNTED) * whole_span.as_nanos() / counted_span.as_nanos()).unwrap_or(u64::MAX)
    }
}

impl<'a> Env<'a> {
    #[inline]
    pub(super) fn job_zone(&self) -> &'a TimeZone {
        self.spec.options().zone.as_ref().unwrap_or(self.zone)
    }

    #[inline]
    pub(super) fn zone_of(&self, trigger: &'a Schedule) -> &'a TimeZone {
        trigger.zone().unwrap_or(self.job_zone())
    }

    #[inline]
    pub(super) fn start_at(&self) -> Option<Moment> {
        self.spec.options().start_at.map(|bound| bound.in_zone(self.job_zone()))
    }

    /// A trigger's first occurrence, for a schedule that starts at `start`.
    #[inline]
    pub(super) fn first(&self, trigger: &'a Schedule, start: Moment) -> Cursor {
        let delayed = trigger.delay().map(|delay| self.now.after(delay));
        let not_before = delayed.max(self.start_at()).unwrap_or(Moment::MIN);
        let from = start.max(not_before);
        match trigger.kind {
            Kind::Off => Cursor::Off,
            Kind::Custom(_) => Cursor::Open,
            Kind::At(instant) => self.postponed(trigger, instant.max(not_before)).into(),
            Kind::After(delay) => self.postponed(trigger, start.plus(delay).max(from)).into(),
            Kind::Reboot | Kind::FixedDelay(_) => self.postponed(trigger, from).into(),
            Kind::FixedRate(_) => self.recurring_from(trigger, self.start_at().unwrap_or(from), from).into(),
            _ => self.recurring_from(trigger, from, from.max(start.plus(1))).into(),
        }
    }

    /// Where a trigger that stands `at` one occurrence stands once `instant` has passed.
    #[inline]
    pub(super) fn following(&self, trigger: &'a Schedule, at: Moment, instant: Moment) -> Cursor {
        match trigger.kind {
            Kind::FixedDelay(_) | Kind::Custom(_) => Cursor::Open,
            _ if trigger.kind.is_one_shot() || instant == Moment::MAX => Cursor::Ended,
            _ => self.recurring_from(trigger, at, instant.plus(1)).into(),
        }
    }

    /// The first occurrence from `from` on. A rate's grid runs through `anchor`.
    #[inline]
    fn recurring_from(&self, trigger: &'a Schedule, anchor: Moment, mut from: Moment) -> Option<Moment> {
        for _ in (0..CLOSED_STRETCHES).step_by(self.spec.triggers().len()) {
            let next = match trigger.kind {
                // Nearly always it is the first or the next on the grid, which take no division.
                Kind::FixedRate(period) if (1..=period).contains(&from.nanos_since(anchor)) => anchor.plus(period),
                Kind::FixedRate(_) if from <= anchor => anchor,
                Kind::FixedRate(period) => on_grid(anchor, period, from),
                _ => self.on_calendar_from(trigger, from)?,
            };
            from = self.postponed(trigger, next)?;
            if from == next {
                return Some(next);
            }
        }
        None
    }

    fn on_calendar_from(&self, trigger: &'a Schedule, from: Moment) -> Option<Moment> {
        trigger.kind.on_calendar_after(from.minus(1).timestamp(), self.zone_of(trigger)).map(Moment::from)
    }

    /// Like `postponed`, for the job as a whole.
    pub(super) fn opening(&self, instant: Moment) -> Option<Moment> {
        self.spec.triggers().iter().filter_map(|trigger| self.postponed(trigger, instant)).min()
    }

    /// The first instant from `instant` on that the calendar allows, unless that is past `end_at`.
    #[inline]
    pub(super) fn postponed(&self, trigger: &'a Schedule, instant: Moment) -> Option<Moment> {
        let options = self.spec.options();
        if options.calendar.is_none() && options.end_at.is_none() {
            Some(instant)
        } else {
            self.bounded(trigger, instant)
        }
    }

    fn bounded(&self, trigger: &'a Schedule, instant: Moment) -> Option<Moment> {
        let options = self.spec.options();
        let allowed = match &options.calendar {
            Some(calendar) => calendar.next_allowed(instant.timestamp(), self.zone_of(trigger))?.into(),
            None => instant,
        };
        options.end_at.is_none_or(|end| allowed <= end.in_zone(self.job_zone())).then_some(allowed)
    }
}

/// The first instant from `from` on that is a whole number of periods after `anchor`.
#[inline]
fn on_grid(anchor: Moment, period: u64, from: Moment) -> Moment {
    anchor.plus(from.nanos_since(anchor).div_ceil(period).saturating_mul(period))
}
