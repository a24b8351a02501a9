//! Opening a store.

use std::path::Path;
use std::sync::Arc;

use scheduled_runtime::store::{Result as StoreResult, on_store_thread};
use sqlx::Pool;

use crate::driver::{Backend, Connection};
use crate::node_locks::NodeLocks;
use crate::pool::{Budget, Connector, MIN_CONNECTIONS, Pools};
use crate::server::{self, Server};
use crate::statement::Tables;
use crate::{Database, Error, SqlStore, migration};

/// PostgreSQL would cut a longer name short.
const MAX_SCHEMA_BYTES: usize = 63;
/// With the longest name of an index, this stays within PostgreSQL's 63 bytes.
const MAX_PREFIX_BYTES: usize = 32;

/// The settings of a [`SqlStore`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    prefix: String,
    schema: Option<String>,
    max_connections: u32,
}

impl Default for Builder {
    fn default() -> Self {
        Self { prefix: "scheduled_".to_owned(), schema: None, max_connections: u32::MAX }
    }
}

impl Builder {
    /// What the names of the store's tables start with: `scheduled_` by default. Programs that share a database but
    /// not their jobs each need their own. It holds up to 32 lower-case letters, digits and underscores.
    pub fn table_prefix(mut self, prefix: impl Into<String>) -> Self {
        self.prefix = prefix.into();
        self
    }

    /// The PostgreSQL schema that holds the store's tables. It is created if it is missing, and its case matters.
    ///
    /// By default it is the schema in which the `search_path` finds the tables, or else the first on that path.
    pub fn table_schema(mut self, schema: impl Into<String>) -> Self {
        self.schema = Some(schema.into());
        self
    }

    /// The most connections that the store opens, which must be at least 3. A pool of the program's does not count.
    ///
    /// By default it opens up to 14, and 10 more for jobs' transactions if it was given a URL. It always keeps within
    /// the login's own limit, so this is for leaving room to other nodes and programs.
    pub fn max_connections(mut self, connections: u32) -> Self {
        self.max_connections = connections;
        self
    }

    /// Like [`SqlStore::connect`].
    ///
    /// # Errors
    ///
    /// As there, or a setting is not valid.
    pub async fn connect(self, url: impl AsRef<str>) -> Result<SqlStore, Error> {
        let url = url.as_ref().trim();
        let (scheme, rest) = url.split_once(':').unwrap_or_default();
        let scheme = scheme.to_ascii_lowercase();
        let url = format!("{scheme}:{rest}");
        let feature = match scheme.as_str() {
            "sqlite" => "sqlite",
            "postgres" | "postgresql" => "postgres",
            "mysql" | "mariadb" => "mysql",
            _ => return Err(Error::new("the database URL must start with `sqlite://`, `postgres://` or `mysql://`")),
        };
        match feature {
            #[cfg(feature = "sqlite")]
            "sqlite" => self.connect_url::<sqlx::Sqlite>(&url).await,
            #[cfg(feature = "postgres")]
            "postgres" => self.connect_url::<sqlx::Postgres>(&url).await,
            #[cfg(feature = "mysql")]
            "mysql" => self.connect_url::<sqlx::MySql>(&url).await,
            _ => Err(Error::new(format!("a `{scheme}:` URL needs the feature \"{feature}\" of scheduled-sql"))),
        }
    }

    /// Like [`SqlStore::from_pool`].
    ///
    /// # Errors
    ///
    /// As there, or a setting is not valid.
    pub async fn connect_pool<DB: Backend>(self, pool: Pool<DB>) -> Result<SqlStore, Error> {
        on_store_thread(self.open(Connector::Program(pool))).await
    }

    /// The SQL that makes the store's tables, for those who migrate by hand.
    ///
    /// ```
    /// use scheduled_sql::{Database, SqlStore};
    ///
    /// let sql = SqlStore::builder().table_prefix("shop_").schema(Database::Postgres)?;
    /// assert!(sql.starts_with("CREATE TABLE IF NOT EXISTS shop_jobs"));
    /// # Ok::<(), scheduled_sql::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// A setting is not valid.
    pub fn schema(&self, database: Database) -> Result<String, Error> {
        self.upgrade_from(database, 0)
    }

    /// The SQL that brings tables of an older version up to date, for those who migrate by hand. It is empty if they
    /// are up to date. Their version is the highest in the table `scheduled_schema`.
    ///
    /// ```
    /// use scheduled_sql::{Database, SqlStore};
    ///
    /// let sql = SqlStore::builder().upgrade_from(Database::Postgres, 1)?;
    /// assert!(sql.starts_with("ALTER TABLE scheduled_jobs"));
    /// # Ok::<(), scheduled_sql::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// A setting is not valid, or the version is newer than this program knows.
    pub fn upgrade_from(&self, database: Database, version: usize) -> Result<String, Error> {
        migration::sql_from(&self.tables(database)?, version)
            .ok_or_else(|| Error::new(format!("this program does not know schema version {version}")))
    }

    async fn connect_url<DB: Backend>(self, url: &str) -> Result<SqlStore, Error> {
        let unreadable = |error| Error::caused(format!("cannot read the {} URL ({})", DB::NAME, DB::URL_ADVICE), error);
        let options = DB::configure(url.parse().map_err(unreadable)?);
        on_store_thread(self.open(Connector::<DB>::Url(options))).await
    }

    async fn open<DB: Backend>(self, connector: Connector<DB>) -> Result<SqlStore, Error> {
        let tables = self.tables(DB::DATABASE)?;
        if self.max_connections < MIN_CONNECTIONS {
            return Err(Error::new(format!("`max_connections` must be at least {MIN_CONNECTIONS}")));
        }
        let failed = |error| Error::caused(DB::connect_failure_message(&connector.options()), error);
        let mut first = connector.connect_first().await.map_err(failed)?;
        let prepare = async {
            let Server { tables, connection_limit, is_galera } = server::inspect(tables, &mut first).await?;
            let is_sqlite = DB::DATABASE == Database::Sqlite;
            let node_locks = if is_sqlite { Some(Arc::new(node_locks(&tables, &mut first).await?)) } else { None };
            let limit = self.max_connections as usize;
            let budget = match &connector {
                Connector::Url(_) => Budget::with_jobs(limit.min(connection_limit)),
                Connector::Program(pool) => {
                    Budget::beside_pool(limit, connection_limit, pool.options().get_max_connections() as usize)
                }
            };
            let pool = Arc::new(Pools::new(connector, budget, first));
            migration::migrate(&tables, &*pool).await?;
            if is_galera {
                pool.keep_to_one_member(tables.clone()).await?;
            }
            StoreResult::Ok(SqlStore { tables, pool, node_locks, connections_for_jobs: budget.jobs.try_into()? })
        };
        prepare.await.map_err(|error| Error::caused(format!("cannot open the store in {}", DB::NAME), error))
    }

    fn tables(&self, database: Database) -> Result<Tables, Error> {
        let prefix = self.prefix.trim();
        let is_plain = prefix.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        if !is_plain || !prefix.starts_with(|first: char| !first.is_ascii_digit()) || prefix.len() > MAX_PREFIX_BYTES {
            return Err(Error::new(format!(
                "the table prefix {prefix:?} must be 1 to {MAX_PREFIX_BYTES} lower-case letters, digits and \
                 underscores, and not start with a digit"
            )));
        }
        if let Some(schema) = &self.schema {
            if database != Database::Postgres {
                return Err(Error::new("only PostgreSQL takes a `table_schema`; use a `table_prefix`"));
            }
            if !(1..=MAX_SCHEMA_BYTES).contains(&schema.len()) || schema.contains(char::is_control) {
                let rule = format!("1 to {MAX_SCHEMA_BYTES} bytes, with no control character");
                return Err(Error::new(format!("the table schema {schema:?} must be {rule}")));
            }
        }
        Ok(Tables {
            database,
            prefix: prefix.into(),
            schema: self.schema.as_deref().map(Arc::from),
            max_packet: usize::MAX,
            has_snapshot_isolation: false,
        })
    }
}

async fn node_locks(tables: &Tables, connection: &mut dyn Connection) -> StoreResult<NodeLocks> {
    let select = tables.statement("SELECT file FROM pragma_database_list WHERE name = 'main'");
    let file = connection.fetch_all(select, |row| row.text(0)).await?.pop().flatten();
    let file = file.filter(|file| !file.is_empty()).ok_or(
        "a database in memory keeps nothing; name a file, as in `sqlite://jobs.db`, or start the scheduler with no store",
    )?;
    Ok(NodeLocks::new(Path::new(&file), &tables.prefix)?)
}
