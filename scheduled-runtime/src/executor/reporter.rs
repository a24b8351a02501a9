//! Passes what happens to jobs on to the error handler, the listeners, the log and the metrics.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use scheduled_core::rules::{Answer, Question};

use super::{catch, guard};
use crate::job::{Attempt, Code, Handler, JobId, Source, WeakLink};
use crate::log::{RateLimit, must_see};
use crate::{Clock, Failure, FailureKind, JobContext, JobEvent, RunResult};

/// How much of an error's text is kept.
const ERROR_BYTES: usize = 4096;

type Listener = dyn Fn(&JobEvent<'_>) + Send + Sync;
type Predicate = dyn Fn(&JobContext) -> bool + Send + Sync;

/// The user's code that watches runs.
#[derive(Default)]
pub(crate) struct Observers {
    pub(crate) handler: Option<Box<Handler>>,
    pub(crate) listeners: Vec<Box<Listener>>,
    pub(crate) skip_if: Vec<Box<Predicate>>,
}

/// Occurrences that a job has dropped.
pub(crate) struct Drops {
    pub(crate) job: String,
    /// Whether they were late, rather than overlapping.
    pub(crate) is_missed: bool,
    pub(crate) count: u64,
    /// The job's count so far, if it is time to log it.
    pub(crate) logged_total: Option<u64>,
}

pub(crate) struct Reporter {
    observers: Observers,
    clock: Clock,
    warnings: RateLimit,
    pub(crate) link: WeakLink,
}

impl Reporter {
    pub(crate) fn new(observers: Observers, clock: Clock, link: WeakLink) -> Self {
        Self { observers, clock, warnings: RateLimit::default(), link }
    }

    #[cfg_attr(not(feature = "metrics"), expect(unused_variables))]
    pub(crate) fn emit(&self, event: &JobEvent<'_>, code: &Code) {
        #[cfg(feature = "metrics")]
        guard("the metrics recorder", || super::meters::record(event, code));
        for listener in &self.observers.listeners {
            guard("a listener", || listener(event));
        }
    }

    /// Starts a series' counters at 0. One that first appeared at 1 would show no increase.
    #[cfg_attr(not(feature = "metrics"), expect(unused_variables))]
    #[expect(clippy::unused_self, reason = "all reporting goes through the reporter")]
    pub(crate) fn register_series(&self, series: &str) {
        #[cfg(feature = "metrics")]
        guard("the metrics recorder", || super::meters::register(series));
    }

    /// Sets the job's last-success gauge from the store, so that it is there right after a restart.
    #[cfg_attr(not(feature = "metrics"), expect(unused_variables))]
    #[expect(clippy::unused_self, reason = "all reporting goes through the reporter")]
    pub(crate) fn restore_last_success(&self, code: &Code, at: Timestamp) {
        #[cfg(feature = "metrics")]
        guard("the metrics recorder", || super::meters::set_last_success(code, at));
    }

    /// For warnings that one cause, such as a suspend, can give for every job at once.
    pub(crate) fn warn_limited(&self, job: &str, what: std::fmt::Arguments<'_>) {
        match self.warnings.take(self.clock.tick()) {
            Some(0) => {
                must_see!(WARN, job = job, "job {job:?} {what}; further such warnings are left out for a minute");
            }
            Some(_) => must_see!(WARN, job = job, "job {job:?} {what}"),
            None => {}
        }
    }

    pub(crate) fn report_drops(&self, drops: &Drops, code: &Code) {
        let Drops { ref job, is_missed, count, logged_total } = *drops;
        match logged_total {
            Some(total) if is_missed => {
                self.warn_limited(job, format_args!("missed {count} late occurrence(s), {total} so far"));
            }
            Some(total) if tracing::event_enabled!(target: "scheduled", tracing::Level::WARN) => {
                self.warn_limited(job, format_args!("skipped {count} occurrence(s), {total} so far"));
            }
            _ => {}
        }
        self.emit(&if is_missed { JobEvent::Missed { job, count } } else { JobEvent::Skipped { job, count } }, code);
    }

    /// Calls a custom trigger. Also returns the text of its failure, which has been reported.
    pub(crate) fn ask(&self, question: &Question, id: JobId, code: &Code) -> (Answer, Option<Arc<str>>) {
        let (answer, fault) = match catch(|| question.ask()) {
            Ok(answer) => {
                let fault = answer.fault().map(str::to_owned);
                (answer, fault)
            }
            Err(panic) => (question.unanswered(), Some(format!("the trigger {panic}"))),
        };
        (answer, fault.and_then(|fault| self.report_outside_run(id, code, FailureKind::Trigger, fault, false)))
    }

    /// Reports a failure that is not that of an attempt in this process. Returns its text.
    pub(crate) fn report_outside_run(
        &self,
        id: JobId,
        code: &Code,
        kind: FailureKind,
        error: String,
        will_retry: bool,
    ) -> Option<Arc<str>> {
        let (job, link) = (code.label().name_or(id), self.link.upgrade()?.job(id, code));
        let failure = Failure { job, link, kind, error: error.into(), will_retry, run: None };
        self.report(&failure, code);
        Some(text_of(&failure))
    }

    pub(super) fn report(&self, failure: &Failure, code: &Code) {
        let handler = code.label().on_error.as_deref().or(self.observers.handler.as_deref());
        // A handler that panics must not swallow the failure.
        if handler.and_then(|handler| guard("the error handler", || handler(failure))).is_none() {
            let (job, text) = (failure.job(), text_of(failure));
            if failure.will_retry {
                must_see!(WARN, job = job, "job {job:?} failed, and will be retried: {text}");
            } else {
                must_see!(ERROR, job = job, "job {job:?} failed: {text}");
            }
        }
        self.emit(&JobEvent::Failed(failure), code);
    }

    /// Whether anyone hears of the attempt's start and end.
    #[inline]
    pub(super) fn observes(&self, attempt: &Attempt) -> bool {
        let Observers { listeners, skip_if, .. } = &self.observers;
        let is_watched = cfg!(feature = "metrics") || !listeners.is_empty() || !skip_if.is_empty();
        is_watched && attempt.plan.code.label().source != Source::Submitted
    }

    /// Returns `false` if the run is to be skipped. A predicate that panics skips nothing.
    pub(super) fn started(&self, attempt: &Arc<Attempt>) -> bool {
        let cx = JobContext(attempt.clone());
        let mut predicates = self.observers.skip_if.iter().filter(|_| cx.attempt() == 1);
        if predicates.any(|skip| guard("a `skip_if` predicate", || skip(&cx)) == Some(true)) {
            return false;
        }
        self.emit(&JobEvent::Started(&cx), &attempt.plan.code);
        true
    }

    pub(crate) fn finished(&self, run: &JobContext, result: RunResult, duration: Duration) {
        self.emit(&JobEvent::Finished { run, result, duration }, &run.0.plan.code);
    }
}

/// The failure's text, as it is logged and kept.
pub(super) fn text_of(failure: &Failure) -> Arc<str> {
    let text = catch(|| failure.to_string()).unwrap_or_else(|panic| format!("an error whose message {panic}"));
    text[..text.floor_char_boundary(ERROR_BYTES)].into()
}
