//! Making the tables, and bringing them up to date.

use std::time::Duration;

use scheduled_runtime::store::{Result, Timeouts};

use super::jobs;
use crate::database::{Lane, Source, Wire};
use crate::error_class::BusyWait;
use crate::statement::{Database, Tables};

/// Step `n` takes the schema from version `n` to the next, and ends by recording that. MySQL cannot roll back a change
/// to a table, so a step must be safe to repeat. A released step never changes.
///
/// Its record says which version a program `needs` to know. A step that only adds leaves that as it was, so that older
/// nodes can still restart during a deploy, and after a rollback.
const STEPS: &[[&str; 3]] = &[[
    include_str!("../../schema/sqlite.sql"),
    include_str!("../../schema/postgres.sql"),
    include_str!("../../schema/mysql.sql"),
]];

impl Tables {
    /// The SQL that brings a schema of this version up to date.
    pub(crate) fn steps_from(&self, version: usize) -> String {
        let steps = STEPS[version..].iter().map(|[sqlite, postgres, mysql]| *self.pick(sqlite, postgres, mysql));
        self.statement(&steps.collect::<Vec<_>>().join("\n")).text
    }

    /// A schema that is up to date is only read, so the login needs no right to create tables.
    pub(crate) async fn migrate(&self, source: &dyn Source) -> Result<()> {
        let wait = BusyWait::start(self.database);
        let mut connection = source.lend(Lane::Read).await?;
        let is_current = self.version(connection.wire()).await? >= STEPS.len();
        if self.database == Database::Sqlite {
            // The switch needs the file to itself, and does not wait for that, so nodes that start together take turns.
            while let Err(error) = connection.wire().script("PRAGMA journal_mode = WAL".to_owned()).await {
                wait.after(error).await?;
            }
        }
        if self.database == Database::Postgres {
            // One message that the encoding lacks a letter for would fail a whole batch of completions, for ever.
            let narrow = "SELECT 1 WHERE current_setting('server_encoding') NOT IN ('UTF8', 'SQL_ASCII')";
            if !connection.wire().ints(self.statement(narrow)).await?.is_empty() {
                return Err("the database's encoding must be UTF8".into());
            }
        }
        connection.commit().await?;
        if is_current {
            return Ok(());
        }

        let mut connection = loop {
            match source.begin(Timeouts::of(Duration::from_mins(2))).await {
                Ok(connection) => break connection,
                Err(error) => wait.after(error).await?,
            }
        };
        let wire = connection.wire();
        let lock = self.pick(
            "SELECT 1",
            "SELECT pg_advisory_xact_lock(hashtext('{prefix}schema'))",
            "SELECT GET_LOCK('{prefix}schema', 60)",
        );
        wire.script(self.statement(lock).text).await?;
        let version = self.version(wire).await?;
        if version == 0 && self.has_table(wire, "jobs").await? {
            let probe = self.statement("SELECT ").sql(jobs::COLUMNS).sql(" FROM {prefix}jobs WHERE FALSE");
            let taken =
                format!("the table {}jobs belongs to something else; choose another `table_prefix`", self.prefix);
            wire.execute(probe).await.map_err(|_| taken)?;
        }
        if version < STEPS.len() {
            wire.script(self.steps_from(version)).await?;
        }
        if self.database == Database::MySql {
            wire.script(self.statement("SELECT RELEASE_LOCK('{prefix}schema')").text).await?;
        }
        connection.commit().await
    }

    async fn version(&self, wire: &mut dyn Wire) -> Result<usize> {
        if !self.has_table(wire, "schema").await? {
            return Ok(0);
        }
        let select = self.statement("SELECT version, needs FROM {prefix}schema ORDER BY version");
        let latest = wire.all(select, |record| Ok(record.int(0)?.zip(record.int(1)?))).await?.pop().flatten();
        let ((version, needs), known) = (latest.unwrap_or_default(), STEPS.len());
        if usize::try_from(needs)? > known {
            let why = format!("the tables have schema version {version}, and this program knows only up to {known}");
            return Err(format!("{why}; upgrade scheduled-sql").into());
        }
        Ok(version.try_into()?)
    }

    async fn has_table(&self, wire: &mut dyn Wire, table: &str) -> Result<bool> {
        let select = self.pick(
            "SELECT 1 FROM sqlite_schema WHERE name = ",
            "SELECT 1 FROM pg_class WHERE pg_table_is_visible(oid) AND relname = ",
            "SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = ",
        );
        let name = format!("{}{table}", self.prefix);
        Ok(!wire.ints(self.statement(select).text(&name)).await?.is_empty())
    }
}
