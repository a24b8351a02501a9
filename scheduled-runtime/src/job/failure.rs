use std::fmt;

use super::JobLink;
use crate::{JobContext, JobError};

/// A failed attempt, as the error handler gets it. It displays as the error with its causes.
///
/// ```
/// use scheduled_runtime::{FailureKind, Scheduler};
///
/// let builder = Scheduler::builder().error_handler(|failure| {
///     eprintln!("{}: {failure}", failure.job());
///     if failure.kind() == FailureKind::Panic {
///         failure.pause_job();
///     }
/// });
/// ```
#[derive(Debug)]
pub struct Failure {
    pub(crate) job: String,
    pub(crate) link: JobLink,
    pub(crate) kind: FailureKind,
    pub(crate) error: JobError,
    pub(crate) will_retry: bool,
    pub(crate) run: Option<JobContext>,
}

/// How an attempt failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FailureKind {
    /// The job returned an error.
    Error,
    /// The job panicked.
    Panic,
    /// The attempt outlasted the job's `timeout`.
    Timeout,
    /// The job's custom trigger panicked or named an instant that had run already, and has ended.
    Trigger,
    /// The run was cut off with its process, and will not run again.
    Lost,
}

impl Failure {
    /// The job's name.
    #[must_use]
    pub fn job(&self) -> &str {
        &self.job
    }

    /// How it failed.
    #[must_use]
    pub fn kind(&self) -> FailureKind {
        self.kind
    }

    /// The error that the job returned, or one that holds the message of a panic or a timeout.
    #[must_use]
    pub fn source(&self) -> &(dyn std::error::Error + Send + Sync + 'static) {
        self.error.as_error()
    }

    /// Whether the run gets another attempt.
    #[must_use]
    pub fn will_retry(&self) -> bool {
        self.will_retry
    }

    /// The attempt that failed. `None` if the failure is not an attempt's in this process.
    #[must_use]
    pub fn context(&self) -> Option<&JobContext> {
        self.run.as_ref()
    }

    /// Pauses the job, before it can start another run or retry.
    pub fn pause_job(&self) {
        self.link.pause();
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

/// Its text has the whole chain of causes, so it names no source here. [`Failure::source`] gives the error itself.
impl std::error::Error for Failure {}
