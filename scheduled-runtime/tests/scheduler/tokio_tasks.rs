//! An async job is at home in tokio: it has a task, yields as any task does, and holds back no other.

use std::sync::mpsc::channel;
use std::sync::{Arc, Barrier};
use std::time::Duration;

use scheduled_runtime::{Builder, ErrorKind, FailureKind, Job, JobState, Schedule, Scheduler, trigger};
use tokio::sync::mpsc::unbounded_channel;

const PATIENCE: Duration = Duration::from_secs(30);

fn builder() -> Builder {
    Scheduler::builder().without_annotated_jobs()
}

fn at_once() -> Schedule {
    trigger::after(Duration::ZERO)
}

#[tokio::test]
async fn a_job_has_one_task_id_throughout_and_shares_it_with_no_job_beside_it() {
    let (scheduler, (sender, mut ids)) = (builder().start().unwrap(), unbounded_channel());
    let all_started = Arc::new(tokio::sync::Barrier::new(3));
    let job = |_| {
        let (sender, all_started) = (sender.clone(), all_started.clone());
        let job = Job::new(move |_| {
            let (sender, all_started) = (sender.clone(), all_started.clone());
            async move {
                let first = tokio::task::id();
                all_started.wait().await;
                Ok(sender.send((first, tokio::task::id()))?)
            }
        });
        job.trigger(at_once())
    };
    scheduler.add_all((0..3).map(job)).await.unwrap();
    let mut seen = std::collections::HashSet::new();
    for _ in 0..3 {
        let (first, last) = tokio::time::timeout(PATIENCE, ids.recv()).await.unwrap().unwrap();
        assert!(first == last && seen.insert(first));
    }
}

#[tokio::test]
async fn a_loop_on_a_channel_that_is_always_ready_yields_and_can_be_cancelled() {
    let (scheduler, (started, mut has_started)) = (builder().start().unwrap(), unbounded_channel());
    let spin = Job::new(move |_| {
        let (started, (sender, mut receiver)) = (started.clone(), unbounded_channel());
        async move {
            started.send(())?;
            loop {
                sender.send(())?;
                receiver.recv().await;
            }
        }
    });
    let job = scheduler.add(spin.name("spin").trigger(at_once())).await.unwrap();
    has_started.recv().await;
    job.cancel_runs().await.unwrap();
    assert!(scheduler.shutdown().await.is_clean());
    assert_eq!(job.status().await.unwrap().state(), JobState::Finished);
}

#[test]
fn async_jobs_that_block_use_all_of_the_runtimes_threads() {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(4).build().unwrap();
    let scheduler = runtime.block_on(async { builder().start().unwrap() });
    let (all_blocked, (sender, passed)) = (Arc::new(Barrier::new(4)), channel());
    let job = |_| {
        let (all_blocked, sender) = (all_blocked.clone(), sender.clone());
        let job = Job::new(move |_| {
            all_blocked.wait();
            std::future::ready(sender.send(()).map_err(Into::into))
        });
        job.trigger(at_once())
    };
    scheduler.add_all((0..4).map(job)).wait().unwrap();
    let passed = (0..4).take_while(|_| passed.recv_timeout(PATIENCE).is_ok()).count();
    scheduler.shutdown();
    runtime.shutdown_background();
    assert_eq!(passed, 4);
}

#[test]
fn a_job_that_times_out_before_the_runtime_is_free_is_reported_and_never_called() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let (sender, failures) = channel();
    let builder = builder().error_handler(move |failure| sender.send(failure.kind()).unwrap());
    let scheduler = runtime.block_on(async { builder.start().unwrap() });
    let (called, calls) = channel();
    let job = Job::new(move |_| std::future::ready(called.send(()).map_err(Into::into)));
    scheduler.add(job.trigger(at_once()).timeout(Duration::from_millis(10))).wait().unwrap();
    assert_eq!(failures.recv_timeout(PATIENCE), Ok(FailureKind::Timeout));

    assert!(runtime.block_on(async { scheduler.shutdown().await }).is_clean());
    assert_eq!((calls.try_iter().count(), failures.try_iter().count()), (0, 0));
}

#[test]
fn closures_that_wait_for_a_runtime_that_is_dropped_get_an_answer() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let pool = runtime.block_on(async { builder().start().unwrap() }).pool("default").unwrap();
    let replies = [pool.submit(async {}), pool.submit(async {})];
    while pool.active() < 2 {
        std::thread::yield_now();
    }
    drop(runtime);
    assert_eq!(replies.map(|reply| reply.wait().unwrap_err().kind()), [ErrorKind::ShutDown; 2]);
}

#[test]
fn a_stack_size_that_cannot_work_fails_the_start() {
    for bytes in [0, usize::MAX / 2] {
        let error = builder().thread_stack_size(bytes).start().unwrap_err();
        assert!(error.kind() == ErrorKind::Start && error.to_string().contains("thread_stack_size"), "{error}");
    }
}
