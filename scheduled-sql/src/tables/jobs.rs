//! Finding, locking and inserting jobs.

use scheduled_runtime::store::{Definition, JobRow, Progress, Queue, Result, Selection};

use super::{RowReader, listing, queues};
use crate::driver::{Connection, Row};
use crate::statement::Column::{Int, Text};
use crate::statement::{Columns, Database, Statement, Tables};

/// A claim reads a payload and a kept value at once if together they are no larger than this.
const SMALL_BYTES: usize = 1024;

/// The columns of schema 1 that [`decode`] reads.
pub(crate) const COLUMNS: &str = "id, revision, name, task, schedule, schedule_override, options, zone, job_group, \
    pool, folded_name, paused, format, state, wake_at, next_run_at, ended_at, status, failing, last_error, problem, \
    wake_pool";
/// What [`decode`] reads after those, in a query without payloads and in one with them.
const NO_PAYLOAD: &str = ", wake_queue, remembered_until, NULL, NULL, NULL";
const WITH_PAYLOAD: &str = ", wake_queue, remembered_until, payload, kept, NULL";

const INSERT_COLUMNS: &Columns<JobRow> = &[
    ("name", Text(|job| Some(&job.name))),
    ("task", Text(|job| job.definition.task.as_deref())),
    ("schedule", Text(|job| Some(&job.definition.schedule))),
    ("options", Text(|job| job.definition.options.as_deref())),
    ("zone", Text(|job| job.definition.zone.as_deref())),
    ("job_group", Text(|job| job.definition.group.as_deref())),
    ("pool", Text(|job| job.definition.pool.as_deref())),
    ("folded_name", Text(|job| job.definition.folded_name.as_deref())),
    ("status", Text(|job| Some(&job.progress.status))),
    ("paused", Int(|job| Some(job.definition.paused.into()))),
    ("state", Text(|job| job.progress.state.as_deref())),
    ("wake_at", Int(|job| job.progress.wake_at)),
    ("wake_pool", Text(|job| Some(&job.progress.queue.pool))),
    ("wake_queue", Text(|job| Some(&job.progress.queue.name))),
    ("format", Int(|job| Some(job.progress.format))),
    ("remembered_until", Int(|job| Some(job.progress.remembered_until))),
    ("next_run_at", Int(|job| job.progress.next_run_at)),
    ("ended_at", Int(|job| job.progress.ended_at)),
    ("payload", Text(|job| job.payload.as_deref())),
];

fn decode(row: &dyn Row) -> Result<JobRow> {
    let mut row = RowReader::new(row);
    Ok(JobRow {
        id: row.int()?,
        revision: row.int()?,
        name: row.text()?,
        definition: Definition {
            task: row.optional_text()?,
            schedule: row.text()?,
            schedule_override: row.optional_text()?,
            options: row.optional_text()?,
            zone: row.optional_text()?,
            group: row.optional_text()?,
            pool: row.optional_text()?,
            folded_name: row.optional_text()?,
            paused: row.int()? != 0,
        },
        progress: Progress {
            format: row.int()?,
            state: row.optional_text()?,
            wake_at: row.optional_int()?,
            next_run_at: row.optional_int()?,
            ended_at: row.optional_int()?,
            status: row.text()?,
            failing: row.int()? != 0,
            last_error: row.optional_text()?,
            problem: row.optional_text()?,
            queue: Queue { pool: row.text()?, name: row.text()? },
            remembered_until: row.int()?,
        },
        payload: row.optional_text()?,
        kept: row.optional_text()?,
        bytes_left_out: row.int()?.try_into()?,
    })
}

pub(crate) async fn read(
    tables: &Tables,
    connection: &mut dyn Connection,
    selection: Selection<'_>,
) -> Result<Vec<JobRow>> {
    let values = if matches!(selection, Selection::Names(_)) { WITH_PAYLOAD } else { NO_PAYLOAD };
    select(tables, connection, selection, values, "").await
}

pub(crate) async fn lock(
    tables: &Tables,
    connection: &mut dyn Connection,
    selection: Selection<'_>,
) -> Result<Vec<JobRow>> {
    let waits = !matches!(selection, Selection::Due(_) | Selection::Unlocked(_));
    let clause = for_update(tables, if waits { " FOR UPDATE" } else { " FOR UPDATE SKIP LOCKED" });
    select(tables, connection, selection, NO_PAYLOAD, clause).await
}

/// The ids of the jobs with these names. It takes no locks.
pub(crate) async fn ids(tables: &Tables, connection: &mut dyn Connection, names: &[String]) -> Result<Vec<i64>> {
    connection.fetch_ints(tables.statement("SELECT id FROM {prefix}jobs WHERE name").in_texts(names)).await
}

/// The locking clause, or nothing on SQLite, where a transaction locks the whole database.
pub(super) fn for_update(tables: &Tables, clause: &'static str) -> &'static str {
    tables.dialect("", clause, clause)
}

async fn select(
    tables: &Tables,
    connection: &mut dyn Connection,
    selection: Selection<'_>,
    values: &str,
    locking: &str,
) -> Result<Vec<JobRow>> {
    let from = |values| tables.statement("SELECT ").sql(COLUMNS).sql(values).sql(" FROM {prefix}jobs");
    let select = match selection {
        Selection::Due(due) => {
            let size = "coalesce(octet_length(payload), 0) + coalesce(octet_length(kept), 0)";
            let columns = format!(
                "{COLUMNS}, wake_queue, remembered_until, CASE WHEN {size} <= {SMALL_BYTES} THEN payload END AS payload, \
                 CASE WHEN {size} <= {SMALL_BYTES} THEN kept END AS kept, \
                 CASE WHEN {size} > {SMALL_BYTES} THEN {big}{size} END AS size",
                big = tables.dialect("", "CAST(0 AS BIGINT) + ", ""),
            );
            return queues::select_due(tables, connection, due, &columns, locking, decode).await;
        }
        // In one order, so that two transactions that wait for them cannot deadlock.
        Selection::Ids(ids) => by_id(tables, from(values)).in_ints(ids.iter().copied()).sql(" ORDER BY id"),
        Selection::Unlocked(ids) => by_id(tables, from(values)).in_ints(ids.iter().copied()),
        Selection::Payloads(ids) => by_id(tables, from(WITH_PAYLOAD)).in_ints(ids.iter().copied()),
        Selection::Names(names) => from(values).sql(" WHERE name").in_texts(names),
        Selection::Group(group) => from(values).sql(" WHERE job_group = ").text(group),
        Selection::Running => from(values).sql(" WHERE status = 'running'"),
        Selection::UnmarkedFailures(limit) => {
            ended(tables, from(values), "finished").sql(" AND format = 1 AND failing LIMIT ").count(limit)
        }
        Selection::Matching { listing, after } => {
            // By the primary key, so that all the pages together cost one pass over the table.
            let later = by_id(tables, from(values)).sql(" > ").int(after);
            let matching = listing::filtered(tables, later, listing, tables.dialect("+", "", ""));
            matching.sql(" ORDER BY id LIMIT ").count(listing.limit)
        }
        Selection::Active { after, limit } => {
            let active = from(values).sql(" WHERE (wake_at IS NOT NULL OR status = 'running') AND id > ").int(after);
            active.sql(" ORDER BY id LIMIT ").count(limit)
        }
    };
    connection.fetch_all(select.sql(locking), decode).await
}

/// Appends `WHERE` for the task jobs that have ended with this status and are not remembered, through their index.
pub(super) fn ended<'a>(tables: &Tables, from: Statement<'a>, status: &str) -> Statement<'a> {
    let from = from.sql(tables.dialect(" INDEXED BY {prefix}jobs_ended", "", " FORCE INDEX ({prefix}jobs_ended)"));
    from.sql(&format!(
        " WHERE status = '{status}' AND remembered_until = 0 AND ended_at IS NOT NULL AND task IS NOT NULL"
    ))
}

/// Appends `WHERE id`. Without the index hint, MySQL scans a small table and waits for every locked row in it.
pub(super) fn by_id<'a>(tables: &Tables, from: Statement<'a>) -> Statement<'a> {
    from.sql(tables.dialect("", "", " FORCE INDEX (PRIMARY)")).sql(" WHERE id")
}

/// Inserts one job in one statement, and says whether its name was free.
pub(crate) async fn insert_one(
    tables: &Tables,
    connection: &mut dyn Connection,
    job: &JobRow,
    notify: bool,
) -> Result<bool> {
    let insert = |before| insert_into(tables, before, std::slice::from_ref(job));
    let unless_taken = " WHERE TRUE ON CONFLICT (name) DO NOTHING RETURNING id";
    let statement = match tables.database {
        Database::Postgres if notify => {
            let added = insert("WITH added AS (").sql(unless_taken);
            added.sql(&format!(") SELECT id, pg_notify('{}', '') FROM added", tables.channel()))
        }
        Database::Postgres | Database::Sqlite => insert("").sql(unless_taken),
        Database::MySql => {
            let is_taken = |error: &sqlx::Error| {
                error.as_database_error().is_some_and(sqlx::error::DatabaseError::is_unique_violation)
            };
            return match connection.execute(insert("")).await {
                Err(error) if error.downcast_ref().is_some_and(is_taken) => Ok(false),
                inserted => inserted.map(|()| true),
            };
        }
    };
    Ok(!connection.fetch_ints(statement).await?.is_empty())
}

fn insert_into<'a>(tables: &'a Tables, before: &str, jobs: &'a [JobRow]) -> Statement<'a> {
    let names = INSERT_COLUMNS.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
    let insert = tables.statement(&format!("{before}INSERT INTO {{prefix}}jobs ({names}) "));
    if tables.database == Database::MySql {
        // With `SELECT`, MariaDB would keep every other insert waiting while this one waits for a name.
        return insert.values(jobs, INSERT_COLUMNS);
    }
    insert.sql(&format!("SELECT {} FROM ", names.replace("paused", "paused <> 0"))).batch(jobs, INSERT_COLUMNS)
}

/// Inserts the jobs whose names are free. Locks and returns the existing rows that have the other names.
///
/// It inserts before it reads, because on MySQL a locking read of a missing name would block other inserts. A conflict
/// raises the existing row's revision, so the rows with a revision above 1 are the ones that existed.
pub(crate) async fn insert(tables: &Tables, connection: &mut dyn Connection, jobs: &[JobRow]) -> Result<Vec<JobRow>> {
    let upsert = " WHERE TRUE ON CONFLICT (name) DO UPDATE SET revision = {prefix}jobs.revision + 1";
    let on_conflict = tables.dialect(upsert, upsert, " ON DUPLICATE KEY UPDATE revision = revision + 1");
    let mut taken = Vec::new();
    for batch in tables.batches(jobs, INSERT_COLUMNS) {
        connection.execute(insert_into(tables, "", batch).sql(on_conflict)).await?;
        let select = tables.statement("SELECT ").sql(COLUMNS).sql(NO_PAYLOAD).sql(" FROM {prefix}jobs WHERE name");
        let existing = select.in_texts(batch.iter().map(|job| &job.name)).sql(" AND revision > 1");
        taken.extend(connection.fetch_all(existing, decode).await?);
    }
    Ok(taken)
}
