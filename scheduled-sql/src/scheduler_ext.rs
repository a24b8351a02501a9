//! Calls on a scheduler that join the program's own transaction.

use std::ops::DerefMut;

use scheduled_runtime::store::{Session, store_failed};
use scheduled_runtime::transactions::{JobTransaction, add_through, cannot_join, remove_through};
use scheduled_runtime::{Error, Job, JobHandle, Scheduler};

use crate::Database;
use crate::driver::{Backend, Connection};
use crate::error_class::{BusyRetry, has_stale_snapshot};
use crate::repeatable_read::RepeatableRead;
use crate::session::SqlSession;
use crate::transaction::store_on;

/// Adds and removes jobs inside the program's own transaction, so that an order and its timeout commit together.
///
/// The transaction is sqlx's, or a job's own [`Transaction`](crate::Transaction), on the store's database. On SQLite,
/// one that reads before it writes must start with `begin_with("BEGIN IMMEDIATE")`.
///
/// ```
/// use std::time::Duration;
/// use scheduled_runtime::{Job, Payload, Scheduler, task, trigger};
/// use scheduled_sql::SchedulerExt;
///
/// #[task]
/// async fn cancel_order(Payload(id): Payload<i64>) {}
///
/// async fn place_order(scheduler: &Scheduler, pool: &sqlx::SqlitePool, id: i64) -> anyhow::Result<()> {
///     let mut tx = pool.begin().await?;
///     sqlx::query("INSERT INTO orders (id) VALUES (?)").bind(id).execute(&mut *tx).await?;
///     let timeout = Job::call(cancel_order, &id).name(format!("order-{id}"));
///     scheduler.add_in(&mut tx, timeout.trigger(trigger::after(Duration::from_mins(30)))).await?;
///     Ok(tx.commit().await?)
/// }
///
/// async fn pay(scheduler: &Scheduler, pool: &sqlx::SqlitePool, id: i64) -> anyhow::Result<()> {
///     let mut tx = pool.begin().await?;
///     let open = sqlx::query("UPDATE orders SET paid = TRUE WHERE id = ? AND NOT paid").bind(id).execute(&mut *tx).await?;
///     anyhow::ensure!(open.rows_affected() == 1, "the order is paid already, or has timed out");
///     scheduler.remove_in(&mut tx, format!("order-{id}")).await?;
///     Ok(tx.commit().await?)
/// }
/// ```
pub trait SchedulerExt: private::IsScheduler {
    /// Like [`Scheduler::add`] for a task job, but the job exists only once `transaction` has committed.
    ///
    /// Listeners hear no `Scheduled` event, since it may yet roll back.
    ///
    /// # Errors
    ///
    /// Those of `add`, or the job is not one that is stored. After an error of kind `Store`, roll back.
    fn add_in(
        &self,
        transaction: &mut impl OpenTransaction,
        job: Job,
    ) -> impl Future<Output = Result<JobHandle, Error>> + Send;

    /// Like [`Scheduler::remove`] for a stored job, but the job is gone only once `transaction` has committed.
    ///
    /// No run starts in between. One in progress is cancelled after the commit, and its own transaction rolled back.
    ///
    /// # Errors
    ///
    /// Those of `remove`, the job is in memory, or the transaction is that job's own. After an error of kind `Store`,
    /// roll back. After any other, such as `UnknownJob`, the transaction can go on.
    fn remove_in(
        &self,
        transaction: &mut impl OpenTransaction,
        name: impl Into<String>,
    ) -> impl Future<Output = Result<(), Error>> + Send;
}

/// A transaction that [`SchedulerExt`] can join: `sqlx::Transaction`, or a job's [`Transaction`](crate::Transaction).
pub trait OpenTransaction: private::Joinable {}

impl<T: private::Joinable> OpenTransaction for T {}

mod private {
    use super::{Backend, DerefMut, JobTransaction};

    pub trait IsScheduler {}

    pub trait Joinable: DerefMut<Target = <Self::Database as sqlx::Database>::Connection> + Send {
        type Database: Backend;

        fn completion(&self) -> Option<JobTransaction> {
            None
        }
    }
}

impl private::IsScheduler for Scheduler {}

impl<DB: Backend> private::Joinable for sqlx::Transaction<'_, DB> {
    type Database = DB;
}

impl<DB: Backend> private::Joinable for crate::Transaction<DB> {
    type Database = DB;

    fn completion(&self) -> Option<JobTransaction> {
        Some(self.completion.clone())
    }
}

impl SchedulerExt for Scheduler {
    async fn add_in(&self, transaction: &mut impl OpenTransaction, job: Job) -> Result<JobHandle, Error> {
        add_through(self, &mut *join(self, transaction).await?, job).await
    }

    fn remove_in(
        &self,
        transaction: &mut impl OpenTransaction,
        name: impl Into<String>,
    ) -> impl Future<Output = Result<(), Error>> + Send {
        let (name, completion) = (name.into(), transaction.completion());
        async move { remove_through(self, &mut *join(self, transaction).await?, completion.as_ref(), &name).await }
    }
}

async fn join<'a, T: OpenTransaction>(
    scheduler: &Scheduler,
    transaction: &'a mut T,
) -> Result<Box<dyn Session + 'a>, Error> {
    let store = store_on::<T::Database>(scheduler).map_err(cannot_join)?;
    // A job's transaction is read committed.
    let may_be_repeatable_read = store.tables.database == Database::MySql && transaction.completion().is_none();
    let connection: &mut dyn Connection = &mut **transaction;
    if may_be_repeatable_read {
        return Ok(Box::new(RepeatableRead::new(store, connection)));
    }
    if store.tables.database == Database::Sqlite {
        // Take the write lock now, with a write that changes nothing. After a read, taking it could fail for good.
        let retry = BusyRetry::start(Database::Sqlite);
        while let Err(error) = connection.execute(store.tables.statement("DELETE FROM {prefix}schema WHERE 0")).await {
            if has_stale_snapshot(&error) {
                return Err(cannot_join(
                    "it began by reading, and another has written since; start it with `begin_with(\"BEGIN IMMEDIATE\")`",
                ));
            }
            retry.pause_or_fail(error).await.map_err(store_failed)?;
        }
    }
    Ok(Box::new(SqlSession { store, connection }))
}
