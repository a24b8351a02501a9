//! Nodes that are killed.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use scheduled_runtime::{FailureKind, Job, JobQuery, JobState, JobStatus, RunResult, trigger};

use crate::harness::{Cluster, HANG, SHORT_LEASE, counted, eventually, once, work};
use crate::support::{Kind, on_each_database};

on_each_database!(crate::harness::run:
    a_run_whose_node_is_killed_runs_again,
    a_run_that_was_claimed_and_not_started_runs,
    kills_under_load_repeat_no_effect,
    a_run_that_kills_its_node_is_lost_after_three,
    a_job_that_aborts_takes_no_other_with_it,
    two_jobs_that_abort_are_both_found,
    a_long_suspect_does_not_stop_a_schedule,
);

async fn a_run_whose_node_is_killed_runs_again(cluster: &Cluster) {
    let doomed = cluster.start("doomed", &[HANG]).await;
    cluster.add([once(work(0), "again"), once(work(0), "lost").recover(false)]).await;
    eventually("both runs", async || (cluster.lines("start").len() == 2).then_some(())).await;
    let _heir = cluster.start("heir", &[]).await;
    drop(doomed);

    let again = cluster.finished("again").await;
    let history: Vec<_> = again.recent_runs().iter().map(|run| (run.result(), run.node().unwrap())).collect();
    assert_eq!(history, [(RunResult::Succeeded, "heir"), (RunResult::CutOff, "doomed")]);
    let first = cluster.lines("start").into_iter().find(|line| line.job == "again").unwrap();
    assert_eq!(cluster.wait_for("heir", "end").await.run_id, first.run_id);
    let lost = cluster.in_state("lost", JobState::Failed).await;
    assert_eq!(lost.recent_runs()[0].result(), RunResult::Failed(FailureKind::Lost));
    assert_eq!(cluster.nodes_that("start"), ["doomed", "doomed", "heir"]);
}

async fn a_run_that_was_claimed_and_not_started_runs(cluster: &Cluster) {
    let doomed = cluster.start("doomed", &[("STALL_BEFORE_START", "")]).await;
    cluster.add([once(work(0), "job")]).await;
    let claimed = cluster.wait_for("doomed", "claimed").await;
    drop(doomed);
    let _heir = cluster.start("heir", &[]).await;
    assert_eq!(cluster.wait_for("heir", "end").await.run_id, claimed.run_id);
    assert_eq!(cluster.nodes_that("start"), ["heir"]);
}

async fn kills_under_load_repeat_no_effect(cluster: &Cluster) {
    let mut nodes = vec![cluster.start("first", &[]).await];
    let names = ["pay-1", "pay-2", "pay-3", "plain-1", "plain-2", "plain-3"];
    for name in names {
        let job = if name.starts_with("pay") { cluster.payment(10).await } else { work(300) };
        cluster.add([counted(job, name, 20)]).await;
    }
    for (victim, heir) in [("first", "second"), ("second", "third")] {
        let started = || cluster.nodes_that("start").iter().filter(|node| *node == victim).count();
        eventually("some runs", async || (started() > 10).then_some(())).await;
        nodes.push(cluster.start(heir, &[]).await);
        nodes.remove(0);
    }
    for name in names {
        assert_eq!(cluster.finished(name).await.failures(), 0);
    }
    nodes.remove(0).shut_down().await;
    assert_eq!(cluster.payments().await, [60, 60]);

    let mut attempts: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for line in cluster.lines("start") {
        attempts.entry((line.job, line.occurrence)).or_default().push((line.node, line.run_id));
    }
    assert_eq!(attempts.len(), 120);
    for attempts in attempts.values() {
        let nodes: BTreeSet<_> = attempts.iter().map(|(node, _)| node).collect();
        assert_eq!(nodes.len(), attempts.len(), "only a run whose node was killed repeats: {attempts:?}");
        assert!(attempts.iter().all(|(_, run_id)| *run_id == attempts[0].1));
    }
}

async fn a_long_suspect_does_not_stop_a_schedule(cluster: &Cluster) {
    let every = work(0).name("recurring").trigger(trigger::fixed_delay(Duration::from_millis(10)));
    cluster.add([once(work(3_600_000), "long"), every]).await;
    let starts_on = |node: &str| cluster.nodes_that("start").iter().filter(|other| *other == node).count();
    for name in ["first", "second"] {
        let _doomed = cluster.start(name, &[HANG, SHORT_LEASE]).await;
        eventually("both runs", async || (starts_on(name) == 2).then_some(())).await;
    }
    let _heir = cluster.start("heir", &[SHORT_LEASE]).await;
    let goes_on = async || (cluster.nodes_that_started("long").len() == 3 && starts_on("heir") > 10).then_some(());
    eventually("the schedule to go on beside the long run", goes_on).await;
}

/// Restarts a node whenever it dies, until the job is in `state`. Returns how many died.
async fn deaths_until(cluster: &Cluster, state: JobState) -> usize {
    let (mut node, mut deaths) = (cluster.spawn("node", &[]), 0);
    let restart = async || {
        if node.has_exited() {
            (node, deaths) = (cluster.spawn("node", &[]), deaths + 1);
        }
        (cluster.observer().await.status("poison").await.unwrap().state() == state).then_some(())
    };
    eventually("the job to give up", restart).await;
    deaths
}

async fn a_run_that_kills_its_node_is_lost_after_three(cluster: &Cluster) {
    cluster.add([once(Job::task("crash"), "poison")]).await;
    assert_eq!(deaths_until(cluster, JobState::Failed).await, 3);
    let poison = cluster.in_state("poison", JobState::Failed).await;
    assert_eq!(poison.recent_runs()[0].result(), RunResult::Failed(FailureKind::Lost));
}

async fn a_job_that_aborts_takes_no_other_with_it(cluster: &Cluster) {
    only_the_culprits_are_given_up(cluster, &[100]).await;
}

/// One is early in the order and one late, so that neither half of the suspects is free of them.
async fn two_jobs_that_abort_are_both_found(cluster: &Cluster) {
    only_the_culprits_are_given_up(cluster, &[40, 160]).await;
}

/// Runs 200 jobs, and among them one that aborts at each of these places. A node that dies is restarted.
async fn only_the_culprits_are_given_up(cluster: &Cluster, places: &[usize]) {
    let culprits: Vec<String> = places.iter().map(|place| format!("job-{place:03}-aborts")).collect();
    let mut jobs: Vec<Job> = (0..200).map(|n| once(work(300), &format!("job-{n:03}"))).collect();
    for (place, name) in places.iter().zip(&culprits) {
        jobs.insert(*place, once(Job::task("abort").payload(&100), name));
    }
    let total = jobs.len();
    cluster.add(jobs).await;

    let observer = cluster.observer().await;
    let count = async |state| observer.jobs(JobQuery::new().state(state).limit(1)).await.unwrap().total();
    let all_ended = async || count(JobState::Finished).await + count(JobState::Failed).await == total;
    let mut deaths = 0;
    while !all_ended().await {
        assert!(deaths <= 12 * culprits.len(), "the culprits have not been found after {deaths} crashes");
        let mut node = cluster.spawn("node", &[SHORT_LEASE]);
        eventually("a crash, or the end", async || (node.has_exited() || all_ended().await).then_some(())).await;
        deaths += 1;
    }

    let page = observer.jobs(JobQuery::new().failing(true).limit(total)).await.unwrap();
    assert_eq!(page.jobs().iter().map(JobStatus::name).collect::<Vec<_>>(), culprits);
    for name in &culprits {
        let culprit = observer.status(name).await.unwrap();
        assert_eq!(culprit.state(), JobState::Failed);
        assert_eq!(culprit.recent_runs()[0].result(), RunResult::Failed(FailureKind::Lost));
    }
    let ended: BTreeSet<_> = cluster.lines("end").into_iter().map(|line| line.job).collect();
    assert_eq!(ended.iter().filter(|job| !culprits.contains(job)).count(), 200);
}

/// SQLite knows of each death at once, which keeps this short.
#[test]
fn a_job_that_kills_every_node_is_paused() {
    crate::harness::run(Kind::Sqlite, async |cluster| {
        let poison = Job::task("crash").name("poison").recover(false);
        cluster.add([poison.trigger(trigger::fixed_delay(Duration::from_millis(1)))]).await;
        assert_eq!(deaths_until(cluster, JobState::Paused).await, 9);
        assert!(cluster.in_state("poison", JobState::Paused).await.last_error().unwrap().contains("paused"));
    });
}
