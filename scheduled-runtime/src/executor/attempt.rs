//! One attempt at a run, shared by its context, the engine and whoever polls it.

use std::ops::Deref;
use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Arc, Once, OnceLock};

use jiff::tz::TimeZone;
use scheduled_core::rules::{Outcome, Run};
use tokio::sync::Notify;

use crate::clock::Tick;
use crate::engine::{JobId, Now, PoolIndex};
use crate::job::Code;
use crate::{FailureKind, JobHandle, RunId, RunRecord, RunResult, Scheduler};

/// What the engine has decided to run.
pub(crate) struct Order {
    pub(crate) code: Arc<Code>,
    pub(crate) id: JobId,
    /// The first half of its run id.
    pub(crate) key: u64,
    pub(crate) run: Run,
    /// `None` for the scheduler's.
    pub(crate) zone: Option<TimeZone>,
    pub(crate) pool: PoolIndex,
    pub(crate) deadline: Option<Tick>,
    /// Whether a failure would be retried.
    pub(crate) has_retry: bool,
}

pub(crate) struct Attempt {
    order: Order,
    pub(crate) scheduler: Scheduler,
    pub(crate) started: Now,
    /// Whichever comes first of returning and being stopped decides how the attempt ended.
    verdict: AtomicU8,
    stopped: Notify,
    pub(super) timeout_reported: Once,
    unnamed: OnceLock<Box<str>>,
    #[cfg(feature = "tasks")]
    pub(crate) keeping: crate::job::Keeping,
}

/// Why an attempt was told to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    Cancelled = 2,
    TimedOut = 3,
}

const UNDECIDED: u8 = 0;
const RETURNED: u8 = 1;

/// How an attempt ended. It is `None` for a success, so that it is passed in a register.
pub(crate) struct Ending(Option<Box<Mishap>>);

struct Mishap {
    result: RunResult,
    retryable: bool,
    error: Option<Arc<str>>,
}

/// What a guest's host is told.
pub(crate) struct Report {
    #[cfg(feature = "store")]
    pub(crate) outcome: Outcome,
    pub(crate) record: RunRecord,
    /// The value that the attempt has kept, if it succeeded.
    #[cfg(feature = "store")]
    pub(crate) kept: Option<Box<str>>,
}

impl Attempt {
    /// Uses the allocation of one that has `ended`, unless a job has kept its context.
    #[inline(always)]
    #[expect(clippy::inline_always, reason = "otherwise the order is built on the stack, and copying it stalls")]
    pub(crate) fn of(order: Order, scheduler: &Scheduler, mut ended: Option<Arc<Self>>, now: Now) -> Arc<Self> {
        let Some(old) = ended.as_mut().and_then(Arc::get_mut) else {
            return Arc::new(Self::new(order, scheduler.clone(), now));
        };
        // No `..`, so that a new field cannot carry over from one run to another unnoticed.
        let Self {
            order: old_order,
            scheduler: _,
            started,
            verdict,
            stopped: _,
            timeout_reported,
            unnamed,
            #[cfg(feature = "tasks")]
            keeping,
        } = old;
        (*old_order, *started, *verdict.get_mut()) = (order, now, UNDECIDED);
        *timeout_reported = Once::new();
        unnamed.take();
        #[cfg(feature = "tasks")]
        std::mem::take(keeping);
        ended.expect("it has just been filled")
    }

    fn new(order: Order, scheduler: Scheduler, started: Now) -> Self {
        let verdict = AtomicU8::new(UNDECIDED);
        Self {
            order,
            scheduler,
            started,
            verdict,
            stopped: Notify::new(),
            timeout_reported: Once::new(),
            unnamed: OnceLock::new(),
            #[cfg(feature = "tasks")]
            keeping: crate::job::Keeping::default(),
        }
    }

    pub(crate) fn name(&self) -> &str {
        self.code.label().name.as_deref().unwrap_or_else(|| self.unnamed.get_or_init(|| self.id.name().into()))
    }

    #[inline]
    pub(crate) fn run_id(&self) -> RunId {
        RunId { job: self.key, number: self.run.number }
    }

    pub(crate) fn handle(&self) -> JobHandle {
        self.scheduler.handle_of(self.id, &self.code)
    }

    /// Returns whether the attempt had neither returned nor been stopped before.
    pub(crate) fn stop(&self, reason: Stop) -> bool {
        let is_first = self.decide(reason as u8);
        self.stopped.notify_waiters();
        is_first
    }

    /// Notes that the job's function has ended. Returns why it was stopped, if that came first.
    #[inline]
    pub(super) fn returned(&self) -> Option<Stop> {
        // Only a timeout has to know that it lost the race, since it would be reported.
        if self.deadline.is_some() && self.decide(RETURNED) { None } else { self.stop_reason() }
    }

    #[inline]
    fn decide(&self, verdict: u8) -> bool {
        self.verdict.compare_exchange(UNDECIDED, verdict, Ordering::AcqRel, Ordering::Acquire).is_ok()
    }

    pub(crate) fn stop_reason(&self) -> Option<Stop> {
        let verdict = self.verdict.load(Ordering::Acquire);
        [Stop::Cancelled, Stop::TimedOut].into_iter().find(|reason| *reason as u8 == verdict)
    }

    pub(crate) async fn stopped(&self) {
        loop {
            // Made before the check, so that a stop in between is not missed.
            let notified = self.stopped.notified();
            if self.stop_reason().is_some() {
                return;
            }
            notified.await;
        }
    }

    #[inline]
    pub(crate) fn record(&self, ending: Ending, now: Now) -> RunRecord {
        RunRecord {
            id: self.run_id(),
            scheduled_at: self.run.scheduled_at,
            started_at: self.started.wall,
            nanos: now.tick.saturating_sub(self.started.tick),
            attempt: self.run.attempt,
            result: ending.result(),
            error: ending.0.and_then(|mishap| mishap.error),
            #[cfg(feature = "store")]
            node: None,
        }
    }
}

impl Deref for Attempt {
    type Target = Order;

    #[inline]
    fn deref(&self) -> &Order {
        &self.order
    }
}

impl Ending {
    pub(super) const SUCCEEDED: Self = Self(None);

    pub(super) fn plain(result: RunResult) -> Self {
        Self(Some(Box::new(Mishap { result, retryable: false, error: None })))
    }

    pub(super) fn failed(kind: FailureKind, retryable: bool, error: Arc<str>) -> Self {
        Self(Some(Box::new(Mishap { result: RunResult::Failed(kind), retryable, error: Some(error) })))
    }

    #[inline]
    pub(crate) fn result(&self) -> RunResult {
        self.0.as_ref().map_or(RunResult::Succeeded, |mishap| mishap.result)
    }

    #[inline]
    pub(crate) fn has_error(&self) -> bool {
        matches!(self.result(), RunResult::Failed(_))
    }

    #[inline]
    pub(crate) fn outcome(&self) -> Outcome {
        let Some(mishap) = &self.0 else { return Outcome::Succeeded };
        match mishap.result {
            RunResult::Succeeded => Outcome::Succeeded,
            RunResult::Failed(_) => Outcome::Failed { retryable: mishap.retryable },
            RunResult::Cancelled | RunResult::CutOff => Outcome::Cancelled,
            RunResult::Skipped => Outcome::Vetoed,
        }
    }
}
