//! What changes while no node runs: the code, its settings, or the clock.

use std::collections::BTreeSet;
use std::sync::Mutex;

use scheduled_runtime::jiff::SignedDuration;
use scheduled_runtime::{Builder, IfExists, Job, JobContext, JobState, Payload, scheduled, task};
use serde::Deserialize;

use crate::support::on_each_database;
use crate::world::{Log, World, eventually, job, sleep, trigger};

on_each_database!(crate::world::simulate:
    time_turned_off_is_not_missed,
    downtime_is_missed_though_another_node_had_the_job_off,
    a_stored_job_follows_the_builders_zone,
    a_job_that_is_postponed_does_not_run_at_its_old_time,
    a_late_occurrence_runs_if_the_new_schedule_names_it_too,
    a_payload_that_only_new_code_can_read_waits_for_it,
    the_next_node_mends_jobs_after_the_clock_was_set_back,
);

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;

#[scheduled(
    cron = "${statements.cron}",
    misfire = "${statements.misfire:once}",
    scope = "cluster",
    name = "statements"
)]
async fn statements(log: &Log, cx: JobContext) {
    log.start(&cx);
}

fn release(world: &World, cron: &'static str, misfire: &'static str) -> Builder {
    world.builder().only(["statements"]).properties(move |key| match key {
        "statements.cron" => Some(cron.to_owned()),
        "statements.misfire" => Some(misfire.to_owned()),
        _ => None,
    })
}

async fn run_until(world: &World, builder: Builder, second: i64) {
    let node = world.start(builder).await;
    world.until(second.cast_unsigned()).await;
    node.shutdown().await;
}

async fn time_turned_off_is_not_missed(world: &World) {
    for (start, misfire) in [(0, "once"), (20 * DAY, "all")] {
        run_until(world, release(world, "0 0 1 * * *", misfire), start + 2 * HOUR).await;
        run_until(world, release(world, "-", misfire), start + 19 * DAY + 2 * HOUR).await;
    }
    let node = world.start(release(world, "0 0 1 * * *", "all")).await;
    world.until((40 * DAY + 2 * HOUR).cast_unsigned()).await;
    assert_eq!(world.starts("statements"), [HOUR, 20 * DAY + HOUR, 40 * DAY + HOUR]);
    assert_eq!(node.status("statements").await.unwrap().missed(), 0);
}

async fn downtime_is_missed_though_another_node_had_the_job_off(world: &World) {
    let on = world.start(release(world, "0 0 1 * * *", "once")).await;
    run_until(world, release(world, "-", "once"), 10).await;
    on.shutdown().await;
    world.until(2 * 3600).await;
    run_until(world, release(world, "0 0 1 * * *", "once"), 3 * HOUR).await;
    assert_eq!(world.occurrences("statements"), [HOUR]);
}

async fn a_stored_job_follows_the_builders_zone(world: &World) {
    run_until(world, release(world, "0 0 12 * * *", "once"), HOUR).await;
    let node = world.start(release(world, "0 0 12 * * *", "once").zone("Asia/Tokyo")).await;
    world.until(86_400).await;
    assert_eq!(world.starts("statements"), [3 * HOUR]);
    assert_eq!(node.status("statements").await.unwrap().zone().iana_name(), Some("Asia/Tokyo"));
}

/// Stops a job that is due on the 10th, and deploys another schedule on the 12th, by attribute and by `Replace`.
/// Returns each one's occurrences until the 27th, and how many it missed.
async fn move_from_the_tenth(world: &World, cron: &'static str) -> Vec<(Vec<i64>, u64)> {
    let old = world.start(release(world, "0 0 0 10 * *", "once")).await;
    old.add(job("registered", "0 0 0 10 * *")).await.unwrap();
    old.shutdown().await;
    world.until(11 * 86_400).await;
    // A node that is not in standby could start the task job before the program has registered it again.
    let new = world.start(release(world, cron, "once").standby(true)).await;
    new.add(job("registered", cron).if_exists(IfExists::Replace)).await.unwrap();
    new.activate();
    world.until(26 * 86_400).await;
    let mut results = Vec::new();
    for job in ["statements", "registered"] {
        results.push((world.occurrences(job), new.status(job).await.unwrap().missed()));
    }
    results
}

async fn a_job_that_is_postponed_does_not_run_at_its_old_time(world: &World) {
    assert_eq!(move_from_the_tenth(world, "0 0 0 25 * *").await, vec![(vec![24 * DAY], 1); 2]);
}

async fn a_late_occurrence_runs_if_the_new_schedule_names_it_too(world: &World) {
    assert_eq!(move_from_the_tenth(world, "0 0 0 10,25 * *").await, vec![(vec![9 * DAY, 24 * DAY], 0); 2]);
}

/// One program cannot hold two versions of a task, so these are the payloads that it now fails to read.
static TOO_NEW: Mutex<BTreeSet<u64>> = Mutex::new(BTreeSet::new());

#[derive(Deserialize)]
#[serde(try_from = "u64")]
struct Parcel;

impl TryFrom<u64> for Parcel {
    type Error = &'static str;

    fn try_from(id: u64) -> Result<Self, Self::Error> {
        if TOO_NEW.lock().unwrap().contains(&id) { Err("unknown variant") } else { Ok(Self) }
    }
}

#[task]
async fn ship(Payload(_parcel): Payload<Parcel>, log: &Log, cx: JobContext) {
    log.start(&cx);
}

async fn a_payload_that_only_new_code_can_read_waits_for_it(world: &World) {
    let (old, id) = (world.node().await, fastrand::u64(..));
    old.add(Job::task("ship").payload(&id).name("parcel").trigger(trigger("after 1s"))).await.unwrap();
    TOO_NEW.lock().unwrap().insert(id);
    world.until(60).await;
    let status = old.status("parcel").await.unwrap();
    assert!(status.last_error().unwrap().contains("unknown variant") && world.starts("parcel").is_empty());

    old.shutdown().await;
    TOO_NEW.lock().unwrap().remove(&id);
    let new = world.node().await;
    world.until(200).await;
    assert_eq!((world.starts("parcel").len(), new.status("parcel").await.unwrap().state()), (1, JobState::Finished));
}

async fn the_next_node_mends_jobs_after_the_clock_was_set_back(world: &World) {
    let node = world.start(release(world, "0 * * * * *", "once")).await;
    node.add_all([job("cron", "0 * * * * *"), job("rate", "fixed_rate 1m"), job("instant", "at 2027-04-01T01:00Z")])
        .await
        .unwrap();
    world.until(61).await;
    node.shutdown().await;
    world.clock.step(SignedDuration::from_hours(-24));

    let node = world.start(release(world, "0 * * * * *", "once")).await;
    let jobs = ["statements", "cron", "rate"];
    let soon = world.clock.now() + SignedDuration::from_mins(2);
    for job in jobs {
        eventually(async || node.status(job).await.unwrap().next_run().unwrap() < soon).await;
    }
    sleep(150).await;
    assert_eq!(jobs.map(|job| world.starts(job).len()), [3, 3, 4]);
    assert!(world.starts("instant").is_empty());
}
