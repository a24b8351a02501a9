//! One attempt at a run, shared by its context, the timetable and whoever polls it.

use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Arc, Mutex, Once, OnceLock};

use jiff::tz::TimeZone;
use scheduled_core::rules::Run;
use tokio::sync::Notify;

use super::link::{SchedulerLink, WeakLink};
use super::{Code, JobId, RunId};
use crate::clock::{Now, Tick};
use crate::config::PoolIndex;
use crate::mutex::lock;

/// What a timetable has decided to run.
pub(crate) struct RunPlan {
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
    pub(crate) plan: RunPlan,
    pub(super) scheduler: SchedulerLink,
    pub(crate) started: Now,
    /// Whichever comes first of returning and being stopped decides how the attempt ended.
    outcome: AtomicU8,
    stopped: Notify,
    pub(crate) timeout_reported: Once,
    /// The generated name of an unnamed job, once it has been asked for.
    unnamed: OnceLock<Box<str>>,
    /// Set at first use, so that a run that keeps nothing takes no lock.
    pub(super) kept: OnceLock<Mutex<Option<Box<str>>>>,
}

/// Why an attempt was told to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    Cancelled = 2,
    TimedOut = 3,
}

const UNDECIDED: u8 = 0;
const RETURNED: u8 = 1;

impl Attempt {
    /// Reuses the allocation of an attempt that has `ended`, unless a job still holds its context.
    #[inline(always)]
    #[expect(clippy::inline_always, reason = "otherwise the plan is built on the stack, and copying it stalls")]
    pub(crate) fn of(plan: RunPlan, scheduler: &WeakLink, mut ended: Option<Arc<Self>>, now: Now) -> Arc<Self> {
        let Some(old) = ended.as_mut().and_then(Arc::get_mut) else {
            return Arc::new(Self::new(
                plan,
                scheduler.upgrade().expect("a scheduler lives until it has stopped"),
                now,
            ));
        };
        // No `..`, so that a new field cannot carry over from one run to another unnoticed.
        let Self { plan: old_plan, scheduler: _, started, outcome, stopped: _, timeout_reported, unnamed, kept } = old;
        (*old_plan, *started, *outcome.get_mut()) = (plan, now, UNDECIDED);
        *timeout_reported = Once::new();
        unnamed.take();
        kept.take();
        ended.expect("it has just been filled")
    }

    fn new(plan: RunPlan, scheduler: SchedulerLink, started: Now) -> Self {
        let outcome = AtomicU8::new(UNDECIDED);
        Self {
            plan,
            scheduler,
            started,
            outcome,
            stopped: Notify::new(),
            timeout_reported: Once::new(),
            unnamed: OnceLock::new(),
            kept: OnceLock::new(),
        }
    }

    pub(crate) fn name(&self) -> &str {
        self.plan
            .code
            .label()
            .name
            .as_deref()
            .unwrap_or_else(|| self.unnamed.get_or_init(|| self.plan.id.name().into()))
    }

    #[inline]
    pub(crate) fn run_id(&self) -> RunId {
        RunId { job: self.plan.key, number: self.plan.run.number }
    }

    /// The JSON that the attempt has asked to keep.
    #[inline]
    pub(crate) fn kept(&self) -> Option<Box<str>> {
        lock(self.kept.get()?).clone()
    }

    /// Returns whether the attempt had neither returned nor been stopped before.
    pub(crate) fn stop(&self, reason: Stop) -> bool {
        let is_first = self.decide(reason as u8);
        self.stopped.notify_waiters();
        is_first
    }

    /// Notes that the job's function has ended. Returns why it was stopped, if that came first.
    #[inline]
    pub(crate) fn returned(&self) -> Option<Stop> {
        // Only a timeout has to know that it lost the race, since it would be reported.
        if self.plan.deadline.is_some() && self.decide(RETURNED) { None } else { self.stop_reason() }
    }

    #[inline]
    fn decide(&self, outcome: u8) -> bool {
        self.outcome.compare_exchange(UNDECIDED, outcome, Ordering::AcqRel, Ordering::Acquire).is_ok()
    }

    pub(crate) fn stop_reason(&self) -> Option<Stop> {
        let outcome = self.outcome.load(Ordering::Acquire);
        [Stop::Cancelled, Stop::TimedOut].into_iter().find(|reason| *reason as u8 == outcome)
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
}
