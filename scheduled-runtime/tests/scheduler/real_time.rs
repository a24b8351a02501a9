//! What only threads and the system clock can show. These wait for events and assert no speed.

use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Barrier, Mutex};
use std::time::Duration;

use scheduled_runtime::jiff::{SignedDuration, Timestamp};
use scheduled_runtime::{
    Builder, Clock, FailureKind, Job, JobContext, JobEvent, JobState, Overlap, Scheduler, trigger,
};

use crate::support::cron;

const TIMEOUTS: Duration = Duration::from_secs(30);

fn builder() -> Builder {
    Scheduler::builder().without_annotated_jobs()
}

fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

fn next<T>(receiver: &Receiver<T>) -> T {
    receiver.recv_timeout(TIMEOUTS).unwrap()
}

fn eventually(is_done: impl Fn() -> bool) {
    let began = std::time::Instant::now();
    while !is_done() {
        assert!(began.elapsed() < TIMEOUTS);
        std::thread::sleep(millis(1));
    }
}

/// Runs a job that awaits and a sync one, three times each, with the `Scheduler` dropped.
async fn runs_both_kinds() {
    let (sender, mut runs) = tokio::sync::mpsc::unbounded_channel();
    let (scheduler, from_sync) = (builder().start().unwrap(), sender.clone());
    let awaits = Job::new(move |_| {
        let sender = sender.clone();
        async move {
            tokio::time::sleep(millis(1)).await;
            Ok(sender.send(std::thread::current().id())?)
        }
    });
    let blocks = Job::blocking(move |_| {
        // Panics on one of the runtime's own threads.
        tokio::runtime::Handle::current().block_on(async {});
        Ok(from_sync.send(std::thread::current().id())?)
    });
    scheduler
        .add_all([awaits, blocks].map(|job| job.trigger(trigger::fixed_delay(millis(5))).repeat(3)))
        .await
        .unwrap();
    drop(scheduler);
    for _ in 0..6 {
        tokio::time::timeout(TIMEOUTS, runs.recv()).await.unwrap().unwrap();
    }
    assert_eq!(tokio::time::timeout(TIMEOUTS, runs.recv()).await, Ok(None));
}

#[tokio::test]
async fn works_on_a_current_thread_runtime() {
    runs_both_kinds().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn works_on_a_multi_thread_runtime() {
    runs_both_kinds().await;
}

#[test]
fn works_in_a_plain_main() {
    let (scheduler, (sender, runs)) = (builder().start().unwrap(), channel());
    let job = move |cx: JobContext| {
        let sender = sender.clone();
        async move {
            tokio::time::sleep(millis(1)).await;
            cx.scheduler().shutdown().await;
            Ok(sender.send(())?)
        }
    };
    scheduler.schedule(trigger::after(millis(5)), job).unwrap();
    assert_eq!(scheduler.block_until_signal().finished(), 1);
    next(&runs);
}

#[test]
fn the_scheduler_stops_with_its_runtime() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let scheduler = runtime.block_on(async { builder().start().unwrap() });
    assert!(!scheduler.is_shut_down());
    let (sender, started) = tokio::sync::oneshot::channel();
    let never_ends = scheduler.pool("default").unwrap().submit(async move {
        sender.send(()).unwrap();
        std::future::pending::<()>().await;
    });
    runtime.block_on(started).unwrap();
    drop(runtime);
    assert!(scheduler.is_shut_down() && never_ends.wait().is_err());
}

#[test]
fn nothing_starts_early_or_twice() {
    let (scheduler, (sender, runs)) = (builder().start().unwrap(), channel());
    let first = Timestamp::now() + millis(20);
    let due: Vec<Timestamp> = (0..500).map(|n| first + Duration::from_nanos(n * 97_003)).collect();
    for instant in &due {
        let sender = sender.clone();
        scheduler
            .schedule_blocking(trigger::at(*instant), move |cx| Ok(sender.send((cx.scheduled_at(), Timestamp::now()))?))
            .unwrap();
    }
    drop(sender);
    let mut seen: Vec<_> = std::iter::from_fn(|| runs.recv_timeout(TIMEOUTS).ok()).collect();
    seen.sort();
    assert_eq!(seen.iter().map(|(due, _)| *due).collect::<Vec<_>>(), due);
    assert!(seen.iter().all(|(due, started)| started >= due));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 20)]
async fn jobs_that_block_hold_back_no_other() {
    let (scheduler, all_started) = (builder().start().unwrap(), Arc::new(Barrier::new(40)));
    let (sender, passed) = channel();
    for n in 0..40 {
        let (all_started, sender) = (all_started.clone(), sender.clone());
        let block = move || Ok(sender.send(all_started.wait().is_leader())?);
        let job =
            if n % 2 == 0 { Job::blocking(move |_| block()) } else { Job::new(move |_| std::future::ready(block())) };
        scheduler.add(job.trigger(trigger::after(millis(n / 10 * 20)))).await.unwrap();
    }
    // Each async job takes one of the runtime's threads.
    assert_eq!((0..40).filter(|_| next(&passed)).count(), 1);
}

#[test]
fn a_forward_step_is_noticed_without_a_call() {
    let (clock, (sender, runs)) = (Clock::system(), channel());
    let scheduler = builder().clock(clock.clone()).start().unwrap();
    scheduler.schedule_blocking(cron("@yearly"), move |cx| Ok(sender.send(cx.scheduled_at())?)).unwrap();
    clock.step(SignedDuration::from_hours(24 * 367));
    assert!(next(&runs) > Timestamp::now());
}

#[test]
fn a_sync_job_that_outlasts_its_timeout_is_reported_once_and_counts_as_running() {
    let ((failed, failures), (release, released)) = (channel(), channel());
    let scheduler = builder().error_handler(move |failure| failed.send(failure.kind()).unwrap()).start().unwrap();
    let released = Mutex::new(released);
    let hangs = Job::blocking(move |cx| {
        next(&released.lock().unwrap());
        cx.end_schedule();
        Err(format!("cancelled: {}", cx.is_cancelled()).into())
    });
    let job = hangs.name("job").trigger(trigger::fixed_rate(millis(2))).overlap(Overlap::Skip).timeout(millis(10));
    let job = scheduler.add(job).wait().unwrap();
    assert_eq!(next(&failures), FailureKind::Timeout);
    let status = || job.status().wait().unwrap();
    eventually(|| status().skipped() > 20);
    assert_eq!((status().runs(), status().state()), (1, JobState::Running));
    release.send(()).unwrap();
    eventually(|| status().state() == JobState::Finished);
    assert_eq!(
        (status().failures(), status().last_error(), failures.try_iter().count()),
        (1, Some("timed out after 10ms"), 0)
    );
}

#[test]
fn threads_keep_a_pools_size_and_run_every_closure() {
    let scheduler = builder().pool("three", 3).start().unwrap();
    let (pool, busy) = (scheduler.pool("three").unwrap(), Arc::new(()));
    let submit = |_| {
        let busy = Arc::downgrade(&busy);
        pool.submit_blocking(move || {
            let held = busy.upgrade().unwrap();
            std::thread::sleep(Duration::from_micros(300));
            Arc::strong_count(&held) - 1
        })
    };
    let most = std::thread::scope(|scope| {
        let callers = [(); 4].map(|()| {
            scope
                .spawn(|| (0..100).map(submit).collect::<Vec<_>>().into_iter().map(|reply| reply.wait().unwrap()).max())
        });
        callers.map(|caller| caller.join().unwrap()).into_iter().max().flatten()
    });
    assert!(matches!(most, Some(2..=3)), "{most:?}");
}

#[test]
fn a_slow_listener_takes_one_thread_and_holds_back_no_run() {
    let ((heard, hearings), (release, released), (ran, runs)) = (channel(), channel::<()>(), channel());
    let released = Mutex::new(released);
    let listener = move |event: &JobEvent<'_>| {
        if matches!(event, JobEvent::Scheduled { .. }) {
            heard.send(std::thread::current().id()).unwrap();
            _ = released.lock().unwrap().recv();
        }
    };
    let scheduler = builder().listener(listener).start().unwrap();
    scheduler.add_all((0..200).map(|_| Job::blocking(|_| Ok(())).trigger(cron("@yearly")))).wait().unwrap();
    scheduler.schedule_blocking(trigger::after(millis(20)), move |_| Ok(ran.send(())?)).unwrap();
    next(&runs);
    drop(release);
    assert_eq!((0..201).map(|_| next(&hearings)).collect::<std::collections::HashSet<_>>().len(), 1);
}

#[test]
fn a_handler_pauses_a_timed_out_sync_job_before_its_next_run() {
    let (handling, is_handling) = channel();
    let is_handling = Mutex::new(is_handling);
    let job = Job::blocking(move |_| Ok(is_handling.lock().unwrap().recv()?)).on_error(move |failure| {
        handling.send(()).unwrap();
        std::thread::sleep(millis(30));
        failure.pause_job();
    });
    let job =
        builder().start().unwrap().add(job.trigger(trigger::fixed_rate(millis(1))).timeout(millis(5))).wait().unwrap();
    eventually(|| job.status().wait().unwrap().is_paused());
    assert_eq!(job.status().wait().unwrap().runs(), 1);
}

#[test]
fn a_timeout_stops_a_job_whose_awaits_are_always_ready() {
    let (failed, failures) = channel();
    let busy = Job::new(|_| async {
        loop {
            tokio::task::coop::consume_budget().await;
        }
    });
    let busy = busy.on_error(move |failure| failed.send(failure.kind()).unwrap());
    builder().start().unwrap().add(busy.trigger(trigger::after(millis(0))).timeout(millis(5))).wait().unwrap();
    assert_eq!(next(&failures), FailureKind::Timeout);
}

#[test]
fn jobs_that_wait_go_on_while_a_later_one_of_their_burst_blocks() {
    let (scheduler, (sender, ended), (report, all_ended)) = (builder().start().unwrap(), channel(), channel());
    let waits = |_| {
        let sender = sender.clone();
        Job::new(move |_| {
            let sender = sender.clone();
            async move {
                tokio::time::sleep(millis(1)).await;
                Ok(sender.send(())?)
            }
        })
    };
    let ended = Mutex::new(ended);
    let blocks = Job::blocking(move |_| Ok(report.send(ended.lock().unwrap().iter().take(50).count())?));
    let due = Timestamp::now() + millis(20);
    scheduler.add_all((0..50).map(waits).chain([blocks]).map(|job| job.trigger(trigger::at(due)))).wait().unwrap();
    assert_eq!(next(&all_ended), 50);
}

#[test]
fn a_jobs_destructor_can_ask_for_shutdown() {
    struct Stops(Scheduler, std::sync::mpsc::Sender<bool>);

    impl Drop for Stops {
        fn drop(&mut self) {
            self.1.send(self.0.shutdown().wait().is_clean()).unwrap();
        }
    }

    let (scheduler, (sender, answers)) = (builder().grace_period(Duration::from_hours(1)).start().unwrap(), channel());
    let stops = Stops(scheduler.clone(), sender);
    let holds = Job::blocking(move |_| {
        let _held = &stops;
        Ok(())
    });
    // The worker drops the first on its way to the second, which already counts as running.
    let (jobs, due) = ([holds, Job::blocking(|_| Ok(()))], Timestamp::now() + millis(20));
    scheduler.add_all(jobs.map(|job| job.trigger(trigger::at(due)))).wait().unwrap();
    assert!(next(&answers));
}
