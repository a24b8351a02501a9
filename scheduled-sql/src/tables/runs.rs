//! The history of runs, and pruning.

use scheduled_runtime::store::{FORMAT, Micros, Result, Retention, RunRow};

use super::Fields;
use crate::database::Wire;
use crate::statement::Column::{self, Int, Text};
use crate::statement::{Tables, batches};

const COLUMNS: &str =
    "job_id, slot, position, run, attempt, scheduled_at, started_at, finished_at, outcome, node, error";
/// How many jobs one round of pruning deals with.
const PRUNED: usize = 2000;

impl Tables {
    pub(super) async fn record_runs(&self, wire: &mut dyn Wire, runs: &[(i64, &RunRow)]) -> Result<()> {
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
                self.pick((upsert, "excluded"), (upsert, "excluded"), (" ON DUPLICATE KEY UPDATE ", "b"));
            let set: Vec<_> = columns[2..].iter().map(|(name, _)| format!("{name} = {new}.{name}")).collect();
            let insert = self.statement(&format!("INSERT INTO {{prefix}}runs ({COLUMNS}) SELECT * FROM "));
            wire.execute(insert.batch(batch, &columns).sql(on_conflict).sql(&set.join(", "))).await?;
        }
        Ok(())
    }

    pub(super) async fn forget_runs(&self, wire: &mut dyn Wire, jobs: &[i64]) -> Result<()> {
        self.delete_where(wire, "runs", "job_id", jobs).await
    }

    pub(crate) async fn history(&self, wire: &mut dyn Wire, jobs: &[i64]) -> Result<Vec<(i64, RunRow)>> {
        let select = self.statement("SELECT ").sql(COLUMNS).sql(" FROM {prefix}runs WHERE job_id");
        let select = select.among_ints(jobs.iter().copied()).sql(" ORDER BY job_id, position DESC");
        wire.all(select, |record| {
            let mut row = Fields::of(record);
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
                error: row.maybe_text()?,
            };
            Ok((job, run))
        })
        .await
    }

    /// The jobs that have something to prune. This scans, so it locks nothing.
    pub(crate) async fn prunable(&self, wire: &mut dyn Wire, retention: Retention) -> Result<(Vec<i64>, Micros)> {
        let (select, before) = match retention {
            Retention::Runs(before) => (self.statement("SELECT job_id FROM {prefix}runs WHERE finished_at < "), before),
            Retention::EndedJobs { before, keep } => {
                let tasks = "FROM {prefix}jobs WHERE task IS NOT NULL AND ";
                let latest = self.statement("SELECT ended_at ").sql(tasks).sql("ended_at IS NOT NULL");
                let first_extra = wire.ints(latest.sql(" ORDER BY ended_at DESC LIMIT 1 OFFSET ").count(keep)).await?;
                let before = first_extra.first().map_or(before, |extra| before.max(extra.saturating_add(1)));
                (self.statement("SELECT id ").sql(tasks).sql("format <= ").int(FORMAT).sql(" AND ended_at < "), before)
            }
        };
        Ok((wire.ints(select.int(before).sql(" LIMIT ").count(PRUNED)).await?, before))
    }

    /// Says whether more may be left.
    pub(crate) async fn prune(
        &self,
        wire: &mut dyn Wire,
        retention: Retention,
        (jobs, before): (Vec<i64>, Micros),
    ) -> Result<bool> {
        let is_full = jobs.len() == PRUNED;
        if let Retention::Runs(_) = retention {
            let delete = self.statement("DELETE FROM {prefix}runs WHERE job_id").among_ints(jobs);
            wire.execute(delete.sql(" AND finished_at < ").int(before)).await?;
            return Ok(is_full);
        }
        let select = self.by_id(self.statement("SELECT id FROM {prefix}jobs")).among_ints(jobs);
        let still_ended = select.sql(" AND ended_at < ").int(before).sql(self.for_update(" FOR UPDATE SKIP LOCKED"));
        let jobs = wire.ints(still_ended).await?;
        self.delete_where(wire, "jobs", "id", &jobs).await?;
        self.forget_runs(wire, &jobs).await?;
        Ok(is_full && !jobs.is_empty())
    }
}
