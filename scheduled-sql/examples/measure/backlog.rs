//! What a backlog costs the jobs that are not part of it.

use std::time::Duration;

use anyhow::{Result, ensure};
use scheduled_runtime::{Job, trigger};
use tokio::time::sleep;

use crate::bench::{Bench, add};
use crate::rates::recurring_rate;

const BACKLOG: usize = 100_000;
const FOREIGN: usize = 200_000;

/// The backlog's jobs take 50 ms each and keep the pool full. The urgent jobs come from a node that runs none.
pub(crate) async fn urgent_jobs(url: &str) -> Result<()> {
    let mut bench = Bench::new(url);
    let adder = bench.node(|builder| builder.standby(true)).await?;
    let now = || trigger::after(Duration::ZERO);
    add(&adder, BACKLOG, |_| Job::task("slow").trigger(now())).await?;
    bench.node(|builder| builder).await?;

    let cron = adder.add(Job::task("timed").trigger(trigger::cron("* * * * * *")?)).await?;
    sleep(Duration::from_secs(6)).await;
    cron.pause().await?;
    let (_, cron) = bench.take_lateness();
    for _ in 0..20 {
        adder.add(Job::task("timed").trigger(now()).priority(1)).await?;
        sleep(Duration::from_millis(170)).await;
    }
    sleep(Duration::from_secs(1)).await;
    ensure!(bench.runs() < BACKLOG, "the backlog was gone too soon");
    let (_, urgent) = bench.take_lateness();
    println!("behind {BACKLOG} due one-shots, the latest start: a cron job {cron:.1?}, a higher priority {urgent:.1?}");
    bench.clean_up().await
}

pub(crate) async fn beside_another_task(url: &str) -> Result<()> {
    let mut bench = Bench::new(url);
    let adder = bench.node(|builder| builder.standby(true)).await?;
    add(&adder, FOREIGN, |_| Job::task("nothing").trigger(trigger::after(Duration::ZERO))).await?;
    bench.stop_nodes().await;
    bench.sql("UPDATE scheduled_jobs SET task = 'other', wake_queue = 'o:0:other'").await?;
    let rate = recurring_rate(&mut bench, 1).await?;
    println!("beside {FOREIGN} due jobs of a task that the node lacks: {rate:.0} runs a second");
    bench.clean_up().await
}
