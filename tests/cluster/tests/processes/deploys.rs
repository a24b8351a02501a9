//! Nodes that come and go in the course of an ordinary day. None of this is a crash.

use std::collections::BTreeSet;
use std::time::Duration;

use rustix::process::Signal;
use scheduled_runtime::Job;
use tokio::time::sleep;

use crate::harness::{Cluster, HANG, LEASE, SHORT_LEASE, eventually, once, work};
use crate::support::on_each_database;

on_each_database!(crate::harness::run:
    a_long_run_outlives_any_number_of_deploys,
    a_long_transaction_outlives_any_number_of_deploys,
    a_worker_runs_all_that_fifty_commands_added,
    a_run_outlives_commands_that_claim_it,
    a_run_outlives_commands_whose_runtime_is_never_dropped,
    nodes_that_live_for_less_than_a_lease_take_over_and_prune,
);

/// More than the crashes that lose a run.
const TIMES: usize = 5;

async fn a_long_run_outlives_any_number_of_deploys(cluster: &Cluster) {
    deploy_during(cluster, work(0)).await;
}

/// On SQLite the run holds the only write lock, so its node can write to no table that it is stopping.
async fn a_long_transaction_outlives_any_number_of_deploys(cluster: &Cluster) {
    deploy_during(cluster, cluster.payment(0).await).await;
    assert_eq!(cluster.payments().await, [1, 1]);
}

async fn deploy_during(cluster: &Cluster, job: Job) {
    cluster.add([once(job, "long")]).await;
    for deploy in 0..TIMES {
        let name = format!("version-{deploy}");
        let mut node = cluster.start(&name, &[HANG, SHORT_LEASE]).await;
        let has_started = async || {
            assert!(!cluster.has_ended("long").await, "it was given up after {deploy} deploys");
            cluster.nodes_that("start").contains(&name).then_some(())
        };
        eventually("the run to start", has_started).await;
        node.signal(Signal::TERM);
        sleep(Duration::from_secs(1)).await;
        assert!(!node.has_exited(), "the kill must come within the grace period");
    }
    let _last = cluster.start("last", &[]).await;
    assert_eq!(cluster.succeeded("long").await.failures(), 0);
    assert_eq!(cluster.lines("start").into_iter().map(|line| line.run_id).collect::<BTreeSet<_>>().len(), 1);
}

async fn a_worker_runs_all_that_fifty_commands_added(cluster: &Cluster) {
    let names: Vec<String> = (0..50).map(|n| format!("job-{n}")).collect();
    cluster.observer().await;
    for name in &names {
        assert!(cluster.program("command", &[HANG, SHORT_LEASE, ("JOB", name)]).exit().await.success());
    }
    let _worker = cluster.start("worker", &[]).await;
    for name in &names {
        cluster.succeeded(name).await;
    }
    assert!(!cluster.has_logged(&["block_on"]), "a runtime that ends with `main` is no mistake");
}

async fn a_run_outlives_commands_that_claim_it(cluster: &Cluster) {
    claim_and_return(cluster, "command").await;
}

async fn a_run_outlives_commands_whose_runtime_is_never_dropped(cluster: &Cluster) {
    claim_and_return(cluster, "command-with-static-runtime").await;
}

/// Each command has the same single run in progress when it returns. If those were crashes, it would be the only suspect.
async fn claim_and_return(cluster: &Cluster, program: &str) {
    cluster.observer().await;
    for earlier in 0..TIMES {
        let mut command = cluster.program(program, &[HANG, SHORT_LEASE, ("JOB", "job")]);
        let has_returned = async || {
            assert!(!cluster.has_ended("job").await, "it was given up after {earlier} commands");
            command.has_exited().then_some(())
        };
        eventually("the command to return", has_returned).await;
        assert!(command.exit().await.success());
    }
    let _worker = cluster.start("worker", &[]).await;
    assert_eq!(cluster.succeeded("job").await.failures(), 0);
}

/// There is no observer here, since it would live long enough to do both.
async fn nodes_that_live_for_less_than_a_lease_take_over_and_prune(cluster: &Cluster) {
    let adder = cluster.standby_node().await;
    adder.add_all([once(work(0), "old"), once(work(600_000), "long")]).await.unwrap();
    adder.shutdown().await;
    let count =
        async |rows: &str| cluster.db.sql(&format!("SELECT count(*) FROM scheduled_jobs WHERE {rows}")).await[0];

    let doomed = cluster.start("doomed", &[]).await;
    let is_set_up = async || cluster.lines("start").len() == 2 && count("ended_at IS NOT NULL").await == 1;
    eventually("one job to end and one to run", async || is_set_up().await.then_some(())).await;
    drop(doomed);

    let mut outcome = (false, false);
    for n in 0..20 {
        let node = cluster.start(&format!("brief-{n}"), &[("RUN_MILLIS", "0"), ("HISTORY_MILLIS", "1")]).await;
        sleep(LEASE / 3).await;
        node.shut_down().await;
        outcome = (cluster.nodes_that_started("long").len() == 2, count("name = 'old'").await == 0);
        if outcome == (true, true) {
            break;
        }
    }
    assert_eq!(outcome, (true, true), "(the run was taken over, the old job was pruned)");
}
