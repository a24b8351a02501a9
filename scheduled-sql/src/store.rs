use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use scheduled_runtime::store::{
    Activity, Backlog, Due, ErrorClass, ForecastGroup, Heartbeat, JobRow, Listed, Listing, Micros, NodeRow, Prune,
    Queue, Result, RunRow, Selection, Store, StoreError, Timeouts, Transaction, async_trait,
};
use sqlx::Pool;

use crate::driver::{Backend, Purpose};
use crate::error_class::classify;
use crate::node_locks::NodeLocks;
use crate::pool::{CLAIMS_AT_ONCE, ConnectionPool, PooledConnection, TIMEOUTS};
use crate::session::SqlSession;
use crate::statement::Tables;
use crate::tables::{forecast, jobs, listing, nodes, pruning, queues, runs};
use crate::{Builder, Error};

/// Jobs kept in SQLite, PostgreSQL or MySQL. Give it to the scheduler's `start_with`.
///
/// It is a cheap clone.
#[derive(Clone)]
pub struct SqlStore {
    pub(crate) tables: Tables,
    pub(crate) pool: Arc<dyn ConnectionPool>,
    pub(crate) node_locks: Option<Arc<NodeLocks>>,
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

    pub(crate) fn with_liveness(&self, mut nodes: Vec<NodeRow>) -> Result<Vec<NodeRow>> {
        self.node_locks.as_ref().map_or(Ok(()), |locks| locks.read_liveness(&mut nodes))?;
        Ok(nodes)
    }
}

/// Commits and returns the connection to its pool, then gives back `answer`.
async fn committed<T>(answer: T, connection: Box<dyn PooledConnection>) -> Result<T> {
    connection.commit().await.map(|()| answer)
}

#[async_trait]
impl Store for SqlStore {
    async fn begin(&self, timeouts: Timeouts) -> Result<Box<dyn Transaction>> {
        Ok(Box::new(SqlSession { store: self.clone(), connection: self.pool.begin(timeouts).await? }))
    }

    fn claims_at_once(&self) -> usize {
        self.tables.dialect(1, CLAIMS_AT_ONCE, CLAIMS_AT_ONCE)
    }

    fn transactions_at_once(&self) -> usize {
        let connections = self.connections_for_jobs.try_into().unwrap_or(usize::MAX);
        self.tables.dialect(1, connections, connections)
    }

    fn has_one_writer(&self) -> bool {
        self.tables.dialect(true, false, false)
    }

    fn classify(&self, error: &StoreError) -> ErrorClass {
        error.downcast_ref().map_or(ErrorClass::Transient, |error| classify(self.tables.database, error))
    }

    async fn insert(&self, job: &JobRow, notify: bool) -> Result<bool> {
        let mut pooled = self.pool.acquire(Purpose::Write).await?;
        committed(jobs::insert_one(&self.tables, pooled.connection(), job, notify).await?, pooled).await
    }

    async fn read(&self, selection: Selection<'_>) -> Result<Vec<JobRow>> {
        let mut pooled = self.pool.acquire(Purpose::Read).await?;
        committed(jobs::read(&self.tables, pooled.connection(), selection).await?, pooled).await
    }

    async fn list(&self, listing: &Listing) -> Result<(Vec<Listed>, u64)> {
        let mut pooled = self.pool.acquire(Purpose::Search).await?;
        committed(listing::page(&self.tables, pooled.connection(), listing).await?, pooled).await
    }

    async fn forecast_groups(&self, before: Micros) -> Result<Vec<ForecastGroup>> {
        let mut pooled = self.pool.acquire(Purpose::Read).await?;
        committed(forecast::groups(&self.tables, pooled.connection(), before).await?, pooled).await
    }

    async fn history(&self, jobs: &[i64]) -> Result<Vec<(i64, RunRow)>> {
        let mut pooled = self.pool.acquire(Purpose::Read).await?;
        committed(runs::history(&self.tables, pooled.connection(), jobs).await?, pooled).await
    }

    async fn last_successes(&self) -> Result<Vec<(i64, Micros)>> {
        let mut pooled = self.pool.acquire(Purpose::Read).await?;
        committed(runs::last_successes(&self.tables, pooled.connection()).await?, pooled).await
    }

    async fn next_wakes(&self, span: Range<Micros>) -> Result<Vec<(Queue, Micros)>> {
        let mut pooled = self.pool.acquire(Purpose::Read).await?;
        committed(queues::next_wakes(&self.tables, pooled.connection(), span).await?, pooled).await
    }

    async fn backlog(&self, due: Due<'_>, count_running: bool) -> Result<Backlog> {
        let mut pooled = self.pool.acquire(Purpose::Read).await?;
        committed(queues::backlog(&self.tables, pooled.connection(), due, count_running).await?, pooled).await
    }

    async fn number_declarations(&self, declarations: &[(String, i64)]) -> Result<Vec<i64>> {
        let mut pooled = self.pool.begin(TIMEOUTS).await?;
        committed(nodes::number_declarations(&self.tables, pooled.connection(), declarations).await?, pooled).await
    }

    async fn join(&self, name: &str, lease: Micros, abilities: &str) -> Result<i64> {
        let mut transaction = self.pool.begin(TIMEOUTS).await?;
        let node = nodes::insert(&self.tables, transaction.connection(), name, lease, abilities).await?;
        self.node_locks.as_ref().map_or(Ok(()), |locks| locks.lock(node))?;
        transaction.commit().await.inspect_err(|_| self.node_locks.iter().for_each(|locks| locks.unlock(node)))?;
        Ok(node)
    }

    async fn renew(&self, node: i64, activity: Activity) -> Result<Heartbeat> {
        let mut pooled = self.pool.acquire(Purpose::Lease).await?;
        match &self.node_locks {
            Some(node_locks) => node_locks.touch(node, activity)?,
            None => nodes::renew_lease(&self.tables, pooled.connection(), node, activity).await?,
        }
        let Heartbeat { now, nodes } =
            committed(nodes::heartbeats(&self.tables, pooled.connection()).await?, pooled).await?;
        Ok(Heartbeat { now, nodes: self.with_liveness(nodes)? })
    }

    async fn mark_silent(&self, node: i64) -> Result<()> {
        let mut pooled = self.pool.begin(TIMEOUTS).await?;
        nodes::mark_silent(&self.tables, pooled.connection(), node).await?;
        pooled.commit().await
    }

    async fn evict(&self, node: i64, unless_after: Option<Micros>) -> Result<()> {
        self.node_locks.iter().for_each(|locks| locks.unlock(node));
        let mut pooled = self.pool.begin(TIMEOUTS).await?;
        nodes::delete(&self.tables, pooled.connection(), node, unless_after).await?;
        pooled.commit().await
    }

    async fn nodes(&self) -> Result<Vec<NodeRow>> {
        let mut pooled = self.pool.acquire(Purpose::Read).await?;
        self.with_liveness(committed(nodes::list(&self.tables, pooled.connection()).await?, pooled).await?)
    }

    async fn last_seen(&self, now: Option<Micros>) -> Result<Micros> {
        let mut pooled = self.pool.acquire(if now.is_some() { Purpose::Write } else { Purpose::Read }).await?;
        committed(nodes::last_seen(&self.tables, pooled.connection(), now).await?, pooled).await
    }

    async fn prune(&self, prune: Prune) -> Result<Option<Prune>> {
        let mut pooled = self.pool.acquire(Purpose::Read).await?;
        let found = committed(pruning::find(&self.tables, pooled.connection(), prune).await?, pooled).await?;
        if found.jobs.is_empty() {
            return Ok(found.rest);
        }
        let mut pooled = self.pool.begin(TIMEOUTS).await?;
        committed(pruning::apply(&self.tables, pooled.connection(), found).await?, pooled).await
    }

    async fn close(&self) {
        self.pool.close().await;
    }

    async fn listen(&self, on_notify: &(dyn Fn() + Sync)) -> Result<()> {
        self.pool.listen(&self.tables.channel(), on_notify).await
    }
}

impl fmt::Debug for SqlStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Tables { database, prefix, .. } = &self.tables;
        f.debug_struct("SqlStore").field("database", database).field("prefix", prefix).finish_non_exhaustive()
    }
}
