//! What jobs that have ended and must be kept cost the others.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use scheduled_runtime::{IfExists, Job, JobQuery, JobState, Scheduler, trigger};

use crate::bench::{Bench, add};
use crate::rates::recurring_rate;

const RETRIED: usize = 100_000;

fn due(task: &str, number: usize) -> Job {
    Job::task(task).name(format!("{task}-{number}")).trigger(trigger::after(Duration::ZERO))
}

async fn until_count(node: &Scheduler, state: JobState, count: usize) -> Result<()> {
    while node.jobs(JobQuery::new().state(state).limit(0)).await?.total() != count {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    Ok(())
}

/// Half of them have failed, and half are remembered. Each has really run.
pub(crate) async fn beside_a_million(url: &str) -> Result<()> {
    for count in [0, 1_000_000] {
        let mut bench = Bench::new(url);
        let node = bench.node(|builder| builder.pool_size(2000).error_handler(|_| {})).await?;
        add(&node, count / 2, |number| due("failing", number).retries(0)).await?;
        add(&node, count / 2, |number| due("nothing", number).if_exists(IfExists::Keep)).await?;
        bench.until_runs(count / 2).await;
        until_count(&node, JobState::Failed, count / 2).await?;
        bench.stop_nodes().await;
        if url.starts_with("postgres") {
            // The server would otherwise be cleaning up after those runs during the measurement.
            for statement in ["VACUUM ANALYZE scheduled_jobs", "VACUUM ANALYZE scheduled_runs", "CHECKPOINT"] {
                bench.sql(statement).await?;
            }
        }
        let start = bench.start_up().await?;
        let rate = recurring_rate(&mut bench, 1).await?;
        println!("beside {count} failed and remembered jobs: median start-up {start:.1?}, {rate:.0} runs a second");
        bench.clean_up().await?;
    }
    Ok(())
}

/// A job that runs every 50 ms shows whether others are held up, by the call or by the runs that follow it.
pub(crate) async fn retry_all(url: &str) -> Result<()> {
    let mut bench = Bench::new(url);
    let node = bench.node(|builder| builder.error_handler(|_| {})).await?;
    add(&node, RETRIED, |number| due("failing", number).retries(0)).await?;
    until_count(&node, JobState::Failed, RETRIED).await?;
    node.add(Job::task("timed").trigger(trigger::fixed_delay(Duration::from_millis(50)))).await?;
    let began = Instant::now();
    let retried = node.retry_all(JobQuery::new().task("failing").error_contains("502")).await?;
    let took = began.elapsed();
    ensure!(retried == RETRIED, "{retried} jobs were retried");
    let (median, most) = bench.take_lateness();
    println!(
        "retry_all of {RETRIED}: {took:.1?}; another job's lateness meanwhile: median {median:.1?}, at most {most:.1?}"
    );
    bench.clean_up().await
}
