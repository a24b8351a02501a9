//! Opening a store.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use scheduled_runtime::store::{Result as StoreResult, on_store_thread};
use sqlx::pool::PoolOptions;
use sqlx::{ConnectOptions as _, Connection, Pool};

use crate::database::{Backend, ConnectOptions, Lane, Pools, Source};
use crate::presence::Presence;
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
            "sqlite" => self.dial::<sqlx::Sqlite>(&url).await,
            #[cfg(feature = "postgres")]
            "postgres" => self.dial::<sqlx::Postgres>(&url).await,
            #[cfg(feature = "mysql")]
            "mysql" => self.dial::<sqlx::MySql>(&url).await,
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
        on_store_thread(open(tables, pool, half)).await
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
        Ok(self.tables(database)?.steps_from(0))
    }

    async fn dial<DB: Backend>(self, url: &str) -> Result<SqlStore, Error> {
        let tables = self.tables(DB::DATABASE)?;
        let unreadable = |error| Error::caused(format!("cannot read the {} URL ({})", DB::NAME, DB::URL_ADVICE), error);
        let options = url.parse().map_err(unreadable)?;
        let options: ConnectOptions<DB> = DB::tune(options);
        on_store_thread(async move {
            // A pool would hide a refused connection behind a timeout.
            let probe = tokio::time::timeout(CONNECT_TIMEOUT, async { options.connect().await?.close().await });
            let failed = DB::cannot_connect(&options);
            let answer = probe.await.map_err(|_| Error::new(format!("{failed}: no answer in {CONNECT_TIMEOUT:?}")))?;
            answer.map_err(|error| Error::caused(failed, error))?;
            let pool = PoolOptions::<DB>::new().max_connections(CONNECTIONS_FOR_JOBS).connect_lazy_with(options);
            open(tables, pool, CONNECTIONS_FOR_JOBS).await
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

async fn open<DB: Backend>(tables: Tables, pool: Pool<DB>, connections_for_jobs: u32) -> Result<SqlStore, Error> {
    let source = Arc::new(Pools::beside(pool));
    let prepare = async {
        let presence = if DB::DATABASE == Database::Sqlite { Some(presence(&tables, &*source).await?) } else { None };
        tables.migrate(&*source).await?;
        StoreResult::Ok(presence.map(Arc::new))
    };
    let presence =
        prepare.await.map_err(|error| Error::caused(format!("cannot open the store in {}", DB::NAME), error))?;
    Ok(SqlStore { tables, source, presence, connections_for_jobs })
}

async fn presence(tables: &Tables, source: &dyn Source) -> StoreResult<Presence> {
    let mut connection = source.lend(Lane::Read).await?;
    let select = tables.statement("SELECT file FROM pragma_database_list WHERE name = 'main'");
    let file = connection.wire().all(select, |record| record.text(0)).await?.pop().flatten();
    connection.commit().await?;
    let file = file.filter(|file| !file.is_empty()).ok_or(
        "a database in memory keeps nothing; name a file, as in `sqlite://jobs.db`, or start the scheduler with no store",
    )?;
    Ok(Presence::beside(Path::new(&file), &tables.prefix)?)
}
