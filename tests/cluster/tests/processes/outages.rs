//! Nodes that freeze or lose the database. None of this can happen to a node on SQLite.

use rustix::process::Signal;
use scheduled_runtime::{ErrorKind, FailureKind, Job, RunResult};
use tokio::time::sleep;

use crate::harness::{Cluster, LEASE, counted, eventually, once, work};
use crate::proxy::Proxy;
use crate::support::on_each_server;

on_each_server!(crate::harness::run:
    a_frozen_nodes_completion_is_refused,
    a_node_that_is_cut_off_stops_its_runs_and_comes_back,
);

mod restart {
    use super::{a_task_whose_query_fails_in_a_restart_is_retried, nodes_sit_through_a_restart_of_the_database};
    crate::support::on_each_server!(crate::harness::run_alone:
        nodes_sit_through_a_restart_of_the_database,
        a_task_whose_query_fails_in_a_restart_is_retried,
    );
}

async fn members(cluster: &Cluster) -> Vec<String> {
    cluster.observer().await.nodes().await.unwrap().iter().map(|node| node.name().to_owned()).collect()
}

async fn a_frozen_nodes_completion_is_refused(cluster: &Cluster) {
    let frozen = cluster.start("frozen", &[("RUN_MILLIS", "2000")]).await;
    cluster.add([once(cluster.payment(0).await, "pay"), once(work(0), "plain")]).await;
    eventually("both runs", async || (cluster.lines("start").len() == 2).then_some(())).await;
    frozen.signal(Signal::STOP);
    let _heir = cluster.start("heir", &[]).await;
    let before = [cluster.finished("pay").await, cluster.finished("plain").await];

    frozen.signal(Signal::CONT);
    eventually("it to join again", async || members(cluster).await.contains(&"frozen".to_owned()).then_some(())).await;
    frozen.shut_down().await;
    for before in before {
        let after = cluster.finished(before.name()).await;
        let history: Vec<_> = after.recent_runs().iter().map(|run| (run.result(), run.node().unwrap())).collect();
        assert_eq!(history, [(RunResult::Succeeded, "heir"), (RunResult::CutOff, "frozen")]);
    }
    assert_eq!(cluster.payments().await, [1, 1]);
}

async fn a_node_that_is_cut_off_stops_its_runs_and_comes_back(cluster: &Cluster) {
    let proxy = Proxy::to(&cluster.db.url).await;
    let long = (LEASE * 2).as_millis().to_string();
    let settings = [("URL", &*proxy.url), ("RUN_MILLIS", &long), ("BEAT_CRON", "* * * * * *")];
    let _island = cluster.start("island", &settings).await;
    cluster.add([once(work(0), "job")]).await;
    cluster.wait_for("island", "start").await;
    proxy.set_cut(true);
    let heir = cluster.start("heir", &[]).await;
    cluster.finished("job").await;

    let beats = cluster.lines("beat").len();
    eventually("its own jobs to go on", async || (cluster.lines("beat").len() > beats + 4).then_some(())).await;
    assert_eq!(cluster.nodes_that("end"), ["heir"], "the run on the island was cancelled");

    heir.shut_down().await;
    proxy.set_cut(false);
    cluster.add([once(work(0), "later")]).await;
    eventually("it to work again", async || cluster.lines("start").into_iter().find(|line| line.job == "later")).await;
}

async fn nodes_sit_through_a_restart_of_the_database(cluster: &Cluster) {
    let _nodes = [cluster.start("a", &[]).await, cluster.start("b", &[]).await];
    let payment = counted(cluster.payment(20).await, "pay", 20);
    cluster.add([payment, counted(work(100), "plain", 20)]).await;
    eventually("some runs", async || (cluster.lines("end").len() > 8).then_some(())).await;
    let ids = cluster.db.sql("SELECT id FROM scheduled_nodes ORDER BY id").await;

    cluster.server("crash").await;
    let (refused, ()) = tokio::join!(cluster.observer().await.pause("plain"), sleep(LEASE * 2));
    cluster.server("start").await;
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::Store);

    cluster.finished("pay").await;
    cluster.finished("plain").await;
    sleep(LEASE * 2).await;
    assert_eq!(cluster.db.sql("SELECT id FROM scheduled_nodes ORDER BY id").await, ids, "nobody was taken for dead");
    assert_eq!(cluster.payments().await, [20, 20]);
    assert_eq!(cluster.lines("start").iter().filter(|line| line.job == "plain").count(), 20);
}

async fn a_task_whose_query_fails_in_a_restart_is_retried(cluster: &Cluster) {
    // The lease outlasts the restart, so the attempt ends with its own error and is not cut off.
    let _node = cluster.start("node", &[("LEASE_MILLIS", "60000")]).await;
    cluster.add([once(Job::task("query"), "job")]).await;
    cluster.wait_for("node", "start").await;
    cluster.server("crash").await;
    cluster.server("start").await;

    let job = cluster.succeeded("job").await;
    let [last, .., first] = job.recent_runs() else { panic!("it had one attempt") };
    assert_eq!((first.result(), first.run_id()), (RunResult::Failed(FailureKind::Error), last.run_id()));
}
