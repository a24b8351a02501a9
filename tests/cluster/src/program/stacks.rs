//! Programs that ask for a large stack, and run one job that needs it.

use std::hint::black_box;
use std::time::Duration;

use scheduled_runtime::{Builder, Job, JobContext, Scheduler, trigger};

const MIB: usize = 1 << 20;
/// Twice what a thread has by default, even the main one.
const NEEDED: usize = 16 * MIB;
const STACK: usize = 4 * NEEDED;

pub(crate) fn async_job_on_the_programs_runtime() -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread().thread_stack_size(STACK).enable_all().build()?;
    let _entered = runtime.enter();
    run(Scheduler::builder(), async_job())
}

pub(crate) fn async_job_on_the_schedulers_runtime() -> anyhow::Result<()> {
    run(Scheduler::builder().thread_stack_size(STACK), async_job())
}

pub(crate) fn sync_job() -> anyhow::Result<()> {
    let job = Job::blocking(|cx| {
        descend(NEEDED);
        finish(&cx);
        Ok(())
    });
    run(Scheduler::builder().thread_stack_size(STACK), job)
}

/// Needs the stack both before its first wait and after it.
fn async_job() -> Job {
    Job::new(|cx| async move {
        descend(NEEDED);
        tokio::time::sleep(Duration::from_millis(10)).await;
        descend(NEEDED);
        finish(&cx);
        Ok(())
    })
}

fn run(builder: Builder, job: Job) -> anyhow::Result<()> {
    let scheduler = builder.without_annotated_jobs().start()?;
    scheduler.add(job.trigger(trigger::after(Duration::ZERO))).wait()?;
    scheduler.block_until_signal();
    Ok(())
}

fn descend(bytes: usize) {
    let mut frame = [0_u8; 8192];
    black_box(&mut frame);
    if bytes > frame.len() {
        descend(bytes - frame.len());
    }
    black_box(&frame);
}

fn finish(cx: &JobContext) {
    cluster_tests::say("end", cx);
    cx.scheduler().shutdown();
}
