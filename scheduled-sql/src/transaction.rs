//! A job's writes, committed with its completion.

use std::any::Any;
use std::fmt;
use std::ops::{Deref, DerefMut};

use scheduled_runtime::store::{self, EndedEarly, ErrorClass, Timeouts, async_trait};
use scheduled_runtime::transactions::{self, JobTransaction};
use scheduled_runtime::{JobContext, JobError, Parameter, ParameterSetup, Scheduler};
use sqlx::{AssertSqlSafe, SqlSafeStr as _};
use sqlx_core::transaction::TransactionManager as _;

use crate::driver::{Backend, Connection, script};
use crate::error_class::{classify, has_code};
use crate::pool::{JobConnection, Pools};
use crate::session::{AsConnection, SqlSession};
use crate::{Database, SqlStore};

const NO_SQL_STORE: &str = "the scheduler was not started with a `SqlStore`";
/// The SQLSTATE for "a transaction is in progress".
const ACTIVE_TRANSACTION: &str = "25001";

/// A parameter of a stored, async job: a transaction that commits together with the run's completion.
///
/// What the job writes through it takes effect exactly once, even across crashes and takeovers. If the attempt fails,
/// or another node has taken the run over, it is rolled back. If its connection breaks, the run is cut off and runs again.
///
/// ```
/// use scheduled_runtime::{JobContext, scheduled};
/// use scheduled_sql::Transaction;
/// use sqlx::Sqlite;
///
/// #[scheduled(cron = "0 0 1 1 * *", scope = "cluster", name = "invoices")]
/// async fn bill(mut tx: Transaction<Sqlite>, cx: JobContext) -> Result<(), sqlx::Error> {
///     let month = cx.scheduled_at_local().strftime("%Y-%m").to_string();
///     sqlx::query("INSERT INTO invoices (month) VALUES (?)").bind(month).execute(&mut *tx).await?;
///     Ok(())
/// }
/// ```
///
/// Return the error of a query that fails: after a deadlock MySQL rolls back, and commits each later statement by itself.
/// An attempt whose transaction has ended like that, or by its own `COMMIT` or `ROLLBACK`, fails and is not retried.
///
/// It holds a connection for the whole attempt, so a job that names no pool runs on `"transactions"`, which admits only
/// as many runs as there are connections for.
///
/// On SQLite it holds the only write lock, so other stored jobs wait for it, and so would a call such as `add` from the
/// job itself: use [`SchedulerExt`](crate::SchedulerExt) there.
pub struct Transaction<DB: Backend> {
    /// `None` only while it is being opened or dropped.
    open: Option<JobConnection<DB>>,
    store: SqlStore,
    pub(crate) completion: JobTransaction,
}

impl<DB: Backend> Parameter for Transaction<DB> {
    type Prepared = ();
    type Value<'run> = Self;

    fn prepare(setup: &mut ParameterSetup<'_>) -> Result<(), JobError> {
        transactions::require_store(setup, |store| downcast_store::<DB>(store).map(drop));
        if setup.is_async() { Ok(()) } else { Err("a `Transaction` is awaited; make the function `async`".into()) }
    }

    async fn extract((): &(), cx: &JobContext) -> Result<Self, JobError> {
        let completion = JobTransaction::begin(cx).map_err(JobError::permanent)?;
        let store = store_on::<DB>(cx.scheduler()).map_err(JobError::permanent)?;
        let mut transaction = Self { open: None, store, completion };
        let begun = begin(pools(&transaction.store)?).await;
        transaction.open = Some(begun.inspect_err(|error| transaction.completion.fail(error))?);
        Ok(transaction)
    }
}

/// Begins through sqlx, so that a `begin` of the job's own makes a savepoint.
async fn begin<DB: Backend>(pools: &Pools<DB>) -> sqlx::Result<JobConnection<DB>> {
    loop {
        let mut connection = pools.job_connection().await?;
        let sql = AssertSqlSafe(script([DB::BEGIN, DB::JOB_SETUP])).into_sql_str();
        match DB::TransactionManager::begin(&mut *connection, Some(sql)).await {
            Ok(()) => return Ok(connection),
            Err(error) if classify(DB::DATABASE, &error) == ErrorClass::Busy => connection.give_back(),
            // On MySQL with `autocommit = 0`, any query of the program's leaves a transaction open.
            Err(error) if has_code(&error, ACTIVE_TRANSACTION) => {}
            Err(error) => return Err(error),
        }
    }
}

/// The scheduler's store, if it is on this kind of database.
pub(crate) fn store_on<DB: Backend>(scheduler: &Scheduler) -> Result<SqlStore, String> {
    downcast_store::<DB>(&*transactions::store_of(scheduler).ok_or(NO_SQL_STORE)?)
}

fn downcast_store<DB: Backend>(store: &dyn Any) -> Result<SqlStore, String> {
    let store: &SqlStore = store.downcast_ref().ok_or(NO_SQL_STORE)?;
    pools::<DB>(store).map(|_| store.clone())
}

fn pools<DB: Backend>(store: &SqlStore) -> Result<&Pools<DB>, String> {
    let elsewhere =
        || format!("the transaction is on {:?}, but the store is on {:?}", DB::DATABASE, store.tables.database);
    (&*store.pool as &dyn Any).downcast_ref().ok_or_else(elsewhere)
}

impl<DB: Backend> Deref for Transaction<DB> {
    type Target = DB::Connection;

    fn deref(&self) -> &DB::Connection {
        self.open.as_ref().expect("it is open while the job has it")
    }
}

impl<DB: Backend> DerefMut for Transaction<DB> {
    fn deref_mut(&mut self) -> &mut DB::Connection {
        self.open.as_mut().expect("it is open while the job has it")
    }
}

impl<DB: Backend> Drop for Transaction<DB> {
    fn drop(&mut self) {
        self.completion.give_back(
            self.open.take().map(|connection| Box::new(SqlSession { store: self.store.clone(), connection }) as _),
        );
    }
}

impl<DB: Backend> fmt::Debug for Transaction<DB> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transaction").field("store", &self.store).finish_non_exhaustive()
    }
}

impl<DB: Backend> AsConnection for JobConnection<DB> {
    fn as_connection(&mut self) -> &mut dyn Connection {
        &mut **self
    }
}

#[async_trait]
impl<DB: Backend> store::Transaction for SqlSession<JobConnection<DB>> {
    async fn reclaim(&mut self, timeouts: Timeouts) -> store::Result<()> {
        match self.connection.script(script([&DB::set_timeouts(timeouts), DB::CHECK_STILL_OPEN])).await {
            Err(error) if error.downcast_ref().is_some_and(DB::has_ended) => Err(EndedEarly.into()),
            answer => answer,
        }
    }

    async fn commit(mut self: Box<Self>) -> store::Result<()> {
        if DB::DATABASE == Database::MySql {
            // The connection may go back to the program's pool, which must not keep the time limits.
            self.connection.script(DB::end("COMMIT")).await?;
        }
        DB::TransactionManager::commit(&mut *self.connection).await?;
        self.give_back_if_ended();
        Ok(())
    }

    /// On MySQL, a connection whose query was dropped cannot be used again, so it is closed.
    async fn abandon(self: Box<Self>) -> store::Result<()> {
        if DB::DATABASE == Database::MySql { Ok(()) } else { self.rollback().await }
    }

    async fn rollback(mut self: Box<Self>) -> store::Result<()> {
        if DB::DATABASE == Database::MySql {
            self.connection.script(DB::end("ROLLBACK")).await?;
        }
        DB::TransactionManager::rollback(&mut *self.connection).await?;
        self.give_back_if_ended();
        Ok(())
    }
}

impl<DB: Backend> SqlSession<JobConnection<DB>> {
    /// A job that leaked a nested transaction has left one open.
    fn give_back_if_ended(self) {
        if DB::TransactionManager::get_transaction_depth(&self.connection) == 0 {
            self.connection.give_back();
        }
    }
}
