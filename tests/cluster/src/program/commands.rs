//! Commands that add the job named in `JOB`, and return from `main` with no shutdown.

use std::sync::LazyLock;
use std::time::Duration;

use scheduled_runtime::{IfExists, Job, Scheduler, trigger};
use tokio::runtime::Runtime;

#[tokio::main]
pub(crate) async fn with_tokio_main() -> anyhow::Result<()> {
    add_a_job().await
}

/// The runtime is never dropped, so it cannot tell the scheduler that the program is ending.
pub(crate) fn with_static_runtime() -> anyhow::Result<()> {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().expect("a runtime"));
    RUNTIME.block_on(add_a_job())
}

async fn add_a_job() -> anyhow::Result<()> {
    let scheduler = cluster_tests::join(Scheduler::builder()).await?;
    let job = Job::task("work").payload(&0).name(std::env::var("JOB")?).if_exists(IfExists::Keep);
    scheduler.add(job.trigger(trigger::after(Duration::ZERO))).await?;

    // A real command claims a run only if it wins a race with its own exit. This one always does.
    while scheduler.pool("default")?.active() == 0 {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    Ok(())
}
