//! Cron, a fixed rate, a fixed delay and a failure. Ctrl-C lets the run in progress finish, then exits.

use std::time::Duration;

use scheduled_runtime::{JobContext, Scheduler, scheduled};

fn say(cx: &JobContext, what: &str) {
    println!("{} {:<16} {what}", cx.scheduler().clock().now().strftime("%T%.3f"), cx.name());
}

#[scheduled(cron = "*/5 * * * * *")]
fn report(cx: &JobContext) {
    say(cx, "cron: on every fifth second");
}

#[scheduled(fixed_rate = "2s")]
async fn heartbeat(cx: JobContext) {
    say(&cx, "fixed rate: 2 s from start to start");
}

#[scheduled(fixed_delay = "1s")]
async fn sync(cx: JobContext) {
    say(&cx, "fixed delay: working for 2 s");
    tokio::time::sleep(Duration::from_secs(2)).await;
    say(&cx, "fixed delay: done, again in 1 s");
}

#[scheduled(fixed_rate = "10s", initial_delay = "3s", retries = 1)]
fn import() -> std::io::Result<()> {
    std::fs::read("no-such-file.csv").map(drop)
}

#[tokio::main]
async fn main() -> Result<(), scheduled_runtime::Error> {
    println!("Four jobs, with times in UTC. Ctrl-C drains and exits.");
    let scheduler = Scheduler::builder()
        .error_handler(|failure| {
            let next = if failure.will_retry() { "will retry" } else { "gave up" };
            failure.context().inspect(|cx| say(cx, &format!("error handler: {failure}; {next}")));
        })
        .start()?;
    println!("{}", scheduler.run_until_signal().await);
    Ok(())
}
