//! The store's promises hold whichever one of a node's calls to it goes wrong.

mod scenario;
mod wrapper;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use scenario::Scenario;
use scheduled_runtime::Scheduler;
use sqlx::{AnyConnection, Connection};
use wrapper::{FailingStore, Fault, Plan};

use crate::logs;
use crate::site::{Site, finished};
use crate::support::{Db, Kind, on_each_database};
use crate::world::{eventually, job};

on_each_database!(super::with_each_call: fails, loses_its_answer, is_delayed, panics);

/// The scenarios mostly wait, so several run side by side.
const THREADS: usize = 4;

fn fails(_method: &str, _nth: usize) -> (Fault, bool) {
    (Fault::Error, true)
}

/// To a caller that has changed nothing, or has yet to commit, a lost answer is like any error.
fn loses_its_answer(method: &str, _nth: usize) -> (Fault, bool) {
    (Fault::LostAnswer, ["commit", "insert", "join", "renew", "evict", "number_declarations"].contains(&method))
}

/// These hold no lock when they answer, so what they say can be out of date by then.
fn is_delayed(method: &str, _nth: usize) -> (Fault, bool) {
    (Fault::Delay, ["commit", "insert", "read", "next_wakes", "backlog", "renew"].contains(&method))
}

/// A call's panic is caught where it is made and is then like any error, so a few of each method's will do.
fn panics(_method: &str, nth: usize) -> (Fault, bool) {
    (Fault::Panic, nth <= 2)
}

/// Counts the scenario's calls, and then runs it once for each that `choose` gives a fault and says yes to.
fn with_each_call(kind: Kind, choose: fn(&str, usize) -> (Fault, bool)) {
    let sound = Arc::<Plan>::default();
    assert!(run_in_turn(kind, [sound.clone()].into_iter()).is_empty(), "it fails with no fault");
    let calls = sound.calls().into_iter().flat_map(|(method, calls)| (1..=calls).map(move |nth| (method, nth)));
    let plan = |(method, nth)| {
        let (fault, is_chosen) = choose(method, nth);
        is_chosen.then(|| Arc::new(Plan::new(fault, method, nth)))
    };
    let plans: Vec<_> = calls.filter_map(plan).collect();

    let queue = Mutex::new(plans.iter().cloned());
    let broken: Vec<_> = std::thread::scope(|scope| {
        let work = || run_in_turn(kind, std::iter::from_fn(|| queue.lock().unwrap().next()));
        [(); THREADS].map(|()| scope.spawn(work)).into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    assert!(broken.is_empty(), "{broken:#?}");
    // How often a node polls varies, so a scenario may end before its last calls.
    let happened = plans.iter().filter(|plan| plan.happened().is_some()).count();
    assert!(happened * 2 > plans.len(), "{happened} of {}", plans.len());
}

/// Runs the scenario with each plan on one set of tables. Stops at the first that breaks a promise, and names it.
fn run_in_turn(kind: Kind, plans: impl Iterator<Item = Arc<Plan>>) -> Vec<String> {
    let (db, runtime) = (Db::new(kind), tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap());
    let store = runtime.block_on(db.open()).unwrap();
    sqlx::any::install_default_drivers();
    let mut connection = runtime.block_on(AnyConnection::connect(&db.url)).unwrap();
    let clear = ["jobs", "runs", "nodes"].map(|table| format!("DELETE FROM {}{table};", db.prefix)).concat();
    for plan in plans {
        let scenario = Scenario::new(&store, plan.clone());
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| runtime.block_on(scenario.run()))) {
            return vec![format!("{:?}: {:?}", plan.target, panic.downcast_ref::<String>())];
        }
        runtime.block_on(sqlx::raw_sql(sqlx::AssertSqlSafe(&*clear)).execute(&mut connection)).unwrap();
    }
    Vec::new()
}

mod supervised {
    use super::{a_completer_that_panics_stops_its_node, a_listener_that_panics_starts_again};
    crate::support::on_each_database!(crate::site::in_real_time:
        a_listener_that_panics_starts_again,
        a_completer_that_panics_stops_its_node,
    );
}

async fn start(site: &Site, plan: &Arc<Plan>) -> Scheduler {
    logs::record();
    let store = FailingStore { inner: site.db.open().await.unwrap(), plan: plan.clone() };
    site.builder().start_with(store).await.unwrap()
}

fn is_logged(plan: &Plan, words: &str) -> bool {
    logs::containing(&plan.message).iter().any(|line| line.contains("ERROR") && line.contains(words))
}

async fn a_listener_that_panics_starts_again(site: &Site) {
    let plan = Arc::new(Plan::new(Fault::Panic, "listen", 1));
    let node = start(site, &plan).await;
    eventually(async || is_logged(&plan, "starts again")).await;
    // Only the listener tells a node of a row that SQL has added.
    let add = "INSERT INTO scheduled_jobs (name, task, payload, schedule) VALUES ('later', 'filler', '0', 'after 0s')";
    site.db.sql(add).await;
    finished(&node, "later").await;
    assert!(!node.is_shut_down());
    node.shutdown().await;
}

async fn a_completer_that_panics_stops_its_node(site: &Site) {
    // The first write is the claim.
    let plan = Arc::new(Plan::new(Fault::PanicInCaller, "write", 2));
    let node = start(site, &plan).await;
    node.add(job("once", "after 0s")).await.unwrap();
    eventually(async || is_logged(&plan, "shuts down") && node.is_shut_down()).await;
    node.shutdown().await;

    let next = site.node().await;
    finished(&next, "once").await;
    assert_eq!(next.nodes().await.unwrap().len(), 1);
    next.shutdown().await;
}
