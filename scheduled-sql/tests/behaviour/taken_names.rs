//! Adding a job whose name is taken.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use scheduled_runtime::{ErrorKind, IfExists, Job, JobContext, JobError, JobState, Payload, Scheduler, Scope, task};

use crate::crowd::push_out_ended_jobs;
use crate::world::{Log, World, job, sleep, trigger, with_and_without_a_store};

with_and_without_a_store!(
    keep_remembers_a_job_however_many_follow_it,
    keep_remembers_a_job_for_a_day_after_its_end,
    unique_for_sets_how_long_a_job_is_remembered,
    only_a_job_that_keep_has_added_or_met_is_remembered,
    keep_waiting_runs_again_after_each_edit,
    keep_waiting_keeps_a_job_that_waits_for_a_retry,
    one_job_waits_behind_a_run_however_that_ends,
    replace_puts_off_a_one_shot,
    registering_a_job_again_keeps_an_operators_changes,
    registering_a_job_again_keeps_its_next_run_and_its_count,
    replace_changes_the_declared_schedule_under_an_override,
    the_paused_option_follows_the_new_job,
    a_closure_cannot_take_a_task_jobs_name,
);

mod stored {
    use super::replace_keeps_a_pause_made_by_sql;
    crate::support::on_each_database!(crate::world::simulate: replace_keeps_a_pause_made_by_sql);
}

const DAY: u64 = 86_400;

/// The edits that runs have started on.
#[derive(Default)]
struct Index(Mutex<Vec<String>>);

/// It takes ten seconds, and fails at its first attempt if the edit is "bad".
#[task]
async fn reindex(Payload(edit): Payload<String>, index: &Index, log: &Log, cx: JobContext) -> Result<(), JobError> {
    log.start(&cx);
    index.0.lock().unwrap().push(edit.clone());
    sleep(10).await;
    if edit == "bad" && cx.attempt() == 1 { Err("bad edit".into()) } else { Ok(()) }
}

fn after_edit(edit: &str, schedule: &str) -> Job {
    Job::call(reindex, &edit.to_owned()).name("reindex").trigger(trigger(schedule)).if_exists(IfExists::KeepWaiting)
}

async fn with_index(world: &World) -> (Scheduler, Arc<Index>) {
    let index = Arc::<Index>::default();
    (world.start(world.builder().shared_state(index.clone())).await, index)
}

async fn adds(node: &Scheduler, job: Job) -> bool {
    node.add(job).await.unwrap().was_added()
}

fn keep(name: &str) -> Job {
    job(name, "after 0s").if_exists(IfExists::Keep)
}

fn register(name: &str, schedule: &str) -> Job {
    job(name, schedule).if_exists(IfExists::Replace)
}

async fn keep_remembers_a_job_however_many_follow_it(world: &World) {
    let node = world.node().await;
    node.add(keep("charge-7")).await.unwrap();
    world.until(1).await;
    let node = push_out_ended_jobs(world, node).await;
    node.add(keep("charge-7")).await.unwrap();
    sleep(1).await;
    assert_eq!(world.starts("charge-7"), [0]);
}

async fn keep_remembers_a_job_for_a_day_after_its_end(world: &World) {
    let mut node = world.start(world.builder().history(0)).await;
    assert!(adds(&node, job("charge-7", "after 100s").if_exists(IfExists::Keep)).await);
    for (second, is_added) in [(50, false), (101, false), (DAY + 99, false), (DAY + 101, true), (DAY + 102, false)] {
        world.until(second).await;
        node = world.restart_with(node, world.builder().history(0)).await;
        assert_eq!(adds(&node, keep("charge-7")).await, is_added, "at {second}");
    }
    assert_eq!(world.starts("charge-7"), [100, 86_501]);
}

async fn unique_for_sets_how_long_a_job_is_remembered(world: &World) {
    let node = world.node().await;
    let unique = |name, seconds| job(name, "after 0s").unique_for(Duration::from_secs(seconds));
    for second in [0, 59, 61, 6 * DAY, 8 * DAY] {
        world.until(second).await;
        node.add_all([unique("minute", 60), unique("week", 7 * DAY)]).await.unwrap();
    }
    sleep(1).await;
    assert_eq!(world.starts("minute"), [0, 61, 6 * 86_400, 8 * 86_400]);
    assert_eq!(world.starts("week"), [0, 8 * 86_400]);
}

async fn only_a_job_that_keep_has_added_or_met_is_remembered(world: &World) {
    let node = world.start(world.builder().history(0)).await;
    node.add_all([job("met", "after 5s"), job("unmet", "after 5s")]).await.unwrap();
    assert!(!adds(&node, keep("met")).await);
    world.until(10).await;
    assert_eq!([adds(&node, keep("met")).await, adds(&node, keep("unmet")).await], [false, true]);
    assert!(adds(&node, job("met", "after 5s")).await, "the name is taken for Keep alone");
    world.until(20).await;
    assert_eq!([world.starts("met"), world.starts("unmet")], [[5, 15], [5, 10]]);
}

async fn keep_waiting_runs_again_after_each_edit(world: &World) {
    let (node, index) = with_index(world).await;
    for (second, edit, is_added) in [(0, "a", true), (3, "b", false), (20, "c", true), (40, "d", true)] {
        world.until(second).await;
        assert_eq!(adds(&node, after_edit(edit, "after 5s")).await, is_added, "{edit}");
    }
    world.until(60).await;
    assert_eq!(world.starts("reindex"), [5, 25, 45]);
    assert_eq!(*index.0.lock().unwrap(), ["a", "c", "d"]);
}

async fn keep_waiting_keeps_a_job_that_waits_for_a_retry(world: &World) {
    let (node, index) = with_index(world).await;
    node.add(after_edit("bad", "after 0s").backoff(Duration::from_secs(5)).retries(1)).await.unwrap();
    world.until(12).await;
    assert!(!adds(&node, after_edit("dropped", "after 0s")).await);
    world.until(60).await;
    assert_eq!(world.starts("reindex"), [0, 15]);
    assert_eq!(*index.0.lock().unwrap(), ["bad", "bad"]);
}

async fn one_job_waits_behind_a_run_however_that_ends(world: &World) {
    let (node, index) = with_index(world).await;
    for (start, first) in [(0, "good"), (100, "bad"), (200, "cancelled")] {
        world.until(start).await;
        node.add(after_edit(first, "after 0s").retries(0)).await.unwrap();
        world.until(start + 2).await;
        assert!(adds(&node, after_edit("next", "after 0s")).await);
        world.until(start + 4).await;
        assert!(!adds(&node, after_edit("dropped", "after 0s")).await);
    }
    node.cancel_runs("reindex").await.unwrap();
    world.until(300).await;
    assert_eq!(*index.0.lock().unwrap(), ["good", "next", "bad", "next", "cancelled", "next"]);
    assert_eq!(world.starts("reindex"), [0, 10, 100, 110, 200, 204]);
}

async fn replace_puts_off_a_one_shot(world: &World) {
    let (node, index) = with_index(world).await;
    for (second, edit) in [(0, "a"), (20, "b"), (40, "c")] {
        world.until(second).await;
        assert!(adds(&node, after_edit(edit, "after 30s").if_exists(IfExists::Replace)).await);
    }
    world.until(100).await;
    assert_eq!(world.starts("reindex"), [70]);
    assert_eq!(*index.0.lock().unwrap(), ["c"]);
}

async fn registering_a_job_again_keeps_an_operators_changes(world: &World) {
    let jobs = || ["paused", "moved"].map(|name| register(name, "*/10 * * * * *"));
    let node = world.node().await;
    node.add_all(jobs()).await.unwrap();
    node.pause("paused").await.unwrap();
    node.reschedule("moved", trigger("25 * * * * *")).await.unwrap();
    world.until(5).await;
    let node = world.restart(node).await;
    node.add_all(jobs()).await.unwrap();
    world.until(59).await;
    assert_eq!((world.starts("paused"), world.starts("moved")), (vec![], vec![25]));
    assert!(node.status("paused").await.unwrap().is_paused() && node.status("moved").await.unwrap().is_overridden());
}

async fn registering_a_job_again_keeps_its_next_run_and_its_count(world: &World) {
    let mut node = world.node().await;
    for second in (0..500).step_by(40) {
        world.until(second).await;
        node = world.restart(node).await;
        node.add(register("slow", "fixed_rate 100s").initial_delay(Duration::from_secs(50)).repeat(2)).await.unwrap();
    }
    assert_eq!(world.starts("slow"), [50, 150]);
    assert_eq!(node.status("slow").await.unwrap().state(), JobState::Finished);

    node.add(register("slow", "0 * * * * *").repeat(1)).await.unwrap();
    world.until(700).await;
    assert_eq!(world.starts("slow"), [50, 150, 540], "other triggers start a new count");
}

async fn replace_changes_the_declared_schedule_under_an_override(world: &World) {
    let node = world.node().await;
    node.add(register("tick", "@hourly")).await.unwrap();
    node.reschedule("tick", trigger("*/10 * * * * *")).await.unwrap();
    node.add(register("tick", "0 * * * * *")).await.unwrap();
    assert_eq!(node.status("tick").await.unwrap().declared_schedule().as_deref(), Some("every minute"));
    world.until(25).await;
    node.reset("tick").await.unwrap();
    world.until(65).await;
    assert_eq!(world.starts("tick"), [10, 20, 60]);
}

async fn the_paused_option_follows_the_new_job(world: &World) {
    let node = world.node().await;
    for schedule in ["@daily", "after 1h"] {
        let is_paused_after = async |option| {
            node.add(register(schedule, schedule).paused(option)).await.unwrap().status().await.unwrap().is_paused()
        };
        for option in [true, false, true, false] {
            assert_eq!(is_paused_after(option).await, option, "{schedule}");
        }
        node.pause(schedule).await.unwrap();
        for option in [false, true, false] {
            assert!(is_paused_after(option).await, "{schedule}: a call made this pause");
        }
    }
}

async fn replace_keeps_a_pause_made_by_sql(world: &World) {
    let node = world.node().await;
    node.add(register("tick", "*/10 * * * * *")).await.unwrap();
    node.shutdown().await;
    world.db().sql("UPDATE scheduled_jobs SET paused = TRUE, wake_at = 0, wake_pool = ''").await;
    // In standby the node has not read the edit before the `add` does.
    let node = world.start(world.builder().standby(true)).await;
    node.add(register("tick", "*/10 * * * * *")).await.unwrap();
    node.activate();
    world.until(30).await;
    assert_eq!((world.starts("tick"), node.status("tick").await.unwrap().is_paused()), (vec![], true));
}

async fn a_closure_cannot_take_a_task_jobs_name(world: &World) {
    let node = world.node().await;
    node.add(job("report", "after 10s")).await.unwrap();
    let node = world.restart(node).await;
    let closure = Job::blocking(|_| Ok(())).name("report").trigger(trigger("@daily"));
    for local in [closure, job("report", "@daily").scope(Scope::Node)] {
        assert_eq!(node.add(local).await.unwrap_err().kind(), ErrorKind::NameTaken);
    }
    node.pause("report").await.unwrap();
    world.until(20).await;
    assert!(world.starts("report").is_empty(), "calls reach the task job");
}

macro_rules! keep_waiting_in_a_transaction {
    ($feature:literal, $test:ident, $database:ty, $kind:ident $(, $ignore:meta)?) => {
        #[cfg(feature = $feature)]
        #[test]
        $(#[$ignore])?
        fn $test() {
            use scheduled_sql::SchedulerExt;

            crate::site::in_real_time(crate::support::Kind::$kind, async |site| {
                let node = site.builder().standby(true).start_with(site.db.open().await.unwrap()).await.unwrap();
                let reindex = || job("reindex", "after 0s").if_exists(IfExists::KeepWaiting);
                node.add(reindex()).await.unwrap();
                let pool = sqlx::Pool::<$database>::connect(&site.db.url).await.unwrap();
                let mut tx = pool.begin().await.unwrap();
                assert!(!node.add_in(&mut tx, reindex()).await.unwrap().was_added());
                node.activate();
                tokio::time::sleep(Duration::from_millis(700)).await;
                assert!(site.log.of("reindex").is_empty(), "it would not see what the transaction wrote");
                tx.commit().await.unwrap();
                crate::site::finished(&node, "reindex").await;
                assert_eq!(site.log.of("reindex").len(), 1);
                node.shutdown().await;
            });
        }
    };
}

mod a_job_that_add_in_keeps_waits_for_the_transaction {
    use super::{Duration, IfExists, job};

    keep_waiting_in_a_transaction!("sqlite", sqlite, sqlx::Sqlite, Sqlite);
    keep_waiting_in_a_transaction!(
        "postgres",
        postgres,
        sqlx::Postgres,
        Postgres,
        ignore = "needs PostgreSQL: run it through .ci/databases"
    );
    keep_waiting_in_a_transaction!(
        "mysql",
        mysql,
        sqlx::MySql,
        MySql,
        ignore = "needs MariaDB or MySQL: run it through .ci/databases"
    );
}
