use scheduled_runtime::store::{Result, Timeouts};
use sqlx::MySql;
use sqlx::mysql::{MySqlConnection, MySqlRow};

use super::Driver;
use crate::statement::Database;

super::wire!(MySqlConnection, MySqlRow);

impl Driver for MySql {
    const DATABASE: Database = Database::MySql;
    /// Repeatable read would lock the gaps between rows, and block inserts.
    const BEGIN: &str = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; START TRANSACTION";

    fn limit(timeouts: Timeouts) -> String {
        let [silence, lock_wait] = [timeouts.idle, timeouts.lock_wait].map(|limit| limit.as_secs().max(1));
        format!(
            "SET SESSION wait_timeout = {silence}, net_write_timeout = {silence}, innodb_lock_wait_timeout = {lock_wait}"
        )
    }

    fn end(verb: &str) -> String {
        format!(
            "{verb}; SET SESSION wait_timeout = DEFAULT, net_write_timeout = DEFAULT, innodb_lock_wait_timeout = DEFAULT"
        )
    }
}
