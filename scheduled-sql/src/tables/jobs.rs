//! Finding, locking and inserting jobs.

use std::ops::Range;

use scheduled_runtime::store::{Definition, FORMAT, Handlers, JobRow, Micros, Progress, Result, Selection};

use super::RowReader;
use crate::driver::{Connection, Row};
use crate::statement::Column::{Int, Text};
use crate::statement::{Columns, Statement, Tables, batches};

/// The columns that [`decode`] reads. A query adds `payload` and `kept`, or two NULLs in their place.
pub(crate) const COLUMNS: &str = "id, revision, format, name, task, schedule, schedule_override, options, zone, \
    job_group, pool, folded_name, paused, state, wake_at, wake_pool, next_run_at, ended_at, status, failing, \
    last_error, problem";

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
    ("wake_pool", Text(|job| Some(&job.progress.wake_pool))),
    ("next_run_at", Int(|job| job.progress.next_run_at)),
    ("ended_at", Int(|job| job.progress.ended_at)),
    ("payload", Text(|job| job.payload.as_deref())),
];

fn decode(row: &dyn Row) -> Result<JobRow> {
    let mut row = RowReader::new(row);
    Ok(JobRow {
        id: row.int()?,
        revision: row.int()?,
        format: row.int()?,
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
            state: row.optional_text()?,
            wake_at: row.optional_int()?,
            wake_pool: row.text()?,
            next_run_at: row.optional_int()?,
            ended_at: row.optional_int()?,
            status: row.text()?,
            failing: row.int()? != 0,
            last_error: row.optional_text()?,
            problem: row.optional_text()?,
        },
        payload: row.optional_text()?,
        kept: row.optional_text()?,
    })
}

pub(crate) async fn read(
    tables: &Tables,
    connection: &mut dyn Connection,
    selection: Selection<'_>,
) -> Result<Vec<JobRow>> {
    connection.fetch_all(select(tables, selection, matches!(selection, Selection::Names(_))), decode).await
}

pub(crate) async fn lock(
    tables: &Tables,
    connection: &mut dyn Connection,
    selection: Selection<'_>,
) -> Result<Vec<JobRow>> {
    let statement = match selection {
        Selection::Due { .. } => select(tables, selection, true).sql(for_update(tables, " FOR UPDATE SKIP LOCKED")),
        Selection::Unlocked(_) => select(tables, selection, false).sql(for_update(tables, " FOR UPDATE SKIP LOCKED")),
        Selection::Ids(_) => {
            select(tables, selection, false).sql(" ORDER BY id").sql(for_update(tables, " FOR UPDATE"))
        }
        _ => select(tables, selection, false).sql(for_update(tables, " FOR UPDATE")),
    };
    connection.fetch_all(statement, decode).await
}

/// The locking clause, or nothing on SQLite, where a transaction locks the whole database.
pub(super) fn for_update(tables: &Tables, clause: &'static str) -> &'static str {
    tables.dialect("", clause, clause)
}

fn select<'a>(tables: &'a Tables, selection: Selection<'a>, with_payload: bool) -> Statement<'a> {
    let values = if with_payload { ", payload, kept" } else { ", NULL, NULL" };
    let select = tables.statement("SELECT ").sql(COLUMNS).sql(values).sql(" FROM {prefix}jobs");
    match selection {
        Selection::Ids(ids) | Selection::Unlocked(ids) => by_id(tables, select).in_ints(ids.iter().copied()),
        Selection::Names(names) => select.sql(" WHERE name").in_texts(names),
        Selection::Group(group) => select.sql(" WHERE job_group = ").text(group),
        Selection::Running => select.sql(" WHERE status = 'running'"),
        Selection::Due { pool, handlers, from, by, limit } => {
            let due = runnable(in_pool(tables, select, pool).sql(" AND "), handlers).sql(" AND wake_at <= ").int(by);
            due.sql(" AND wake_at >= ").int(from).sql(" ORDER BY wake_at LIMIT ").count(limit)
        }
        Selection::Orphaned { pool, handlers, by, limit } => {
            let orphans = runnable(in_pool(tables, select, pool).sql(" AND ("), handlers).sql(") IS NOT TRUE");
            orphans.sql(" AND wake_at <= ").int(by).sql(" ORDER BY wake_at LIMIT ").count(limit)
        }
        Selection::Active { after, limit } => {
            let active = select.sql(" WHERE (wake_at IS NOT NULL OR status = 'running') AND id > ").int(after);
            active.sql(" ORDER BY id LIMIT ").count(limit)
        }
    }
}

/// Appends `WHERE id`. Without the index hint, MySQL scans a small table and waits for every locked row in it.
pub(super) fn by_id<'a>(tables: &Tables, from: Statement<'a>) -> Statement<'a> {
    from.sql(tables.dialect("", "", " FORCE INDEX (PRIMARY)")).sql(" WHERE id")
}

fn in_pool<'a>(tables: &Tables, from: Statement<'a>, pool: &'a str) -> Statement<'a> {
    let from = from.sql(tables.dialect(" INDEXED BY {prefix}jobs_due", "", " FORCE INDEX ({prefix}jobs_due)"));
    from.sql(" WHERE wake_pool = ").text(pool)
}

pub(crate) async fn next_wakes(
    tables: &Tables,
    connection: &mut dyn Connection,
    pools: &[String],
    handlers: &Handlers,
    span: Range<Micros>,
) -> Result<Vec<Option<Micros>>> {
    let statement = pools.iter().fold(tables.statement("SELECT 0"), |statement, pool| {
        let waiting = in_pool(tables, statement.sql(", (SELECT wake_at FROM {prefix}jobs"), pool);
        runnable(waiting.sql(" AND "), handlers)
            .sql(" AND wake_at >= ")
            .int(span.start)
            .sql(" AND wake_at < ")
            .int(span.end)
            .sql(" ORDER BY wake_at LIMIT 1)")
    });
    let rows = connection.fetch_all(statement, |row| (1..=pools.len()).map(|column| row.int(column)).collect()).await?;
    Ok(rows.into_iter().next().unwrap_or_default())
}

/// Inserts the jobs whose names are free. Locks and returns the existing rows that have the other names.
///
/// It inserts before it reads, because on MySQL a locking read of a missing name would block other inserts. A conflict
/// raises the existing row's revision, so the rows with a revision above 1 are the ones that existed.
pub(crate) async fn insert(tables: &Tables, connection: &mut dyn Connection, jobs: &[JobRow]) -> Result<Vec<JobRow>> {
    let names = INSERT_COLUMNS.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
    let insert =
        format!("INSERT INTO {{prefix}}jobs ({names}) SELECT {} FROM ", names.replace("paused", "paused <> 0"));
    let upsert = " WHERE TRUE ON CONFLICT (name) DO UPDATE SET revision = {prefix}jobs.revision + 1";
    let on_conflict = tables.dialect(upsert, upsert, " ON DUPLICATE KEY UPDATE revision = revision + 1");
    let mut taken = Vec::new();
    for batch in batches(jobs, INSERT_COLUMNS) {
        connection.execute(tables.statement(&insert).batch(batch, INSERT_COLUMNS).sql(on_conflict)).await?;
        let select = tables.statement("SELECT ").sql(COLUMNS).sql(", NULL, NULL FROM {prefix}jobs WHERE name");
        let existing = select.in_texts(batch.iter().map(|job| &job.name)).sql(" AND revision > 1");
        taken.extend(connection.fetch_all(existing, decode).await?);
    }
    Ok(taken)
}

/// Appends the condition that a node of this version, with these handlers, can run the job.
fn runnable<'a>(statement: Statement<'a>, handlers: &'a Handlers) -> Statement<'a> {
    let tasks = statement.sql("format <= ").int(FORMAT).sql(" AND CASE WHEN task IS NOT NULL THEN task");
    tasks.in_texts(&handlers.tasks).sql(" ELSE name").in_texts(&handlers.jobs).sql(" END")
}
