//! Sorting sqlx's errors by whether a retry can help.

use std::borrow::Cow;
use std::io::ErrorKind;
use std::time::{Duration, Instant};

use scheduled_runtime::store::{BUSY_LIMIT, ErrorClass, Result, StoreError};

use crate::Database;

/// Prefixes of the SQLSTATEs that blame the connection, a lock or the server's condition, and not the statement.
/// MySQL gives `HY000` to a lock that was not freed in time, and to a connection that it has closed.
const TRANSIENT_STATES: [&str; 9] = ["08", "25P03", "40", "53", "55P03", "57", "58", "70100", "HY000"];
/// PostgreSQL's "prepared statement already exists" and "does not exist", which a pooling proxy causes.
const MISPLACED_STATEMENT_STATES: [&str; 2] = ["42P05", "26000"];
/// "Too many connections" for the server, for any login, and for this login.
const MYSQL_FULL: [u16; 3] = [1040, 1203, 1226];
const MYSQL_PACKET_TOO_LARGE: u16 = 1153;
const MYSQL_LOCK_WAIT_TIMEOUT: u16 = 1205;
const SQLITE_BUSY: u32 = 5;
const SQLITE_IOERR: u32 = 10;
const SQLITE_FULL: u32 = 13;
const SQLITE_READONLY: &str = "8";
const SQLITE_BUSY_SNAPSHOT: &str = "517";

pub(crate) fn classify(database: Database, error: &sqlx::Error) -> ErrorClass {
    match (database, code(error)) {
        // SQLite has no server to be unreachable, so the wait was for the single writing connection.
        (Database::Sqlite, None) if io_kind(error) == Some(ErrorKind::ResourceBusy) => ErrorClass::Busy,
        // This crate words its own refusals like that.
        (_, None) if matches!(error, sqlx::Error::InvalidArgument(_)) => ErrorClass::Refused,
        _ if is_full(error) => ErrorClass::Transient,
        _ if mysql_number(error) == Some(MYSQL_PACKET_TOO_LARGE) => ErrorClass::Refused,
        (_, None) => ErrorClass::Transient,
        // The low byte of an extended code is its primary code.
        (Database::Sqlite, Some(code)) => match code.parse().map(|code: u32| code & 0xff) {
            Ok(SQLITE_BUSY) => ErrorClass::Busy,
            Ok(SQLITE_IOERR | SQLITE_FULL) => ErrorClass::Transient,
            _ => ErrorClass::Refused,
        },
        (_, Some(code)) if TRANSIENT_STATES.iter().any(|state| code.starts_with(state)) => ErrorClass::Transient,
        (_, Some(_)) => ErrorClass::Refused,
    }
}

/// Adds the fix to an error that names only a symptom.
pub(crate) fn with_advice(error: sqlx::Error) -> StoreError {
    if code(&error).is_some_and(|code| MISPLACED_STATEMENT_STATES.contains(&&*code)) {
        return format!("{error}; behind a pooler such as PgBouncer, add `statement-cache-capacity=0` to the URL")
            .into();
    }
    if has_code(&error, SQLITE_READONLY) {
        let fix = "if another user such as root made the file, give it and those beside it to this program's user";
        return sqlx::Error::InvalidArgument(format!("{error}; {fix}")).into();
    }
    error.into()
}

fn code(error: &sqlx::Error) -> Option<Cow<'_, str>> {
    error.as_database_error()?.code()
}

fn io_kind(error: &sqlx::Error) -> Option<ErrorKind> {
    if let sqlx::Error::Io(error) = error { Some(error.kind()) } else { None }
}

pub(crate) fn has_code(error: &sqlx::Error, expected: &str) -> bool {
    code(error).is_some_and(|code| code == expected)
}

/// Whether the server refused a connection because it, or the login, has too many.
pub(crate) fn is_full(error: &sqlx::Error) -> bool {
    has_code(error, "53300") || mysql_number(error).is_some_and(|number| MYSQL_FULL.contains(&number))
}

/// Whether a connection failed as it does while the server restarts.
pub(crate) fn is_starting(error: &sqlx::Error) -> bool {
    io_kind(error) == Some(ErrorKind::ConnectionRefused) || has_code(error, "57P03")
}

/// Whether the login lacks a right. MySQL has no closer SQLSTATE for that than "syntax error or access rule violation".
pub(crate) fn is_denied(error: &StoreError) -> bool {
    error.downcast_ref().is_some_and(|error| (has_code(error, "42501") || has_code(error, "42000")) && !is_full(error))
}

/// Whether a statement gave up waiting for a lock, or lost in a deadlock.
pub(crate) fn is_lock_conflict(database: Database, error: &StoreError) -> bool {
    error.downcast_ref().is_some_and(|error| {
        classify(database, error) == ErrorClass::Busy
            || code(error).is_some_and(|code| code == "55P03" || code.starts_with("40"))
            || mysql_number(error) == Some(MYSQL_LOCK_WAIT_TIMEOUT)
    })
}

/// MySQL's own number for an error, which says more than its SQLSTATE.
#[cfg_attr(not(feature = "mysql"), expect(unused_variables))]
fn mysql_number(error: &sqlx::Error) -> Option<u16> {
    #[cfg(feature = "mysql")]
    if let Some(error) = error.as_database_error()?.try_downcast_ref::<sqlx::mysql::MySqlDatabaseError>() {
        return Some(error.number());
    }
    None
}

/// Whether a transaction on SQLite can never write, because what it has read is out of date.
pub(crate) fn has_stale_snapshot(error: &StoreError) -> bool {
    error.downcast_ref().and_then(code).is_some_and(|code| code == SQLITE_BUSY_SNAPSHOT)
}

/// Waits for SQLite's write lock for longer than a connection does by itself.
pub(crate) struct BusyRetry {
    database: Database,
    since: Instant,
}

impl BusyRetry {
    pub(crate) fn start(database: Database) -> Self {
        Self { database, since: Instant::now() }
    }

    /// Sleeps briefly if SQLite was busy and there is time left to retry. Otherwise it returns the error.
    pub(crate) async fn pause_or_fail(&self, error: StoreError) -> Result<()> {
        let is_busy = error.downcast_ref().is_some_and(|error| classify(self.database, error) == ErrorClass::Busy);
        if !is_busy || self.since.elapsed() >= BUSY_LIMIT {
            return Err(error);
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
        Ok(())
    }
}
