//! What the first format stored. Every later version must read it and carry on, so none of it is ever edited.

#![cfg(feature = "sqlite")]

use scheduled_runtime::store::{Selection, Store, on_store_thread};
use scheduled_runtime::{FailureKind, JobState, RunRecord, RunResult};
use scheduled_sql::SqlStore;
use serde_json::{Value, json};

use crate::support::Kind;
use crate::world::{eventually, job, simulate};

/// The database was copied 25 s after the start, from a node that was in the middle of a run.
#[test]
fn the_first_schemas_jobs_carry_on() {
    simulate(Kind::Sqlite, async |world| {
        let file = world.db().folder.path().join("fixture.db");
        std::fs::write(&file, include_bytes!("../fixtures/schema-1.sqlite")).unwrap();
        world.until(26).await;
        let store = SqlStore::connect(format!("sqlite://{}", file.display())).await.unwrap();
        let node = world.builder().only(["billing::invoices"]).start_with(store).await.unwrap();
        eventually(async || world.starts("interrupted") == [26]).await;
        world.until(60).await;

        assert_eq!(world.starts("billing::invoices"), [30, 40, 50, 60]);
        assert_eq!(node.status("invoices").await.unwrap().runs(), 6);
        assert_eq!(world.starts("order-42"), [45]);
        assert_eq!(
            world.log.of("retrying").iter().map(|start| (start.at, start.attempt)).collect::<Vec<_>>(),
            [(31, 2)]
        );
        assert_eq!(world.starts("count"), [30, 60]);
        assert_eq!(world.log.failures()[0].1, "at 3", "it had kept 1");

        let paused = node.status("paused").await.unwrap();
        assert_eq!((paused.state(), paused.group()), (JobState::Paused, Some("reports")));
        assert_eq!(paused.schedule(), "at 03:00 every day (Europe/Berlin), except 2027-12-25");
        let ended = node.status("ended").await.unwrap();
        assert_eq!((ended.state(), ended.recent_runs()[0].result()), (JobState::Finished, RunResult::Succeeded));
        node.shutdown().await;
    });
}

/// Every field and variant, and none at its default. A node drops a name that it does not know.
fn fullest_state() -> Value {
    json!({
        "key": u64::MAX, "timing": 5_178_689_743_876_609_589_u64, "stored_at": 1,
        "rules": {
            "cursors": [{"at": 2}, "open", {"asked": 3}, "off", "ended"],
            "waiting": 4,
            "runs": [
                {"number": 5, "scheduled_at": 6, "attempt": 7, "origin": "schedule", "cancelled": true},
                {"number": 8, "scheduled_at": 9, "attempt": 10, "origin": "backlog", "crashes": 2},
                {"number": 11, "scheduled_at": 12, "attempt": 13, "origin": "request", "retry_at": 14},
            ],
            "started": 99, "last_scheduled": 15, "last_started": 16, "last_finished": 17, "paused": true, "held": true,
            "more": {
                "requested": 18, "outside_repeat": 19, "superseded": 20, "owes_first_run": true, "vetoed": 21,
                "backlog_until": 22, "questions": 23, "rechecked": 24, "asked_on_resuming": true, "failures": 25,
                "skipped": 26, "missed": 27,
            },
        },
        "claims": [{"run": 5, "node": 1, "token": 28, "at": 29}],
        "recorded": 30, "crashes": 31, "interruptions": 32, "held_until": 33, "drops_logged_at": 34,
    })
}

#[test]
fn every_field_of_the_state_is_written_back_as_it_was_read() {
    simulate(Kind::Sqlite, async |world| {
        let (db, node) = (world.db(), world.start(world.builder().standby(true)).await);
        node.add(job("full", "fixed_rate 30s").paused(true)).await.unwrap();
        // The leading space shows whether the node has written it again.
        db.verbatim(format!("UPDATE {}jobs SET state = ' {}'", db.prefix, fullest_state())).await;
        node.pause("full").await.unwrap();

        let store = db.open().await.unwrap();
        let rows = on_store_thread(async move { store.read(Selection::Names(&["full".to_owned()])).await });
        let state = rows.await.unwrap().remove(0).progress.state.unwrap();
        assert!(state.starts_with('{'), "it could not be read");
        assert_eq!(state.parse::<Value>().unwrap(), fullest_state());
    });
}

#[test]
fn every_field_that_format_2_adds_is_written_back_as_it_was_read() {
    let run = json!({"number": 1, "scheduled_at": 2, "attempt": 3, "origin": "schedule", "suspect": 4});
    let more =
        json!({"failed": run, "lost_its_name": true, "unique_for": 5, "paused_by_option": true, "requested_retry": 6});
    let added = json!({
        "default_retries": true, "declared_zone": "UTC", "off_since": 7, "succeeded_at": 8, "refusal": "no", "rules": {"more": more},
    });
    simulate(Kind::Sqlite, async |world| {
        let (db, node) = (world.db(), world.start(world.builder().standby(true)).await);
        node.add(job("full", "after 30s")).await.unwrap();
        db.verbatim(format!("UPDATE {}jobs SET state = ' ' || json_patch(state, '{added}')", db.prefix)).await;
        node.reset("full").await.unwrap();
        let is_whole =
            format!("SELECT state LIKE '{{%' AND json_patch(state, '{added}') = json(state) FROM {}jobs", db.prefix);
        assert_eq!(db.verbatim(is_whole).await, [1]);
    });
}

#[test]
fn a_node_tells_its_abilities_in_the_same_words() {
    simulate(Kind::Sqlite, async |world| {
        world.start(world.builder().only(["billing::invoices"])).await;
        let store = world.db().open().await.unwrap();
        let nodes = on_store_thread(async move { store.nodes().await }).await.unwrap();
        let told: Value = nodes[0].abilities.parse().unwrap();
        assert_eq!(
            (&told["jobs"], &told["pools"]),
            (&json!({"billing::invoices": 1}), &json!(["default", "transactions"]))
        );
        assert!(told["format"].as_i64() >= Some(1) && told["tasks"].as_array().unwrap().contains(&json!("work")));
    });
}

#[test]
fn every_outcome_is_read_from_its_word() {
    let outcomes = [
        ("succeeded", RunResult::Succeeded),
        ("error", RunResult::Failed(FailureKind::Error)),
        ("panic", RunResult::Failed(FailureKind::Panic)),
        ("timeout", RunResult::Failed(FailureKind::Timeout)),
        ("lost", RunResult::Failed(FailureKind::Lost)),
        ("cancelled", RunResult::Cancelled),
        ("skipped", RunResult::Skipped),
        ("cut_off", RunResult::CutOff),
    ];
    simulate(Kind::Sqlite, async |world| {
        let node = world.node().await;
        node.add(job("once", "after 0s")).await.unwrap();
        world.until(1).await;
        for (word, result) in outcomes {
            world.db().sql(&format!("UPDATE scheduled_runs SET outcome = '{word}'")).await;
            assert_eq!(node.status("once").await.unwrap().recent_runs().first().map(RunRecord::result), Some(result));
        }
    });
}
