//! Runs every attempt, wherever it was due.
//!
//! A worker takes a run or a deferred call from the [`Timetable`], does it outside the lock, and comes back for the
//! next. It runs a sync job itself, and queues an async one for a [`runner`] on the tokio runtime. With the system clock
//! the workers are [`threads`]; with a simulated one, a tokio task is the only worker.

mod deferred;
mod ending;
#[cfg(feature = "metrics")]
mod meters;
mod reporter;
mod runner;
mod running;
mod simulated;
mod threads;
mod user_code;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio::runtime::Handle;

pub(crate) use deferred::DeferredQueue;
pub(crate) use ending::{Ending, Report};
pub(crate) use reporter::{Drops, Observers, Reporter};
pub(crate) use user_code::catch;
use user_code::{catch_job, guard};

use crate::Clock;
use crate::clock::{Now, Tick, earliest};
use crate::config::Config;
use crate::job::{Attempt, WeakLink};
use crate::mutex::lock;

/// How many async attempts a worker queues before it lets go of the lock.
const QUEUED_PER_SLICE: usize = 256;

/// Decides what runs when. It lives behind the executor's one lock, and so must call no user code.
pub(crate) trait Timetable: Sized + Send + 'static {
    fn now(&mut self) -> Now;

    /// The next attempt, if one can start now and no deferred call comes first. `ended` is what `finish` gave back.
    fn next_run(&mut self, link: &WeakLink, ended: Option<Arc<Attempt>>, now: Now) -> Option<Arc<Attempt>>;

    /// Takes note of how an attempt ended. It may give the attempt back, to be reused or dropped under this lock.
    fn finish(&mut self, attempt: Arc<Attempt>, ending: Ending, now: Now) -> Option<Arc<Attempt>>;

    /// When there will be work. `None` if only a call or the end of a run can change that.
    fn next_wake(&self, now: Now) -> Option<Tick>;

    /// How many runs and deferred calls could start now, if there were workers for them.
    fn backlog(&self) -> usize;

    fn deferred(&mut self) -> &mut DeferredQueue<Self>;

    /// Whether the attempt's job still wants its run, so that a failure with retries left gets another attempt.
    fn can_retry(&self, attempt: &Attempt) -> bool;

    /// Begins the shutdown, or shortens the grace of one that has begun. Returns whether it began now.
    fn shut_down(&mut self, grace: Duration, now: Now) -> bool;

    fn is_stopped(&self) -> bool;
}

pub(crate) struct Executor<T: Timetable> {
    locked: Mutex<Locked<T>>,
    wakeups: threads::Wakeups,
    /// Wakes the worker under a simulated clock.
    simulated: Option<tokio::sync::Notify>,
    clock: Clock,
    stack_size: Option<usize>,
    /// Whether it stopped because its runtime was dropped, and the program has not been told yet.
    pub(crate) has_lost_runtime: AtomicBool,
    pub(crate) runtime: Handle,
    pub(crate) reporter: Reporter,
}

struct Locked<T> {
    timetable: T,
    workers: threads::Workers,
    run_queue: runner::RunQueue,
    /// Sync attempts that a runner was given by the timetable, and has left for the workers.
    blocking: VecDeque<Arc<Attempt>>,
}

impl<T: Timetable> Locked<T> {
    /// When a worker will have something to do.
    #[inline]
    fn next_wake(&self, now: Now) -> Option<Tick> {
        let blocking = (!self.blocking.is_empty()).then_some(now.tick);
        blocking.or_else(|| earliest(self.timetable.next_wake(now), self.run_queue.next_check()))
    }

    fn backlog(&self) -> usize {
        self.blocking.len() + self.timetable.backlog()
    }

    #[inline]
    fn enqueue(&mut self, attempt: Arc<Attempt>, now: Now) {
        if attempt.plan.code.function.is_blocking() {
            self.blocking.push_back(attempt);
        } else {
            self.run_queue.push(attempt, now);
        }
    }

    /// The next sync attempt that can start. The async ones that come before it are queued for the runners.
    #[inline]
    fn next_blocking(&mut self, link: &WeakLink, mut ended: Option<Arc<Attempt>>, now: Now) -> Option<Arc<Attempt>> {
        if let Some(attempt) = self.blocking.pop_front() {
            return Some(attempt);
        }
        for _ in 0..QUEUED_PER_SLICE {
            let attempt = self.timetable.next_run(link, ended.take(), now)?;
            if attempt.plan.code.function.is_blocking() {
                return Some(attempt);
            }
            self.run_queue.push(attempt, now);
            // A runner takes a while to get a thread, so it is spawned before the rest are queued.
            if self.run_queue.lacks_runner() {
                return None;
            }
        }
        self.timetable.deferred().yield_lock();
        None
    }
}

type Guard<'a, T> = MutexGuard<'a, Locked<T>>;

impl<T: Timetable> Executor<T> {
    pub(crate) fn new(timetable: T, config: &Config, runtime: Handle, reporter: Reporter) -> Self {
        let (workers, run_queue) = (threads::Workers::new(), runner::RunQueue::default());
        Self {
            locked: Mutex::new(Locked { timetable, workers, run_queue, blocking: VecDeque::new() }),
            wakeups: threads::Wakeups::default(),
            simulated: config.clock.is_simulated().then(Default::default),
            clock: config.clock.clone(),
            stack_size: config.stack_size,
            has_lost_runtime: AtomicBool::new(false),
            runtime,
            reporter,
        }
    }

    pub(crate) fn start_workers(self: &Arc<Self>) -> std::io::Result<()> {
        if self.simulated.is_some() {
            self.runtime.spawn(simulated::work(self.clone()));
            return Ok(());
        }
        threads::start(self)
    }

    pub(crate) fn read<R>(&self, read: impl FnOnce(&T) -> R) -> R {
        read(&self.lock().timetable)
    }

    /// One slice of a long job. The lock is not fair, so this stands back while a worker has something to start.
    pub(crate) fn scan<R>(&self, slice: impl FnOnce(&mut T, Now) -> R) -> R {
        let (result, is_due) = self.update(|table, now| (slice(table, now), table.next_wake(now) == Some(now.tick)));
        if is_due && self.simulated.is_none() {
            std::thread::sleep(Duration::from_micros(20));
        }
        result
    }

    /// Changes the timetable from outside a worker's loop.
    #[inline]
    pub(crate) fn update<R>(&self, change: impl FnOnce(&mut T, Now) -> R) -> R {
        self.update_locked(|locked, now| change(&mut locked.timetable, now))
    }

    /// Stops at once, since no async job can finish without the runtime.
    pub(crate) fn stop_with_runtime(&self) {
        self.update(|timetable, now| {
            self.has_lost_runtime.fetch_or(timetable.shut_down(Duration::ZERO, now), Ordering::SeqCst);
        });
    }

    #[inline]
    fn update_locked<R>(&self, change: impl FnOnce(&mut Locked<T>, Now) -> R) -> R {
        let mut locked = self.lock();
        let earlier = locked.timetable.deferred().len();
        let now = locked.timetable.now();
        let result = change(&mut locked, now);
        let timetable = &mut locked.timetable;
        let own = if timetable.deferred().len() > earlier {
            let is_stopped = timetable.is_stopped();
            timetable.deferred().take_callers(earlier, is_stopped)
        } else {
            Vec::new()
        };
        self.unlock(locked, now);
        for deferred in own {
            self.call(deferred.call);
        }
        result
    }

    /// Whether the caller is one of this executor's jobs, handlers or listeners.
    pub(crate) fn is_called_from_inside(&self) -> bool {
        user_code::is_inside(std::ptr::from_ref(self).addr())
    }

    /// Starts runs and makes deferred calls, until there are none left for now.
    #[inline]
    fn work<'a>(self: &'a Arc<Self>, mut locked: Guard<'a, T>) -> (Guard<'a, T>, Now) {
        let mut now = locked.timetable.now();
        let mut reusable = None;
        loop {
            let attempt = locked.next_blocking(&self.reporter.link, reusable, now);
            let deferred = if attempt.is_none() { locked.timetable.deferred().pop() } else { None };
            let needs_runner = locked.run_queue.needs_runner(now);
            if attempt.is_none() && deferred.is_none() && !needs_runner {
                return (locked, now);
            }
            locked.workers.started += 1;
            self.unlock(locked, now);
            if needs_runner {
                runner::Runner::spawn(self);
            }
            if let Some(deferred) = deferred {
                self.call(deferred.call);
            }
            let ended = attempt.and_then(|attempt| self.start_blocking(attempt));
            locked = self.lock();
            now = locked.timetable.now();
            reusable = ended.and_then(|(attempt, ending)| locked.timetable.finish(attempt, ending, now));
        }
    }

    /// Ends an attempt from outside a worker's loop.
    fn finish(&self, attempt: Arc<Attempt>, ending: Ending) {
        self.update(|timetable, now| drop(timetable.finish(attempt, ending, now)));
    }

    fn call(&self, call: impl FnOnce(&Self)) {
        self.inside(|| guard("a destructor", || call(self)));
    }

    /// Does work that this executor's shutdown waits for.
    #[inline]
    fn inside<R>(&self, work: impl FnOnce() -> R) -> R {
        user_code::inside(std::ptr::from_ref(self).addr(), work)
    }

    #[inline]
    fn lock(&self) -> Guard<'_, T> {
        lock(&self.locked)
    }

    /// Also makes sure that a worker will be awake when there next is work.
    #[inline]
    fn unlock(&self, mut locked: Guard<'_, T>, now: Now) {
        match &self.simulated {
            Some(worker) => worker.notify_one(),
            None => self.wakeups.cover(&mut locked, now),
        }
        let spent = locked.timetable.deferred().spent_code.take();
        drop(locked);
        if spent.is_some() {
            self.call(|_| drop(spent));
        }
    }
}
