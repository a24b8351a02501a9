//! The database's clock, which every node follows.

use std::time::{Duration, Instant};

use scheduled_core::Moment;

use crate::store::Micros;

/// The database's clock as a node can know it: never ahead, and behind by at most a round trip.
#[derive(Clone, Copy, Debug)]
pub(super) struct DatabaseClock {
    showed: Micros,
    by: Instant,
}

impl DatabaseClock {
    /// The database has just answered that it is `showed`.
    pub(super) fn new(showed: Micros) -> Self {
        Self { showed, by: Instant::now() }
    }

    pub(super) fn now(&self) -> Micros {
        self.showed.saturating_add(length(self.by.elapsed()))
    }

    /// Takes a new reading that was asked for at `asked`. A slow answer does not set the clock back.
    pub(super) fn correct(&mut self, showed: Micros, asked: Instant) {
        let possible = showed..=showed.saturating_add(length(asked.elapsed()));
        if !possible.contains(&self.now()) {
            *self = Self::new(showed);
        }
    }
}

pub(super) fn length(duration: Duration) -> Micros {
    duration.as_micros().try_into().unwrap_or(Micros::MAX)
}

/// Zero if it is negative.
pub(super) fn duration(length: Micros) -> Duration {
    Duration::from_micros(length.try_into().unwrap_or_default())
}

pub(super) fn moment(time: Micros) -> Moment {
    Moment::MIN.after(duration(time))
}

pub(super) fn micros(moment: Moment) -> Micros {
    (moment.nanos() / 1000).cast_signed()
}

/// Rounded up, so that nothing starts early.
pub(super) fn micros_up(moment: Moment) -> Micros {
    moment.nanos().div_ceil(1000).cast_signed()
}
