//! The queries on each table. They only read and write rows: the scheduling rules are in the runtime.

pub(crate) mod changes;
pub(crate) mod forecast;
pub(crate) mod jobs;
pub(crate) mod listing;
pub(crate) mod nodes;
pub(crate) mod pruning;
pub(crate) mod queues;
pub(crate) mod runs;

use scheduled_runtime::store::Result;

use crate::driver::{Connection, Row};
use crate::statement::Tables;

/// Reads a row's columns from left to right. `int` and `text` read NULL as 0 and as empty text.
struct RowReader<'a> {
    row: &'a dyn Row,
    next: std::ops::RangeFrom<usize>,
}

impl<'a> RowReader<'a> {
    fn new(row: &'a dyn Row) -> Self {
        Self { row, next: 0.. }
    }

    fn optional_int(&mut self) -> Result<Option<i64>> {
        self.row.int(self.next.next().unwrap_or_default())
    }

    fn optional_text(&mut self) -> Result<Option<String>> {
        self.row.text(self.next.next().unwrap_or_default())
    }

    fn int(&mut self) -> Result<i64> {
        Ok(self.optional_int()?.unwrap_or_default())
    }

    fn text(&mut self) -> Result<String> {
        Ok(self.optional_text()?.unwrap_or_default())
    }
}

/// Deletes the rows of `table` whose `key` is one of `ids`. `key` must be the first column of the primary key.
async fn delete_where(
    tables: &Tables,
    connection: &mut dyn Connection,
    table: &str,
    key: &str,
    ids: &[i64],
) -> Result<()> {
    let plain = format!("DELETE FROM {{prefix}}{table} WHERE {key}");
    let indexed = format!("DELETE {{prefix}}{table} FROM {{prefix}}{table} FORCE INDEX (PRIMARY) WHERE {key}");
    for batch in tables.batches(ids, &[]) {
        connection
            .execute(tables.statement(tables.dialect(&plain, &plain, &indexed)).in_ints(batch.iter().copied()))
            .await?;
    }
    Ok(())
}
