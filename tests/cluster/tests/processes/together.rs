//! Nodes that work side by side, with no fault.

use std::collections::BTreeSet;

use crate::harness::{Cluster, LEASE, counted, eventually, once, work};
use crate::support::on_each_database;

on_each_database!(crate::harness::run:
    four_nodes_with_wrong_clocks_start_on_an_empty_database,
    a_draining_node_keeps_a_run_that_outlasts_its_lease,
    a_rolling_deploy_loses_and_repeats_nothing,
);

async fn four_nodes_with_wrong_clocks_start_on_an_empty_database(cluster: &Cluster) {
    let skews = ["-5m", "-1s", "2m", "3h"];
    let nodes = skews.map(|skew| cluster.spawn(skew, &[("SKEW", skew), ("REPORT_CRON", "* * * * * *")]));
    for name in skews {
        cluster.wait_for(name, "ready").await;
    }
    let names: Vec<String> = (0..20).map(|n| format!("job-{n}")).collect();
    cluster.add(names.iter().map(|name| counted(work(0), name, 15))).await;
    for name in &names {
        cluster.finished(name).await;
    }
    for node in nodes {
        node.shut_down().await;
    }
    assert!(names.iter().all(|name| cluster.unbroken(name, 200) == 15));
    assert!(cluster.unbroken("report", 1000) >= 2);
    let now = scheduled_runtime::jiff::Timestamp::now().as_millisecond();
    assert!(cluster.lines("start").iter().all(|line| line.occurrence <= now), "a fast clock started a run early");
}

/// On SQLite the run also holds the only write lock all the while.
async fn a_draining_node_keeps_a_run_that_outlasts_its_lease(cluster: &Cluster) {
    let draining = cluster.start("draining", &[]).await;
    cluster.add([once(cluster.payment((LEASE * 2).as_millis().try_into().unwrap()).await, "long")]).await;
    cluster.wait_for("draining", "start").await;
    draining.shut_down().await;
    assert_eq!(cluster.finished("long").await.recent_runs().len(), 1);
    assert_eq!(cluster.payments().await, [1, 1]);
}

async fn a_rolling_deploy_loses_and_repeats_nothing(cluster: &Cluster) {
    // Two spellings of one schedule: the declaration changes, and the occurrences can still be counted.
    let (old, new) = ([("REPORT_CRON", "* * * * * *")], [("REPORT_CRON", "0-59 * * * * *")]);
    let in_force = async || cluster.observer().await.status("report").await.unwrap().triggers()[0].to_string();
    let mut nodes = vec![cluster.start("old-1", &old).await, cluster.start("old-2", &old).await];
    cluster.add([counted(work(50), "steady", 25)]).await;
    for (name, version) in [("new-1", &new), ("old-3", &old), ("new-2", &new)] {
        let reports = cluster.observer().await.status("report").await.unwrap().runs();
        let status = async || cluster.observer().await.status("report").await.ok().filter(|job| job.runs() > reports);
        eventually("a report", status).await;
        nodes.push(cluster.start(name, version).await);
        nodes.remove(usize::from(name == "new-2")).shut_down().await;
        assert_eq!(in_force().await, "cron 0-59 * * * * *", "after {name} started");
    }
    cluster.finished("steady").await;
    for node in nodes {
        node.shut_down().await;
    }
    assert_eq!(cluster.unbroken("steady", 200), 25);
    assert!(cluster.unbroken("report", 1000) >= 3);
    assert!(cluster.nodes_that("start").into_iter().collect::<BTreeSet<_>>().len() > 1);
}
