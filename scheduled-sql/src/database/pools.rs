//! The scheduler's own connections, which the program's queries and jobs cannot use up.

use std::any::Any;
use std::time::Duration;

use scheduled_runtime::store::{Patience, Result, async_trait};
use sqlx::pool::PoolConnection;
use sqlx::{ConnectOptions as _, Pool};

use super::{Driver, Wire, script};
use crate::Database;

const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(4);

/// What a connection is for. Each purpose has its own, so that none waits for another.
#[derive(Clone, Copy)]
pub(crate) enum Lane {
    Write,
    Read,
    Lease,
}

/// [`Pools`] of any database.
#[async_trait]
pub(crate) trait Source: Any + Send + Sync {
    async fn lend(&self, lane: Lane) -> Result<Box<dyn Lent>>;
    async fn begin(&self, patience: Patience) -> Result<Box<dyn Lent>>;
    async fn listen(&self, channel: &str, on_hint: &(dyn Fn() + Sync)) -> Result<()>;
}

/// A connection from a pool. Unless it is given back, it is closed: that rolls back, and needs no answer from a server
/// that may be out of reach.
#[async_trait]
pub(crate) trait Lent: Send {
    fn wire(&mut self) -> &mut dyn Wire;
    fn give_back(self: Box<Self>);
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
        // The program's calls take at most 3 writers and 2 readers, and listening takes a reader.
        // SQLite has one writer, and its own wait for the lock is a slow poll.
        let writers = if DB::DATABASE == Database::Sqlite { 1 } else { 5 };
        Self { write: sized(writers), read: sized(5), lease: sized(1), program }
    }

    /// sqlx would log each large batch as a slow statement.
    fn options(program: &Pool<DB>) -> super::ConnectOptions<DB> {
        DB::tune((*program.connect_options()).clone()).disable_statement_logging()
    }
}

#[async_trait]
impl<DB: Driver> Source for Pools<DB> {
    async fn lend(&self, lane: Lane) -> Result<Box<dyn Lent>> {
        let pool = match lane {
            Lane::Write => &self.write,
            Lane::Read => &self.read,
            Lane::Lease => &self.lease,
        };
        if pool.num_idle() == 0 {
            // The program may have changed its password since.
            pool.set_connect_options(Self::options(&self.program));
        }
        Ok(Box::new(Borrowed(Some(pool.acquire().await?))))
    }

    async fn begin(&self, patience: Patience) -> Result<Box<dyn Lent>> {
        let mut connection = self.lend(Lane::Write).await?;
        connection.wire().script(script([DB::BEGIN, &DB::limit(patience), DB::PLANNER])).await?;
        Ok(connection)
    }

    async fn listen(&self, channel: &str, on_hint: &(dyn Fn() + Sync)) -> Result<()> {
        DB::listen(&self.read, channel, on_hint).await
    }
}

struct Borrowed<DB: Driver>(Option<PoolConnection<DB>>);

#[async_trait]
impl<DB: Driver> Lent for Borrowed<DB> {
    fn wire(&mut self) -> &mut dyn Wire {
        &mut **self.0.as_mut().expect("it is held until it is given back")
    }

    fn give_back(mut self: Box<Self>) {
        self.0 = None;
    }

    async fn commit(mut self: Box<Self>) -> Result<()> {
        self.wire().script(DB::end("COMMIT")).await.map(|()| self.give_back())
    }

    async fn rollback(mut self: Box<Self>) -> Result<()> {
        self.wire().script(DB::end("ROLLBACK")).await.map(|()| self.give_back())
    }
}

impl<DB: Driver> Drop for Borrowed<DB> {
    fn drop(&mut self) {
        drop(self.0.take().map(PoolConnection::detach));
    }
}
