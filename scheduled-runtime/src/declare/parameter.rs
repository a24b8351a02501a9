//! Where an annotated function's arguments come from.

use std::sync::Arc;

use super::ParameterSetup;
use crate::{JobContext, JobError};

/// A type that a `#[scheduled]` or `#[task]` function can take as a parameter.
///
/// State, [`JobContext`] and a task's payload come through it, and so can a type of your own.
///
/// ```standalone_crate
/// use scheduled_runtime::{JobContext, JobError, Parameter, ParameterSetup, scheduled};
/// use std::sync::Arc;
/// use tokio::sync::{OwnedSemaphorePermit, Semaphore};
///
/// /// Leave to call the partner's API, held for one run.
/// struct Permit(OwnedSemaphorePermit);
///
/// impl Parameter for Permit {
///     type Prepared = Arc<Semaphore>;
///     type Value<'run> = Self;
///
///     fn prepare(setup: &mut ParameterSetup<'_>) -> Result<Arc<Semaphore>, JobError> {
///         if !setup.is_async() {
///             return Err("a `Permit` is awaited; make the function `async`".into());
///         }
///         setup.state()
///     }
///
///     async fn extract(permits: &Arc<Semaphore>, _: &JobContext) -> Result<Self, JobError> {
///         Ok(Self(permits.clone().acquire_owned().await?))
///     }
/// }
///
/// #[scheduled(fixed_delay = "1m")]
/// async fn fetch_prices(_permit: Permit) {}
/// ```
#[diagnostic::on_unimplemented(
    message = "a job cannot take `{Self}` as a parameter",
    label = "the scheduler has no such value to give",
    note = "take `JobContext`, or `&T` or `Arc<T>` for a value given to the builder's `.state(..)`",
    note = "runs share their state, so keep what changes in a `Mutex` or an atomic"
)]
pub trait Parameter {
    /// What is looked up ahead of the runs. It is cloned for each run of an async function.
    type Prepared: Clone + Send + Sync + 'static;

    /// `Self`, with any lifetime in it set to that of the run.
    type Value<'run>: Send;

    /// Called for each function that takes this parameter, before any job runs. For a task it is called again with each
    /// job that names it.
    ///
    /// # Errors
    ///
    /// An error fails `start()`, which reports it with the function's name, file and line.
    fn prepare(setup: &mut ParameterSetup<'_>) -> Result<Self::Prepared, JobError>;

    /// Makes the argument for one attempt. Its time counts towards the run's timeout.
    ///
    /// For a sync function the future must be ready at once: if it may wait, refuse those in `prepare`.
    ///
    /// # Errors
    ///
    /// An error fails the attempt, and the function is not called.
    fn extract<'run>(
        prepared: &'run Self::Prepared,
        cx: &'run JobContext,
    ) -> impl Future<Output = Result<Self::Value<'run>, JobError>> + Send;
}

#[diagnostic::do_not_recommend]
impl Parameter for JobContext {
    type Prepared = ();
    type Value<'run> = Self;

    fn prepare(_: &mut ParameterSetup<'_>) -> Result<(), JobError> {
        Ok(())
    }

    #[inline]
    async fn extract((): &(), cx: &Self) -> Result<Self, JobError> {
        Ok(cx.clone())
    }
}

#[diagnostic::do_not_recommend]
impl<T: ?Sized + Send + Sync + 'static> Parameter for &T {
    type Prepared = Arc<T>;
    type Value<'run> = &'run T;

    fn prepare(setup: &mut ParameterSetup<'_>) -> Result<Arc<T>, JobError> {
        setup.state()
    }

    async fn extract<'run>(state: &'run Arc<T>, _: &'run JobContext) -> Result<&'run T, JobError> {
        Ok(state)
    }
}

#[diagnostic::do_not_recommend]
impl<T: ?Sized + Send + Sync + 'static> Parameter for Arc<T> {
    type Prepared = Self;
    type Value<'run> = Self;

    fn prepare(setup: &mut ParameterSetup<'_>) -> Result<Self, JobError> {
        setup.state()
    }

    async fn extract(state: &Self, _: &JobContext) -> Result<Self, JobError> {
        Ok(Self::clone(state))
    }
}
