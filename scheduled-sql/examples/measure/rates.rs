//! Runs a second.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use scheduled_runtime::jiff::Timestamp;
use scheduled_runtime::{Job, Scheduler, trigger};

use crate::bench::{Bench, add, waiting};

const RECURRING_JOBS: usize = 10_000;
const RUNS_EACH: usize = 30;
const ONE_SHOTS: usize = 200_000;

/// Lets the nodes out of standby, and times them until every run's completion is written.
#[expect(clippy::cast_precision_loss)]
pub(crate) async fn rate(bench: &mut Bench, nodes: &[Scheduler], runs: usize) -> Result<f64> {
    let (began, earlier) = (Instant::now(), bench.runs());
    nodes.iter().for_each(Scheduler::activate);
    bench.until_runs(earlier + runs).await;
    bench.stop_nodes().await;
    ensure!(bench.runs() - earlier == runs, "{} runs in place of {runs}", bench.runs() - earlier);
    Ok(runs as f64 / began.elapsed().as_secs_f64())
}

/// Each job is due again as soon as its run has ended, so the store sets the pace.
pub(crate) async fn recurring_rate(bench: &mut Bench, node_count: usize) -> Result<f64> {
    let mut nodes = Vec::new();
    for _ in 0..node_count {
        nodes.push(bench.node(|builder| builder.standby(true)).await?);
    }
    let job = |number| {
        let job = Job::task("nothing").name(format!("job-{number}"));
        job.trigger(trigger::fixed_delay(Duration::from_millis(1))).repeat(RUNS_EACH as u64)
    };
    add(&nodes[0], RECURRING_JOBS, job).await?;
    rate(bench, &nodes, RECURRING_JOBS * RUNS_EACH).await
}

pub(crate) async fn recurring(url: &str) -> Result<()> {
    for nodes in [1, 4] {
        let mut bench = Bench::new(url);
        let rate = recurring_rate(&mut bench, nodes).await?;
        println!("recurring, history on, {nodes} node(s): {rate:.0} runs a second");
        bench.clean_up().await?;
    }
    Ok(())
}

pub(crate) async fn draining(url: &str, pool: usize) -> Result<()> {
    let mut bench = Bench::new(url);
    let node = bench.node(|builder| builder.standby(true).history(0).pool_size(pool)).await?;
    let job = |number| Job::task("nothing").name(format!("job-{number}")).trigger(trigger::at(Timestamp::now()));
    add(&node, ONE_SHOTS, job).await?;
    let rate = rate(&mut bench, &[node], ONE_SHOTS).await?;
    println!("draining one-shots, history off, pool of {pool}: {rate:.0} runs a second");
    bench.clean_up().await
}

pub(crate) async fn beside_a_million(url: &str) -> Result<()> {
    for count in [0, 1_000_000] {
        let mut bench = Bench::new(url);
        let began = Instant::now();
        add(&bench.node(|builder| builder).await?, count, waiting).await?;
        let adding = began.elapsed();
        let start = bench.start_up().await?;
        let rate = recurring_rate(&mut bench, 1).await?;
        println!(
            "beside {count} jobs not yet due (added in {adding:.1?}): median start-up {start:.1?}, {rate:.0} runs a second"
        );
        bench.clean_up().await?;
    }
    Ok(())
}
