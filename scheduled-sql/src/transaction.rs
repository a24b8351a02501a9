//! A job's writes, committed with its completion.

use std::any::Any;
use std::fmt;
use std::ops::{Deref, DerefMut};

use scheduled_runtime::store::{self, EndedEarly, ErrorClass, JobTransaction, Store, Timeouts, async_trait};
use scheduled_runtime::{JobContext, JobError, Parameter, ParameterSetup, Scheduler};
use sqlx::{AssertSqlSafe, Pool};

use crate::driver::{Backend, Connection, script};
use crate::error_class::classify;
use crate::pool::Pools;
use crate::session::{AsConnection, SqlSession};
use crate::{Database, SqlStore};

const NO_SQL_STORE: &str = "the scheduler was not started with a `SqlStore`";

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
/// An attempt whose transaction has ended like that fails, and is not retried.
///
/// It holds a connection for the whole attempt, so a job that names no pool runs on `"transactions"`, which admits only
/// as many runs as there are connections for.
///
/// On SQLite it holds the only write lock, so other stored jobs wait for it, and so would a call such as `add` from the
/// job itself: use [`SchedulerExt`](crate::SchedulerExt) there.
pub struct Transaction<DB: Backend> {
    /// `None` only while it is being opened or dropped.
    open: Option<sqlx::Transaction<'static, DB>>,
    store: SqlStore,
    pub(crate) completion: JobTransaction,
}

impl<DB: Backend> Parameter for Transaction<DB> {
    type Prepared = ();
    type Value<'run> = Self;

    fn prepare(setup: &mut ParameterSetup<'_>) -> Result<(), JobError> {
        store::require_store(setup, |store| downcast_store::<DB>(store).map(drop));
        if setup.is_async() { Ok(()) } else { Err("a `Transaction` is awaited; make the function `async`".into()) }
    }

    async fn extract((): &(), cx: &JobContext) -> Result<Self, JobError> {
        let completion = JobTransaction::begin(cx).map_err(JobError::permanent)?;
        let (store, pool) = store_and_pool::<DB>(cx.scheduler()).map_err(JobError::permanent)?;
        let mut transaction = Self { open: None, store, completion };
        // Keep waiting while all connections are in use. The job's own timeout bounds the wait.
        while transaction.open.is_none() {
            match begin(pool.clone()).await {
                Ok(begun) => transaction.open = Some(begun),
                Err(sqlx::Error::PoolTimedOut) => {}
                Err(error) if classify(DB::DATABASE, &error) == ErrorClass::Busy => {}
                Err(error) => {
                    transaction.completion.fail(&error);
                    return Err(error.into());
                }
            }
        }
        Ok(transaction)
    }
}

/// Begins on a task of its own, so that it finishes even if the attempt is dropped. If sqlx's MySQL driver is dropped
/// halfway, it returns the connection to the program's pool with the transaction still open.
async fn begin<DB: Backend>(pool: Pool<DB>) -> sqlx::Result<sqlx::Transaction<'static, DB>> {
    let begun = tokio::spawn(async move { pool.begin_with(AssertSqlSafe(script([DB::BEGIN, DB::JOB_SETUP]))).await });
    begun.await.map_err(std::io::Error::from)?
}

/// A connection with the pool's settings and hooks, which takes none of its slots.
async fn connect_outside_pool<DB: Backend>(pool: &Pool<DB>) -> sqlx::Result<DB::Connection> {
    let twin = pool.options().clone().min_connections(0).connect_lazy_with((*pool.connect_options()).clone());
    Ok(twin.acquire().await?.detach())
}

/// The scheduler's store and the program's pool, if they are on this kind of database.
pub(crate) fn store_and_pool<DB: Backend>(scheduler: &Scheduler) -> Result<(SqlStore, Pool<DB>), String> {
    downcast_store(&*store::store_of(scheduler).ok_or(NO_SQL_STORE)?)
}

fn downcast_store<DB: Backend>(store: &dyn Any) -> Result<(SqlStore, Pool<DB>), String> {
    let store: &SqlStore = store.downcast_ref().ok_or(NO_SQL_STORE)?;
    let pools: Option<&Pools<DB>> = (&*store.pool as &dyn Any).downcast_ref();
    let elsewhere =
        || format!("the transaction is on {:?}, but the store is on {:?}", DB::DATABASE, store.tables.database);
    Ok((store.clone(), pools.ok_or_else(elsewhere)?.program.clone()))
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

impl<DB: Backend> AsConnection for sqlx::Transaction<'static, DB> {
    fn as_connection(&mut self) -> &mut dyn Connection {
        &mut **self
    }
}

#[async_trait]
impl<DB: Backend> store::Transaction for SqlSession<sqlx::Transaction<'static, DB>> {
    async fn reclaim(&mut self, timeouts: Timeouts) -> store::Result<()> {
        match self
            .connection
            .script(script([&DB::set_timeouts(timeouts), DB::CHECK_STILL_OPEN.unwrap_or_default()]))
            .await
        {
            Err(error) if DB::CHECK_STILL_OPEN.is_some() && self.store.classify(&error) == ErrorClass::Refused => {
                Err(EndedEarly.into())
            }
            answer => answer,
        }
    }

    async fn commit(mut self: Box<Self>) -> store::Result<()> {
        if DB::DATABASE == Database::MySql {
            // The connection goes back to the program's pool, which must not keep the limit.
            if let Err(error) = self.connection.script(DB::end("COMMIT")).await {
                _ = self.rollback().await;
                return Err(error);
            }
        }
        Ok(self.connection.commit().await?)
    }

    /// sqlx's MySQL driver loses its place in the server's answers if a query is dropped, and may then wait for ever.
    /// A transaction cannot close its connection, so the pool gets a new one in its place.
    async fn abandon(mut self: Box<Self>) -> store::Result<()> {
        if DB::DATABASE == Database::MySql
            && let Ok((_, pool)) = downcast_store::<DB>(&self.store)
            && let Ok(fresh) = connect_outside_pool(&pool).await
        {
            *self.connection = fresh;
            return Ok(());
        }
        self.rollback().await
    }

    async fn rollback(mut self: Box<Self>) -> store::Result<()> {
        if DB::DATABASE == Database::MySql {
            self.connection.script(DB::end("ROLLBACK")).await?;
        }
        Ok(self.connection.rollback().await?)
    }
}
