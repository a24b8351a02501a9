//! What a store must know of its server before it starts. A set-up that cannot keep the promises is refused here.

use scheduled_runtime::store::{Result, warn};

use crate::driver::Connection;
use crate::galera;
use crate::pool::MIN_CONNECTIONS;
use crate::statement::{Database, Tables};

const POSTGRES: i64 = 14;
/// The first with `SKIP LOCKED` and `JSON_TABLE`.
const MARIADB: [u32; 3] = [10, 6, 0];
/// Older ones accept the statements, and run no job.
const MYSQL: [u32; 3] = [8, 0, 21];

pub(crate) struct Server {
    /// The tables, with what the server adds to their settings.
    pub(crate) tables: Tables,
    /// How many connections the login may have open.
    pub(crate) connection_limit: usize,
    pub(crate) is_galera: bool,
}

pub(crate) async fn inspect(tables: Tables, connection: &mut dyn Connection) -> Result<Server> {
    let server = match tables.database {
        Database::Sqlite => Server { tables, connection_limit: usize::MAX, is_galera: false },
        Database::Postgres => {
            // Behind a pooling proxy, only a transaction keeps a statement on one server connection.
            connection.script("BEGIN".to_owned()).await?;
            let server = inspect_postgres(tables, connection).await?;
            connection.script("COMMIT".to_owned()).await?;
            server
        }
        Database::MySql => inspect_mysql(tables, connection).await?,
    };
    let limit = server.connection_limit;
    if limit < MIN_CONNECTIONS as usize {
        let setting = server.tables.dialect("", "CONNECTION LIMIT", "MAX_USER_CONNECTIONS");
        let why = format!("the login may open only {limit} connection(s), and a node needs {MIN_CONNECTIONS}");
        return Err(format!("{why}; raise its `{setting}`").into());
    }
    Ok(server)
}

async fn inspect_postgres(tables: Tables, connection: &mut dyn Connection) -> Result<Server> {
    let select = "SELECT current_setting('server_version_num'), current_setting('server_encoding'), \
        least(current_setting('max_connections')::int, \
            CASE WHEN NOT rolsuper THEN least(nullif(rolconnlimit, -1), nullif(datconnlimit, -1)) END)::text \
        FROM pg_roles, pg_database WHERE rolname = session_user AND datname = current_database()";
    let [version, encoding, limit] = fetch_texts(&tables, connection, select).await?;
    let major = version.parse::<i64>()? / 10_000;
    if major < POSTGRES {
        return Err(too_old("PostgreSQL", &major.to_string(), &POSTGRES.to_string()).into());
    }
    // In another encoding, one error message with a character outside it could never be stored.
    if !["UTF8", "SQL_ASCII"].contains(&&*encoding) {
        return Err("the database's encoding must be UTF8".into());
    }
    let tables = if tables.schema.is_some() { tables } else { in_default_schema(tables, connection).await? };
    Ok(Server { tables, connection_limit: limit.parse()?, is_galera: false })
}

/// Settles on the schema where the `search_path` finds the tables, or else on the one where it would make them.
async fn in_default_schema(tables: Tables, connection: &mut dyn Connection) -> Result<Tables> {
    let select = "SELECT current_schema()::text, (SELECT nspname::text FROM pg_class \
        JOIN pg_namespace ON pg_namespace.oid = relnamespace WHERE pg_class.oid = to_regclass('{prefix}schema'))";
    let [first, found] = fetch_texts(&tables, connection, select).await?;
    if first.is_empty() {
        return Err("the `search_path` has no schema that exists; name one with the builder's `table_schema`".into());
    }
    if !found.is_empty() && found != first {
        warn(format_args!(
            "using the tables in the schema {found:?}, and sharing jobs with every program that does, although the \
             `search_path` starts with {first:?}; choose one with the store builder's `table_schema`"
        ));
    }
    Ok(Tables { schema: Some(if found.is_empty() { first } else { found }.into()), ..tables })
}

async fn inspect_mysql(tables: Tables, connection: &mut dyn Connection) -> Result<Server> {
    let select = "SELECT VERSION(), CAST(@@max_allowed_packet AS CHAR), \
        CAST(LEAST(@@max_connections, IF(@@max_user_connections > 0, @@max_user_connections, @@max_connections)) AS CHAR)";
    let [version, packet, limit] = fetch_texts(&tables, connection, select).await?;
    let snapshot_isolation = tables.statement("SHOW VARIABLES LIKE 'innodb_snapshot_isolation'");
    let has_snapshot_isolation = !connection.fetch_all(snapshot_isolation, |_| Ok(())).await?.is_empty();
    let tables = Tables { max_packet: packet.parse()?, has_snapshot_isolation, ..tables };
    let (product, needed) = if version.contains("MariaDB") { ("MariaDB", MARIADB) } else { ("MySQL", MYSQL) };
    // Some proxies pass on the "5.5.5-" that MariaDB puts in front for old clients.
    let number = version.trim_start_matches("5.5.5-").split('-').next().unwrap_or_default();
    if number.split('.').map(|part| part.parse().unwrap_or(u32::MAX)).lt(needed) {
        return Err(too_old(product, number, &needed.map(|part| part.to_string()).join(".")).into());
    }
    let is_galera = galera::is_member(&tables, connection).await?;
    Ok(Server { tables, connection_limit: limit.parse()?, is_galera })
}

fn too_old(product: &str, version: &str, needed: &str) -> String {
    format!("the server runs {product} {version}, which is too old; upgrade it to {needed} or later")
}

/// The columns of a query's one row, with NULL as empty text.
async fn fetch_texts<const N: usize>(
    tables: &Tables,
    connection: &mut dyn Connection,
    select: &str,
) -> Result<[String; N]> {
    let rows = connection.fetch_all(tables.statement(select), |row| {
        (0..N).map(|column| Ok(row.text(column)?.unwrap_or_default())).collect::<Result<Vec<_>>>()
    });
    Ok(rows.await?.pop().and_then(|row| row.try_into().ok()).ok_or("the server did not tell its settings")?)
}
