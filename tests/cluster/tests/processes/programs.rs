//! What a program's runtime, threads and environment do to its scheduler. No database makes a difference here.

use std::time::Duration;

use rustix::process::Signal;
use tokio::time::sleep;

use crate::harness::{Cluster, eventually};
use crate::support::Kind;

fn run(test: impl AsyncFnOnce(&Cluster)) {
    crate::harness::run(Kind::Sqlite, test);
}

const WITH_AND_WITHOUT_A_STORE: [&[(&str, &str)]; 2] = [&[], &[("IN_MEMORY", "")]];

fn says_that_its_runtime_is_gone(program: &str) {
    for settings in WITH_AND_WITHOUT_A_STORE {
        run(async |cluster| {
            let _program = cluster.program(program, settings);
            let has_said_so = async || cluster.has_logged(&["runtime", "block_on"]).then_some(());
            eventually("the cause and the fix on standard error", has_said_so).await;
        });
    }
}

#[test]
fn a_program_that_waits_for_a_signal_is_told_that_its_runtime_is_gone() {
    says_that_its_runtime_is_gone("short-runtime-then-signal");
}

#[test]
fn a_program_that_sleeps_is_told_that_its_runtime_is_gone() {
    says_that_its_runtime_is_gone("short-runtime-then-sleep");
}

#[test]
fn a_signal_begins_shutdown_while_the_runtime_is_blocked() {
    run(async |cluster| {
        let program = cluster.program("blocked", &[]);
        cluster.wait_for("blocked", "blocked").await;
        let beats = || cluster.lines("beat").len();
        let before = beats();
        eventually("the sync job to go on", async || (beats() > before + 2).then_some(())).await;

        program.signal(Signal::TERM);
        cluster.wait_for("blocked", "stopping").await;
        let before = beats();
        sleep(Duration::from_millis(500)).await;
        assert!(beats() <= before + 1, "only a run that had begun may still print");
    });
}

#[test]
fn a_timeout_is_reported_while_the_runtime_is_blocked() {
    run(async |cluster| {
        let _program = cluster.program("blocked", &[]);
        cluster.wait_for("blocked", "blocked").await;
        cluster.wait_for("blocked", "timeout").await;
    });
}

/// The value of a placeholder, and whether the scheduler is in standby.
fn in_force(settings: &[(&str, &str)]) -> Vec<&'static str> {
    let mut printed = Vec::new();
    run(async |cluster| {
        assert!(cluster.program("properties", settings).exit().await.success());
        let words = ["file", "environment", "standby", "active"].into_iter();
        let both = async || {
            let found: Vec<_> = words.clone().filter(|word| !cluster.lines(word).is_empty()).collect();
            (found.len() == 2).then_some(found)
        };
        printed = eventually("the settings", both).await;
    });
    printed
}

#[test]
fn the_environment_beats_the_programs_properties() {
    let (on, off) = (("STANDBY_IN_FILE", "true"), ("STANDBY_IN_FILE", "false"));
    assert_eq!(in_force(&[off, ("SHOP_SOURCE", "environment")]), ["environment", "active"]);
    assert_eq!(in_force(&[on]), ["file", "standby"]);
    assert_eq!(in_force(&[on, ("SHOP_SOURCE", ""), ("SCHEDULED_STANDBY", "")]), ["file", "standby"], "blank is unset");
}

#[test]
fn the_environment_decides_on_standby() {
    assert_eq!(in_force(&[("STANDBY_IN_FILE", "false"), ("SCHEDULED_STANDBY", "true")]), ["file", "standby"]);
    assert_eq!(in_force(&[("STANDBY_IN_FILE", "true"), ("SCHEDULED_STANDBY", "false")]), ["file", "active"]);
}

fn has_the_stack_that_it_needs(program: &str) {
    run(async |cluster| {
        let exit = cluster.program(program, &[]).exit().await;
        assert!(exit.success(), "{exit}");
        cluster.wait_for(program, "end").await;
    });
}

#[test]
fn an_async_job_has_the_stack_of_the_programs_runtime() {
    has_the_stack_that_it_needs("deep-on-the-programs-runtime");
}

#[test]
fn an_async_job_in_a_sync_program_has_the_builders_stack() {
    has_the_stack_that_it_needs("deep-on-the-schedulers-runtime");
}

#[test]
fn a_sync_job_has_the_builders_stack() {
    has_the_stack_that_it_needs("deep-sync");
}
