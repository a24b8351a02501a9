//! An async job blocks the runtime's only thread for ever, beside a sync job and an async one with a timeout.

use std::sync::Arc;
use std::time::Duration;

use cluster_tests::{announce, say};
use scheduled_runtime::{FailureKind, Job, Scheduler, trigger};
use tokio::sync::Notify;

#[tokio::main(flavor = "current_thread")]
pub(crate) async fn main() -> anyhow::Result<()> {
    let builder = Scheduler::builder().without_annotated_jobs().error_handler(|failure| {
        if (failure.job(), failure.kind()) == ("slow", FailureKind::Timeout) {
            announce("timeout");
        }
    });
    let scheduler = builder.start()?;
    let watched = scheduler.clone();
    std::thread::spawn(move || {
        while !watched.is_shut_down() {
            std::thread::sleep(Duration::from_millis(10));
        }
        announce("stopping");
    });

    // In this order, the program listens for signals before any job starts.
    let (_, added) = tokio::join!(biased; scheduler.run_until_signal(), async { scheduler.add_all(jobs()).await });
    Ok(added?)
}

fn jobs() -> [Job; 3] {
    let beat = Job::blocking(|cx| {
        say("beat", &cx);
        Ok(())
    });

    let slow_has_started = Arc::new(Notify::new());
    let started = slow_has_started.clone();
    let slow = Job::new(move |_| {
        started.notify_one();
        std::future::pending()
    });
    let blocker = Job::new(move |cx| {
        let slow_has_started = slow_has_started.clone();
        async move {
            slow_has_started.notified().await;
            // Only a job that has had to wait is sure to be on the runtime's thread.
            tokio::time::sleep(Duration::from_millis(50)).await;
            say("blocked", &cx);
            loop {
                std::thread::park();
            }
        }
    });

    let now = || trigger::after(Duration::ZERO);
    [
        beat.trigger(trigger::fixed_rate(Duration::from_millis(20))),
        slow.name("slow").trigger(now()).timeout(Duration::from_secs(1)),
        blocker.trigger(now()),
    ]
}
