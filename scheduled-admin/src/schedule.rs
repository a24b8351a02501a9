//! Checking and previewing a schedule that an operator has entered.

use scheduled_runtime::jiff::SignedDuration;
use scheduled_runtime::jiff::tz::TimeZone;
use scheduled_runtime::{JobStatus, Preview, Schedule, Scheduler, Trigger, TriggerContext};

use crate::error::HttpError;

/// How many coming occurrences are shown for a job or a preview.
pub(crate) const UPCOMING_SHOWN: usize = 5;
/// The most occurrences that a preview can be asked for.
pub(crate) const MAX_PREVIEW_COUNT: usize = 100;

/// How far in the past an instant may be. This allows for latency and clock skew when a client sends its own "now".
const PAST_TOLERANCE: SignedDuration = SignedDuration::from_mins(1);

/// Previews the triggers with the zone, bounds and calendar of `job`, or with the defaults if there is none.
pub(crate) fn preview(
    triggers: Vec<Schedule>,
    job: Option<&JobStatus>,
    scheduler: &Scheduler,
) -> Result<Preview, HttpError> {
    reject_past_instants(&triggers, job, scheduler)?;
    Ok(match job {
        Some(job) => job.preview(triggers),
        None => scheduler.preview(triggers),
    }?)
}

/// Rejects a trigger whose instant has passed, unless `job` already has that instant.
///
/// It is probably a typo, and the scheduler would treat it as a late run: run the job at once, and end its schedule.
pub(crate) fn reject_past_instants(
    triggers: &[Schedule],
    job: Option<&JobStatus>,
    scheduler: &Scheduler,
) -> Result<(), HttpError> {
    let now = scheduler.clock().now();
    let start = TriggerContext::new(now, TimeZone::UTC);
    let passed = |trigger: &Schedule| trigger.next(&start).filter(|first| now.duration_since(*first) > PAST_TOLERANCE);
    let own = job.map(JobStatus::triggers).unwrap_or_default().iter().filter(|trigger| !trigger.is_custom());
    let kept: Vec<_> = own.filter_map(passed).collect();
    match triggers.iter().filter_map(passed).find(|instant| !kept.contains(instant)) {
        Some(instant) => Err(HttpError::invalid(format!(
            "{instant:.0} has passed, since it is now {now:.0}; check the date and the zone, or {}",
            if job.is_some() { "use \"run\" for a run now" } else { "write the trigger \"after 0s\" for a run now" }
        ))),
        None => Ok(()),
    }
}

/// The text form that the `trigger` setting reads.
pub(crate) fn text(triggers: &[Schedule]) -> String {
    triggers.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
}
