//! Bringing older tables up to date.

use scheduled_sql::SqlStore;

use crate::support::{Db, Kind, on_each_database};
use crate::world::{World, job};

on_each_database!(crate::world::simulate:
    a_migration_that_was_cut_off_finishes_at_the_next_start,
    tables_can_be_upgraded_by_hand,
);

/// Makes the tables of schema 1, and returns the SQL that upgrades them.
pub(crate) async fn first_schema(db: &Db) -> String {
    let builder = SqlStore::builder().table_prefix(&db.prefix);
    let [all, upgrade] = [0, 1].map(|version| builder.upgrade_from(db.kind.database(), version).unwrap());
    db.verbatim(all.strip_suffix(&upgrade).unwrap().to_owned()).await;
    upgrade
}

async fn first_schema_with_a_job(db: &Db) -> String {
    let upgrade = first_schema(db).await;
    db.sql("INSERT INTO scheduled_jobs (name, schedule) VALUES ('old', 'after 1h')").await;
    upgrade
}

async fn assert_upgraded(db: &Db) {
    assert_eq!(db.sql("SELECT needs FROM scheduled_schema WHERE version = 2").await, [1]);
    assert_eq!(db.sql("SELECT remembered_until FROM scheduled_jobs WHERE wake_queue = ''").await, [0]);
    assert_eq!(db.sql("SELECT activity + silent_since FROM scheduled_nodes").await, [0; 0]);
    assert_eq!(db.sql("SELECT id + seen_at FROM scheduled_clock").await, [1]);
    let indexes = match db.kind {
        Kind::Sqlite => "sqlite_schema WHERE name = 'scheduled_jobs_due' AND sql",
        Kind::Postgres => "pg_indexes WHERE indexname = 'scheduled_jobs_due' AND indexdef",
        Kind::MySql => "information_schema.statistics WHERE index_name = 'scheduled_jobs_queue' AND column_name",
    };
    assert_eq!(db.sql(&format!("SELECT count(*) FROM {indexes} LIKE '%wake_queue%'")).await, [1]);
}

async fn a_migration_that_was_cut_off_finishes_at_the_next_start(world: &World) {
    // MySQL commits each statement by itself.
    let commit = if world.db().kind == Kind::MySql { ";" } else { "commit here." };
    for done in 0.. {
        let db = Db { prefix: format!("{}{done}_", world.db().prefix), ..world.db().clone() };
        let upgrade = first_schema_with_a_job(&db).await;
        let commits: Vec<_> = upgrade.trim().split_inclusive(commit).collect();
        if done > 0 {
            db.verbatim(commits[..done].concat()).await;
        }
        tokio::try_join!(db.open(), db.open()).unwrap();
        assert_upgraded(&db).await;
        if done == commits.len() {
            break;
        }
    }
}

async fn tables_can_be_upgraded_by_hand(world: &World) {
    let db = world.db();
    db.verbatim(first_schema_with_a_job(db).await).await;
    assert_upgraded(db).await;
    world.node().await.add(job("once", "after 1s")).await.unwrap();
    world.until(2).await;
    assert_eq!(world.starts("once"), [1]);
    assert!(SqlStore::builder().upgrade_from(db.kind.database(), 99).is_err());
}

mod servers {
    use sqlx::{AnyConnection, AssertSqlSafe, Connection, Executor};

    use super::{assert_upgraded, first_schema_with_a_job};
    use crate::site::Site;

    crate::support::on_each_server!(crate::site::in_real_time:
        a_login_that_may_not_migrate_is_told_the_fix,
        older_nodes_go_on_while_a_migration_waits_for_a_transaction,
    );

    async fn a_login_that_may_not_migrate_is_told_the_fix(site: &Site) {
        let upgrade = first_schema_with_a_job(&site.db).await;
        let login = site.db.login(3).await;
        let error = login.open().await.unwrap_err().to_string();
        assert!(error.contains("upgrade_from(database, 1)"), "{error}");
        let error = crate::support::Db { prefix: format!("{}b_", login.prefix), ..login.clone() }.open().await;
        assert!(error.unwrap_err().to_string().contains("schema(database)"));
        site.db.verbatim(upgrade).await;
        login.open().await.unwrap();
    }

    async fn older_nodes_go_on_while_a_migration_waits_for_a_transaction(site: &Site) {
        let db = &site.db;
        first_schema_with_a_job(db).await;
        let mut old = AnyConnection::connect(&db.url).await.unwrap();
        let mut run =
            async |sql: &str| old.execute(AssertSqlSafe(sql.replace("scheduled_", &db.prefix))).await.unwrap();
        run("BEGIN; UPDATE scheduled_jobs SET revision = 2").await;
        let others = async {
            for _ in 0..10 {
                tokio::time::sleep(std::time::Duration::from_millis(200)).await;
                db.sql("UPDATE scheduled_nodes SET heartbeat_at = 1; SELECT id FROM scheduled_jobs").await;
            }
            run("SELECT id FROM scheduled_nodes; COMMIT").await;
        };
        tokio::join!(db.open(), others).0.unwrap();
        assert_upgraded(db).await;
    }
}
