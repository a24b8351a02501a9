//! A node of the last release beside today's, as during a deploy or after a rollback.
//!
//! That node has no way to be told to add a job. So its one-shots are inserted by SQL, and it takes them up from there.

use std::process::Command;
use std::time::Duration;

use scheduled_runtime::{IfExists, JobState, RunResult};

use crate::harness::{Cluster, HANG, Node, SHORT_LEASE, counted, eventually, once, work};
use crate::support::Kind;

macro_rules! with_the_release {
    ($($test:ident),+ $(,)?) => {
        with_the_release!(sqlite, Sqlite: $($test),+);
        with_the_release!(postgres, Postgres: $($test),+);
        with_the_release!(mysql, MySql: $($test),+);
    };
    ($module:ident, $kind:ident: $($test:ident),+) => {
        mod $module {
            $(#[test] #[ignore = "needs the released node: run it through .ci/released and .ci/databases"]
            fn $test() { crate::harness::run(super::Kind::$kind, super::$test) })+
        }
    };
}

with_the_release!(
    an_old_node_works_through_the_migration_and_restarts_after_it,
    an_old_node_claims_no_new_one_shot,
    an_old_node_claims_no_suspect,
    an_old_node_leaves_a_dead_nodes_new_one_shot_to_a_new_node,
    a_new_node_takes_over_from_an_old_one,
    an_old_node_prunes_no_failed_or_remembered_job,
    after_a_rollback_recurring_jobs_run_and_new_rows_wait,
    after_a_rollback_a_recurring_job_that_was_in_a_crash_waits_for_a_new_node,
);

const REPORTS: (&str, &str) = ("REPORT_CRON", "* * * * * *");
/// `work` fails on it, since it takes a number.
const BAD_PAYLOAD: &str = "true";

async fn start_old(cluster: &Cluster, name: &str, settings: &[(&str, &str)]) -> Node {
    let path = std::env::var_os("SCHEDULED_RELEASED_NODE");
    let path = path.expect("SCHEDULED_RELEASED_NODE is not set; run this test through .ci/released");
    let node = cluster.launch(Command::new(path), name, settings);
    cluster.wait_for(name, "ready").await;
    node
}

/// Adds a one-shot in the old format, and waits until a node has taken it up.
async fn insert(cluster: &Cluster, name: &str, payload: &str, paused: bool) {
    let columns = "format, name, task, payload, schedule, paused";
    let values = format!("1, '{name}', 'work', '{payload}', 'after 0s', {paused}");
    cluster.db.sql(&format!("INSERT INTO scheduled_jobs ({columns}) VALUES ({values})")).await;
    until_one_row(cluster, &format!("name = '{name}' AND state IS NOT NULL")).await;
}

async fn count(cluster: &Cluster, rows: &str) -> i64 {
    cluster.db.sql(&format!("SELECT count(*) FROM scheduled_jobs WHERE {rows}")).await[0]
}

async fn until_one_row(cluster: &Cluster, rows: &str) {
    eventually(rows, async || (count(cluster, rows).await == 1).then_some(())).await;
}

/// Waits until the node has claimed several times more, so that it has seen whatever was due.
async fn more_reports_from(cluster: &Cluster, node: &str) {
    let reports = || cluster.nodes_that_started("report").iter().filter(|name| *name == node).count();
    let before = reports();
    eventually(&format!("reports from {node}"), async || (reports() >= before + 3).then_some(())).await;
}

async fn an_old_node_works_through_the_migration_and_restarts_after_it(cluster: &Cluster) {
    let version = async || cluster.db.sql("SELECT max(version) FROM scheduled_schema").await[0];
    let old = start_old(cluster, "old", &[REPORTS]).await;
    insert(cluster, "first", "0", true).await;
    insert(cluster, "second", "0", true).await;
    cluster.wait_for("old", "end").await;
    assert_eq!(version().await, 1);

    let new = cluster.observer().await;
    new.resume("first").await.unwrap();
    cluster.add([counted(work(0), "recurring", 5)]).await;
    cluster.succeeded("first").await;
    cluster.succeeded("recurring").await;
    more_reports_from(cluster, "old").await;
    old.shut_down().await;

    let restarted = start_old(cluster, "restarted", &[REPORTS]).await;
    new.resume("second").await.unwrap();
    cluster.succeeded("second").await;
    more_reports_from(cluster, "restarted").await;
    restarted.shut_down().await;

    assert_eq!([cluster.nodes_that_started("first"), cluster.nodes_that_started("second")], [["old"], ["restarted"]]);
    assert_eq!(cluster.unbroken("recurring", 200), 5);
    assert!(cluster.unbroken("report", 1000) >= 7);
    assert!(version().await > 1, "there was no migration to work through");
}

async fn an_old_node_claims_no_new_one_shot(cluster: &Cluster) {
    let _old = start_old(cluster, "old", &[REPORTS]).await;
    cluster.add([once(work(0), "job")]).await;
    more_reports_from(cluster, "old").await;
    let _new = cluster.start("new", &[]).await;
    cluster.succeeded("job").await;
    assert_eq!(cluster.nodes_that_started("job"), ["new"]);
}

async fn an_old_node_claims_no_suspect(cluster: &Cluster) {
    let old = start_old(cluster, "old", &[]).await;
    insert(cluster, "job", "0", true).await;
    old.shut_down().await;

    let doomed = cluster.start("doomed", &[HANG, SHORT_LEASE]).await;
    cluster.observer().await.resume("job").await.unwrap();
    cluster.wait_for("doomed", "start").await;
    drop(doomed);
    let was_cut_off = async || {
        let job = cluster.observer().await.status("job").await.unwrap();
        (job.recent_runs().first()?.result() == RunResult::CutOff).then_some(())
    };
    eventually("the takeover", was_cut_off).await;

    let _old = start_old(cluster, "old-again", &[REPORTS]).await;
    more_reports_from(cluster, "old-again").await;
    let _new = cluster.start("new", &[]).await;
    cluster.succeeded("job").await;
    let mut nodes = cluster.nodes_that_started("job");
    nodes.dedup();
    assert_eq!(nodes, ["doomed", "new"]);
}

async fn an_old_node_leaves_a_dead_nodes_new_one_shot_to_a_new_node(cluster: &Cluster) {
    let (doomed, adder) = (cluster.start("doomed", &[HANG]).await, cluster.standby_node().await);
    adder.add(once(work(0), "job")).await.unwrap();
    adder.shutdown().await;
    let first = cluster.wait_for("doomed", "start").await;
    drop(doomed);

    let _old = start_old(cluster, "old", &[REPORTS]).await;
    let is_evicted = async || cluster.db.sql("SELECT id FROM scheduled_nodes WHERE name = 'doomed'").await.is_empty();
    eventually("the eviction", async || is_evicted().await.then_some(())).await;
    more_reports_from(cluster, "old").await;

    let _new = cluster.start("new", &[]).await;
    assert_eq!(cluster.succeeded("job").await.recent_runs()[0].run_id().to_string(), first.run_id);
    assert_eq!(cluster.nodes_that_started("job"), ["doomed", "new"]);
}

async fn a_new_node_takes_over_from_an_old_one(cluster: &Cluster) {
    let old = start_old(cluster, "old", &[HANG]).await;
    insert(cluster, "job", "0", false).await;
    let first = cluster.wait_for("old", "start").await;
    let _new = cluster.start("new", &[]).await;
    drop(old);
    assert_eq!(cluster.succeeded("job").await.recent_runs()[0].run_id().to_string(), first.run_id);
    assert_eq!(cluster.nodes_that_started("job"), ["old", "new"]);
}

async fn an_old_node_prunes_no_failed_or_remembered_job(cluster: &Cluster) {
    let old = start_old(cluster, "old", &[]).await;
    insert(cluster, "failed-before", BAD_PAYLOAD, false).await;
    until_one_row(cluster, "name = 'failed-before' AND ended_at IS NOT NULL").await;
    old.shut_down().await;

    let remembered = || once(work(0), "remembered").if_exists(IfExists::Keep);
    let (new, adder) = (cluster.start("new", &[]).await, cluster.standby_node().await);
    let failed = once(work(600_000), "failed").timeout(Duration::from_millis(1)).retries(0);
    adder.add_all([failed, remembered()]).await.unwrap();
    for name in ["failed", "remembered"] {
        let has_ended = async || {
            matches!(adder.status(name).await.unwrap().state(), JobState::Finished | JobState::Failed).then_some(())
        };
        eventually(name, has_ended).await;
    }
    adder.shutdown().await;
    new.shut_down().await;

    // With no new node left, whatever is pruned from here on is pruned by the old one.
    let old = start_old(cluster, "old-again", &[]).await;
    let now = scheduled_runtime::jiff::Timestamp::now().as_microsecond();
    let row = |n| format!("(1, 'bulk-{n}', 'work', 'after 0s', 'finished', NULL, {})", now + n);
    let rows = (0..10_100).map(row).collect::<Vec<_>>().join(", ");
    let columns = "format, name, task, schedule, status, wake_at, ended_at";
    cluster.db.sql(&format!("INSERT INTO scheduled_jobs ({columns}) VALUES {rows}")).await;
    // It prunes only after it has ended a job itself.
    insert(cluster, "last", "0", false).await;
    eventually("the pruning", async || (count(cluster, "name LIKE 'bulk-%'").await <= 10_000).then_some(())).await;
    old.shut_down().await;

    assert_eq!(count(cluster, "name IN ('failed-before', 'failed', 'remembered')").await, 3);
    for (name, payload) in [("failed-before", BAD_PAYLOAD), ("failed", "600000")] {
        let job = cluster.in_state(name, JobState::Failed).await;
        assert_eq!((job.payload(), job.recent_runs().len()), (Some(payload), 1), "{name}");
    }
    cluster.add([remembered()]).await;
    assert_eq!(cluster.observer().await.status("remembered").await.unwrap().state(), JobState::Finished);
}

async fn after_a_rollback_recurring_jobs_run_and_new_rows_wait(cluster: &Cluster) {
    let new = cluster.start("new", &[REPORTS]).await;
    cluster.wait_for("new", "end").await;
    new.shut_down().await;
    let adder = cluster.standby_node().await;
    adder.add_all([counted(work(0), "recurring", 5), once(work(0), "waits")]).await.unwrap();
    adder.shutdown().await;
    let revisions = async || cluster.db.sql("SELECT revision FROM scheduled_jobs WHERE format = 2").await;
    let before = revisions().await;

    let old = [start_old(cluster, "old-1", &[REPORTS]).await, start_old(cluster, "old-2", &[]).await];
    until_one_row(cluster, "name = 'recurring' AND ended_at IS NOT NULL").await;
    more_reports_from(cluster, "old-1").await;
    for node in old {
        node.shut_down().await;
    }
    assert_eq!(cluster.unbroken("recurring", 200), 5);
    assert!(cluster.unbroken("report", 1000) >= 4);
    assert_eq!(cluster.nodes_that_started("waits"), [""; 0]);
    assert_eq!(
        (before.len(), revisions().await),
        (1, before),
        "the one-shot alone has the new format, and is untouched"
    );

    let _back = cluster.start("back", &[]).await;
    cluster.succeeded("waits").await;
    assert_eq!(cluster.nodes_that_started("waits"), ["back"]);
}

async fn after_a_rollback_a_recurring_job_that_was_in_a_crash_waits_for_a_new_node(cluster: &Cluster) {
    let doomed = cluster.start("doomed", &[REPORTS, HANG, SHORT_LEASE]).await;
    let witness = cluster.standby_node().await;
    cluster.wait_for("doomed", "start").await;
    drop(doomed);
    until_one_row(cluster, "name = 'report' AND format = 2 AND status <> 'running'").await;
    witness.shutdown().await;

    let _old = start_old(cluster, "old", &[REPORTS]).await;
    insert(cluster, "other", "0", false).await;
    until_one_row(cluster, "name = 'other' AND ended_at IS NOT NULL").await;
    assert!(cluster.nodes_that_started("report").iter().all(|node| node == "doomed"));

    // Once the suspect has run again, the job is shared as before.
    let new = cluster.start("new", &[REPORTS]).await;
    until_one_row(cluster, "name = 'report' AND format = 1").await;
    new.shut_down().await;
    more_reports_from(cluster, "old").await;
}
