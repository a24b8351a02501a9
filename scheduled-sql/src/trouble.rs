//! What an error of sqlx says about trying again.

use std::time::{Duration, Instant};

use scheduled_runtime::store::{BUSY_LIMIT, Result, StoreError, Trouble};

use crate::Database;

/// How the SQLSTATEs begin that are about the connection, locks or the server's condition, and not about the statement.
/// MySQL gives `HY000` to a lock that was not freed in time, and to a connection that it has closed.
const PASSING_STATES: [&str; 9] = ["08", "25P03", "40", "53", "55P03", "57", "58", "70100", "HY000"];
const SQLITE_BUSY: u32 = 5;
const SQLITE_IOERR: u32 = 10;
const SQLITE_FULL: u32 = 13;
const SQLITE_BUSY_SNAPSHOT: &str = "517";

pub(crate) fn trouble(database: Database, error: &sqlx::Error) -> Trouble {
    let code = error.as_database_error().and_then(sqlx::error::DatabaseError::code);
    match (database, code) {
        // With no server to be out of reach, this is the queue for the one writer.
        (Database::Sqlite, None) if matches!(error, sqlx::Error::PoolTimedOut) => Trouble::Busy,
        (_, None) => Trouble::Passing,
        // The low byte of an extended code is its primary code.
        (Database::Sqlite, Some(code)) => match code.parse().map(|code: u32| code & 0xff) {
            Ok(SQLITE_BUSY) => Trouble::Busy,
            Ok(SQLITE_IOERR | SQLITE_FULL) => Trouble::Passing,
            _ => Trouble::Refused,
        },
        (_, Some(code)) if PASSING_STATES.iter().any(|state| code.starts_with(state)) => Trouble::Passing,
        (_, Some(_)) => Trouble::Refused,
    }
}

/// Whether a transaction on SQLite can never write, because what it has read is out of date.
pub(crate) fn has_stale_snapshot(error: &StoreError) -> bool {
    let error = error.downcast_ref().and_then(sqlx::Error::as_database_error);
    error.and_then(sqlx::error::DatabaseError::code).is_some_and(|code| code == SQLITE_BUSY_SNAPSHOT)
}

/// Waits for SQLite's write lock for longer than a connection does by itself.
pub(crate) struct BusyWait {
    database: Database,
    since: Instant,
}

impl BusyWait {
    pub(crate) fn start(database: Database) -> Self {
        Self { database, since: Instant::now() }
    }

    /// Gives the error back, unless it is worth trying again.
    pub(crate) async fn after(&self, error: StoreError) -> Result<()> {
        let is_busy = error.downcast_ref().is_some_and(|error| trouble(self.database, error) == Trouble::Busy);
        if !is_busy || self.since.elapsed() >= BUSY_LIMIT {
            return Err(error);
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
        Ok(())
    }
}
