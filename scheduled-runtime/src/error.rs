use std::fmt;

use scheduled_core::{CronError, SpecError};

/// Why the scheduler refused a call. A job's own errors are [`JobError`](crate::JobError)s.
pub struct Error(Box<Inner>);

struct Inner {
    kind: ErrorKind,
    message: String,
    source: Option<Box<dyn std::error::Error + Send + Sync>>,
}

/// What kind of [`Error`] it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The scheduler did not start. The message lists every cause.
    Start,
    /// A trigger, an option or a payload is wrong, or names a pool or a task that does not exist.
    Invalid,
    /// No job has that name.
    UnknownJob,
    /// Several annotated jobs end in that name.
    AmbiguousName,
    /// Another job has that name.
    NameTaken,
    /// The call is not allowed for that job.
    Refused,
    /// The pool's queue is full.
    QueueFull,
    /// A closure that was submitted to a pool panicked.
    Panicked,
    /// The scheduler is shutting down, or has.
    ShutDown,
    /// The database failed or did not answer. A change may have been committed all the same.
    Store,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Inner { kind, message: message.into(), source: None }))
    }

    /// Appends the cause to the message, so that a program that prints only the message still shows the reason.
    pub(crate) fn caused_by(mut self, source: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        let source = source.into();
        self.0.message = format!("{}: {source}", self.0.message);
        self.0.source = Some(source);
        self
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub(crate) fn shut_down() -> Self {
        Self::new(ErrorKind::ShutDown, "the scheduler has been shut down")
    }

    /// One error for everything that stops a start.
    pub(crate) fn start(problems: &[String]) -> Self {
        let list: Vec<String> =
            problems.iter().map(|problem| format!("  - {}", problem.replace('\n', "\n    "))).collect();
        Self::new(ErrorKind::Start, format!("the scheduler cannot start:\n{}", list.join("\n")))
    }

    /// What kind of error this is.
    #[must_use]
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

/// The message, since this is what `main` prints when it returns the error.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)?;
        std::error::Error::source(self).map_or(Ok(()), |cause| write!(f, ": {cause}"))
    }
}

impl std::error::Error for Error {
    /// The first cause that the message does not quote already.
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        chain(self.0.source.as_deref()?).find(|cause| !self.0.message.contains(&cause.to_string()))
    }
}

/// An error, and then each of its causes.
pub(crate) fn chain<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> impl Iterator<Item = &'a (dyn std::error::Error + 'static)> {
    // Bounded, since nothing stops an error from naming itself as its source.
    std::iter::successors(Some(error), |error| (*error).source()).take(64)
}

impl From<SpecError> for Error {
    fn from(error: SpecError) -> Self {
        Self::invalid(error.to_string())
    }
}

impl From<CronError> for Error {
    fn from(error: CronError) -> Self {
        SpecError::from(error).into()
    }
}
