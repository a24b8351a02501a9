//! The jobs that are due before a time, grouped by schedule.

use scheduled_runtime::store::{Definition, ForecastGroup, JobRow, Micros, Progress, Result};

use super::RowReader;
use crate::driver::Connection;
use crate::statement::Tables;

const SCHEDULE: &str = "coalesce(schedule_override, schedule)";

pub(crate) async fn groups(
    tables: &Tables,
    connection: &mut dyn Connection,
    before: Micros,
) -> Result<Vec<ForecastGroup>> {
    // Not grouped: annotated jobs, which are few, and jobs whose schedule alone does not tell their next runs.
    let stands_alone = format!(
        "task IS NULL OR next_run_at IS NULL OR problem IS NOT NULL \
         OR {SCHEDULE} LIKE '%;%' OR options LIKE '%\"repeat\"%'"
    );
    // The one-shot schedules, `at` and `after`, are the only ones that start with `a`.
    let runs_once = format!("{SCHEDULE} LIKE 'a%'");
    let select = format!(
        "SELECT timing, options, zone, due, alone, min(name), max(name), count(*) FROM (SELECT name, options, zone, \
         CASE WHEN {runs_once} THEN 'after 1s' ELSE {SCHEDULE} END AS timing, \
         next_run_at - next_run_at % CASE WHEN {runs_once} THEN 60000000 ELSE 1000000 END AS due, \
         CASE WHEN {stands_alone} THEN id END AS alone \
         FROM {{prefix}}jobs WHERE status = 'running' OR next_run_at < "
    );
    // `OFFSET 0` stops PostgreSQL from merging the two queries. Merged, it expects a group per row and sorts on disk.
    let fence = tables.dialect("", " OFFSET 0", "");
    let select = tables.statement(&select).int(before).sql(fence);
    let select = select.sql(") AS jobs GROUP BY due, alone, timing, options, zone");
    connection
        .fetch_all(select, |row| {
            let mut row = RowReader::new(row);
            let (schedule, options, zone) = (row.text()?, row.optional_text()?, row.optional_text()?);
            let (next_run_at, alone) = (row.optional_int()?, row.optional_int()?);
            let mut names = vec![row.text()?, row.text()?];
            names.dedup();
            let like = JobRow {
                definition: Definition { schedule, options, zone, ..Definition::default() },
                progress: Progress { next_run_at, ..Progress::default() },
                ..JobRow::default()
            };
            let count = row.int()?.try_into()?;
            Ok(alone.map_or_else(|| ForecastGroup::Alike { like: Box::new(like), count, names }, ForecastGroup::Alone))
        })
        .await
}
