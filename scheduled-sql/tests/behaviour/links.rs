//! What a node asks of the link to its database: round trips, bytes, and quiet.

use std::time::Duration;

use scheduled_runtime::{Builder, Job, Scheduler};
use tokio::time::sleep;

use crate::relay::Relay;
use crate::site::Site;
use crate::support::on_each_server;
use crate::world::{Work, eventually, job, job_doing, trigger};

on_each_server!(crate::site::in_real_time:
    a_lone_add_takes_one_round_trip,
    a_claim_for_thirty_pools_takes_no_more_round_trips_than_for_one,
    large_payloads_cross_a_slow_link,
    a_long_poll_interval_leaves_the_database_in_peace,
);

/// A node that does nothing in the background, so that each round trip is the test's.
async fn quiet_node(builder: Builder, relay: &Relay) -> Scheduler {
    let node = builder.poll_interval(Duration::from_hours(1)).start_with(relay.db.open().await.unwrap()).await.unwrap();
    until_quiet(relay).await;
    node
}

async fn until_quiet(relay: &Relay) {
    eventually(async || {
        let before = relay.round_trips();
        sleep(Duration::from_millis(1500)).await;
        relay.round_trips() == before
    })
    .await;
}

async fn a_lone_add_takes_one_round_trip(site: &Site) {
    let relay = Relay::to(&site.db).await;
    let node = quiet_node(site.builder(), &relay).await;
    let mut trips = Vec::new();
    for number in 0..21 {
        let before = relay.round_trips();
        node.add(job(&format!("order-{number}"), "after 100h")).await.unwrap();
        trips.push(relay.round_trips() - before);
    }
    // The first on a connection also prepares the statement.
    assert_eq!(trips[1..], [1; 20]);
    assert_eq!(site.db.sql("SELECT count(*) FROM scheduled_jobs").await, [21]);
    node.shutdown().await;
}

async fn a_claim_for_thirty_pools_takes_no_more_round_trips_than_for_one(site: &Site) {
    let relay = Relay::to(&site.db).await;
    let builder = (0..30).fold(site.builder(), |builder, number| builder.pool(format!("pool-{number}"), 30));
    let node = quiet_node(builder, &relay).await;
    let mut fewest = [usize::MAX; 2];
    // The fewest of several, since a connection prepares each statement once.
    for (round, pools) in [1, 30].repeat(4).into_iter().enumerate() {
        node.standby();
        let name = |number| format!("job-{round}-{number}");
        let gated = |number| Job::task("gated").name(name(number)).pool(format!("pool-{}", number % pools));
        node.add_all((0..30).map(|number| gated(number).trigger(trigger("after 0s")))).await.unwrap();
        sleep(Duration::from_millis(300)).await;
        let before = relay.round_trips();
        node.activate();
        for number in 0..30 {
            site.started(&name(number), 1).await;
        }
        fewest[round % 2] = fewest[round % 2].min(relay.round_trips() - before);
        site.gate.0.add_permits(30);
    }
    // The look for what is due next, and one at the runs in progress, may or may not have been sent yet.
    assert!(fewest[1] <= fewest[0] + 2, "{fewest:?}");
    node.shutdown().await;
}

/// In one claim they would take 15 s, and it has 10.
async fn large_payloads_cross_a_slow_link(site: &Site) {
    let adder = site.builder().standby(true).start_with(site.db.open().await.unwrap()).await.unwrap();
    let large = Work { error: "x".repeat(1_000_000), ..Work::default() };
    for number in 0..15 {
        adder.add(job_doing(&format!("large-{number}"), "after 0s", &large)).await.unwrap();
    }
    adder.add(job("small", "after 0s").pool("transactions")).await.unwrap();
    adder.shutdown().await;

    let relay = Relay::slow(&site.db, 1_000_000).await;
    let node = site.builder().start_with(relay.db.open().await.unwrap()).await.unwrap();
    site.started("small", 1).await;
    assert!(site.log.of("large-14").is_empty(), "the other pool did not wait for them all");
    for number in 0..15 {
        site.started(&format!("large-{number}"), 1).await;
    }
    assert_eq!(*site.failures.lock().unwrap(), [""; 0]);
    node.shutdown().await;
}

async fn a_long_poll_interval_leaves_the_database_in_peace(site: &Site) {
    let relay = Relay::to(&site.db).await;
    let node = quiet_node(site.builder(), &relay).await;
    let before = relay.round_trips();
    sleep(Duration::from_secs(3)).await;
    assert_eq!(relay.round_trips(), before);
    node.add(job("soon", "after 1s")).await.unwrap();
    site.started("soon", 1).await;
    node.shutdown().await;

    let refusal = site.builder().poll_interval(Duration::ZERO).start_with(site.db.open().await.unwrap()).await;
    assert!(refusal.unwrap_err().to_string().contains("from 10 ms to 8 hours"));
}
