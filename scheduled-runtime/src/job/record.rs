//! The record of an attempt that has ended.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use scheduled_core::Moment;

use crate::{FailureKind, RunId};

/// One attempt that has ended.
#[derive(Clone, Debug)]
pub struct RunRecord {
    pub(crate) id: RunId,
    pub(crate) scheduled_at: Moment,
    pub(crate) started_at: Moment,
    pub(crate) nanos: u64,
    pub(crate) attempt: u32,
    pub(crate) result: RunResult,
    pub(crate) error: Option<Arc<str>>,
    #[cfg(feature = "store")]
    pub(crate) node: Option<Arc<String>>,
}

/// How an attempt ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RunResult {
    /// It returned without an error.
    Succeeded,
    /// It failed, in this way.
    Failed(FailureKind),
    /// It was cancelled, replaced, removed or cut off by shutdown.
    Cancelled,
    /// [`skip_if`](crate::Builder::skip_if) declined it, so it never started.
    Skipped,
    /// A stored job's attempt ended with its node, its node's lease or shutdown's grace. The run got another.
    CutOff,
}

impl RunRecord {
    /// The run that it was an attempt of.
    #[must_use]
    pub fn run_id(&self) -> RunId {
        self.id
    }

    /// Which attempt it was, from 1.
    #[must_use]
    pub fn attempt(&self) -> u32 {
        self.attempt
    }

    /// The run's occurrence.
    #[must_use]
    pub fn scheduled_at(&self) -> Timestamp {
        self.scheduled_at.timestamp()
    }

    /// When it started.
    #[must_use]
    pub fn started_at(&self) -> Timestamp {
        self.started_at.timestamp()
    }

    /// How long after its occurrence it started. That includes jitter and, for a retry, the earlier attempts.
    #[must_use]
    pub fn lateness(&self) -> Duration {
        self.started_at.since(self.scheduled_at)
    }

    /// How long it took.
    #[must_use]
    pub fn duration(&self) -> Duration {
        Duration::from_nanos(self.nanos)
    }

    /// How it ended.
    #[must_use]
    pub fn result(&self) -> RunResult {
        self.result
    }

    /// The text of its failure, cut to 4 KiB.
    #[must_use]
    pub fn error(&self) -> Option<&str> {
        self.error.as_deref()
    }

    /// The name of the node that ran it, if its job is stored.
    #[cfg(feature = "store")]
    #[must_use]
    pub fn node(&self) -> Option<&str> {
        Some(self.node.as_ref()?)
    }
}
