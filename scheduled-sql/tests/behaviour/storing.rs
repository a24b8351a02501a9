//! What goes into a row where the plain way would store too much, or too little.

use std::time::Duration;

use scheduled_runtime::{Backoff, ErrorKind};

use crate::site::in_real_time;
use crate::support::{Kind, on_each_database};
use crate::world::{Work, World, job, job_doing};

on_each_database!(crate::world::simulate: a_long_error_that_repeats_is_stored_in_short);

async fn a_long_error_that_repeats_is_stored_in_short(world: &World) {
    let node = world.node().await;
    let work = Work { failing_attempts: u32::MAX, error: "x".repeat(4000), ..Work::default() };
    node.add(job_doing("broken", "after 0s", &work).backoff(Backoff::fixed(Duration::from_secs(1)))).await.unwrap();
    world.until(60).await;
    let stored: i64 = world.db().sql("SELECT length(error) + 0 * job_id FROM scheduled_runs").await.iter().sum();
    assert!(stored < 10_000, "{stored} bytes");
    let status = node.status("broken").await.unwrap();
    let lengths: Vec<_> = status.recent_runs().iter().map(|run| run.error().unwrap().len()).collect();
    assert_eq!(lengths, [4006; 20]);
}

/// The system's zone belongs to the process, so the test runs itself in another.
#[cfg(feature = "sqlite")]
#[test]
fn a_system_zone_with_no_name_is_refused_for_the_jobs_that_need_it() {
    const NAMELESS: &str = "CET-1CEST,M3.5.0,M10.5.0/3";
    if std::env::var("TZ").as_deref() != Ok(NAMELESS) {
        let name = "storing::a_system_zone_with_no_name_is_refused_for_the_jobs_that_need_it";
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        let printed =
            String::from_utf8(child.args(["--exact", name]).env("TZ", NAMELESS).output().unwrap().stdout).unwrap();
        return assert!(printed.contains("1 passed"), "{printed}");
    }
    in_real_time(Kind::Sqlite, async |site| {
        let node = site.node().await;
        let error = node.add(job("nightly", "0 0 2 * * *")).await.unwrap_err();
        assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains("no IANA name"), "{error}");
        node.add(job("in Berlin", "0 0 2 * * *").zone("Europe/Berlin")).await.unwrap();
        node.add(job("timeout", "after 1h")).await.unwrap();
        node.shutdown().await;
    });
}
