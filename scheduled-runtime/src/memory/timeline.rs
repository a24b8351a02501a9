//! One time for the engine: the monotonic clock, plus an offset that follows the wall clock's steps.

use jiff::SignedDuration;
use scheduled_core::Moment;

use crate::Clock;
use crate::clock::{Now, Tick};

/// Within a burst of runs, the wall clock is read no more often than this.
const RECHECK: Tick = 100_000;
/// How far the engine's time may lag the wall clock. It is never ahead, so nothing starts early.
const TOLERANCE: i64 = 200_000;

pub(super) struct Timeline {
    /// Wall nanoseconds minus ticks, wrapping.
    offset: u64,
    checked_at: Tick,
    shift: i64,
}

impl Timeline {
    pub(super) fn new(clock: &Clock) -> Self {
        let read = || clock.wall().nanos().wrapping_sub(clock.tick());
        // Time passes between the two readings, so the highest offset is the truest.
        let offset = read().max(read()).max(read());
        Self { offset, checked_at: clock.tick(), shift: clock.shift() }
    }

    /// The time, and by how much the wall clock has stepped since the last reading.
    #[inline]
    pub(super) fn read(&mut self, clock: &Clock) -> (Now, Option<SignedDuration>) {
        let tick = clock.tick();
        let is_fresh = tick.wrapping_sub(self.checked_at) < RECHECK && clock.shift() == self.shift;
        let step = if is_fresh { None } else { self.check(clock) };
        (Now { tick, wall: Moment::from_nanos(tick.wrapping_add(self.offset)) }, step)
    }

    fn check(&mut self, clock: &Clock) -> Option<SignedDuration> {
        self.shift = clock.shift();
        let (before, tick, after) = (clock.wall(), clock.tick(), clock.wall());
        self.checked_at = tick;
        let lead = |wall: Moment| wall.nanos().wrapping_sub(tick.wrapping_add(self.offset)).cast_signed();
        let step = match (lead(before), lead(after)) {
            // Where the two clocks drift apart, leave room, or every reading would be a step.
            (least, ..0) if least > -TOLERANCE => least.min(0) - TOLERANCE / 2,
            (least, most) if most < 0 || least > TOLERANCE => least.min(most),
            _ => return None,
        };
        self.offset = self.offset.wrapping_add_signed(step);
        Some(SignedDuration::from_nanos(step))
    }
}
