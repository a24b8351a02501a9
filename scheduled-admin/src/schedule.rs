//! A schedule that an operator has typed, before a job is given it.

use scheduled_runtime::jiff::SignedDuration;
use scheduled_runtime::jiff::tz::TimeZone;
use scheduled_runtime::{JobStatus, Preview, Schedule, Scheduler, Trigger, TriggerContext};

use crate::problem::Problem;

/// A client that sends its own "now" is late by the time that the request took, and by its clock's error.
const STILL_NOW: SignedDuration = SignedDuration::from_mins(1);

/// What the triggers would do in `job`, or else in a new job.
pub(crate) fn preview(
    triggers: Vec<Schedule>,
    job: Option<&JobStatus>,
    scheduler: &Scheduler,
) -> Result<Preview, Problem> {
    refuse_past(&triggers, job, scheduler)?;
    Ok(match job {
        Some(job) => job.preview(triggers),
        None => scheduler.preview(triggers),
    }?)
}

/// To the scheduler, an instant that has passed is a late run. From an operator it is a slip, which would run the job at
/// once and end it. One that the job has already may stay.
pub(crate) fn refuse_past(
    triggers: &[Schedule],
    job: Option<&JobStatus>,
    scheduler: &Scheduler,
) -> Result<(), Problem> {
    let now = scheduler.clock().now();
    let start = TriggerContext::new(now, TimeZone::UTC);
    let passed = |trigger: &Schedule| trigger.next(&start).filter(|first| now.duration_since(*first) > STILL_NOW);
    let own = job.map(JobStatus::triggers).unwrap_or_default().iter().filter(|trigger| !trigger.is_custom());
    let kept: Vec<_> = own.filter_map(passed).collect();
    match triggers.iter().filter_map(passed).find(|instant| !kept.contains(instant)) {
        Some(instant) => Err(Problem::invalid(format!(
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
