//! The scheduler's own connections, which the program's queries and jobs cannot use up.

use std::any::Any;
use std::time::Duration;

use scheduled_runtime::store::{Result, Timeouts, async_trait};
use sqlx::pool::PoolConnection;
use sqlx::{ConnectOptions as _, Pool};

use super::{Driver, Wire, script};
use crate::Database;

pub(crate) const CLAIMS_AT_ONCE: usize = 3;
const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(4);
/// How long a frozen node may hold the locks of the store's small transactions. Others wait a little longer.
pub(crate) const TIMEOUTS: Timeouts = Timeouts { idle: Duration::from_secs(5), lock_wait: Duration::from_secs(8) };

/// What a connection is for, if not for a transaction. Leases, reads and transactions do not wait for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    Read,
    /// Reads whose statements are not kept prepared.
    Search,
    Lease,
}

/// [`Pools`] of any database.
#[async_trait]
pub(crate) trait Source: Any + Send + Sync {
    async fn lend(&self, lane: Lane) -> Result<Box<dyn Lent>>;
    async fn begin(&self, timeouts: Timeouts) -> Result<Box<dyn Lent>>;
    async fn listen(&self, channel: &str, on_notify: &(dyn Fn() + Sync)) -> Result<()>;
}

/// A connection from a pool. Unless it is committed or rolled back, it is closed: that rolls back, and needs no answer
/// from a server that may be out of reach.
#[async_trait]
pub(crate) trait Lent: Send {
    fn wire(&mut self) -> &mut dyn Wire;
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
    pub(crate) fn beside(program: Pool<DB>) -> Self {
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
    fn options(program: &Pool<DB>) -> super::ConnectOptions<DB> {
        DB::tune((*program.connect_options()).clone()).disable_statement_logging()
    }

    async fn borrow(&self, pool: &Pool<DB>) -> Result<Box<Borrowed<DB>>> {
        if pool.num_idle() == 0 {
            // The program may have changed its password since.
            pool.set_connect_options(Self::options(&self.program));
        }
        Ok(Box::new(Borrowed { connection: Some(pool.acquire().await?), is_in_transaction: false }))
    }
}

#[async_trait]
impl<DB: Driver> Source for Pools<DB> {
    async fn lend(&self, lane: Lane) -> Result<Box<dyn Lent>> {
        let mut lent = self.borrow(if lane == Lane::Lease { &self.lease } else { &self.read }).await?;
        if DB::needs_transaction(lent.connection(), lane) {
            lent.begin(TIMEOUTS, "").await?;
        }
        Ok(lent)
    }

    async fn begin(&self, timeouts: Timeouts) -> Result<Box<dyn Lent>> {
        let mut lent = self.borrow(&self.write).await?;
        lent.begin(timeouts, DB::PLANNER).await?;
        Ok(lent)
    }

    async fn listen(&self, channel: &str, on_notify: &(dyn Fn() + Sync)) -> Result<()> {
        DB::listen(&self.read, channel, on_notify).await
    }
}

struct Borrowed<DB: Driver> {
    connection: Option<PoolConnection<DB>>,
    is_in_transaction: bool,
}

impl<DB: Driver> Borrowed<DB> {
    fn connection(&mut self) -> &mut DB::Connection {
        self.connection.as_mut().expect("it is held until it is given back")
    }

    async fn begin(&mut self, timeouts: Timeouts, settings: &str) -> Result<()> {
        self.is_in_transaction = true;
        self.connection().script(script([DB::BEGIN, &DB::limit(timeouts), settings])).await
    }

    async fn give_back(&mut self, verb: &str) -> Result<()> {
        if self.is_in_transaction {
            self.connection().script(DB::end(verb)).await?;
        }
        self.connection = None;
        Ok(())
    }
}

#[async_trait]
impl<DB: Driver> Lent for Borrowed<DB> {
    fn wire(&mut self) -> &mut dyn Wire {
        self.connection()
    }

    async fn commit(mut self: Box<Self>) -> Result<()> {
        self.give_back("COMMIT").await
    }

    async fn rollback(mut self: Box<Self>) -> Result<()> {
        self.give_back("ROLLBACK").await
    }
}

impl<DB: Driver> Drop for Borrowed<DB> {
    fn drop(&mut self) {
        drop(self.connection.take().map(PoolConnection::detach));
    }
}
