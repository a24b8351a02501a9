//! One attempt, from the call of the job's function to its ending.

use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use super::task::hand_back;
use super::{Attempt, Ending, Stop, Task, catch, guard};
use crate::job::Started;
use crate::{FailureKind, JobContext, JobError, RunResult};

/// What the job's function gave: its result, or the message of its panic.
type Returned = Result<Result<(), JobError>, String>;

/// Runs the attempt as far as it goes without waiting. Returns it if it has ended; otherwise it reports by itself, once
/// the `task` that it may leave has been spawned.
///
/// Most runs are short, and a tokio task for each would cost several times as much as the run.
#[inline]
pub(super) fn start(attempt: Arc<Attempt>, task: &mut Option<Task>) -> Option<(Arc<Attempt>, Ending)> {
    let executor = &attempt.scheduler.0.executor;
    if executor.simulated.is_some() && attempt.code.function.is_blocking() {
        // Paused tokio time waits for its own blocking threads, and for no others.
        executor.runtime.clone().spawn_blocking(move || {
            if let Some(ending) = attempt.scheduler.inside(|| run(&attempt, &mut None)) {
                hand_back(attempt, ending);
            }
        });
        return None;
    }
    let ending = run(&attempt, task)?;
    Some((attempt, ending))
}

#[inline]
fn run(attempt: &Arc<Attempt>, task: &mut Option<Task>) -> Option<Ending> {
    let span = tracing::info_span!(
        target: "scheduled",
        parent: None,
        "job",
        name = attempt.name(),
        run_id = %attempt.run_id(),
        attempt = attempt.run.attempt,
        scheduled_at = %attempt.run.scheduled_at.timestamp(),
    );
    let entered = span.enter();
    if attempt.is_observed() && !attempt.announce_start() {
        return Some(Ending::plain(RunResult::Skipped));
    }
    // Anything but a success is handed out through this, so that a success moves no large value about.
    let mut otherwise = None;
    let first_poll = catch(|| match attempt.code.function.call(JobContext(attempt.clone())) {
        Started::Returned(Ok(())) => {}
        // Only a task is made to yield when its awaits are always ready, and only then can a timeout stop it.
        future @ Started::Future(_) if attempt.deadline.is_some() => otherwise = Some(future),
        // The task that takes over polls again, with a waker that works.
        Started::Future(mut future) => match future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(Ok(())) => {}
            Poll::Ready(failed) => otherwise = Some(Started::Returned(failed)),
            Poll::Pending => otherwise = Some(Started::Future(future)),
        },
        failed @ Started::Returned(_) => otherwise = Some(failed),
    });
    match (first_poll, otherwise) {
        (Ok(()), None) => Some(end(attempt, Ok(Ok(())))),
        (Ok(()), Some(Started::Returned(failed))) => Some(end(attempt, Ok(failed))),
        (Err(panic), _) => Some(end(attempt, Err(panic))),
        (Ok(()), Some(Started::Future(future))) => {
            drop(entered);
            *task = Some(Task::new(attempt.clone(), future, span));
            None
        }
    }
}

/// Tells the handler and the listeners. The run still counts as running, so a handler can pause its job in time.
#[inline]
pub(super) fn end(attempt: &Arc<Attempt>, returned: Returned) -> Ending {
    let ending = match (attempt.returned(), returned) {
        (None, Ok(Ok(()))) => Ending::SUCCEEDED,
        (stop, returned) => end_badly(attempt, stop, returned),
    };
    if attempt.is_observed() {
        attempt.announce_end(ending.result());
    }
    ending
}

#[cold]
fn end_badly(attempt: &Arc<Attempt>, stop: Option<Stop>, returned: Returned) -> Ending {
    let ending = match stop {
        Some(Stop::Cancelled) => Ending::plain(RunResult::Cancelled),
        Some(Stop::TimedOut) => {
            attempt.report_timeout();
            attempt.timeout().ending()
        }
        None => {
            let (kind, error) = match returned {
                Ok(result) => (FailureKind::Error, result.expect_err("a success does not end badly")),
                Err(panic) => (FailureKind::Panic, panic.into()),
            };
            return attempt.fail(attempt.failure(kind, error));
        }
    };
    guard("a job's error", || drop(returned));
    ending
}
