//! Measures a store, and checks that it delivered every run.
//!
//! ```sh
//! .ci/databases cargo run --release -p scheduled-sql --features postgres --example measure [-- PART.. URL]
//! ```
//!
//! The parts are `recurring`, `draining`, `draining-wide`, `orders`, `latency`, `idle`, `takeover`, `listing`,
//! `million`, `ended`, `retry-all`, `backlog` and `distant`. All run by default.
//! The URL is that of `.ci/databases`' PostgreSQL by default. Each part makes tables of its own, and drops them.

mod backlog;
mod bench;
mod distant;
mod ended;
mod orders;
mod rates;
mod times;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let (urls, parts): (Vec<String>, Vec<String>) = std::env::args().skip(1).partition(|word| word.contains(':'));
    let url = urls.into_iter().next().map_or_else(|| std::env::var("SCHEDULED_POSTGRES_URL"), Ok)?;
    if let Ok(prefix) = std::env::var(times::DOOMED) {
        return times::hang_in_a_run(&url, prefix).await;
    }
    let wants = |part: &str| parts.is_empty() || parts.iter().any(|wanted| wanted == part);
    if wants("recurring") {
        rates::recurring(&url).await?;
    }
    if wants("draining") {
        rates::draining(&url, 256).await?;
    }
    if wants("draining-wide") {
        rates::draining(&url, 4000).await?;
    }
    if wants("orders") {
        orders::orders(&url).await?;
    }
    if wants("latency") {
        times::latency(&url).await?;
    }
    if wants("idle") {
        times::idle(&url).await?;
    }
    if wants("takeover") {
        times::takeover(&url).await?;
    }
    if wants("listing") {
        times::listing(&url).await?;
    }
    if wants("million") {
        rates::beside_a_million(&url).await?;
    }
    if wants("ended") {
        ended::beside_a_million(&url).await?;
    }
    if wants("retry-all") {
        ended::retry_all(&url).await?;
    }
    if wants("backlog") {
        backlog::urgent_jobs(&url).await?;
        backlog::beside_another_task(&url).await?;
    }
    if wants("distant") {
        distant::twenty_milliseconds_away(&url).await?;
    }
    Ok(())
}
