//! One page of jobs.

use scheduled_runtime::store::{Listed, Listing, Order, Result};

use super::RowReader;
use crate::driver::Connection;
use crate::statement::{Statement, Tables};

pub(crate) async fn page(
    tables: &Tables,
    connection: &mut dyn Connection,
    listing: &Listing,
) -> Result<(Vec<Listed>, u64)> {
    let order = match listing.order {
        Order::Name => "name".to_owned(),
        Order::FailingFirst => "failing DESC, name".to_owned(),
        Order::NextRun => format!("coalesce(next_run_at, {}), name", i64::MAX),
    };
    let select = matching(tables, "id, name, failing, next_run_at", listing).sql(" ORDER BY ").sql(&order);
    let jobs =
        connection.fetch_all(select.sql(" LIMIT ").count(listing.limit).sql(" OFFSET ").count(listing.offset), |row| {
            let mut row = RowReader::new(row);
            Ok(Listed {
                id: row.int()?,
                name: row.text()?,
                is_failing: row.int()? != 0,
                next_run_at: row.optional_int()?,
            })
        });
    let jobs = jobs.await?;
    let is_last_page = jobs.len() < listing.limit && (listing.offset == 0 || !jobs.is_empty());
    if is_last_page {
        let total = listing.offset + jobs.len();
        return Ok((jobs, total.try_into()?));
    }
    let total = connection.fetch_ints(matching(tables, "count(*)", listing)).await?.pop().unwrap_or_default();
    Ok((jobs, total.try_into()?))
}

fn matching<'a>(tables: &'a Tables, columns: &str, listing: &'a Listing) -> Statement<'a> {
    filtered(tables, tables.statement("SELECT ").sql(columns).sql(" FROM {prefix}jobs WHERE TRUE"), listing, "")
}

/// Appends the listing's conditions. With `+` as `hint`, SQLite uses no index for them.
pub(super) fn filtered<'a>(
    tables: &Tables,
    mut select: Statement<'a>,
    listing: &'a Listing,
    hint: &str,
) -> Statement<'a> {
    let position = tables.dialect(" AND instr(", " AND strpos(", " AND instr(");
    // A cached statement would keep one plan, and the best plan depends on the filter's values.
    select.is_cached = false;
    if let Some(search) = &listing.search {
        select = select.sql(position).sql("coalesce(folded_name, name), ").text(search).sql(") > 0");
    }
    if let Some(text) = &listing.error {
        // MySQL would otherwise compare without regard to accents.
        let error = tables.dialect("lower(last_error)", "lower(last_error)", "CAST(lower(last_error) AS BINARY)");
        select = select.sql(" AND failing").sql(position).sql(error).sql(", lower(").text(text).sql(")) > 0");
    }
    if let Some(task) = &listing.task {
        select = select.sql(" AND task = ").text(task);
    }
    if let Some(group) = &listing.group {
        select = select.sql(" AND ").sql(hint).sql("job_group = ").text(group);
    }
    if let Some((pool, default)) = &listing.pool {
        select = select.sql(" AND coalesce(pool, ").text(default).sql(") = ").text(pool);
    }
    if let Some(status) = listing.status {
        select = select.sql(" AND ").sql(hint).sql("status = ").text(status);
        if status == "failed" {
            // It changes nothing but that the index of ended jobs can be used.
            select = select.sql(" AND ").sql(hint).sql("ended_at IS NOT NULL");
        }
    }
    match listing.failing {
        Some(true) => select.sql(" AND failing"),
        Some(false) => select.sql(" AND NOT failing"),
        None => select,
    }
}
