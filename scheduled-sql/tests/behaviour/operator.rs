//! The statements that docs/storage.md gives to operators, and rows that were edited badly.

use scheduled_runtime::store::{Prune, Store, on_store_thread};
use scheduled_runtime::{ErrorKind, FailureKind, JobQuery, JobState};

use crate::support::on_each_database;
use crate::world::{START, World, eventually, job, job_doing, taking, trigger};

on_each_database!(crate::world::simulate:
    the_documented_statements_work,
    an_edit_is_seen_though_no_node_has_the_jobs_pool,
    the_search_for_wakes_stays_in_its_span,
    an_edit_during_a_run_is_not_lost,
    a_bad_row_shows_its_error_and_the_others_run,
    history_is_pruned_by_age_and_count,
);

/// Runs SQL, and waits until a node has seen it.
async fn edit(world: &World, sql: &str) {
    world.db().sql(sql).await;
    eventually(async || world.db().sql("SELECT count(*) FROM scheduled_jobs WHERE wake_at = 0").await == [0]).await;
}

fn documented(comment: &str) -> &'static str {
    let page = include_str!("../../../docs/storage.md");
    let statement = page.split_once(&format!("-- {comment}\n")).expect("the page has the statement").1;
    statement.split_once(';').unwrap().0
}

#[scheduled_runtime::task]
async fn cancel_order(
    scheduled_runtime::Payload(id): scheduled_runtime::Payload<u64>,
    log: &crate::world::Log,
    cx: scheduled_runtime::JobContext,
) {
    assert_eq!(id, 42);
    log.start(&cx);
}

async fn the_documented_statements_work(world: &World) {
    let node = world.node().await;
    node.add(job("invoices", "@yearly")).await.unwrap();
    edit(world, documented("Create a task job")).await;
    edit(world, documented("Pause a job")).await;
    assert_eq!(world.db().sql("SELECT count(*) FROM scheduled_jobs WHERE status = 'paused'").await, [1]);
    edit(world, documented("Change its schedule")).await;
    edit(world, documented("Resume it")).await;
    world.until(3600).await;
    assert_eq!((world.starts("invoices"), world.starts("order-42")), (vec![3600], vec![1800]));
    edit(world, documented("Return to the declared schedule")).await;
    assert_eq!(node.status("invoices").await.unwrap().declared_schedule(), None);
}

async fn an_edit_is_seen_though_no_node_has_the_jobs_pool(world: &World) {
    let node = world.node().await;
    node.add(job("invoices", "@yearly")).await.unwrap();
    edit(world, r#"UPDATE scheduled_jobs SET options = '{"pool": "typo"}', wake_at = 0, wake_pool = ''"#).await;
    for statement in ["Change its schedule", "Return to the declared schedule", "Pause a job", "Resume it"] {
        edit(world, documented(statement)).await;
    }
    edit(world, &documented("Change its schedule").replace("SET", "SET options = NULL,")).await;
    world.until(3600).await;
    assert_eq!(world.starts("invoices"), [3600]);
}

async fn the_search_for_wakes_stays_in_its_span(world: &World) {
    world.node().await.add(job("soon", "after 10s")).await.unwrap();
    let (store, due) = (world.db().open().await.unwrap(), START.as_microsecond() + 10_000_000);
    let wakes = on_store_thread(async move {
        let search = async |span| store.next_wakes(span).await.unwrap().pop().map(|(_, at)| at);
        [search(0..due).await, search(due..due + 1).await, search(due + 1..i64::MAX).await]
    });
    assert_eq!(wakes.await, [None, Some(due), None]);
}

async fn an_edit_during_a_run_is_not_lost(world: &World) {
    let node = world.node().await;
    node.add_all(["a", "b"].map(|name| job_doing(name, "fixed_rate 1h", &taking(&[5])))).await.unwrap();
    world.until(1).await;
    world
        .db()
        .sql("UPDATE scheduled_jobs SET schedule_override = 'fixed_rate 10s', wake_at = 0, wake_pool = '' WHERE name = 'a'")
        .await;
    world.db().sql("UPDATE scheduled_jobs SET paused = TRUE WHERE name = 'b'").await;
    world.until(12).await;
    assert_eq!(world.starts("a"), [0, 10]);
    node.remove("a").await.unwrap();
    world.until(3700).await;
    assert_eq!(world.starts("b"), [0], "a pause holds even if it was not announced");
}

async fn a_bad_row_shows_its_error_and_the_others_run(world: &World) {
    let node = world.node().await;
    let faults = [("schedule", "0 61 * * *"), ("options", "{\"retrys\": 1}"), ("zone", "Mars/Base"), ("state", "[1")];
    let names = faults.map(|(column, _)| column).into_iter().chain(["payload", "good"]);
    node.add_all(names.map(|name| job(name, "*/10 * * * * *"))).await.unwrap();
    for (column, text) in faults.into_iter().chain([("payload", "nonsense")]) {
        world.db().sql(&format!("UPDATE scheduled_jobs SET {column} = '{text}' WHERE name = '{column}'")).await;
    }
    world.until(20).await;
    assert_eq!(world.starts("good"), [10, 20]);
    for (name, _) in faults {
        let status = node.status(name).await.unwrap();
        assert!(status.problem().is_some_and(|problem| problem.contains(name)), "{status:?}");
        assert_eq!(node.run_now(name).await.unwrap_err().kind(), ErrorKind::Refused);
    }
    assert!(matches!(&world.log.failures()[0], (FailureKind::Error, error) if error.contains("payload")));
    assert_eq!(node.jobs(JobQuery::new().failing(true)).await.unwrap().total(), 5);
    assert_eq!(world.db().sql("SELECT count(*) FROM scheduled_jobs WHERE failing").await, [5]);

    node.reschedule("schedule", trigger("*/10 * * * * *")).await.unwrap();
    edit(world, "UPDATE scheduled_jobs SET state = NULL, wake_at = 0, wake_pool = '' WHERE name = 'state'").await;
    node.remove("zone").await.unwrap();
    assert!(!node.status("state").await.unwrap().is_failing());
    world.until(30).await;
    assert_eq!((world.starts("schedule"), world.starts("state")), (vec![20, 30], vec![30]));
    assert_eq!(node.status("state").await.unwrap().state(), JobState::Scheduled);
}

async fn history_is_pruned_by_age_and_count(world: &World) {
    let node = world.node().await;
    node.add_all((1..=5).map(|n| job(&format!("once-{n}"), &format!("after {n}0s")))).await.unwrap();
    node.add(job("tick", "fixed_rate 10s")).await.unwrap();
    world.until(55).await;
    let store = world.db().open().await.unwrap();
    let prune = async |retention| {
        let store = store.clone();
        on_store_thread(async move { store.prune(retention).await }).await.unwrap();
        let count = async |table| world.db().sql(&format!("SELECT count(*) FROM scheduled_{table}")).await[0];
        (count("jobs").await, count("runs").await)
    };
    let second = |second: i64| START.as_microsecond() + second * 1_000_000;
    assert_eq!(prune(Prune::EndedJobs { before: second(15), keep: 9 }).await, (5, 10));
    assert_eq!(prune(Prune::EndedJobs { before: 0, keep: 2 }).await, (3, 8));
    assert_eq!(prune(Prune::Runs { before: second(35), after_job: 0 }).await, (3, 4));
    world.db().sql("UPDATE scheduled_jobs SET format = 3 WHERE name = 'once-5'").await;
    assert_eq!(prune(Prune::EndedJobs { before: 0, keep: 0 }).await, (2, 3), "a newer format is left alone");
}

/// It takes a round of real time, which is the same for each database.
#[cfg(feature = "sqlite")]
#[test]
fn a_node_prunes_by_itself() {
    crate::world::simulate(crate::support::Kind::Sqlite, async |world| {
        let node = world.start(world.builder().history_age(std::time::Duration::from_mins(1))).await;
        node.add_all([job("old", "after 1s"), job("recent", "after 90s")]).await.unwrap();
        world.until(100).await;
        eventually(async || node.status("old").await.is_err()).await;
        assert_eq!(node.status("recent").await.unwrap().state(), JobState::Finished);
    });
}
