use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use scheduled_runtime::store::{
    ErrorClass, ForecastGroup, Handlers, Heartbeat, JobRow, Listed, Listing, Micros, NodeRow, Result, Retention,
    RunRow, Selection, Store, StoreError, Timeouts, Transaction, async_trait,
};
use sqlx::Pool;

use crate::database::{Backend, CLAIMS_AT_ONCE, Lane, Lent, Source, TIMEOUTS};
use crate::error_class::classify;
use crate::presence::Presence;
use crate::session::SqlSession;
use crate::statement::Tables;
use crate::{Builder, Error};

/// Jobs kept in SQLite, PostgreSQL or MySQL. Give it to the scheduler's `start_with`.
///
/// It is a cheap clone.
#[derive(Clone)]
pub struct SqlStore {
    pub(crate) tables: Tables,
    pub(crate) source: Arc<dyn Source>,
    pub(crate) presence: Option<Arc<Presence>>,
    pub(crate) connections_for_jobs: u32,
}

impl SqlStore {
    /// Opens the database at `url`, and makes or migrates the store's tables. SQLite's file is created if it is missing.
    ///
    /// The URL starts with `sqlite://`, `postgres://` or `mysql://`, and each needs the feature of that name.
    ///
    /// # Errors
    ///
    /// The URL is wrong, its feature is off, the server refuses or does not answer in 10 s, or the tables need a newer
    /// version.
    pub async fn connect(url: impl AsRef<str>) -> std::result::Result<Self, Error> {
        Self::builder().connect(url).await
    }

    /// Uses the database of the program's own pool.
    ///
    /// Jobs' transactions come from that pool. The scheduler opens connections of its own with the same settings, so
    /// that a busy pool cannot cost the node its lease.
    ///
    /// # Errors
    ///
    /// The server cannot be reached, or the tables need a newer version.
    pub async fn from_pool<DB: Backend>(pool: Pool<DB>) -> std::result::Result<Self, Error> {
        Self::builder().connect_pool(pool).await
    }

    /// For a store with another table prefix, or its SQL.
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(crate) fn observed(&self, mut nodes: Vec<NodeRow>) -> Result<Vec<NodeRow>> {
        self.presence.as_ref().map_or(Ok(()), |presence| presence.observe(&mut nodes))?;
        Ok(nodes)
    }
}

/// Passes an answer on, once its connection has committed and is back in the pool.
async fn committed<T>(answer: T, connection: Box<dyn Lent>) -> Result<T> {
    connection.commit().await.map(|()| answer)
}

#[async_trait]
impl Store for SqlStore {
    async fn begin(&self, timeouts: Timeouts) -> Result<Box<dyn Transaction>> {
        Ok(Box::new(SqlSession { store: self.clone(), connection: self.source.begin(timeouts).await? }))
    }

    fn claims_at_once(&self) -> usize {
        self.tables.pick(1, CLAIMS_AT_ONCE, CLAIMS_AT_ONCE)
    }

    fn transactions_at_once(&self) -> usize {
        let connections = self.connections_for_jobs.try_into().unwrap_or(usize::MAX);
        self.tables.pick(1, connections, connections)
    }

    fn classify(&self, error: &StoreError) -> ErrorClass {
        error.downcast_ref().map_or(ErrorClass::Transient, |error| classify(self.tables.database, error))
    }

    async fn read(&self, selection: Selection<'_>) -> Result<Vec<JobRow>> {
        let mut connection = self.source.lend(Lane::Read).await?;
        committed(self.tables.read(connection.wire(), selection).await?, connection).await
    }

    async fn list(&self, listing: &Listing) -> Result<(Vec<Listed>, u64)> {
        let mut connection = self.source.lend(Lane::Search).await?;
        committed(self.tables.list(connection.wire(), listing).await?, connection).await
    }

    async fn forecast_groups(&self, before: Micros) -> Result<Vec<ForecastGroup>> {
        let mut connection = self.source.lend(Lane::Read).await?;
        committed(self.tables.forecast_groups(connection.wire(), before).await?, connection).await
    }

    async fn history(&self, jobs: &[i64]) -> Result<Vec<(i64, RunRow)>> {
        let mut connection = self.source.lend(Lane::Read).await?;
        committed(self.tables.history(connection.wire(), jobs).await?, connection).await
    }

    async fn next_wakes(
        &self,
        pools: &[String],
        handlers: &Handlers,
        span: Range<Micros>,
    ) -> Result<Vec<Option<Micros>>> {
        let mut connection = self.source.lend(Lane::Read).await?;
        committed(self.tables.next_wakes(connection.wire(), pools, handlers, span).await?, connection).await
    }

    async fn number_declarations(&self, declarations: &[(String, i64)]) -> Result<Vec<i64>> {
        let mut connection = self.source.begin(TIMEOUTS).await?;
        committed(self.tables.number_declarations(connection.wire(), declarations).await?, connection).await
    }

    async fn join(&self, name: &str, lease: Micros, abilities: &str) -> Result<i64> {
        let mut transaction = self.source.begin(TIMEOUTS).await?;
        let node = self.tables.join(transaction.wire(), name, lease, abilities).await?;
        self.presence.as_ref().map_or(Ok(()), |presence| presence.enter(node))?;
        transaction.commit().await.inspect_err(|_| self.presence.iter().for_each(|presence| presence.leave(node)))?;
        Ok(node)
    }

    async fn renew(&self, node: i64) -> Result<Heartbeat> {
        let mut connection = self.source.lend(Lane::Lease).await?;
        match &self.presence {
            Some(presence) => presence.beat(node)?,
            None => self.tables.beat(connection.wire(), node).await?,
        }
        let Heartbeat { now, nodes } = committed(self.tables.pulse(connection.wire()).await?, connection).await?;
        Ok(Heartbeat { now, nodes: self.observed(nodes)? })
    }

    async fn evict(&self, node: i64, unless_after: Option<Micros>) -> Result<()> {
        self.presence.iter().for_each(|presence| presence.leave(node));
        let mut connection = self.source.begin(TIMEOUTS).await?;
        self.tables.evict(connection.wire(), node, unless_after).await?;
        connection.commit().await
    }

    async fn nodes(&self) -> Result<Vec<NodeRow>> {
        let mut connection = self.source.lend(Lane::Read).await?;
        self.observed(committed(self.tables.nodes(connection.wire()).await?, connection).await?)
    }

    async fn prune(&self, retention: Retention) -> Result<bool> {
        let mut connection = self.source.lend(Lane::Read).await?;
        let found = committed(self.tables.prunable(connection.wire(), retention).await?, connection).await?;
        if found.0.is_empty() {
            return Ok(false);
        }
        let mut connection = self.source.begin(TIMEOUTS).await?;
        committed(self.tables.prune(connection.wire(), retention, found).await?, connection).await
    }

    async fn listen(&self, on_notify: &(dyn Fn() + Sync)) -> Result<()> {
        self.source.listen(&format!("{}jobs", self.tables.prefix), on_notify).await
    }
}

impl fmt::Debug for SqlStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Tables { database, prefix } = &self.tables;
        f.debug_struct("SqlStore").field("database", database).field("prefix", prefix).finish_non_exhaustive()
    }
}
