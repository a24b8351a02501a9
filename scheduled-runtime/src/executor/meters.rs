//! The `metrics` feature.

use metrics::{counter, gauge, histogram};

use crate::job::Code;
use crate::{JobEvent, RunResult};

pub(super) fn record(event: &JobEvent<'_>, code: &Code) {
    // Each label value is a series that a recorder keeps for ever, so jobs that come and go share one.
    let label = || code.label().series().to_owned();
    match event {
        JobEvent::Started(run) if run.attempt() == 1 => {
            let lateness = run.started_at().duration_since(run.scheduled_at()).as_secs_f64();
            counter!("scheduled_runs_total", "job_name" => label()).increment(1);
            histogram!("scheduled_lateness_seconds", "job_name" => label()).record(lateness.max(0.0));
        }
        JobEvent::Finished { run, result, duration } => {
            histogram!("scheduled_duration_seconds", "job_name" => label()).record(*duration);
            if *result == RunResult::Succeeded {
                let finished = run.started_at().as_duration().as_secs_f64() + duration.as_secs_f64();
                gauge!("scheduled_last_success_timestamp_seconds", "job_name" => label()).set(finished);
            }
        }
        JobEvent::Failed(_) => counter!("scheduled_failures_total", "job_name" => label()).increment(1),
        JobEvent::Skipped { count, .. } => counter!("scheduled_skipped_total", "job_name" => label()).increment(*count),
        JobEvent::Missed { count, .. } => counter!("scheduled_missed_total", "job_name" => label()).increment(*count),
        JobEvent::Started(_) | JobEvent::Scheduled { .. } => {}
    }
}
