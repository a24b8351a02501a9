//! Runs every job, wherever it was due.
//!
//! A worker takes one errand from the engine, does it outside the lock, and comes back for the next. With the system
//! clock the workers are [`threads`]; with a simulated one, a tokio task is the only worker. They differ only in how
//! they sleep.

mod attempt;
#[cfg(feature = "metrics")]
mod meters;
mod reporting;
mod running;
mod simulated;
mod task;
mod threads;
mod user_code;

use std::sync::{Mutex, MutexGuard};

pub(crate) use attempt::{Attempt, Ending, Order, Report, Stop};
pub(crate) use reporting::{Drops, Observers};
pub(crate) use task::Task;
use user_code::{catch, guard};

use crate::Scheduler;
use crate::engine::{Call, Engine, Now};
use crate::mutex::lock;

pub(crate) struct Executor {
    locked: Mutex<Locked>,
    bells: threads::Bells,
    /// Wakes the worker under a simulated clock.
    simulated: Option<tokio::sync::Notify>,
    pub(crate) runtime: tokio::runtime::Handle,
}

struct Locked {
    engine: Engine,
    crew: threads::Crew,
}

type Guard<'a> = MutexGuard<'a, Locked>;

impl Executor {
    pub(crate) fn new(engine: Engine, runtime: tokio::runtime::Handle, is_simulated: bool) -> Self {
        let locked = Mutex::new(Locked { engine, crew: threads::Crew::new() });
        Self { locked, bells: threads::Bells::default(), simulated: is_simulated.then(Default::default), runtime }
    }

    #[inline]
    fn lock(&self) -> Guard<'_> {
        lock(&self.locked)
    }

    /// Makes sure that someone will be awake when the engine next has work.
    #[inline]
    fn watch(&self, locked: &mut Locked, now: Now) {
        match &self.simulated {
            Some(bell) => bell.notify_one(),
            None => self.bells.watch(locked, now),
        }
    }
}

impl Scheduler {
    pub(crate) fn start_workers(&self) -> std::io::Result<()> {
        let executor = &self.0.executor;
        if executor.simulated.is_some() {
            executor.runtime.spawn(simulated::work(self.clone()));
            return Ok(());
        }
        threads::start(self)
    }

    /// Reads the engine, and changes nothing.
    pub(crate) fn read_engine<R>(&self, read: impl FnOnce(&Engine) -> R) -> R {
        read(&self.0.executor.lock().engine)
    }

    /// One turn of a long read. The lock is not fair, so it stands back while a worker has something to start.
    pub(crate) fn scan_engine<R>(&self, read: impl FnOnce(&mut Engine) -> R) -> R {
        let (result, is_due) = self.with_engine(|engine, now| (read(engine), engine.next_wake(now) == Some(now.tick)));
        if is_due && self.0.executor.simulated.is_none() {
            std::thread::sleep(std::time::Duration::from_micros(20));
        }
        result
    }

    /// Changes the engine from outside a worker's loop.
    #[inline]
    pub(crate) fn with_engine<R>(&self, change: impl FnOnce(&mut Engine, Now) -> R) -> R {
        let mut locked = self.0.executor.lock();
        let earlier_calls = locked.engine.calls.len();
        let now = locked.engine.now();
        let result = change(&mut locked.engine, now);
        let own = if locked.engine.calls.len() > earlier_calls {
            take_own_calls(&mut locked.engine, earlier_calls)
        } else {
            Vec::new()
        };
        self.unlock(locked, now);
        for call in own {
            self.make(call);
        }
        result
    }

    /// Does errands until there is none to do now.
    #[inline]
    fn work<'a>(&'a self, mut locked: Guard<'a>) -> (Guard<'a>, Now) {
        let mut now = locked.engine.now();
        let (mut reusable, mut task) = (None, None);
        loop {
            let ended = if let Some(attempt) = locked.engine.next_run(self, reusable, now) {
                self.leave_for_errand(locked, now);
                self.inside(|| running::start(attempt, &mut task))
            } else if let Some(call) = locked.engine.next_call() {
                self.leave_for_errand(locked, now);
                self.make(call);
                None
            } else {
                return (locked, now);
            };
            locked = self.0.executor.lock();
            now = locked.engine.now();
            reusable = ended.and_then(|(attempt, ending)| locked.engine.finish(attempt, ending, now));
            if let Some(task) = task.take() {
                locked.engine.hand_over(task, now);
            }
        }
    }

    pub(crate) fn deliver_notices(&self) {
        while let Some(notices) = self.with_engine(|engine, _| engine.take_notices()) {
            for notice in notices {
                self.make(notice);
            }
        }
    }

    fn make(&self, call: Call) {
        self.inside(|| guard("a destructor", || (call.call)(self)));
    }

    #[inline]
    fn leave_for_errand(&self, mut locked: Guard<'_>, now: Now) {
        locked.crew.errands += 1;
        self.unlock(locked, now);
    }

    #[inline]
    fn unlock(&self, mut locked: Guard<'_>, now: Now) {
        self.0.executor.watch(&mut locked, now);
        let spent = locked.engine.spent_code.take();
        drop(locked);
        if spent.is_some() {
            self.inside(|| guard("a destructor", || drop(spent)));
        }
    }
}

/// Once the engine has stopped there may be no worker left, so the caller makes all its calls.
fn take_own_calls(engine: &mut Engine, earlier_calls: usize) -> Vec<Call> {
    let is_stopped = engine.is_stopped();
    let from = if is_stopped { 0 } else { earlier_calls };
    let (own, others): (Vec<_>, Vec<_>) = engine.calls.drain(from..).partition(|call| call.by_caller || is_stopped);
    engine.calls.extend(others);
    own
}
