//! Several nodes on one store.

use std::collections::BTreeSet;
use std::time::Duration;

use scheduled_runtime::{ErrorKind, Overlap, RunResult};

use crate::support::on_each_database;
use crate::world::{World, job, job_doing, taking, trigger};

on_each_database!(crate::world::simulate:
    each_occurrence_runs_once_among_nodes,
    overlap_holds_across_nodes,
    control_holds_on_every_node,
    a_run_is_cancelled_from_another_node,
    only_one_of_two_nodes_gets_a_name,
    a_node_in_standby_claims_nothing,
    stored_jobs_get_their_turn_in_a_busy_pool,
    a_backlog_runs_once_in_order_and_takes_in_older_work,
    a_job_whose_function_no_longer_takes_a_transaction_still_runs,
    a_run_that_never_began_is_not_lost_at_shutdown,
    nodes_are_listed_until_they_leave,
    random_calls_never_repeat_or_overlap_a_run,
);

async fn each_occurrence_runs_once_among_nodes(world: &World) {
    let mut nodes = Vec::new();
    for _ in 0..3 {
        nodes.push(world.start(world.builder().pool_size(4)).await);
    }
    let names: Vec<String> = (0..12).map(|n| format!("job-{n}")).collect();
    nodes[0].add_all(names.iter().map(|name| job_doing(name, "*/10 * * * * *", &taking(&[5])))).await.unwrap();
    world.until(40).await;
    for name in &names {
        assert_eq!(world.starts(name), [10, 20, 30, 40]);
    }
    let used: BTreeSet<String> = names.iter().flat_map(|name| world.log.of(name)).map(|start| start.node).collect();
    assert_eq!(used.len(), 3, "no node takes more than it has room for");
}

async fn overlap_holds_across_nodes(world: &World) {
    let node = world.start(world.builder().pool_size(1)).await;
    world.start(world.builder().pool_size(1)).await;
    let stacked = job_doing("stacked", "0/20 * * * * *", &taking(&[25, 0])).trigger(trigger("30 * * * * *"));
    node.add(stacked).await.unwrap();
    world.until(59).await;
    assert_eq!(world.starts("stacked"), [20, 45]);

    node.remove("stacked").await.unwrap();
    node.add(job_doing("allowed", "0/10 * * * * *", &taking(&[15])).overlap(Overlap::Allow)).await.unwrap();
    world.until(71).await;
    assert_eq!(node.status("allowed").await.unwrap().running_on(), ["node-1", "node-2"]);
    world.until(100).await;
    assert_eq!(world.starts("allowed"), [60, 70, 80, 90, 100]);
}

async fn control_holds_on_every_node(world: &World) {
    let (worker, admin) = (world.node().await, world.start(world.builder().standby(true)).await);
    worker.add(job("tick", "*/10 * * * * *")).await.unwrap();
    world.until(15).await;
    admin.pause("tick").await.unwrap();
    world.until(33).await;
    admin.run_now("tick").await.unwrap();
    admin.reschedule("tick", trigger("*/7 * * * * *")).await.unwrap();
    admin.resume("tick").await.unwrap();
    world.until(43).await;
    admin.remove("tick").await.unwrap();
    world.until(60).await;
    assert_eq!(world.starts("tick"), [10, 33, 35, 42]);
}

async fn a_run_is_cancelled_from_another_node(world: &World) {
    let (worker, admin) = (world.node().await, world.start(world.builder().standby(true)).await);
    admin.add_all(["cancelled", "removed"].map(|name| job_doing(name, "after 1s", &taking(&[100])))).await.unwrap();
    world.until(5).await;
    assert_eq!(worker.pool("default").unwrap().active(), 2);
    admin.cancel_runs("cancelled").await.unwrap();
    admin.remove("removed").await.unwrap();
    world.until(6).await;
    assert_eq!(worker.pool("default").unwrap().active(), 0);
    assert_eq!(admin.status("cancelled").await.unwrap().recent_runs()[0].result(), RunResult::Cancelled);
}

async fn only_one_of_two_nodes_gets_a_name(world: &World) {
    let nodes = [world.node().await, world.node().await];
    for n in 0..10 {
        let [a, b] = nodes.each_ref().map(|node| node.add(job(&format!("order-{n}"), "after 1s")));
        let refusals: Vec<_> = [a.await, b.await].into_iter().filter_map(|added| Some(added.err()?.kind())).collect();
        assert_eq!(refusals, [ErrorKind::NameTaken]);
    }
}

async fn a_node_in_standby_claims_nothing(world: &World) {
    let node = world.start(world.builder().standby(true)).await;
    node.add(job("once", "after 1s")).await.unwrap();
    world.until(10).await;
    node.activate();
    world.until(20).await;
    assert_eq!(world.starts("once"), [10]);
}

async fn stored_jobs_get_their_turn_in_a_busy_pool(world: &World) {
    let node = world.start(world.builder().pool_size(1)).await;
    let hog = |name| job_doing(name, "fixed_rate 1s", &taking(&[2])).scope(scheduled_runtime::Scope::Node);
    node.add_all([hog("a"), hog("b"), job("stored", "after 3s")]).await.unwrap();
    world.until(12).await;
    assert_eq!(world.starts("stored").len(), 1);
}

async fn a_backlog_runs_once_in_order_and_takes_in_older_work(world: &World) {
    let admin = world.start(world.builder().standby(true)).await;
    // Several share each instant, so that a claim ends in the middle of them.
    let order = |n: u64| job_doing(&format!("order-{n}"), &format!("after {}ms", n / 7), &taking(&[10]));
    admin.add_all((0..900).map(order)).await.unwrap();
    world.until(5).await;
    world.node().await;
    world.until(20).await;
    admin.add(job_doing("older", "at 2020-01-01T00:00Z", &taking(&[10]))).await.unwrap();
    world.until(50).await;

    let starts: Vec<_> = (0..900).flat_map(|n| world.starts(&format!("order-{n}"))).collect();
    let count_at = |second| starts.iter().filter(|start| **start == second).count();
    assert_eq!((starts.len(), [5, 15, 25, 35].map(count_at)), (900, [256, 256, 255, 133]));
    assert!(starts.iter().step_by(7).is_sorted());
    assert_eq!(world.starts("older"), [25]);
}

async fn a_job_whose_function_no_longer_takes_a_transaction_still_runs(world: &World) {
    world.start(world.builder().standby(true)).await.add(job("tick", "*/10 * * * * *")).await.unwrap();
    world.db().sql("UPDATE scheduled_jobs SET wake_pool = 'transactions', pool = 'transactions'").await;
    let node = world.node().await;
    world.until(20).await;
    assert_eq!(world.starts("tick"), [10, 20]);
    assert_eq!(node.status("tick").await.unwrap().pool(), "default");
}

async fn a_run_that_never_began_is_not_lost_at_shutdown(world: &World) {
    let node = world.start(world.builder().pool_size(1)).await;
    let hog = |name| job_doing(name, "after 0s", &taking(&[60])).scope(scheduled_runtime::Scope::Node);
    node.add_all([hog("a"), hog("b"), job("stored", "after 3s").recover(false)]).await.unwrap();
    world.until(5).await;
    assert_eq!(node.status("stored").await.unwrap().running_on(), ["node-1"]);
    node.shutdown().await;
    world.node().await;
    world.until(6).await;
    assert_eq!((world.starts("stored"), world.log.failures()), (vec![5], vec![]));
}

async fn nodes_are_listed_until_they_leave(world: &World) {
    let (first, second) = (world.node().await, world.node().await);
    let nodes = second.nodes().await.unwrap();
    let listed: Vec<_> = nodes.iter().map(|node| (node.name(), node.is_this_node())).collect();
    assert_eq!(listed, [("node-1", false), ("node-2", true)]);
    let age = scheduled_runtime::jiff::Timestamp::now().duration_since(nodes[0].last_heartbeat());
    assert!(age.unsigned_abs() < Duration::from_mins(1), "{age:?}");
    first.shutdown().await;
    assert_eq!(second.nodes().await.unwrap().len(), 1);
}

async fn random_calls_never_repeat_or_overlap_a_run(world: &World) {
    let mut random = fastrand::Rng::with_seed(7);
    let mut nodes = [world.node().await, world.node().await];
    let names = ["a", "b", "c"];
    nodes[0].add_all(names.map(|name| job_doing(name, "*/4 * * * * *", &taking(&[3])))).await.unwrap();
    for second in 1..80 {
        world.until(second).await;
        let (index, name) = (random.usize(..2), random.choice(names).unwrap());
        match random.u8(..8) {
            0 => nodes[index].pause(name).await.unwrap(),
            1 | 2 => nodes[index].resume(name).await.unwrap(),
            3 => nodes[index].run_now(name).await.unwrap(),
            4 => nodes[index].reschedule(name, trigger(&format!("*/{} * * * * *", random.u8(1..6)))).await.unwrap(),
            5 => {
                let old = std::mem::replace(&mut nodes[index], world.node().await);
                old.shutdown_within(Duration::from_secs(5));
            }
            _ => {}
        }
    }
    for name in names {
        let starts = world.log.of(name);
        assert_eq!(nodes[0].status(name).await.unwrap().runs(), starts.len() as u64);
        assert!(starts.len() > 3 && starts.iter().all(|start| start.at >= start.scheduled), "{starts:?}");
        assert!(starts.windows(2).all(|pair| pair[1].at >= pair[0].at + 3), "{starts:?}");
        assert_eq!(starts.iter().map(|start| &start.run_id).collect::<BTreeSet<_>>().len(), starts.len());
    }
}
