//! Nodes, their leases and their declarations.

use std::collections::HashMap;

use scheduled_runtime::store::{Heartbeat, Liveness, Micros, NodeRow, Result};

use super::Fields;
use crate::database::{Record, Wire};
use crate::statement::Column::{Int, Text};
use crate::statement::{Columns, Tables, batches};

const DECLARATION: &Columns<(String, i64)> =
    &[("job_name", Text(|(name, _)| Some(name))), ("digest", Int(|(_, digest)| Some(*digest)))];

impl Tables {
    /// The database's clock.
    fn now(&self) -> &'static str {
        self.pick(
            "CAST(unixepoch('subsec') * 1000000 AS INTEGER)",
            "CAST(extract(epoch FROM statement_timestamp()) * 1000000 AS BIGINT)",
            "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))",
        )
    }

    pub(crate) async fn join(&self, wire: &mut dyn Wire, name: &str, lease: Micros, abilities: &str) -> Result<i64> {
        let insert = "INSERT INTO {prefix}nodes (started_at, heartbeat_at, lease, name, abilities) VALUES";
        let insert = self.statement(&format!("{insert} ({now}, {now}, ", now = self.now()));
        wire.execute(insert.int(lease).sql(", ").text(name).sql(", ").text(abilities).sql(")")).await?;
        let id = self.pick("SELECT last_insert_rowid()", "SELECT lastval()", "SELECT LAST_INSERT_ID()");
        Ok(wire.ints(self.statement(id)).await?.pop().ok_or("the database gave the node no id")?)
    }

    pub(crate) async fn beat(&self, wire: &mut dyn Wire, node: i64) -> Result<()> {
        let update = self.statement("UPDATE {prefix}nodes SET heartbeat_at = ").sql(self.now());
        wire.execute(update.sql(" WHERE id = ").int(node)).await
    }

    pub(crate) async fn pulse(&self, wire: &mut dyn Wire) -> Result<Heartbeat> {
        let select = format!(
            "SELECT id, started_at, heartbeat_at, lease, NULL, NULL, {} \
             FROM (SELECT 1 AS one) AS clock LEFT JOIN {{prefix}}nodes ON TRUE",
            self.now()
        );
        let rows =
            wire.all(self.statement(&select), |row| Ok((row.int(0)?.and(Some(node(row)?)), row.int(6)?))).await?;
        let now = rows.first().and_then(|(_, now)| *now).ok_or("the database did not tell the time")?;
        Ok(Heartbeat { now, nodes: rows.into_iter().filter_map(|(node, _)| node).collect() })
    }

    pub(crate) async fn nodes(&self, wire: &mut dyn Wire) -> Result<Vec<NodeRow>> {
        let select = "SELECT id, started_at, heartbeat_at, lease, name, abilities FROM {prefix}nodes ORDER BY id";
        wire.all(self.statement(select), node).await
    }

    pub(crate) async fn evict(&self, wire: &mut dyn Wire, node: i64, unless_after: Option<Micros>) -> Result<()> {
        let delete = self.statement("DELETE FROM {prefix}nodes WHERE id = ").int(node);
        wire.execute(delete.sql(" AND heartbeat_at <= ").int(unless_after.unwrap_or(Micros::MAX))).await
    }

    pub(crate) async fn number_declarations(&self, wire: &mut dyn Wire, all: &[(String, i64)]) -> Result<Vec<i64>> {
        let mut numbers = HashMap::new();
        for batch in batches(all, DECLARATION) {
            let insert = self.statement("INSERT INTO {prefix}declarations (job_name, digest) SELECT * FROM ");
            let skip = " WHERE TRUE ON CONFLICT DO NOTHING";
            let skip = self.pick(skip, skip, " ON DUPLICATE KEY UPDATE id = id");
            wire.execute(insert.batch(batch, DECLARATION).sql(skip)).await?;
            let select = self.statement("SELECT job_name, digest, id FROM {prefix}declarations WHERE job_name");
            let read = wire.all(select.among_texts(batch.iter().map(|(name, _)| name)), |record| {
                let mut row = Fields::of(record);
                Ok(((row.text()?, row.int()?), row.int()?))
            });
            numbers.extend(read.await?);
        }
        all.iter().map(|declaration| Ok(*numbers.get(declaration).ok_or("a declaration was not stored")?)).collect()
    }
}

fn node(record: &dyn Record) -> Result<NodeRow> {
    let mut row = Fields::of(record);
    Ok(NodeRow {
        id: row.int()?,
        started_at: row.int()?,
        heartbeat_at: row.int()?,
        liveness: Liveness::Lease(row.int()?),
        name: row.text()?,
        abilities: row.text()?,
    })
}
