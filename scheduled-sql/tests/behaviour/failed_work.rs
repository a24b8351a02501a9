//! A one-shot that has failed stays until it is retried or removed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use scheduled_runtime::{
    Builder, ErrorKind, FailureKind, IfExists, Job, JobContext, JobError, JobQuery, JobState, Payload, RunResult,
    Scheduler, task,
};

use crate::crowd::push_out_ended_jobs;
use crate::logs;
use crate::world::{
    Log, World, eventually, failing, job, job_doing, simulate, taking, trigger, with_and_without_a_store,
};

with_and_without_a_store!(
    successes_do_not_push_out_a_failed_job,
    a_failed_job_keeps_its_payload_and_error_without_history,
    a_retry_is_a_fresh_set_of_attempts_at_the_same_run,
    only_a_failed_job_can_be_retried,
    run_now_retries_a_failed_job,
    an_unnamed_task_job_that_fails_stays,
    retry_all_takes_every_match,
    an_error_that_a_job_has_got_over_matches_no_filter,
    remove_all_takes_every_match,
    failed_age_deletes_older_failed_jobs,
    a_failed_job_holds_its_name_against_keep_and_not_replace,
    a_failed_job_whose_name_is_taken_stays_as_superseded,
    only_its_own_retry_runs_a_superseded_job,
);

mod stored {
    use super::{a_lost_one_shot_is_failed, history_age_spares_failed_jobs};
    crate::support::on_each_database!(crate::world::simulate: a_lost_one_shot_is_failed, history_age_spares_failed_jobs);
}

#[derive(Default)]
struct Bank {
    is_up: AtomicBool,
}

/// While the bank is down, it fails with its payload as the error.
#[task]
async fn refund(Payload(error): Payload<String>, bank: &Bank, log: &Log, cx: JobContext) -> Result<(), JobError> {
    log.start(&cx);
    if bank.is_up.load(Ordering::SeqCst) { Ok(()) } else { Err(error.into()) }
}

fn refund_job(name: &str, error: &str) -> Job {
    Job::call(refund, &error.to_owned()).name(name).trigger(trigger("after 0s")).retries(0)
}

async fn with_bank(world: &World, builder: Builder) -> (Scheduler, Arc<Bank>) {
    let bank = Arc::<Bank>::default();
    (world.start(builder.shared_state(bank.clone())).await, bank)
}

fn failed() -> JobQuery {
    JobQuery::new().state(JobState::Failed)
}

async fn names(node: &Scheduler, query: JobQuery) -> Vec<String> {
    node.jobs(query).await.unwrap().jobs().iter().map(|job| job.name().to_owned()).collect()
}

async fn state(node: &Scheduler, job: &str) -> JobState {
    node.status(job).await.unwrap().state()
}

async fn successes_do_not_push_out_a_failed_job(world: &World) {
    let node = world.node().await;
    node.add(job_doing("refund", "after 0s", &failing(1)).retries(0)).await.unwrap();
    world.until(1).await;
    let node = push_out_ended_jobs(world, node).await;
    let status = node.status("refund").await.unwrap();
    assert_eq!((status.state(), status.last_error()), (JobState::Failed, Some("broken")));

    node.remove("refund").await.unwrap();
    assert_eq!(node.jobs(failed()).await.unwrap().total(), 0);
}

async fn a_failed_job_keeps_its_payload_and_error_without_history(world: &World) {
    let (node, _) = with_bank(world, world.builder().history(0)).await;
    node.add(refund_job("refund", "502")).await.unwrap();
    world.until(1).await;
    let status = node.status("refund").await.unwrap();
    assert_eq!((status.state(), status.last_error()), (JobState::Failed, Some("502")));

    node.retry("refund").await.unwrap();
    world.until(2).await;
    assert_eq!(world.log.failures(), vec![(FailureKind::Error, "502".to_owned()); 2]);
}

async fn a_retry_is_a_fresh_set_of_attempts_at_the_same_run(world: &World) {
    let (node, bank) = with_bank(world, world.builder()).await;
    let handle = node.add(refund_job("refund", "502").retries(1)).await.unwrap();
    world.until(10).await;
    node.retry("refund").await.unwrap();
    world.until(20).await;
    assert_eq!(state(&node, "refund").await, JobState::Failed);

    bank.is_up.store(true, Ordering::SeqCst);
    handle.retry().await.unwrap();
    world.until(30).await;
    let starts = world.log.of("refund");
    let attempts: Vec<_> = starts.iter().map(|start| (start.at, start.attempt)).collect();
    assert_eq!(attempts, [(0, 1), (1, 2), (10, 1), (11, 2), (20, 1)]);
    assert!(starts.iter().all(|start| start.run_id == starts[0].run_id), "{starts:?}");
    let status = handle.status().await.unwrap();
    assert_eq!((status.state(), status.is_failing(), status.failures()), (JobState::Finished, false, 4));
}

async fn only_a_failed_job_can_be_retried(world: &World) {
    let node = world.node().await;
    let jobs = [
        job("waiting", "after 1h"),
        job("succeeded", "after 0s"),
        job_doing("running", "after 0s", &taking(&[100])),
        job_doing("cancelled", "after 0s", &taking(&[100])),
        job_doing("retrying", "after 0s", &failing(1)).retries(1).backoff(Duration::from_hours(1)),
        job_doing("recurring", "fixed_rate 1h", &failing(1)),
    ];
    node.add_all(jobs).await.unwrap();
    world.until(1).await;
    node.cancel_runs("cancelled").await.unwrap();
    world.until(2).await;
    for name in ["waiting", "succeeded", "running", "cancelled", "retrying", "recurring"] {
        assert_eq!(node.retry(name).await.unwrap_err().kind(), ErrorKind::Refused, "{name}");
    }
    assert_eq!(node.retry("nobody").await.unwrap_err().kind(), ErrorKind::UnknownJob);
    assert_eq!(node.retry_all(JobQuery::new()).await.unwrap(), 0);
}

async fn run_now_retries_a_failed_job(world: &World) {
    let (node, bank) = with_bank(world, world.builder()).await;
    node.add(refund_job("refund", "502")).await.unwrap();
    world.until(5).await;
    bank.is_up.store(true, Ordering::SeqCst);
    node.run_now("refund").await.unwrap();
    world.until(10).await;
    let [first, second] = &world.log.of("refund")[..] else { panic!("{:?}", world.log.of("refund")) };
    assert_eq!((second.at, &second.run_id), (5, &first.run_id));
    assert_eq!(state(&node, "refund").await, JobState::Finished);
}

async fn an_unnamed_task_job_that_fails_stays(world: &World) {
    let (node, _) = with_bank(world, world.builder()).await;
    let handle = node.add(Job::call(refund, &"502".to_owned()).trigger(trigger("after 0s")).retries(0)).await.unwrap();
    node.schedule_blocking(trigger("after 0s"), |_| Err("an unnamed closure is forgotten".into())).unwrap();
    world.until(1).await;
    assert_eq!(names(&node, failed()).await, [handle.name()]);
    node.retry(handle.name()).await.unwrap();
    world.until(2).await;
    assert_eq!(world.starts(&handle.name()), [0, 1]);
}

/// Leaves 300 failed refunds that the returned query matches, though its page holds two, and three jobs that it does not.
async fn fail_many(world: &World, node: &Scheduler) -> JobQuery {
    node.add_all((0..300).map(|n| refund_job(&format!("refund-{n}"), "HTTP 502 Bad Gateway"))).await.unwrap();
    let other_task = crate::world::Work { error: " by a 502".to_owned(), ..failing(1) };
    let others = [
        refund_job("other error", "HTTP 404"),
        job_doing("other task", "after 0s", &other_task).retries(0),
        refund_job("other state", "HTTP 502").retries(1).backoff(Duration::from_hours(1)),
    ];
    node.add_all(others).await.unwrap();
    world.until(1).await;
    let query = failed().task("refund").error_contains("502").limit(2);
    assert_eq!(node.jobs(query.clone()).await.unwrap().total(), 300);
    assert_eq!(node.jobs(failed().error_contains("H%2")).await.unwrap().total(), 0, "the text is no pattern");
    assert_eq!(node.jobs(failed().error_contains(" bad GATEWAY\n")).await.unwrap().total(), 300);
    query
}

async fn an_error_that_a_job_has_got_over_matches_no_filter(world: &World) {
    let (node, bank) = with_bank(world, world.builder()).await;
    node.add(refund_job("mended", "HTTP 502")).await.unwrap();
    world.until(1).await;
    let query = JobQuery::new().error_contains("502");
    assert_eq!(names(&node, query.clone()).await, ["mended"]);
    bank.is_up.store(true, Ordering::SeqCst);
    node.retry("mended").await.unwrap();
    world.until(2).await;
    assert_eq!(node.remove_all(query).await.unwrap(), 0);
}

async fn retry_all_takes_every_match(world: &World) {
    let (node, bank) = with_bank(world, world.builder()).await;
    let query = fail_many(world, &node).await;
    bank.is_up.store(true, Ordering::SeqCst);
    assert_eq!(node.retry_all(query).await.unwrap(), 300);
    world.until(2).await;
    assert!((0..300).all(|n| world.starts(&format!("refund-{n}")) == [0, 1]));
    assert_eq!(["other error", "other task", "other state"].map(|job| world.starts(job)), [[0]; 3]);
    assert_eq!(names(&node, failed()).await, ["other error", "other task"]);
}

async fn remove_all_takes_every_match(world: &World) {
    let (node, _) = with_bank(world, world.builder()).await;
    let query = fail_many(world, &node).await;
    assert_eq!(node.remove_all(query).await.unwrap(), 300);
    assert_eq!(names(&node, JobQuery::new()).await, ["other error", "other state", "other task"]);
}

async fn failed_age_deletes_older_failed_jobs(world: &World) {
    let builder = || world.builder().failed_age(Duration::from_hours(1));
    let node = world.start(builder()).await;
    let fails = |name, schedule| job_doing(name, schedule, &failing(1)).retries(0);
    node.add_all([fails("old", "after 0s"), fails("young", "after 90m")]).await.unwrap();
    world.until(7200).await;
    let node = world.restart_with(node, builder()).await;
    eventually(async || node.status("old").await.is_err()).await;
    assert_eq!(names(&node, failed()).await, ["young"]);
}

async fn a_failed_job_holds_its_name_against_keep_and_not_replace(world: &World) {
    let (node, _) = with_bank(world, world.builder()).await;
    node.add(refund_job("refund", "502")).await.unwrap();
    world.until(200_000).await;
    assert!(!node.add(job("refund", "after 0s").if_exists(IfExists::Keep)).await.unwrap().was_added());
    assert_eq!(state(&node, "refund").await, JobState::Failed);

    assert!(node.add(job("refund", "after 5s").if_exists(IfExists::Replace)).await.unwrap().was_added());
    world.until(200_010).await;
    assert_eq!(world.starts("refund"), [0, 200_005]);
    assert_eq!(names(&node, JobQuery::new()).await, ["refund"]);
    assert_eq!(state(&node, "refund").await, JobState::Finished);
}

async fn a_failed_job_whose_name_is_taken_stays_as_superseded(world: &World) {
    let (node, _) = with_bank(world, world.builder()).await;
    let first = node.add(refund_job("refund", "first")).await.unwrap();
    world.until(1).await;
    let second = node.add(refund_job("refund", "second")).await.unwrap();
    world.until(2).await;
    let third = node.add(job("refund", "after 1h").if_exists(IfExists::KeepWaiting)).await.unwrap();
    assert!(second.was_added() && third.was_added());

    for (handle, error) in [(first, "first"), (second, "second")] {
        let old = handle.status().await.unwrap();
        assert_eq!((old.state(), old.is_superseded(), old.last_error()), (JobState::Failed, true, Some(error)));
        assert_eq!(old.recent_runs().len(), 1);
        let suffix = old.name().strip_prefix("refund#").unwrap();
        assert!(suffix.len() == 16 && suffix.chars().all(|digit| digit.is_ascii_hexdigit()), "{suffix}");
        assert!(names(&node, failed()).await.contains(&old.name().to_owned()));
    }
    let new = node.status("refund").await.unwrap();
    assert_eq!((new.state(), new.is_superseded(), new.last_error()), (JobState::Scheduled, false, None));

    let longest = "é".repeat(127);
    let old = node.add(refund_job(&longest, "long")).await.unwrap();
    world.until(3).await;
    node.add(job(&longest, "after 1h")).await.unwrap();
    let renamed = old.status().await.unwrap().name().to_owned();
    assert!(renamed.len() <= 255 && node.status(&renamed).await.unwrap().is_superseded(), "{renamed}");
}

async fn only_its_own_retry_runs_a_superseded_job(world: &World) {
    let (node, _) = with_bank(world, world.builder()).await;
    let old = node.add(refund_job("refund", "old").group("refunds")).await.unwrap();
    world.until(1).await;
    node.add(job("refund", "after 1h")).await.unwrap();
    let renamed = old.status().await.unwrap().name().to_owned();

    assert_eq!(node.retry_all(failed()).await.unwrap(), 0);
    assert_eq!(node.group("refunds").run_now().await.unwrap(), 0);
    assert_eq!(node.run_now(&renamed).await.unwrap_err().kind(), ErrorKind::Refused);
    assert_eq!(node.reschedule(&renamed, trigger("after 1s")).await.unwrap_err().kind(), ErrorKind::Refused);
    world.until(5).await;
    assert_eq!(world.log.failures().len(), 1);

    node.retry(&renamed).await.unwrap();
    world.until(6).await;
    old.retry().await.unwrap();
    world.until(7).await;
    assert_eq!(world.log.failures(), vec![(FailureKind::Error, "old".to_owned()); 3]);
    assert_eq!(node.remove_all(failed()).await.unwrap(), 1);
    assert_eq!(names(&node, JobQuery::new()).await, ["refund"]);
}

async fn a_lost_one_shot_is_failed(world: &World) {
    let node = world.node().await;
    node.add(job_doing("lost", "after 0s", &taking(&[100, 0])).recover(false)).await.unwrap();
    world.until(1).await;
    let node = world.restart(node).await;
    world.until(5).await;
    let status = node.status("lost").await.unwrap();
    assert_eq!(
        (status.state(), status.recent_runs()[0].result()),
        (JobState::Failed, RunResult::Failed(FailureKind::Lost))
    );

    node.retry("lost").await.unwrap();
    world.until(6).await;
    let [first, second] = &world.log.of("lost")[..] else { panic!("{:?}", world.log.of("lost")) };
    assert_eq!((second.at, &second.run_id), (5, &first.run_id));
}

async fn history_age_spares_failed_jobs(world: &World) {
    let node = world.node().await;
    node.add_all([job_doing("failed", "after 0s", &failing(1)).retries(0), job("succeeded", "after 1s")])
        .await
        .unwrap();
    world.until(100 * 86_400).await;
    let node = world.restart(node).await;
    eventually(async || node.status("succeeded").await.is_err()).await;
    let status = node.status("failed").await.unwrap();
    assert_eq!((status.state(), status.last_error()), (JobState::Failed, Some("broken")));
}

#[test]
fn memory_keeps_the_latest_ten_thousand_failed_jobs_and_logs_each_that_it_drops() {
    logs::record();
    simulate(None, async |world| {
        let node = world.node().await;
        let fails = |name: &str| Job::new(|_| async { Err("no".into()) }).name(name).trigger(trigger("after 0s"));
        node.add(fails("the-oldest-failure")).await.unwrap();
        world.until(1).await;
        node.add_all((1..10_000).map(|n| fails(&format!("job-{n}")))).await.unwrap();
        world.until(2).await;
        assert_eq!(state(&node, "the-oldest-failure").await, JobState::Failed);
        assert_eq!(logs::containing("the-oldest-failure"), [""; 0]);

        node.add(fails("one too many")).await.unwrap();
        world.until(3).await;
        assert_eq!(node.jobs(failed()).await.unwrap().total(), 10_000);
        assert_eq!(node.status("the-oldest-failure").await.unwrap_err().kind(), ErrorKind::UnknownJob);
        assert_eq!(logs::containing("the-oldest-failure").len(), 1);
    });
}
