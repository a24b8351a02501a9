//! What differs between sqlx's drivers, behind traits that the rest of the crate can use without generics.

#[cfg(feature = "mysql")]
mod mysql;
mod pools;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "sqlite")]
mod sqlite;

use scheduled_runtime::store::{Result, Timeouts, async_trait};
use sqlx::Pool;

pub(crate) use pools::{CLAIMS_AT_ONCE, Lane, Lent, Pools, Source, TIMEOUTS};

use crate::statement::{Database, Statement};

/// A row that a statement returned.
pub trait Record {
    fn int(&self, column: usize) -> Result<Option<i64>>;
    /// Bytes that are not UTF-8 are replaced, so that one bad row cannot fail the others.
    fn text(&self, column: usize) -> Result<Option<String>>;
}

/// What is called with each row.
pub(crate) type Reader<'a> = &'a mut (dyn FnMut(&dyn Record) -> Result<()> + Send);

/// A connection.
#[async_trait]
pub trait Wire: Send {
    async fn fetch(&mut self, statement: Statement<'_>, each: Reader<'_>) -> Result<()>;
    /// Runs statements that have no parameters, in one round trip.
    async fn script(&mut self, text: String) -> Result<()>;
}

impl dyn Wire + '_ {
    pub(crate) async fn execute(&mut self, statement: Statement<'_>) -> Result<()> {
        self.fetch(statement, &mut |_| Ok(())).await
    }

    pub(crate) async fn all<T: Send>(
        &mut self,
        statement: Statement<'_>,
        read: impl Fn(&dyn Record) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.fetch(statement, &mut |record| read(record).map(|item| items.push(item))).await?;
        Ok(items)
    }

    /// The first column of each row.
    pub(crate) async fn ints(&mut self, statement: Statement<'_>) -> Result<Vec<i64>> {
        Ok(self.all(statement, |record| record.int(0)).await?.into_iter().flatten().collect())
    }
}

/// One of sqlx's databases that can hold a store: `Sqlite`, `Postgres` or `MySql`.
pub trait Backend: Driver {}

impl<DB: Driver> Backend for DB {}

/// Unnameable outside the crate, which seals [`Backend`].
pub trait Driver: sqlx::Database<Connection: Wire> {
    const DATABASE: Database;
    /// For a URL that cannot be read.
    const URL_ADVICE: &str = "percent-encode any `/`, `?`, `#` or `@` in its password";
    const BEGIN: &str;
    /// Follows `BEGIN` in a job's transaction.
    const FOR_JOB: &str = "SAVEPOINT scheduled_run";
    /// Fails if that transaction has ended. After some errors, SQLite and MySQL roll back and go on without one.
    const STILL_OPEN: Option<&str> = Some("RELEASE SAVEPOINT scheduled_run");
    /// Settings for the scheduler's own transactions.
    const PLANNER: &str = "";

    /// The options for the scheduler's own connections.
    fn tune(options: ConnectOptions<Self>) -> ConnectOptions<Self> {
        options
    }

    /// How the message begins when the first connection fails.
    fn cannot_connect(_: &ConnectOptions<Self>) -> String {
        format!("cannot connect to {}", Self::NAME)
    }

    /// Whether even a single statement must be in a transaction.
    fn needs_transaction(_: &Self::Connection, _: Lane) -> bool {
        false
    }

    /// Has the server end the transaction if the node falls silent in it, and bound its waits for locks.
    fn limit(timeouts: Timeouts) -> String;

    /// Ends a transaction with `COMMIT` or `ROLLBACK`, and leaves nothing of it on the connection.
    fn end(verb: &str) -> String {
        verb.to_owned()
    }

    fn listen(_: &Pool<Self>, _channel: &str, _: &(dyn Fn() + Sync)) -> impl Future<Output = Result<()>> + Send {
        std::future::ready(Ok(()))
    }
}

/// Joins statements for [`Wire::script`]. MySQL refuses an empty one.
pub(crate) fn script<const N: usize>(statements: [&str; N]) -> String {
    statements.into_iter().filter(|statement| !statement.is_empty()).collect::<Vec<_>>().join("; ")
}

pub(crate) type ConnectOptions<DB> = <<DB as sqlx::Database>::Connection as sqlx::Connection>::Options;

/// The same code serves each driver, but sqlx's bounds for saying so generically are longer than it is.
macro_rules! wire {
    ($connection:ty, $row:ty $(, $bind_array:ident)?) => {
        impl super::Record for $row {
            fn int(&self, column: usize) -> Result<Option<i64>> {
                Ok(sqlx::Row::try_get_unchecked(self, column)?)
            }

            fn text(&self, column: usize) -> Result<Option<String>> {
                let bytes: Option<&[u8]> = sqlx::Row::try_get_unchecked(self, column)?;
                Ok(bytes.map(|bytes| str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into).into()))
            }
        }

        #[scheduled_runtime::store::async_trait]
        impl super::Wire for $connection {
            async fn fetch(&mut self, statement: super::Statement<'_>, each: super::Reader<'_>) -> Result<()> {
                use crate::statement::Parameter;
                let mut query = sqlx::query(sqlx::AssertSqlSafe(statement.text)).persistent(statement.recurs);
                for parameter in statement.parameters {
                    query = match parameter {
                        Parameter::Int(value) => query.bind(value),
                        Parameter::Text(value) => query.bind(&*value),
                        $(Parameter::Array(values) => $bind_array(query, values),)?
                        #[allow(unreachable_patterns)]
                        Parameter::Array(_) => unreachable!("only PostgreSQL has arrays"),
                    };
                }
                query.fetch_all(self).await.map_err(crate::error_class::explained)?.iter().try_for_each(|row| each(row))
            }

            async fn script(&mut self, text: String) -> Result<()> {
                sqlx::Executor::execute(self, sqlx::raw_sql(sqlx::AssertSqlSafe(text))).await?;
                Ok(())
            }
        }
    };
}
use wire;
