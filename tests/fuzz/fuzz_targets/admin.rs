//! Any request body gets an answer that is no server error, and one that is refused changes nothing.
#![no_main]

use std::time::Duration;

use axum::body::Body;
use axum::http::Request;
use scheduled_admin::Auth;
use scheduled_runtime::{Clock, Job, JobQuery, Payload, Scheduler, task, trigger};
use tower::ServiceExt;

/// The input's first byte chooses one, and the rest is the body.
const CALLS: [(&str, &str); 6] = [
    ("POST", "/api/jobs"),
    ("PUT", "/api/jobs/backup/schedule"),
    ("POST", "/api/preview"),
    ("POST", "/new"),
    ("POST", "/job"),
    ("POST", "/sign-in"),
];

#[task]
async fn count(Payload(_): Payload<Option<Vec<u32>>>) {}

async fn jobs(scheduler: &Scheduler) -> Vec<(String, String, bool)> {
    let page = scheduler.jobs(JobQuery::new()).await.unwrap();
    page.jobs().iter().map(|job| (job.name().to_owned(), job.schedule(), job.is_paused())).collect()
}

async fn send((method, path): (&str, &str), body: &[u8]) {
    let clock = Clock::simulated("2027-03-01T00:00Z".parse().unwrap());
    let scheduler = Scheduler::builder().zone("UTC").clock(clock).start().unwrap();
    scheduler.add(Job::task("count").name("backup").trigger(trigger::cron("@daily").unwrap())).await.unwrap();
    let before = jobs(&scheduler).await;

    let kind = if path.starts_with("/api") { "application/json" } else { "application/x-www-form-urlencoded" };
    let request = Request::builder().method(method).uri(path).header("content-type", kind);
    let request = request.header("authorization", "Bearer the fuzzer's token").header("sec-fetch-site", "same-origin");
    let router = scheduled_admin::router(scheduler.clone(), Auth::token("the fuzzer's token"));
    let status = router.oneshot(request.body(Body::from(body.to_vec())).unwrap()).await.unwrap().status();

    let after = jobs(&scheduler).await;
    assert!(!status.is_server_error() && (!status.is_client_error() || after == before), "{status}");
    scheduler.shutdown_within(Duration::ZERO).await;
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Some((choice, body)) = input.split_first() {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        runtime.block_on(send(CALLS[usize::from(*choice) % CALLS.len()], body));
    }
});
