//! Wires the parts of a node up, starts and supervises its background services, and stops them in order.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::watch;

use super::client::{Client, PendingCommands};
use super::completer::Completer;
use super::db::{CALL_TIMEOUT, Db, RETRY, within};
use super::effects::Effects;
use super::in_flight::InFlight;
use super::janitor::{ClockCheck, Janitor, Pruner};
use super::membership::{Declarer, Membership};
use super::poller::{Claimer, Listener, Poller};
use super::record::Verdict;
use super::wakeups::Wakeups;
use super::{Catalog, Local};
use crate::Error;
use crate::executor::{Timetable, catch};
use crate::log::must_see;
use crate::store::threads::{LEASES, WORK};
use crate::store::{Activity, Store, store_failed};

/// The wait before a service that has panicked starts again.
const RESTART_DELAY: Duration = Duration::from_secs(1);

pub(crate) struct Node {
    pub(crate) client: Arc<Client>,
    pub(crate) catalog: Arc<Catalog>,
    db: Arc<Db>,
    local: Local,
    wakeups: Arc<Wakeups>,
    in_flight: Arc<InFlight>,
    pending: Arc<PendingCommands>,
    membership: Arc<Membership>,
    poller: Arc<Poller>,
    listener: Arc<Listener>,
    completer: Arc<Completer>,
    janitor: Arc<Janitor>,
    pruner: Arc<Pruner>,
    has_left: watch::Sender<bool>,
}

/// What follows when a background service panics.
#[derive(Clone, Copy, PartialEq)]
enum OnPanic {
    Restart,
    /// For a service that may have dropped claims, which only the node's departure frees.
    StopNode,
}

impl Node {
    pub(crate) fn new(store: Arc<dyn Store>, catalog: Catalog, local: Local) -> Self {
        let catalog = Arc::new(catalog);
        let db = Arc::new(Db::new(store, catalog.clone(), &local.runtime));
        let (wakeups, pending): (Arc<Wakeups>, Arc<PendingCommands>) = Default::default();
        let in_flight = Arc::new(InFlight::new(db.clone(), local.clone()));
        let effects = Arc::new(Effects::new(db.clone(), local.clone(), wakeups.clone(), in_flight.clone()));
        let membership = Arc::new(Membership::new(db.clone(), in_flight.clone(), wakeups.clone()));
        let completer = Arc::new(Completer::new(db.clone(), in_flight.clone(), effects.clone(), pending.clone()));
        let clock_check = Arc::new(ClockCheck::new(db.clone(), effects.clone()));
        let parts = (db.clone(), in_flight.clone(), effects.clone());
        let claimer =
            Claimer::new(parts, completer.clone(), membership.peers.clone(), pending.clone(), wakeups.clone());
        let declarer = Declarer { db: db.clone(), effects: effects.clone() };
        Self {
            client: Arc::new(Client::new(db.clone(), effects.clone(), pending.clone())),
            poller: Arc::new(Poller::new(claimer, clock_check.clone(), local.clone(), wakeups.clone())),
            listener: Arc::new(Listener::new(db.clone(), wakeups.clone(), in_flight.clone())),
            pruner: Arc::new(Pruner { db: db.clone(), effects: effects.clone() }),
            janitor: Arc::new(Janitor {
                db: db.clone(),
                effects,
                membership: membership.clone(),
                declarer,
                clock_check,
            }),
            has_left: watch::Sender::new(false),
            catalog,
            db,
            local,
            wakeups,
            in_flight,
            pending,
            membership,
            completer,
        }
    }

    pub(crate) fn store(&self) -> &Arc<dyn Store> {
        &self.db.store
    }

    pub(crate) fn has_lease(&self) -> bool {
        self.db.lease.holder().is_some()
    }

    pub(crate) fn set_activity(&self, activity: Activity) {
        self.membership.set_activity(activity);
        self.wakeups.mark_stale();
    }

    /// Joins the cluster and stores this node's declarations. Nothing is claimed yet.
    pub(crate) fn join(self: &Arc<Self>) -> impl Future<Output = Result<(), Error>> + use<> {
        let node = self.clone();
        self.db.spawn(async move {
            node.membership.clone().join().await.map_err(store_failed)?;
            node.supervise(
                "lease renewal",
                LEASES.handle(),
                OnPanic::Restart,
                &node.membership,
                Membership::keep_renewing,
            );
            node.supervise(
                "lease watch",
                LEASES.handle(),
                OnPanic::Restart,
                &node.membership,
                Membership::cancel_runs_on_lapse,
            );
            node.janitor.clock_check.load().await.map_err(store_failed)?;
            node.pruner.mark_failures().await?;
            if cfg!(feature = "metrics") {
                node.janitor.effects.restore_metrics().await.map_err(store_failed)?;
            }
            node.janitor.declarer.declare().await
        })
    }

    pub(crate) fn start_services(&self) {
        let work = WORK.handle();
        self.supervise(
            "poller",
            self.db.simulated.as_ref().unwrap_or(work),
            OnPanic::StopNode,
            &self.poller,
            Poller::keep_claiming,
        );
        self.supervise("completer", work, OnPanic::StopNode, &self.completer, Completer::keep_completing);
        self.supervise("listener", work, OnPanic::Restart, &self.listener, Listener::keep_listening);
        self.supervise("janitor", work, OnPanic::Restart, &self.janitor, Janitor::keep_sweeping);
        self.supervise("job pruner", work, OnPanic::Restart, &self.pruner, Pruner::keep_pruning_jobs);
        self.supervise("history pruner", work, OnPanic::Restart, &self.pruner, Pruner::keep_pruning_runs);
    }

    /// Runs a service until the node has left.
    fn supervise<P: Send + Sync + 'static, F: Future<Output = ()> + Send + 'static>(
        &self,
        name: &'static str,
        runtime: &Handle,
        on_panic: OnPanic,
        part: &Arc<P>,
        service: fn(Arc<P>) -> F,
    ) {
        let (part, local, mut has_left) = (part.clone(), self.local.clone(), self.has_left.subscribe());
        let supervised = async move {
            loop {
                let mut running = pin!(service(part.clone()));
                let ended = poll_fn(|cx| {
                    catch(|| running.as_mut().poll(cx))
                        .map_or_else(|panic| Poll::Ready(Some(panic)), |poll| poll.map(|()| None))
                });
                let Some(panic) = ended.await else { return };
                if on_panic == OnPanic::StopNode {
                    must_see!(ERROR, "the {name} {panic}; this node shuts down, so that others take over its work");
                    local.update(|engine, now| engine.shut_down(Duration::ZERO, now));
                } else {
                    must_see!(ERROR, "the {name} {panic}; it starts again");
                }
                tokio::time::sleep(RESTART_DELAY).await;
            }
        };
        runtime.spawn(async move {
            tokio::select! {
                biased;
                _ = has_left.wait_for(|has_left| *has_left) => {}
                () = supervised => {}
            }
        });
    }

    /// Once the executor has stopped: writes what is left to write, gives up the lease, and calls `then`.
    pub(crate) fn leave(self: &Arc<Self>, then: impl FnOnce() + Send + 'static) {
        let node = self.clone();
        self.membership.set_activity(Activity::Stopping);
        drop(self.db.spawn(async move {
            let (db, written) = (&node.db, within(CALL_TIMEOUT, node.write_the_rest()).await);
            node.client.close();
            node.has_left.send_replace(true);
            node.completer.clear();
            // Even a database that does not answer must be told: SQLite's nodes live until they let go of a file.
            let limit = if written.is_ok() { CALL_TIMEOUT } else { RETRY };
            match written.and(within(limit, db.store.evict(db.lease.node(), None)).await) {
                Ok(()) if db.lease.node() != 0 => _ = within(RETRY, node.janitor.clock_check.record()).await,
                Ok(()) => {}
                Err(error) => must_see!(
                    WARN,
                    "could not leave the cluster cleanly, so other nodes take over once its lease has run out: {error}"
                ),
            }
            _ = within(CALL_TIMEOUT, async {
                db.store.close().await;
                Ok(())
            })
            .await;
            then();
        }));
    }

    /// Waits until every claim has its ending written, and every pending command has committed.
    async fn write_the_rest(&self) -> crate::store::Result<()> {
        self.poller.wait_for_last_round().await;
        for run in self.in_flight.abandon() {
            self.completer.release(run.job, run.claim, Verdict::Abandoned);
        }
        while !self.in_flight.is_empty() || !self.pending.is_empty() {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        Ok(())
    }
}
