//! The scheduler's own connections, which the program's queries and jobs cannot use up.

use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use scheduled_runtime::store::{Result, Timeouts, async_trait};
use sqlx::{ConnectOptions as _, Connection as _, Pool};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use crate::Database;
use crate::driver::{Connection, Driver, Purpose, script};

pub(crate) const CLAIMS_AT_ONCE: usize = 3;
const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(4);
/// A connection that has been idle for longer is pinged before it is used.
const WARM: Duration = Duration::from_secs(2);
const PING_TIMEOUT: Duration = Duration::from_secs(1);
/// For the store's short transactions. `lock_wait` is the longer, so a waiter outlasts a frozen node's locks.
pub(crate) const TIMEOUTS: Timeouts = Timeouts { idle: Duration::from_secs(5), lock_wait: Duration::from_secs(8) };

/// [`Pools`] of any database.
#[async_trait]
pub(crate) trait ConnectionPool: Any + Send + Sync {
    async fn acquire(&self, purpose: Purpose) -> Result<Box<dyn PooledConnection>>;
    async fn begin(&self, timeouts: Timeouts) -> Result<Box<dyn PooledConnection>>;
    async fn listen(&self, channel: &str, on_notify: &(dyn Fn() + Sync)) -> Result<()>;
    /// Closes the connections that are not in use. Later calls open new ones.
    #[allow(dead_code)]
    async fn close(&self);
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
    owns_program: bool,
    idle: Arc<Idle<DB>>,
    write: Arc<Semaphore>,
    read: Arc<Semaphore>,
    lease: Arc<Semaphore>,
}

/// Connections that are not in use, and since when. sqlx's pool would ping each one that is given back.
struct Idle<DB: Driver>(Mutex<Vec<(DB::Connection, Instant)>>);

impl<DB: Driver> Idle<DB> {
    fn lock(&self) -> MutexGuard<'_, Vec<(DB::Connection, Instant)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<DB: Driver> Pools<DB> {
    pub(crate) fn new(program: Pool<DB>, owns_program: bool) -> Self {
        // SQLite has one writer, and its own wait for the lock is a slow poll.
        let writers = if DB::DATABASE == Database::Sqlite { 1 } else { 4 + CLAIMS_AT_ONCE };
        let [write, read, lease] = [writers, 4, 2].map(|size| Arc::new(Semaphore::new(size)));
        Self { program, owns_program, idle: Arc::new(Idle(Mutex::default())), write, read, lease }
    }

    /// A pool of one connection, with the settings and hooks that the program's pool has now.
    fn twin(&self) -> Pool<DB> {
        // sqlx would log each large batch as a slow statement.
        let options = DB::configure((*self.program.connect_options()).clone()).disable_statement_logging();
        let pool = self.program.options().clone().min_connections(0).max_connections(1);
        pool.acquire_timeout(ACQUIRE_TIMEOUT).connect_lazy_with(options)
    }

    async fn check_out(&self, permits: &Arc<Semaphore>) -> Result<Box<ConnectionGuard<DB>>> {
        let permit = timeout(ACQUIRE_TIMEOUT, permits.clone().acquire_owned()).await;
        let permit = permit.map_err(|_| sqlx::Error::PoolTimedOut)??;
        let connection = Some(self.reuse_or_connect().await?);
        Ok(Box::new(ConnectionGuard { connection, is_in_transaction: false, idle: self.idle.clone(), _permit: permit }))
    }

    async fn reuse_or_connect(&self) -> Result<DB::Connection> {
        let latest = self.idle.lock().pop();
        if let Some((mut connection, since)) = latest {
            if since.elapsed() < WARM || matches!(timeout(PING_TIMEOUT, connection.ping()).await, Ok(Ok(()))) {
                return Ok(connection);
            }
            self.idle.lock().clear();
        }
        let mut connection = self.twin().acquire().await?.detach();
        DB::set_up_session(&mut connection, TIMEOUTS).await?;
        Ok(connection)
    }
}

#[async_trait]
impl<DB: Driver> ConnectionPool for Pools<DB> {
    async fn acquire(&self, purpose: Purpose) -> Result<Box<dyn PooledConnection>> {
        let permits = match purpose {
            Purpose::Read | Purpose::Search => &self.read,
            Purpose::Write => &self.write,
            Purpose::Lease => &self.lease,
        };
        let mut guard = self.check_out(permits).await?;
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
        DB::listen(&self.twin(), channel, on_notify).await
    }

    async fn close(&self) {
        let idle = std::mem::take(&mut *self.idle.lock());
        let closing = async {
            for (connection, _) in idle {
                _ = connection.close().await;
            }
            while let Some(connection) = self.owns_program.then(|| self.program.try_acquire()).flatten() {
                _ = connection.close().await;
            }
        };
        _ = timeout(PING_TIMEOUT, closing).await;
    }
}

struct ConnectionGuard<DB: Driver> {
    connection: Option<DB::Connection>,
    is_in_transaction: bool,
    idle: Arc<Idle<DB>>,
    _permit: OwnedSemaphorePermit,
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
        self.idle.lock().extend(self.connection.take().map(|connection| (connection, Instant::now())));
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
        if self.connection.is_some() {
            // If this one broke, so may the others have.
            self.idle.lock().iter_mut().for_each(|(_, since)| *since = since.checked_sub(WARM).unwrap_or(*since));
        }
    }
}
