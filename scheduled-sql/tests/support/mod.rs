//! A set of empty tables for one test, in any of the databases.

use std::sync::Arc;

use scheduled_runtime::store::on_store_thread;
use scheduled_sql::SqlStore;
use sqlx::{AnyConnection, AssertSqlSafe, Connection, Row};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Sqlite,
    Postgres,
    MySql,
}

#[derive(Clone)]
pub(crate) struct Db {
    pub(crate) kind: Kind,
    pub(crate) url: String,
    pub(crate) prefix: String,
    pub(crate) folder: Arc<tempfile::TempDir>,
}

impl Kind {
    #[allow(dead_code, reason = "not every suite that shares this file needs it")]
    pub(crate) fn database(self) -> scheduled_sql::Database {
        match self {
            Self::Sqlite => scheduled_sql::Database::Sqlite,
            Self::Postgres => scheduled_sql::Database::Postgres,
            Self::MySql => scheduled_sql::Database::MySql,
        }
    }

    /// One of the variables that `.ci/databases` sets for this server.
    pub(crate) fn variable(self, suffix: &str) -> String {
        let name = format!("SCHEDULED_{self:?}_{suffix}").to_uppercase();
        std::env::var(&name).unwrap_or_else(|_| panic!("{name} is not set; run this test through .ci/databases"))
    }
}

impl Db {
    pub(crate) fn new(kind: Kind) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let url = match kind {
            Kind::Sqlite => format!("sqlite://{}?mode=rwc", folder.path().join("jobs.db").display()),
            Kind::Postgres | Kind::MySql => kind.variable("URL"),
        };
        Self { kind, url, prefix: format!("t{:x}_", fastrand::u64(..)), folder: Arc::new(folder) }
    }

    pub(crate) async fn open(&self) -> Result<SqlStore, scheduled_sql::Error> {
        SqlStore::builder().table_prefix(&self.prefix).connect(&self.url).await
    }

    /// The database through a new login, which may only read and write the tables that exist by now.
    #[allow(dead_code, reason = "not every suite that shares this file needs it")]
    pub(crate) async fn login(&self, connections: u32) -> Self {
        let (name, is_postgres) = (format!("{}login", self.prefix), self.kind == Kind::Postgres);
        let user = if is_postgres { name.clone() } else { format!("{name}@'127.0.0.1'") };
        let (password, limit) =
            if is_postgres { ("PASSWORD", "CONNECTION LIMIT") } else { ("IDENTIFIED BY", "WITH MAX_USER_CONNECTIONS") };
        let mut statements = vec![format!("CREATE USER {user} {password} 'throwaway' {limit} {connections}")];
        for table in ["jobs", "runs", "nodes", "declarations", "schema", "clock", "paid"] {
            let table = format!("{}{table}", self.prefix);
            let count = format!("SELECT count(*) FROM information_schema.tables WHERE table_name = '{table}'");
            if self.verbatim(count).await == [1] {
                statements.push(format!("GRANT SELECT, INSERT, UPDATE, DELETE ON {table} TO {user}"));
            }
        }
        self.verbatim(statements.join("; ")).await;
        Self { url: self.url.replacen("//scheduled:", &format!("//{name}:"), 1), ..self.clone() }
    }

    /// Runs SQL written for the default prefix, and returns the first column as numbers.
    pub(crate) async fn sql(&self, sql: &str) -> Vec<i64> {
        self.verbatim(sql.replace("scheduled_", &self.prefix)).await
    }

    pub(crate) async fn verbatim(&self, sql: String) -> Vec<i64> {
        sqlx::any::install_default_drivers();
        let url = self.url.clone();
        let rows = on_store_thread(async move {
            let mut connection = AnyConnection::connect(&url).await?;
            let rows = sqlx::raw_sql(AssertSqlSafe(sql)).fetch_all(&mut connection).await?;
            connection.close().await.map(|()| rows)
        });
        rows.await.unwrap().iter().map(|row| row.get(0)).collect()
    }
}

/// Makes a module of tests for each database, from functions that take its [`Kind`].
macro_rules! on_each_database {
    ($run:path: $($test:ident),+ $(,)?) => {
        #[cfg(feature = "sqlite")]
        mod sqlite {
            $(#[test] fn $test() { $run($crate::support::Kind::Sqlite, super::$test) })+
        }
        $crate::support::on_each_server!($run: $($test),+);
    };
}

macro_rules! on_each_server {
    ($run:path: $($test:ident),+ $(,)?) => {
        mod postgres {
            $(#[test] #[ignore = "needs PostgreSQL: run it through .ci/databases"]
            fn $test() { $run($crate::support::Kind::Postgres, super::$test) })+
        }
        mod mysql {
            $(#[test] #[ignore = "needs MariaDB or MySQL: run it through .ci/databases"]
            fn $test() { $run($crate::support::Kind::MySql, super::$test) })+
        }
    };
}
pub(crate) use {on_each_database, on_each_server};
