//! The names of job states, sort orders and run results, in both the API and the dashboard.

use scheduled_runtime::{FailureKind, JobOrder, JobState, JobStatus, RunResult};

use crate::problem::Problem;

pub(crate) const STATES: &[(&str, JobState)] = &[
    ("scheduled", JobState::Scheduled),
    ("running", JobState::Running),
    ("retrying", JobState::Retrying),
    ("paused", JobState::Paused),
    ("off", JobState::Off),
    ("finished", JobState::Finished),
];

pub(crate) const ORDERS: &[(&str, JobOrder)] =
    &[("failing", JobOrder::FailingFirst), ("name", JobOrder::Name), ("next_run", JobOrder::NextRun)];

pub(crate) const RESULTS: &[(&str, RunResult)] = &[
    ("succeeded", RunResult::Succeeded),
    ("failed", RunResult::Failed(FailureKind::Error)),
    ("panicked", RunResult::Failed(FailureKind::Panic)),
    ("timed_out", RunResult::Failed(FailureKind::Timeout)),
    ("trigger_failed", RunResult::Failed(FailureKind::Trigger)),
    ("lost", RunResult::Failed(FailureKind::Lost)),
    ("cancelled", RunResult::Cancelled),
    ("cut_off", RunResult::CutOff),
    ("skipped", RunResult::Skipped),
];

pub(crate) fn name_of<T: PartialEq>(names: &[(&'static str, T)], value: &T) -> &'static str {
    names.iter().find(|(_, known)| known == value).map_or("unknown", |(name, _)| name)
}

/// Looks `text` up in any letter case. `parameter` is for the error message.
pub(crate) fn parse_name<T: Copy>(names: &[(&str, T)], parameter: &str, text: &str) -> Result<T, Problem> {
    let found = names.iter().find(|(name, _)| name.eq_ignore_ascii_case(text.trim()));
    found.map(|(_, value)| *value).ok_or_else(|| {
        let names: Vec<&str> = names.iter().map(|(name, _)| *name).collect();
        Problem::invalid(format!("`{parameter}` is one of {}, not {:?}", names.join(", "), format!("{text:.100}")))
    })
}

/// The state shown for a job whose stored row cannot be read. `JobState` has no variant for it.
pub(crate) const BROKEN: &str = "broken";

pub(crate) fn state_of(job: &JobStatus) -> &'static str {
    if job.problem().is_some() { BROKEN } else { name_of(STATES, &job.state()) }
}
