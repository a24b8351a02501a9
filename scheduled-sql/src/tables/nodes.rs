//! Nodes, their leases and their declarations.

use std::collections::HashMap;

use scheduled_runtime::store::{Activity, Heartbeat, Liveness, Micros, NodeRow, Result};

use super::RowReader;
use crate::driver::{Connection, Row};
use crate::statement::Column::{Int, Text};
use crate::statement::{Columns, Tables};

const DECLARATION: &Columns<(String, i64)> =
    &[("job_name", Text(|(name, _)| Some(name))), ("digest", Int(|(_, digest)| Some(*digest)))];

/// SQL for the database's time, in microseconds since 1970.
fn now(tables: &Tables) -> &'static str {
    tables.dialect(
        "CAST(unixepoch('subsec') * 1000000 AS INTEGER)",
        "CAST(extract(epoch FROM statement_timestamp()) * 1000000 AS BIGINT)",
        "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))",
    )
}

pub(crate) async fn insert(
    tables: &Tables,
    connection: &mut dyn Connection,
    name: &str,
    lease: Micros,
    abilities: &str,
) -> Result<i64> {
    let insert = "INSERT INTO {prefix}nodes (started_at, heartbeat_at, lease, name, abilities) VALUES";
    let insert = tables.statement(&format!("{insert} ({now}, {now}, ", now = now(tables)));
    let insert = insert.int(lease).sql(", ").text(name).sql(", ").text(abilities).sql(")");
    let id = if tables.database == crate::Database::MySql {
        connection.execute(insert).await?;
        tables.statement("SELECT LAST_INSERT_ID()")
    } else {
        insert.sql(" RETURNING id")
    };
    Ok(connection.fetch_ints(id).await?.pop().ok_or("the database gave the node no id")?)
}

pub(crate) async fn renew_lease(
    tables: &Tables,
    connection: &mut dyn Connection,
    node: i64,
    activity: Activity,
) -> Result<()> {
    let update = tables.statement("UPDATE {prefix}nodes SET heartbeat_at = ").sql(now(tables));
    connection.execute(update.sql(", activity = ").int(activity as i64).sql(" WHERE id = ").int(node)).await
}

pub(crate) async fn mark_silent(tables: &Tables, connection: &mut dyn Connection, node: i64) -> Result<()> {
    let update = tables.statement("UPDATE {prefix}nodes SET silent_since = ").sql(now(tables));
    connection.execute(update.sql(" WHERE silent_since <= heartbeat_at AND id = ").int(node)).await
}

pub(crate) async fn last_seen(tables: &Tables, connection: &mut dyn Connection, now: Option<Micros>) -> Result<Micros> {
    let seen = connection.fetch_ints(tables.statement("SELECT seen_at FROM {prefix}clock WHERE id = 1")).await?;
    if let Some(now) = now {
        connection
            .execute(tables.statement("UPDATE {prefix}clock SET seen_at = ").int(now).sql(" WHERE id = 1"))
            .await?;
    }
    Ok(seen.first().copied().unwrap_or_default())
}

/// The database's time and every node's lease, in one query.
pub(crate) async fn heartbeats(tables: &Tables, connection: &mut dyn Connection) -> Result<Heartbeat> {
    let select = format!(
        "SELECT id, started_at, heartbeat_at, lease, NULL, NULL, activity, silent_since, {} \
         FROM (SELECT 1 AS one) AS clock LEFT JOIN {{prefix}}nodes ON TRUE",
        now(tables)
    );
    let rows = connection
        .fetch_all(tables.statement(&select), |row| Ok((row.int(0)?.and(Some(decode(row)?)), row.int(8)?)))
        .await?;
    let now = rows.first().and_then(|(_, now)| *now).ok_or("the database did not tell the time")?;
    Ok(Heartbeat { now, nodes: rows.into_iter().filter_map(|(node, _)| node).collect() })
}

pub(crate) async fn list(tables: &Tables, connection: &mut dyn Connection) -> Result<Vec<NodeRow>> {
    let select = "SELECT id, started_at, heartbeat_at, lease, name, abilities, activity, silent_since FROM {prefix}nodes ORDER BY id";
    connection.fetch_all(tables.statement(select), decode).await
}

pub(crate) async fn delete(
    tables: &Tables,
    connection: &mut dyn Connection,
    node: i64,
    unless_after: Option<Micros>,
) -> Result<()> {
    let delete = tables.statement("DELETE FROM {prefix}nodes WHERE id = ").int(node);
    connection.execute(delete.sql(" AND heartbeat_at <= ").int(unless_after.unwrap_or(Micros::MAX))).await
}

pub(crate) async fn number_declarations(
    tables: &Tables,
    connection: &mut dyn Connection,
    all: &[(String, i64)],
) -> Result<Vec<i64>> {
    let mut numbers = HashMap::new();
    for batch in tables.batches(all, DECLARATION) {
        let insert = tables.statement("INSERT INTO {prefix}declarations (job_name, digest) SELECT * FROM ");
        let skip = " WHERE TRUE ON CONFLICT DO NOTHING";
        let skip = tables.dialect(skip, skip, " ON DUPLICATE KEY UPDATE id = id");
        connection.execute(insert.batch(batch, DECLARATION).sql(skip)).await?;
        let select = tables.statement("SELECT job_name, digest, id FROM {prefix}declarations WHERE job_name");
        let read = connection.fetch_all(select.in_texts(batch.iter().map(|(name, _)| name)), |row| {
            let mut row = RowReader::new(row);
            Ok(((row.text()?, row.int()?), row.int()?))
        });
        numbers.extend(read.await?);
    }
    all.iter().map(|declaration| Ok(*numbers.get(declaration).ok_or("a declaration was not stored")?)).collect()
}

fn decode(row: &dyn Row) -> Result<NodeRow> {
    let mut row = RowReader::new(row);
    Ok(NodeRow {
        id: row.int()?,
        started_at: row.int()?,
        heartbeat_at: row.int()?,
        liveness: Liveness::Lease(row.int()?),
        name: row.text()?,
        abilities: row.text()?,
        activity: activity(row.int()?),
        silent_since: row.int()?,
    })
}

pub(crate) fn activity(number: i64) -> Activity {
    [Activity::Standby, Activity::Stopping].into_iter().find(|known| *known as i64 == number).unwrap_or_default()
}
