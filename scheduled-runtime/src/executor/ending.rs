//! How an attempt ended.

use std::sync::Arc;

use scheduled_core::rules::Outcome;

use crate::clock::Now;
use crate::job::Attempt;
use crate::{FailureKind, JobContext, RunRecord, RunResult};

/// It is `None` for a success, so that it is passed in a register.
pub(crate) struct Ending(Option<Box<Unsuccessful>>);

struct Unsuccessful {
    result: RunResult,
    retryable: bool,
    error: Option<Arc<str>>,
}

/// What the owner of an external run learns when the run has ended.
pub(crate) struct Report {
    pub(crate) outcome: Outcome,
    pub(crate) record: RunRecord,
    /// The value that the attempt has kept, if it succeeded.
    pub(crate) kept: Option<Box<str>>,
    /// Set for a stored run that succeeded, if anyone observes runs. Its owner passes it to
    /// [`Reporter::finished`](super::Reporter::finished) once it knows whether the success was committed.
    pub(crate) unannounced: Option<JobContext>,
}

impl Ending {
    pub(super) const SUCCEEDED: Self = Self(None);

    pub(super) fn plain(result: RunResult) -> Self {
        Self(Some(Box::new(Unsuccessful { result, retryable: false, error: None })))
    }

    pub(super) fn failed(kind: FailureKind, retryable: bool, error: Arc<str>) -> Self {
        Self(Some(Box::new(Unsuccessful { result: RunResult::Failed(kind), retryable, error: Some(error) })))
    }

    #[inline]
    pub(crate) fn result(&self) -> RunResult {
        self.0.as_ref().map_or(RunResult::Succeeded, |ending| ending.result)
    }

    /// Whether it is a success that only counts once a store has committed it.
    #[inline]
    pub(crate) fn awaits_commit(&self, attempt: &Attempt) -> bool {
        self.0.is_none() && attempt.plan.code.label().stored.is_some()
    }

    #[inline]
    pub(crate) fn outcome(&self) -> Outcome {
        let Some(ending) = &self.0 else { return Outcome::Succeeded };
        match ending.result {
            RunResult::Succeeded => Outcome::Succeeded,
            RunResult::Failed(_) => Outcome::Failed { retryable: ending.retryable },
            RunResult::Cancelled | RunResult::CutOff => Outcome::Cancelled,
            RunResult::Skipped => Outcome::Vetoed,
        }
    }

    #[inline]
    pub(crate) fn into_record(self, attempt: &Attempt, now: Now) -> RunRecord {
        RunRecord {
            id: attempt.run_id(),
            scheduled_at: attempt.plan.run.scheduled_at,
            started_at: attempt.started.wall,
            nanos: now.tick.saturating_sub(attempt.started.tick),
            attempt: attempt.plan.run.attempt,
            result: self.result(),
            error: self.0.and_then(|ending| ending.error),
            #[cfg(feature = "store")]
            node: None,
        }
    }
}
