//! Sync programs that make a runtime only to start the scheduler, which then stops with it.

use scheduled_runtime::Scheduler;
use tokio::runtime::Runtime;

pub(crate) fn then_wait_for_a_signal() -> anyhow::Result<()> {
    start()?.block_until_signal();
    Ok(())
}

pub(crate) fn then_sleep() -> anyhow::Result<()> {
    let _scheduler = start()?;
    loop {
        std::thread::park();
    }
}

fn start() -> anyhow::Result<Scheduler> {
    Runtime::new()?.block_on(async {
        let builder = Scheduler::builder();
        if std::env::var("IN_MEMORY").is_ok() {
            Ok(builder.without_annotated_jobs().start()?)
        } else {
            cluster_tests::join(builder).await
        }
    })
}
