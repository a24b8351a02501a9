//! Finding due jobs through the index on `wake_pool`, `wake_queue` and `wake_at`.

use std::collections::HashMap;
use std::ops::Range;

use scheduled_runtime::store::{Backlog, Due, FORMAT, Micros, Queue, Result, Take};

use super::RowReader;
use crate::driver::{Connection, Row};
use crate::statement::Column::{Int, Text};
use crate::statement::{Columns, Database, Statement, Tables};

/// SQLite joins at most 500 queries with `UNION`.
const TAKES_PER_UNION: usize = 256;

const TAKE: &Columns<Take> = &[
    ("queue_pool", Text(|take| Some(&take.queue.pool))),
    ("queue_name", Text(|take| Some(&take.queue.name))),
    ("earliest", Int(|take| Some(take.from))),
    ("most", Int(|take| take.limit.try_into().ok())),
];

fn indexed_jobs(tables: &Tables) -> &'static str {
    tables.dialect(
        "{prefix}jobs INDEXED BY {prefix}jobs_due",
        "{prefix}jobs",
        "{prefix}jobs FORCE INDEX ({prefix}jobs_queue)",
    )
}

/// Costs a few index lookups for each queue, however many jobs wait in it.
pub(crate) async fn next_wakes(
    tables: &Tables,
    connection: &mut dyn Connection,
    span: Range<Micros>,
) -> Result<Vec<(Queue, Micros)>> {
    let jobs = indexed_jobs(tables);
    let select = if tables.database == Database::MySql {
        // It answers this with a loose index scan, which the others lack.
        let select =
            tables.statement(&format!("SELECT wake_pool, wake_queue, min(wake_at) FROM {jobs} WHERE wake_at >= "));
        select.int(span.start).sql(" GROUP BY wake_pool, wake_queue")
    } else {
        let first = |condition| {
            format!(
                "(SELECT id FROM {jobs} WHERE wake_at IS NOT NULL{condition} ORDER BY wake_pool, wake_queue LIMIT 1)"
            )
        };
        let select = format!(
            "WITH RECURSIVE heads (id) AS (SELECT {} UNION ALL SELECT coalesce({}, {}) FROM heads, {{prefix}}jobs AS j \
             WHERE j.id = heads.id) SELECT j.wake_pool, j.wake_queue, (SELECT wake_at FROM {jobs} \
             WHERE wake_pool = j.wake_pool AND wake_queue = j.wake_queue AND wake_at >= ",
            first(""),
            first(" AND wake_pool = j.wake_pool AND wake_queue > j.wake_queue"),
            first(" AND wake_pool > j.wake_pool"),
        );
        // With a join here, PostgreSQL might scan the whole table for the few heads.
        let heads = tables.dialect("IN (SELECT id FROM heads)", "= ANY(ARRAY(SELECT id FROM heads))", "");
        tables
            .statement(&select)
            .int(span.start)
            .sql(" ORDER BY wake_at LIMIT 1) FROM {prefix}jobs AS j WHERE j.id ")
            .sql(heads)
    };
    let heads = connection.fetch_all(select, queue_and_wake).await?;
    Ok(heads.into_iter().filter_map(|(queue, at)| Some((queue, at.filter(|at| *at < span.end)?))).collect())
}

fn queue_and_wake(row: &dyn Row) -> Result<(Queue, Option<Micros>)> {
    let mut row = RowReader::new(row);
    Ok((Queue { pool: row.text()?, name: row.text()? }, row.optional_int()?))
}

pub(crate) async fn backlog(
    tables: &Tables,
    connection: &mut dyn Connection,
    due: Due<'_>,
    count_running: bool,
) -> Result<Backlog> {
    let mut wakes: HashMap<Queue, Vec<Micros>> = HashMap::new();
    for (queue, at) in select_due(tables, connection, due, "wake_pool, wake_queue, wake_at", "", queue_and_wake).await?
    {
        wakes.entry(queue).or_default().extend(at);
    }
    let due = due.takes.iter().map(|take| wakes.remove(&take.queue).unwrap_or_default()).collect();
    if !count_running {
        return Ok(Backlog { due, running: Vec::new() });
    }
    // Second, so that a job that another node claims meanwhile is counted twice, and never left out.
    let running = tables.statement("SELECT pool, count(*) FROM {prefix}jobs WHERE status = 'running' GROUP BY pool");
    let running = connection.fetch_all(running, |row| Ok((row.text(0)?, row.int(1)?.unwrap_or_default().try_into()?)));
    Ok(Backlog { due, running: running.await? })
}

/// One statement serves all the queues, so that a claim for many pools takes no more round trips than for one.
pub(super) async fn select_due<T: Send>(
    tables: &Tables,
    connection: &mut dyn Connection,
    due: Due<'_>,
    columns: &str,
    locking: &str,
    decode: fn(&dyn Row) -> Result<T>,
) -> Result<Vec<T>> {
    let select = format!("(SELECT {columns} FROM {} WHERE wake_pool = ", indexed_jobs(tables));
    if tables.database == Database::Postgres {
        let takes = tables.statement("SELECT due.* FROM ").batch(due.takes, TAKE).sql(", LATERAL ").sql(&select);
        let rows = takes.sql("b.queue_pool AND wake_queue = b.queue_name AND wake_at >= b.earliest");
        return connection.fetch_all(in_order(rows, due).sql("b.most").sql(locking).sql(") AS due"), decode).await;
    }
    let mut found = Vec::new();
    for takes in due.takes.chunks(TAKES_PER_UNION) {
        let mut union = tables.statement("");
        // Padded with takes of no rows, so that a few texts serve every count and stay prepared.
        for index in 0..takes.len().next_power_of_two() {
            let (take, limit) = takes.get(index).map_or((&takes[0], 0), |take| (take, take.limit));
            let next =
                union.sql(if index == 0 { "" } else { " UNION ALL " }).sql(tables.dialect("SELECT * FROM ", "", ""));
            let rows = next.sql(&select).text(&take.queue.pool).sql(" AND wake_queue = ").text(&take.queue.name);
            union = in_order(rows.sql(" AND wake_at >= ").int(take.from), due).count(limit).sql(locking).sql(")");
        }
        found.extend(connection.fetch_all(union, decode).await?);
    }
    Ok(found)
}

/// Appends the conditions that all takes share, and everything up to the number after `LIMIT`.
fn in_order<'a>(rows: Statement<'a>, due: Due<'a>) -> Statement<'a> {
    let rows = rows.sql(" AND wake_at <= ").int(due.by);
    let rows = match due.declared {
        Some(names) => rows
            .sql(" AND format <= ")
            .int(FORMAT)
            .sql(" AND CASE WHEN task IS NOT NULL THEN TRUE ELSE name")
            .in_texts(names)
            .sql(" END"),
        None => rows,
    };
    rows.sql(" ORDER BY wake_at LIMIT ")
}
