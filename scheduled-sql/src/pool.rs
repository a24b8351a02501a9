//! The scheduler's own connections, which the program's queries and jobs cannot use up.

mod budget;
mod connector;
mod job_connection;
mod set;

use std::any::Any;
use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use scheduled_runtime::store::{Result, Timeouts, async_trait, warn};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep, timeout, timeout_at};

pub(crate) use self::budget::{Budget, MIN_CONNECTIONS};
pub(crate) use self::connector::Connector;
pub(crate) use self::job_connection::JobConnection;
use self::set::{Checkout, ConnectionSet, SHRINK_TIME};
use crate::driver::{Connection, Driver, IDLE_LIMIT, Purpose, script};
use crate::error_class::{is_full, is_starting};
use crate::statement::Tables;
use crate::{Database, galera};

pub(crate) const CLAIMS_AT_ONCE: usize = 3;
const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(4);
const RETRY_PAUSE: Duration = Duration::from_millis(100);
/// For the store's short transactions. `lock_wait` is the longer, so a waiter outlasts a frozen node's locks.
pub(crate) const TIMEOUTS: Timeouts = Timeouts { idle: Duration::from_secs(5), lock_wait: Duration::from_secs(8) };

/// [`Pools`] of any database.
#[async_trait]
pub(crate) trait ConnectionPool: Any + Send + Sync {
    async fn acquire(&self, purpose: Purpose) -> Result<Box<dyn PooledConnection>>;
    async fn begin(&self, timeouts: Timeouts) -> Result<Box<dyn PooledConnection>>;
    async fn listen(&self, channel: &str, on_notify: &(dyn Fn() + Sync)) -> Result<()>;
    /// Closes the connections, each as soon as it is not in use. Later calls open new ones.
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

/// What a connection is used for, in the order of who gets one when the server has too few.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Lease,
    Work,
    Job,
}

/// A node's connections. The [`Budget`] bounds them, and they make do with fewer if others have used up the login's.
pub(crate) struct Pools<DB: Driver> {
    connector: Connector<DB>,
    /// Apart from the others, also because a connection's I/O is driven by the thread that opened it.
    lease: Arc<ConnectionSet<DB::Connection>>,
    work: Arc<ConnectionSet<DB::Connection>>,
    jobs: Arc<ConnectionSet<DB::Connection>>,
    /// SQLite has one writer, and its own wait for the lock is a slow poll.
    sqlite_writer: Option<Arc<Semaphore>>,
    listeners: Option<Semaphore>,
    stop_listening: Notify,
    /// When the server last had no room for a connection.
    full_at: Mutex<Option<Instant>>,
    /// Set on Galera, once the tables exist.
    galera: OnceLock<Tables>,
}

impl<DB: Driver> Pools<DB> {
    pub(crate) fn new(connector: Connector<DB>, budget: Budget, first: DB::Connection) -> Self {
        let [lease, work, jobs] = [budget.lease, budget.work, budget.jobs].map(ConnectionSet::new);
        work.add_idle(first);
        Self {
            connector,
            lease,
            work,
            jobs,
            sqlite_writer: (DB::DATABASE == Database::Sqlite).then(|| Arc::new(Semaphore::new(1))),
            listeners: (budget.listeners > 0).then(|| Semaphore::new(budget.listeners)),
            stop_listening: Notify::new(),
            full_at: Mutex::default(),
            galera: OnceLock::new(),
        }
    }

    /// From now on, refuses a connection to another member of the Galera cluster than the one that nodes write to.
    pub(crate) async fn keep_to_one_member(&self, tables: Tables) -> Result<()> {
        _ = self.galera.set(tables);
        self.close().await;
        self.acquire(Purpose::Read).await?.commit().await
    }

    /// Waits for as long as all connections are in use. The job's own timeout bounds that.
    pub(crate) async fn job_connection(&self) -> sqlx::Result<JobConnection<DB>> {
        loop {
            let connection = match &self.connector {
                Connector::Url(_) => self.check_out(Use::Job).await.map(JobConnection::Own),
                Connector::Program(pool) => JobConnection::from_program(pool).await,
            };
            match connection {
                Err(error) if is_full(&error) => self.make_room(Use::Job, &error),
                Err(sqlx::Error::PoolTimedOut) => self.explain_program_pool().await?,
                Err(sqlx::Error::Io(error)) if error.kind() == ErrorKind::ResourceBusy => {}
                answer => return answer,
            }
            sleep(RETRY_PAUSE).await;
        }
    }

    /// Finds out whether the program's pool timed out because the server refuses connections.
    async fn explain_program_pool(&self) -> sqlx::Result<()> {
        match timeout(ACQUIRE_TIMEOUT, self.connector.connect_for_job()).await {
            Ok(Ok(connection)) => _ = sqlx::Connection::close(connection).await,
            Ok(Err(error)) if is_full(&error) => self.make_room(Use::Job, &error),
            Ok(Err(error)) => return Err(error),
            Err(_) => return Err(connector::no_answer(ACQUIRE_TIMEOUT)),
        }
        Ok(())
    }

    async fn check_out(&self, usage: Use) -> sqlx::Result<Checkout<DB::Connection>> {
        let set = match usage {
            Use::Lease => &self.lease,
            Use::Work => &self.work,
            Use::Job => &self.jobs,
        };
        let deadline = Instant::now() + ACQUIRE_TIMEOUT;
        let (mut kept_permit, mut refusal) = (None, None);
        loop {
            let permit = match kept_permit.take() {
                Some(permit) => permit,
                None => {
                    timeout_at(deadline, set.permit()).await.map_err(|_| refusal.take().unwrap_or_else(all_in_use))?
                }
            };
            if let Some(connection) = set.take_idle().await {
                return Ok(set.check_out(connection, permit));
            }
            let error = match self.connect(usage).await {
                Ok(connection) => return Ok(set.check_out(connection, permit)),
                Err(error) => error,
            };
            // One may have come back meanwhile.
            if let Some(connection) = set.take_idle().await {
                return Ok(set.check_out(connection, permit));
            }
            if is_full(&error) {
                if usage == Use::Lease && !self.work.is_empty() {
                    self.make_room(usage, &error);
                    let taken = Box::pin(self.check_out(Use::Work)).await.map_err(|_| error)?;
                    return Ok(set.check_out(taken.detach(), permit));
                }
                kept_permit = set.shrink(permit);
                if set.is_empty() {
                    self.make_room(usage, &error);
                } else {
                    self.note_full(&error);
                }
            } else if !is_starting(&error) {
                return Err(error);
            }
            if Instant::now() + RETRY_PAUSE >= deadline {
                return Err(error);
            }
            refusal = Some(error);
            sleep(RETRY_PAUSE).await;
        }
    }

    async fn connect(&self, usage: Use) -> sqlx::Result<DB::Connection> {
        let connect = async {
            if usage == Use::Job {
                return self.connector.connect_for_job().await;
            }
            let mut connection = self.connector.connect_own().await?;
            if let Some(tables) = self.galera.get() {
                galera::require_writer(tables, &mut connection).await.map_err(sqlx::Error::Configuration)?;
            }
            Ok(connection)
        };
        timeout(ACQUIRE_TIMEOUT, Box::pin(connect)).await.map_err(|_| connector::no_answer(ACQUIRE_TIMEOUT))?
    }

    /// Closes connections that the node can do without, for a use that has none.
    fn make_room(&self, usage: Use, refusal: &sqlx::Error) {
        self.note_full(refusal);
        self.stop_listening.notify_waiters();
        self.work.trim(Duration::ZERO, 1);
        if usage != Use::Job {
            self.jobs.trim(Duration::ZERO, 0);
        }
    }

    fn note_full(&self, refusal: &sqlx::Error) {
        if !self.was_full_lately() {
            warn(format_args!("making do with fewer connections: {refusal}"));
        }
        *self.full_at.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
    }

    fn was_full_lately(&self) -> bool {
        self.full_at.lock().unwrap_or_else(PoisonError::into_inner).is_some_and(|at| at.elapsed() < 2 * SHRINK_TIME)
    }

    async fn guard(&self, usage: Use, is_writing: bool) -> sqlx::Result<Box<ConnectionGuard<DB>>> {
        let writer = match self.sqlite_writer.clone().filter(|_| is_writing) {
            Some(writer) => timeout(ACQUIRE_TIMEOUT, writer.acquire_owned()).await.map_err(|_| all_in_use())?.ok(),
            None => None,
        };
        Ok(Box::new(ConnectionGuard {
            checkout: self.check_out(usage).await?,
            is_in_transaction: false,
            _writer: writer,
        }))
    }
}

fn all_in_use() -> sqlx::Error {
    let why = format!("the store's connections have all been waiting for other statements for {ACQUIRE_TIMEOUT:?}");
    io::Error::new(ErrorKind::ResourceBusy, why).into()
}

#[async_trait]
impl<DB: Driver> ConnectionPool for Pools<DB> {
    async fn acquire(&self, purpose: Purpose) -> Result<Box<dyn PooledConnection>> {
        let usage = if purpose == Purpose::Lease { Use::Lease } else { Use::Work };
        if usage == Use::Lease {
            // Renewals come regularly, so this needs no timer.
            self.work.trim(IDLE_LIMIT, 1);
            self.jobs.trim(IDLE_LIMIT, 0);
        }
        let mut guard = self.guard(usage, purpose == Purpose::Write).await?;
        // The other nodes may have moved to another member, and left this node's connections behind.
        if let Some(tables) = self.galera.get().filter(|_| usage == Use::Lease)
            && let Err(error) = galera::require_writer(tables, guard.connection()).await
        {
            self.close().await;
            return Err(error);
        }
        if DB::needs_transaction(guard.checkout.get(), purpose) {
            guard.begin(TIMEOUTS, "").await?;
        }
        Ok(guard)
    }

    async fn begin(&self, timeouts: Timeouts) -> Result<Box<dyn PooledConnection>> {
        let mut guard = self.guard(Use::Work, true).await?;
        guard.begin(timeouts, DB::PLANNER_SETTINGS).await?;
        Ok(guard)
    }

    async fn listen(&self, channel: &str, on_notify: &(dyn Fn() + Sync)) -> Result<()> {
        let Some(listeners) = &self.listeners else { return Ok(()) };
        let _permit = listeners.acquire().await?;
        let stopped = self.stop_listening.notified();
        if !self.was_full_lately() {
            let pool = self.connector.pool_of_one();
            tokio::select! {
                ended = DB::listen(&pool, channel, on_notify) => return ended,
                () = stopped => {}
            }
        }
        Err("the server has no connection to spare for listening".into())
    }

    async fn close(&self) {
        tokio::join!(self.lease.close(), self.work.close(), self.jobs.close());
    }
}

struct ConnectionGuard<DB: Driver> {
    checkout: Checkout<DB::Connection>,
    is_in_transaction: bool,
    _writer: Option<OwnedSemaphorePermit>,
}

impl<DB: Driver> ConnectionGuard<DB> {
    async fn begin(&mut self, timeouts: Timeouts, settings: &str) -> Result<()> {
        self.is_in_transaction = true;
        self.connection().script(script([DB::BEGIN, &DB::set_timeouts(timeouts), settings])).await
    }

    async fn finish(mut self, verb: &str) -> Result<()> {
        if self.is_in_transaction {
            self.connection().script(DB::end(verb)).await?;
        }
        self.checkout.give_back();
        Ok(())
    }
}

#[async_trait]
impl<DB: Driver> PooledConnection for ConnectionGuard<DB> {
    fn connection(&mut self) -> &mut dyn Connection {
        self.checkout.get_mut()
    }

    async fn commit(self: Box<Self>) -> Result<()> {
        self.finish("COMMIT").await
    }

    async fn rollback(self: Box<Self>) -> Result<()> {
        self.finish("ROLLBACK").await
    }
}
