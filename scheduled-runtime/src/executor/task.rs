//! The rest of an async attempt that has to wait, as a tokio task.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use tokio::runtime::Handle;
use tracing::{Instrument, Span};

use super::{Ending, Executor, Timetable, catch_job, guard};
use crate::job::Attempt;
use crate::reply::BoxFuture;
use crate::{JobError, RunResult};

pub(super) struct Task<T: Timetable> {
    future: BoxFuture<Result<(), JobError>>,
    span: Span,
    attempt: Unfinished<T>,
}

impl<T: Timetable> Task<T> {
    pub(super) fn new(
        executor: Arc<Executor<T>>,
        attempt: Arc<Attempt>,
        future: BoxFuture<Result<(), JobError>>,
        span: Span,
    ) -> Self {
        Self { future, span, attempt: Unfinished { executor, attempt: Some(attempt) } }
    }

    /// Several are spawned from inside the runtime. From outside, each would wake a thread that then fights for the lock.
    pub(super) fn spawn_all(mut tasks: Vec<Self>, runtime: &Handle) {
        if tasks.len() > 1 {
            runtime.spawn(async {
                for task in tasks {
                    tokio::spawn(task.drive());
                }
            });
        } else if let Some(task) = tasks.pop() {
            runtime.spawn(task.drive());
        }
    }

    fn drive(self) -> impl Future<Output = ()> {
        let Self { mut future, span, attempt: mut unfinished } = self;
        let rest = async move {
            let Unfinished { executor, attempt: slot } = &mut unfinished;
            let Some(attempt) = slot else { return };
            let returned = {
                let mut stopped = pin!(attempt.stopped());
                poll_fn(|cx| {
                    // Asked first, so that a job that awaits `cancelled()` gets this one poll to see it.
                    let is_stopped = stopped.as_mut().poll(cx).is_ready();
                    match executor.inside(|| catch_job(attempt, || future.as_mut().poll(cx))) {
                        Ok(Poll::Ready(result)) => Poll::Ready(Ok(result)),
                        Ok(Poll::Pending) if is_stopped => Poll::Ready(Ok(Ok(()))),
                        Ok(Poll::Pending) => Poll::Pending,
                        Err(panic) => Poll::Ready(Err(panic)),
                    }
                })
                .await
            };
            let ending = executor.inside(|| {
                guard("a job's destructor", || drop(future));
                executor.end(attempt, returned)
            });
            if let Some(attempt) = slot.take() {
                executor.finish(attempt, ending);
            }
        };
        rest.instrument(span)
    }
}

/// Ends the attempt if its task is dropped with the runtime, so that nobody waits for it for ever.
struct Unfinished<T: Timetable> {
    executor: Arc<Executor<T>>,
    attempt: Option<Arc<Attempt>>,
}

impl<T: Timetable> Drop for Unfinished<T> {
    fn drop(&mut self) {
        if let Some(attempt) = self.attempt.take() {
            // Without the runtime no job could finish, and this one belongs in the report of what was cut off.
            self.executor.update(|timetable, now| timetable.shut_down(Duration::ZERO, now));
            self.executor.finish(attempt, Ending::plain(RunResult::Cancelled));
        }
    }
}
