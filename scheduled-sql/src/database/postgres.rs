use scheduled_runtime::store::{Result, Timeouts};
use sqlx::postgres::{PgArguments, PgConnection, PgListener, PgRow};
use sqlx::query::Query;
use sqlx::{Acquire, Connection, Executor, PgPool, Postgres, SqlSafeStr};

use super::{Driver, Lane};
use crate::statement::{Database, Values};

super::wire!(PgConnection, PgRow, bind_array);

fn bind_array<'q>(query: Query<'q, Postgres, PgArguments>, values: Values<'_>) -> Query<'q, Postgres, PgArguments> {
    match values {
        Values::Ints(values) => query.bind(values),
        Values::Texts(values) => query.bind(values.iter().map(Option::as_deref).collect::<Vec<_>>()),
    }
}

/// Behind a pooling proxy, the URL turns off the cache of statements.
fn may_be_pooled(connection: &PgConnection) -> bool {
    connection.cached_statements_size() == 0
}

impl Driver for Postgres {
    const DATABASE: Database = Database::Postgres;
    const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";
    /// A job may be idle for good reasons, but the locks of a host that has vanished would block its rerun for hours.
    const FOR_JOB: &str =
        "SET LOCAL tcp_keepalives_idle = 10; SET LOCAL tcp_keepalives_interval = 5; SET LOCAL tcp_keepalives_count = 4";
    /// After an error, PostgreSQL refuses all that follows.
    const STILL_OPEN: Option<&str> = None;
    /// The planner's statistics are always stale on a table that changes this fast, and every statement has an index
    /// made for it. The settings end with the transaction, so a pooling proxy can share the connection.
    const PLANNER: &str = "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; \
        SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; SET LOCAL jit = off; \
        SET LOCAL plan_cache_mode = force_generic_plan";

    /// sqlx prepares a statement that it does not keep in one exchange, and runs it in another. Outside a transaction,
    /// a pooling proxy may send the two to different servers.
    fn needs_transaction(connection: &PgConnection, lane: Lane) -> bool {
        lane == Lane::Search || may_be_pooled(connection)
    }

    fn limit(timeouts: Timeouts) -> String {
        let (silence, lock_wait) = (timeouts.idle.as_millis(), timeouts.lock_wait.as_millis());
        format!(
            "SET LOCAL idle_in_transaction_session_timeout = {silence}; SET LOCAL tcp_user_timeout = {silence}; \
             SET LOCAL lock_timeout = {lock_wait}"
        )
    }

    async fn listen(pool: &PgPool, channel: &str, on_notify: &(dyn Fn() + Sync)) -> Result<()> {
        let mut listener = PgListener::connect_with(pool).await?;
        let connection = listener.acquire().await?;
        // It fills the cache, if there is one. Run outside a transaction, it could become another client's statement.
        connection.prepare("SELECT 1".into_sql_str()).await?;
        if may_be_pooled(connection) {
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
