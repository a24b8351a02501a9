//! The store's statements inside a transaction: the scheduler's, a job's or the program's.

use scheduled_runtime::store::{Change, JobRow, NodeRow, Result, Selection, Session, Transaction, async_trait};

use crate::driver::Connection;
use crate::pool::PooledConnection;
use crate::tables::{changes, jobs, nodes};
use crate::{Database, SqlStore};

pub(crate) struct SqlSession<C> {
    pub(crate) store: SqlStore,
    pub(crate) connection: C,
}

/// Gives access to the connection of an open transaction, whoever owns it.
pub(crate) trait AsConnection: Send {
    fn as_connection(&mut self) -> &mut dyn Connection;
}

impl AsConnection for Box<dyn PooledConnection> {
    fn as_connection(&mut self) -> &mut dyn Connection {
        self.connection()
    }
}

impl AsConnection for &mut dyn Connection {
    fn as_connection(&mut self) -> &mut dyn Connection {
        *self
    }
}

#[async_trait]
impl<C: AsConnection> Session for SqlSession<C> {
    async fn lock(&mut self, selection: Selection<'_>) -> Result<Vec<JobRow>> {
        jobs::lock(&self.store.tables, self.connection.as_connection(), selection).await
    }

    async fn read(&mut self, selection: Selection<'_>) -> Result<Vec<JobRow>> {
        jobs::read(&self.store.tables, self.connection.as_connection(), selection).await
    }

    async fn insert(&mut self, jobs: &[JobRow]) -> Result<Vec<JobRow>> {
        jobs::insert(&self.store.tables, self.connection.as_connection(), jobs).await
    }

    async fn write(&mut self, changes: &[Change]) -> Result<Vec<i64>> {
        changes::write(&self.store.tables, self.connection.as_connection(), changes).await
    }

    async fn nodes(&mut self) -> Result<Vec<NodeRow>> {
        self.store.with_liveness(nodes::list(&self.store.tables, self.connection.as_connection()).await?)
    }

    async fn notify(&mut self) -> Result<()> {
        if self.store.tables.database != Database::Postgres {
            return Ok(());
        }
        self.connection.as_connection().script(format!("NOTIFY {}", self.store.tables.channel())).await
    }
}

#[async_trait]
impl Transaction for SqlSession<Box<dyn PooledConnection>> {
    async fn commit(self: Box<Self>) -> Result<()> {
        self.connection.commit().await
    }

    async fn rollback(self: Box<Self>) -> Result<()> {
        self.connection.rollback().await
    }
}
