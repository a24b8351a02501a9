//! Calls to the store, with their time limits, transactions and retries.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::{Duration, Instant};

use tokio::runtime::Handle;

use super::Catalog;
use super::lease::Lease;
use super::record::StoredJob;
use super::time::{length, micros};
use crate::Error;
use crate::executor::catch;
use crate::log::must_see;
use crate::mutex::lock;
use crate::store::threads::{self, ClockHold};
use crate::store::{
    self, BUSY_LIMIT, ErrorClass, JobRow, Micros, Selection, Session, Store, StoreError, Timeouts, store_failed,
};

/// How long background work waits before it tries the database again.
pub(super) const RETRY: Duration = Duration::from_millis(250);
/// The least time that a call to the database gets, however short the lease.
pub(super) const CALL_TIMEOUT: Duration = Duration::from_secs(10);
/// How often a transaction is tried. A deadlock or a broken connection may end it before its commit.
const TRIES: u32 = 4;
/// Added to a transaction's time limit for each job that it changes.
const TIME_PER_JOB: Duration = Duration::from_millis(2);
/// Other nodes are notified of a job that wakes within this many polls. Their polls find later ones in time.
const URGENT_POLLS: u32 = 2;
const ERROR_LOG_INTERVAL: Duration = Duration::from_secs(30);

/// A transaction's answer, and the jobs that it wrote.
pub(super) type Written<T> = Result<(T, Vec<StoredJob>), Abort>;
pub(super) type Work<'a, T> = Pin<Box<dyn Future<Output = Written<T>> + Send + 'a>>;

/// Why a transaction's work ended early.
pub(super) enum Abort {
    /// The call is not allowed, and trying again would not help.
    Refused(Error),
    Store(StoreError),
}

pub(super) struct Db {
    pub(super) store: Arc<dyn Store>,
    pub(super) catalog: Arc<Catalog>,
    pub(super) lease: Lease,
    /// The program's runtime, if its clock is simulated.
    pub(super) simulated: Option<Handle>,
    error_logged_at: Mutex<Option<Instant>>,
}

impl Db {
    pub(super) fn new(store: Arc<dyn Store>, catalog: Arc<Catalog>, runtime: &Handle) -> Self {
        let simulated = catalog.config.clock.is_simulated().then(|| runtime.clone());
        Self { store, catalog, lease: Lease::default(), simulated, error_logged_at: Mutex::default() }
    }

    /// The time that decides what is due.
    pub(super) fn now(&self) -> Micros {
        if self.simulated.is_some() { micros(self.catalog.config.clock.wall()) } else { self.lease.database_time() }
    }

    pub(super) fn hold_clock(&self) -> Option<ClockHold> {
        self.simulated.as_ref().map(ClockHold::of)
    }

    /// Starts `work` on the store's threads. Simulated time waits for it.
    pub(super) fn spawn<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
        &self,
        work: F,
    ) -> impl Future<Output = T> + use<T, F> {
        threads::spawn(self.hold_clock(), work)
    }

    /// A long lease must not make a call that hangs wait as long.
    fn call_timeout(&self) -> Duration {
        self.catalog.settings.lease().clamp(CALL_TIMEOUT, BUSY_LIMIT)
    }

    pub(super) fn timeouts(&self) -> Timeouts {
        Timeouts::of(self.catalog.settings.lease().min(BUSY_LIMIT))
    }

    pub(super) async fn bounded<T>(&self, call: impl Future<Output = store::Result<T>>) -> store::Result<T> {
        within(self.call_timeout(), call).await
    }

    pub(super) async fn read(&self, selection: Selection<'_>) -> store::Result<Vec<JobRow>> {
        self.bounded(self.store.read(selection)).await
    }

    /// Makes a call that writes, again and again while another transaction holds the whole database.
    pub(super) async fn when_free<T, F>(&self, call: impl Fn() -> F) -> store::Result<T>
    where
        F: Future<Output = store::Result<T>>,
    {
        let asked = Instant::now();
        loop {
            match self.bounded(call()).await {
                Err(error) if self.is_busy(&error) && asked.elapsed() < BUSY_LIMIT => {}
                answer => return answer,
            }
        }
    }

    pub(super) fn is_busy(&self, error: &StoreError) -> bool {
        self.store.classify(error) == ErrorClass::Busy
    }

    /// Runs `work` in a transaction and commits it. It changes about `jobs` jobs, whose effects the caller applies.
    pub(super) async fn transact<A: Sync, T>(
        &self,
        jobs: usize,
        argument: A,
        work: impl for<'a> Fn(&'a Self, &'a mut dyn Session, &'a A) -> Work<'a, T>,
    ) -> Result<(T, Vec<StoredJob>), Error> {
        let extra = TIME_PER_JOB.saturating_mul(jobs.try_into().unwrap_or(u32::MAX));
        let timeouts = Timeouts::of(self.timeouts().idle + extra / 10);
        let begin = || self.when_free(|| self.store.begin(timeouts));
        let mut transaction = begin().await.map_err(store_failed)?;
        let tried = within(self.call_timeout() + extra, async {
            let mut tries = 1;
            loop {
                match work(self, &mut *transaction, &argument).await {
                    Ok((answer, jobs)) => {
                        self.notify_if_urgent(&mut *transaction, &jobs).await?;
                        return transaction.commit().await.map(|()| Ok((answer, jobs)));
                    }
                    Err(Abort::Refused(error)) => return transaction.rollback().await.map(|()| Err(error)),
                    Err(Abort::Store(error)) if tries == TRIES => return Err(error),
                    Err(Abort::Store(_)) => tries += 1,
                }
                drop(transaction);
                transaction = begin().await?;
            }
        });
        tried.await.map_err(store_failed)?
    }

    pub(super) fn load(&self, rows: Vec<JobRow>) -> Vec<StoredJob> {
        let now = self.now();
        rows.into_iter().map(|row| StoredJob::load(row, &self.catalog, now)).collect()
    }

    /// A notification costs PostgreSQL a lock that orders all such commits, so it is sent only where a poll would be late.
    pub(super) fn is_urgent(&self, job: &StoredJob) -> bool {
        let soon = job.now.saturating_add(length(self.catalog.settings.poll_interval * URGENT_POLLS));
        job.row.progress.wake_at.is_some_and(|at| at < soon) || job.cancels_a_run()
    }

    pub(super) async fn notify_if_urgent(&self, session: &mut dyn Session, jobs: &[StoredJob]) -> store::Result<()> {
        if jobs.iter().any(|job| self.is_urgent(job)) { session.notify().await } else { Ok(()) }
    }

    /// Logs that background work has failed, and waits before it is tried again.
    pub(super) async fn back_off(&self, error: StoreError) {
        self.log_error(&error);
        tokio::time::sleep(RETRY).await;
    }

    pub(super) fn log_error(&self, error: &StoreError) {
        let mut logged_at = lock(&self.error_logged_at);
        if logged_at.is_none_or(|at| at.elapsed() >= ERROR_LOG_INTERVAL) {
            *logged_at = Some(Instant::now());
            must_see!(WARN, "a call to the store failed, and will be tried again: {error}");
        }
    }
}

/// Writes jobs whose rows this transaction has locked.
pub(super) async fn write_back(session: &mut dyn Session, jobs: &mut [StoredJob]) -> store::Result<()> {
    let changes: Vec<_> = jobs.iter_mut().filter(|job| !job.row.is_newer()).map(StoredJob::change).collect();
    if !changes.is_empty() && session.write(&changes).await?.len() < changes.len() {
        return Err("a job's row changed while it was locked".into());
    }
    Ok(())
}

/// Returns the jobs that were inserted, and the locked rows that hold the other names.
pub(super) async fn insert(
    session: &mut dyn Session,
    mut jobs: Vec<StoredJob>,
) -> store::Result<(Vec<StoredJob>, Vec<JobRow>)> {
    let existing = session.insert(&jobs.iter_mut().map(StoredJob::new_row).collect::<Vec<_>>()).await?;
    let taken: std::collections::HashSet<&str> = existing.iter().map(|row| row.name.as_str()).collect();
    jobs.retain(|job| !taken.contains(job.row.name.as_str()));
    Ok((jobs, existing))
}

/// Fails a call that takes too long. One that panics, as a driver may on an answer that it does not expect, fails too.
pub(super) async fn within<T>(limit: Duration, call: impl Future<Output = store::Result<T>>) -> store::Result<T> {
    let mut call = pin!(call);
    let caught = poll_fn(|cx| {
        catch(|| call.as_mut().poll(cx)).unwrap_or_else(|panic| Poll::Ready(Err(format!("the call {panic}").into())))
    });
    tokio::time::timeout(limit, caught).await.map_err(|_| NoAnswer(limit))?
}

#[derive(Debug)]
pub(super) struct NoAnswer(Duration);

impl std::fmt::Display for NoAnswer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the database gave no answer in {:.1?}", self.0)
    }
}

impl std::error::Error for NoAnswer {}

impl From<Abort> for Error {
    fn from(abort: Abort) -> Self {
        match abort {
            Abort::Refused(error) => error,
            Abort::Store(error) => store_failed(error),
        }
    }
}

impl From<Error> for Abort {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

impl From<StoreError> for Abort {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}
