//! Updating and deleting jobs. A change applies only if its row has not changed since it was read.

use std::collections::HashSet;

use scheduled_runtime::store::{Change, Definition, Progress, Result, Version, Write};

use super::jobs::{by_id, for_update};
use super::{delete_where, runs};
use crate::driver::Connection;
use crate::statement::Column::{Int, Text};
use crate::statement::{Columns, Database, Statement, Tables};

const UNCHANGED: &str = "j.revision = b.revision AND j.wake_at IS NOT DISTINCT FROM b.old_wake_at";

struct Update<'a> {
    version: Version,
    progress: &'a Progress,
    kept: Option<&'a str>,
}

impl Update<'_> {
    const COLUMNS: [(&'static str, crate::statement::Column<Self>); 16] = [
        ("id", Int(|row| Some(row.version.id))),
        ("revision", Int(|row| Some(row.version.revision))),
        ("old_wake_at", Int(|row| row.version.wake_at)),
        ("state", Text(|row| row.progress.state.as_deref())),
        ("wake_at", Int(|row| row.progress.wake_at)),
        ("wake_pool", Text(|row| Some(&row.progress.queue.pool))),
        ("wake_queue", Text(|row| Some(&row.progress.queue.name))),
        ("format", Int(|row| Some(row.progress.format))),
        ("remembered_until", Int(|row| Some(row.progress.remembered_until))),
        ("next_run_at", Int(|row| row.progress.next_run_at)),
        ("ended_at", Int(|row| row.progress.ended_at)),
        ("status", Text(|row| Some(&row.progress.status))),
        ("failing", Int(|row| Some(row.progress.failing.into()))),
        ("last_error", Text(|row| row.progress.last_error.as_deref())),
        ("problem", Text(|row| row.progress.problem.as_deref())),
        ("kept", Text(|row| row.kept)),
    ];
    const SET: &'static str = "j.revision = j.revision + 1, j.state = b.state, j.wake_at = b.wake_at, \
        j.wake_pool = b.wake_pool, j.next_run_at = b.next_run_at, j.ended_at = b.ended_at, j.status = b.status, \
        j.failing = (b.failing <> 0), j.last_error = b.last_error, j.problem = b.problem, \
        j.kept = coalesce(b.kept, j.kept), j.wake_queue = b.wake_queue, j.format = b.format, \
        j.remembered_until = b.remembered_until";
}

struct Redefinition<'a> {
    id: i64,
    name: &'a str,
    definition: &'a Definition,
    payload: Option<&'a str>,
}

impl Redefinition<'_> {
    const COLUMNS: [(&'static str, crate::statement::Column<Self>); 12] = [
        ("id", Int(|row| Some(row.id))),
        ("name", Text(|row| Some(row.name))),
        ("task", Text(|row| row.definition.task.as_deref())),
        ("schedule", Text(|row| Some(&row.definition.schedule))),
        ("schedule_override", Text(|row| row.definition.schedule_override.as_deref())),
        ("options", Text(|row| row.definition.options.as_deref())),
        ("zone", Text(|row| row.definition.zone.as_deref())),
        ("job_group", Text(|row| row.definition.group.as_deref())),
        ("pool", Text(|row| row.definition.pool.as_deref())),
        ("folded_name", Text(|row| row.definition.folded_name.as_deref())),
        ("paused", Int(|row| Some(row.definition.paused.into()))),
        ("payload", Text(|row| row.payload)),
    ];
    const SET: &'static str = "j.task = b.task, j.schedule = b.schedule, j.schedule_override = b.schedule_override, \
        j.options = b.options, j.zone = b.zone, j.job_group = b.job_group, j.paused = (b.paused <> 0), \
        j.pool = b.pool, j.folded_name = b.folded_name, j.payload = coalesce(b.payload, j.payload), j.name = b.name";
}

const VERSION: &Columns<Version> = &[
    ("id", Int(|version| Some(version.id))),
    ("revision", Int(|version| Some(version.revision))),
    ("old_wake_at", Int(|version| version.wake_at)),
];

/// Applies the changes whose rows are unchanged, and returns the ids of those rows.
pub(crate) async fn write(tables: &Tables, connection: &mut dyn Connection, changes: &[Change]) -> Result<Vec<i64>> {
    let written = match tables.database {
        Database::Postgres => write_if_unchanged(tables, connection, changes).await?,
        Database::Sqlite | Database::MySql => lock_and_write(tables, connection, changes).await?,
    };
    let written_if_partial = (written.len() < changes.len()).then(|| written.iter().collect::<HashSet<_>>());
    let (mut redefined, mut recorded, mut deleted) = (Vec::new(), Vec::new(), Vec::new());
    for Change { version: Version { id, .. }, write } in changes {
        match write {
            _ if written_if_partial.as_ref().is_some_and(|written| !written.contains(id)) => {}
            Write::Update { definition, payload, runs, .. } => {
                let payload = payload.as_deref();
                redefined.extend(definition.as_deref().map(|(name, definition)| Redefinition {
                    id: *id,
                    name,
                    definition,
                    payload,
                }));
                recorded.extend(runs.iter().map(|run| (*id, run)));
            }
            Write::Delete { has_history } => deleted.extend(has_history.then_some(*id)),
        }
    }
    for batch in tables.batches(&redefined, &Redefinition::COLUMNS) {
        connection.execute(update(tables, batch, &Redefinition::COLUMNS, Redefinition::SET)).await?;
    }
    runs::insert(tables, connection, &recorded).await?;
    runs::delete(tables, connection, &deleted).await?;
    Ok(written)
}

/// For PostgreSQL, where one statement checks the versions, writes the rows and returns their ids.
async fn write_if_unchanged(tables: &Tables, connection: &mut dyn Connection, changes: &[Change]) -> Result<Vec<i64>> {
    let (updates, deletions) = split(changes.iter());
    let mut written = Vec::with_capacity(changes.len());
    for batch in tables.batches(&updates, &Update::COLUMNS) {
        let statement = update(tables, batch, &Update::COLUMNS, Update::SET);
        written.extend(connection.fetch_ints(statement.sql(" AND ").sql(UNCHANGED).sql(" RETURNING j.id")).await?);
    }
    for batch in tables.batches(&deletions, VERSION) {
        let delete = tables.statement("DELETE FROM {prefix}jobs AS j USING ").batch(batch, VERSION);
        written.extend(
            connection.fetch_ints(delete.sql(" WHERE j.id = b.id AND ").sql(UNCHANGED).sql(" RETURNING j.id")).await?,
        );
    }
    Ok(written)
}

/// For SQLite and MySQL: locks the rows, compares their versions here, and writes those that are unchanged.
async fn lock_and_write(tables: &Tables, connection: &mut dyn Connection, changes: &[Change]) -> Result<Vec<i64>> {
    let mut current = HashSet::new();
    for batch in tables.batches(changes, &[]) {
        let select = by_id(tables, tables.statement("SELECT id, revision, wake_at FROM {prefix}jobs"));
        let select = select.in_ints(batch.iter().map(|change| change.version.id));
        let read = connection.fetch_all(select.sql(for_update(tables, " FOR UPDATE SKIP LOCKED")), |row| {
            Ok((row.int(0)?, row.int(1)?, row.int(2)?))
        });
        current.extend(read.await?);
    }
    let is_current = |version: Version| current.contains(&(Some(version.id), Some(version.revision), version.wake_at));
    let (updates, deletions) = split(changes.iter().filter(|change| is_current(change.version)));
    for batch in tables.batches(&updates, &Update::COLUMNS) {
        connection.execute(update(tables, batch, &Update::COLUMNS, Update::SET)).await?;
    }
    let deleted: Vec<i64> = deletions.iter().map(|version| version.id).collect();
    delete_where(tables, connection, "jobs", "id", &deleted).await?;
    Ok(updates.iter().map(|update| update.version.id).chain(deleted).collect())
}

/// Updates the jobs `j` from the batch `b`. MySQL needs `j.` before each assigned column, and the others refuse it.
fn update<'a, T>(tables: &'a Tables, batch: &'a [T], columns: &Columns<T>, set: &str) -> Statement<'a> {
    if tables.database == Database::MySql {
        let join = " STRAIGHT_JOIN {prefix}jobs AS j FORCE INDEX (PRIMARY) ON j.id = b.id SET ";
        return tables.statement("UPDATE ").batch(batch, columns).sql(join).sql(set);
    }
    let set =
        columns.iter().fold(set.to_owned(), |set, (name, _)| set.replace(&format!("j.{name} ="), &format!("{name} =")));
    let update = tables.statement("UPDATE {prefix}jobs AS j SET ").sql(&set).sql(" FROM ");
    update.batch(batch, columns).sql(" WHERE j.id = b.id")
}

fn split<'a>(changes: impl Iterator<Item = &'a Change>) -> (Vec<Update<'a>>, Vec<Version>) {
    let (mut updates, mut deletions) = (Vec::new(), Vec::new());
    for Change { version, write } in changes {
        match write {
            Write::Update { progress, kept, .. } => {
                updates.push(Update { version: *version, progress, kept: kept.as_deref() });
            }
            Write::Delete { .. } => deletions.push(*version),
        }
    }
    (updates, deletions)
}
