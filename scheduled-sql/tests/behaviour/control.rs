//! Control calls mean the same in memory and in each store.

use std::sync::{Arc, Mutex};

use scheduled_runtime::{ErrorKind, IfExists, Job, JobEvent, JobState, RunResult};

use crate::world::{Work, World, failing, job, job_doing, taking, trigger, with_and_without_a_store};

with_and_without_a_store!(
    pause_and_resume,
    run_now_works_while_paused,
    reschedule_and_reset,
    cancel_and_remove_stop_a_run,
    a_name_that_is_taken,
    names_are_compared_exactly,
    add_all_adds_all_or_none,
    a_handle_does_not_reach_a_later_job,
    a_one_shot_that_replaces_a_job_ends_its_retries,
    a_finished_job_is_kept_on_request_and_otherwise_forgotten,
    a_clock_that_is_set_right_silences_no_job,
    a_clock_that_is_set_right_during_a_run_silences_no_job,
    groups,
    payloads_up_to_the_limit,
    listeners_hear_of_a_job,
);

async fn pause_and_resume(world: &World) {
    let node = world.node().await;
    node.add_all([job("tick", "*/10 * * * * *"), job("later", "*/10 * * * * *").paused(true)]).await.unwrap();
    world.until(15).await;
    node.pause("tick").await.unwrap();
    let status = node.status("tick").await.unwrap();
    assert_eq!((status.state(), status.next_run()), (JobState::Paused, None));
    world.until(45).await;
    node.resume("tick").await.unwrap();
    node.resume("later").await.unwrap();
    world.until(55).await;
    assert_eq!((world.starts("tick"), world.starts("later")), (vec![10, 50], vec![50]));
    assert_eq!(node.status("tick").await.unwrap().missed(), 0);
    assert_eq!(node.pause("nobody\0").await.unwrap_err().kind(), ErrorKind::UnknownJob);
}

async fn run_now_works_while_paused(world: &World) {
    let node = world.node().await;
    node.add(job("report", "@daily").paused(true)).await.unwrap();
    world.until(5).await;
    node.run_now("report").await.unwrap();
    world.until(20).await;
    assert_eq!(world.starts("report"), [5]);
}

async fn reschedule_and_reset(world: &World) {
    let node = world.node().await;
    node.add_all([job("tick", "0 * * * * *"), job("timeout", "after 20s")]).await.unwrap();
    node.reschedule("tick", trigger("*/10 * * * * *")).await.unwrap();
    let status = node.status("tick").await.unwrap();
    assert_eq!(
        (&*status.schedule(), status.declared_schedule().as_deref()),
        ("every 10 seconds", Some("every minute"))
    );
    world.until(15).await;
    node.reschedule("timeout", trigger("after 20s")).await.unwrap();
    world.until(25).await;
    node.reset("tick").await.unwrap();
    world.until(65).await;
    assert_eq!((world.starts("tick"), world.starts("timeout")), (vec![10, 20, 60], vec![35]));
    let never = node.reschedule("tick", trigger("0 0 0 1 1 ? 2020")).await;
    assert_eq!(never.unwrap_err().kind(), ErrorKind::Invalid);
}

async fn cancel_and_remove_stop_a_run(world: &World) {
    let node = world.node().await;
    node.add_all(["cancelled", "removed"].map(|name| job_doing(name, "0 * * * * *", &taking(&[50])))).await.unwrap();
    world.until(65).await;
    node.cancel_runs("cancelled").await.unwrap();
    node.remove("removed").await.unwrap();
    world.until(66).await;
    assert_eq!(node.pool("default").unwrap().active(), 0);
    assert_eq!(node.status("cancelled").await.unwrap().recent_runs()[0].result(), RunResult::Cancelled);
    assert_eq!(node.status("removed").await.unwrap_err().kind(), ErrorKind::UnknownJob);
    world.until(125).await;
    assert_eq!((world.starts("cancelled"), world.starts("removed")), (vec![60, 120], vec![60]));
    assert!(world.log.failures().is_empty());
}

async fn a_name_that_is_taken(world: &World) {
    let node = world.node().await;
    node.add(job_doing("order", "after 10s", &crate::world::failing(1))).await.unwrap();
    assert_eq!(node.add(job("order", "after 20s")).await.unwrap_err().kind(), ErrorKind::NameTaken);
    node.add(job("order", "after 30s").if_exists(IfExists::Replace)).await.unwrap();
    node.add(job("order", "after 20s").if_exists(IfExists::Keep)).await.unwrap();
    world.until(40).await;
    node.add(job("order", "after 10s")).await.expect("a job that has ended gives up its name");
    world.until(60).await;
    assert_eq!(world.starts("order"), [30, 50]);
    assert!(world.log.failures().is_empty(), "the payload was replaced too");
}

async fn names_are_compared_exactly(world: &World) {
    let node = world.node().await;
    let longest = "é".repeat(127);
    let names = ["resume", "Resume", "résumé", "resume ", "it's \"100%\" \\ 🦀", "null", "42", &longest];
    node.add_all(names.map(|name| job(name, "after 5s"))).await.unwrap();
    node.pause("resume").await.unwrap();
    world.until(6).await;
    for name in names {
        assert_eq!(node.status(name).await.unwrap().name(), name);
        assert_eq!(world.starts(name).len(), usize::from(name != "resume"), "{name}");
    }
}

async fn add_all_adds_all_or_none(world: &World) {
    let node = world.node().await;
    node.add(job("b", "@daily")).await.unwrap();
    let closure = Job::blocking(|_| Ok(())).name("closure").trigger(trigger("@daily"));
    let refused = node.add_all([job("a", "@daily"), closure, job("b", "@daily")]).await;
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::NameTaken);
    assert!(node.status("a").await.is_err() && node.status("closure").await.is_err());
}

async fn a_handle_does_not_reach_a_later_job(world: &World) {
    let node = world.node().await;
    let first = node.add(job("order", "@daily")).await.unwrap();
    first.pause().await.unwrap();
    assert!(first.status().await.unwrap().is_paused());
    node.remove("order").await.unwrap();
    let second = node.add(job("order", "@daily")).await.unwrap();
    assert_eq!(first.pause().await.unwrap_err().kind(), ErrorKind::UnknownJob);
    second.cancel();
    world.until(1).await;
    assert!(node.status("order").await.is_err());
}

async fn groups(world: &World) {
    let node = world.node().await;
    let closure = Job::blocking(|_| Ok(())).trigger(trigger("@daily"));
    node.add_all([job("a", "*/10 * * * * *"), job("b", "*/10 * * * * *"), closure].map(|job| job.group("reports")))
        .await
        .unwrap();
    node.add(job("other", "*/10 * * * * *")).await.unwrap();
    assert_eq!(node.group("reports").pause().await.unwrap(), 3);
    world.until(15).await;
    assert_eq!(node.group("reports").resume().await.unwrap(), 3);
    world.until(25).await;
    assert_eq!(node.group("reports").remove().await.unwrap(), 3);
    world.until(35).await;
    assert_eq!((world.starts("a"), world.starts("b"), world.starts("other")), (vec![20], vec![20], vec![10, 20, 30]));
}

async fn payloads_up_to_the_limit(world: &World) {
    let node = world.node().await;
    let quotes = |count| Work { error: "\"".repeat(count), ..Work::default() };
    let largest = quotes(524_000);
    node.add_all((0..10).map(|n| job_doing(&format!("large-{n}"), "after 1s", &largest))).await.unwrap();
    assert_eq!(node.add(job_doing("too", "after 1s", &quotes(525_000))).await.unwrap_err().kind(), ErrorKind::Invalid);
    world.until(2).await;
    assert!((0..10).all(|n| world.starts(&format!("large-{n}")) == [1]));
}

async fn listeners_hear_of_a_job(world: &World) {
    let heard = Arc::new(Mutex::new(Vec::new()));
    let ear = heard.clone();
    let variant =
        |event: &JobEvent<'_>| format!("{event:?}").chars().take_while(char::is_ascii_alphabetic).collect::<String>();
    let node = world.start(world.builder().listener(move |event| ear.lock().unwrap().push(variant(event)))).await;
    node.add(job_doing("slow", "*/10 * * * * *", &taking(&[15]))).await.unwrap();
    world.until(26).await;
    // A store counts what overlap drops when the run ends, and memory as it passes.
    let mut heard = heard.lock().unwrap().clone();
    heard[2..].sort_unstable();
    assert_eq!(heard, ["Scheduled", "Started", "Finished", "Skipped"]);
}

async fn a_one_shot_that_replaces_a_job_ends_its_retries(world: &World) {
    let node = world.node().await;
    for (name, takes) in [("waits", 0), ("runs", 5)] {
        let work = Work { takes: vec![takes], ..failing(1) };
        node.add(job_doing(name, "after 1s", &work).retries(3).option("backoff", "10s")).await.unwrap();
    }
    world.until(2).await;
    for name in ["waits", "runs"] {
        node.add(job(name, "after 1m").retries(3).if_exists(IfExists::Replace)).await.unwrap();
    }
    world.until(99).await;
    assert_eq!([world.starts("waits"), world.starts("runs")], [[1, 62], [1, 62]]);
}

async fn a_finished_job_is_kept_on_request_and_otherwise_forgotten(world: &World) {
    let node = world.node().await;
    let old = node.add(job("job", "after 0s")).await.unwrap();
    world.until(2).await;
    node.add(job("job", "after 0s").if_exists(IfExists::Keep)).await.unwrap();
    world.until(4).await;
    node.add(job("job", "after 10s")).await.unwrap();
    assert_eq!(old.pause().await.unwrap_err().kind(), ErrorKind::UnknownJob);
    world.until(20).await;
    assert_eq!(world.starts("job"), [0, 14]);
}

async fn a_clock_that_is_set_right_silences_no_job(world: &World) {
    let node = world.node().await;
    node.add_all([job("cron", "0 * * * * *"), job("rate", "fixed_rate 1m")]).await.unwrap();
    world.until(61).await;
    world.clock.step(scheduled_runtime::jiff::SignedDuration::from_hours(-24));
    crate::world::sleep(150).await;
    assert_eq!([world.starts("cron").len(), world.starts("rate").len()], [3, 4]);
}

async fn a_clock_that_is_set_right_during_a_run_silences_no_job(world: &World) {
    let node = world.node().await;
    let schedules = ["0 * * * * *", "fixed_rate 1m", "fixed_delay 50s"];
    node.add_all(schedules.map(|schedule| job_doing(schedule, schedule, &taking(&[10])))).await.unwrap();
    world.until(61).await;
    let before = schedules.map(|job| world.starts(job).len());
    world.clock.step(scheduled_runtime::jiff::SignedDuration::from_hours(-24));
    crate::world::sleep(150).await;
    assert_eq!(schedules.map(|job| world.starts(job).len()), before.map(|runs| runs + 2));
}
