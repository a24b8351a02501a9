//! Keeping all nodes on one member of a Galera cluster.
//!
//! Row locks do not reach other members, and Galera's check at commit can let two claims of one job through, even with
//! `wsrep_sync_wait`. Every member takes writes, so only the nodes can tell that they use several: the table `writer`
//! names the member in use, and a connection to any other is refused.

use scheduled_runtime::store::Result;

use crate::driver::Connection;
use crate::statement::Tables;

const NOW: &str = "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))";
/// The time that a store which has chosen a member has for its node to join.
const JOIN_MICROS: i64 = 10_000_000;

pub(crate) async fn is_member(tables: &Tables, connection: &mut dyn Connection) -> Result<bool> {
    Ok(show(tables, connection, "SHOW GLOBAL VARIABLES LIKE 'wsrep_on'").await? == "ON")
}

/// Fails if other nodes write to another member. The choice is open again when they have gone, and when the cluster's
/// members change, as in a failover.
pub(crate) async fn require_writer(tables: &Tables, connection: &mut dyn Connection) -> Result<()> {
    let view: i64 = show(tables, connection, "SHOW STATUS LIKE 'wsrep_cluster_conf_id'").await?.parse()?;
    let member: i64 = show(tables, connection, "SHOW STATUS LIKE 'wsrep_local_index'").await?.parse()?;
    let is_chosen = || {
        let select = tables.statement("SELECT 1 FROM {prefix}writer WHERE view_id = ").int(view);
        select.sql(" AND member_index = ").int(member)
    };
    if connection.fetch_ints(is_chosen()).await? == [1] {
        return Ok(());
    }
    let choose =
        tables.statement("UPDATE {prefix}writer SET view_id = ").int(view).sql(", member_index = ").int(member);
    let choose = choose.sql(&format!(", chosen_at = {NOW} WHERE view_id <> ")).int(view).sql(&format!(
        " OR chosen_at + {JOIN_MICROS} < {NOW} \
         AND NOT EXISTS (SELECT 1 FROM {{prefix}}nodes WHERE heartbeat_at + lease > {NOW})"
    ));
    connection.execute(choose).await?;
    if connection.fetch_ints(is_chosen()).await? == [1] {
        return Ok(());
    }
    Err("other connections write to another member of this Galera cluster, so jobs could run twice; send all nodes to \
         one member, or through a proxy that writes to one at a time"
        .into())
}

async fn show(tables: &Tables, connection: &mut dyn Connection, statement: &str) -> Result<String> {
    Ok(connection.fetch_all(tables.statement(statement), |row| row.text(1)).await?.pop().flatten().unwrap_or_default())
}
