//! What a database must do to hold a scheduler's jobs. `scheduled-sql` implements it, and programs need nothing here.
//!
//! A store moves rows and knows no rule. The scheduler locks a job's row, applies the same rules as in memory, and
//! writes the result back.

mod queries;
mod rows;
pub(crate) mod threads;

use std::any::Any;
use std::fmt;
use std::ops::Range;
use std::time::Duration;

pub use async_trait::async_trait;
pub use queries::{Backlog, Due, ForecastGroup, Listed, Listing, Order, Prune, Selection, Take};
pub use rows::{
    Activity, Change, Definition, FORMAT, Heartbeat, JobRow, Liveness, NodeRow, Progress, Queue, RunRow, Version, Write,
};
pub use threads::on_store_thread;

use crate::{Error, ErrorKind};

/// How long a call waits for a transaction that holds the whole database. It may be the caller's own.
pub const BUSY_LIMIT: Duration = Duration::from_mins(1);

/// A time or a duration in microseconds. Times count from the start of 1970.
pub type Micros = i64;

/// Why a call to the database failed.
pub type StoreError = Box<dyn std::error::Error + Send + Sync>;

/// The result of a call to the database.
pub type Result<T> = std::result::Result<T, StoreError>;

/// The error of a call that the database failed.
#[must_use]
pub fn store_failed(error: StoreError) -> Error {
    Error::new(ErrorKind::Store, "the store failed").caused_by(error)
}

/// Logs a warning that is seen even in a program that has installed no logger.
pub fn warn(message: impl fmt::Display) {
    crate::log::must_see!(WARN, "{message}");
}

/// What a [`StoreError`] says about trying again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorClass {
    /// Another transaction holds the whole database, so this one did not begin.
    Busy,
    /// The database answered that it will not do this, as when a constraint is broken.
    Refused,
    /// It may pass: a broken connection, a deadlock, a lock that was not freed in time.
    Transient,
}

/// The time limits that the database puts on a transaction.
#[derive(Clone, Copy, Debug)]
pub struct Timeouts {
    /// If the node falls silent for this long, the database frees what it has locked.
    pub idle: Duration,
    /// A statement fails once it has waited this long for a lock. A server does not notice that a waiter has hung up.
    pub lock_wait: Duration,
}

impl Timeouts {
    /// Allows this much idle time, and waits half as long for a lock.
    #[must_use]
    pub fn of(idle: Duration) -> Self {
        Self { idle, lock_wait: idle / 2 }
    }
}

/// A database that the nodes of a cluster share.
///
/// The scheduler bounds the time of each call by dropping its future.
#[async_trait]
pub trait Store: Any + Send + Sync {
    /// Starts a transaction.
    async fn begin(&self, timeouts: Timeouts) -> Result<Box<dyn Transaction>>;

    /// How many claims of one node it can work on side by side.
    fn claims_at_once(&self) -> usize;

    /// How many runs can each have a transaction without waiting for one, or leaving the program none.
    fn transactions_at_once(&self) -> usize;

    /// Whether a transaction that writes keeps every other from writing.
    fn has_one_writer(&self) -> bool;

    /// Sorts an error of this store or of one of its transactions.
    fn classify(&self, error: &StoreError) -> ErrorClass;

    /// Inserts one job in one round trip, and says whether its name was free. With `notify`, see [`Session::notify`].
    async fn insert(&self, job: &JobRow, notify: bool) -> Result<bool>;

    /// Reads jobs without locking them.
    async fn read(&self, selection: Selection<'_>) -> Result<Vec<JobRow>>;

    /// One page of jobs, and how many match in all.
    async fn list(&self, listing: &Listing) -> Result<(Vec<Listed>, u64)>;

    /// The jobs that are running or have their next occurrence before a time.
    async fn forecast_groups(&self, before: Micros) -> Result<Vec<ForecastGroup>>;

    /// The recorded runs of these jobs, by job id, the latest first.
    async fn history(&self, jobs: &[i64]) -> Result<Vec<(i64, RunRow)>>;

    /// For each task and group, the id of one job and when any of them last succeeded. It reads only the newest jobs' runs.
    async fn last_successes(&self) -> Result<Vec<(i64, Micros)>>;

    /// Each queue that has a job whose `wake_at` is in `span`, with the earliest of those.
    async fn next_wakes(&self, span: Range<Micros>) -> Result<Vec<(Queue, Micros)>>;

    /// When the jobs are due that a claim would find and, if asked, how many jobs are running. It locks nothing.
    async fn backlog(&self, due: Due<'_>, count_running: bool) -> Result<Backlog>;

    /// Numbers each pair of a job's name and a digest of its declaration, in the order the store first saw them.
    async fn number_declarations(&self, declarations: &[(String, i64)]) -> Result<Vec<i64>>;

    /// Adds a node, and returns an id that no other node ever had.
    async fn join(&self, name: &str, lease: Micros, abilities: &str) -> Result<i64>;

    /// Renews the node's lease if it still has one, on a connection that nothing else uses.
    async fn renew(&self, node: i64, activity: Activity) -> Result<Heartbeat>;

    /// Notes that a node was found silent now, unless that has been noted since its last heartbeat.
    async fn mark_silent(&self, node: i64) -> Result<()>;

    /// Removes a node. Given a heartbeat, it does so only if there has been none since.
    async fn evict(&self, node: i64, unless_after: Option<Micros>) -> Result<()>;

    /// The nodes, with their names and abilities.
    async fn nodes(&self) -> Result<Vec<NodeRow>>;

    /// Returns the latest time that a node has recorded, and then records `now` if it is given.
    async fn last_seen(&self, now: Option<Micros>) -> Result<Micros>;

    /// Deletes one batch, and returns what is left to do.
    async fn prune(&self, prune: Prune) -> Result<Option<Prune>>;

    /// Calls `on_notify` after each [`Session::notify`], until the connection fails. With no way to listen, it returns `Ok`.
    async fn listen(&self, on_notify: &(dyn Fn() + Sync)) -> Result<()>;

    /// Closes its connections. A later call opens new ones.
    async fn close(&self);
}

/// Statements inside a transaction, which may be the program's own.
#[async_trait]
pub trait Session: Send {
    /// Locks jobs and reads them. [`Selection::Due`] and [`Selection::Unlocked`] pass over locked rows. Others wait.
    async fn lock(&mut self, selection: Selection<'_>) -> Result<Vec<JobRow>>;

    /// The same as [`Store::read`], which would need a second connection.
    async fn read(&mut self, selection: Selection<'_>) -> Result<Vec<JobRow>>;

    /// Inserts the jobs whose names are free, giving them ids. Locks and returns the rows that hold the other names.
    async fn insert(&mut self, jobs: &[JobRow]) -> Result<Vec<JobRow>>;

    /// Applies each change whose row still has its version, and returns the ids of those rows.
    /// A row that another transaction has locked is either passed over or waited for.
    async fn write(&mut self, changes: &[Change]) -> Result<Vec<i64>>;

    /// The same as [`Store::nodes`].
    async fn nodes(&mut self) -> Result<Vec<NodeRow>>;

    /// Tells listening nodes, once the transaction commits, that there is something new.
    async fn notify(&mut self) -> Result<()>;
}

/// A transaction that the scheduler ends. Dropping it rolls it back.
#[async_trait]
pub trait Transaction: Session {
    /// Commits it. After an error, it may have committed or not.
    async fn commit(self: Box<Self>) -> Result<()>;

    /// Rolls it back, and keeps its connection for other work.
    async fn rollback(self: Box<Self>) -> Result<()>;

    /// Rolls back for a job that was dropped, perhaps in the middle of a statement.
    #[must_use]
    async fn abandon(self: Box<Self>) -> Result<()> {
        self.rollback().await
    }

    /// For a transaction that a job has been using: from here on, `timeouts` holds as in [`Store::begin`].
    /// It fails with [`EndedEarly`] if what the job wrote is no longer in one open transaction.
    async fn reclaim(&mut self, _timeouts: Timeouts) -> Result<()> {
        Ok(())
    }
}

/// A job's transaction ended while the job still had it.
#[derive(Debug)]
pub struct EndedEarly;

impl fmt::Display for EndedEarly {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            "its transaction ended before the job did, so only some of its writes may have been committed; return the \
             error of a query that fails, as in a deadlock, and run no statement that commits",
        )
    }
}

impl std::error::Error for EndedEarly {}
