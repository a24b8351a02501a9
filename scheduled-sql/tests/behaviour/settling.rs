//! What becomes of a job's `Transaction` when something goes wrong.

use std::time::Duration;

use scheduled_sql::SqlStore;
use tokio::time::sleep;

use crate::site::{Site, finished, in_real_time, removed};
use crate::support::{Kind, on_each_database};
use crate::world::eventually;

on_each_database!(crate::site::in_real_time:
    a_job_that_removes_itself_keeps_its_writes,
    a_job_that_fails_by_itself_does_not_run_again,
    a_job_that_deletes_its_own_row_is_not_left_running,
    a_transaction_that_ends_early_is_no_success,
    a_job_that_commits_by_itself_fails,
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
    node.add(site.steps("bad", &["pay", &format!("{verb} INTO scheduled_required VALUES (NULL)")]).retries(0))
        .await
        .unwrap();
    finished(&node, "bad").await;
    assert_eq!((site.log.of("bad").len(), site.paid().await), (1, 0));
    node.shutdown().await;
}

mod servers {
    use super::a_broken_connection_loses_no_run;
    crate::support::on_each_server!(crate::site::in_real_time: a_broken_connection_loses_no_run);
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

/// `ROLLBACK` stands for an error that the job ignores, and on which the database rolls back.
async fn a_transaction_that_ends_early_is_no_success(site: &Site) {
    let node = site.node().await;
    node.add(site.steps("torn", &["pay", "ROLLBACK", "pay"]).retries(1).option("backoff", "1ms")).await.unwrap();
    finished(&node, "torn").await;
    assert!(node.status("torn").await.unwrap().last_error().unwrap().contains("ended before the job did"));
    assert_eq!((site.log.of("torn").len(), site.paid().await), (1, 1));
    node.shutdown().await;
}

async fn a_job_that_commits_by_itself_fails(site: &Site) {
    let node = site.node().await;
    let steps = site.steps("torn", &["pay", "COMMIT", "BEGIN", "pay"]);
    node.add(steps.retries(1).option("backoff", "1ms")).await.unwrap();
    eventually(async || node.status("torn").await.unwrap().last_error().is_some()).await;
    let status = node.status("torn").await.unwrap();
    assert!(status.last_error().unwrap().contains("ended before the job did"));
    assert_eq!((status.next_run(), site.log.of("torn").len(), site.paid().await), (None, 1, 1));
    node.shutdown().await;
}

#[cfg(feature = "mysql")]
#[test]
#[ignore = "needs MariaDB or MySQL: run it through .ci/databases"]
fn an_attempt_that_times_out_as_it_begins_leaves_no_transaction_open() {
    in_real_time(Kind::MySql, async |site| {
        let pool = sqlx::mysql::MySqlPoolOptions::new().max_connections(1).connect(&site.db.url).await.unwrap();
        let store = SqlStore::builder().table_prefix(&site.db.prefix).connect_pool(pool.clone()).await.unwrap();
        let node = site.builder().pool("transactions", 256).start_with(store).await.unwrap();
        let insert = format!("INSERT INTO {}paid VALUES (1)", site.db.prefix);
        for round in 1..=20 {
            // They queue for the one connection, so some are dropped at each step.
            let brief = |n| site.steps(&format!("{round}-{n}"), &[]).timeout(Duration::from_millis(round)).retries(0);
            node.add_all((0..10).map(brief)).await.unwrap();
            finished(&node, &format!("{round}-9")).await;
            sqlx::raw_sql(sqlx::AssertSqlSafe(&*insert)).execute(&pool).await.unwrap();
            assert_eq!(site.paid().await, round.cast_signed());
        }
        node.shutdown().await;
    });
}

#[cfg(feature = "mysql")]
#[test]
#[ignore = "needs MariaDB or MySQL: run it through .ci/databases"]
fn an_attempt_that_times_out_in_a_query_leaves_no_connection_out_of_step() {
    in_real_time(Kind::MySql, async |site| {
        let pool = sqlx::mysql::MySqlPoolOptions::new().max_connections(1).connect(&site.db.url).await.unwrap();
        let store = SqlStore::builder().table_prefix(&site.db.prefix).connect_pool(pool.clone()).await.unwrap();
        let node = site.builder().start_with(store).await.unwrap();
        for round in 0..20_i64 {
            let name = format!("job-{round}");
            node.add(site.steps(&name, &["pay", "prepare"]).timeout(Duration::from_millis(30)).retries(0))
                .await
                .unwrap();
            finished(&node, &name).await;
            assert_eq!(sqlx::query_scalar::<_, i64>("SELECT ?").bind(round).fetch_one(&pool).await.unwrap(), round);
        }
        assert_eq!(site.paid().await, 0);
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
        node.add(site.steps("hiding", &["CREATE TEMPORARY TABLE scheduled_jobs (n BIGINT)"]).retries(0)).await.unwrap();
        finished(&node, "hiding").await;
        let is_default = sqlx::query_scalar::<_, i64>("SELECT @@wait_timeout = @@global.wait_timeout");
        assert_eq!(is_default.fetch_one(&pool).await.unwrap(), 1);
        node.shutdown().await;
    });
}
