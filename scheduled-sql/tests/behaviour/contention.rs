//! Locks and bursts. They happen in real time, so these tests do too.

use std::time::Duration;

use scheduled_runtime::{Job, JobState};
use scheduled_sql::SchedulerExt;
use tokio::time::sleep;

use crate::site::{Site, finished, in_real_time};
use crate::support::{Db, Kind, on_each_database};
use crate::world::{eventually, job, trigger};

on_each_database!(crate::site::in_real_time:
    a_burst_of_calls_waits_its_turn,
    transactions_wait_in_the_store_and_not_in_their_timeouts,
);

async fn transactions_wait_in_the_store_and_not_in_their_timeouts(site: &Site) {
    let node = site.node().await;
    let connections = if site.db.kind == Kind::Sqlite { 1 } else { 10 };
    let pool = node.pool("transactions").unwrap();
    assert_eq!(pool.size(), connections);
    node.add_all((0..30).map(|n| site.steps(&format!("job-{n}"), &["pay", "wait"]))).await.unwrap();
    let started = || (0..30).filter(|n| !site.log.of(&format!("job-{n}")).is_empty()).count();
    eventually(async || started() == connections).await;
    let claimed = site.db.sql("SELECT count(*) FROM scheduled_jobs WHERE status = 'running'").await;
    assert_eq!((claimed, pool.active()), (vec![i64::try_from(connections).unwrap()], connections));
    assert_eq!(node.status("job-29").await.unwrap().pool(), "transactions");

    site.gate.0.add_permits(30);
    eventually(async || site.paid().await == 30).await;
    node.shutdown().await;
}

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

mod servers {
    use sqlx::{AnyConnection, AssertSqlSafe, Connection};

    use super::*;

    crate::support::on_each_server!(crate::site::in_real_time:
        a_newcomer_gives_a_silent_node_its_whole_lease,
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

#[cfg(feature = "sqlite")]
#[test]
fn an_orphan_that_is_repaired_during_a_sweep_is_not_set_aside() {
    in_real_time(Kind::Sqlite, async |site| {
        let (leaving, node) = (site.node().await, site.node().await);
        let pool = sqlx::SqlitePool::connect(&site.db.url).await.unwrap();
        sleep(Duration::from_millis(300)).await;
        // The next renewal shows that a node has left. The sweep then finds the orphan, and waits for the lock.
        leaving.shutdown().await;
        site.db.sql("INSERT INTO scheduled_jobs (name, task, schedule) VALUES ('typo', 'gatd', 'after 0s')").await;
        let mut operator = pool.begin_with("BEGIN IMMEDIATE").await.unwrap();
        let repair = format!("UPDATE {}jobs SET task = 'gated'", site.db.prefix);
        sqlx::raw_sql(sqlx::AssertSqlSafe(repair)).execute(&mut *operator).await.unwrap();
        sleep(Duration::from_secs(3)).await;
        operator.commit().await.unwrap();
        site.gate.0.add_permits(1);
        finished(&node, "typo").await;
        node.shutdown().await;
    });
}
