//! What a program gets when it sets nothing.

use std::collections::BTreeSet;
use std::time::Duration;

use scheduled_runtime::{Job, JobState, Scheduler};

use crate::world::{World, failing, job_doing, simulate, taking, trigger, with_and_without_a_store};

with_and_without_a_store!(
    a_task_that_fails_once_is_retried,
    a_tasks_one_shot_is_retried_for_about_two_hours,
    other_jobs_are_not_retried,
    stored_retries_are_spread_over_a_tenth_of_their_wait,
    the_grace_period_is_25_seconds,
);

/// A task's job with no option set, whose first attempts fail.
fn bare(name: &str, schedule: &str, failing_attempts: u32) -> Job {
    Job::task("work").payload(&failing(failing_attempts)).name(name).trigger(trigger(schedule))
}

async fn a_task_that_fails_once_is_retried(world: &World) {
    let node = world.node().await;
    node.add(bare("query", "after 0s", 1)).await.unwrap();
    world.until(10).await;
    let status = node.status("query").await.unwrap();
    assert_eq!((world.starts("query"), status.state(), status.is_failing()), (vec![0, 1], JobState::Finished, false));
}

async fn a_tasks_one_shot_is_retried_for_about_two_hours(world: &World) {
    let node = world.node().await;
    node.add(bare("doomed", "after 0s", u32::MAX)).await.unwrap();
    world.until(86_400).await;
    let starts = world.starts("doomed");
    assert_eq!((starts.len(), node.status("doomed").await.unwrap().state()), (21, JobState::Failed));
    // The waits double from 1 s to 512 s, and ten of 600 s follow.
    assert!((7023..=7726).contains(&starts[20]), "{starts:?}");
}

async fn other_jobs_are_not_retried(world: &World) {
    let node = world.node().await;
    let jobs = [
        bare("recurring", "10 0 0 * * *", 1),
        bare("at most once", "after 10s", 1).recover(false),
        // A store must keep this option, though 0 is what most jobs have without it.
        bare("told not to", "after 10s", 1).retries(0),
    ];
    node.add_all(jobs).await.unwrap();
    let node = world.restart(node).await;
    node.add(Job::blocking(|_| Err("broken".into())).name("closure").trigger(trigger("after 10s"))).await.unwrap();
    world.until(100).await;
    for name in ["recurring", "at most once", "told not to", "closure"] {
        let status = node.status(name).await.unwrap();
        assert_eq!((status.failures(), status.active_runs()), (1, 0), "{name}");
    }
}

async fn stored_retries_are_spread_over_a_tenth_of_their_wait(world: &World) {
    let names: Vec<_> = (0..30).map(|n| format!("job-{n}")).collect();
    let jobs = names.iter().map(|name| bare(name, "after 0s", 1).retries(1).option("backoff", "fixed 1000s"));
    world.node().await.add_all(jobs).await.unwrap();
    world.until(2000).await;
    let retries: BTreeSet<_> = names.iter().map(|name| world.starts(name)[1]).collect();
    if world.has_store() {
        assert!(retries.len() > 5 && retries.iter().all(|at| (1000..=1100).contains(at)), "{retries:?}");
    } else {
        assert_eq!(retries, [1000].into());
    }
}

async fn the_grace_period_is_25_seconds(world: &World) {
    let builder = Scheduler::builder().without_annotated_jobs().clock(world.clock.clone());
    let node = world.start(builder.shared_state(world.log.clone())).await;
    node.add_all([("ends", 25), ("cut off", 27)].map(|(name, takes)| job_doing(name, "after 0s", &taking(&[takes]))))
        .await
        .unwrap();
    tokio::time::sleep(Duration::from_secs(1)).await;
    let report = node.shutdown().await;
    let cut_off: Vec<_> = report.cut_off().iter().map(scheduled_runtime::CutOffRun::job).collect();
    assert_eq!((cut_off, report.duration().as_secs()), (vec!["cut off"], 25));
}

#[test]
fn the_environment_beats_properties() {
    simulate(None, async |world| {
        let node =
            world.start(world.builder().properties(|key| key.starts_with(['P', 'o']).then(|| "file".to_owned()))).await;
        assert_eq!(node.resolve_placeholders("${PATH}").unwrap(), std::env::var("PATH").unwrap());
        assert_eq!(node.resolve_placeholders("${only.in.the.file}").unwrap(), "file");
    });
}
