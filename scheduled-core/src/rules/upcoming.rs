//! Looking ahead over many jobs, at a cost that does not grow with how often they fire.

use smol_str::SmolStr;

use super::occurrences::Cursor;
use super::{Env, State};
use crate::trigger::Kind;
use crate::{Cron, Moment};

const SECOND: u64 = 1_000_000_000;
const MINUTE: u64 = 60 * SECOND;
/// How many occurrences of a job with `repeat` are counted one by one. One with more left is taken to go on.
const COUNTED: u64 = 4096;

/// All that decides a job's coming occurrences, to the second. Jobs with equal rhythms fire together.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Rhythm {
    next_second: u64,
    beat: Beat,
}

#[derive(Debug, PartialEq, Eq, Hash)]
enum Beat {
    Period(u64),
    Cron { cron: Cron, zone: SmolStr },
}

impl State {
    /// A job with one trigger, of which only the next occurrence is known.
    #[must_use]
    pub fn next_at(occurrence: Moment) -> Self {
        let mut state = Self::default();
        state.cursors.0.push(Cursor::At(occurrence));
        state
    }

    /// `None` unless the job has one recurring trigger and nothing that limits it.
    #[must_use]
    pub fn rhythm(&self, cx: &Env<'_>) -> Option<Rhythm> {
        let ([trigger], options) = (cx.spec.triggers(), cx.spec.options()) else { return None };
        if options.repeat.is_some() || options.end_at.is_some() || options.calendar.is_some() {
            return None;
        }
        let beat = match &trigger.kind {
            Kind::FixedRate(period) | Kind::FixedDelay(period) => Beat::Period(*period),
            Kind::Cron(cron) => Beat::Cron { cron: (**cron).clone(), zone: cx.zone_of(trigger).iana_name()?.into() },
            _ => return None,
        };
        Some(Rhythm { next_second: self.next_run()?.nanos() / SECOND, beat })
    }

    /// The start of each minute in which the job has an occurrence, with every run taken to be instant. What is overdue
    /// counts for the present minute.
    pub fn upcoming_minutes<'a>(&self, cx: Env<'a>) -> impl Iterator<Item = Moment> + use<'a> {
        let mut cursors = self.cursors.clone();
        for (cursor, trigger) in cursors.with_triggers(&cx) {
            if let (Cursor::Open, Kind::FixedDelay(delay)) = (*cursor, &trigger.kind) {
                *cursor = cx.postponed(trigger, cx.now.plus(*delay)).into();
            }
        }
        let mut waiting = self.waiting;
        let mut left = if self.is_firing() { self.runs_left(&cx) } else { 0 };
        let mut reached = Moment::MIN;
        std::iter::from_fn(move || {
            loop {
                if left > COUNTED && cursors.earliest().is_some_and(|next| next < reached) {
                    cursors.skip_to(reached, &cx);
                }
                left = left.checked_sub(1)?;
                let occurrence = waiting.take().or_else(|| cursors.project(&cx))?.max(cx.now);
                if occurrence >= reached {
                    let minute = occurrence.minus(occurrence.nanos() % MINUTE);
                    reached = minute.plus(MINUTE);
                    return Some(minute);
                }
            }
        })
    }
}
