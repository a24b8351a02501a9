//! The `metrics` feature.

use jiff::Timestamp;
use metrics::{counter, gauge, histogram};

use crate::job::Code;
use crate::{JobEvent, RunResult};

const RUNS: &str = "scheduled_runs_total";
const FAILURES: &str = "scheduled_failures_total";
const SKIPPED: &str = "scheduled_skipped_total";
const MISSED: &str = "scheduled_missed_total";

pub(super) fn register(series: &str) {
    for name in [RUNS, FAILURES, SKIPPED, MISSED] {
        counter!(name, "job_name" => series.to_owned()).increment(0);
    }
}

pub(super) fn set_last_success(code: &Code, at: Timestamp) {
    let series = code.label().series().to_owned();
    gauge!("scheduled_last_success_timestamp_seconds", "job_name" => series).set(at.as_duration().as_secs_f64());
}

pub(super) fn record(event: &JobEvent<'_>, code: &Code) {
    // Each label value is a series that a recorder keeps for ever, so jobs that come and go share one.
    let label = || code.label().series().to_owned();
    match event {
        JobEvent::Started(run) if run.attempt() == 1 => {
            let lateness = run.started_at().duration_since(run.scheduled_at()).as_secs_f64();
            counter!(RUNS, "job_name" => label()).increment(1);
            histogram!("scheduled_lateness_seconds", "job_name" => label()).record(lateness.max(0.0));
        }
        JobEvent::Finished { run, result, duration } => {
            histogram!("scheduled_duration_seconds", "job_name" => label()).record(*duration);
            if *result == RunResult::Succeeded {
                set_last_success(code, run.started_at().checked_add(*duration).unwrap_or(Timestamp::MAX));
            }
        }
        JobEvent::Failed(_) => counter!(FAILURES, "job_name" => label()).increment(1),
        JobEvent::Skipped { count, .. } => counter!(SKIPPED, "job_name" => label()).increment(*count),
        JobEvent::Missed { count, .. } => counter!(MISSED, "job_name" => label()).increment(*count),
        JobEvent::Started(_) | JobEvent::Scheduled { .. } => {}
    }
}
