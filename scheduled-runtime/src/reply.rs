use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::Error;

pub(crate) type BoxFuture<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// The answer to a call on the scheduler: `.await` it, or [`wait`](Self::wait) for it in sync code.
///
/// The call is made when the method returns, not when this is awaited. Dropping a reply does not undo it.
#[must_use = "the call may have been refused; `.await` or `.wait()` its reply"]
pub struct Reply<T>(Answer<Result<T, Error>>);

enum Answer<T> {
    Ready(Option<T>),
    Pending(BoxFuture<T>),
}

impl<T> Reply<T> {
    /// A reply that comes later. The future must need no runtime, since `wait` polls it on any thread.
    pub(crate) fn later(answer: impl Future<Output = Result<T, Error>> + Send + 'static) -> Self {
        Self(Answer::Pending(Box::pin(answer)))
    }

    /// Blocks this thread until the answer is there. For a job in memory it already is.
    ///
    /// In async code, `.await` instead: blocking a current-thread runtime stops the futures that run on it.
    ///
    /// # Errors
    ///
    /// Those of the call that gave this reply.
    #[inline]
    pub fn wait(self) -> Result<T, Error> {
        match self.0 {
            Answer::Ready(Some(answer)) => answer,
            _ => block_on(self),
        }
    }
}

impl<T> From<Result<T, Error>> for Reply<T> {
    #[inline]
    fn from(answer: Result<T, Error>) -> Self {
        Self(Answer::Ready(Some(answer)))
    }
}

// Nothing is ever pinned in place: a pending answer is boxed.
impl<T> Unpin for Reply<T> {}

impl<T> Future for Reply<T> {
    type Output = Result<T, Error>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        match &mut self.0 {
            Answer::Ready(answer) => Poll::Ready(answer.take().expect("a reply was polled after it had answered")),
            Answer::Pending(answer) => answer.as_mut().poll(cx),
        }
    }
}

impl<T> fmt::Debug for Reply<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reply").finish_non_exhaustive()
    }
}

pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    // Inside a tokio task, a spent budget would defer the wake-up until the task yields, which it never does.
    pollster::block_on(tokio::task::coop::unconstrained(future))
}
