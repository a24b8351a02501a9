//! One attempt, from the call of the job's function to its ending.

use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use scheduled_core::duration;

use super::reporter::text_of;
use super::task::Task;
use super::{Ending, Executor, Timetable, catch, catch_job, guard};
use crate::job::{Attempt, JobLink, Source, Started, Stop};
use crate::{Failure, FailureKind, JobContext, JobError, RunResult};

/// What the job's function gave: its result, or the message of its panic.
type Returned = Result<Result<(), JobError>, String>;

impl<T: Timetable> Executor<T> {
    /// Runs the attempt as far as it goes without waiting. Returns it if it has ended; otherwise it reports by itself, once
    /// the `task` that it may leave has been spawned.
    ///
    /// Most runs are short, and a tokio task for each would cost several times as much as the run.
    #[inline]
    pub(super) fn start(
        self: &Arc<Self>,
        attempt: Arc<Attempt>,
        task: &mut Option<Task<T>>,
    ) -> Option<(Arc<Attempt>, Ending)> {
        if self.simulated.is_some() && attempt.plan.code.function.is_blocking() {
            let executor = self.clone();
            // Paused tokio time waits for its own blocking threads, and for no others.
            self.runtime.spawn_blocking(move || {
                if let Some(ending) = executor.inside(|| executor.run(&attempt, &mut None)) {
                    executor.finish(attempt, ending);
                }
            });
            return None;
        }
        let ending = self.run(&attempt, task)?;
        Some((attempt, ending))
    }

    #[inline]
    fn run(self: &Arc<Self>, attempt: &Arc<Attempt>, task: &mut Option<Task<T>>) -> Option<Ending> {
        let span = tracing::info_span!(
            target: "scheduled",
            parent: None,
            "job",
            job_name = attempt.name(),
            run_id = %attempt.run_id(),
            attempt = attempt.plan.run.attempt,
            scheduled_at = %attempt.plan.run.scheduled_at.timestamp(),
        );
        let entered = span.enter();
        if self.reporter.observes(attempt) && !self.reporter.started(attempt) {
            return Some(Ending::plain(RunResult::Skipped));
        }
        // Anything but a success is handed out through this, so that a success moves no large value about.
        let mut otherwise = None;
        let first_poll = catch_job(attempt, || match attempt.plan.code.function.call(JobContext(attempt.clone())) {
            Started::Returned(Ok(())) => {}
            // Only a task is made to yield when its awaits are always ready, and only then can a timeout stop it.
            future @ Started::Future(_) if attempt.plan.deadline.is_some() => otherwise = Some(future),
            // The task that takes over polls again, with a waker that works.
            Started::Future(mut future) => match future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                Poll::Ready(Ok(())) => {}
                Poll::Ready(failed) => otherwise = Some(Started::Returned(failed)),
                Poll::Pending => otherwise = Some(Started::Future(future)),
            },
            failed @ Started::Returned(_) => otherwise = Some(failed),
        });
        match (first_poll, otherwise) {
            (Ok(()), None) => Some(self.end(attempt, Ok(Ok(())))),
            (Ok(()), Some(Started::Returned(failed))) => Some(self.end(attempt, Ok(failed))),
            (Err(panic), _) => Some(self.end(attempt, Err(panic))),
            (Ok(()), Some(Started::Future(future))) => {
                drop(entered);
                *task = Some(Task::new(self.clone(), attempt.clone(), future, span));
                None
            }
        }
    }

    /// Reports to the handler and the listeners. The run still counts as running, so a handler can pause its job in time.
    #[inline]
    pub(super) fn end(&self, attempt: &Arc<Attempt>, returned: Returned) -> Ending {
        let ending = match (attempt.returned(), returned) {
            (None, Ok(Ok(()))) => Ending::SUCCEEDED,
            (stop, returned) => self.end_badly(attempt, stop, returned),
        };
        if self.reporter.observes(attempt) && !ending.awaits_commit(attempt) {
            let duration = Duration::from_nanos(self.clock.tick().saturating_sub(attempt.started.tick));
            self.reporter.finished(&JobContext(attempt.clone()), ending.result(), duration);
        }
        ending
    }

    #[cold]
    fn end_badly(&self, attempt: &Arc<Attempt>, stop: Option<Stop>, returned: Returned) -> Ending {
        let ending = match stop {
            Some(Stop::Cancelled) => Ending::plain(RunResult::Cancelled),
            Some(Stop::TimedOut) => {
                self.report_timeout(attempt);
                ending_of(&self.timeout(attempt))
            }
            None => {
                let (kind, error) = match returned {
                    Ok(result) => (FailureKind::Error, result.expect_err("a success does not end badly")),
                    Err(panic) => (FailureKind::Panic, panic.into()),
                };
                return self.fail(attempt, self.failure(attempt, kind, error));
            }
        };
        guard("a job's error", || drop(returned));
        ending
    }

    /// A second caller waits for the first, so a sync job that returns meanwhile does not outrun its handler.
    pub(crate) fn report_timeout(&self, attempt: &Arc<Attempt>) {
        attempt.timeout_reported.call_once(|| _ = self.fail(attempt, self.timeout(attempt)));
    }

    fn timeout(&self, attempt: &Arc<Attempt>) -> Failure {
        let limit = attempt.plan.deadline.unwrap_or_default().saturating_sub(attempt.started.tick);
        let error = format!("timed out after {}", duration::format(Duration::from_nanos(limit)));
        self.failure(attempt, FailureKind::Timeout, error.into())
    }

    fn failure(&self, attempt: &Arc<Attempt>, kind: FailureKind, error: JobError) -> Failure {
        let is_permanent = catch(|| error.is_permanent()).unwrap_or(false);
        let is_wanted = || match &attempt.plan.code.label().stored {
            Some(stored) => stored.can_retry(),
            None => self.read(|timetable| timetable.can_retry(attempt)),
        };
        let will_retry = attempt.plan.has_retry && !is_permanent && is_wanted();
        let (job, run) = (attempt.name().to_owned(), Some(JobContext(attempt.clone())));
        Failure { job, link: JobLink::of(attempt), kind, error, will_retry, run }
    }

    fn fail(&self, attempt: &Attempt, failure: Failure) -> Ending {
        if attempt.plan.code.label().source != Source::Submitted {
            self.reporter.report(&failure, &attempt.plan.code);
        }
        let ending = ending_of(&failure);
        guard("a job's error", || drop(failure));
        ending
    }
}

fn ending_of(failure: &Failure) -> Ending {
    Ending::failed(failure.kind, failure.will_retry, text_of(failure))
}
