//! Making the tables, and bringing them up to date.

use std::time::{Duration, Instant};

use scheduled_runtime::store::{Result, StoreError, Timeouts};

use crate::driver::{Connection, Purpose};
use crate::error_class::{BusyRetry, is_denied, is_lock_conflict};
use crate::pool::ConnectionPool;
use crate::statement::{Database, Tables};

/// Step `n` takes the schema from version `n` to the next, and ends by recording that. A released step never changes.
///
/// Its record says which version a program `needs` to know. A step that only adds leaves that as it was, so that older
/// nodes can still restart during a deploy, and after a rollback.
const STEPS: &[[&str; 3]] = &[
    [include_str!("../schema/sqlite.sql"), include_str!("../schema/postgres.sql"), include_str!("../schema/mysql.sql")],
    [
        include_str!("../schema/sqlite-2.sql"),
        include_str!("../schema/postgres-2.sql"),
        include_str!("../schema/mysql-2.sql"),
    ],
];
/// Splits a step into parts that each get a transaction. No part locks two tables that nodes use, so it cannot deadlock
/// with a node, and leases are renewed while the jobs' indexes are built.
///
/// A migration that was cut off starts its step again. So a part is either safe to repeat, or it is atomic and begins by
/// adding a column or an index, which shows that it was applied.
const PART_SEPARATOR: &str = "-- While nodes are running, commit here.";
/// Nodes queue behind a change that waits for its table, so it soon gives way and tries again.
const TIMEOUTS: Timeouts = Timeouts { idle: Duration::from_secs(30), lock_wait: Duration::from_secs(1) };
/// How long a part keeps trying while another node migrates, or a transaction holds its table.
const LOCK_LIMIT: Duration = Duration::from_mins(10);

/// The SQL that brings a schema of this version up to date, or `None` if the version is unknown.
pub(crate) fn sql_from(tables: &Tables, version: usize) -> Option<String> {
    let steps: Vec<_> = STEPS.get(version..)?.iter().map(|step| in_dialect(tables, step)).collect();
    let schema = create_schema(tables).filter(|_| version == 0).unwrap_or_default();
    Some(schema + &render(tables, &steps.join("\n")))
}

fn create_schema(tables: &Tables) -> Option<String> {
    tables.quoted_schema().map(|schema| format!("CREATE SCHEMA IF NOT EXISTS {schema};\n\n"))
}

/// A new index is always in its table's schema, and must not name it.
fn render(tables: &Tables, sql: &str) -> String {
    let sql = ["CREATE INDEX ", "CREATE INDEX IF NOT EXISTS "].iter().fold(sql.to_owned(), |sql, create| {
        sql.replace(&format!("{create}{{prefix}}"), &format!("{create}{}", tables.prefix))
    });
    tables.statement(&sql).text
}

fn in_dialect(tables: &Tables, [sqlite, postgres, mysql]: &[&'static str; 3]) -> &'static str {
    tables.dialect(sqlite, postgres, mysql)
}

/// A schema that is up to date is only read, so the login needs no right to create tables.
pub(crate) async fn migrate(tables: &Tables, pool: &dyn ConnectionPool) -> Result<()> {
    let retry = BusyRetry::start(tables.database);
    let mut connection = pool.acquire(Purpose::Read).await?;
    let found = version(tables, connection.connection()).await?;
    if tables.database == Database::Sqlite {
        // Switching to WAL needs an exclusive lock and ignores the busy timeout, so retry if another node is starting.
        while let Err(error) = connection.connection().script("PRAGMA journal_mode = WAL".to_owned()).await {
            retry.pause_or_fail(error).await?;
        }
    }
    connection.commit().await?;

    for (from, step) in STEPS.iter().enumerate().skip(found) {
        for part in in_dialect(tables, step).split(PART_SEPARATOR) {
            let began = Instant::now();
            while !try_part(tables, pool, from, part.trim()).await.map_err(|error| with_fix(error, from))? {
                if began.elapsed() > LOCK_LIMIT {
                    let why = "another node's migration, or an open transaction, has kept the tables locked";
                    return Err(format!("cannot migrate: {why} for {LOCK_LIMIT:?}").into());
                }
                tokio::time::sleep(TIMEOUTS.lock_wait).await;
            }
        }
    }
    Ok(())
}

fn with_fix(error: StoreError, version: usize) -> StoreError {
    if !is_denied(&error) {
        return error;
    }
    let (what, sql) = match version {
        0 => ("make the tables".to_owned(), "schema(database)".to_owned()),
        _ => (format!("upgrade the tables from version {version}"), format!("upgrade_from(database, {version})")),
    };
    format!(
        "this login may not {what} ({error}); start once with a login that may, or run the SQL from \
         `SqlStore::builder().{sql}` by hand"
    )
    .into()
}

/// Applies a part of the step that starts at version `from`. Returns `false` if a lock was not free in time.
async fn try_part(tables: &Tables, pool: &dyn ConnectionPool, from: usize, part: &str) -> Result<bool> {
    let attempt = async {
        let mut transaction = pool.begin(TIMEOUTS).await?;
        let connection = transaction.connection();
        if !lock(tables, connection).await? {
            return Ok(false);
        }
        if version(tables, connection).await? == from && !is_applied(tables, connection, part).await? {
            if from == 0 {
                refuse_foreign_table(tables, connection).await?;
                ensure_schema(tables, connection).await?;
            }
            connection.script(render(tables, part)).await?;
        }
        if tables.database == Database::MySql {
            // The record of the step must be visible to the node that gets the lock next.
            let unlock = "COMMIT; DO RELEASE_LOCK('{prefix}schema'); SET SESSION lock_wait_timeout = DEFAULT";
            connection.script(tables.statement(unlock).text).await?;
        }
        transaction.commit().await.map(|()| true)
    };
    attempt.await.or_else(|error| if is_lock_conflict(tables.database, &error) { Ok(false) } else { Err(error) })
}

/// Takes the lock that lets one node migrate at a time, and says whether it got it. On SQLite, any transaction has it.
async fn lock(tables: &Tables, connection: &mut dyn Connection) -> Result<bool> {
    let (settings, lock, end) = match tables.database {
        Database::Sqlite => return Ok(true),
        Database::Postgres => {
            ("SET LOCAL statement_timeout = 0", "SELECT 1::bigint FROM pg_advisory_xact_lock(hashtext(", "))")
        }
        Database::MySql => ("SET SESSION lock_wait_timeout = 1", "SELECT GET_LOCK(", ", 1)"),
    };
    connection.script(settings.to_owned()).await?;
    let name = tables.global_name("schema");
    Ok(connection.fetch_ints(tables.statement(lock).text(&name).sql(end)).await? == [1])
}

/// Whether the part begins by adding a column or an index that is there already.
async fn is_applied(tables: &Tables, connection: &mut dyn Connection, part: &str) -> Result<bool> {
    let words: Vec<_> = part.split_whitespace().take(6).map(|word| word.trim_start_matches("{prefix}")).collect();
    match words[..] {
        ["ALTER", "TABLE", table, "ADD", "COLUMN", column] => {
            Ok(columns(tables, connection, table).await?.iter().any(|name| name == column))
        }
        // Only MySQL has this form.
        ["ALTER", "TABLE", table, "ADD", "INDEX", index] => {
            let [table, index] = [table, index].map(|name| format!("{}{name}", tables.prefix));
            let select =
                "SELECT 1 FROM information_schema.statistics WHERE table_schema = DATABASE() AND table_name = ";
            let select = tables.statement(select).text(&table).sql(" AND index_name = ").text(&index);
            Ok(!connection.fetch_ints(select).await?.is_empty())
        }
        _ => Ok(false),
    }
}

/// Looks first, since even `CREATE SCHEMA IF NOT EXISTS` needs the right to create one.
async fn ensure_schema(tables: &Tables, connection: &mut dyn Connection) -> Result<()> {
    let Some((schema, create)) = tables.schema.as_deref().zip(create_schema(tables)) else { return Ok(()) };
    let select = tables.statement("SELECT 1::bigint FROM pg_namespace WHERE nspname = ").text(schema);
    if connection.fetch_ints(select).await?.is_empty() {
        connection.script(create).await?;
    }
    Ok(())
}

async fn refuse_foreign_table(tables: &Tables, connection: &mut dyn Connection) -> Result<()> {
    let columns = columns(tables, connection, "jobs").await?;
    if !columns.is_empty() && !columns.iter().any(|name| name == "wake_pool") {
        let taken = format!("the table {}jobs belongs to something else", tables.prefix);
        return Err(format!("{taken}; choose another `table_prefix`").into());
    }
    Ok(())
}

async fn version(tables: &Tables, connection: &mut dyn Connection) -> Result<usize> {
    if columns(tables, connection, "schema").await?.is_empty() {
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

/// The names of a table's columns, or none if there is no such table.
async fn columns(tables: &Tables, connection: &mut dyn Connection, table: &str) -> Result<Vec<String>> {
    let name = format!("{}{table}", tables.prefix);
    let select = match tables.database {
        Database::Sqlite => tables.statement("SELECT name FROM pragma_table_info(").text(&name).sql(")"),
        // `to_regclass` reads a cache, which may not have heard of what was committed while this waited for its lock.
        Database::Postgres => {
            let select = "SELECT attname::text FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid \
                JOIN pg_namespace ON pg_namespace.oid = relnamespace WHERE relname = ";
            let schema = tables.schema.as_deref().unwrap_or_default();
            tables.statement(select).text(&name).sql("::name AND nspname = ").text(schema).sql("::name")
        }
        Database::MySql => {
            let select = "SELECT column_name FROM information_schema.columns WHERE table_schema = DATABASE()";
            tables.statement(select).sql(" AND table_name = ").text(&name)
        }
    };
    connection.fetch_all(select, |row| Ok(row.text(0)?.unwrap_or_default())).await
}
