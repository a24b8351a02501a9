//! Making the tables, and bringing them up to date.

use std::time::Duration;

use scheduled_runtime::store::{Result, Timeouts};

use crate::driver::{Connection, Purpose};
use crate::error_class::BusyRetry;
use crate::pool::ConnectionPool;
use crate::statement::{Database, Tables};
use crate::tables::jobs;

/// Step `n` takes the schema from version `n` to the next, and ends by recording that. MySQL cannot roll back a change
/// to a table, so a step must be safe to repeat. A released step never changes.
///
/// Its record says which version a program `needs` to know. A step that only adds leaves that as it was, so that older
/// nodes can still restart during a deploy, and after a rollback.
const STEPS: &[[&str; 3]] = &[[
    include_str!("../schema/sqlite.sql"),
    include_str!("../schema/postgres.sql"),
    include_str!("../schema/mysql.sql"),
]];

/// The SQL that brings a schema of this version up to date.
pub(crate) fn steps_from(tables: &Tables, version: usize) -> String {
    let steps = STEPS[version..].iter().map(|[sqlite, postgres, mysql]| *tables.dialect(sqlite, postgres, mysql));
    tables.statement(&steps.collect::<Vec<_>>().join("\n")).text
}

/// A schema that is up to date is only read, so the login needs no right to create tables.
pub(crate) async fn migrate(tables: &Tables, pool: &dyn ConnectionPool) -> Result<()> {
    let retry = BusyRetry::start(tables.database);
    let mut connection = pool.acquire(Purpose::Read).await?;
    let is_current = version(tables, connection.connection()).await? >= STEPS.len();
    if tables.database == Database::Sqlite {
        // Switching to WAL needs an exclusive lock and ignores the busy timeout, so retry if another node is starting.
        while let Err(error) = connection.connection().script("PRAGMA journal_mode = WAL".to_owned()).await {
            retry.pause_or_fail(error).await?;
        }
    }
    if tables.database == Database::Postgres {
        // In another encoding, one error message with a character outside it could never be stored.
        let narrow = "SELECT 1 WHERE current_setting('server_encoding') NOT IN ('UTF8', 'SQL_ASCII')";
        if !connection.connection().fetch_ints(tables.statement(narrow)).await?.is_empty() {
            return Err("the database's encoding must be UTF8".into());
        }
    }
    connection.commit().await?;
    if is_current {
        return Ok(());
    }

    let mut transaction = loop {
        match pool.begin(Timeouts::of(Duration::from_mins(2))).await {
            Ok(transaction) => break transaction,
            Err(error) => retry.pause_or_fail(error).await?,
        }
    };
    let connection = transaction.connection();
    let lock = tables.dialect(
        "SELECT 1",
        "SELECT pg_advisory_xact_lock(hashtext('{prefix}schema'))",
        "SELECT GET_LOCK('{prefix}schema', 60)",
    );
    connection.script(tables.statement(lock).text).await?;
    let version = version(tables, connection).await?;
    if version == 0 && has_table(tables, connection, "jobs").await? {
        let probe = tables.statement("SELECT ").sql(jobs::COLUMNS).sql(" FROM {prefix}jobs WHERE FALSE");
        let taken = format!("the table {}jobs belongs to something else; choose another `table_prefix`", tables.prefix);
        connection.execute(probe).await.map_err(|_| taken)?;
    }
    if version < STEPS.len() {
        connection.script(steps_from(tables, version)).await?;
    }
    if tables.database == Database::MySql {
        connection.script(tables.statement("SELECT RELEASE_LOCK('{prefix}schema')").text).await?;
    }
    transaction.commit().await
}

async fn version(tables: &Tables, connection: &mut dyn Connection) -> Result<usize> {
    if !has_table(tables, connection, "schema").await? {
        return Ok(0);
    }
    let select = tables.statement("SELECT version, needs FROM {prefix}schema ORDER BY version");
    let latest = connection.fetch_all(select, |record| Ok(record.int(0)?.zip(record.int(1)?))).await?.pop().flatten();
    let ((version, needs), known) = (latest.unwrap_or_default(), STEPS.len());
    if usize::try_from(needs)? > known {
        let why = format!("the tables have schema version {version}, and this program knows only up to {known}");
        return Err(format!("{why}; upgrade scheduled-sql").into());
    }
    Ok(version.try_into()?)
}

async fn has_table(tables: &Tables, connection: &mut dyn Connection, table: &str) -> Result<bool> {
    let select = tables.dialect(
        "SELECT 1 FROM sqlite_schema WHERE name = ",
        "SELECT 1 FROM pg_class WHERE pg_table_is_visible(oid) AND relname = ",
        "SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = ",
    );
    let name = format!("{}{table}", tables.prefix);
    Ok(!connection.fetch_ints(tables.statement(select).text(&name)).await?.is_empty())
}
