//! Asking a custom trigger, which is a user's code and so cannot run inside a step.

use std::time::Duration;

use jiff::tz::TimeZone;

use super::Env;
use crate::spec::Spec;
use crate::{Misfire, Moment, Overlap, Trigger, TriggerContext};

/// How many late or left-out instants are stepped past, one question each.
const STEPS: usize = 10_000;
/// An instant that is later than this may have later ones behind it.
pub(super) const STALE: Duration = Duration::from_secs(1);

/// "When next?", for one custom trigger.
#[derive(Debug)]
pub struct Question {
    pub(super) number: u64,
    pub(super) spec: Spec,
    pub(super) trigger: usize,
    pub(super) zone: TimeZone,
    pub(super) context: TriggerContext,
    /// The job was paused until now, so what is late was not missed.
    pub(super) resuming: bool,
    /// An earlier answer that has grown late, to step on from.
    pub(super) stale: Option<Moment>,
}

/// What a custom trigger said.
#[derive(Clone, Debug)]
pub struct Answer {
    pub(super) number: u64,
    pub(super) next: Option<Moment>,
    pub(super) skipped: u64,
    pub(super) missed: u64,
    pub(super) fault: Option<String>,
    pub(super) is_recheck: bool,
}

impl Answer {
    /// Why the trigger was ended, if it misbehaved. Report it.
    #[must_use]
    pub fn fault(&self) -> Option<&str> {
        self.fault.as_deref()
    }
}

impl Question {
    /// The answer for a trigger that panicked: it ends.
    #[must_use]
    pub fn unanswered(&self) -> Answer {
        Answer { number: self.number, next: None, skipped: 0, missed: 0, fault: None, is_recheck: self.stale.is_some() }
    }

    /// Calls the trigger, which may block or panic.
    #[must_use]
    pub fn ask(&self) -> Answer {
        let (trigger, context) = (&self.spec.triggers()[self.trigger], &self.context);
        let now = Moment::from(context.now);
        let cx = Env { spec: &self.spec, now, zone: &self.zone, misfire_threshold: Duration::ZERO, seed: 0 };
        let delayed = trigger
            .delay()
            .filter(|_| context.last_scheduled.is_none() && self.stale.is_none())
            .map(|delay| now.after(delay));
        let not_before = delayed.max(cx.start_at()).unwrap_or(Moment::MIN);
        let allowed_from = |instant: Moment| cx.postponed(trigger, instant.max(not_before));
        let after = |last: Moment| {
            trigger
                .next(&TriggerContext { last_scheduled: Some(last.timestamp()), ..context.clone() })
                .map(Moment::from)
        };

        let mut answer = self.unanswered();
        let mut next = self.stale.or_else(|| trigger.next(context).map(Moment::from));
        if let Some(repeated) = next.filter(|next| *next <= now && Some(next.timestamp()) <= context.last_scheduled) {
            if Some(repeated.timestamp()) <= context.last_started {
                answer.fault = Some(format!("the trigger named {}, which has run already", repeated.timestamp()));
                return answer;
            }
            // It was dropped, and a trigger that counts from the last run will name no other until there is one.
            next = Some(now);
        }
        let keeps_all = self.spec.options().misfire == Misfire::All && !self.resuming;
        for _ in 0..STEPS {
            let Some((current, allowed)) = next.and_then(|next| Some((next, allowed_from(next)?))) else { break };
            let is_left_out = allowed != current;
            if !is_left_out && (current >= now || keeps_all) {
                break;
            }
            // A trigger that ignores `last_scheduled`, or ends here, offers nothing in this instant's place.
            let Some(following) = after(current).filter(|following| *following > current) else { break };
            let is_before = |last: Option<jiff::Timestamp>| last.is_some_and(|last| current.timestamp() <= last);
            let overlapped = !is_before(context.last_started) && is_before(context.last_finished);
            let is_covered = is_before(context.last_started) || (overlapped && self.spec.overlap() == Overlap::Skip);
            if !is_left_out && !self.resuming {
                if following > now && !is_covered {
                    break;
                }
                *if overlapped { &mut answer.skipped } else { &mut answer.missed } += 1;
            }
            next = Some(following);
        }
        answer.next = next.and_then(allowed_from);
        answer
    }
}
