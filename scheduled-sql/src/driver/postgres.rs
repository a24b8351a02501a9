use scheduled_runtime::store::{Result, Timeouts};
use sqlx::postgres::{PgArguments, PgConnection, PgListener, PgRow};
use sqlx::query::Query;
use sqlx::{Acquire, AssertSqlSafe, Connection as _, Executor, PgPool, Postgres, SqlSafeStr};
use tokio::time::timeout;

use super::{ANSWER_TIMEOUT, Driver, IDLE_LIMIT, Purpose};
use crate::error_class::has_code;
use crate::statement::{Database, Values};

super::impl_connection!(PgConnection, PgRow, bind_array);

const INVALID_TEXT_REPRESENTATION: &str = "22P02";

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

/// Like [`may_be_behind_proxy`], for a new connection.
async fn is_behind_proxy(connection: &mut PgConnection) -> sqlx::Result<bool> {
    // Fills the statement cache, if it is on. Only prepare: behind a proxy, executing could run another client's SQL.
    connection.prepare("SELECT 1".into_sql_str()).await?;
    Ok(may_be_behind_proxy(connection))
}

impl Driver for Postgres {
    const DATABASE: Database = Database::Postgres;
    const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";
    /// A job may idle for as long as it likes, so keepalives detect a dead host. Its locks would otherwise last hours.
    const JOB_SETUP: &str = "SET LOCAL tcp_keepalives_idle = 10; SET LOCAL tcp_keepalives_interval = 5; \
        SET LOCAL tcp_keepalives_count = 4; SET LOCAL scheduled.in_run = 1";
    /// The marker ends with the transaction, and then is no number. A savepoint would cost a second transaction id.
    const CHECK_STILL_OPEN: &str = "SELECT coalesce(current_setting('scheduled.in_run', true), '')::int";
    /// The planner's statistics are always stale on a table that changes this fast, and every statement has an index
    /// made for it. The settings end with the transaction, so a pooling proxy can share the connection.
    const PLANNER_SETTINGS: &str = "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; \
        SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; SET LOCAL jit = off; \
        SET LOCAL plan_cache_mode = force_generic_plan";

    async fn set_up_session(connection: &mut PgConnection, timeouts: Timeouts) -> sqlx::Result<()> {
        if is_behind_proxy(connection).await? {
            return Ok(());
        }
        // With keepalives, the server frees the place of a connection that a firewall has dropped.
        let settings = format!(
            "SET lock_timeout = {}; SET default_transaction_isolation = 'read committed'; \
             SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 4",
            timeouts.lock_wait.as_millis()
        );
        connection.execute(AssertSqlSafe(settings)).await.map(drop)
    }

    /// Another error may come from a transaction that is still open, but in which a statement has failed.
    fn has_ended(error: &sqlx::Error) -> bool {
        has_code(error, INVALID_TEXT_REPRESENTATION)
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
        if is_behind_proxy(listener.acquire().await?).await? {
            // `LISTEN` would stay behind on a connection that others share.
            return Ok(());
        }
        listener.listen(channel).await?;
        loop {
            if let Ok(received) = timeout(IDLE_LIMIT, listener.try_recv()).await {
                received?;
                on_notify();
            } else {
                // A connection that a firewall has dropped is just as silent.
                timeout(ANSWER_TIMEOUT, listener.acquire().await?.ping()).await??;
            }
        }
    }
}
