//! Runs every attempt, wherever it was due.
//!
//! A worker takes a run or a deferred call from the [`Timetable`], does it outside the lock, and comes back for the
//! next. With the system clock the workers are [`threads`]; with a simulated one, a tokio task is the only worker. They
//! differ only in how they sleep.

mod deferred;
mod ending;
#[cfg(feature = "metrics")]
mod meters;
mod reporter;
mod running;
mod simulated;
mod task;
mod threads;
mod user_code;

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio::runtime::Handle;

pub(crate) use deferred::DeferredQueue;
pub(crate) use ending::{Ending, Report};
pub(crate) use reporter::{Drops, Observers, Reporter};
use user_code::{catch, catch_job, guard};

use crate::Clock;
use crate::clock::{Now, Tick};
use crate::job::{Attempt, WeakLink};
use crate::mutex::lock;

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

    /// Begins the shutdown, or shortens the grace of one that has begun.
    fn shut_down(&mut self, grace: Duration, now: Now);

    fn is_stopped(&self) -> bool;
}

pub(crate) struct Executor<T: Timetable> {
    locked: Mutex<Locked<T>>,
    wakeups: threads::Wakeups,
    /// Wakes the worker under a simulated clock.
    simulated: Option<tokio::sync::Notify>,
    clock: Clock,
    pub(crate) runtime: Handle,
    pub(crate) reporter: Reporter,
}

struct Locked<T> {
    timetable: T,
    workers: threads::Workers,
}

type Guard<'a, T> = MutexGuard<'a, Locked<T>>;

impl<T: Timetable> Executor<T> {
    pub(crate) fn new(timetable: T, clock: Clock, runtime: Handle, reporter: Reporter) -> Self {
        let locked = Mutex::new(Locked { timetable, workers: threads::Workers::new() });
        let simulated = clock.is_simulated().then(Default::default);
        Self { locked, wakeups: threads::Wakeups::default(), simulated, clock, runtime, reporter }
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
        let mut locked = self.lock();
        let timetable = &mut locked.timetable;
        let earlier = timetable.deferred().len();
        let now = timetable.now();
        let result = change(timetable, now);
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
        let (mut reusable, mut task) = (None, None);
        loop {
            let ended = if let Some(attempt) = locked.timetable.next_run(&self.reporter.link, reusable, now) {
                self.unlock_to_work(locked, now);
                self.inside(|| self.start(attempt, &mut task))
            } else if let Some(deferred) = locked.timetable.deferred().pop() {
                self.unlock_to_work(locked, now);
                self.call(deferred.call);
                None
            } else {
                return (locked, now);
            };
            locked = self.lock();
            now = locked.timetable.now();
            reusable = ended.and_then(|(attempt, ending)| locked.timetable.finish(attempt, ending, now));
            if let Some(task) = task.take() {
                locked.timetable.deferred().spawn_soon(task, now);
            }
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

    #[inline]
    fn unlock_to_work(&self, mut locked: Guard<'_, T>, now: Now) {
        locked.workers.started += 1;
        self.unlock(locked, now);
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
