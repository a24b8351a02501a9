//! The store's statements inside a transaction: the scheduler's, a job's or the program's.

use scheduled_runtime::store::{Change, JobRow, NodeRow, Result, Selection, Session, Transaction, async_trait};

use crate::database::{Lent, Wire};
use crate::{Database, SqlStore};

pub(crate) struct SqlSession<C> {
    pub(crate) store: SqlStore,
    pub(crate) connection: C,
}

/// Something that has a connection in a transaction.
pub(crate) trait Connected: Send {
    fn connection(&mut self) -> &mut dyn Wire;
}

impl Connected for Box<dyn Lent> {
    fn connection(&mut self) -> &mut dyn Wire {
        self.wire()
    }
}

impl Connected for &mut dyn Wire {
    fn connection(&mut self) -> &mut dyn Wire {
        *self
    }
}

#[async_trait]
impl<C: Connected> Session for SqlSession<C> {
    async fn lock(&mut self, selection: Selection<'_>) -> Result<Vec<JobRow>> {
        self.store.tables.lock(self.connection.connection(), selection).await
    }

    async fn insert(&mut self, jobs: &[JobRow]) -> Result<Vec<JobRow>> {
        self.store.tables.insert(self.connection.connection(), jobs).await
    }

    async fn write(&mut self, changes: &[Change]) -> Result<Vec<i64>> {
        self.store.tables.write(self.connection.connection(), changes).await
    }

    async fn nodes(&mut self) -> Result<Vec<NodeRow>> {
        self.store.observed(self.store.tables.nodes(self.connection.connection()).await?)
    }

    async fn notify(&mut self) -> Result<()> {
        if self.store.tables.database != Database::Postgres {
            return Ok(());
        }
        self.connection.connection().script(self.store.tables.statement("NOTIFY {prefix}jobs").text).await
    }
}

#[async_trait]
impl Transaction for SqlSession<Box<dyn Lent>> {
    async fn commit(self: Box<Self>) -> Result<()> {
        self.connection.commit().await
    }

    async fn rollback(self: Box<Self>) -> Result<()> {
        self.connection.rollback().await
    }
}
