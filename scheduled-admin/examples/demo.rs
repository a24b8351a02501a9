//! The dashboard on loopback, with the jobs of a small shop: `cargo run -p scheduled-admin --example demo`.
//!
//! It prints its address and a token. `ADMIN_TOKEN` and `ADMIN_PORT` set them.

use std::time::Duration;

use scheduled_admin::Auth;
use scheduled_runtime::{Job, JobContext, JobError, Payload, Scheduler, scheduled, task, trigger};

/// Stands in for real work, which takes about this long.
async fn work(milliseconds: u64) {
    tokio::time::sleep(Duration::from_millis(fastrand::u64(milliseconds / 2..milliseconds * 3 / 2))).await;
}

/// Copies the database to cold storage.
#[scheduled(name = "backup", cron = "0 0 2 * * *", zone = "Europe/Berlin", timeout = "1h", retries = 2)]
async fn backup() {
    work(400).await;
}

/// Bills every subscription that renews today.
#[scheduled(name = "invoices", cron = "0 0 2 * * *", zone = "Europe/Berlin", group = "billing")]
async fn send_invoices() {
    work(800).await;
}

/// Tells the uptime monitor that the shop is alive.
#[scheduled(name = "heartbeat", fixed_rate = "1s")]
async fn heartbeat() {
    work(12).await;
}

/// Fetches stock levels from the warehouse.
#[scheduled(name = "stock-sync", cron = "*/2 * * * * *", retries = 1, backoff = "500ms")]
async fn sync_stock(cx: JobContext) -> Result<(), &'static str> {
    work(250).await;
    if cx.attempt() == 1 && fastrand::u8(..5) == 0 {
        Err("the warehouse answered 429 Too Many Requests")
    } else {
        Ok(())
    }
}

/// Loads the day's exchange rates.
#[scheduled(name = "exchange-rates", fixed_delay = "3s", group = "billing")]
async fn load_rates(cx: JobContext) -> Result<(), JobError> {
    work(150).await;
    if cx.scheduler().status(cx.name()).await?.runs() > 6 {
        return Err("cannot reach the rates service: its certificate has expired".into());
    }
    Ok(())
}

/// Rebuilds the product search index.
#[scheduled(name = "search-index", cron = "0 0 */4 * * *", zone = "UTC", pool = "reports", run_on_start = true)]
async fn index_products() {
    work(600_000).await;
}

/// Mails the week's offers to subscribers.
#[scheduled(name = "newsletter", cron = "0 30 9 * * TUE", zone = "America/New_York", paused = true)]
async fn send_newsletter() {
    work(500).await;
}

/// Cancels an order, unless it has been paid.
#[task]
async fn cancel_order(Payload(order): Payload<u64>) {
    println!("cancelling order {order}");
    work(40).await;
}

/// Builds the sales report of one region.
#[task]
async fn sales_report(Payload(region): Payload<String>) {
    println!("reporting on {region:?}");
    work(3000).await;
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    // The dashboard shows the failures, so the terminal need not.
    let scheduler = Scheduler::builder().pool("reports", 2).error_handler(|_| {}).start()?;
    for (region, cron) in [("europe", "0 0 2 * * *"), ("americas", "0 15 7,19 * * *")] {
        let report = Job::call(sales_report, &region.to_owned()).name(format!("sales/{region}")).pool("reports");
        scheduler.add(report.trigger(trigger::cron(cron)?).zone("Europe/Berlin")).await?;
    }
    let timeout = Job::call(cancel_order, &1042).name("order-1042").trigger(trigger::after(Duration::from_mins(30)));
    scheduler.add(timeout).await?;

    let token = std::env::var("ADMIN_TOKEN").unwrap_or_else(|_| format!("{:032x}", fastrand::u128(..)));
    let port = std::env::var("ADMIN_PORT").map_or(Ok(8080), |port| port.trim().parse())?;
    let server = scheduled_admin::serve(scheduler.clone(), Auth::token(&token), ("127.0.0.1", port))?;
    println!("Open http://{} and sign in with the token {token}", server.address());
    tokio::signal::ctrl_c().await?;
    scheduler.shutdown_within(Duration::ZERO).await;
    Ok(())
}
