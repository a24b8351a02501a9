//! MySQL with settings other than its defaults.

#![cfg(feature = "mysql")]

use std::time::Duration;

use scheduled_runtime::store::{ErrorClass, JobRow, Store};
use scheduled_runtime::{ErrorKind, IfExists, Scheduler};
use scheduled_sql::{SchedulerExt, SqlStore};
use sqlx::mysql::MySqlPoolOptions;
use sqlx::{AssertSqlSafe, Connection, Executor, MySql, MySqlConnection, MySqlPool, Transaction};

use crate::site::{Site, finished, in_real_time};
use crate::support::{Db, Kind};
use crate::world::{Work, eventually, job, job_doing};

/// On a server with no autocommit, packets of 128 KiB and snapshot isolation.
fn on_unusual_server(test: impl AsyncFnOnce(&Site)) {
    crate::site::at(Db { url: Kind::MySql.variable("UNUSUAL_URL"), ..Db::new(Kind::MySql) }, test);
}

#[test]
#[ignore = "needs MariaDB or MySQL: run it through .ci/databases"]
fn jobs_run_once_without_autocommit() {
    on_unusual_server(async |site| {
        let pool = MySqlPoolOptions::new().max_connections(1).connect(&site.db.url).await.unwrap();
        let store = SqlStore::builder().table_prefix(&site.db.prefix).connect_pool(pool.clone()).await.unwrap();
        let node = site.builder().start_with(store).await.unwrap();
        // This leaves a transaction open on the program's connection.
        pool.execute(AssertSqlSafe(format!("SELECT * FROM {}paid", site.db.prefix))).await.unwrap();
        node.add(site.steps("long", &["pay", "wait"])).await.unwrap();
        site.started("long", 1).await;
        for _ in 0..2 {
            let heartbeat = async || site.db.sql("SELECT heartbeat_at FROM scheduled_nodes").await;
            let before = heartbeat().await;
            eventually(async || heartbeat().await > before).await;
        }
        site.gate.0.add_permits(1);
        finished(&node, "long").await;
        assert_eq!((site.log.of("long").len(), site.paid().await), (1, 1));
        assert_eq!(node.status("long").await.unwrap().recent_runs().len(), 1);
        node.shutdown().await;
    });
}

#[test]
#[ignore = "needs MariaDB or MySQL: run it through .ci/databases"]
fn the_programs_session_settings_are_left_as_found() {
    in_real_time(Kind::MySql, async |site| {
        let pool = MySqlPoolOptions::new().max_connections(1).connect(&site.db.url).await.unwrap();
        pool.execute("SET wait_timeout = 111, net_write_timeout = 222, innodb_lock_wait_timeout = 33").await.unwrap();
        let store = SqlStore::builder().table_prefix(&site.db.prefix).connect_pool(pool.clone()).await.unwrap();
        let node = site.builder().start_with(store).await.unwrap();
        for (name, step) in [("succeeds", "pay"), ("fails", "SELECT nothing"), ("commits", "COMMIT")] {
            node.add(site.steps(name, &[step]).retries(0)).await.unwrap();
            eventually(async || !node.status(name).await.unwrap().recent_runs().is_empty()).await;
            let settings = "SELECT CONCAT_WS(' ', @@wait_timeout, @@net_write_timeout, @@innodb_lock_wait_timeout)";
            assert_eq!(sqlx::query_scalar::<_, String>(settings).fetch_one(&pool).await.unwrap(), "111 222 33");
        }
        node.shutdown().await;
    });
}

#[test]
#[ignore = "needs MariaDB or MySQL: run it through .ci/databases"]
fn nothing_is_migrated_without_the_lock() {
    in_real_time(Kind::MySql, async |site| {
        let db = &site.db;
        let mut other = MySqlConnection::connect(&db.url).await.unwrap();
        other.execute(AssertSqlSafe(format!("DO GET_LOCK('{}schema', 0)", db.prefix))).await.unwrap();
        let release = async {
            // Longer than one try for the lock.
            tokio::time::sleep(Duration::from_secs(3)).await;
            let made = "SELECT count(*) FROM information_schema.tables WHERE table_name = 'scheduled_jobs'";
            assert_eq!(db.sql(made).await, [0]);
            other.close().await.unwrap();
        };
        let node = site.builder().start_with(tokio::join!(db.open(), release).0.unwrap()).await.unwrap();
        node.add(job("once", "after 0s")).await.unwrap();
        finished(&node, "once").await;
        node.shutdown().await;
    });
}

#[test]
#[ignore = "needs MariaDB or MySQL: run it through .ci/databases"]
fn statements_fit_a_small_packet() {
    on_unusual_server(async |site| {
        let store = site.db.open().await.unwrap();
        let node = site.builder().start_with(store.clone()).await.unwrap();
        // Quotes grow each time they are escaped.
        let work = |quotes| Work { error: "\"".repeat(quotes), ..Work::default() };
        let jobs = |schedule| (0..1500).map(move |n| job_doing(&format!("{n:0>100}"), schedule, &work(200)));
        node.add_all(jobs("after 1h")).await.unwrap();
        node.add_all(jobs("after 0s").map(|job| job.if_exists(IfExists::Replace))).await.unwrap();
        let succeeded = "SELECT count(*) FROM scheduled_runs WHERE outcome = 'succeeded'";
        eventually(async || site.db.sql(succeeded).await == [1500]).await;

        let error = node.add(job_doing("large", "after 0s", &work(70_000))).await.unwrap_err();
        assert!(error.to_string().contains("`max_allowed_packet` of 131072"), "{error}");
        let row = JobRow { payload: Some("1".repeat(140_000)), ..JobRow::default() };
        assert_eq!(store.classify(&store.insert(&row, false).await.unwrap_err()), ErrorClass::Refused);
        node.add(job_doing("fits", "after 0s", &work(50_000))).await.unwrap();
        finished(&node, "fits").await;
        node.shutdown().await;
    });
}

/// A transaction of the program's that has taken its snapshot.
async fn repeatable_read(site: &Site) -> Transaction<'static, MySql> {
    let pool = MySqlPool::connect(&site.db.url).await.unwrap();
    let begin = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; START TRANSACTION WITH CONSISTENT SNAPSHOT";
    pool.begin_with(begin).await.unwrap()
}

async fn add_and_finish(node: &Scheduler, name: &str) {
    node.add(job(name, "after 0s")).await.unwrap();
    finished(node, name).await;
}

#[test]
#[ignore = "needs MariaDB or MySQL: run it through .ci/databases"]
fn the_programs_transaction_holds_up_no_other_job() {
    on_unusual_server(async |site| {
        let node = site.node().await;
        node.add(job("d-kept", "after 1h")).await.unwrap();
        node.add(job("f-replaced", "after 1h")).await.unwrap();
        add_and_finish(&node, "h-removed").await;

        let mut tx = repeatable_read(site).await;
        node.add_in(&mut tx, job("b-added", "after 0s")).await.unwrap();
        node.add_in(&mut tx, job("b-added", "after 0s").if_exists(IfExists::Keep)).await.unwrap();
        node.add_in(&mut tx, job("d-kept", "after 0s").if_exists(IfExists::Keep)).await.unwrap();
        node.add_in(&mut tx, job("f-replaced", "after 0s").if_exists(IfExists::Replace)).await.unwrap();
        node.remove_in(&mut tx, "h-removed").await.unwrap();
        _ = node.remove_in(&mut tx, "j-unknown").await;
        for neighbour in ["a", "c", "e", "g", "i", "j-unknown", "k"] {
            add_and_finish(&node, neighbour).await;
        }
        tx.commit().await.unwrap();

        finished(&node, "b-added").await;
        finished(&node, "f-replaced").await;
        assert_eq!(node.status("h-removed").await.unwrap_err().kind(), ErrorKind::UnknownJob);
        let orphans = "SELECT count(*) FROM scheduled_runs WHERE job_id NOT IN (SELECT id FROM scheduled_jobs)";
        assert_eq!((site.db.sql(orphans).await, site.log.of("d-kept").len()), (vec![0], 0));
        node.shutdown().await;
    });
}

#[test]
#[ignore = "needs MariaDB or MySQL: run it through .ci/databases"]
fn an_add_that_waits_for_its_name_holds_up_no_other() {
    on_unusual_server(async |site| {
        let node = site.node().await;
        let (mut first, mut second) = (repeatable_read(site).await, repeatable_read(site).await);
        node.add_in(&mut first, job("same", "after 1h")).await.unwrap();
        let others = async {
            let waiting =
                "SELECT count(*) FROM information_schema.processlist WHERE info LIKE '%INSERT INTO scheduled_jobs%'";
            eventually(async || site.db.sql(&format!("{waiting} AND id <> CONNECTION_ID()")).await == [1]).await;
            add_and_finish(&node, "unrelated").await;
            first.commit().await.unwrap();
        };
        let again = tokio::join!(node.add_in(&mut second, job("same", "after 1h")), others).0;
        assert_eq!(again.unwrap_err().kind(), ErrorKind::NameTaken);
        add_and_finish(&node, "unrelated too").await;
        second.commit().await.unwrap();
        node.shutdown().await;
    });
}

#[test]
#[ignore = "needs MariaDB or MySQL: run it through .ci/databases"]
fn the_programs_transaction_sees_jobs_as_they_are_now() {
    on_unusual_server(async |site| {
        let node = site.node().await;
        add_and_finish(&node, "gone").await;
        node.add(job("changed", "after 1h")).await.unwrap();
        let mut tx = repeatable_read(site).await;
        node.remove("gone").await.unwrap();
        node.pause("changed").await.unwrap();
        node.add(job("taken", "after 1h")).await.unwrap();
        add_and_finish(&node, "new").await;

        node.add_in(&mut tx, job("gone", "after 1h")).await.unwrap();
        assert_eq!(node.add_in(&mut tx, job("taken", "after 0s")).await.unwrap_err().kind(), ErrorKind::NameTaken);
        node.remove_in(&mut tx, "changed").await.unwrap();
        node.remove_in(&mut tx, "new").await.unwrap();
        tx.commit().await.unwrap();
        let left = site.db.sql("SELECT count(*) FROM scheduled_jobs WHERE name IN ('gone', 'taken')").await;
        assert_eq!((left, site.db.sql("SELECT count(*) FROM scheduled_jobs").await), (vec![2], vec![2]));
        assert_eq!(site.db.sql("SELECT count(*) FROM scheduled_runs").await, [0]);
        node.shutdown().await;
    });
}

#[test]
#[ignore = "needs MariaDB or MySQL: run it through .ci/databases"]
fn transactions_of_the_program_do_not_deadlock_over_other_names() {
    on_unusual_server(async |site| {
        let node = site.node().await;
        let mut transactions = [repeatable_read(site).await, repeatable_read(site).await];
        for (tx, name) in transactions.iter_mut().zip(["order-1", "order-2"]) {
            _ = node.remove_in(tx, name).await;
        }
        for (tx, name) in transactions.iter_mut().zip(["order-1", "order-2"]) {
            node.add_in(tx, job(name, "after 0s")).await.unwrap();
        }
        for (tx, name) in transactions.into_iter().zip(["order-1", "order-2"]) {
            tx.commit().await.unwrap();
            finished(&node, name).await;
        }
        node.shutdown().await;
    });
}
