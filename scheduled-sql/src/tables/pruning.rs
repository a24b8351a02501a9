//! Deleting what is past keeping, one batch at a time.

use scheduled_runtime::store::{FORMAT, Prune, Result};

use super::jobs::{by_id, ended, for_update};
use super::{delete_where, runs};
use crate::driver::Connection;
use crate::statement::{Statement, Tables};

/// The most jobs that one batch changes.
const BATCH: usize = 2000;
/// The most records of runs that one batch looks at. They have no index by age.
const RUNS_SCANNED: usize = 20_000;
/// Format 1 does not mark a failed job as such. The scheduler does so before it may be deleted.
const MAY_GO: &str = " AND NOT (format = 1 AND failing) AND format <= ";

/// One batch of a [`Prune`].
pub(crate) struct Found {
    pub(crate) jobs: Vec<i64>,
    /// What to do to them, with a count of jobs turned into a time.
    prune: Prune,
    pub(crate) rest: Option<Prune>,
}

/// Takes no locks.
pub(crate) async fn find(tables: &Tables, connection: &mut dyn Connection, mut prune: Prune) -> Result<Found> {
    let from_jobs = |column: &str| tables.statement("SELECT ").sql(column).sql(" FROM {prefix}jobs");
    let select = match &mut prune {
        Prune::EndedJobs { before, keep } => {
            let latest =
                ended(tables, from_jobs("ended_at"), "finished").sql(" ORDER BY ended_at DESC LIMIT 1 OFFSET ");
            let first_extra = connection.fetch_ints(latest.count(*keep)).await?;
            *before = first_extra.first().map_or(*before, |extra| extra.saturating_add(1).max(*before));
            ended_before(ended(tables, from_jobs("id"), "finished"), *before)
        }
        Prune::FailedJobs(before) => ended_before(ended(tables, from_jobs("id"), "failed"), *before),
        Prune::Remembered(now) => forgotten(from_jobs("id").sql(" WHERE ended_at IS NOT NULL"), *now),
        Prune::Runs { before, after_job } => {
            let (before, after_job) = (*before, *after_job);
            let later = tables.statement("SELECT job_id FROM {prefix}runs WHERE job_id > ").int(after_job);
            let last =
                connection.fetch_ints(later.sql(" ORDER BY job_id LIMIT 1 OFFSET ").count(RUNS_SCANNED)).await?.pop();
            let old = tables.statement("SELECT DISTINCT job_id FROM {prefix}runs AS r WHERE job_id > ").int(after_job);
            let old = old.sql(" AND job_id <= ").int(last.unwrap_or(i64::MAX)).sql(" AND finished_at < ").int(before);
            let old = old.sql(" AND coalesce((SELECT status FROM {prefix}jobs WHERE id = r.job_id), '') <> 'failed'");
            let rest = last.map(|after_job| Prune::Runs { before, after_job });
            return Ok(Found { jobs: connection.fetch_ints(old).await?, prune, rest });
        }
    };
    let jobs = connection.fetch_ints(select.sql(" LIMIT ").count(BATCH)).await?;
    Ok(Found { rest: (jobs.len() == BATCH).then_some(prune), jobs, prune })
}

/// Passes over jobs that are locked, or that have changed since they were found. Returns what is left to do.
pub(crate) async fn apply(tables: &Tables, connection: &mut dyn Connection, found: Found) -> Result<Option<Prune>> {
    let Found { jobs, prune, rest } = found;
    let chosen = |jobs| by_id(tables, tables.statement("SELECT id FROM {prefix}jobs")).in_ints(jobs);
    let unchanged = match prune {
        Prune::Runs { before, .. } => {
            let delete = tables.statement("DELETE FROM {prefix}runs WHERE job_id").in_ints(jobs);
            return connection.execute(delete.sql(" AND finished_at < ").int(before)).await.map(|()| rest);
        }
        Prune::EndedJobs { before, .. } => {
            ended_before(chosen(jobs).sql(" AND status = 'finished' AND remembered_until = 0"), before)
        }
        Prune::FailedJobs(before) => ended_before(chosen(jobs).sql(" AND status = 'failed'"), before),
        Prune::Remembered(now) => forgotten(chosen(jobs), now),
    };
    let jobs = connection.fetch_ints(unchanged.sql(for_update(tables, " FOR UPDATE SKIP LOCKED"))).await?;
    if let Prune::Remembered(_) = prune {
        let update = tables.statement("UPDATE {prefix}jobs").sql(tables.dialect("", "", " FORCE INDEX (PRIMARY)"));
        connection.execute(update.sql(" SET remembered_until = 0 WHERE id").in_ints(jobs.iter().copied())).await?;
    } else {
        delete_where(tables, connection, "jobs", "id", &jobs).await?;
        runs::delete(tables, connection, &jobs).await?;
    }
    Ok(rest.filter(|_| !jobs.is_empty()))
}

fn ended_before(select: Statement<'_>, before: i64) -> Statement<'_> {
    select.sql(MAY_GO).int(FORMAT).sql(" AND ended_at < ").int(before)
}

fn forgotten(select: Statement<'_>, now: i64) -> Statement<'_> {
    select
        .sql(" AND status = 'finished' AND format <= ")
        .int(FORMAT)
        .sql(" AND remembered_until BETWEEN 1 AND ")
        .int(now)
}
