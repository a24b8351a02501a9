//! The workers under the system clock.
//!
//! One idle worker, the timekeeper, sleeps until the next instant and then runs what is due itself, so no run waits for
//! a hand-over between threads. While it is busy, a supervisor checks the workers, and adds more if they are blocked
//! or slow.
//! So quick jobs share one thread and an uncontended lock, and a job that blocks holds back no other.

use std::num::NonZero;
use std::sync::{Arc, Condvar, PoisonError};
use std::time::Duration;

use super::{Executor, Guard, Locked, Timetable};
use crate::clock::{Now, Tick};
use crate::log::must_see;

/// How long due work may wait behind a job that might be blocked, before another thread or runner is added.
pub(super) const STALL: Tick = 250_000;
/// If fewer runs and calls than this start in that time, the jobs are heavy enough to be worth another core.
pub(super) const QUICK_PACE: usize = 100;
/// The timekeeper rereads the wall clock this often.
const LONGEST_SLEEP: Tick = 1_000_000_000;
/// A core wakes from a long sleep twice as slowly as from a short one, so the last stretch is slept by itself.
const APPROACH: Tick = 60_000;
const SPARE_WORKER_LIFE: Duration = Duration::from_secs(10);

pub(super) struct Workers {
    timekeeper: Option<Sleep>,
    /// Workers that are busy, or have been woken to be.
    working: usize,
    /// Workers that sleep until the supervisor wakes them.
    spare: usize,
    /// Wake-ups that no spare worker has taken yet.
    unclaimed_wakeups: usize,
    /// Workers that were woken or spawned, and have yet to get a core. More would only compete with them.
    arriving: usize,
    /// When the supervisor wakes next.
    next_check: Tick,
    /// Since when `started` has been counted.
    counted_since: Tick,
    /// How many runs and deferred calls have started.
    pub(super) started: usize,
    cores: usize,
}

/// What the timekeeper waits for.
#[derive(Clone, Copy)]
struct Sleep {
    wakes_at: Tick,
    /// Whether there will be work then, rather than just the clock to read.
    expects_work: bool,
}

impl Workers {
    pub(super) fn new() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let next_check = Tick::MAX;
        Self {
            timekeeper: None,
            working: 1,
            spare: 0,
            unclaimed_wakeups: 0,
            arriving: 1,
            next_check,
            counted_since: 0,
            started: 0,
            cores,
        }
    }

    /// How many more workers the last stretch without a timekeeper calls for.
    fn shortfall(&self, backlog: usize, stretch: Tick) -> usize {
        let stalls = usize::try_from(stretch / STALL).unwrap_or(usize::MAX);
        let pace = self.started / stalls.max(1);
        if self.arriving > 0 {
            0
        } else if pace < self.working.max(1) {
            // Doubling reaches a pool's size within a few checks.
            self.working.min(backlog).max(1)
        } else {
            usize::from(self.working < self.cores && pace < QUICK_PACE)
        }
    }
}

#[derive(Default)]
pub(super) struct Wakeups {
    timekeeper: Condvar,
    spare: Condvar,
    supervisor: Condvar,
}

impl Wakeups {
    /// Makes sure that the timekeeper or the supervisor wakes in time for the next work.
    #[inline]
    pub(super) fn cover<T: Timetable>(&self, locked: &mut Locked<T>, now: Now) {
        if locked.timetable.is_stopped() {
            return self.wake_all();
        }
        let Some(Sleep { wakes_at, .. }) = locked.workers.timekeeper else {
            return self.check_by(&mut locked.workers, now.tick + STALL);
        };
        if wakes_at > now.tick && locked.next_wake(now).is_some_and(|wake| wake < wakes_at) {
            locked.workers.timekeeper = Some(Sleep { wakes_at: now.tick, expects_work: true });
            self.timekeeper.notify_one();
        }
    }

    /// Wakes the supervisor only if it would come much too late: that is a system call on the way to a run.
    #[inline]
    fn check_by(&self, workers: &mut Workers, tick: Tick) {
        if workers.next_check > tick.saturating_add(STALL) {
            workers.next_check = tick;
            self.supervisor.notify_one();
        }
    }

    #[cold]
    fn wake_all(&self) {
        for condvar in [&self.timekeeper, &self.spare, &self.supervisor] {
            condvar.notify_all();
        }
    }
}

pub(super) fn start<T: Timetable>(executor: &Arc<Executor<T>>) -> std::io::Result<()> {
    spawn(executor, "scheduled-watch", supervise)?;
    spawn(executor, "scheduled-work", work)
}

/// The threads are never joined, so a sync job that hangs does not hold up the process's exit.
fn spawn<T: Timetable>(executor: &Arc<Executor<T>>, name: &str, body: fn(&Arc<Executor<T>>)) -> std::io::Result<()> {
    let executor = executor.clone();
    let mut builder = std::thread::Builder::new().name(name.to_owned());
    if let Some(bytes) = executor.stack_size {
        builder = builder.stack_size(bytes);
    }
    let thread = builder.spawn(move || {
        // Linux otherwise lets a timer fire 50 µs late, to save power.
        #[cfg(target_os = "linux")]
        let _ = rustix::thread::set_current_timer_slack(NonZero::new(1));
        let _runtime = executor.runtime.enter();
        body(&executor);
    });
    thread.map(drop)
}

fn work<T: Timetable>(executor: &Arc<Executor<T>>) {
    let wakeups = &executor.wakeups;
    let mut locked = executor.lock();
    locked.workers.arriving -= 1;
    loop {
        let now;
        (locked, now) = executor.work(locked);
        locked.workers.working -= 1;
        if locked.timetable.is_stopped() {
            return wakeups.wake_all();
        }
        if locked.workers.timekeeper.is_none() {
            locked = keep_time(executor, locked, now);
            locked.workers.working += 1;
            continue;
        }
        wakeups.cover(&mut locked, now);
        locked.workers.spare += 1;
        let is_unwanted =
            |locked: &mut Locked<T>| locked.workers.unclaimed_wakeups == 0 && !locked.timetable.is_stopped();
        let waited = wakeups.spare.wait_timeout_while(locked, SPARE_WORKER_LIFE, is_unwanted);
        locked = waited.unwrap_or_else(PoisonError::into_inner).0;
        if locked.workers.unclaimed_wakeups == 0 {
            locked.workers.spare -= 1;
            return;
        }
        locked.workers.unclaimed_wakeups -= 1;
        locked.workers.arriving -= 1;
    }
}

fn keep_time<'a, T: Timetable>(executor: &'a Arc<Executor<T>>, mut locked: Guard<'a, T>, now: Now) -> Guard<'a, T> {
    let wakeups = &executor.wakeups;
    let latest = now.tick + LONGEST_SLEEP;
    let work_at = locked.next_wake(now).filter(|tick| *tick <= latest);
    let wakes_at = work_at.unwrap_or(latest);
    locked.workers.timekeeper = Some(Sleep { wakes_at, expects_work: work_at.is_some() });
    if work_at.is_some() {
        wakeups.check_by(&mut locked.workers, wakes_at + STALL);
    }
    let is_far = work_at.is_some() && wakes_at > now.tick + 4 * APPROACH;
    locked = sleep_until(executor, &wakeups.timekeeper, locked, if is_far { wakes_at - APPROACH } else { wakes_at });
    locked.workers.timekeeper = None;
    (locked.workers.counted_since, locked.workers.started) = (executor.clock.tick(), 0);
    locked
}

fn supervise<T: Timetable>(executor: &Arc<Executor<T>>) {
    let mut locked = executor.lock();
    while !locked.timetable.is_stopped() {
        let tick = executor.clock.tick();
        let stretch = tick.saturating_sub(locked.workers.counted_since);
        locked.workers.next_check = match locked.workers.timekeeper {
            Some(Sleep { wakes_at, expects_work: true }) => wakes_at.max(tick) + STALL,
            Some(_) => Tick::MAX,
            None if stretch < STALL => locked.workers.counted_since + STALL,
            None => {
                let wanted = locked.workers.shortfall(locked.backlog(), stretch);
                locked = add_workers(executor, locked, wanted);
                let tick = executor.clock.tick();
                (locked.workers.counted_since, locked.workers.started) = (tick, 0);
                tick + STALL
            }
        };
        let next_check = locked.workers.next_check;
        locked = sleep_until(executor, &executor.wakeups.supervisor, locked, next_check);
    }
}

/// Wakes spare workers, and starts new ones for the rest.
fn add_workers<'a, T: Timetable>(
    executor: &'a Arc<Executor<T>>,
    mut locked: Guard<'a, T>,
    wanted: usize,
) -> Guard<'a, T> {
    let workers = &mut locked.workers;
    let woken = wanted.min(workers.spare);
    (workers.spare, workers.unclaimed_wakeups, workers.working) =
        (workers.spare - woken, workers.unclaimed_wakeups + woken, workers.working + wanted);
    workers.arriving += wanted;
    drop(locked);
    (0..woken).for_each(|_| executor.wakeups.spare.notify_one());
    let refusals: Vec<_> = (woken..wanted).filter_map(|_| spawn(executor, "scheduled-work", work).err()).collect();
    if let Some(error) = refusals.first() {
        must_see!(ERROR, "cannot start another thread, so due jobs wait for one: {error}");
        std::thread::sleep(Duration::from_secs(1));
    }
    let mut locked = executor.lock();
    locked.workers.working -= refusals.len();
    locked.workers.arriving -= refusals.len();
    locked
}

/// May return early.
fn sleep_until<'a, T: Timetable>(
    executor: &Executor<T>,
    condvar: &Condvar,
    locked: Guard<'a, T>,
    tick: Tick,
) -> Guard<'a, T> {
    let wait = Duration::from_nanos(tick.saturating_sub(executor.clock.tick()));
    if wait.is_zero() || locked.timetable.is_stopped() {
        return locked;
    }
    condvar.wait_timeout(locked, wait).unwrap_or_else(PoisonError::into_inner).0
}
