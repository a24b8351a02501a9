//! One node, set up by its environment.

use std::env::var;
use std::time::Duration;

use scheduled_runtime::jiff::SignedDuration;
use scheduled_runtime::{Clock, Scheduler};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    cluster_tests::exit_with_the_test();
    let clock = Clock::system();
    clock.step(var("SKEW").map_or(Ok(SignedDuration::ZERO), |skew| skew.parse())?);
    let mut builder = Scheduler::builder().clock(clock);
    if let Ok(millis) = var("HISTORY_MILLIS") {
        builder = builder.history_age(Duration::from_millis(millis.parse()?));
    }
    if var("STALL_BEFORE_START").is_ok() {
        builder = builder.skip_if(|cx| {
            cluster_tests::say("claimed", cx);
            loop {
                std::thread::park();
            }
        });
    }
    let scheduler = cluster_tests::join(builder).await?;
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    cluster_tests::announce("ready");
    terminate.recv().await;
    scheduler.shutdown().await;
    Ok(())
}
