//! The metrics of a process that has only just started.

#![cfg(feature = "metrics")]

use crate::harness::{Cluster, once, work};
use crate::support::on_each_database;

on_each_database!(crate::harness::run: counters_start_at_zero_and_the_last_success_from_the_store);

const REPORTS: (&str, &str) = ("REPORT_CRON", "* * * * * *");

async fn counters_start_at_zero_and_the_last_success_from_the_store(cluster: &Cluster) {
    let node = cluster.start("before", &[REPORTS]).await;
    cluster.wait_for("before", "end").await;
    cluster.add([once(work(0), "job")]).await;
    cluster.succeeded("job").await;
    node.shut_down().await;

    let _restarted = cluster.program("scrape", &[REPORTS]);
    cluster.wait_for("scrape", "scraped").await;
    let value = |name: &str, series: &str| {
        let lines = cluster.lines(&format!("scheduled_{name}"));
        lines.iter().find(|line| line.job == series).map(|line| line.occurrence)
    };
    for (job, series) in [("report", "report"), ("job", "work")] {
        for counter in ["runs_total", "failures_total", "skipped_total", "missed_total"] {
            assert_eq!(value(counter, series), Some(0), "{counter} of {series}");
        }
        let status = cluster.observer().await.status(job).await.unwrap();
        let run = &status.recent_runs()[0];
        let stored = (run.started_at() + run.duration()).as_millisecond();
        let gauge = value("last_success_timestamp_seconds", series).expect(series);
        assert!(gauge.abs_diff(stored) <= 1, "{series}: {gauge} is not {stored}, even allowing for rounding");
    }
    assert_eq!(value("last_success_timestamp_seconds", "crash"), None, "it has never succeeded");
}
