//! The `state` column, and the words of the other columns.
//!
//! Databases keep this text for good: a field may be added, with a default, but never renamed. An older node drops a
//! field that it does not know, so one that matters needs a higher [`FORMAT`](crate::store::FORMAT).

use scheduled_core::rules::{Recovery, Run, State};
use serde::{Deserialize, Serialize};

use crate::store::{JobRow, Micros};
use crate::{FailureKind, JobState, RunResult};

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct StoredState {
    /// The first half of its run ids, and the seed of its jitter.
    pub(crate) key: u64,
    /// The [`timing`](super::spec::StoredSpec::timing) that the rules' cursors were set for.
    pub(crate) timing: u64,
    /// When the job was first stored, which its `initial_delay` counts from.
    pub(crate) stored_at: Micros,
    pub(crate) rules: State,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) claims: Vec<Claim>,
    /// How many attempts have gone into its history.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) recorded: i64,
    #[serde(flatten)]
    pub(crate) recovery: Recovery,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) drops_logged_at: Micros,
    /// Whether it is a task's one-shot that was added in format 2. Those from format 1 have no retries by default.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) default_retries: bool,
    /// The builder's zone in an annotated job's declaration, to tell a deploy's change from an operator's.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) declared_zone: Option<String>,
    /// Since when only nodes that have the job turned off have been running, or 0.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) off_since: Micros,
    /// When an annotated job last succeeded, or 0. Its history may have only failures left.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) succeeded_at: Micros,
    /// Why the database would not record the end of the latest attempt.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) refusal: Option<String>,
}

/// One node's hold on one attempt. Only the holder can end it, until its node is evicted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub(crate) run: u64,
    pub(crate) node: i64,
    /// Counts the node's claims.
    pub(crate) token: u64,
    pub(crate) at: Micros,
}

impl StoredState {
    /// `None` for a row that no node has seen.
    pub(crate) fn read(row: &JobRow) -> serde_json::Result<Option<Self>> {
        row.progress.state.as_deref().map(serde_json::from_str).transpose()
    }

    pub(crate) fn text(&self) -> String {
        let mut text = Vec::with_capacity(512);
        serde_json::to_writer(&mut text, self).expect("the state is JSON");
        String::from_utf8(text).expect("JSON is text")
    }

    /// The run that a claim holds, if the claim still stands.
    pub(crate) fn run_of(&self, claim: &Claim) -> Option<&Run> {
        self.rules.runs().iter().find(|run| run.number == claim.run && self.claims.contains(claim))
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

const OUTCOMES: [(RunResult, &str); 8] = [
    (RunResult::Succeeded, "succeeded"),
    (RunResult::Failed(FailureKind::Error), "error"),
    (RunResult::Failed(FailureKind::Panic), "panic"),
    (RunResult::Failed(FailureKind::Timeout), "timeout"),
    (RunResult::Failed(FailureKind::Lost), "lost"),
    (RunResult::Cancelled, "cancelled"),
    (RunResult::Skipped, "skipped"),
    (RunResult::CutOff, "cut_off"),
];

pub(crate) fn outcome_word(result: RunResult) -> &'static str {
    OUTCOMES.iter().find(|(known, _)| *known == result).map_or("error", |(_, word)| word)
}

pub(crate) fn outcome_of(word: &str) -> RunResult {
    let found = OUTCOMES.iter().find(|(_, known)| *known == word);
    found.map_or(RunResult::Failed(FailureKind::Error), |(result, _)| *result)
}

pub(crate) fn status_word(state: JobState) -> &'static str {
    match state {
        JobState::Running => "running",
        JobState::Failed => "failed",
        JobState::Finished => "finished",
        JobState::Paused => "paused",
        JobState::Retrying => "retrying",
        JobState::Off => "off",
        JobState::Scheduled => "scheduled",
    }
}
