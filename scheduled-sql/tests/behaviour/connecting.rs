//! Opening a store.

use scheduled_sql::{Database, SqlStore};

use crate::support::{Kind, on_each_database};
use crate::world::{World, job};

on_each_database!(crate::world::simulate:
    a_newer_schema_is_refused_untouched,
    a_newer_schema_that_only_adds_is_used,
    another_programs_table_is_left_alone,
    tables_can_be_made_by_hand,
    prefixes_keep_programs_apart,
);

async fn refusal(url: &str) -> String {
    let error = SqlStore::connect(url).await.unwrap_err();
    let text = format!("{error} {error:?}");
    assert!(!text.contains("secret"), "{text}");
    let source = std::error::Error::source(&error);
    assert!(source.is_none_or(|source| !error.to_string().contains(&source.to_string())), "{text}");
    text
}

#[tokio::test]
async fn a_wrong_url_is_explained_without_its_password() {
    for url in ["", "jobs.db", "user:secret@127.0.0.1/db", "redis://user:secret@127.0.0.1"] {
        assert!(refusal(url).await.contains("must start with"));
    }
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    for (scheme, is_built) in [("postgres", cfg!(feature = "postgres")), ("mysql", cfg!(feature = "mysql"))] {
        let expected = |cause| if is_built { cause } else { "needs the feature" };
        assert!(refusal(&format!("{scheme}://user:secret@{closed}/db")).await.contains(expected("refused")));
        assert!(refusal(&format!("{scheme}://user:secret/x@{closed}/db")).await.contains(expected("percent-encode")));
    }
}

#[cfg(feature = "sqlite")]
#[tokio::test]
async fn sqlite_needs_a_file_and_creates_it() {
    assert!(refusal("sqlite::memory:").await.contains("name a file"));
    let folder = tempfile::tempdir().unwrap();
    let causes = [
        ("/missing/jobs.db", "missing/jobs.db, whose folder does not exist"),
        ("", "which is a folder"),
        ("/jobs.db?journal_mode=wal", "it takes only `mode`"),
    ];
    for (rest, cause) in causes {
        let error = refusal(&format!("sqlite://{}{rest}", folder.path().display())).await;
        assert!(error.contains(cause), "{error}");
    }
    SqlStore::connect(format!(" SQLite://{}/jobs.db\n", folder.path().display())).await.unwrap();
    assert!(folder.path().join("jobs.db").exists());
}

#[tokio::test]
#[ignore = "needs PostgreSQL and MariaDB: run it through .ci/databases"]
async fn a_refused_login_is_explained_without_its_password() {
    for (kind, cause) in [(Kind::Postgres, "authentication failed"), (Kind::MySql, "Access denied")] {
        let url = kind.variable("URL");
        let (login, server) = url.split_once('@').unwrap();
        assert!(refusal(&format!("{login}secret@{server}")).await.contains(cause));
    }
}

#[test]
#[ignore = "needs PgBouncer: run it through .ci/databases"]
fn nodes_work_through_a_pooler_of_transactions() {
    crate::world::simulate(Kind::Postgres, async |world| {
        let url = std::env::var("SCHEDULED_PGBOUNCER_URL").unwrap();
        let pooled = crate::support::Db { url, ..world.db().clone() };
        let start = async || world.builder().start_with(pooled.open().await.unwrap()).await.unwrap();
        let nodes: [_; 2] = tokio::join!(start(), start()).into();
        nodes[0].add(job("tick", "fixed_rate 1s")).await.unwrap();
        world.until(9).await;
        assert_eq!(world.starts("tick"), (0..10).collect::<Vec<_>>());
        for node in nodes {
            assert_eq!(node.jobs(scheduled_runtime::JobQuery::new()).await.unwrap().total(), 1);
            node.shutdown().await;
        }
    });
}

/// A statement with no name stays on its server connection, where any client of the pooler could run it.
#[cfg(feature = "postgres")]
#[test]
#[ignore = "needs PgBouncer: run it through .ci/databases"]
fn listening_through_a_pooler_runs_no_other_clients_statement() {
    use scheduled_runtime::store::{Store, on_store_thread};
    use sqlx::{Executor, SqlSafeStr};

    crate::site::in_real_time(Kind::Postgres, async |site| {
        let url = std::env::var("SCHEDULED_PGBOUNCER_URL").unwrap();
        let pool = sqlx::PgPool::connect(&url).await.unwrap();
        let store = crate::support::Db { url, ..site.db.clone() }.open().await.unwrap();
        let (first, second) = (pool.begin().await.unwrap(), pool.begin().await.unwrap());
        tokio::try_join!(first.commit(), second.commit()).unwrap();
        let pay = sqlx::AssertSqlSafe(format!("INSERT INTO {}paid VALUES (1)", site.db.prefix)).into_sql_str();
        let mut other = pool.acquire().await.unwrap();
        for _ in 0..50 {
            other.prepare(pay.clone()).await.unwrap();
        }
        on_store_thread(async move { store.listen(&|| ()).await }).await.unwrap();
        assert_eq!(site.paid().await, 0);
    });
}

#[test]
fn a_prefix_is_a_plain_name() {
    for prefix in ["", "1_", "Shop_", "a; DROP TABLE b", "é", &"a".repeat(33)] {
        assert!(SqlStore::builder().table_prefix(prefix).schema(Database::Sqlite).is_err(), "{prefix}");
    }
}

async fn a_newer_schema_is_refused_untouched(world: &World) {
    let db = world.db();
    db.open().await.unwrap();
    db.sql("INSERT INTO scheduled_schema VALUES (99, 98); DROP TABLE scheduled_runs").await;
    assert!(db.open().await.unwrap_err().to_string().contains("schema version 99"));
    db.sql("CREATE TABLE scheduled_runs (made_by_nobody_else INTEGER)").await;
}

async fn a_newer_schema_that_only_adds_is_used(world: &World) {
    world.db().open().await.unwrap();
    world.db().sql("ALTER TABLE scheduled_jobs ADD later INTEGER; INSERT INTO scheduled_schema VALUES (99, 1)").await;
    world.node().await.add(job("once", "after 1s")).await.unwrap();
    world.until(2).await;
    assert_eq!(world.starts("once"), [1]);
}

async fn another_programs_table_is_left_alone(world: &World) {
    world.db().sql("CREATE TABLE scheduled_jobs (id INTEGER)").await;
    assert!(world.db().open().await.unwrap_err().to_string().contains("table_prefix"));
}

async fn tables_can_be_made_by_hand(world: &World) {
    let database = world.db().kind.database();
    world.db().verbatim(SqlStore::builder().table_prefix(&world.db().prefix).schema(database).unwrap()).await;
    world.node().await.add(job("once", "after 1s")).await.unwrap();
    world.until(2).await;
    assert_eq!(world.starts("once"), [1]);
}

async fn prefixes_keep_programs_apart(world: &World) {
    let other = crate::support::Db { prefix: format!("{}b_", world.db().prefix), ..world.db().clone() };
    let other = world.builder().start_with(other.open().await.unwrap()).await.unwrap();
    for node in [&world.node().await, &other] {
        node.add(job("same", "after 1s")).await.unwrap();
    }
    world.until(2).await;
    assert_eq!(world.starts("same"), [1, 1]);
    other.shutdown().await;
}
