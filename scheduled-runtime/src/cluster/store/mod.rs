//! What a database must do to hold a scheduler's jobs. `scheduled-sql` implements it, and programs need nothing here.
//!
//! A store moves rows and knows no rule. The scheduler locks a job's row, applies the same rules as in memory, and
//! writes the result back.

mod joining;
mod lending;
mod rows;
mod selection;

use std::any::Any;
use std::ops::Range;
use std::time::Duration;

pub use async_trait::async_trait;

pub use super::store_failed;
pub use super::threads::on_store_thread;
pub use joining::{add_through, cannot_join, remove_through, store_of};
pub use lending::{EndedEarly, JobTransaction, require_store};
pub use rows::{Change, Definition, FORMAT, Heartbeat, JobRow, Liveness, NodeRow, Progress, RunRow, Version, Write};
pub use selection::{ForecastGroup, Handlers, Listed, Listing, Order, Retention, Selection};

/// How long a call waits for a transaction that holds the whole database. It may be the caller's own.
pub const BUSY_LIMIT: Duration = Duration::from_mins(1);

/// A time or a duration in microseconds. Times count from the start of 1970.
pub type Micros = i64;

/// Why a call to the database failed.
pub type StoreError = Box<dyn std::error::Error + Send + Sync>;

/// The result of a call to the database.
pub type Result<T> = std::result::Result<T, StoreError>;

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

/// How long the database bears with a transaction.
#[derive(Clone, Copy, Debug)]
pub struct Timeouts {
    /// If the node falls silent for this long, the database frees what it has locked.
    pub idle: Duration,
    /// A statement fails once it has waited this long for a lock. A server does not notice that a waiter has hung up.
    pub lock_wait: Duration,
}

impl Timeouts {
    /// Bears with this much silence, and waits half as long for a lock.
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

    /// Sorts an error of this store or of one of its transactions.
    fn classify(&self, error: &StoreError) -> ErrorClass;

    /// Reads jobs without locking them, and without their payloads unless they are selected by name.
    async fn read(&self, selection: Selection<'_>) -> Result<Vec<JobRow>>;

    /// One page of jobs, and how many match in all.
    async fn list(&self, listing: &Listing) -> Result<(Vec<Listed>, u64)>;

    /// The jobs that are running or have their next occurrence before a time.
    async fn forecast_groups(&self, before: Micros) -> Result<Vec<ForecastGroup>>;

    /// The recorded runs of these jobs, by job id, the latest first.
    async fn history(&self, jobs: &[i64]) -> Result<Vec<(i64, RunRow)>>;

    /// For each pool, the earliest `wake_at` in `span` among the jobs that `handlers` can run.
    async fn next_wakes(
        &self,
        pools: &[String],
        handlers: &Handlers,
        span: Range<Micros>,
    ) -> Result<Vec<Option<Micros>>>;

    /// Numbers each pair of a job's name and a digest of its declaration, in the order the store first saw them.
    async fn number_declarations(&self, declarations: &[(String, i64)]) -> Result<Vec<i64>>;

    /// Adds a node, and returns an id that no other node ever had.
    async fn join(&self, name: &str, lease: Micros, abilities: &str) -> Result<i64>;

    /// Renews the node's lease if it still has one, on a connection that nothing else uses.
    async fn renew(&self, node: i64) -> Result<Heartbeat>;

    /// Removes a node. Given a heartbeat, it does so only if there has been none since.
    async fn evict(&self, node: i64, unless_after: Option<Micros>) -> Result<()>;

    /// The nodes, with their names and abilities.
    async fn nodes(&self) -> Result<Vec<NodeRow>>;

    /// Deletes some of what is past keeping, and says whether more may be left.
    async fn prune(&self, retention: Retention) -> Result<bool>;

    /// Calls `on_notify` after each [`Session::notify`], until the connection fails. With no way to listen, it returns `Ok`.
    async fn listen(&self, on_notify: &(dyn Fn() + Sync)) -> Result<()>;
}

/// Statements inside a transaction, which may be the program's own.
#[async_trait]
pub trait Session: Send {
    /// Locks jobs and reads them. [`Selection::Due`] and [`Selection::Unlocked`] pass over locked rows. Others wait.
    async fn lock(&mut self, selection: Selection<'_>) -> Result<Vec<JobRow>>;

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
