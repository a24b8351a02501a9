use std::time::Duration;

use jiff::Timestamp;

use crate::{Failure, JobContext, RunResult};

/// Something that happened to a job, as a [listener](crate::Builder::listener) hears it.
#[derive(Debug)]
#[non_exhaustive]
pub enum JobEvent<'a> {
    /// The job was added, or given another schedule.
    #[non_exhaustive]
    Scheduled {
        /// The job's name.
        job: &'a str,
        /// Its next occurrence, if that is known yet.
        next_run: Option<Timestamp>,
    },
    /// An attempt is about to start.
    Started(&'a JobContext),
    /// An attempt failed. `Finished` follows when it has stopped.
    Failed(&'a Failure),
    /// An attempt that started has ended, in any way.
    #[non_exhaustive]
    Finished {
        /// The attempt.
        run: &'a JobContext,
        /// How it ended.
        result: RunResult,
        /// How long it took.
        duration: Duration,
    },
    /// Occurrences were dropped by the overlap policy or [`skip_if`](crate::Builder::skip_if), or were waiting when a
    /// pause began.
    #[non_exhaustive]
    Skipped {
        /// The job's name.
        job: &'a str,
        /// How many.
        count: u64,
    },
    /// Occurrences were dropped by the misfire policy.
    #[non_exhaustive]
    Missed {
        /// The job's name.
        job: &'a str,
        /// How many.
        count: u64,
    },
}

impl JobEvent<'_> {
    /// The name of the job that it happened to.
    #[must_use]
    pub fn job(&self) -> &str {
        match self {
            Self::Scheduled { job, .. } | Self::Skipped { job, .. } | Self::Missed { job, .. } => job,
            Self::Started(run) | Self::Finished { run, .. } => run.name(),
            Self::Failed(failure) => failure.job(),
        }
    }
}
