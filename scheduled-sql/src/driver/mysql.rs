use scheduled_runtime::store::{Result, Timeouts};
use sqlx::mysql::{MySqlConnection, MySqlRow};
use sqlx::{AssertSqlSafe, Executor, MySql};

use super::{Driver, IDLE_LIMIT};
use crate::statement::Database;

super::impl_connection!(MySqlConnection, MySqlRow);

impl Driver for MySql {
    const DATABASE: Database = Database::MySql;
    /// Repeatable read would lock the gaps between rows, and block inserts.
    const BEGIN: &str = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; START TRANSACTION";

    /// With a short `wait_timeout`, the server frees the place of a connection that a firewall has dropped.
    async fn set_up_session(connection: &mut MySqlConnection, timeouts: Timeouts) -> sqlx::Result<()> {
        let (lock_wait, idle) = (timeouts.lock_wait.as_secs(), 2 * IDLE_LIMIT.as_secs());
        let settings = format!(
            "SET SESSION autocommit = 1, completion_type = 0, innodb_lock_wait_timeout = {lock_wait}, \
             wait_timeout = {idle}; SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"
        );
        connection.execute(AssertSqlSafe(settings)).await.map(drop)
    }

    /// MySQL has no settings that end with a transaction, so the session's own are saved for [`Self::end`].
    fn set_timeouts(timeouts: Timeouts) -> String {
        let [idle, lock_wait] = [timeouts.idle, timeouts.lock_wait].map(|limit| limit.as_secs().max(1));
        let save = each_timeout(|name| format!("@scheduled_{name} = {}", original(name)));
        format!(
            "SET {save}; SET SESSION wait_timeout = {idle}, net_write_timeout = {idle}, innodb_lock_wait_timeout = {lock_wait}"
        )
    }

    fn end(verb: &str) -> String {
        let restore = each_timeout(|name| format!("{name} = {}", original(name)));
        format!("{verb}; SET SESSION {restore}; SET {}", each_timeout(|name| format!("@scheduled_{name} = NULL")))
    }
}

fn each_timeout(assignment: impl Fn(&str) -> String) -> String {
    ["wait_timeout", "net_write_timeout", "innodb_lock_wait_timeout"].map(assignment).join(", ")
}

/// SQL for the value that a setting had before the scheduler changed it, if it did.
fn original(setting: &str) -> String {
    format!("CAST(coalesce(@scheduled_{setting}, @@SESSION.{setting}) AS UNSIGNED)")
}
