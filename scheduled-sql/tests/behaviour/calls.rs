//! Control calls neither lose a run nor repeat one, whatever the job is doing.

use std::time::Duration;

use scheduled_runtime::{IfExists, Job, JobContext, JobError, JobState, Payload, task};

use crate::world::{Log, World, failing, job, job_doing, sleep, taking, trigger, with_and_without_a_store};

with_and_without_a_store!(
    run_now_starts_the_attempt_that_a_one_shot_waits_for,
    group_calls_pass_over_jobs_that_have_ended,
    a_job_can_remove_itself_and_add_itself_again,
    calls_take_effect_in_the_order_made,
    a_call_during_a_run_loses_no_count_of_skipped_occurrences,
);

async fn run_now_starts_the_attempt_that_a_one_shot_waits_for(world: &World) {
    let node = world.node().await;
    let flaky = |name| job_doing(name, "after 0s", &failing(1)).retries(3).backoff(Duration::from_secs(100));
    node.add_all(["waiting", "paused"].map(flaky)).await.unwrap();
    world.until(5).await;
    node.pause("paused").await.unwrap();
    for name in ["waiting", "paused"] {
        node.run_now(name).await.unwrap();
    }
    world.until(10).await;
    node.resume("paused").await.unwrap();
    world.until(500).await;
    for name in ["waiting", "paused"] {
        let [first, second] = &world.log.of(name)[..] else { panic!("{:?}", world.log.of(name)) };
        assert_eq!((second.at, second.attempt, &second.run_id), (5, 2, &first.run_id), "{name}");
        assert_eq!(node.status(name).await.unwrap().state(), JobState::Finished);
    }
}

async fn group_calls_pass_over_jobs_that_have_ended(world: &World) {
    let node = world.node().await;
    let jobs = [
        job("succeeded", "after 0s"),
        job_doing("failed", "after 0s", &failing(1)).retries(0),
        job("daily", "0 0 1 * * *"),
    ];
    node.add_all(jobs.map(|job| job.group("mail"))).await.unwrap();
    world.until(5).await;
    let group = node.group("mail");
    let reached = group.run_now().await.unwrap();
    world.until(10).await;
    assert_eq!(
        (["succeeded", "failed", "daily"].map(|job| world.starts(job)), reached),
        ([vec![0], vec![0], vec![5]], 1)
    );

    assert_eq!([group.pause().await, group.cancel_runs().await, group.reset().await].map(Result::unwrap), [1; 3]);
    assert!(!node.status("failed").await.unwrap().is_paused());
    node.pause("failed").await.unwrap();
    assert_eq!([group.resume().await, group.remove().await].map(Result::unwrap), [2, 3]);
}

#[task]
async fn renew(Payload(by_handle): Payload<bool>, log: &Log, cx: JobContext) -> Result<(), JobError> {
    log.start(&cx);
    if by_handle {
        cx.handle().cancel();
    } else {
        cx.scheduler().remove(cx.name()).await?;
    }
    // A cancelled run would be dropped here.
    sleep(2).await;
    cx.scheduler().add(renewal(cx.name(), by_handle)).await?;
    Ok(())
}

fn renewal(name: &str, by_handle: bool) -> Job {
    Job::task("renew").payload(&by_handle).name(name).trigger(trigger("after 10s"))
}

async fn a_job_can_remove_itself_and_add_itself_again(world: &World) {
    world.node().await.add_all([renewal("by name", false), renewal("by handle", true)]).await.unwrap();
    world.until(40).await;
    assert_eq!([world.starts("by name"), world.starts("by handle")], [[10, 22, 34]; 2]);
    assert_eq!(world.log.failures(), []);
}

async fn calls_take_effect_in_the_order_made(world: &World) {
    let node = world.node().await;
    let mut replies = Vec::new();
    for name in (0..30).map(|n| format!("job-{n}")) {
        let (first, removed) = (node.add(job(&name, "@daily")), node.remove(&name));
        let (second, paused) = (node.add(job(&name, "after 5s")), node.pause(&name));
        replies.push((first, removed, second, paused, name));
    }
    for (first, removed, second, paused, name) in replies {
        first.await.and(removed.await).and(second.await).and(paused.await).unwrap();
        assert_eq!(node.status(name).await.unwrap().state(), JobState::Paused);
    }
}

async fn a_call_during_a_run_loses_no_count_of_skipped_occurrences(world: &World) {
    let (node, names) = (world.node().await, ["paused", "rescheduled", "replaced"]);
    node.add_all(names.map(|name| job_doing(name, "*/10 * * * * *", &taking(&[35])))).await.unwrap();
    world.until(35).await;
    node.pause("paused").await.unwrap();
    node.reschedule("rescheduled", trigger("@daily")).await.unwrap();
    node.add(job("replaced", "@daily").if_exists(IfExists::Replace)).await.unwrap();
    world.until(50).await;
    for name in names {
        let status = node.status(name).await.unwrap();
        assert_eq!((status.runs(), status.skipped(), status.missed()), (1, 2, 0), "{name}");
    }
}

#[cfg(feature = "sqlite")]
mod inside_a_transaction_on_sqlite {
    use std::sync::Arc;

    use scheduled_runtime::{Error, ErrorKind, Job, JobContext, task};
    use scheduled_sql::Transaction;
    use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

    use crate::site::{finished, in_real_time};
    use crate::support::Kind;
    use crate::world::{job, trigger};

    struct Answers(UnboundedSender<Result<(), Error>>);

    #[task]
    async fn control(_tx: Transaction<sqlx::Sqlite>, answers: &Answers, cx: JobContext) {
        let node = cx.scheduler();
        answers.0.send(node.pause("other").await).unwrap();
        answers.0.send(node.add(job("new", "@daily")).await.map(drop)).unwrap();
        answers.0.send(node.group("all").remove().await.map(drop)).unwrap();
        answers.0.send(node.status("other").await.map(drop)).unwrap();
    }

    #[test]
    fn a_call_that_would_wait_for_it_is_refused_with_the_fix() {
        in_real_time(Kind::Sqlite, async |site| {
            let (sender, mut answers) = unbounded_channel();
            let builder = site.builder().shared_state(Arc::new(Answers(sender)));
            let node = builder.start_with(site.db.open().await.unwrap()).await.unwrap();
            let control = Job::task("control").name("control").trigger(trigger("after 0s"));
            node.add_all([job("other", "@daily").group("all"), control]).await.unwrap();
            for _ in 0..3 {
                let error = answers.recv().await.unwrap().unwrap_err();
                assert!(error.kind() == ErrorKind::Refused && error.to_string().contains("add_in"), "{error}");
            }
            answers.recv().await.unwrap().expect("reading needs no lock");
            finished(&node, "control").await;
            assert!(!node.status("other").await.unwrap().is_paused() && node.status("new").await.is_err());
            node.shutdown().await;
        });
    }
}
