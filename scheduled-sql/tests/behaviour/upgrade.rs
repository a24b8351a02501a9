//! The tables that the last release left in each database, with jobs in every state.
//!
//! Each `.sql` fixture has the rows, and its `.txt` has what that release itself said of them. Neither is ever edited.

use std::fmt::Write;

use scheduled_runtime::{FailureKind, JobQuery, JobState, JobStatus, RunResult, Scheduler};

use crate::migrating::first_schema;
use crate::support::{Db, Kind, on_each_database};
use crate::world::{World, eventually, job};

on_each_database!(crate::world::simulate:
    every_job_reads_as_it_did_in_the_release,
    every_job_carries_on,
    one_shots_that_had_failed_are_failed_and_can_be_retried,
    one_shots_keep_their_lack_of_retries,
    a_job_that_was_set_aside_as_orphaned_runs_once_its_code_is_there,
    a_migration_that_was_cut_off_loses_no_job,
);

const FAILED: [&str; 4] = ["at-most-once", "exhausted", "failed", "lost"];

/// The rows, and the release's report on them.
fn fixture(kind: Kind) -> (&'static str, &'static str) {
    macro_rules! files {
        ($name:literal) => {
            (
                include_str!(concat!("../fixtures/schema-1/", $name, ".sql")),
                include_str!(concat!("../fixtures/schema-1/", $name, ".txt")),
            )
        };
    }
    match kind {
        Kind::Sqlite => files!("sqlite"),
        Kind::Postgres => files!("postgres"),
        Kind::MySql => files!("mysql"),
    }
}

/// Makes the release's tables and rows, and returns the SQL that upgrades them.
async fn restore(db: &Db) -> String {
    let upgrade = first_schema(db).await;
    db.verbatim(fixture(db.kind).0.replace("{prefix}", &db.prefix)).await;
    upgrade
}

/// A node that starts a second after the release's was killed.
async fn upgraded(world: &World) -> Scheduler {
    restore(world.db()).await;
    world.until(26).await;
    world.start(world.builder().only(["billing::invoices"])).await
}

async fn jobs(node: &Scheduler, query: JobQuery) -> Vec<JobStatus> {
    let mut jobs = node.jobs(query.limit(100)).await.unwrap().jobs().to_vec();
    jobs.sort_by(|one, other| one.name().cmp(other.name()));
    jobs
}

async fn names_in(node: &Scheduler, state: JobState) -> Vec<String> {
    jobs(node, JobQuery::new().state(state)).await.iter().map(|job| job.name().to_owned()).collect()
}

/// The job as the `.txt` fixtures give it.
fn report(job: &JobStatus) -> String {
    let mut text = format!(
        "{}: task {:?}, payload {:?}, group {:?}\n  {} in {:?}, declared {:?}, paused {}, next {:?}\n  \
         {} runs, {} failures, {} skipped, {} missed, failing {}, last error {:?}\n",
        job.name(),
        job.task(),
        job.payload(),
        job.group(),
        job.schedule(),
        job.zone().iana_name(),
        job.declared_schedule(),
        job.is_paused(),
        job.next_run(),
        job.runs(),
        job.failures(),
        job.skipped(),
        job.missed(),
        job.is_failing(),
        job.last_error(),
    );
    for run in job.recent_runs() {
        let (id, attempt, scheduled, started) = (run.run_id(), run.attempt(), run.scheduled_at(), run.started_at());
        let (took, node, result, error) = (run.duration(), run.node(), run.result(), run.error());
        writeln!(
            text,
            "  {id} #{attempt} for {scheduled}, from {started} for {took:?} on {node:?}: {result:?} {error:?}"
        )
        .unwrap();
    }
    text
}

/// The report leaves out the job that was running, since any node that looks at it also takes it over.
async fn assert_reads_as_released(world: &World, db: &Db) {
    let builder = world.builder().only(["billing::invoices"]).standby(true);
    let node = builder.start_with(db.open().await.unwrap()).await.unwrap();
    let (mut names, mut text) = (Vec::new(), String::new());
    for job in jobs(&node, JobQuery::new()).await {
        if job.name() != "running" {
            text += &report(&node.status(job.name()).await.unwrap());
        }
        names.push(job.name().to_owned());
    }
    assert_eq!(text.lines().collect::<Vec<_>>(), fixture(db.kind).1.lines().collect::<Vec<_>>());
    assert!(names.iter().any(|name| name == "running"));
    assert_eq!(names_in(&node, JobState::Failed).await, FAILED);
    assert_eq!(names_in(&node, JobState::Finished).await, ["ended-badly", "recovered", "succeeded"]);
    assert_eq!(names_in(&node, JobState::Paused).await, ["paused"]);
    node.shutdown().await;
}

async fn every_job_reads_as_it_did_in_the_release(world: &World) {
    restore(world.db()).await;
    world.until(25).await;
    assert_reads_as_released(world, world.db()).await;
}

async fn every_job_carries_on(world: &World) {
    let node = upgraded(world).await;
    eventually(async || world.starts("running") == [26]).await;
    world.until(65).await;

    let running = node.status("running").await.unwrap();
    let [rerun, cut_off] = running.recent_runs() else { panic!("{:?}", running.recent_runs()) };
    assert_eq!((cut_off.result(), cut_off.node()), (RunResult::CutOff, Some("old-4")));
    assert_eq!((rerun.result(), rerun.run_id()), (RunResult::Succeeded, cut_off.run_id()));

    assert_eq!(world.starts("billing::invoices"), [30, 40, 50, 60]);
    assert_eq!(world.starts("waiting"), [45]);
    assert_eq!([world.starts("urgent"), world.starts("ordinary")], [[50], [50]]);
    assert_eq!(world.log.of("retrying").iter().map(|start| (start.at, start.attempt)).collect::<Vec<_>>(), [(31, 2)]);
    assert_eq!(world.starts("count"), [30, 60]);
    assert_eq!(node.status("count").await.unwrap().last_error(), Some("at 3"), "it had kept 1");
    assert_eq!(world.starts("overridden"), [40]);
    for name in FAILED.into_iter().chain(["paused", "ended-badly", "recovered", "succeeded"]) {
        assert_eq!(world.starts(name), [0; 0], "{name}");
    }

    node.resume("paused").await.unwrap();
    node.reset("overridden").await.unwrap();
    node.add(job("new", "after 1s")).await.unwrap();
    world.until(125).await;
    assert_eq!(world.starts("paused").last(), Some(&120));
    assert_eq!(node.status("overridden").await.unwrap().schedule(), "every hour");
    assert_eq!(world.starts("new"), [66]);
}

async fn one_shots_that_had_failed_are_failed_and_can_be_retried(world: &World) {
    let node = upgraded(world).await;
    assert_eq!(names_in(&node, JobState::Failed).await, FAILED);
    for name in FAILED {
        let run_id = node.status(name).await.unwrap().recent_runs()[0].run_id().to_string();
        node.retry(name).await.unwrap();
        eventually(async || !world.log.of(name).is_empty()).await;
        let start = world.log.of(name).remove(0);
        assert_eq!((start.run_id, start.attempt), (run_id, 1), "{name}");
    }
    world.until(100).await;

    // Each has the attempts that it had at first. The two that were lost succeed this time.
    assert_eq!(FAILED.map(|name| world.starts(name).len()), [1, 2, 1, 1]);
    assert_eq!(names_in(&node, JobState::Failed).await, ["exhausted", "failed", "waiting-to-fail"]);
}

async fn one_shots_keep_their_lack_of_retries(world: &World) {
    let node = upgraded(world).await;
    world.until(100).await;
    let job = node.status("waiting-to-fail").await.unwrap();
    assert_eq!(world.starts("waiting-to-fail"), [45]);
    assert_eq!((job.state(), job.recent_runs()[0].result()), (JobState::Failed, RunResult::Failed(FailureKind::Error)));
}

/// The release moved an overdue job that no node could run to a pool of this name.
async fn a_job_that_was_set_aside_as_orphaned_runs_once_its_code_is_there(world: &World) {
    let db = world.db();
    restore(db).await;
    db.sql("UPDATE scheduled_jobs SET wake_pool = '(orphaned)' WHERE name IN ('waiting', 'billing::invoices')").await;
    world.until(121).await;
    world.node().await;
    world.until(125).await;
    assert_eq!((world.starts("waiting"), world.starts("billing::invoices")), (vec![121], vec![]));

    world.start(world.builder().only(["billing::invoices"])).await;
    world.until(135).await;
    assert_eq!(world.starts("billing::invoices").last(), Some(&130));
}

async fn a_migration_that_was_cut_off_loses_no_job(world: &World) {
    world.until(25).await;
    for done in 0.. {
        let db = Db { prefix: format!("{}{done}_", world.db().prefix), ..world.db().clone() };
        let upgrade = restore(&db).await;
        let statements: Vec<_> = upgrade.trim().split_inclusive(';').collect();
        // The connection closes in the middle of a transaction, as a killed process's does. MySQL commits anyway.
        let begun = format!("BEGIN; {}", statements[..done].concat());
        db.verbatim(begun.replace("-- While nodes are running, commit here.", "COMMIT; BEGIN;")).await;
        assert_reads_as_released(world, &db).await;
        if done == statements.len() {
            break;
        }
    }
}
