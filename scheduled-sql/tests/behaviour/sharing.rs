//! How nodes share the jobs that are due.

use std::collections::BTreeMap;

use scheduled_runtime::{Job, Scheduler};

use crate::site::Site;
use crate::support::on_each_database;
use crate::world::{Log, World, job_doing, taking, trigger};

on_each_database!(crate::world::simulate:
    idle_nodes_take_shares_by_the_size_of_their_pools,
    a_node_whose_peers_take_nothing_fills_its_pool_at_once,
    a_busy_node_leaves_new_jobs_to_an_idle_one,
);

async fn add_slow(node: &Scheduler, numbers: std::ops::Range<usize>) {
    node.add_all(numbers.map(|number| job_doing(&format!("job-{number}"), "after 0s", &taking(&[100])))).await.unwrap();
}

/// How many of the first `count` jobs each node has started, in the order of the nodes' names.
fn shares(log: &Log, count: usize) -> Vec<usize> {
    let mut shares = BTreeMap::new();
    for start in (0..count).flat_map(|number| log.of(&format!("job-{number}"))) {
        *shares.entry(start.node).or_default() += 1;
    }
    shares.into_values().collect()
}

async fn idle_nodes_take_shares_by_the_size_of_their_pools(world: &World) {
    let first = world.node().await;
    world.node().await;
    world.start(world.builder().pool_size(512)).await;
    add_slow(&first, 0..200).await;
    world.until(0).await;
    let shares = shares(&world.log, 200);
    assert_eq!((shares.len(), shares.iter().sum::<usize>()), (3, 200), "{shares:?}");
    // A job that is claimed while another node counts may be counted twice.
    assert!(shares[0] <= 88 && shares[1] <= 88, "{shares:?}");
}

async fn a_node_whose_peers_take_nothing_fills_its_pool_at_once(world: &World) {
    let adder = world.start(world.builder().standby(true)).await;
    world.node().await.shutdown().await;
    world.start(world.builder().pool("own", 150)).await;
    world.node().await.shutdown().await;
    add_slow(&adder, 0..300).await;
    world.until(0).await;
    assert_eq!(shares(&world.log, 300), [256]);
}

async fn a_busy_node_leaves_new_jobs_to_an_idle_one(world: &World) {
    let busy = world.node().await;
    add_slow(&busy, 0..20).await;
    world.until(1).await;
    world.node().await;
    add_slow(&busy, 20..30).await;
    world.until(2).await;
    assert_eq!(shares(&world.log, 30), [20, 10]);
}

mod real_time {
    use super::{Job, Site, shares, trigger};

    crate::support::on_each_database!(crate::site::in_real_time: none_of_four_idle_nodes_takes_more_than_half);

    async fn none_of_four_idle_nodes_takes_more_than_half(site: &Site) {
        let mut nodes = Vec::new();
        for number in 0..4 {
            let builder = site.builder().node_name(format!("node-{number}"));
            nodes.push(builder.start_with(site.db.open().await.unwrap()).await.unwrap());
        }
        let gated = |number| Job::task("gated").name(format!("job-{number}")).trigger(trigger("after 0s"));
        nodes[0].add_all((0..200).map(gated)).await.unwrap();
        crate::world::eventually(async || shares(&site.log, 200).iter().sum::<usize>() == 200).await;
        let shares = shares(&site.log, 200);
        assert!(shares.iter().all(|share| *share <= 100), "{shares:?}");
        site.gate.0.add_permits(200);
        for node in nodes {
            node.shutdown().await;
        }
    }
}
