//! The scheduler's own connections, which the program's queries and jobs cannot use up.

use std::any::Any;
use std::time::Duration;

use scheduled_runtime::store::{Result, Timeouts, async_trait};
use sqlx::pool::PoolConnection;
use sqlx::{ConnectOptions as _, Pool};

use crate::Database;
use crate::driver::{ConnectOptions, Connection, Driver, Purpose, script};

pub(crate) const CLAIMS_AT_ONCE: usize = 3;
const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(4);
/// For the store's short transactions. `lock_wait` is the longer, so a waiter outlasts a frozen node's locks.
pub(crate) const TIMEOUTS: Timeouts = Timeouts { idle: Duration::from_secs(5), lock_wait: Duration::from_secs(8) };

/// [`Pools`] of any database.
#[async_trait]
pub(crate) trait ConnectionPool: Any + Send + Sync {
    async fn acquire(&self, purpose: Purpose) -> Result<Box<dyn PooledConnection>>;
    async fn begin(&self, timeouts: Timeouts) -> Result<Box<dyn PooledConnection>>;
    async fn listen(&self, channel: &str, on_notify: &(dyn Fn() + Sync)) -> Result<()>;
}

/// A connection that `commit` or `rollback` returns to its pool. Dropping it closes it instead, which rolls back
/// without waiting for a server that may be unreachable.
#[async_trait]
pub(crate) trait PooledConnection: Send {
    fn connection(&mut self) -> &mut dyn Connection;
    async fn commit(self: Box<Self>) -> Result<()>;
    async fn rollback(self: Box<Self>) -> Result<()>;
}

pub(crate) struct Pools<DB: Driver> {
    /// Where jobs' transactions come from.
    pub(crate) program: Pool<DB>,
    write: Pool<DB>,
    read: Pool<DB>,
    lease: Pool<DB>,
}

impl<DB: Driver> Pools<DB> {
    /// Copies the settings of the program's pool, with its hooks.
    pub(crate) fn new(program: Pool<DB>) -> Self {
        let sized = |size| {
            let options = program.options().clone().min_connections(0).max_connections(size);
            options.acquire_timeout(ACQUIRE_TIMEOUT).connect_lazy_with(Self::options(&program))
        };
        // The program's calls take at most 3 writers and 2 readers, completions a writer, and listening a reader.
        // SQLite has one writer, and its own wait for the lock is a slow poll.
        let writers =
            if DB::DATABASE == Database::Sqlite { 1 } else { 4 + u32::try_from(CLAIMS_AT_ONCE).expect("it is small") };
        // The lease has a spare, since sqlx pings a connection that is given back, and sets that no time limit.
        Self { write: sized(writers), read: sized(5), lease: sized(2), program }
    }

    /// sqlx would log each large batch as a slow statement.
    fn options(program: &Pool<DB>) -> ConnectOptions<DB> {
        DB::configure((*program.connect_options()).clone()).disable_statement_logging()
    }

    async fn check_out(&self, pool: &Pool<DB>) -> Result<Box<ConnectionGuard<DB>>> {
        if pool.num_idle() == 0 {
            // The program may have changed its password since.
            pool.set_connect_options(Self::options(&self.program));
        }
        Ok(Box::new(ConnectionGuard { connection: Some(pool.acquire().await?), is_in_transaction: false }))
    }
}

#[async_trait]
impl<DB: Driver> ConnectionPool for Pools<DB> {
    async fn acquire(&self, purpose: Purpose) -> Result<Box<dyn PooledConnection>> {
        let mut guard = self.check_out(if purpose == Purpose::Lease { &self.lease } else { &self.read }).await?;
        if DB::needs_transaction(guard.connection(), purpose) {
            guard.begin(TIMEOUTS, "").await?;
        }
        Ok(guard)
    }

    async fn begin(&self, timeouts: Timeouts) -> Result<Box<dyn PooledConnection>> {
        let mut guard = self.check_out(&self.write).await?;
        guard.begin(timeouts, DB::PLANNER_SETTINGS).await?;
        Ok(guard)
    }

    async fn listen(&self, channel: &str, on_notify: &(dyn Fn() + Sync)) -> Result<()> {
        DB::listen(&self.read, channel, on_notify).await
    }
}

struct ConnectionGuard<DB: Driver> {
    connection: Option<PoolConnection<DB>>,
    is_in_transaction: bool,
}

impl<DB: Driver> ConnectionGuard<DB> {
    fn connection(&mut self) -> &mut DB::Connection {
        self.connection.as_mut().expect("it is held until it is given back")
    }

    async fn begin(&mut self, timeouts: Timeouts, settings: &str) -> Result<()> {
        self.is_in_transaction = true;
        self.connection().script(script([DB::BEGIN, &DB::set_timeouts(timeouts), settings])).await
    }

    async fn finish(&mut self, verb: &str) -> Result<()> {
        if self.is_in_transaction {
            self.connection().script(DB::end(verb)).await?;
        }
        self.connection = None;
        Ok(())
    }
}

#[async_trait]
impl<DB: Driver> PooledConnection for ConnectionGuard<DB> {
    fn connection(&mut self) -> &mut dyn Connection {
        self.connection()
    }

    async fn commit(mut self: Box<Self>) -> Result<()> {
        self.finish("COMMIT").await
    }

    async fn rollback(mut self: Box<Self>) -> Result<()> {
        self.finish("ROLLBACK").await
    }
}

impl<DB: Driver> Drop for ConnectionGuard<DB> {
    fn drop(&mut self) {
        drop(self.connection.take().map(PoolConnection::detach));
    }
}
