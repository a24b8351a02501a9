//! Opening one connection, with the database's own reason if that fails.

use std::io::{self, ErrorKind};
use std::time::Duration;

use sqlx::pool::PoolOptions;
use sqlx::{ConnectOptions as _, Connection as _, Pool};
use tokio::time::{Instant, sleep, timeout_at};

use super::{RETRY_PAUSE, TIMEOUTS};
use crate::Database;
use crate::driver::{ConnectOptions, Driver};
use crate::error_class::is_full;

const FIRST_TIMEOUT: Duration = Duration::from_secs(10);
/// A process that has just ended may still count towards the login's limit.
const FIRST_RETRY_LIMIT: Duration = Duration::from_secs(2);

/// Where the settings for new connections come from.
pub(crate) enum Connector<DB: Driver> {
    Url(ConnectOptions<DB>),
    /// Read each time, since the program may have changed its password.
    Program(Pool<DB>),
}

impl<DB: Driver> Connector<DB> {
    /// The store's first connection.
    pub(crate) async fn connect_first(&self) -> sqlx::Result<DB::Connection> {
        let began = Instant::now();
        loop {
            match timeout_at(began + FIRST_TIMEOUT, self.connect_own()).await.map_err(|_| no_answer(FIRST_TIMEOUT))? {
                Err(error) if is_full(&error) && began.elapsed() < FIRST_RETRY_LIMIT => sleep(RETRY_PAUSE).await,
                answer => return answer,
            }
        }
    }

    /// A connection for the scheduler's own statements.
    pub(super) async fn connect_own(&self) -> sqlx::Result<DB::Connection> {
        let mut connection = match self {
            Self::Url(_) => self.options().connect().await?,
            Self::Program(_) => {
                // Only a pool can run the program's hooks, but it would hide a refusal behind a timeout.
                if DB::DATABASE != Database::Sqlite {
                    self.options().connect().await?.close().await?;
                }
                self.pool_of_one().acquire().await?.detach()
            }
        };
        DB::set_up_session(&mut connection, TIMEOUTS).await?;
        Ok(connection)
    }

    /// A connection for a job's statements, with the server's default settings.
    pub(super) async fn connect_for_job(&self) -> sqlx::Result<DB::Connection> {
        match self {
            Self::Url(options) => options.connect().await,
            Self::Program(pool) => pool.connect_options().connect().await,
        }
    }

    pub(super) fn pool_of_one(&self) -> Pool<DB> {
        let pool = match self {
            Self::Url(_) => PoolOptions::new(),
            Self::Program(pool) => pool.options().clone(),
        };
        pool.min_connections(0).max_connections(1).acquire_timeout(2 * FIRST_TIMEOUT).connect_lazy_with(self.options())
    }

    pub(crate) fn options(&self) -> ConnectOptions<DB> {
        let options = match self {
            Self::Url(options) => options.clone(),
            Self::Program(pool) => DB::configure((*pool.connect_options()).clone()),
        };
        // sqlx would log each large batch as a slow statement.
        options.disable_statement_logging()
    }
}

pub(super) fn no_answer(limit: Duration) -> sqlx::Error {
    io::Error::new(ErrorKind::TimedOut, format!("no answer to a new connection in {limit:?}")).into()
}
