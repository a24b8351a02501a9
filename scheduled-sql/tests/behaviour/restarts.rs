//! What a store remembers while no node runs.

use std::time::Duration;

use scheduled_runtime::{ErrorKind, FailureKind, Job, Misfire, RunResult, Scope};

use crate::support::on_each_database;
use crate::world::{World, eventually, failing, job, job_doing, taking, trigger};

on_each_database!(crate::world::simulate:
    downtime_follows_the_misfire_policy,
    downtime_after_a_crash_or_during_a_backoff_is_no_overlap,
    frequent_restarts_do_not_put_a_job_off,
    a_retry_and_a_kept_value_outlive_their_node,
    a_run_that_shutdown_cuts_off_runs_again,
    the_first_nodes_zone_stays,
    code_is_never_stored,
    without_history_a_job_that_has_ended_leaves_nothing,
);

async fn downtime_follows_the_misfire_policy(world: &World) {
    let node = world.node().await;
    let policies = [Misfire::Once, Misfire::Skip, Misfire::All];
    node.add_all(policies.map(|policy| job(&policy.to_string(), "0 */5 * * * *").misfire(policy))).await.unwrap();
    node.shutdown().await;
    world.until(1000).await;
    let node = world.node().await;
    world.until(1200).await;
    assert_eq!(world.occurrences("once"), [900, 1200]);
    assert_eq!(world.occurrences("skip"), [1200]);
    assert_eq!(world.occurrences("all"), [300, 600, 900, 1200]);
    assert_eq!(node.status("skip").await.unwrap().missed(), 3);
}

async fn frequent_restarts_do_not_put_a_job_off(world: &World) {
    let mut node = world.node().await;
    node.add(job("slow", "fixed_rate 100s").initial_delay(Duration::from_secs(50)).repeat(2)).await.unwrap();
    for second in (40..300).step_by(40) {
        world.until(second).await;
        node.shutdown().await;
        node = world.node().await;
    }
    assert_eq!(world.starts("slow"), [50, 150]);
}

async fn a_retry_and_a_kept_value_outlive_their_node(world: &World) {
    let node = world.node().await;
    node.add(job_doing("flaky", "after 1s", &failing(1)).retries(1).backoff(Duration::from_secs(30))).await.unwrap();
    node.add(Job::task("count").name("count").trigger(trigger("fixed_rate 40s"))).await.unwrap();
    world.until(5).await;
    assert!(node.shutdown().await.is_clean());
    world.node().await;
    world.until(40).await;
    let [first, second] = &world.log.of("flaky")[..] else { panic!("{:?}", world.log.of("flaky")) };
    assert_eq!((second.attempt, &second.run_id, &*second.node), (2, &first.run_id, "node-2"));
    assert!((31..=34).contains(&second.at), "a stored retry waits up to a tenth longer, not until {}", second.at);
    assert_eq!(world.log.failures().last().unwrap().1, "at 2");
}

async fn a_run_that_shutdown_cuts_off_runs_again(world: &World) {
    let node = world.node().await;
    let slow = |name| job_doing(name, "after 1s", &taking(&[100, 0]));
    node.add_all([slow("again"), slow("lost").recover(false)]).await.unwrap();
    world.until(2).await;
    let other = world.node().await;
    assert_eq!(node.shutdown_within(Duration::from_secs(3)).await.cut_off().len(), 2);
    world.until(10).await;

    let [first, second] = &world.log.of("again")[..] else { panic!("{:?}", world.log.of("again")) };
    assert_eq!((second.at, second.attempt, &second.run_id), (5, 1, &first.run_id));
    let again = other.status("again").await.unwrap();
    let history: Vec<_> = again.recent_runs().iter().map(|run| (run.result(), run.node().unwrap())).collect();
    assert_eq!(history, [(RunResult::Succeeded, "node-2"), (RunResult::CutOff, "node-1")]);

    assert_eq!(world.starts("lost"), [1]);
    assert_eq!(other.status("lost").await.unwrap().recent_runs()[0].result(), RunResult::Failed(FailureKind::Lost));
    assert!(matches!(world.log.failures()[..], [(FailureKind::Lost, _)]));
}

async fn the_first_nodes_zone_stays(world: &World) {
    let tokyo = world.start(world.builder().zone("Asia/Tokyo")).await;
    tokyo.add(job("morning", "0 1 9 * * *")).await.unwrap();
    tokyo.shutdown().await;
    world.node().await;
    world.until(86_400 + 60).await;
    assert_eq!(world.starts("morning"), [60, 86_400 + 60]);
}

async fn code_is_never_stored(world: &World) {
    struct Custom;
    impl scheduled_runtime::Trigger for Custom {
        fn next(&self, cx: &scheduled_runtime::TriggerContext) -> Option<scheduled_runtime::jiff::Timestamp> {
            Some(cx.now())
        }
    }

    let node = world.node().await;
    node.add(job("stored", "@daily")).await.unwrap();
    node.add(job("local", "@daily").scope(Scope::Node)).await.unwrap();
    node.add(Job::blocking(|_| Ok(())).name("closure").trigger(trigger("@daily"))).await.unwrap();
    for refused in [job("a", "@daily").trigger(Custom), job("b", "@daily").on_error(|_| ())] {
        assert_eq!(node.add(refused).await.unwrap_err().kind(), ErrorKind::Invalid);
    }
    assert_eq!(node.reschedule("stored", Custom).await.unwrap_err().kind(), ErrorKind::Invalid);
    assert_eq!(node.add(job("closure", "@daily")).await.unwrap_err().kind(), ErrorKind::NameTaken);
    assert_eq!(world.db().sql("SELECT count(*) FROM scheduled_jobs").await, [1]);
    assert_eq!(node.status("stored").await.unwrap().scope(), Scope::Cluster);
}

async fn without_history_a_job_that_has_ended_leaves_nothing(world: &World) {
    let node = world.start(world.builder().history(0)).await;
    node.add_all([job("once", "after 1s"), job("tick", "fixed_rate 1s")]).await.unwrap();
    world.until(3).await;
    assert_eq!(world.db().sql("SELECT count(*) FROM scheduled_jobs").await, [1]);
    assert_eq!(world.db().sql("SELECT count(*) FROM scheduled_runs").await, [0]);
}

async fn downtime_after_a_crash_or_during_a_backoff_is_no_overlap(world: &World) {
    let node = world.node().await;
    for misfire in [Misfire::Once, Misfire::All] {
        let crashes = job_doing(&format!("crashes {misfire}"), "@hourly", &taking(&[100, 0]));
        let fails = job_doing(&format!("fails {misfire}"), "@hourly", &failing(1)).retries(1).option("backoff", "5s");
        node.add_all([crashes.misfire(misfire), fails.misfire(misfire)]).await.unwrap();
    }
    world.until(3601).await;
    // A crash leaves the rows as they stand in the middle of the runs.
    world
        .db()
        .sql("CREATE TABLE scheduled_crash AS SELECT id, state, status, wake_at, wake_pool FROM scheduled_jobs")
        .await;
    node.shutdown().await;
    let restore =
        |column| format!("{column} = (SELECT {column} FROM scheduled_crash c WHERE c.id = scheduled_jobs.id)");
    let columns = ["state", "status", "wake_at", "wake_pool"].map(restore).join(", ");
    world.db().sql(&format!("UPDATE scheduled_jobs SET {columns}")).await;

    world.until(3 * 3600 + 10).await;
    let node = world.node().await;
    eventually(async || world.starts("crashes once").len() > 1 && world.starts("crashes all").len() > 1).await;
    world.until(3 * 3600 + 60).await;
    let cut_off = node.status("crashes once").await.unwrap().recent_runs().last().unwrap().clone();
    assert_eq!((cut_off.result(), cut_off.duration()), (RunResult::CutOff, Duration::ZERO), "downtime is not in it");
    assert_eq!(world.occurrences("crashes once"), [3600, 3600, 10_800]);
    assert_eq!(world.occurrences("crashes all"), [3600, 3600, 7200, 10_800]);
    assert_eq!(world.occurrences("fails once"), [3600, 3600, 10_800, 10_800]);
    assert_eq!(world.occurrences("fails all"), [3600, 3600, 7200, 7200, 10_800, 10_800]);
}
