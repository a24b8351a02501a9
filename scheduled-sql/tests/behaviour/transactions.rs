//! Jobs that share a transaction with the store. Their queries take real time, so these tests do too.

macro_rules! transactions {
    ($feature:literal, $module:ident, $database:ty, $kind:ident $(, $ignore:meta)?) => {
        #[cfg(feature = $feature)]
        mod $module {
            use scheduled_runtime::{ErrorKind, Job, JobContext, JobError, JobState, Payload, Scheduler, Scope, task};
            use scheduled_sql::{SchedulerExt, SqlStore, Transaction};
            use sqlx::{AssertSqlSafe, Pool};

            use crate::support::{Db, Kind};
            use crate::world::{eventually, trigger};

            /// Writes its attempt's number, fails the first time, and adds `next` if there is one.
            #[task(name = $feature)]
            async fn pay(mut tx: Transaction<$database>, Payload((table, next)): Payload<(String, Option<String>)>, cx: JobContext) -> Result<(), JobError> {
                sqlx::query(AssertSqlSafe(format!("INSERT INTO {table} VALUES ({})", cx.attempt()))).execute(&mut *tx).await?;
                assert_eq!(cx.scheduler().remove_in(&mut tx, cx.name()).await.unwrap_err().kind(), ErrorKind::Refused);
                if let Some(next) = next {
                    cx.scheduler().add_in(&mut tx, job(&table, &next, None)).await?;
                }
                if cx.attempt() == 1 { Err("declined".into()) } else { Ok(()) }
            }

            fn job(table: &str, name: &str, next: Option<&str>) -> Job {
                let job = Job::task($feature).payload(&(table, next)).name(name).trigger(trigger("after 0s"));
                job.retries(1).option("backoff", "1ms")
            }

            async fn start() -> (Db, String, Pool<$database>, Scheduler) {
                let db = Db::new(Kind::$kind);
                db.sql("CREATE TABLE scheduled_payments (attempt BIGINT)").await;
                let pool = sqlx::pool::PoolOptions::new().max_connections(2).connect(&db.url).await.unwrap();
                let store = SqlStore::builder().table_prefix(&db.prefix).connect_pool(pool.clone()).await.unwrap();
                let builder = Scheduler::builder().without_annotated_jobs().error_handler(|_| ());
                let table = format!("{}payments", db.prefix);
                (db, table, pool, builder.start_with(store).await.unwrap())
            }

            async fn finished(node: &Scheduler, job: &str) {
                eventually(async || node.status(job).await.is_ok_and(|job| job.state() == JobState::Finished)).await;
            }

            #[tokio::test]
            $(#[$ignore])?
            async fn writes_commit_with_the_attempt_that_succeeds() {
                let (db, table, _, node) = start().await;
                assert_eq!(node.pool("transactions").unwrap().size(), 1, "the program keeps half its connections");
                node.add_all((0..8).map(|n| job(&table, &format!("first-{n}"), Some(&format!("second-{n}"))))).await.unwrap();
                for n in 0..8 {
                    finished(&node, &format!("second-{n}")).await;
                }
                assert_eq!(db.sql("SELECT attempt FROM scheduled_payments").await, [2; 16]);

                let local = node.add(job(&table, "local", None).scope(Scope::Node)).await.unwrap_err();
                assert!(local.to_string().contains("only a stored job"), "{local}");
                node.shutdown().await;
            }

            #[tokio::test]
            $(#[$ignore])?
            async fn a_job_is_added_with_the_programs_transaction() {
                let (_db, table, pool, node) = start().await;
                let mut tx = pool.begin().await.unwrap();
                node.add_in(&mut tx, job(&table, "dropped", None)).await.unwrap();
                tx.rollback().await.unwrap();

                let mut tx = pool.begin().await.unwrap();
                node.add_in(&mut tx, job(&table, "kept", None)).await.unwrap();
                let again = node.add_in(&mut tx, job(&table, "kept", None)).await;
                assert_eq!(again.unwrap_err().kind(), ErrorKind::NameTaken);
                assert_eq!(node.status("kept").await.unwrap_err().kind(), ErrorKind::UnknownJob);
                tx.commit().await.unwrap();

                finished(&node, "kept").await;
                assert_eq!(node.status("dropped").await.unwrap_err().kind(), ErrorKind::UnknownJob);
                node.shutdown().await;
            }

            #[tokio::test]
            $(#[$ignore])?
            async fn a_job_is_removed_with_the_programs_transaction() {
                let (_db, table, pool, node) = start().await;
                node.add(job(&table, "timeout", None).paused(true)).await.unwrap();
                node.add(Job::blocking(|_| Ok(())).name("local").trigger(trigger("@daily"))).await.unwrap();
                let mut tx = pool.begin().await.unwrap();
                node.remove_in(&mut tx, "timeout").await.unwrap();
                tx.rollback().await.unwrap();

                let mut tx = pool.begin().await.unwrap();
                assert_eq!(node.remove_in(&mut tx, "typo").await.unwrap_err().kind(), ErrorKind::UnknownJob);
                assert_eq!(node.remove_in(&mut tx, "local").await.unwrap_err().kind(), ErrorKind::Refused);
                node.remove_in(&mut tx, "timeout").await.unwrap();
                node.status("timeout").await.unwrap();
                tx.commit().await.unwrap();
                assert_eq!(node.status("timeout").await.unwrap_err().kind(), ErrorKind::UnknownJob);
                node.shutdown().await;
            }
        }
    };
}

transactions!("sqlite", sqlite, sqlx::Sqlite, Sqlite);
transactions!(
    "postgres",
    postgres,
    sqlx::Postgres,
    Postgres,
    ignore = "needs PostgreSQL: run it through .ci/databases"
);
transactions!("mysql", mysql, sqlx::MySql, MySql, ignore = "needs MariaDB or MySQL: run it through .ci/databases");

#[cfg(feature = "sqlite")]
mod misplaced {
    use scheduled_runtime::{Job, scheduled};
    use scheduled_sql::Transaction;

    use crate::support::Kind;
    use crate::world::{simulate, trigger};

    #[scheduled(cron = "@daily", scope = "${scope}", name = "ledger")]
    async fn ledger(_tx: Transaction<sqlx::Sqlite>) {}

    #[test]
    fn a_job_that_is_not_stored_is_refused_at_start() {
        for (kind, scope) in [(None, "node"), (None, "cluster"), (Some(Kind::Sqlite), "node")] {
            simulate(kind, async |world| {
                let builder = world.builder().only(["ledger"]).properties(move |_| Some(scope.to_owned()));
                let error = world.try_start(builder).await.unwrap_err().to_string();
                assert!(error.contains("transactions.rs") && error.contains("only a stored job"), "{error}");
            });
        }
    }

    #[test]
    fn a_task_on_another_database_is_refused() {
        simulate(Kind::Sqlite, async |world| {
            let job = Job::task("postgres").payload(&("table", ())).trigger(trigger("@daily"));
            let error = world.node().await.add(job).await.unwrap_err().to_string();
            let cause = if cfg!(feature = "postgres") { "the store is on Sqlite" } else { "no task" };
            assert!(error.contains(cause), "{error}");
        });
    }
}

/// With a pool that is closed, no query takes real time.
#[cfg(feature = "sqlite")]
#[test]
fn a_run_that_is_always_interrupted_slows_down_and_is_lost() {
    use scheduled_runtime::{FailureKind, Job, JobState, RunResult};

    crate::world::simulate(crate::support::Kind::Sqlite, async |world| {
        let url = world.db().url.clone();
        let store = scheduled_runtime::store::on_store_thread(async move {
            let pool = sqlx::SqlitePool::connect(&url).await.unwrap();
            let store = scheduled_sql::SqlStore::from_pool(pool.clone()).await.unwrap();
            pool.close().await;
            store
        });
        let node = world.builder().start_with(store.await).await.unwrap();
        let job = Job::task("sqlite").payload(&("table", ())).name("cut").trigger(crate::world::trigger("after 0s"));
        node.add(job).await.unwrap();
        world.until(60).await;
        let status = node.status("cut").await.unwrap();
        assert_eq!((status.recent_runs().len(), status.is_failing()), (8, true));
        world.until(3600).await;
        assert_ne!(node.status("cut").await.unwrap().state(), JobState::Finished);
        world.until(7200).await;
        let status = node.status("cut").await.unwrap();
        assert_eq!(status.recent_runs().len(), 18);
        assert_eq!(status.recent_runs()[0].result(), RunResult::Failed(FailureKind::Lost));
        node.shutdown().await;
    });
}
