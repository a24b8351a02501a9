//! What listeners and handlers hear of a run's end is true, and one run's end holds up no other.

use std::sync::{Arc, Mutex};

use scheduled_runtime::{
    Builder, FailureKind, IfExists, Job, JobContext, JobEvent, JobState, Payload, RunResult, Scheduler, task,
};

use crate::world::{Work, World, failing, job, job_doing, sleep, trigger, with_and_without_a_store};

with_and_without_a_store!(
    will_retry_is_false_for_a_run_that_was_replaced,
    a_panic_whose_value_panics_when_dropped_is_a_failure
);

async fn will_retry_is_false_for_a_run_that_was_replaced(world: &World) {
    let heard = Arc::new(Mutex::new(Vec::new()));
    let ear = heard.clone();
    let builder = world
        .builder()
        .error_handler(move |failure| ear.lock().unwrap().push((failure.job().to_owned(), failure.will_retry())));
    let node = world.start(builder).await;
    let fails = |name, takes| job_doing(name, "after 0s", &Work { takes: vec![takes], ..failing(1) }).retries(3);
    let recurring = || job_doing("recurring", "fixed_rate 1h", &Work { takes: vec![4], ..failing(1) });
    node.add_all([recurring().retries(3), fails("replaced", 5), fails("kept", 6)]).await.unwrap();
    world.until(2).await;
    let other = if world.has_store() { world.start(world.builder().standby(true)).await } else { node };
    other
        .add_all([job("replaced", "after 1h"), recurring()].map(|job| job.if_exists(IfExists::Replace)))
        .await
        .unwrap();
    world.until(60).await;
    assert_eq!(["recurring", "replaced", "kept"].map(|job| world.starts(job)), [vec![0], vec![0], vec![0, 7]]);
    let told = [("recurring", false), ("replaced", false), ("kept", true)];
    assert_eq!(*heard.lock().unwrap(), told.map(|(job, will_retry)| (job.to_owned(), will_retry)));
}

struct PanicsWhenDropped;

impl Drop for PanicsWhenDropped {
    fn drop(&mut self) {
        panic!("and again");
    }
}

#[task]
async fn panics(Payload(after): Payload<u64>) {
    sleep(after).await;
    std::panic::panic_any(PanicsWhenDropped);
}

#[task]
fn panics_in_sync_code(_cx: &JobContext) {
    std::panic::panic_any(PanicsWhenDropped);
}

async fn a_panic_whose_value_panics_when_dropped_is_a_failure(world: &World) {
    let node = world.node().await;
    let jobs = [
        ("at once", Job::call(panics, &0)),
        ("later", Job::call(panics, &1)),
        ("sync", Job::task("panics_in_sync_code")),
    ];
    node.add_all(jobs.map(|(name, job)| job.name(name).trigger(trigger("fixed_rate 10s")))).await.unwrap();
    world.until(15).await;
    for name in ["at once", "later", "sync"] {
        let status = node.status(name).await.unwrap();
        assert_eq!((status.state(), status.failures()), (JobState::Scheduled, 2), "{name}");
        assert_eq!(status.recent_runs()[0].result(), RunResult::Failed(FailureKind::Panic));
    }
    assert_eq!((world.log.failures().len(), node.pool("default").unwrap().active()), (6, 0));
}

mod refused {
    use super::{Arc, Builder, JobEvent, Mutex, RunResult, Scheduler, job};
    use crate::site::{Site, finished};
    use crate::support::{Kind, on_each_database};
    use crate::world::eventually;

    on_each_database!(crate::site::in_real_time:
        success_is_announced_only_when_it_is_committed,
        a_foreign_key_that_refuses_one_completion_stops_no_other_job,
        a_trigger_that_refuses_one_completion_stops_no_other_job,
    );

    async fn start(site: &Site, builder: Builder) -> Scheduler {
        builder.start_with(site.db.open().await.unwrap()).await.unwrap()
    }

    async fn success_is_announced_only_when_it_is_committed(site: &Site) {
        let heard = Arc::new(Mutex::new(Vec::new()));
        let ear = heard.clone();
        let builder = site.builder().listener(move |event| {
            if let JobEvent::Finished { result, .. } = event {
                ear.lock().unwrap().push(*result);
            }
        });
        let node = start(site, builder).await;
        // MySQL has no deferred constraints, so there the commit fails for want of a transaction.
        let spoils_the_commit = if site.db.kind == Kind::MySql {
            "ROLLBACK"
        } else {
            let child =
                "CREATE TABLE scheduled_child (id BIGINT REFERENCES scheduled_parent DEFERRABLE INITIALLY DEFERRED)";
            site.db.sql(&format!("CREATE TABLE scheduled_parent (id BIGINT PRIMARY KEY); {child}")).await;
            "INSERT INTO scheduled_child VALUES (1)"
        };
        for (count, name, steps) in [(1, "refused", &["pay", spoils_the_commit][..]), (2, "committed", &["pay"])] {
            node.add(site.steps(name, steps).retries(0)).await.unwrap();
            eventually(async || heard.lock().unwrap().len() >= count).await;
        }
        assert_eq!(site.paid().await, 1, "the commit came before the event");
        node.shutdown().await;
        let heard = heard.lock().unwrap();
        assert!(matches!(heard[..], [RunResult::Failed(_), RunResult::Succeeded]), "{heard:?}");
    }

    /// Ends a paused job named "refused" together with others, and then one more.
    async fn the_others_go_on(site: &Site, node: &Scheduler, cause: &str) {
        let others = ["a", "b", "c"];
        node.add_all(others.map(|name| job(name, "after 0s").group("all").paused(true))).await.unwrap();
        node.group("all").resume().await.unwrap();
        let shows_cause = |problem: &str| problem.to_lowercase().contains(cause);
        eventually(async || node.status("refused").await.unwrap().problem().is_some_and(shows_cause)).await;
        node.add(job("later", "after 0s")).await.unwrap();
        for name in others.into_iter().chain(["later"]) {
            eventually(async || node.status(name).await.map_or(true, |job| job.state() == super::JobState::Finished))
                .await;
            assert_eq!(site.log.of(name).len(), 1);
        }
    }

    async fn a_foreign_key_that_refuses_one_completion_stops_no_other_job(site: &Site) {
        // With no history, a job's row is deleted when it ends.
        let node = start(site, site.builder().history(0)).await;
        node.add(job("refused", "after 0s").group("all").paused(true)).await.unwrap();
        site.db
            .sql("CREATE TABLE scheduled_orders (job BIGINT, FOREIGN KEY (job) REFERENCES scheduled_jobs (id))")
            .await;
        site.db.sql("INSERT INTO scheduled_orders SELECT id FROM scheduled_jobs").await;
        the_others_go_on(site, &node, "foreign key").await;
        node.shutdown().await;
        assert_eq!(site.log.of("refused").len(), 1);
    }

    async fn a_trigger_that_refuses_one_completion_stops_no_other_job(site: &Site) {
        let node = site.node().await;
        node.add(job("refused", "after 0s").group("all").paused(true)).await.unwrap();
        let ends = "NEW.name = 'refused' AND NEW.status = 'finished'";
        let guard = "CREATE TRIGGER scheduled_guard BEFORE UPDATE ON scheduled_jobs FOR EACH ROW";
        let create = match site.db.kind {
            Kind::Sqlite => format!("{guard} WHEN {ends} BEGIN SELECT RAISE(ABORT, 'audit'); END"),
            Kind::Postgres => format!(
                "CREATE FUNCTION scheduled_refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'audit'; END $$;
                 {guard} WHEN ({ends}) EXECUTE FUNCTION scheduled_refuse()"
            ),
            // With its binary log on, MySQL lets only an administrator create a trigger.
            Kind::MySql => format!(
                "ALTER TABLE scheduled_jobs ADD CONSTRAINT scheduled_audit CHECK (NOT ({}))",
                ends.replace("NEW.", "")
            ),
        };
        site.db.sql(&create).await;
        the_others_go_on(site, &node, "audit").await;

        let undo = match site.db.kind {
            Kind::Sqlite => "DROP TRIGGER scheduled_guard",
            Kind::Postgres => "DROP TRIGGER scheduled_guard ON scheduled_jobs",
            Kind::MySql => "ALTER TABLE scheduled_jobs DROP CONSTRAINT scheduled_audit",
        };
        site.db.sql(undo).await;
        finished(&node, "refused").await;
        assert_eq!((site.log.of("refused").len(), node.status("refused").await.unwrap().problem()), (1, None));
        node.shutdown().await;
    }
}
