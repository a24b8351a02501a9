use std::error::Error;
use std::fmt;

use crate::error::chain;

type BoxError = Box<dyn Error + Send + Sync>;

/// What a job fails with. Any error, `anyhow::Error` or text converts into it, so `?` works.
///
/// ```
/// use scheduled_runtime::JobError;
///
/// fn charge(amount: &str) -> Result<(), JobError> {
///     let cents: u32 = amount.parse().map_err(JobError::permanent)?; // a retry would fail in the same way
///     if cents > 100_000 {
///         return Err("the bank is busy".into());
///     }
///     Ok(())
/// }
/// assert!(charge("ten").unwrap_err().is_permanent());
/// assert!(!charge("200000").unwrap_err().is_permanent());
/// ```
pub struct JobError {
    error: BoxError,
    permanent: bool,
}

impl JobError {
    /// An error that is not worth retrying, whatever the job's `retries` is.
    pub fn permanent(error: impl Into<BoxError>) -> Self {
        Self { error: error.into(), permanent: true }
    }

    /// For an error that cannot be shared between threads.
    pub(crate) fn copy_of(error: &(dyn Error + 'static)) -> Self {
        Self { error: chain_text(error).into(), permanent: chain(error).any(<dyn Error>::is::<Mark>) }
    }

    /// Whether this was made by [`permanent`](Self::permanent), or a [`Permanent`] is among its causes.
    #[must_use]
    pub fn is_permanent(&self) -> bool {
        self.permanent || chain(self.as_error()).any(<dyn Error>::is::<Mark>)
    }

    /// The error that the job returned.
    #[must_use]
    pub fn as_error(&self) -> &(dyn Error + Send + Sync + 'static) {
        &*self.error
    }
}

impl<E: Into<BoxError>> From<E> for JobError {
    fn from(error: E) -> Self {
        Self { error: error.into(), permanent: false }
    }
}

/// The error and its causes, on one line.
impl fmt::Display for JobError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&chain_text(self.as_error()))
    }
}

impl fmt::Debug for JobError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

/// Marks an error as not worth retrying, in a job that returns `anyhow::Error` or another type of its own.
///
/// ```
/// use scheduled_runtime::{JobError, Permanent};
///
/// let declined = anyhow::Error::new(Permanent::new("the card was declined")).context("cannot bill");
/// assert!(JobError::from(declined).is_permanent());
/// ```
#[derive(Debug)]
pub struct Permanent(Mark);

/// A link of its own in the chain of causes, because `anyhow` hides the type of the outermost error.
#[derive(Debug)]
struct Mark(BoxError);

impl Permanent {
    /// Marks `error`.
    pub fn new(error: impl Into<BoxError>) -> Self {
        Self(Mark(error.into()))
    }
}

impl fmt::Display for Permanent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.0.fmt(f)
    }
}

impl Error for Permanent {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&self.0)
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("not worth retrying")
    }
}

impl Error for Mark {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.source()
    }
}

/// An error and its causes. Many errors repeat their cause in their own message, so that is left out.
fn chain_text(error: &(dyn Error + 'static)) -> String {
    let causes = chain(error).skip(1).filter(|cause| !cause.is::<Mark>()).map(ToString::to_string);
    causes.fold(error.to_string(), |text, cause| if text.ends_with(&cause) { text } else { format!("{text}: {cause}") })
}
