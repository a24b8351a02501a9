use scheduled_runtime::store::{Result, Timeouts};
use sqlx::MySql;
use sqlx::mysql::{MySqlConnection, MySqlRow};

use super::Driver;
use crate::statement::Database;

super::impl_connection!(MySqlConnection, MySqlRow);

impl Driver for MySql {
    const DATABASE: Database = Database::MySql;
    /// Repeatable read would lock the gaps between rows, and block inserts.
    const BEGIN: &str = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; START TRANSACTION";

    fn set_timeouts(timeouts: Timeouts) -> String {
        let [idle, lock_wait] = [timeouts.idle, timeouts.lock_wait].map(|limit| limit.as_secs().max(1));
        format!("SET SESSION wait_timeout = {idle}, net_write_timeout = {idle}, innodb_lock_wait_timeout = {lock_wait}")
    }

    fn end(verb: &str) -> String {
        format!(
            "{verb}; SET SESSION wait_timeout = DEFAULT, net_write_timeout = DEFAULT, innodb_lock_wait_timeout = DEFAULT"
        )
    }
}
