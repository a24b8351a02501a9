use std::time::Duration;

use scheduled_runtime::store::{Result, Timeouts};
use sqlx::Sqlite;
use sqlx::sqlite::{SqliteConnectOptions, SqliteConnection, SqliteRow, SqliteSynchronous};

use super::Driver;
use crate::statement::Database;

super::impl_connection!(SqliteConnection, SqliteRow);

impl Driver for Sqlite {
    const DATABASE: Database = Database::Sqlite;
    const URL_ADVICE: &str = "write `sqlite://jobs.db` or `sqlite:///srv/jobs.db`; after `?` it takes only `mode`, \
        `cache`, `immutable` and `vfs`";
    /// A deferred transaction that turns to writing fails at once if another has written meanwhile.
    const BEGIN: &str = "BEGIN IMMEDIATE";

    /// A lower `synchronous` can lose commits in a power cut. The busy timeout must stay below a call's time limit.
    /// A shared cache would make readers wait for the writer's table locks.
    fn configure(options: SqliteConnectOptions) -> SqliteConnectOptions {
        let options = options.create_if_missing(true).shared_cache(false);
        options.synchronous(SqliteSynchronous::Full).busy_timeout(Duration::from_secs(5))
    }

    /// SQLite's own message, "unable to open database file", names neither the file nor the cause.
    fn connect_failure_message(options: &SqliteConnectOptions) -> String {
        let file = std::path::absolute(options.get_filename()).unwrap_or_else(|_| options.get_filename().to_owned());
        let cause = match file.parent() {
            _ if file.is_dir() => ", which is a folder",
            Some(folder) if !folder.is_dir() => ", whose folder does not exist",
            _ => "",
        };
        format!("cannot open the SQLite file {}{cause}", file.display())
    }

    /// SQLite has no server that could enforce them.
    fn set_timeouts(_: Timeouts) -> String {
        String::new()
    }
}
