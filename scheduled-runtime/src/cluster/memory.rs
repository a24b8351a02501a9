//! The `state` column, and the words of the other columns.
//!
//! Databases keep this text for good: a field may be added, with a default, but never renamed. An older node drops a
//! field that it does not know, so one that matters needs a higher [`FORMAT`](super::store::FORMAT).

use scheduled_core::rules::State;
use serde::{Deserialize, Serialize};

use super::store::{JobRow, Micros};
use crate::{FailureKind, JobState, RunResult};

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Memory {
    /// The first half of its run ids, and the seed of its jitter.
    pub(super) key: u64,
    /// The [`Plan::timing`](super::plan::Plan::timing) that the rules' cursors were set for.
    pub(super) timing: u64,
    /// When the job was first stored, which its `initial_delay` counts from.
    pub(super) stored_at: Micros,
    pub(super) rules: State,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) claims: Vec<Claim>,
    /// How many attempts have gone into its history.
    #[serde(skip_serializing_if = "is_zero")]
    pub(super) recorded: i64,
    /// How many attempts in a row have died with their process.
    #[serde(skip_serializing_if = "is_zero")]
    pub(super) crashes: i64,
    /// How often in a row a run has been cut off by its transaction.
    #[serde(skip_serializing_if = "is_zero")]
    pub(super) interruptions: i64,
    /// When the latest of those runs may start again.
    #[serde(skip_serializing_if = "is_zero")]
    pub(super) held_until: Micros,
    #[serde(skip_serializing_if = "is_zero")]
    pub(super) drops_logged_at: Micros,
}

/// One node's hold on one attempt. Only the holder can end it, until its node is evicted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Claim {
    pub(super) run: u64,
    pub(super) node: i64,
    /// Counts the node's claims.
    pub(super) token: u64,
    pub(super) at: Micros,
}

impl Memory {
    /// `None` for a row that no node has seen.
    pub(super) fn read(row: &JobRow) -> serde_json::Result<Option<Self>> {
        row.progress.state.as_deref().map(serde_json::from_str).transpose()
    }

    pub(super) fn text(&self) -> String {
        let mut text = Vec::with_capacity(512);
        serde_json::to_writer(&mut text, self).expect("the state is JSON");
        String::from_utf8(text).expect("JSON is text")
    }

    pub(super) fn is_cancelled(&self, claim: &Claim) -> bool {
        self.rules.runs().iter().any(|run| run.number == claim.run && run.cancelled)
    }
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
fn is_zero(number: &i64) -> bool {
    *number == 0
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

pub(super) fn outcome_word(result: RunResult) -> &'static str {
    OUTCOMES.iter().find(|(known, _)| *known == result).map_or("error", |(_, word)| word)
}

pub(super) fn outcome_of(word: &str) -> RunResult {
    let found = OUTCOMES.iter().find(|(_, known)| *known == word);
    found.map_or(RunResult::Failed(FailureKind::Error), |(result, _)| *result)
}

pub(super) fn status_word(state: JobState) -> &'static str {
    match state {
        JobState::Running => "running",
        JobState::Finished | JobState::Failed => "finished",
        JobState::Paused => "paused",
        JobState::Retrying => "retrying",
        JobState::Off => "off",
        JobState::Scheduled => "scheduled",
    }
}
