//! The timetable in a store, shared by the nodes of a cluster.
//!
//! There is no leader. Each node locks a job's row, steps it through the same rules as in memory, and writes it back:
//!
//! - `claiming` takes what the `agenda` says is due, and `runs` hands it to the executor.
//! - `settling` ends an attempt's own transaction, and `finishing` writes how each attempt ended.
//! - `lease` shows that this node lives, and `upkeep` follows the others, with `takeover`, `rerouting` and `pruning`.
//! - `declarations`, `adding`, `control`, `telling` and `reading` serve the program's calls, which take `turns` at
//!   `transacting`.

mod adding;
mod agenda;
mod claiming;
mod code;
mod control;
mod declarations;
mod effects;
mod ending;
mod finishing;
mod forecast;
mod job;
mod lease;
mod members;
mod memory;
mod placing;
mod plan;
mod progress;
mod pruning;
mod reading;
mod rerouting;
mod runs;
mod settling;
pub mod store;
mod takeover;
mod telling;
mod threads;
mod ticket;
mod time;
mod transacting;
mod turns;
mod upkeep;

use std::collections::HashSet;
use std::ops::Deref;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::watch;

pub(crate) use control::Address;
pub use members::NodeStatus;
pub(crate) use ticket::Ticket;

use self::store::{Handlers, Micros, Store, StoreError};
use self::threads::Standstill;
use crate::job::Checked;
use crate::log::must_see;
use crate::mutex::lock;
use crate::{Error, ErrorKind, Reply, Scheduler, Scope};

/// Where a job that takes the store's transaction runs, unless it names a pool.
pub(crate) const TRANSACTION_POOL: &str = "transactions";
/// How long to wait before trying the database again.
const RETRY: Duration = Duration::from_millis(250);
/// The least time that a call to the database gets, however short the lease.
const CALL_TIMEOUT: Duration = Duration::from_secs(10);
const TROUBLE_LOG_INTERVAL: Duration = Duration::from_secs(30);

/// What the builder sets.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) node_name: Option<String>,
    pub(crate) lease: Duration,
    pub(crate) default_scope: Option<Scope>,
    pub(crate) history_age: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        let (lease, history_age) = (Duration::from_secs(10), Duration::from_hours(90 * 24));
        Self { node_name: None, lease, default_scope: None, history_age }
    }
}

/// What a scheduler with a store keeps.
pub(crate) struct Cluster {
    store: Arc<dyn Store>,
    name: Arc<String>,
    settings: Settings,
    declared: declarations::Declared,
    /// The declared jobs that take the store's transaction.
    borrowers: HashSet<String>,
    handlers: Handlers,
    plans: Mutex<plan::Plans>,
    lease: lease::Lease,
    agenda: agenda::Agenda,
    runs: runs::Runs,
    endings: finishing::Endings,
    telling: telling::Telling,
    turns: turns::Turns,
    upkeep: upkeep::Bells,
    has_left: watch::Sender<bool>,
    trouble_logged_at: Mutex<Option<Instant>>,
}

impl Cluster {
    pub(crate) fn new(
        store: Arc<dyn Store>,
        settings: Settings,
        jobs: Vec<Checked>,
        borrowers: HashSet<String>,
        tasks: Vec<String>,
    ) -> Self {
        let declared = declarations::Declared::new(jobs);
        let host = || format!("{}-{}", gethostname::gethostname().display(), std::process::id());
        Self {
            store,
            name: Arc::new(settings.node_name.clone().unwrap_or_else(host)),
            settings,
            handlers: Handlers { tasks, jobs: declared.names() },
            declared,
            borrowers,
            plans: Mutex::default(),
            lease: lease::Lease::default(),
            agenda: agenda::Agenda::default(),
            runs: runs::Runs::default(),
            endings: finishing::Endings::default(),
            telling: telling::Telling::default(),
            turns: turns::Turns::default(),
            upkeep: upkeep::Bells::default(),
            has_left: watch::Sender::new(false),
            trouble_logged_at: Mutex::default(),
        }
    }
}

/// A scheduler that has a store.
#[derive(Clone)]
pub(crate) struct Node {
    scheduler: Scheduler,
}

impl Scheduler {
    pub(crate) fn node(&self) -> Option<Node> {
        self.has_store().then(|| Node { scheduler: self.clone() })
    }
}

impl Deref for Node {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        self.scheduler.0.cluster.as_ref().expect("a node has a store")
    }
}

impl Node {
    /// Joins the cluster and stores this node's declarations. Nothing is claimed yet.
    pub(crate) fn join(&self) -> Reply<()> {
        self.reply(|node| async move {
            node.enter().await?;
            threads::LEASES.spawn(node.clone().until_left(node.clone().keep_lease()));
            node.store_declarations().await
        })
    }

    pub(crate) fn start_claiming(&self) {
        let runtime = if self.is_simulated() { &self.scheduler.0.executor.runtime } else { threads::WORK.handle() };
        runtime.spawn(self.clone().until_left(self.clone().keep_claiming()));
        threads::WORK.spawn(self.clone().until_left(self.clone().keep_finishing()));
        threads::WORK.spawn(self.clone().until_left(self.clone().keep_up()));
    }

    /// Once the executor has stopped: writes what is left to write, gives up the lease, and calls `then`.
    pub(crate) fn leave(&self, then: impl FnOnce(&Scheduler) + Send + 'static) {
        let node = self.clone();
        drop(self.spawn(async move {
            let written = node.bounded(async {
                node.finish_all().await;
                Ok(())
            });
            let written = written.await;
            node.has_left.send_replace(true);
            node.endings.clear();
            // Even a database that does not answer must be told: SQLite's nodes live until they let go of a file.
            let limit = if written.is_ok() { CALL_TIMEOUT } else { RETRY };
            let left = written.and(within(limit, node.store.evict(node.lease.id(), None)).await);
            if let Err(error) = left {
                must_see!(
                    WARN,
                    "could not leave the cluster cleanly, so other nodes will take this one for dead: {error}"
                );
            }
            then(&node.scheduler);
        }));
    }

    async fn until_left(self, work: impl Future<Output = ()>) {
        let mut has_left = self.has_left.subscribe();
        tokio::select! {
            biased;
            _ = has_left.wait_for(|has_left| *has_left) => {}
            () = work => {}
        }
    }

    fn is_simulated(&self) -> bool {
        self.scheduler.clock().is_simulated()
    }

    /// The time that decides what is due.
    fn now(&self) -> Micros {
        if self.is_simulated() { time::micros(self.scheduler.clock().wall()) } else { self.lease.database_time() }
    }

    fn standstill(&self) -> Option<Standstill> {
        self.is_simulated().then(|| Standstill::of(&self.scheduler.0.executor.runtime))
    }

    fn spawn<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
        &self,
        work: F,
    ) -> impl Future<Output = T> + use<T, F> {
        threads::spawn(self.standstill(), work)
    }

    /// Answers one of the program's calls.
    fn reply<T: Send + 'static, F>(&self, call: impl FnOnce(Self) -> F) -> Reply<T>
    where
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        Reply::later(self.spawn(call(self.clone())))
    }

    async fn bounded<T>(&self, call: impl Future<Output = store::Result<T>>) -> store::Result<T> {
        within(self.settings.lease.max(CALL_TIMEOUT), call).await
    }

    /// Logs that background work has failed, and waits before it is tried again.
    async fn back_off(&self, error: StoreError) {
        self.log_trouble(&error);
        tokio::time::sleep(RETRY).await;
    }

    fn log_trouble(&self, error: &StoreError) {
        let mut logged_at = lock(&self.trouble_logged_at);
        if logged_at.is_none_or(|at| at.elapsed() >= TROUBLE_LOG_INTERVAL) {
            *logged_at = Some(Instant::now());
            must_see!(WARN, "a call to the store failed, and will be tried again: {error}");
        }
    }
}

async fn within<T>(limit: Duration, call: impl Future<Output = store::Result<T>>) -> store::Result<T> {
    tokio::time::timeout(limit, call).await.map_err(|_| format!("the database gave no answer in {limit:.1?}"))?
}

/// The error of a call that the database failed.
#[must_use]
pub fn store_failed(error: StoreError) -> Error {
    Error::new(ErrorKind::Store, "the store failed").caused_by(error)
}
