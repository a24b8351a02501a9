//! The jobs that are due before a time, gathered into those that fire together.

use scheduled_runtime::store::{Definition, ForecastGroup, JobRow, Micros, Progress, Result};

use super::Fields;
use crate::database::Wire;
use crate::statement::Tables;

const SCHEDULE: &str = "coalesce(schedule_override, schedule)";

impl Tables {
    pub(crate) async fn forecast_groups(&self, wire: &mut dyn Wire, before: Micros) -> Result<Vec<ForecastGroup>> {
        // Annotated jobs are few, and worth naming one by one.
        let stands_alone = format!(
            "task IS NULL OR next_run_at IS NULL OR problem IS NOT NULL \
             OR {SCHEDULE} LIKE '%;%' OR options LIKE '%\"repeat\"%'"
        );
        // Only `at` and `after` start with this letter.
        let runs_once = format!("{SCHEDULE} LIKE 'a%'");
        let select = format!(
            "SELECT timing, options, zone, due, alone, min(name), max(name), count(*) FROM (SELECT name, options, zone, \
             CASE WHEN {runs_once} THEN 'after 1s' ELSE {SCHEDULE} END AS timing, \
             next_run_at - next_run_at % CASE WHEN {runs_once} THEN 60000000 ELSE 1000000 END AS due, \
             CASE WHEN {stands_alone} THEN id END AS alone \
             FROM {{prefix}}jobs WHERE status = 'running' OR next_run_at < "
        );
        // Without the fence, PostgreSQL expects a group for each row, and sorts them on disk.
        let fence = self.pick("", " OFFSET 0", "");
        let select = self.statement(&select).int(before).sql(fence);
        let select = select.sql(") AS jobs GROUP BY due, alone, timing, options, zone");
        wire.all(select, |record| {
            let mut row = Fields::of(record);
            let (schedule, options, zone) = (row.text()?, row.maybe_text()?, row.maybe_text()?);
            let (next_run_at, alone) = (row.maybe_int()?, row.maybe_int()?);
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
}
