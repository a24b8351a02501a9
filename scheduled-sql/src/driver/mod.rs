//! What differs between sqlx's drivers, behind traits that the rest of the crate can use without generics.

#[cfg(feature = "mysql")]
mod mysql;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "sqlite")]
mod sqlite;

use std::time::Duration;

use scheduled_runtime::store::{ErrorClass, Result, Timeouts, async_trait};
use sqlx::Pool;

use crate::error_class::classify;
use crate::statement::{Database, Statement};

/// Spare connections are closed after this long, so that other nodes of the same login can have them.
pub(crate) const IDLE_LIMIT: Duration = Duration::from_secs(30);
/// How long to wait for the answer to a ping, or for a connection to close.
pub(crate) const ANSWER_TIMEOUT: Duration = Duration::from_secs(1);

/// What a connection outside a transaction is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Read,
    /// Reads whose statements are not cached.
    Search,
    /// One statement that writes, and commits by itself. On a connection that was used lately, it takes one round trip.
    Write,
    /// Renewing the node's lease, which must never wait behind other work.
    Lease,
}

/// A row that a statement returned.
pub trait Row {
    fn int(&self, column: usize) -> Result<Option<i64>>;
    /// Bytes that are not UTF-8 are replaced, so that one bad row cannot fail the others.
    fn text(&self, column: usize) -> Result<Option<String>>;
}

/// Called with each row that a statement returns.
pub(crate) type RowCallback<'a> = &'a mut (dyn FnMut(&dyn Row) -> Result<()> + Send);

/// A connection to any of the databases.
#[async_trait]
pub trait Connection: Send {
    async fn fetch(&mut self, statement: Statement<'_>, on_row: RowCallback<'_>) -> Result<()>;
    /// Runs statements that have no parameters, in one round trip.
    async fn script(&mut self, text: String) -> Result<()>;
}

impl dyn Connection + '_ {
    pub(crate) async fn execute(&mut self, statement: Statement<'_>) -> Result<()> {
        self.fetch(statement, &mut |_| Ok(())).await
    }

    pub(crate) async fn fetch_all<T: Send>(
        &mut self,
        statement: Statement<'_>,
        read: impl Fn(&dyn Row) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.fetch(statement, &mut |row| read(row).map(|item| items.push(item))).await?;
        Ok(items)
    }

    /// The first column of each row.
    pub(crate) async fn fetch_ints(&mut self, statement: Statement<'_>) -> Result<Vec<i64>> {
        Ok(self.fetch_all(statement, |row| row.int(0)).await?.into_iter().flatten().collect())
    }
}

/// One of sqlx's databases that can hold a store: `Sqlite`, `Postgres` or `MySql`.
pub trait Backend: Driver {}

impl<DB: Driver> Backend for DB {}

/// What differs between the databases. Other crates cannot name it, so they cannot implement [`Backend`].
pub trait Driver: sqlx::Database<Connection: Connection> {
    const DATABASE: Database;
    /// Added to the error for a URL that cannot be parsed.
    const URL_ADVICE: &str = "percent-encode any `/`, `?`, `#` or `@` in its password";
    const BEGIN: &str;
    /// Runs right after `BEGIN` in a job's transaction.
    const JOB_SETUP: &str = "SAVEPOINT scheduled_run";
    /// Fails if the job's transaction has ended, as when the job committed it, or an error made MySQL roll it back.
    const CHECK_STILL_OPEN: &str = "RELEASE SAVEPOINT scheduled_run";
    /// Settings for the scheduler's own transactions.
    const PLANNER_SETTINGS: &str = "";

    /// The options for the scheduler's own connections.
    fn configure(options: ConnectOptions<Self>) -> ConnectOptions<Self> {
        options
    }

    /// How the message begins when the first connection fails.
    fn connect_failure_message(_: &ConnectOptions<Self>) -> String {
        format!("cannot connect to {}", Self::NAME)
    }

    /// Readies one of the scheduler's own connections for statements outside a transaction.
    fn set_up_session(_: &mut Self::Connection, _: Timeouts) -> impl Future<Output = sqlx::Result<()>> + Send {
        std::future::ready(Ok(()))
    }

    /// Whether an error of [`Self::CHECK_STILL_OPEN`] says that the transaction has ended.
    fn has_ended(error: &sqlx::Error) -> bool {
        classify(Self::DATABASE, error) == ErrorClass::Refused
    }

    /// Whether even a single statement must be in a transaction.
    fn needs_transaction(_: &Self::Connection, _: Purpose) -> bool {
        false
    }

    /// SQL that limits how long the open transaction may be idle, and how long it waits for a lock.
    fn set_timeouts(timeouts: Timeouts) -> String;

    /// SQL that runs `verb`, which is `COMMIT` or `ROLLBACK`, and undoes [`Self::set_timeouts`].
    fn end(verb: &str) -> String {
        verb.to_owned()
    }

    fn listen(_: &Pool<Self>, _channel: &str, _: &(dyn Fn() + Sync)) -> impl Future<Output = Result<()>> + Send {
        std::future::ready(Ok(()))
    }
}

/// Joins statements for [`Connection::script`], leaving out empty ones, which MySQL refuses.
pub(crate) fn script<const N: usize>(statements: [&str; N]) -> String {
    statements.into_iter().filter(|statement| !statement.is_empty()).collect::<Vec<_>>().join("; ")
}

pub(crate) type ConnectOptions<DB> = <<DB as sqlx::Database>::Connection as sqlx::Connection>::Options;

/// Implements [`Row`] and [`Connection`] for one driver. A generic impl would need more lines of bounds than of code.
macro_rules! impl_connection {
    ($connection:ty, $row:ty $(, $bind_array:ident)?) => {
        impl super::Row for $row {
            fn int(&self, column: usize) -> Result<Option<i64>> {
                Ok(sqlx::Row::try_get_unchecked(self, column)?)
            }

            fn text(&self, column: usize) -> Result<Option<String>> {
                let bytes: Option<&[u8]> = sqlx::Row::try_get_unchecked(self, column)?;
                Ok(bytes.map(|bytes| str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into).into()))
            }
        }

        #[scheduled_runtime::store::async_trait]
        impl super::Connection for $connection {
            async fn fetch(&mut self, statement: super::Statement<'_>, on_row: super::RowCallback<'_>) -> Result<()> {
                use crate::statement::Parameter;
                statement.check_size()?;
                let mut query = sqlx::query(sqlx::AssertSqlSafe(statement.text)).persistent(statement.is_cached);
                for parameter in statement.parameters {
                    query = match parameter {
                        Parameter::Int(value) => query.bind(value),
                        Parameter::Text(value) => query.bind(&*value),
                        $(Parameter::Array(values) => $bind_array(query, values),)?
                        #[allow(unreachable_patterns)]
                        Parameter::Array(_) => unreachable!("only PostgreSQL has arrays"),
                    };
                }
                query.fetch_all(self).await.map_err(crate::error_class::with_advice)?.iter().try_for_each(|row| on_row(row))
            }

            async fn script(&mut self, text: String) -> Result<()> {
                sqlx::Executor::execute(self, sqlx::raw_sql(sqlx::AssertSqlSafe(text))).await?;
                Ok(())
            }
        }
    };
}
use impl_connection;
