//! Annotated jobs in a store, through deploys.

use std::time::Duration;

use scheduled_runtime::jiff::{SignedDuration, Timestamp};
use scheduled_runtime::{
    Builder, ErrorKind, IfExists, Job, JobContext, Scheduler, Scope, Trigger, TriggerContext, scheduled,
};

use crate::support::on_each_database;
use crate::world::{Log, START, World, eventually, job, trigger};

on_each_database!(crate::world::simulate:
    a_cluster_job_runs_once_and_a_node_job_everywhere,
    a_store_needs_a_scope_and_a_name,
    the_newer_declaration_holds_while_a_node_has_it,
    a_deploy_that_changes_the_schedule_still_makes_up_for_downtime,
    a_deploy_does_not_restart_an_initial_delay,
    an_operators_change_outlives_a_deploy,
    a_node_that_turns_a_job_off_leaves_it_alone,
    a_job_whose_code_is_gone_is_orphaned,
    overdue_orphans_wait_in_queues_of_their_own_until_their_code_is_back,
    a_deleted_row_comes_back,
    a_job_in_a_newer_format_is_left_alone,
    a_custom_trigger_is_asked_where_its_code_is,
);

#[scheduled(cron = "${cron:*/10 * * * * *}", scope = "cluster", name = "billing::invoices")]
fn invoices(log: &Log, cx: &JobContext) {
    log.start(cx);
}

#[scheduled(cron = "*/10 * * * * *", scope = "node", name = "tokens")]
async fn tokens(log: &Log, cx: JobContext) {
    log.start(&cx);
}

#[scheduled(cron = "*/10 * * * * *", name = "undecided")]
async fn undecided() {}

#[scheduled(cron = "*/10 * * * * *")]
async fn nameless() {}

struct EverySeven;

impl Trigger for EverySeven {
    fn next(&self, cx: &TriggerContext) -> Option<Timestamp> {
        Some(cx.last_scheduled().unwrap_or(START) + SignedDuration::from_secs(7))
    }
}

#[scheduled(trigger = EverySeven, scope = "cluster", name = "custom")]
async fn custom(log: &Log, cx: JobContext) {
    log.start(&cx);
}

const INVOICES: &str = "billing::invoices";

fn version(world: &World, cron: &'static str) -> Builder {
    world.builder().only([INVOICES]).properties(move |key| (key == "cron").then(|| cron.to_owned()))
}

async fn schedule(node: &Scheduler) -> String {
    node.status("invoices").await.unwrap().schedule()
}

async fn a_cluster_job_runs_once_and_a_node_job_everywhere(world: &World) {
    world.until(25).await;
    let builder = || world.builder().only([INVOICES, "tokens"]);
    let (node, _) = tokio::join!(world.start(builder()), world.start(builder()));
    world.until(40).await;
    assert_eq!((world.starts(INVOICES), world.starts("tokens")), (vec![30, 40], vec![30, 30, 40, 40]));
    let status = node.status("invoices").await.unwrap();
    assert_eq!((status.missed(), status.is_annotated(), status.is_orphaned()), (0, true, false));

    let refused = node.remove("invoices").await.unwrap_err();
    assert!(refused.kind() == ErrorKind::Refused && refused.to_string().contains("`pause`"), "{refused}");
    let replacement = job(INVOICES, "@daily").if_exists(IfExists::Replace);
    assert_eq!(node.add(replacement).await.unwrap_err().kind(), ErrorKind::NameTaken);
    for local in [
        Job::blocking(|_| Ok(())).name(INVOICES).trigger(trigger("@daily")),
        job(INVOICES, "@daily").scope(Scope::Node),
    ] {
        assert_eq!(node.add(local).await.unwrap_err().kind(), ErrorKind::NameTaken);
    }
}

async fn a_store_needs_a_scope_and_a_name(world: &World) {
    let refusal = async |builder| world.try_start(builder).await.unwrap_err().to_string();
    assert!(refusal(world.builder().only(["undecided"])).await.contains("default_scope"));
    assert!(refusal(world.builder().only(["nameless"]).default_scope(Scope::Cluster)).await.contains("needs a `name`"));
    assert!(refusal(world.builder().lease(Duration::ZERO)).await.contains("lease"));
    assert_eq!(world.db().sql("SELECT count(*) FROM scheduled_nodes").await, [0]);

    let node = world.start(world.builder().only(["undecided"]).default_scope(Scope::Cluster)).await;
    assert_eq!(node.status("undecided").await.unwrap().scope(), Scope::Cluster);
    node.add(job(INVOICES, "@daily")).await.unwrap();
    assert!(refusal(world.builder().only([INVOICES])).await.contains("a stored task job is named"));
}

async fn the_newer_declaration_holds_while_a_node_has_it(world: &World) {
    let old = world.start(version(world, "@hourly")).await;
    let new = world.start(version(world, "* * * * *")).await;
    assert_eq!(schedule(&old).await, "every minute");
    assert_eq!(new.status(INVOICES).await.unwrap().outdated_nodes(), ["node-1"]);

    old.shutdown().await;
    let old = world.start(version(world, "@hourly")).await;
    assert_eq!(schedule(&old).await, "every minute", "an old node's restart changes nothing");
    world.until(60).await;
    assert_eq!(world.starts(INVOICES), [60]);

    new.shutdown().await;
    eventually(async || schedule(&old).await != "every minute").await;
    world.until(3600).await;
    assert_eq!(world.starts(INVOICES), [60, 3600], "a rollback takes effect");
}

async fn a_deploy_that_changes_the_schedule_still_makes_up_for_downtime(world: &World) {
    world.start(version(world, "20 0 * * * *")).await.shutdown().await;
    world.until(40).await;
    let earlier = world.start(version(world, "10 0 * * * *")).await;
    world.until(41).await;
    earlier.shutdown().await;
    world.until(3640).await;
    world.start(version(world, "30 0 * * * *")).await;
    world.until(7230).await;
    assert_eq!(world.occurrences(INVOICES), [3630, 7230], "the old schedule's late occurrence is missed");
}

async fn an_operators_change_outlives_a_deploy(world: &World) {
    let old = world.start(version(world, "@hourly")).await;
    old.reschedule(INVOICES, trigger("*/5 * * * * *")).await.unwrap();
    old.pause(INVOICES).await.unwrap();
    old.shutdown().await;

    let new = world.start(version(world, "* * * * *")).await;
    let status = new.status(INVOICES).await.unwrap();
    assert!(status.is_paused());
    assert_eq!((&*status.schedule(), status.declared_schedule().as_deref()), ("every 5 seconds", Some("every minute")));
    new.reset(INVOICES).await.unwrap();
    assert_eq!(schedule(&new).await, "every minute");
}

async fn a_node_that_turns_a_job_off_leaves_it_alone(world: &World) {
    let off = world.start(version(world, "-")).await;
    assert_eq!(world.db().sql("SELECT count(*) FROM scheduled_jobs").await, [0]);
    let on = world.start(version(world, "*/10 * * * * *")).await;
    world.until(15).await;
    on.shutdown().await;
    world.until(45).await;
    assert_eq!(world.starts(INVOICES), [10]);
    assert_eq!(off.status(INVOICES).await.unwrap().schedule(), "every 10 seconds");
}

async fn a_job_whose_code_is_gone_is_orphaned(world: &World) {
    world.start(world.builder().only([INVOICES])).await.shutdown().await;
    let node = world.start(world.builder().pool_size(1)).await;
    node.add(job("other", "after 20s")).await.unwrap();
    world.until(30).await;
    assert_eq!((world.starts(INVOICES), world.starts("other")), (vec![], vec![20]));
    assert!(node.status(INVOICES).await.unwrap().is_orphaned());
    assert_eq!(node.run_now(INVOICES).await.unwrap_err().kind(), ErrorKind::Refused);
    node.remove(INVOICES).await.unwrap();
}

async fn overdue_orphans_wait_in_queues_of_their_own_until_their_code_is_back(world: &World) {
    world.start(version(world, "10 0 0 * * *")).await.shutdown().await;
    let values: Vec<_> = (0..1500).map(|n| format!("('job-{n}', 'gone', 'after 1s')")).collect();
    world.db().sql(&format!("INSERT INTO scheduled_jobs (name, task, schedule) VALUES {}", values.join(", "))).await;
    world.until(100).await;
    let node = world.node().await;
    let set_aside = async || world.db().sql("SELECT count(*) FROM scheduled_jobs WHERE wake_queue = 'o:0:gone'").await;
    eventually(async || set_aside().await == [1500]).await;
    assert!(node.status(INVOICES).await.unwrap().is_orphaned());

    world.start(version(world, "10 0 0 * * *")).await;
    world.until(101).await;
    assert_eq!((world.occurrences(INVOICES), set_aside().await), (vec![10], vec![1500]));
}

async fn a_deleted_row_comes_back(world: &World) {
    let node = world.start(version(world, "@hourly").lease(Duration::from_secs(2))).await;
    // The first may be undone by the sweep that follows the node's own arrival.
    for _ in 0..2 {
        world.db().sql("DELETE FROM scheduled_jobs").await;
        eventually(async || node.status(INVOICES).await.is_ok()).await;
    }
}

async fn a_job_in_a_newer_format_is_left_alone(world: &World) {
    let first = world.start(version(world, "*/10 * * * * *")).await;
    first.add_all([job("newer", "after 5s").group("all"), job("other", "after 20s").group("all")]).await.unwrap();
    first.shutdown().await;
    let state = r#"'{"key":7,"novelty":1}'"#;
    world.db().sql(&format!("UPDATE scheduled_jobs SET format = 3, state = {state} WHERE name <> 'other'")).await;
    let wakes = "SELECT wake_at FROM scheduled_jobs WHERE format = 3 ORDER BY id";
    let before = world.db().sql(wakes).await;

    let node = world.start(version(world, "*/5 * * * * *").pool_size(1)).await;
    node.add(job("newer", "after 1s").if_exists(IfExists::Keep)).await.unwrap();
    let refusals = [
        node.pause(INVOICES).await.unwrap_err(),
        node.remove("newer").await.unwrap_err(),
        node.group("all").pause().await.unwrap_err(),
        node.add(job("newer", "after 1s").if_exists(IfExists::Replace)).await.unwrap_err(),
    ];
    assert!(refusals.iter().all(|error| error.to_string().contains("newer version")), "{refusals:?}");
    world.until(30).await;
    assert_eq!([INVOICES, "newer", "other"].map(|job| world.starts(job)), [vec![], vec![], vec![20]]);
    let status = node.status(INVOICES).await.unwrap();
    assert!(status.is_orphaned() && status.problem().unwrap().contains("newer version"));
    assert_eq!(world.db().sql(&format!("SELECT count(*) FROM scheduled_jobs WHERE state = {state}")).await, [2]);
    assert_eq!(world.db().sql(wakes).await, before);
}

async fn a_custom_trigger_is_asked_where_its_code_is(world: &World) {
    let worker = world.start(world.builder().only(["custom"])).await;
    let admin = world.node().await;
    world.until(15).await;
    admin.pause("custom").await.unwrap();
    world.until(30).await;
    admin.resume("custom").await.unwrap();
    world.until(36).await;
    worker.shutdown().await;
    world.until(60).await;
    world.start(world.builder().only(["custom"])).await;
    world.until(63).await;
    assert_eq!(world.occurrences("custom"), [7, 14, 35, 56, 63]);
}

#[scheduled(fixed_rate = "${rate:10s}", initial_delay = "100s", scope = "cluster", name = "delayed")]
async fn delayed(log: &Log, cx: JobContext) {
    log.start(&cx);
}

async fn a_deploy_does_not_restart_an_initial_delay(world: &World) {
    for (rate, until) in [("5s", 50), ("10s", 115), ("20s", 150)] {
        let builder = world.builder().only(["delayed"]).properties(move |key| (key == "rate").then(|| rate.to_owned()));
        let node = world.start(builder).await;
        world.until(until).await;
        node.shutdown().await;
    }
    assert_eq!(world.starts("delayed"), [100, 110, 130, 150]);
}
