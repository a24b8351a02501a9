//! Locks, bursts and broken connections. They happen in real time, so these tests do too.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use scheduled_runtime::{Builder, ErrorKind, Job, JobContext, JobError, JobState, Payload, Scheduler, task};
use scheduled_sql::{SchedulerExt, SqlStore};
use tokio::sync::Semaphore;
use tokio::time::sleep;

use crate::support::{Db, Kind, on_each_database};
use crate::world::{Log, eventually, job, trigger};

on_each_database!(crate::contention::in_real_time: a_burst_of_calls_waits_its_turn);

struct Site {
    db: Db,
    log: Arc<Log>,
    gate: Arc<Gate>,
    failures: Arc<Mutex<Vec<String>>>,
}

/// Runs wait at it until the test lets them pass.
struct Gate(Semaphore);

impl Gate {
    async fn pass(&self) {
        self.0.acquire().await.unwrap().forget();
    }
}

#[task]
async fn gated(gate: &Gate, log: &Log, cx: JobContext) {
    log.start(&cx);
    gate.pass().await;
}

fn in_real_time(kind: Kind, test: impl AsyncFnOnce(&Site)) {
    let gate = Arc::new(Gate(Semaphore::new(0)));
    let site = Site { db: Db::new(kind), log: Arc::default(), gate, failures: Arc::default() };
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        site.db.sql("CREATE TABLE scheduled_paid (n BIGINT)").await;
        test(&site).await;
    });
}

impl Site {
    fn builder(&self) -> Builder {
        let failures = self.failures.clone();
        let builder = Scheduler::builder().without_annotated_jobs().shared_state(self.log.clone());
        let builder = builder.shared_state(self.gate.clone());
        builder.error_handler(move |failure| failures.lock().unwrap().push(failure.to_string()))
    }

    async fn node(&self) -> Scheduler {
        self.builder().start_with(self.db.open().await.unwrap()).await.unwrap()
    }

    /// A job whose `Transaction` takes these steps: `pay`, `wait`, `cancel`, or SQL.
    fn steps(&self, name: &str, steps: &[&str]) -> Job {
        let sql = |step: &&str| step.replace("pay", "INSERT INTO scheduled_paid VALUES (1)");
        let steps: Vec<_> = steps.iter().map(|step| sql(step).replace("scheduled_", &self.db.prefix)).collect();
        Job::task(format!("steps-{:?}", self.db.kind)).payload(&steps).name(name).trigger(trigger("after 0s"))
    }

    async fn started(&self, job: &str, times: usize) {
        eventually(async || self.log.of(job).len() >= times).await;
    }

    async fn paid(&self) -> i64 {
        self.db.sql("SELECT count(*) FROM scheduled_paid").await[0]
    }
}

async fn finished(node: &Scheduler, job: &str) {
    eventually(async || node.status(job).await.unwrap().state() == JobState::Finished).await;
}

async fn removed(node: &Scheduler, job: &str) {
    eventually(async || node.status(job).await.is_err_and(|error| error.kind() == ErrorKind::UnknownJob)).await;
}

macro_rules! steps {
    ($feature:literal, $function:ident, $name:literal, $database:ty) => {
        #[cfg(feature = $feature)]
        #[task(name = $name)]
        async fn $function(
            mut tx: scheduled_sql::Transaction<$database>,
            Payload(steps): Payload<Vec<String>>,
            gate: &Gate,
            log: &Log,
            cx: JobContext,
        ) -> Result<(), JobError> {
            let earlier = log.start(&cx);
            for step in steps {
                match step.as_str() {
                    "wait" => gate.pass().await,
                    "cancel" => cx.job().cancel(),
                    // More often than the three crashes that lose a run.
                    sql if (sql.contains("KILL") || sql.contains("terminate")) && earlier >= 4 => {}
                    _ => _ = sqlx::Executor::execute(&mut *tx, sqlx::raw_sql(sqlx::AssertSqlSafe(step))).await?,
                }
            }
            Ok(())
        }
    };
}
steps!("sqlite", sqlite_steps, "steps-Sqlite", sqlx::Sqlite);
steps!("postgres", postgres_steps, "steps-Postgres", sqlx::Postgres);
steps!("mysql", mysql_steps, "steps-MySql", sqlx::MySql);

async fn a_burst_of_calls_waits_its_turn(site: &Site) {
    let node = site.node().await;
    let adds: Vec<_> = (0..2000).map(|n| node.add(job(&format!("job-{n}"), "after 1h"))).collect();
    let reads: Vec<_> = (0..2000).map(|_| node.nodes()).collect();
    for (add, read) in adds.into_iter().zip(reads) {
        add.await.unwrap();
        read.await.unwrap();
    }
    assert_eq!(site.db.sql("SELECT count(*) FROM scheduled_jobs").await, [2000]);
    node.shutdown().await;
}

mod any_database {
    use super::*;

    on_each_database!(crate::contention::in_real_time:
        a_job_that_removes_itself_keeps_its_writes,
        a_job_that_fails_by_itself_does_not_run_again,
        a_job_that_deletes_its_own_row_is_not_left_running,
    );

    async fn a_job_that_removes_itself_keeps_its_writes(site: &Site) {
        let node = site.node().await;
        node.add(site.steps("last", &["pay", "cancel", "wait"])).await.unwrap();
        site.started("last", 1).await;
        sleep(Duration::from_millis(500)).await;
        site.gate.0.add_permits(1);
        removed(&node, "last").await;
        assert_eq!(site.paid().await, 1);
        node.shutdown().await;
    }

    async fn a_job_that_deletes_its_own_row_is_not_left_running(site: &Site) {
        let node = site.node().await;
        node.add(site.steps("rash", &["pay", "DELETE FROM scheduled_jobs"]).recover(false)).await.unwrap();
        finished(&node, "rash").await;
        assert_eq!(site.paid().await, 0);
        node.shutdown().await;
    }

    async fn a_job_that_fails_by_itself_does_not_run_again(site: &Site) {
        let node = site.node().await;
        site.db.sql("CREATE TABLE scheduled_required (n BIGINT NOT NULL)").await;
        // SQLite then refuses the rollback, having done it already.
        let verb = if site.db.kind == Kind::Sqlite { "INSERT OR ROLLBACK" } else { "INSERT" };
        node.add(site.steps("bad", &["pay", &format!("{verb} INTO scheduled_required VALUES (NULL)")])).await.unwrap();
        finished(&node, "bad").await;
        assert_eq!((site.log.of("bad").len(), site.paid().await), (1, 0));
        node.shutdown().await;
    }
}

mod servers {
    use sqlx::{AnyConnection, AssertSqlSafe, Connection};

    use super::*;

    crate::support::on_each_server!(crate::contention::in_real_time:
        a_newcomer_gives_a_silent_node_its_whole_lease,
        a_broken_connection_loses_no_run,
        a_locked_row_holds_up_only_its_own_job,
        a_locked_row_does_not_hold_up_a_correction_of_the_clock,
        a_cancel_outlasts_a_lock_and_shutdown_waits_for_it,
    );

    /// The row is locked until the connection closes.
    async fn lock_row(site: &Site, job: &str) -> AnyConnection {
        let mut operator = AnyConnection::connect(&site.db.url).await.unwrap();
        let sql = format!("BEGIN; UPDATE {}jobs SET paused = TRUE WHERE name = '{job}'", site.db.prefix);
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut operator).await.unwrap();
        operator
    }

    /// The database may have only just come back.
    async fn a_newcomer_gives_a_silent_node_its_whole_lease(site: &Site) {
        let store = site.db.open().await.unwrap();
        let insert = "INSERT INTO scheduled_nodes (started_at, heartbeat_at, lease, name, abilities)";
        site.db.sql(&format!("{insert} VALUES (1, 1, 4000000, 'survivor', '{{}}')")).await;
        let began = std::time::Instant::now();
        let node = site.builder().lease(Duration::from_secs(2)).start_with(store).await.unwrap();
        eventually(async || node.nodes().await.unwrap().iter().all(|node| node.name() != "survivor")).await;
        assert!(began.elapsed() >= Duration::from_secs(4));
        node.shutdown().await;
    }

    async fn a_broken_connection_loses_no_run(site: &Site) {
        let node = site.node().await;
        let is_postgres = site.db.kind == Kind::Postgres;
        let cut = if is_postgres { "SELECT pg_terminate_backend(pg_backend_pid())" } else { "KILL CONNECTION_ID()" };
        node.add(site.steps("cut", &["pay", "cancel", cut])).await.unwrap();
        removed(&node, "cut").await;
        let attempts: Vec<_> = site.log.of("cut").iter().map(|start| start.attempt).collect();
        assert_eq!((attempts, site.paid().await), (vec![1; 5], 1));
        node.shutdown().await;
    }

    async fn a_locked_row_holds_up_only_its_own_job(site: &Site) {
        let node = site.node().await;
        node.add(Job::task("gated").name("held").trigger(trigger("after 0s"))).await.unwrap();
        site.started("held", 1).await;
        let operator = lock_row(site, "held").await;
        site.gate.0.add_permits(1);
        node.add(job("tick", "fixed_delay 100ms")).await.unwrap();
        site.started("tick", 10).await;
        assert_eq!(node.status("held").await.unwrap().state(), JobState::Running);
        operator.close().await.unwrap();
        finished(&node, "held").await;
        assert_eq!(site.log.of("held").len(), 1);
        node.shutdown().await;
    }

    async fn a_locked_row_does_not_hold_up_a_correction_of_the_clock(site: &Site) {
        let clock = scheduled_runtime::Clock::simulated(crate::world::START);
        let node = site.builder().clock(clock.clone()).start_with(site.db.open().await.unwrap()).await.unwrap();
        node.add_all(["held", "free"].map(|name| job(name, "* * * * * *"))).await.unwrap();
        site.started("held", 1).await;
        let operator = lock_row(site, "held").await;
        clock.step(scheduled_runtime::jiff::SignedDuration::from_hours(-24));
        site.started("free", site.log.of("free").len() + 2).await;
        operator.close().await.unwrap();
        site.started("held", site.log.of("held").len() + 2).await;
        node.shutdown().await;
    }

    async fn a_cancel_outlasts_a_lock_and_shutdown_waits_for_it(site: &Site) {
        let builder = site.builder().lease(Duration::from_secs(2));
        let node = builder.start_with(site.db.open().await.unwrap()).await.unwrap();
        let handle = node.add(job("timeout", "after 1h")).await.unwrap();
        let operator = lock_row(site, "timeout").await;
        handle.cancel();
        assert!(node.pause("timeout").await.is_err(), "a call that is awaited gives up");
        let unlock = async {
            sleep(Duration::from_secs(1)).await;
            operator.close().await.unwrap();
        };
        let left = async {
            node.shutdown().await;
            site.db.sql("SELECT count(*) FROM scheduled_jobs").await
        };
        assert_eq!(tokio::join!(unlock, left).1, [0]);
    }
}

#[cfg(feature = "sqlite")]
#[test]
fn calls_wait_for_a_long_transaction_on_sqlite() {
    in_real_time(Kind::Sqlite, async |site| {
        let node = site.node().await;
        let store = site.db.open().await.unwrap();
        let timeout = node.add(job("timeout", "after 6s")).await.unwrap();
        node.add(site.steps("long", &["wait"])).await.unwrap();
        site.started("long", 1).await;
        timeout.cancel();
        let added = node.add(job("later", "after 0s"));
        let pool = sqlx::SqlitePool::connect(&site.db.url).await.unwrap();
        let in_transaction = async {
            let mut tx = pool.begin().await.unwrap();
            node.add_in(&mut tx, job("joined", "after 1h")).await.unwrap();
            tx.commit().await.unwrap();
        };
        let release = async {
            sleep(Duration::from_secs(11)).await;
            site.gate.0.add_permits(1);
        };
        let other_prefix = Db { prefix: format!("{}b_", site.db.prefix), ..site.db.clone() };
        let newcomer = site.builder().standby(true).start_with(store);
        let (newcomer, migrated, (), ()) = tokio::join!(newcomer, other_prefix.open(), in_transaction, release);
        newcomer.unwrap().shutdown().await;
        migrated.unwrap();
        added.await.unwrap();
        finished(&node, "later").await;
        node.shutdown().await;
        assert!(site.log.of("timeout").is_empty());
        assert_eq!(site.db.sql("SELECT count(*) FROM scheduled_jobs WHERE name = 'timeout'").await, [0]);
    });
}

#[cfg(feature = "sqlite")]
#[test]
fn a_transaction_that_can_never_write_on_sqlite_is_told_why() {
    in_real_time(Kind::Sqlite, async |site| {
        let (node, pool) = (site.node().await, sqlx::SqlitePool::connect(&site.db.url).await.unwrap());
        let mut tx = pool.begin().await.unwrap();
        sqlx::query("SELECT count(*) FROM sqlite_schema").fetch_all(&mut *tx).await.unwrap();
        node.add(job("meanwhile", "after 1h")).await.unwrap();
        let error = node.add_in(&mut tx, job("late", "after 1h")).await.unwrap_err();
        assert!(error.to_string().contains("BEGIN IMMEDIATE"), "{error}");
        node.shutdown().await;
    });
}

#[cfg(feature = "sqlite")]
#[test]
fn a_transaction_that_cannot_begin_leaves_its_run_to_another_node() {
    in_real_time(Kind::Sqlite, async |site| {
        let pool = sqlx::SqlitePool::connect(&site.db.url).await.unwrap();
        let store = SqlStore::builder().table_prefix(&site.db.prefix).connect_pool(pool.clone()).await.unwrap();
        let node = site.builder().start_with(store).await.unwrap();
        pool.close().await;
        node.add(site.steps("due", &["pay"])).await.unwrap();
        eventually(async || site.failures.lock().unwrap().len() > 3).await;
        node.shutdown().await;
        let node = site.node().await;
        finished(&node, "due").await;
        assert_eq!(site.paid().await, 1);
        node.shutdown().await;
    });
}

#[cfg(feature = "sqlite")]
#[test]
fn a_node_that_cannot_write_as_it_leaves_still_gives_up_its_runs() {
    in_real_time(Kind::Sqlite, async |site| {
        let leaving = site.builder().grace_period(Duration::ZERO);
        let leaving = leaving.start_with(site.db.open().await.unwrap()).await.unwrap();
        leaving.add(Job::task("gated").name("held").trigger(trigger("after 0s"))).await.unwrap();
        site.started("held", 1).await;
        let pool = sqlx::SqlitePool::connect(&site.db.url).await.unwrap();
        let writer = pool.begin_with("BEGIN IMMEDIATE").await.unwrap();
        leaving.shutdown().await;
        writer.rollback().await.unwrap();
        site.gate.0.add_permits(1);
        let heir = site.node().await;
        finished(&heir, "held").await;
        assert_eq!(site.log.of("held").len(), 2);
        heir.shutdown().await;
    });
}

/// `ROLLBACK` stands for an error that the job ignores, and on which the database rolls back.
async fn a_transaction_that_ends_early_is_no_success(site: &Site) {
    let node = site.node().await;
    node.add(site.steps("torn", &["pay", "ROLLBACK", "pay"]).retries(1).option("backoff", "1ms")).await.unwrap();
    finished(&node, "torn").await;
    assert!(node.status("torn").await.unwrap().last_error().unwrap().contains("ended before the job did"));
    assert_eq!((site.log.of("torn").len(), site.paid().await), (1, 1));
    node.shutdown().await;
}

#[cfg(feature = "sqlite")]
#[test]
fn a_transaction_that_ends_early_is_no_success_on_sqlite() {
    in_real_time(Kind::Sqlite, a_transaction_that_ends_early_is_no_success);
}

#[test]
#[ignore = "needs MariaDB or MySQL: run it through .ci/databases"]
fn a_transaction_that_ends_early_is_no_success_on_mysql() {
    in_real_time(Kind::MySql, a_transaction_that_ends_early_is_no_success);
}

#[cfg(feature = "mysql")]
#[test]
#[ignore = "needs MariaDB or MySQL: run it through .ci/databases"]
fn an_attempt_that_times_out_as_it_begins_leaves_no_transaction_open() {
    in_real_time(Kind::MySql, async |site| {
        let pool = sqlx::mysql::MySqlPoolOptions::new().max_connections(1).connect(&site.db.url).await.unwrap();
        let store = SqlStore::builder().table_prefix(&site.db.prefix).connect_pool(pool.clone()).await.unwrap();
        let node = site.builder().start_with(store).await.unwrap();
        let insert = format!("INSERT INTO {}paid VALUES (1)", site.db.prefix);
        for round in 1..=20 {
            // They queue for the one connection, so some are dropped at each step.
            let brief = |n| site.steps(&format!("{round}-{n}"), &[]).timeout(Duration::from_millis(round));
            node.add_all((0..10).map(brief)).await.unwrap();
            finished(&node, &format!("{round}-9")).await;
            sqlx::raw_sql(sqlx::AssertSqlSafe(&*insert)).execute(&pool).await.unwrap();
            assert_eq!(site.paid().await, round.cast_signed());
        }
        node.shutdown().await;
    });
}

/// MySQL has no deferred constraints.
async fn a_refused_commit_is_the_jobs_failure(site: &Site) {
    let node = site.node().await;
    let child = "CREATE TABLE scheduled_child (id BIGINT REFERENCES scheduled_parent DEFERRABLE INITIALLY DEFERRED)";
    site.db.sql(&format!("CREATE TABLE scheduled_parent (id BIGINT PRIMARY KEY); {child}")).await;
    let orphan = site.steps("orphan", &["pay", "INSERT INTO scheduled_child VALUES (1)"]);
    node.add(orphan.retries(1).option("backoff", "1ms")).await.unwrap();
    finished(&node, "orphan").await;
    let attempts: Vec<_> = site.log.of("orphan").iter().map(|start| start.attempt).collect();
    assert_eq!((attempts, site.paid().await), (vec![1, 2], 0));
    assert!(node.status("orphan").await.unwrap().last_error().unwrap().contains("refused"));
    eventually(async || site.failures.lock().unwrap().len() == 2).await;
    node.shutdown().await;
}

#[cfg(feature = "sqlite")]
#[test]
fn a_refused_commit_is_the_jobs_failure_on_sqlite() {
    in_real_time(Kind::Sqlite, a_refused_commit_is_the_jobs_failure);
}

#[test]
#[ignore = "needs PostgreSQL: run it through .ci/databases"]
fn a_refused_commit_is_the_jobs_failure_on_postgres() {
    in_real_time(Kind::Postgres, a_refused_commit_is_the_jobs_failure);
}

#[cfg(feature = "mysql")]
#[test]
#[ignore = "needs MariaDB or MySQL: run it through .ci/databases"]
fn a_completion_that_fails_leaves_no_limit_on_the_programs_connection() {
    in_real_time(Kind::MySql, async |site| {
        let pool = sqlx::mysql::MySqlPoolOptions::new().max_connections(1).connect(&site.db.url).await.unwrap();
        let store = SqlStore::builder().table_prefix(&site.db.prefix).connect_pool(pool.clone()).await.unwrap();
        let node = site.builder().start_with(store).await.unwrap();
        node.add(site.steps("hiding", &["CREATE TEMPORARY TABLE scheduled_jobs (n BIGINT)"])).await.unwrap();
        finished(&node, "hiding").await;
        let is_default = sqlx::query_scalar::<_, i64>("SELECT @@wait_timeout = @@global.wait_timeout");
        assert_eq!(is_default.fetch_one(&pool).await.unwrap(), 1);
        node.shutdown().await;
    });
}
