//! Which job gets a slot when more are due than the pool has room for.

use scheduled_runtime::{Job, JobContext, task};

use crate::crowd::crowd;
use crate::support::Kind;
use crate::world::{Log, World, job, job_doing, sleep, taking, trigger, with_and_without_a_store};

with_and_without_a_store!(
    a_backlog_holds_back_neither_a_cron_job_nor_an_urgent_one,
    a_backlog_drains_though_recurring_jobs_could_fill_the_pool,
    the_highest_priority_goes_first,
    tasks_of_equal_priority_go_by_due_time,
);

#[task]
async fn other_work(log: &Log, cx: JobContext) {
    log.start(&cx);
    sleep(1).await;
}

async fn a_backlog_holds_back_neither_a_cron_job_nor_an_urgent_one(world: &World) {
    let node = world.start(world.builder().pool_size(4)).await;
    let is_server = world.has_store() && world.db().kind != Kind::Sqlite;
    node.add_all(crowd(if is_server { 20_000 } else { 100_000 }, 2)).await.unwrap();
    node.add(job("cron", "5/10 * * * * *")).await.unwrap();
    world.until(9).await;
    node.add(job("urgent", "after 0s").priority(1)).await.unwrap();
    world.until(20).await;
    // Slots come free at each even second.
    assert_eq!((world.starts("cron"), world.starts("urgent")), (vec![6, 16], vec![10]));
}

async fn a_backlog_drains_though_recurring_jobs_could_fill_the_pool(world: &World) {
    let node = world.start(world.builder().pool_size(2)).await;
    let second = taking(&[1]);
    node.add_all((0..6).map(|n| job_doing(&format!("rate-{n}"), "fixed_rate 1s", &second))).await.unwrap();
    node.add_all((0..20).map(|n| job_doing(&format!("once-{n}"), "after 1500ms", &second))).await.unwrap();
    world.until(23).await;
    // The two kinds take turns, so each has one of the two slots.
    let runs = |kind, jobs| (0..jobs).map(|n| world.starts(&format!("{kind}-{n}")).len()).collect::<Vec<_>>();
    assert_eq!(runs("once", 20), [1; 20]);
    assert!(runs("rate", 6).iter().all(|runs| *runs >= 3), "{:?}", runs("rate", 6));
}

async fn the_highest_priority_goes_first(world: &World) {
    let node = world.start(world.builder().pool_size(1)).await;
    let second = taking(&[1]);
    let jobs = [
        job_doing("hog", "after 0s", &taking(&[10])),
        job_doing("lowest", "after 1s", &second).priority(i32::MIN),
        job_doing("low cron", "2 0 * * * *", &second).priority(-1),
        job_doing("plain", "after 3s", &second),
        job_doing("high cron", "4 0 * * * *", &second).priority(5),
        job_doing("highest", "after 5s", &second).priority(i32::MAX),
    ];
    node.add_all(jobs).await.unwrap();
    world.until(20).await;
    let starts = ["highest", "high cron", "plain", "low cron", "lowest"].map(|job| world.starts(job));
    assert_eq!(starts, [[10], [11], [12], [13], [14]]);
}

async fn tasks_of_equal_priority_go_by_due_time(world: &World) {
    let node = world.start(world.builder().pool_size(1)).await;
    node.add(job_doing("hog", "after 0s", &taking(&[10]))).await.unwrap();
    for due in [5, 2, 7, 1, 4, 6, 3] {
        let task = if [1, 2, 3, 6].contains(&due) {
            Job::task("work").payload(&taking(&[1]))
        } else {
            Job::task("other_work")
        };
        node.add(task.name(format!("due-{due}")).trigger(trigger(&format!("after {due}s")))).await.unwrap();
    }
    world.until(20).await;
    let starts: Vec<_> = (1..=7).flat_map(|due| world.starts(&format!("due-{due}"))).collect();
    assert_eq!(starts, [10, 11, 12, 13, 14, 15, 16]);
}
