//! Opening a store.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use scheduled_runtime::store::{Result as StoreResult, on_store_thread};
use sqlx::pool::PoolOptions;
use sqlx::{ConnectOptions as _, Connection as _, Pool};

use crate::driver::{Backend, ConnectOptions, Purpose};
use crate::migration;
use crate::node_locks::NodeLocks;
use crate::pool::{ConnectionPool, Pools};
use crate::statement::Tables;
use crate::{Database, Error, SqlStore};

const CONNECTIONS_FOR_JOBS: u32 = 10;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// With the longest name of an index, this stays within PostgreSQL's 63 bytes.
const MAX_PREFIX_BYTES: usize = 32;

/// The settings of a [`SqlStore`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    prefix: String,
}

impl Default for Builder {
    fn default() -> Self {
        Self { prefix: "scheduled_".to_owned() }
    }
}

impl Builder {
    /// What the names of the store's tables start with: `scheduled_` by default. Programs that share a database but
    /// not their jobs each need their own. It holds up to 32 lower-case letters, digits and underscores.
    pub fn table_prefix(mut self, prefix: impl Into<String>) -> Self {
        self.prefix = prefix.into();
        self
    }

    /// Like [`SqlStore::connect`].
    ///
    /// # Errors
    ///
    /// As there, or the prefix is not valid.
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
    /// As there, or the prefix is not valid.
    pub async fn connect_pool<DB: Backend>(self, pool: Pool<DB>) -> Result<SqlStore, Error> {
        let tables = self.tables(DB::DATABASE)?;
        let half = pool.options().get_max_connections().div_ceil(2);
        on_store_thread(open(tables, Pools::new(pool, false), half)).await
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
    /// The prefix is not valid.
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
    /// The prefix is not valid, or the version is newer than this program knows.
    pub fn upgrade_from(&self, database: Database, version: usize) -> Result<String, Error> {
        migration::sql_from(&self.tables(database)?, version)
            .ok_or_else(|| Error::new(format!("this program does not know schema version {version}")))
    }

    async fn connect_url<DB: Backend>(self, url: &str) -> Result<SqlStore, Error> {
        let tables = self.tables(DB::DATABASE)?;
        let unreadable = |error| Error::caused(format!("cannot read the {} URL ({})", DB::NAME, DB::URL_ADVICE), error);
        let options = url.parse().map_err(unreadable)?;
        let options: ConnectOptions<DB> = DB::configure(options);
        on_store_thread(async move {
            // A pool would hide a refused connection behind a timeout.
            let probe = tokio::time::timeout(CONNECT_TIMEOUT, async { options.connect().await?.close().await });
            let failed = DB::connect_failure_message(&options);
            let answer = probe.await.map_err(|_| Error::new(format!("{failed}: no answer in {CONNECT_TIMEOUT:?}")))?;
            answer.map_err(|error| Error::caused(failed, error))?;
            let pool = PoolOptions::<DB>::new().max_connections(CONNECTIONS_FOR_JOBS).connect_lazy_with(options);
            open(tables, Pools::new(pool, true), CONNECTIONS_FOR_JOBS).await
        })
        .await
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
        Ok(Tables { database, prefix: prefix.into() })
    }
}

async fn open<DB: Backend>(tables: Tables, pool: Pools<DB>, connections_for_jobs: u32) -> Result<SqlStore, Error> {
    let pool = Arc::new(pool);
    let prepare = async {
        let node_locks = if DB::DATABASE == Database::Sqlite { Some(node_locks(&tables, &*pool).await?) } else { None };
        migration::migrate(&tables, &*pool).await?;
        StoreResult::Ok(node_locks.map(Arc::new))
    };
    let node_locks =
        prepare.await.map_err(|error| Error::caused(format!("cannot open the store in {}", DB::NAME), error))?;
    Ok(SqlStore { tables, pool, node_locks, connections_for_jobs })
}

async fn node_locks(tables: &Tables, pool: &dyn ConnectionPool) -> StoreResult<NodeLocks> {
    let mut connection = pool.acquire(Purpose::Read).await?;
    let select = tables.statement("SELECT file FROM pragma_database_list WHERE name = 'main'");
    let file = connection.connection().fetch_all(select, |row| row.text(0)).await?.pop().flatten();
    connection.commit().await?;
    let file = file.filter(|file| !file.is_empty()).ok_or(
        "a database in memory keeps nothing; name a file, as in `sqlite://jobs.db`, or start the scheduler with no store",
    )?;
    Ok(NodeLocks::new(Path::new(&file), &tables.prefix)?)
}
