//! The tokio tasks that run async jobs.
//!
//! A task for each run would cost several times as much as a short run, so one runner polls quick jobs in turn. A job
//! that has to wait keeps its runner, and another is spawned for the rest. So is one if the runners are blocked or slow.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::ops::ControlFlow;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use tokio::task::coop::has_budget_remaining;

use super::running::span_of;
use super::threads::{QUICK_PACE, STALL};
use super::{Ending, Executor, Timetable, catch_job, guard};
use crate::RunResult;
use crate::clock::{Now, Tick};
use crate::job::Attempt;

/// The async attempts that have their slot in a pool, and wait for a runner.
#[derive(Default)]
pub(super) struct RunQueue {
    attempts: VecDeque<Arc<Attempt>>,
    /// Whether the queue has filled, or lost a runner, since the last one was spawned.
    wants_runner: bool,
    /// Runners that have been spawned or have yielded, and wait for a thread. Another would only queue behind them.
    waiting_runners: usize,
    /// How many attempts runners have taken since `counted_since`.
    taken: usize,
    counted_since: Tick,
    /// How many attempts runners have ever taken, and how many runners have left because the jobs were quick.
    totals: Totals,
}

#[derive(Clone, Copy, Default)]
struct Totals {
    taken: usize,
    left: usize,
}

/// A runner's time on a thread, until it yields.
struct Turn {
    since: Tick,
    totals_before: Totals,
    taken: usize,
}

impl Turn {
    /// Whether the jobs were quick, and another runner took some too. Two of them mostly wait for each other's lock.
    fn was_needless(&self, totals: Totals) -> bool {
        let has_company = totals.taken - self.totals_before.taken > self.taken;
        self.taken >= QUICK_PACE / 4 && has_company && totals.left == self.totals_before.left
    }
}

impl RunQueue {
    #[inline]
    pub(super) fn push(&mut self, attempt: Arc<Attempt>, now: Now) {
        if self.attempts.is_empty() {
            (self.wants_runner, self.taken, self.counted_since) = (true, 0, now.tick);
        }
        self.attempts.push_back(attempt);
    }

    /// When [`needs_runner`](Self::needs_runner) must next be asked.
    #[inline]
    pub(super) fn next_check(&self) -> Option<Tick> {
        (!self.attempts.is_empty() && self.waiting_runners == 0).then_some(self.counted_since + STALL)
    }

    /// Whether [`needs_runner`](Self::needs_runner) is sure to be true.
    #[inline]
    pub(super) fn lacks_runner(&self) -> bool {
        self.wants_runner && self.waiting_runners == 0
    }

    /// Whether the caller must spawn a runner, once it has let go of the lock.
    #[inline]
    pub(super) fn needs_runner(&mut self, now: Now) -> bool {
        let Some(check) = self.next_check() else { return false };
        if !self.wants_runner && now.tick < check {
            return false;
        }
        let is_needed = std::mem::take(&mut self.wants_runner) || self.taken < QUICK_PACE;
        (self.taken, self.counted_since) = (0, now.tick);
        self.waiting_runners += usize::from(is_needed);
        is_needed
    }

    #[inline]
    fn pop(&mut self) -> Option<Arc<Attempt>> {
        (self.wants_runner, self.taken) = (false, self.taken + 1);
        self.totals.taken += 1;
        self.attempts.pop_front()
    }
}

pub(super) struct Runner<T: Timetable> {
    executor: Arc<Executor<T>>,
    attempt: Option<Arc<Attempt>>,
    /// `None` while it is among the queue's `waiting_runners`.
    turn: Option<Turn>,
    is_done: bool,
}

enum Next {
    Run,
    /// Ask again. Deferred calls came first, and an attempt must not wait behind those.
    Again,
    Yield,
    Exit,
}

impl<T: Timetable> Runner<T> {
    pub(super) fn spawn(executor: &Arc<Executor<T>>) {
        let runner = Self { executor: executor.clone(), attempt: None, turn: None, is_done: false };
        executor.runtime.spawn(runner.run());
    }

    async fn run(mut self) {
        let mut ending = None;
        loop {
            match self.next(ending.take()) {
                Next::Run => {
                    let attempt = self.attempt.as_ref().expect("an attempt has just been taken");
                    ending = Some(drive(&self.executor, attempt).await);
                }
                Next::Again => {}
                Next::Yield => requeue().await,
                Next::Exit => break,
            }
        }
        self.is_done = true;
    }

    /// Ends its last attempt and takes the next, under one lock.
    #[inline]
    fn next(&mut self, ending: Option<Ending>) -> Next {
        let Self { executor, attempt, turn: own_turn, .. } = self;
        executor.update_locked(|locked, now| {
            let turn = own_turn.get_or_insert_with(|| {
                locked.run_queue.waiting_runners -= 1;
                Turn { since: now.tick, totals_before: locked.run_queue.totals, taken: 0 }
            });
            let earlier_calls = locked.timetable.deferred().len();
            let ended = attempt.take().zip(ending);
            let reusable = ended.and_then(|(attempt, ending)| locked.timetable.finish(attempt, ending, now));
            // Filling the slot that has come free spares a worker thread the wake-up.
            if let Some(next) = locked.timetable.next_run(&executor.reporter.link, reusable, now) {
                locked.enqueue(next, now);
            }
            if locked.run_queue.attempts.is_empty() {
                Next::Exit
            } else if locked.timetable.deferred().len() > earlier_calls {
                Next::Again
            } else if now.tick <= turn.since + STALL && has_budget_remaining() {
                turn.taken += 1;
                *attempt = locked.run_queue.pop();
                Next::Run
            } else if turn.was_needless(locked.run_queue.totals) {
                locked.run_queue.totals.left += 1;
                Next::Exit
            } else {
                *own_turn = None;
                locked.run_queue.waiting_runners += 1;
                Next::Yield
            }
        })
    }
}

/// A runner is dropped early only with its runtime. Its attempts are ended, so that nobody waits for them for ever.
impl<T: Timetable> Drop for Runner<T> {
    fn drop(&mut self) {
        if self.is_done {
            return;
        }
        // This comes first, since those attempts belong in the report of what was cut off.
        self.executor.stop_with_runtime();
        let queued = std::mem::take(&mut self.executor.lock().run_queue.attempts);
        for attempt in self.attempt.take().into_iter().chain(queued) {
            self.executor.finish(attempt, Ending::plain(RunResult::Cancelled));
        }
    }
}

/// Polls an attempt until it returns or is stopped.
async fn drive<T: Timetable>(executor: &Arc<Executor<T>>, attempt: &Arc<Attempt>) -> Ending {
    // Entered by hand, since `instrument` would copy this whole future for each run.
    let span = span_of(attempt);
    let mut future = match span.in_scope(|| executor.inside(|| executor.call_job(attempt))) {
        ControlFlow::Continue(future) => future,
        ControlFlow::Break(ending) => return ending,
    };
    let (mut stopped, mut has_waited) = (pin!(attempt.stopped()), false);
    let returned = poll_fn(|cx| {
        let _span = span.enter();
        // Read first, so that a job that awaits `cancelled()` gets this one poll to see it.
        let is_stopped = attempt.stop_reason().is_some();
        match executor.inside(|| catch_job(attempt, || future.as_mut().poll(cx))) {
            Ok(Poll::Ready(result)) => return Poll::Ready(Ok(result)),
            Ok(Poll::Pending) if is_stopped => return Poll::Ready(Ok(Ok(()))),
            Err(panic) => return Poll::Ready(Err(panic)),
            Ok(Poll::Pending) => {}
        }
        if stopped.as_mut().poll(cx).is_ready() {
            cx.waker().wake_by_ref();
        }
        if !std::mem::replace(&mut has_waited, true) {
            hand_on(executor);
        }
        Poll::Pending
    })
    .await;
    let _span = span.enter();
    executor.inside(|| {
        guard("a job's destructor", || drop(future));
        executor.end(attempt, returned)
    })
}

/// Lets the runtime's other tasks go first. Unlike after `yield_now`, another thread can take this one meanwhile.
async fn requeue() {
    let mut is_back = false;
    poll_fn(|cx| {
        if std::mem::replace(&mut is_back, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

/// Leaves the queue to a new runner.
fn hand_on<T: Timetable>(executor: &Arc<Executor<T>>) {
    let is_needed = executor.update_locked(|locked, now| {
        locked.run_queue.wants_runner = true;
        locked.run_queue.needs_runner(now)
    });
    if is_needed {
        Runner::spawn(executor);
    }
}
