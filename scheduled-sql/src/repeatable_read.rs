//! Adding and removing jobs in the program's own transaction on MySQL, which by default is `REPEATABLE READ`.
//!
//! There a plain read sees an old snapshot. A locking read or a delete that does not find one row by its whole primary key
//! also locks the gaps around it, and other jobs could be neither added nor completed until the program commits. So keys
//! are looked up on a connection of the store's, and the transaction locks only by primary key.

use std::collections::BTreeSet;
use std::slice;

use scheduled_runtime::store::{
    Change, JobRow, NodeRow, Result, Selection, Session, Store, Write, async_trait, on_store_thread,
};

use crate::SqlStore;
use crate::driver::{Connection, Purpose, RowCallback};
use crate::statement::Statement;
use crate::tables::{changes, jobs, runs};

const TRIES: u32 = 5;

pub(crate) struct RepeatableRead<'a> {
    store: SqlStore,
    connection: Latest<'a>,
}

/// Lets a statement lock a row that has changed since the snapshot. MariaDB would roll the transaction back.
struct Latest<'a> {
    connection: &'a mut dyn Connection,
    has_snapshot_isolation: bool,
}

impl<'a> RepeatableRead<'a> {
    pub(crate) fn new(store: SqlStore, connection: &'a mut dyn Connection) -> Self {
        Self { connection: Latest { connection, has_snapshot_isolation: store.tables.has_snapshot_isolation }, store }
    }

    /// Locks the rows that hold these names.
    async fn lock_names(&mut self, names: &[String]) -> Result<Vec<JobRow>> {
        let tables = &self.store.tables;
        // Only the transaction sees what it has added itself.
        let mut ids: BTreeSet<i64> = jobs::ids(tables, &mut self.connection, names).await?.into_iter().collect();
        ids.extend(self.committed_ids(names).await?);
        while !ids.is_empty() {
            let candidates: Vec<i64> = ids.iter().copied().collect();
            let mut rows = jobs::lock(tables, &mut self.connection, Selection::Ids(&candidates)).await?;
            rows.retain(|row| names.contains(&row.name));
            if rows.len() == names.len() {
                return Ok(rows);
            }
            // While this waited for a lock, another transaction may have given the name to a new row.
            ids.extend(self.committed_ids(names).await?);
            if ids.len() == candidates.len() {
                return Ok(rows);
            }
        }
        Ok(Vec::new())
    }

    fn committed_ids(&self, names: &[String]) -> impl Future<Output = Result<Vec<i64>>> + use<> {
        let (store, names) = (self.store.clone(), names.to_vec());
        on_store_thread(async move {
            let mut pooled = store.pool.acquire(Purpose::Read).await?;
            let ids = jobs::ids(&store.tables, pooled.connection(), &names).await?;
            pooled.commit().await.map(|()| ids)
        })
    }

    async fn delete(&mut self, change: &Change) -> Result<Vec<i64>> {
        let (store, job) = (self.store.clone(), change.version.id);
        let row_only = Change { version: change.version, write: Write::Delete { has_history: false } };
        let deleted = changes::write(&self.store.tables, &mut self.connection, &[row_only]).await?;
        if !deleted.is_empty() {
            // Nothing adds to its history while its row is locked.
            let history = on_store_thread(async move { store.history(&[job]).await }).await?;
            let keys: Vec<_> = history.iter().map(|(_, run)| (job, run.slot)).collect();
            runs::delete_slots(&self.store.tables, &mut self.connection, &keys).await?;
        }
        Ok(deleted)
    }
}

#[async_trait]
impl Session for RepeatableRead<'_> {
    async fn lock(&mut self, selection: Selection<'_>) -> Result<Vec<JobRow>> {
        match selection {
            Selection::Names(names) => self.lock_names(names).await,
            _ => jobs::lock(&self.store.tables, &mut self.connection, selection).await,
        }
    }

    async fn read(&mut self, selection: Selection<'_>) -> Result<Vec<JobRow>> {
        jobs::read(&self.store.tables, &mut self.connection, selection).await
    }

    /// Looks first, since an insert that meets its name locks the gap before that name.
    async fn insert(&mut self, rows: &[JobRow]) -> Result<Vec<JobRow>> {
        let mut existing = Vec::new();
        for row in rows {
            // It goes round again if another transaction has taken the name in between.
            for tries in 1.. {
                let found = self.lock_names(slice::from_ref(&row.name)).await?;
                if !found.is_empty() || jobs::insert_one(&self.store.tables, &mut self.connection, row, false).await? {
                    existing.extend(found);
                    break;
                }
                if tries == TRIES {
                    return Err("the name is taken by a job that cannot be found".into());
                }
            }
        }
        Ok(existing)
    }

    async fn write(&mut self, all: &[Change]) -> Result<Vec<i64>> {
        let mut written = Vec::new();
        for change in all {
            written.extend(match change.write {
                Write::Delete { has_history: true } => self.delete(change).await?,
                _ => changes::write(&self.store.tables, &mut self.connection, slice::from_ref(change)).await?,
            });
        }
        Ok(written)
    }

    async fn nodes(&mut self) -> Result<Vec<NodeRow>> {
        let store = self.store.clone();
        on_store_thread(async move { store.nodes().await }).await
    }

    async fn notify(&mut self) -> Result<()> {
        Ok(())
    }
}

#[async_trait]
impl Connection for Latest<'_> {
    async fn fetch(&mut self, mut statement: Statement<'_>, on_row: RowCallback<'_>) -> Result<()> {
        if self.has_snapshot_isolation {
            statement.text.insert_str(0, "SET STATEMENT innodb_snapshot_isolation = OFF FOR ");
        }
        self.connection.fetch(statement, on_row).await
    }

    async fn script(&mut self, text: String) -> Result<()> {
        self.connection.script(text).await
    }
}
