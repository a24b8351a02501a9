//! Stopping when the program has not asked for it: its runtime is dropped, or `main` returns.

use std::cell::RefCell;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use super::{Scheduler, Shared};
use crate::log::must_see;

/// How long a node gets to hand back its runs and leave its cluster.
const LEAVE_LIMIT: Duration = Duration::from_secs(2);
const LEAVE_POLL: Duration = Duration::from_millis(2);
/// A program that still runs this long after its runtime was dropped was not just returning from `main`.
const EXIT_TIME: Duration = Duration::from_secs(1);

thread_local! {
    static STARTED_BY_MAIN: RefCell<StopAtExit> = const { RefCell::new(StopAtExit(Vec::new())) };
}

impl Scheduler {
    /// A task is dropped with its runtime, and that is the only sign of it.
    pub(crate) fn stop_when_runtime_is_dropped(&self) {
        let (guard, stopped) = (StopWithRuntime(self.clone()), self.stopped());
        self.0.executor.runtime.spawn(async move {
            let _guard = guard;
            stopped.await;
        });
    }

    /// For a node whose runtime is never dropped, because it is static or the scheduler's own.
    pub(crate) fn stop_when_main_returns(&self) {
        if self.has_store() && thread::current().name() == Some("main") {
            STARTED_BY_MAIN.with_borrow_mut(|StopAtExit(started)| {
                started.retain(|scheduler| scheduler.strong_count() > 0);
                started.push(Arc::downgrade(&self.0));
            });
        }
    }

    pub(super) fn report_lost_runtime(&self) {
        if self.0.executor.has_lost_runtime.swap(false, Ordering::SeqCst) {
            must_see!(
                ERROR,
                "the scheduler has stopped, because the tokio runtime that it was started in was dropped, as after a \
                 short `block_on`. Keep that runtime for as long as jobs should run, or call `start()` outside any \
                 runtime, and the scheduler makes its own."
            );
        }
    }

    /// Without this wait the process would end first, and other nodes would take that for a crash.
    fn wait_to_leave(&self) {
        let polls = LEAVE_LIMIT.as_millis() / LEAVE_POLL.as_millis();
        for _ in (0..polls).take_while(|_| self.has_store() && self.0.report.borrow().is_none()) {
            thread::sleep(LEAVE_POLL);
        }
    }
}

struct StopWithRuntime(Scheduler);

impl Drop for StopWithRuntime {
    fn drop(&mut self) {
        let scheduler = self.0.clone();
        scheduler.0.executor.stop_with_runtime();
        scheduler.wait_to_leave();
        // A simulated clock means a test, and a test ends by dropping its runtime.
        if scheduler.0.executor.has_lost_runtime.load(Ordering::SeqCst) && !scheduler.clock().is_simulated() {
            _ = thread::Builder::new().spawn(move || {
                thread::sleep(EXIT_TIME);
                scheduler.report_lost_runtime();
            });
        }
    }
}

struct StopAtExit(Vec<Weak<Shared>>);

impl Drop for StopAtExit {
    fn drop(&mut self) {
        let schedulers: Vec<Scheduler> = self.0.iter().filter_map(Weak::upgrade).map(Scheduler).collect();
        let stop = move || {
            // One that has lost its runtime has had its wait, and the program is ending after all.
            let is_waited_for =
                |scheduler: &&Scheduler| !scheduler.0.executor.has_lost_runtime.swap(false, Ordering::SeqCst);
            for scheduler in schedulers.iter().filter(is_waited_for) {
                scheduler.shutdown_within(Duration::ZERO);
                scheduler.wait_to_leave();
            }
        };
        // On another thread, since this one's other thread-locals, such as tokio's, may be gone already.
        _ = thread::Builder::new().spawn(stop).map(thread::JoinHandle::join);
    }
}
