//! The names that the API and the dashboard give to the runtime's enums.

use scheduled_runtime::{FailureKind, IfExists, JobOrder, JobState, JobStatus, RunResult};
use serde::Serialize;
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

use crate::error::HttpError;

pub(crate) const STATES: &[(&str, JobState)] = &[
    ("scheduled", JobState::Scheduled),
    ("running", JobState::Running),
    ("retrying", JobState::Retrying),
    ("paused", JobState::Paused),
    ("off", JobState::Off),
    ("failed", JobState::Failed),
    ("finished", JobState::Finished),
];

pub(crate) const ORDERS: &[(&str, JobOrder)] =
    &[("failing", JobOrder::FailingFirst), ("name", JobOrder::Name), ("next_run", JobOrder::NextRun)];

pub(crate) const IF_EXISTS: &[(&str, IfExists)] = &[
    ("fail", IfExists::Fail),
    ("keep", IfExists::Keep),
    ("keep_waiting", IfExists::KeepWaiting),
    ("replace", IfExists::Replace),
];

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
pub(crate) fn parse_name<T: Copy>(names: &[(&str, T)], parameter: &str, text: &str) -> Result<T, HttpError> {
    let found = names.iter().find(|(name, _)| name.eq_ignore_ascii_case(text.trim()));
    found.map(|(_, value)| *value).ok_or_else(|| {
        let names: Vec<&str> = names_in(names).collect();
        HttpError::invalid(format!("`{parameter}` is one of {}, not {:?}", names.join(", "), format!("{text:.100}")))
    })
}

/// The state shown for a job whose stored row cannot be read. `JobState` has no variant for it.
pub(crate) const BROKEN: &str = "broken";

/// One of [`STATES`], or [`BROKEN`].
#[derive(Serialize)]
pub(crate) struct StateName(&'static str);

impl StateName {
    pub(crate) fn of(job: &JobStatus) -> Self {
        Self(if job.problem().is_some() { BROKEN } else { name_of(STATES, &job.state()) })
    }
}

impl PartialSchema for StateName {
    fn schema() -> RefOr<Schema> {
        enum_schema(names_in(STATES).chain([BROKEN])).into()
    }
}

impl ToSchema for StateName {}

/// One of [`RESULTS`].
#[derive(Serialize)]
pub(crate) struct ResultName(&'static str);

impl From<RunResult> for ResultName {
    fn from(result: RunResult) -> Self {
        Self(name_of(RESULTS, &result))
    }
}

impl PartialSchema for ResultName {
    fn schema() -> RefOr<Schema> {
        enum_schema(names_in(RESULTS)).into()
    }
}

impl ToSchema for ResultName {}

pub(crate) fn names_in<'a, T>(table: &[(&'a str, T)]) -> impl Iterator<Item = &'a str> {
    table.iter().map(|(name, _)| *name)
}

/// The OpenAPI schema of a string that is one of `names`.
pub(crate) fn enum_schema<'a>(names: impl Iterator<Item = &'a str>) -> ObjectBuilder {
    ObjectBuilder::new().schema_type(Type::String).enum_values(Some(names))
}
