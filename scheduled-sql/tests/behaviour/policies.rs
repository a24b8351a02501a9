//! Triggers and policies mean the same in memory and in each store.

use std::time::Duration;

use scheduled_runtime::{FailureKind, Job, JobContext, JobError, JobState, Overlap, RunResult, task};

use crate::world::{Log, Work, World, failing, job, job_doing, taking, trigger, with_and_without_a_store};

with_and_without_a_store!(
    triggers_fire_on_time,
    overlap_follows_its_policy,
    failures_are_retried_with_backoff,
    a_timeout_fails_the_attempt,
    a_full_pool_makes_runs_wait,
    history_is_bounded,
    a_job_keeps_a_value_from_runs_that_succeed,
    a_job_can_end_itself,
    a_handler_can_pause_the_job_before_its_retry,
    any_text_survives_in_an_error,
);

async fn triggers_fire_on_time(world: &World) {
    let node = world.node().await;
    let jobs = [
        job("cron", "*/20 * * * * *"),
        job("rate", "fixed_rate 25s").repeat(2),
        job_doing("delay", "fixed_delay 20s", &taking(&[5])),
        job("once", "after 7s"),
        job("both", "*/30 * * * * *").trigger(trigger("*/20 * * * * *")),
        job("tokyo", "30 0 9 * * *").zone("Asia/Tokyo"),
    ];
    node.add_all(jobs).await.unwrap();
    world.until(60).await;
    assert_eq!(world.starts("cron"), [20, 40, 60]);
    assert_eq!(world.starts("rate"), [0, 25]);
    assert_eq!(world.starts("delay"), [0, 25, 50]);
    assert_eq!(world.starts("once"), [7]);
    assert_eq!(world.starts("both"), [20, 30, 40, 60]);
    assert_eq!(world.starts("tokyo"), [30]);
    assert_eq!(node.status("once").await.unwrap().state(), JobState::Finished);
}

async fn overlap_follows_its_policy(world: &World) {
    let node = world.node().await;
    let policies: [(_, &[i64]); 4] = [
        (Overlap::Skip, &[0, 40, 50]),
        (Overlap::Queue, &[0, 35, 40, 50]),
        (Overlap::Allow, &[0, 10, 20, 30, 40, 50]),
        (Overlap::Replace, &[0, 10, 20, 30, 40, 50]),
    ];
    let slow = |(overlap, _): (Overlap, _)| {
        job_doing(&overlap.to_string(), "fixed_rate 10s", &taking(&[35, 0])).overlap(overlap)
    };
    node.add_all(policies.map(slow)).await.unwrap();
    world.until(55).await;
    for (overlap, starts) in policies {
        assert_eq!(world.starts(&overlap.to_string()), starts, "{overlap}");
    }
    assert_eq!(node.status("skip").await.unwrap().skipped(), 3);
    let replaced = node.status("replace").await.unwrap();
    assert_eq!(replaced.recent_runs().last().unwrap().result(), RunResult::Cancelled);
}

async fn failures_are_retried_with_backoff(world: &World) {
    let node = world.node().await;
    node.add(job_doing("flaky", "after 1s", &failing(2)).retries(3).backoff(Duration::from_secs(4))).await.unwrap();
    world.until(2).await;
    let status = node.status("flaky").await.unwrap();
    assert_eq!((status.state(), status.is_failing(), status.last_error()), (JobState::Retrying, true, Some("broken")));

    world.until(60).await;
    let attempts = world.log.of("flaky");
    assert_eq!(attempts.iter().map(|start| (start.at, start.attempt)).collect::<Vec<_>>(), [(1, 1), (5, 2), (13, 3)]);
    assert!(attempts.iter().all(|start| start.run_id == attempts[0].run_id));
    let status = node.status("flaky").await.unwrap();
    assert_eq!((status.runs(), status.failures(), status.is_failing()), (1, 2, false));
    assert_eq!(status.recent_runs()[0].run_id().to_string(), attempts[0].run_id);
}

async fn a_timeout_fails_the_attempt(world: &World) {
    let node = world.node().await;
    node.add(job_doing("slow", "after 1s", &taking(&[100])).timeout(Duration::from_secs(3)).retries(0)).await.unwrap();
    world.until(10).await;
    let status = node.status("slow").await.unwrap();
    let run = &status.recent_runs()[0];
    assert_eq!((run.result(), run.duration().as_secs()), (RunResult::Failed(FailureKind::Timeout), 3));
    assert_eq!(world.log.failures().len(), 1);
}

async fn a_full_pool_makes_runs_wait(world: &World) {
    let node = world.start(world.builder().pool("narrow", 2)).await;
    let names = ["a", "b", "c", "d", "e"];
    node.add_all(names.map(|name| job_doing(name, "after 1s", &taking(&[10])).pool("narrow"))).await.unwrap();
    node.add(job("elsewhere", "after 2s")).await.unwrap();
    world.until(40).await;
    let mut starts: Vec<i64> = names.iter().flat_map(|name| world.starts(name)).collect();
    starts.sort_unstable();
    assert_eq!((starts, world.starts("elsewhere")), (vec![1, 1, 11, 11, 21], vec![2]));
}

async fn history_is_bounded(world: &World) {
    let node = world.start(world.builder().history(3)).await;
    node.add(job("tick", "fixed_rate 10s")).await.unwrap();
    world.until(70).await;
    let status = node.status("tick").await.unwrap();
    let times = status.recent_runs().iter().map(|run| run.scheduled_at().duration_since(crate::world::START).as_secs());
    assert_eq!((status.runs(), times.collect::<Vec<_>>()), (8, vec![70, 60, 50]));
}

#[task]
fn count(log: &Log, cx: &JobContext) -> Result<(), JobError> {
    let count = cx.kept::<u32>()?.unwrap_or(0) + 1;
    cx.keep(&count)?;
    assert!(cx.keep(&"x".repeat(70_000)).is_err());
    if log.start(cx) % 2 == 1 { Err(format!("at {count}").into()) } else { Ok(()) }
}

async fn a_job_keeps_a_value_from_runs_that_succeed(world: &World) {
    world.node().await.add(Job::task("count").name("count").trigger(trigger("fixed_rate 10s"))).await.unwrap();
    world.until(50).await;
    let errors: Vec<String> = world.log.failures().into_iter().map(|(_, error)| error).collect();
    assert_eq!(errors, ["at 2", "at 3", "at 4"]);
}

#[task]
async fn twice(log: &Log, cx: JobContext) {
    if log.start(&cx) == 1 {
        cx.end_schedule();
    }
}

async fn a_job_can_end_itself(world: &World) {
    let node = world.node().await;
    node.add(Job::task("twice").name("twice").trigger(trigger("fixed_rate 10s"))).await.unwrap();
    world.until(50).await;
    assert_eq!(world.starts("twice"), [0, 10]);
    assert_eq!(node.status("twice").await.unwrap().state(), JobState::Finished);
}

async fn a_handler_can_pause_the_job_before_its_retry(world: &World) {
    let node = world.start(world.builder().error_handler(scheduled_runtime::Failure::pause_job)).await;
    node.add(job_doing("flaky", "fixed_rate 10s", &failing(9)).retries(5).backoff(Duration::from_nanos(1)))
        .await
        .unwrap();
    world.until(50).await;
    assert_eq!(world.starts("flaky"), [0]);
    assert!(node.status("flaky").await.unwrap().is_paused());
}

async fn any_text_survives_in_an_error(world: &World) {
    let node = world.node().await;
    let text = " '; DROP TABLE x; -- \\ \"{prefix}\" $1 ? 🦀\n";
    node.add(job_doing("odd", "after 1s", &Work { error: format!("{text}\0"), ..failing(1) }).retries(0))
        .await
        .unwrap();
    world.until(2).await;
    let status = node.status("odd").await.unwrap();
    assert!(status.last_error().unwrap().contains(text), "{status:?}");
    assert_eq!(status.recent_runs()[0].error(), status.last_error());
}
