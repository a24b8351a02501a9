//! The rest of an async attempt that has to wait, as a tokio task.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use tokio::runtime::Handle;
use tracing::{Instrument, Span};

use super::running::end;
use super::{Attempt, Ending, catch, guard};
use crate::job::BoxFuture;
use crate::{JobError, RunResult};

pub(crate) struct Task {
    future: BoxFuture<Result<(), JobError>>,
    span: Span,
    attempt: Unfinished,
}

impl Task {
    pub(super) fn new(attempt: Arc<Attempt>, future: BoxFuture<Result<(), JobError>>, span: Span) -> Self {
        Self { future, span, attempt: Unfinished(Some(attempt)) }
    }

    /// Several cross to the runtime as one. From outside it, each would wake a thread that then fights for the lock.
    pub(crate) fn spawn_all(mut tasks: Vec<Self>, runtime: &Handle) {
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
            let Some(attempt) = &unfinished.0 else { return };
            let returned = {
                let mut stopped = pin!(attempt.stopped());
                poll_fn(|cx| {
                    // Asked first, so that a job that awaits `cancelled()` gets this one poll to see it.
                    let is_stopped = stopped.as_mut().poll(cx).is_ready();
                    match attempt.scheduler.inside(|| catch(|| future.as_mut().poll(cx))) {
                        Ok(Poll::Ready(result)) => Poll::Ready(Ok(result)),
                        Ok(Poll::Pending) if is_stopped => Poll::Ready(Ok(Ok(()))),
                        Ok(Poll::Pending) => Poll::Pending,
                        Err(panic) => Poll::Ready(Err(panic)),
                    }
                })
                .await
            };
            let ending = attempt.scheduler.inside(|| {
                guard("a job's destructor", || drop(future));
                end(attempt, returned)
            });
            if let Some(attempt) = unfinished.0.take() {
                hand_back(attempt, ending);
            }
        };
        rest.instrument(span)
    }
}

/// Hands the attempt back if its task is dropped with the runtime, so that nobody waits for it for ever.
struct Unfinished(Option<Arc<Attempt>>);

impl Drop for Unfinished {
    fn drop(&mut self) {
        if let Some(attempt) = self.0.take() {
            // Without the runtime no job could finish, and this one belongs in the report of what was cut off.
            attempt.scheduler.shutdown_within(Duration::ZERO);
            hand_back(attempt, Ending::plain(RunResult::Cancelled));
        }
    }
}

/// Ends an attempt from outside a worker's loop.
pub(super) fn hand_back(attempt: Arc<Attempt>, ending: Ending) {
    attempt.scheduler.clone().with_engine(|engine, now| drop(engine.finish(attempt, ending, now)));
}
