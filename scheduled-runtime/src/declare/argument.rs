//! How an expansion gets a function's arguments.

use std::any::type_name;
use std::marker::PhantomData;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use super::{Parameter, ParameterSetup};
use crate::{JobContext, JobError};

/// A parameter's type.
#[derive(Debug)]
pub struct Wanted<P>(PhantomData<P>);

impl<P> Wanted<P> {
    /// The only value.
    pub const NEW: Self = Self(PhantomData);
}

impl<P: Parameter> Wanted<P> {
    /// On `None`, the setup holds the reason.
    pub fn prepare(self, setup: &mut ParameterSetup<'_>) -> Option<Source<P>> {
        P::prepare(setup).map(Source).map_err(|error| setup.refuse(&error)).ok()
    }
}

/// Where the search for `prepare` ends for any other type. Its unmet bound is one error, and its open return type keeps
/// the compiler from repeating that error wherever the argument is used.
pub trait NoParameter<P> {
    /// Never called, since a type that meets the bound has its own `prepare`.
    fn prepare<Unknown>(&self, _: &mut ParameterSetup<'_>) -> Option<Unknown>
    where
        P: Parameter,
    {
        None
    }
}

impl<P> NoParameter<P> for Wanted<P> {}

/// Gives each run its argument.
#[derive(Debug)]
pub struct Source<P: Parameter>(P::Prepared);

impl<P: Parameter> Clone for Source<P> {
    #[inline]
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<P: Parameter> Source<P> {
    /// The argument for an async function.
    #[inline]
    pub fn extract<'run>(
        &'run self,
        cx: &'run JobContext,
    ) -> impl Future<Output = Result<P::Value<'run>, JobError>> + Send {
        P::extract(&self.0, cx)
    }

    /// The argument for a sync function.
    #[inline]
    pub fn extract_at_once<'run>(&'run self, cx: &'run JobContext) -> Result<P::Value<'run>, JobError> {
        match pin!(self.extract(cx)).poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(argument) => argument,
            Poll::Pending => Err(format!("`{}` has to wait; make the function `async`", type_name::<P>()).into()),
        }
    }
}
