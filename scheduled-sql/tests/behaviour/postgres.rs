//! PostgreSQL's schemas.

#![cfg(feature = "postgres")]

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use scheduled_runtime::store::{JobRow, Store, Timeouts};
use scheduled_sql::{Database, SchedulerExt, SqlStore};
use sqlx::{AssertSqlSafe, PgPool};

use crate::site::{finished, in_real_time};
use crate::support::{Db, Kind};
use crate::world::job;

/// The database with a new schema of this name in front of `public`.
async fn with_path(db: &Db, schema: &str) -> Db {
    db.sql(&format!("CREATE SCHEMA scheduled_{schema}")).await;
    Db { url: format!("{}?options=-csearch_path%3D{}{schema},public", db.url, db.prefix), ..db.clone() }
}

async fn jobs_in(db: &Db, schema: &str) -> i64 {
    db.sql(&format!("SELECT count(*) FROM {schema}.scheduled_jobs")).await[0]
}

#[test]
#[ignore = "needs PostgreSQL: run it through .ci/databases"]
fn programs_with_their_own_schemas_share_nothing() {
    in_real_time(Kind::Postgres, async |site| {
        let (db, odd) = (&site.db, format!("{}Odd \"name\"", site.db.prefix));
        let on_path = with_path(db, "a").await.open().await.unwrap();
        let public = db.open().await.unwrap();
        let named = SqlStore::builder().table_prefix(&db.prefix).table_schema(odd).connect(&db.url).await.unwrap();
        for store in [on_path, public, named] {
            let node = site.builder().start_with(store).await.unwrap();
            node.add(job("same", "after 0s")).await.unwrap();
            finished(&node, "same").await;
            node.shutdown().await;
        }
        for schema in ["scheduled_a", "public", r#""scheduled_Odd ""name""""#] {
            assert_eq!(jobs_in(db, schema).await, 1);
        }
    });
}

#[test]
#[ignore = "needs PostgreSQL: run it through .ci/databases"]
fn tables_that_the_search_path_finds_are_kept_whatever_it_finds_later() {
    in_real_time(Kind::Postgres, async |site| {
        let db = &site.db;
        db.open().await.unwrap();
        let on_path = with_path(db, "a").await;
        let node = site.builder().start_with(on_path.open().await.unwrap()).await.unwrap();
        let by_hand = SqlStore::builder().table_prefix(&db.prefix).table_schema(format!("{}a", db.prefix));
        db.verbatim(by_hand.schema(Database::Postgres).unwrap()).await;

        node.add(job("plain", "after 1h")).await.unwrap();
        let mut tx = PgPool::connect(&on_path.url).await.unwrap().begin().await.unwrap();
        node.add_in(&mut tx, job("joined", "after 1h")).await.unwrap();
        tx.commit().await.unwrap();
        assert_eq!((jobs_in(db, "public").await, jobs_in(db, "scheduled_a").await), (2, 0));
        node.shutdown().await;
    });
}

#[test]
#[ignore = "needs PostgreSQL: run it through .ci/databases"]
fn a_schema_has_its_own_channel_and_migration_lock() {
    in_real_time(Kind::Postgres, async |site| {
        let db = &site.db;
        let mut migrating = PgPool::connect(&db.url).await.unwrap().begin().await.unwrap();
        let lock = format!("SELECT pg_advisory_xact_lock(hashtext('{}schema'))", db.prefix);
        sqlx::raw_sql(AssertSqlSafe(lock)).execute(&mut *migrating).await.unwrap();
        let other = with_path(db, "a").await.open().await.unwrap();
        migrating.commit().await.unwrap();
        let public = db.open().await.unwrap();

        let heard = [AtomicUsize::new(0), AtomicUsize::new(0)];
        let notify_until_heard = async |store: &SqlStore, heard: &AtomicUsize| {
            crate::world::eventually(async || {
                let mut transaction = store.begin(Timeouts::of(Duration::from_mins(1))).await.unwrap();
                transaction.notify().await.unwrap();
                transaction.commit().await.unwrap();
                heard.load(SeqCst) >= 5
            })
            .await;
        };
        let hear = heard.each_ref().map(|heard| move || _ = heard.fetch_add(1, SeqCst));
        tokio::select! {
            ended = async { tokio::try_join!(public.listen(&hear[0]), other.listen(&hear[1])) } => panic!("{ended:?}"),
            () = async {
                notify_until_heard(&public, &heard[0]).await;
                assert_eq!(heard[1].load(SeqCst), 0);
                notify_until_heard(&other, &heard[1]).await;
                // A lone job is announced by the statement that inserts it.
                let before = heard[1].load(SeqCst);
                let mut added = 0;
                crate::world::eventually(async || {
                    added += 1;
                    assert!(other.insert(&JobRow { name: added.to_string(), ..JobRow::default() }, true).await.unwrap());
                    heard[1].load(SeqCst) >= before + 10
                })
                .await;
            } => {}
        }
    });
}

#[test]
fn a_schema_is_a_name_that_postgres_can_hold() {
    for schema in ["", "a\0b", &"a".repeat(64)] {
        assert!(SqlStore::builder().table_schema(schema).schema(Database::Postgres).is_err(), "{schema}");
    }
    let error = SqlStore::builder().table_schema("jobs").schema(Database::MySql).unwrap_err();
    assert!(error.to_string().contains("table_prefix"));
}
