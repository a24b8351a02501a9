use scheduled_runtime::store::{Result, Timeouts};
use sqlx::postgres::{PgArguments, PgConnection, PgListener, PgRow};
use sqlx::query::Query;
use sqlx::{Acquire, Connection as _, Executor, PgPool, Postgres, SqlSafeStr};

use super::{Connection as _, Driver, Purpose};
use crate::statement::{Database, Values};

super::impl_connection!(PgConnection, PgRow, bind_array);

fn bind_array<'q>(query: Query<'q, Postgres, PgArguments>, values: Values<'_>) -> Query<'q, Postgres, PgArguments> {
    match values {
        Values::Ints(values) => query.bind(values),
        Values::Texts(values) => query.bind(values.iter().map(Option::as_deref).collect::<Vec<_>>()),
    }
}

/// Users of a pooling proxy must turn off the statement cache, so an empty cache suggests one.
fn may_be_behind_proxy(connection: &PgConnection) -> bool {
    connection.cached_statements_size() == 0
}

impl Driver for Postgres {
    const DATABASE: Database = Database::Postgres;
    const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";
    /// A job may idle for as long as it likes, so keepalives detect a dead host. Its locks would otherwise last hours.
    const JOB_SETUP: &str =
        "SET LOCAL tcp_keepalives_idle = 10; SET LOCAL tcp_keepalives_interval = 5; SET LOCAL tcp_keepalives_count = 4";
    /// No check is needed: after an error, PostgreSQL refuses every later statement of the transaction.
    const CHECK_STILL_OPEN: Option<&str> = None;
    /// The planner's statistics are always stale on a table that changes this fast, and every statement has an index
    /// made for it. The settings end with the transaction, so a pooling proxy can share the connection.
    const PLANNER_SETTINGS: &str = "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; \
        SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; SET LOCAL jit = off; \
        SET LOCAL plan_cache_mode = force_generic_plan";

    async fn set_up_session(connection: &mut PgConnection, timeouts: Timeouts) -> Result<()> {
        // Fills the statement cache, if it is on. Only prepare: behind a proxy, executing could run another client's SQL.
        connection.prepare("SELECT 1".into_sql_str()).await?;
        if may_be_behind_proxy(connection) {
            return Ok(());
        }
        let lock_wait = timeouts.lock_wait.as_millis();
        connection
            .script(format!("SET lock_timeout = {lock_wait}; SET default_transaction_isolation = 'read committed'"))
            .await
    }

    /// sqlx prepares a statement that it does not keep in one exchange, and runs it in another. Outside a transaction,
    /// a pooling proxy may send the two to different servers.
    fn needs_transaction(connection: &PgConnection, purpose: Purpose) -> bool {
        purpose == Purpose::Search || may_be_behind_proxy(connection)
    }

    fn set_timeouts(timeouts: Timeouts) -> String {
        let (idle, lock_wait) = (timeouts.idle.as_millis(), timeouts.lock_wait.as_millis());
        format!(
            "SET LOCAL idle_in_transaction_session_timeout = {idle}; SET LOCAL tcp_user_timeout = {idle}; \
             SET LOCAL lock_timeout = {lock_wait}"
        )
    }

    async fn listen(pool: &PgPool, channel: &str, on_notify: &(dyn Fn() + Sync)) -> Result<()> {
        let mut listener = PgListener::connect_with(pool).await?;
        let connection = listener.acquire().await?;
        // Fills the statement cache, if it is on. Only prepare: behind a proxy, executing could run another client's SQL.
        connection.prepare("SELECT 1".into_sql_str()).await?;
        if may_be_behind_proxy(connection) {
            // `LISTEN` would stay behind on a connection that others share.
            return Ok(());
        }
        listener.listen(channel).await?;
        loop {
            listener.try_recv().await?;
            on_notify();
        }
    }
}
