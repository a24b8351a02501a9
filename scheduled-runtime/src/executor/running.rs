//! One attempt, from the call of the job's function to its ending.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use scheduled_core::duration;
use tracing::Span;

use super::reporter::text_of;
use super::{Ending, Executor, Timetable, catch, catch_job, guard};
use crate::job::{Attempt, JobLink, Source, Started, Stop};
use crate::reply::BoxFuture;
use crate::{Failure, FailureKind, JobContext, JobError, RunResult};

/// What the job's function gave: its result, or the message of its panic.
type Returned = Result<Result<(), JobError>, String>;

impl<T: Timetable> Executor<T> {
    /// Runs a sync job, and returns its attempt. Under a simulated clock, another thread runs it and ends it.
    #[inline]
    pub(super) fn start_blocking(self: &Arc<Self>, attempt: Arc<Attempt>) -> Option<(Arc<Attempt>, Ending)> {
        if self.simulated.is_some() {
            let executor = self.clone();
            // Paused tokio time waits for its own blocking threads, and for no others.
            self.runtime.spawn_blocking(move || {
                let ending = executor.run_blocking(&attempt);
                executor.finish(attempt, ending);
            });
            return None;
        }
        let ending = self.run_blocking(&attempt);
        Some((attempt, ending))
    }

    #[inline]
    fn run_blocking(&self, attempt: &Arc<Attempt>) -> Ending {
        let _span = span_of(attempt).entered();
        self.inside(|| self.call_job(attempt)).break_value().expect("a sync job gives no future")
    }

    /// Calls the job's function. Gives the future to poll, unless the attempt has ended already.
    #[inline]
    pub(super) fn call_job(&self, attempt: &Arc<Attempt>) -> ControlFlow<Ending, BoxFuture<Result<(), JobError>>> {
        if self.reporter.observes(attempt) && !self.reporter.started(attempt) {
            return ControlFlow::Break(Ending::plain(RunResult::Skipped));
        }
        let function = &attempt.plan.code.function;
        // It may have been stopped while it waited for one of the runtime's threads.
        if attempt.stop_reason().is_some() && !function.is_blocking() {
            return ControlFlow::Break(self.end(attempt, Ok(Ok(()))));
        }
        match catch_job(attempt, || function.call(JobContext(attempt.clone()))) {
            Ok(Started::Future(future)) => ControlFlow::Continue(future),
            Ok(Started::Returned(result)) => ControlFlow::Break(self.end(attempt, Ok(result))),
            Err(panic) => ControlFlow::Break(self.end(attempt, Err(panic))),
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

    /// A second caller waits for the first, so a job that ends meanwhile does not outrun its handler.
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

#[inline]
pub(super) fn span_of(attempt: &Attempt) -> Span {
    tracing::info_span!(
        target: "scheduled",
        parent: None,
        "job",
        job_name = attempt.name(),
        run_id = %attempt.run_id(),
        attempt = attempt.plan.run.attempt,
        scheduled_at = %attempt.plan.run.scheduled_at.timestamp(),
    )
}

fn ending_of(failure: &Failure) -> Ending {
    Ending::failed(failure.kind, failure.will_retry, text_of(failure))
}
