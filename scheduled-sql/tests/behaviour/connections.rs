//! Logins with few connections or few rights, and links that drop connections.

use std::time::Duration;

use scheduled_runtime::Scheduler;
use scheduled_runtime::store::{Store, Timeouts, on_store_thread};
use scheduled_sql::SqlStore;
use sqlx::{AnyConnection, Connection};

use crate::relay::Relay;
use crate::site::{Site, finished};
use crate::support::{Db, Kind, on_each_server};
use crate::world::{eventually, job};

on_each_server!(crate::site::in_real_time:
    a_login_with_three_connections_loses_nothing,
    a_node_makes_do_with_the_connections_that_others_leave,
    a_lease_is_renewed_while_every_other_connection_is_held,
    a_lease_gets_the_last_connection,
    a_login_with_too_few_connections_is_refused_with_the_reason,
    max_connections_bounds_a_node,
    connections_that_a_firewall_dropped_cost_one_delay,
    shutdown_closes_the_connections_and_a_new_start_opens_them,
    a_server_that_is_too_old_is_refused,
);

/// Makes the tables, and a login that may only read and write them.
async fn login(site: &Site, connections: u32) -> Db {
    site.db.open().await.unwrap();
    site.db.login(connections).await
}

/// Runs plain jobs and jobs with a `Transaction` while calls come in, and checks that each ran once.
async fn works_off_a_burst(site: &Site, node: &Scheduler) {
    let names = || (0..30).flat_map(|n| [format!("plain-{n}"), format!("paying-{n}")]);
    let job =
        |name: String| if name.starts_with("plain") { job(&name, "after 0s") } else { site.steps(&name, &["pay"]) };
    let calls: Vec<_> = names().map(|name| (node.add(job(name)), node.nodes())).collect();
    for (add, read) in calls {
        add.await.unwrap();
        read.await.unwrap();
    }
    for name in names() {
        finished(node, &name).await;
        assert_eq!(site.log.of(&name).len(), 1, "{name}");
    }
    assert_eq!((site.paid().await, site.failures.lock().unwrap().clone()), (30, vec![]));
    node.shutdown().await;
}

/// Takes this many of the login's connections.
async fn occupy(db: &Db, count: usize) -> Vec<AnyConnection> {
    let mut held = Vec::new();
    eventually(async || {
        held.extend(AnyConnection::connect(&db.url).await);
        held.len() == count
    })
    .await;
    held
}

async fn a_login_with_three_connections_loses_nothing(site: &Site) {
    let store = login(site, 3).await.open().await.unwrap();
    let node = site.builder().start_with(store).await.unwrap();
    assert_eq!(node.pool("transactions").unwrap().size(), 1);
    // The ending of a job that is gone takes a second look at the table, which must need no second connection.
    node.add(scheduled_runtime::Job::task("gated").name("removed").trigger(crate::world::trigger("after 0s")))
        .await
        .unwrap();
    site.started("removed", 1).await;
    node.remove("removed").await.unwrap();
    works_off_a_burst(site, &node).await;
}

async fn a_node_makes_do_with_the_connections_that_others_leave(site: &Site) {
    let db = login(site, 12).await;
    let _others = occupy(&db, 9).await;
    works_off_a_burst(site, &site.builder().start_with(db.open().await.unwrap()).await.unwrap()).await;
}

macro_rules! with_the_programs_pool {
    ($feature:literal, $test:ident, $database:ty, $kind:ident) => {
        #[cfg(feature = $feature)]
        #[test]
        #[ignore = "needs a server: run it through .ci/databases"]
        fn $test() {
            crate::site::in_real_time(Kind::$kind, async |site| {
                let pool = sqlx::Pool::<$database>::connect(&login(site, 3).await.url).await.unwrap();
                let store = SqlStore::builder().table_prefix(&site.db.prefix).connect_pool(pool).await.unwrap();
                works_off_a_burst(site, &site.builder().start_with(store).await.unwrap()).await;
            });
        }
    };
}
with_the_programs_pool!("postgres", three_connections_are_shared_with_a_postgres_pool, sqlx::Postgres, Postgres);
with_the_programs_pool!("mysql", three_connections_are_shared_with_a_mysql_pool, sqlx::MySql, MySql);

async fn a_lease_is_renewed_while_every_other_connection_is_held(site: &Site) {
    let store = login(site, 3).await.open().await.unwrap();
    let node = site.builder().start_with(store.clone()).await.unwrap();
    node.add(site.steps("holding", &["wait"])).await.unwrap();
    site.started("holding", 1).await;
    let held = store.begin(Timeouts::of(Duration::from_mins(1))).await.unwrap();
    let error = store.nodes().await.unwrap_err().to_string();
    assert!(error.contains("waiting for other statements"), "{error}");
    let heartbeat = async || site.db.sql("SELECT heartbeat_at FROM scheduled_nodes").await;
    let before = heartbeat().await;
    eventually(async || heartbeat().await > before).await;
    held.rollback().await.unwrap();
    site.gate.0.add_permits(1);
    finished(&node, "holding").await;
    assert_eq!(site.log.of("holding").len(), 1);
    node.shutdown().await;
}

async fn a_lease_gets_the_last_connection(site: &Site) {
    let db = login(site, 3).await;
    let store = db.open().await.unwrap();
    let _others = occupy(&db, 2).await;
    let node = store.join("last", 1_000_000, "{}").await.unwrap();
    assert_eq!(store.renew(node, scheduled_runtime::store::Activity::Active).await.unwrap().nodes.len(), 1);
    assert_names_the_limit(&store.nodes().await.unwrap_err().to_string());
}

fn assert_names_the_limit(error: &str) {
    assert!(error.contains("too many connections for role") || error.contains("max_user_connections"), "{error}");
}

async fn a_login_with_too_few_connections_is_refused_with_the_reason(site: &Site) {
    let db = login(site, 2).await;
    let error = db.open().await.unwrap_err().to_string();
    assert!(error.contains("only 2 connection(s), and a node needs 3"), "{error}");
    let _others = occupy(&db, 2).await;
    assert_names_the_limit(&db.open().await.unwrap_err().to_string());
}

async fn max_connections_bounds_a_node(site: &Site) {
    let relay = Relay::to(&site.db).await;
    let open = |most| SqlStore::builder().table_prefix(&site.db.prefix).max_connections(most).connect(&relay.db.url);
    assert!(open(2).await.unwrap_err().to_string().contains("at least 3"));
    works_off_a_burst(site, &site.builder().start_with(open(7).await.unwrap()).await.unwrap()).await;
    assert!((3..=7).contains(&relay.most_open()), "{}", relay.most_open());
}

async fn connections_that_a_firewall_dropped_cost_one_delay(site: &Site) {
    let relay = Relay::to(&site.db).await;
    let store = relay.db.open().await.unwrap();
    let mut transactions = Vec::new();
    for _ in 0..6 {
        transactions.push(store.begin(Timeouts::of(Duration::from_mins(1))).await.unwrap());
    }
    for transaction in transactions {
        transaction.commit().await.unwrap();
    }
    // Long enough for a connection to count as idle.
    tokio::time::sleep(Duration::from_secs(5)).await;
    assert_eq!(relay.open(), 6);
    relay.drop_connections();
    store.nodes().await.unwrap();
    tokio::try_join!(store.nodes(), store.nodes(), store.nodes()).unwrap();
    assert_eq!(relay.tried_after_drop(), 1);
}

async fn shutdown_closes_the_connections_and_a_new_start_opens_them(site: &Site) {
    let relay = Relay::to(&site.db).await;
    let store = relay.db.open().await.unwrap();
    for round in ["first", "again"] {
        let start = async || site.builder().start_with(store.clone()).await.unwrap();
        let (leaving, staying) = (start().await, start().await);
        leaving.shutdown().await;
        staying.add(site.steps(round, &["pay"])).await.unwrap();
        finished(&staying, round).await;
        staying.shutdown().await;
        eventually(async || relay.open() == 0).await;
    }
    assert_eq!(site.paid().await, 2);
}

/// The relay changes the version that the server tells.
async fn a_server_that_is_too_old_is_refused(site: &Site) {
    let (db, url) = (&site.db, site.db.url.clone());
    let is_postgres = db.kind == Kind::Postgres;
    let select = if is_postgres { "SHOW server_version_num" } else { "SELECT VERSION()" };
    let version: String = on_store_thread(async move {
        sqlx::query_scalar(select).fetch_one(&mut AnyConnection::connect(&url).await.unwrap()).await.unwrap()
    })
    .await;
    let cases: &[_] = match version.contains("MariaDB") {
        _ if is_postgres => &[("130021", Some("14 or later")), ("140000", None)],
        true => &[("8.0.20-", Some("8.0.21 or later")), ("8.0.21-", None), ("10.5.9-MariaDB", Some("10.6.0 or later"))],
        false => &[("5.7.9", Some("8.0.21 or later")), ("8.4.0", None)],
    };
    for (told, refusal) in cases {
        // MySQL's handshake tells the version too, and the driver needs the true one there.
        let length = if is_postgres { String::new() } else { char::from(u8::try_from(version.len()).unwrap()).into() };
        let told = format!("{length}{told:0<width$}", width = version.len());
        let relay = Relay::rewriting(db, &format!("{length}{version}"), &told).await;
        let error = relay.db.open().await.err().map(|error| error.to_string());
        assert!(
            error.as_ref().map(|error| refusal.is_some_and(|fix| error.contains(fix))) == refusal.map(|_| true),
            "{error:?}"
        );
    }
}
