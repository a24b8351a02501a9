//! The history of runs, and pruning.

use scheduled_runtime::store::{FORMAT, Micros, Result, Retention, RunRow};

use super::jobs::{by_id, for_update};
use super::{RowReader, delete_where};
use crate::driver::Connection;
use crate::statement::Column::{self, Int, Text};
use crate::statement::{Tables, batches};

const COLUMNS: &str =
    "job_id, slot, position, run, attempt, scheduled_at, started_at, finished_at, outcome, node, error";
/// How many jobs one round of pruning deals with.
const PRUNE_BATCH: usize = 2000;

pub(super) async fn insert(tables: &Tables, connection: &mut dyn Connection, runs: &[(i64, &RunRow)]) -> Result<()> {
    let columns: [(_, Column<(i64, &RunRow)>); _] = [
        ("job_id", Int(|(job, _)| Some(*job))),
        ("slot", Int(|(_, run)| Some(run.slot))),
        ("position", Int(|(_, run)| Some(run.position))),
        ("run", Int(|(_, run)| Some(run.run))),
        ("attempt", Int(|(_, run)| Some(run.attempt))),
        ("scheduled_at", Int(|(_, run)| Some(run.scheduled_at))),
        ("started_at", Int(|(_, run)| Some(run.started_at))),
        ("finished_at", Int(|(_, run)| Some(run.finished_at))),
        ("outcome", Text(|(_, run)| Some(&run.outcome))),
        ("node", Text(|(_, run)| Some(&run.node))),
        ("error", Text(|(_, run)| run.error.as_deref())),
    ];
    for batch in batches(runs, &columns) {
        let upsert = " WHERE TRUE ON CONFLICT (job_id, slot) DO UPDATE SET ";
        let (on_conflict, new) =
            tables.dialect((upsert, "excluded"), (upsert, "excluded"), (" ON DUPLICATE KEY UPDATE ", "b"));
        let set: Vec<_> = columns[2..].iter().map(|(name, _)| format!("{name} = {new}.{name}")).collect();
        let insert = tables.statement(&format!("INSERT INTO {{prefix}}runs ({COLUMNS}) SELECT * FROM "));
        connection.execute(insert.batch(batch, &columns).sql(on_conflict).sql(&set.join(", "))).await?;
    }
    Ok(())
}

pub(super) async fn delete(tables: &Tables, connection: &mut dyn Connection, jobs: &[i64]) -> Result<()> {
    delete_where(tables, connection, "runs", "job_id", jobs).await
}

pub(crate) async fn history(
    tables: &Tables,
    connection: &mut dyn Connection,
    jobs: &[i64],
) -> Result<Vec<(i64, RunRow)>> {
    let select = tables.statement("SELECT ").sql(COLUMNS).sql(" FROM {prefix}runs WHERE job_id");
    let select = select.in_ints(jobs.iter().copied()).sql(" ORDER BY job_id, position DESC");
    connection
        .fetch_all(select, |row| {
            let mut row = RowReader::new(row);
            let job = row.int()?;
            let run = RunRow {
                slot: row.int()?,
                position: row.int()?,
                run: row.int()?,
                attempt: row.int()?,
                scheduled_at: row.int()?,
                started_at: row.int()?,
                finished_at: row.int()?,
                outcome: row.text()?,
                node: row.text()?,
                error: row.optional_text()?,
            };
            Ok((job, run))
        })
        .await
}

/// The ids of jobs that have something to prune, and the cut-off time. It may scan the table, so it takes no locks.
pub(crate) async fn prunable(
    tables: &Tables,
    connection: &mut dyn Connection,
    retention: Retention,
) -> Result<(Vec<i64>, Micros)> {
    let (select, before) = match retention {
        Retention::Runs(before) => (tables.statement("SELECT job_id FROM {prefix}runs WHERE finished_at < "), before),
        Retention::EndedJobs { before, keep } => {
            let tasks = "FROM {prefix}jobs WHERE task IS NOT NULL AND ";
            let latest = tables.statement("SELECT ended_at ").sql(tasks).sql("ended_at IS NOT NULL");
            let first_extra =
                connection.fetch_ints(latest.sql(" ORDER BY ended_at DESC LIMIT 1 OFFSET ").count(keep)).await?;
            let before = first_extra.first().map_or(before, |extra| before.max(extra.saturating_add(1)));
            (tables.statement("SELECT id ").sql(tasks).sql("format <= ").int(FORMAT).sql(" AND ended_at < "), before)
        }
    };
    Ok((connection.fetch_ints(select.int(before).sql(" LIMIT ").count(PRUNE_BATCH)).await?, before))
}

/// Deletes what [`prunable`] found, and says whether more may be left.
pub(crate) async fn prune(
    tables: &Tables,
    connection: &mut dyn Connection,
    retention: Retention,
    (jobs, before): (Vec<i64>, Micros),
) -> Result<bool> {
    let is_full = jobs.len() == PRUNE_BATCH;
    if let Retention::Runs(_) = retention {
        let statement = tables.statement("DELETE FROM {prefix}runs WHERE job_id").in_ints(jobs);
        connection.execute(statement.sql(" AND finished_at < ").int(before)).await?;
        return Ok(is_full);
    }
    let select = by_id(tables, tables.statement("SELECT id FROM {prefix}jobs")).in_ints(jobs);
    let still_ended = select.sql(" AND ended_at < ").int(before).sql(for_update(tables, " FOR UPDATE SKIP LOCKED"));
    let jobs = connection.fetch_ints(still_ended).await?;
    delete_where(tables, connection, "jobs", "id", &jobs).await?;
    delete(tables, connection, &jobs).await?;
    Ok(is_full && !jobs.is_empty())
}
