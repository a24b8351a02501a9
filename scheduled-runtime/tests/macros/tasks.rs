//! `#[task]`, and the jobs that name one.

use std::collections::HashMap;
use std::time::Duration;

use scheduled_runtime::{ErrorKind, IfExists, Job, JobContext, Payload, Scheduler, Scope, scheduled, task, trigger};
use serde::{Deserialize, Serialize};

use crate::{Log, builder, problems};

#[derive(Serialize, Deserialize)]
struct Order {
    id: u64,
}

/// Cancels an order that was not paid.
#[task]
async fn cancel_order(log: &Log, Payload(order): Payload<Order>) {
    tokio::task::yield_now().await;
    log.push(format!("cancelled {}", order.id));
}

impl Log {
    #[task(name = "note")]
    fn flaky_note(self: &Log, Payload(text): Payload<Option<String>>, cx: &JobContext) -> Result<(), &'static str> {
        self.push(text.unwrap_or_default());
        if cx.attempt() == 1 { Err("once more") } else { Ok(()) }
    }
}

#[task]
#[scheduled(cron = "@daily")]
fn sweep(log: &Log) {
    log.push("swept");
}

#[task]
fn needs_missing_state(_: &u128) {}

#[task(name = "double")]
fn first_double() {}

#[task(name = "double")]
fn second_double() {}

fn after(job: Job, seconds: u64) -> Job {
    job.trigger(trigger::after(Duration::from_secs(seconds)))
}

#[tokio::test(start_paused = true)]
async fn a_task_runs_by_name_or_by_function() {
    let (builder, log) = builder(&[]);
    let scheduler = builder.start().unwrap();
    let jobs = [
        after(Job::task("cancel_order").payload(&Order { id: 1 }), 10),
        after(Job::call(cancel_order, &Order { id: 2 }), 20),
        after(Job::call(Log::flaky_note, &Some("a".to_owned())).retries(1), 30),
        after(Job::task("note").retries(0), 40),
        after(Job::task("sweep"), 50),
    ];
    scheduler.add_all(jobs).await.unwrap();
    let failed = "failed: once more";
    assert_eq!(log.after(60).await, ["cancelled 1", "cancelled 2", "a", failed, "a", "", failed, "swept"]);
}

#[tokio::test(start_paused = true)]
async fn a_timeout_can_be_kept_replaced_or_removed() {
    let (builder, log) = builder(&[]);
    let scheduler = builder.start().unwrap();
    let timeout = |name, id| after(Job::call(cancel_order, &Order { id }).name(name), 1800);
    scheduler.add_all([timeout("paid", 1), timeout("kept", 2), timeout("replaced", 3)]).await.unwrap();
    assert_eq!(scheduler.status("paid").await.unwrap().description(), Some("Cancels an order that was not paid."));
    scheduler.remove("paid").await.unwrap();
    assert_eq!(scheduler.add(timeout("kept", 4)).await.unwrap_err().kind(), ErrorKind::NameTaken);
    scheduler.add(timeout("kept", 5).if_exists(IfExists::Keep)).await.unwrap();
    log.after(1).await;
    scheduler.add(timeout("replaced", 6).if_exists(IfExists::Replace)).await.unwrap();
    assert_eq!(log.after(3600).await, ["cancelled 2", "cancelled 6"]);
}

#[tokio::test]
async fn add_refuses_what_could_not_run() {
    fn not_annotated(_: Payload<u8>) {}
    let scheduler = Scheduler::builder().without_annotated_jobs().state(Log::default()).start().unwrap();
    let cases = [
        (Job::task("cancel_ordr"), "no task is named \"cancel_ordr\"; did you mean \"cancel_order\"?"),
        (Job::task("cancel_order"), "it needs a payload of type `macros::tasks::Order`"),
        (Job::task("cancel_order").payload("7"), "the payload is no `macros::tasks::Order`: invalid type: string"),
        (Job::task("sweep").payload(&7), "it takes no payload"),
        (Job::task("note").payload(&"x".repeat(1024 * 1024)), "the limit is 1048576"),
        (Job::task("note").payload(&HashMap::from([((1, 2), 3)])), "cannot be written as JSON"),
        (Job::task("needs_missing_state"), "there is no state of type `u128`"),
        (Job::task("double"), "has the same name"),
        (Job::task("sweep").scope(Scope::Cluster), "needs a store"),
        (Job::call(not_annotated, &7), "not_annotated` is no task"),
        (Job::blocking(|_| Ok(())).payload(&7), "only a task takes a payload"),
    ];
    for (job, cause) in cases {
        let error = scheduler.add(after(job, 1)).await.unwrap_err();
        assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains(cause), "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_tasks_that_can_run_are_listed() {
    let scheduler = builder(&[]).0.start().unwrap();
    let tasks: Vec<_> = scheduler.tasks().map(|task| (task.name(), task.payload_type().is_some())).collect();
    assert_eq!(tasks, [("cancel_order", true), ("note", true), ("note_amount", true), ("sweep", false)]);
}

#[test]
fn without_only_every_task_is_checked_at_start() {
    let problems = problems(Scheduler::builder().state(Log::default()));
    let of_tasks: Vec<_> = problems.iter().filter(|problem| problem.contains(": task \"")).collect();
    assert_eq!(of_tasks.len(), 2, "{of_tasks:#?}");
    assert!(of_tasks[0].contains("tasks.rs:") && of_tasks[0].contains("\"needs_missing_state\": there is no state"));
    assert!(of_tasks[1].contains("\"double\": the task at"));
}

#[task]
fn note_amount(Payload(amount): Payload<f64>, log: &Log) {
    log.push(amount.to_string());
}

#[tokio::test(start_paused = true)]
async fn a_float_arrives_with_every_digit() {
    let (builder, log) = builder(&[]);
    let scheduler = builder.start().unwrap();
    let amounts: Vec<f64> = (1..200).map(|cents| f64::from(cents) * 1.19 / 7.0).collect();
    let job = |amount: &f64| Job::call(note_amount, amount).trigger(trigger::after(Duration::ZERO));
    scheduler.add_all(amounts.iter().map(job)).await.unwrap();
    let mut arrived: Vec<f64> = log.after(1).await.iter().map(|amount| amount.parse().unwrap()).collect();
    arrived.sort_by(f64::total_cmp);
    assert_eq!(arrived, amounts);
}
