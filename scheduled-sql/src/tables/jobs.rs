//! Finding, locking and inserting jobs.

use std::ops::Range;

use scheduled_runtime::store::{Definition, FORMAT, Handlers, JobRow, Micros, Progress, Result, Selection};

use super::Fields;
use crate::database::{Record, Wire};
use crate::statement::Column::{Int, Text};
use crate::statement::{Columns, Statement, Tables, batches};

/// What [`job`] reads, but for the last two columns.
pub(super) const COLUMNS: &str = "id, revision, format, name, task, schedule, schedule_override, options, zone, \
    job_group, pool, folded_name, paused, state, wake_at, wake_pool, next_run_at, ended_at, status, failing, \
    last_error, problem";

const NEW: &Columns<JobRow> = &[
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

pub(super) fn job(record: &dyn Record) -> Result<JobRow> {
    let mut row = Fields::of(record);
    Ok(JobRow {
        id: row.int()?,
        revision: row.int()?,
        format: row.int()?,
        name: row.text()?,
        definition: Definition {
            task: row.maybe_text()?,
            schedule: row.text()?,
            schedule_override: row.maybe_text()?,
            options: row.maybe_text()?,
            zone: row.maybe_text()?,
            group: row.maybe_text()?,
            pool: row.maybe_text()?,
            folded_name: row.maybe_text()?,
            paused: row.int()? != 0,
        },
        progress: Progress {
            state: row.maybe_text()?,
            wake_at: row.maybe_int()?,
            wake_pool: row.text()?,
            next_run_at: row.maybe_int()?,
            ended_at: row.maybe_int()?,
            status: row.text()?,
            failing: row.int()? != 0,
            last_error: row.maybe_text()?,
            problem: row.maybe_text()?,
        },
        payload: row.maybe_text()?,
        kept: row.maybe_text()?,
    })
}

impl Tables {
    pub(crate) async fn read(&self, wire: &mut dyn Wire, selection: Selection<'_>) -> Result<Vec<JobRow>> {
        wire.all(self.select(selection, matches!(selection, Selection::Names(_))), job).await
    }

    pub(crate) async fn lock(&self, wire: &mut dyn Wire, selection: Selection<'_>) -> Result<Vec<JobRow>> {
        let statement = match selection {
            Selection::Due { .. } => self.select(selection, true).sql(self.for_update(" FOR UPDATE SKIP LOCKED")),
            Selection::Unlocked(_) => self.select(selection, false).sql(self.for_update(" FOR UPDATE SKIP LOCKED")),
            Selection::Ids(_) => self.select(selection, false).sql(" ORDER BY id").sql(self.for_update(" FOR UPDATE")),
            _ => self.select(selection, false).sql(self.for_update(" FOR UPDATE")),
        };
        wire.all(statement, job).await
    }

    /// SQLite's transactions lock the whole database.
    pub(super) fn for_update(&self, clause: &'static str) -> &'static str {
        self.pick("", clause, clause)
    }

    fn select<'a>(&'a self, selection: Selection<'a>, with_values: bool) -> Statement<'a> {
        let values = if with_values { ", payload, kept" } else { ", NULL, NULL" };
        let select = self.statement("SELECT ").sql(COLUMNS).sql(values).sql(" FROM {prefix}jobs");
        match selection {
            Selection::Ids(ids) | Selection::Unlocked(ids) => self.by_id(select).among_ints(ids.iter().copied()),
            Selection::Names(names) => select.sql(" WHERE name").among_texts(names),
            Selection::Group(group) => select.sql(" WHERE job_group = ").text(group),
            Selection::Running => select.sql(" WHERE status = 'running'"),
            Selection::Due { pool, handlers, from, by, limit } => {
                let due = runnable(self.in_pool(select, pool).sql(" AND "), handlers).sql(" AND wake_at <= ").int(by);
                due.sql(" AND wake_at >= ").int(from).sql(" ORDER BY wake_at LIMIT ").count(limit)
            }
            Selection::Orphaned { pool, handlers, by, limit } => {
                let orphans = runnable(self.in_pool(select, pool).sql(" AND ("), handlers).sql(") IS NOT TRUE");
                orphans.sql(" AND wake_at <= ").int(by).sql(" ORDER BY wake_at LIMIT ").count(limit)
            }
            Selection::Active { after, limit } => {
                let active = select.sql(" WHERE (wake_at IS NOT NULL OR status = 'running') AND id > ").int(after);
                active.sql(" ORDER BY id LIMIT ").count(limit)
            }
        }
    }

    /// MySQL would scan a small table, and wait for every locked row in it.
    pub(super) fn by_id<'a>(&self, from: Statement<'a>) -> Statement<'a> {
        from.sql(self.pick("", "", " FORCE INDEX (PRIMARY)")).sql(" WHERE id")
    }

    fn in_pool<'a>(&self, from: Statement<'a>, pool: &'a str) -> Statement<'a> {
        let from = from.sql(self.pick(" INDEXED BY {prefix}jobs_due", "", " FORCE INDEX ({prefix}jobs_due)"));
        from.sql(" WHERE wake_pool = ").text(pool)
    }

    pub(crate) async fn next_wakes(
        &self,
        wire: &mut dyn Wire,
        pools: &[String],
        handlers: &Handlers,
        span: Range<Micros>,
    ) -> Result<Vec<Option<Micros>>> {
        let statement = pools.iter().fold(self.statement("SELECT 0"), |statement, pool| {
            let waiting = self.in_pool(statement.sql(", (SELECT wake_at FROM {prefix}jobs"), pool);
            runnable(waiting.sql(" AND "), handlers)
                .sql(" AND wake_at >= ")
                .int(span.start)
                .sql(" AND wake_at < ")
                .int(span.end)
                .sql(" ORDER BY wake_at LIMIT 1)")
        });
        let rows = wire.all(statement, |record| (1..=pools.len()).map(|column| record.int(column)).collect()).await?;
        Ok(rows.into_iter().next().unwrap_or_default())
    }

    /// Inserting first takes no gap lock in MySQL. A name that is taken has its row locked and its revision raised,
    /// which tells it from the new rows.
    pub(crate) async fn insert(&self, wire: &mut dyn Wire, jobs: &[JobRow]) -> Result<Vec<JobRow>> {
        let names = NEW.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
        let insert =
            format!("INSERT INTO {{prefix}}jobs ({names}) SELECT {} FROM ", names.replace("paused", "paused <> 0"));
        let upsert = " WHERE TRUE ON CONFLICT (name) DO UPDATE SET revision = {prefix}jobs.revision + 1";
        let on_conflict = self.pick(upsert, upsert, " ON DUPLICATE KEY UPDATE revision = revision + 1");
        let mut taken = Vec::new();
        for batch in batches(jobs, NEW) {
            wire.execute(self.statement(&insert).batch(batch, NEW).sql(on_conflict)).await?;
            let select = self.statement("SELECT ").sql(COLUMNS).sql(", NULL, NULL FROM {prefix}jobs WHERE name");
            let existing = select.among_texts(batch.iter().map(|job| &job.name)).sql(" AND revision > 1");
            taken.extend(wire.all(existing, job).await?);
        }
        Ok(taken)
    }
}

/// Appends the condition that a node of this version, with these handlers, can run the job.
fn runnable<'a>(statement: Statement<'a>, handlers: &'a Handlers) -> Statement<'a> {
    let tasks = statement.sql("format <= ").int(FORMAT).sql(" AND CASE WHEN task IS NOT NULL THEN task");
    tasks.among_texts(&handlers.tasks).sql(" ELSE name").among_texts(&handlers.jobs).sql(" END")
}
