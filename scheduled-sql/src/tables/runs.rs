//! The history of runs.

use scheduled_runtime::store::{Result, RunRow};

use super::{RowReader, delete_where};
use crate::driver::Connection;
use crate::statement::Column::{self, Int, Text};
use crate::statement::Tables;

const COLUMNS: &str =
    "job_id, slot, position, run, attempt, scheduled_at, started_at, finished_at, outcome, node, error";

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
    for batch in tables.batches(runs, &columns) {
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

/// For MySQL: deletes runs by their job and slot, which locks no gap between rows.
pub(crate) async fn delete_slots(tables: &Tables, connection: &mut dyn Connection, keys: &[(i64, i64)]) -> Result<()> {
    let columns: [(_, Column<(i64, i64)>); _] = [("job_id", Int(|key| Some(key.0))), ("slot", Int(|key| Some(key.1)))];
    let join = " STRAIGHT_JOIN {prefix}runs AS r FORCE INDEX (PRIMARY) ON r.job_id = b.job_id AND r.slot = b.slot";
    for batch in tables.batches(keys, &columns) {
        connection.execute(tables.statement("DELETE r FROM ").batch(batch, &columns).sql(join)).await?;
    }
    Ok(())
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

pub(crate) async fn last_successes(tables: &Tables, connection: &mut dyn Connection) -> Result<Vec<(i64, i64)>> {
    let select = "SELECT max(j.id), max(r.finished_at) \
        FROM (SELECT job_id, finished_at, outcome FROM {prefix}runs ORDER BY job_id DESC LIMIT 20000) AS r \
        JOIN {prefix}jobs AS j ON j.id = r.job_id \
        WHERE r.outcome = 'succeeded' AND j.task IS NOT NULL GROUP BY j.task, j.job_group LIMIT 1000";
    let read = |row: &dyn crate::driver::Row| Ok((row.int(0)?.unwrap_or_default(), row.int(1)?.unwrap_or_default()));
    connection.fetch_all(tables.statement(select), read).await
}
