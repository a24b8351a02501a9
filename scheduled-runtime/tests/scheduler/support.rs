use std::sync::{Arc, Mutex};
use std::time::Duration;

use scheduled_runtime::jiff::Timestamp;
use scheduled_runtime::{Builder, Clock, FailureKind, Job, JobError, JobStatus, Schedule, Scheduler, trigger};
use tokio::time::{Instant, sleep};

/// A Monday.
pub(crate) const START: &str = "2027-03-01T00:00:00Z";
pub(crate) const HOUR: u64 = 3600;
pub(crate) const DAY: u64 = 24 * HOUR;

pub(crate) fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

pub(crate) fn instant(text: &str) -> Timestamp {
    text.parse().unwrap()
}

pub(crate) fn cron(expression: &str) -> Schedule {
    trigger::cron(expression).unwrap()
}

pub(crate) fn rate(seconds: u64) -> Schedule {
    trigger::fixed_rate(secs(seconds))
}

/// A list that jobs and handlers append to.
pub(crate) struct Shared<T>(Arc<Mutex<Vec<T>>>);

impl<T: Clone> Shared<T> {
    pub(crate) fn new() -> Self {
        Self(Arc::default())
    }

    /// Returns how many there were before.
    pub(crate) fn push(&self, item: T) -> usize {
        let mut items = self.0.lock().unwrap();
        items.push(item);
        items.len() - 1
    }

    pub(crate) fn get(&self) -> Vec<T> {
        self.0.lock().unwrap().clone()
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// A scheduler on a simulated clock in UTC, and what its jobs did. Times are whole seconds since it began.
pub(crate) struct Sim {
    pub(crate) scheduler: Scheduler,
    pub(crate) clock: Clock,
    began: Instant,
    start: Timestamp,
    attempts: Shared<(Duration, Timestamp)>,
    ends: Shared<u64>,
    failures: Shared<(FailureKind, String, bool)>,
}

impl Sim {
    pub(crate) fn new() -> Self {
        Self::with(|builder| builder)
    }

    pub(crate) fn with(configure: impl FnOnce(Builder) -> Builder) -> Self {
        Self::starting(START, configure)
    }

    pub(crate) fn starting(start: &str, configure: impl FnOnce(Builder) -> Builder) -> Self {
        let (start, failures) = (instant(start), Shared::new());
        let (clock, seen) = (Clock::simulated(start), failures.clone());
        let builder = Scheduler::builder().without_annotated_jobs().zone("UTC").clock(clock.clone());
        let builder = builder.error_handler(move |f| _ = seen.push((f.kind(), f.to_string(), f.will_retry())));
        let scheduler = configure(builder).start().unwrap();
        Self { scheduler, clock, began: Instant::now(), start, attempts: Shared::new(), ends: Shared::new(), failures }
    }

    /// A job named "job" whose nth attempt takes the seconds and gives the result that `plan(n)` says.
    pub(crate) fn planned(&self, plan: impl Fn(usize) -> (u64, Result<(), JobError>) + Send + Sync + 'static) -> Job {
        let (attempts, ends, began) = (self.attempts.clone(), self.ends.clone(), self.began);
        let job = Job::new(move |cx| {
            let ((seconds, result), ends) = (plan(attempts.push((began.elapsed(), cx.scheduled_at()))), ends.clone());
            async move {
                if seconds > 0 {
                    sleep(secs(seconds)).await;
                }
                ends.push(began.elapsed().as_secs());
                result
            }
        });
        job.name("job")
    }

    /// Its first runs take these many seconds, and the rest none.
    pub(crate) fn taking(&self, seconds: &'static [u64]) -> Job {
        self.planned(|n| (seconds.get(n).copied().unwrap_or(0), Ok(())))
    }

    pub(crate) fn job(&self) -> Job {
        self.taking(&[])
    }

    /// Its first `attempts` fail.
    pub(crate) fn failing(&self, attempts: usize) -> Job {
        self.planned(move |n| (0, if n < attempts { Err(format!("attempt {n}").into()) } else { Ok(()) }))
    }

    pub(crate) fn add(&self, job: Job) {
        self.scheduler.add(job).wait().unwrap();
    }

    /// Holds a slot of the default pool for this long. It is a one-shot, so a recurring job may get the slot first
    /// unless its priority is lower.
    pub(crate) fn occupy(&self, seconds: u64) {
        drop(self.scheduler.pool("default").unwrap().submit(async move { sleep(secs(seconds)).await }));
    }

    /// Sleeps until just after this second, so that what is due at it has happened.
    pub(crate) async fn until(&self, second: u64) {
        tokio::time::sleep_until(self.began + secs(second) + Duration::from_millis(1)).await;
    }

    /// Sleeps until exactly this second, to do something at it.
    pub(crate) async fn at(&self, second: u64) {
        tokio::time::sleep_until(self.began + secs(second)).await;
    }

    pub(crate) fn wall(&self, second: u64) -> Timestamp {
        self.start + secs(second)
    }

    pub(crate) fn exact_starts(&self) -> Vec<Duration> {
        self.attempts.get().iter().map(|(at, _)| *at).collect()
    }

    /// On the monotonic clock.
    pub(crate) fn starts(&self) -> Vec<u64> {
        self.exact_starts().iter().map(Duration::as_secs).collect()
    }

    /// Of the attempts that were not dropped.
    pub(crate) fn ends(&self) -> Vec<u64> {
        self.ends.get()
    }

    /// On the wall clock.
    pub(crate) fn scheduled(&self) -> Vec<i64> {
        self.attempts.get().iter().map(|(_, at)| at.duration_since(self.start).as_secs()).collect()
    }

    pub(crate) fn instants(&self) -> Vec<String> {
        self.attempts.get().iter().map(|(_, at)| at.strftime("%F %R").to_string()).collect()
    }

    pub(crate) fn failures(&self) -> Vec<(FailureKind, String, bool)> {
        self.failures.get()
    }

    pub(crate) fn status(&self) -> JobStatus {
        self.scheduler.status("job").wait().unwrap()
    }
}
