//! MySQL with settings other than its defaults.

#![cfg(feature = "mysql")]

use std::time::Duration;

use scheduled_sql::SqlStore;
use sqlx::mysql::MySqlPoolOptions;
use sqlx::{AssertSqlSafe, Connection, Executor, MySqlConnection};

use crate::site::{Site, finished, in_real_time};
use crate::support::{Db, Kind};
use crate::world::{eventually, job};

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
