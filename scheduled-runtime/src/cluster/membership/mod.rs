//! This node's place in the cluster: joining, renewing its lease, and noticing who comes, goes or dies.

mod declarations;
mod members;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

pub(super) use declarations::Declarer;
pub use members::NodeStatus;
pub(super) use members::{Member, Peers};
use tokio::sync::{Notify, watch};

use super::db::{Db, RETRY, within};
use super::in_flight::InFlight;
use super::lease::Term;
use super::time::{duration, length};
use super::wakeups::Wakeups;
use crate::log::must_see;
use crate::mutex::lock;
use crate::store::{self, Activity, Heartbeat, Liveness, Micros, NodeRow, threads};

/// The usual time between renewals, which also set this node's idea of the database's clock.
const RENEWAL_INTERVAL: Duration = Duration::from_secs(2);

pub(super) struct Membership {
    db: Arc<Db>,
    in_flight: Arc<InFlight>,
    wakeups: Arc<Wakeups>,
    pub(super) peers: Arc<Peers>,
    activity: watch::Sender<Activity>,
    /// A node has come, gone, fallen silent, died or changed its activity.
    pub(super) changed: Notify,
    findings: Mutex<Findings>,
}

/// What the latest heartbeat showed, for the janitor to act on.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) dead: Vec<NodeRow>,
    /// The ids of nodes that have missed their renewals, where no node has noted that yet.
    pub(super) silent: Vec<i64>,
}

/// For how long this node has been able to see the others' heartbeats.
struct Observation {
    /// Before this, an outage of the database may have kept them silent.
    since: Instant,
    has_seen_an_outage: bool,
    last_heartbeat: Option<Micros>,
    living: Vec<(i64, Activity)>,
}

impl Membership {
    pub(super) fn new(db: Arc<Db>, in_flight: Arc<InFlight>, wakeups: Arc<Wakeups>) -> Self {
        let (peers, activity, changed, findings) = Default::default();
        Self { db, in_flight, wakeups, peers, activity, changed, findings }
    }

    /// The others learn of it with the next renewal, which follows at once.
    pub(super) fn set_activity(&self, new: Activity) {
        self.activity.send_if_modified(|old| *old != Activity::Stopping && std::mem::replace(old, new) != new);
    }

    fn is_stopping(&self) -> bool {
        *self.activity.borrow() == Activity::Stopping
    }

    pub(super) fn take_findings(&self) -> Findings {
        std::mem::take(&mut lock(&self.findings))
    }

    /// Joins under a new id.
    pub(super) async fn join(self: Arc<Self>) -> store::Result<()> {
        let (db, catalog) = (&self.db, &self.db.catalog);
        let abilities = declarations::abilities(db).await?;
        let lease = length(catalog.settings.lease());
        db.lease.joined_as(db.when_free(|| db.store.join(&catalog.node_name, lease, &abilities)).await?);
        if self.is_stopping() {
            // It may have left under its old id meanwhile.
            return db.bounded(db.store.evict(db.lease.node(), None)).await;
        }
        // The lease's connection must belong to the lease's thread.
        let this = self.clone();
        db.bounded(async { threads::LEASES.spawn(async move { this.renew().await }).await? }).await.map(drop)
    }

    async fn renew(&self) -> store::Result<Heartbeat> {
        let (asked, activity) = (Instant::now(), *self.activity.borrow());
        let heartbeat = self.db.store.renew(self.db.lease.node(), activity).await?;
        self.db.lease.renewed(&heartbeat, asked, self.db.catalog.settings.lease());
        self.peers.note_heartbeats(&heartbeat.nodes);
        Ok(heartbeat)
    }

    pub(super) async fn keep_renewing(self: Arc<Self>) {
        let (db, mut activity) = (&self.db, self.activity.subscribe());
        let mut seen =
            Observation { since: Instant::now(), has_seen_an_outage: false, last_heartbeat: None, living: Vec::new() };
        loop {
            let had_lapsed = db.lease.holder().is_none();
            activity.mark_unchanged();
            let wait = match within(db.timeouts().idle / 2, self.renew()).await {
                // It has no use for a new id, and may be the one that removed its row.
                Ok(_) if matches!(db.lease.term(), Term::None) && self.is_stopping() => return,
                Ok(_) if matches!(db.lease.term(), Term::None) => {
                    must_see!(
                        WARN,
                        "the other nodes took this one for dead and have taken over its runs; joining again"
                    );
                    self.in_flight.cancel(|_| true);
                    let joined = threads::spawn(None, self.clone().join()).await;
                    joined.map_err(|error| db.log_error(&error)).map_or(RETRY, |()| Duration::ZERO)
                }
                Ok(heartbeat) => self.judge(&heartbeat, &mut seen),
                Err(error) => {
                    db.log_error(&error);
                    seen.last_heartbeat = Some(0);
                    RETRY
                }
            };
            if had_lapsed {
                self.wakeups.mark_stale();
            }
            _ = tokio::time::timeout(wait, activity.changed()).await;
        }
    }

    /// Finds who has died, come or gone. Returns how long to wait for the next renewal.
    fn judge(&self, heartbeat: &Heartbeat, seen: &mut Observation) -> Duration {
        let (settings, now) = (&self.db.catalog.settings, heartbeat.now);
        let lease = settings.lease();
        // An outage, a freeze or a step of the database's clock kept this node silent too, so it may have kept others.
        if seen.last_heartbeat.replace(now).is_some_and(|last| now - last > length(lease / 2)) {
            (seen.since, seen.has_seen_an_outage) = (Instant::now(), true);
        }
        let is_marked = |node: &NodeRow| node.silent_since > node.heartbeat_at;
        let time_left = |node: &NodeRow| match node.liveness {
            Liveness::Lease(its_lease) => {
                // A node that has just started goes on with the wait that an earlier one began.
                let marked = if is_marked(node) && !seen.has_seen_an_outage { now - node.silent_since } else { 0 };
                let doubt = duration(its_lease).max(lease).saturating_sub(seen.since.elapsed().max(duration(marked)));
                duration(node.heartbeat_at.saturating_add(its_lease) - now).max(doubt)
            }
            Liveness::Alive => Duration::MAX,
            Liveness::Dead => Duration::ZERO,
        };
        let (dead, living): (Vec<_>, Vec<_>) = heartbeat.nodes.iter().partition(|node| time_left(node).is_zero());
        let is_silent = |node: &&&NodeRow| {
            !is_marked(node) && matches!(node.liveness, Liveness::Lease(its) if now - node.heartbeat_at > its / 2)
        };
        let silent: Vec<i64> = living.iter().filter(is_silent).map(|node| node.id).collect();
        let usual = (lease / 5).min(RENEWAL_INTERVAL);
        let interval = if settings.poll_interval > RENEWAL_INTERVAL {
            settings.poll_interval.min(lease / 3).max(usual)
        } else {
            usual
        };
        let wait = living.iter().copied().map(time_left).fold(interval, Duration::min);
        let mut living: Vec<_> = living.iter().map(|node| (node.id, node.activity)).collect();
        living.sort_unstable();
        if !dead.is_empty() || !silent.is_empty() || living != seen.living {
            seen.living = living;
            *lock(&self.findings) = Findings { dead: dead.into_iter().cloned().collect(), silent };
            self.changed.notify_one();
        }
        wait
    }

    /// Others may take this node's runs over once its lease has lapsed, so it must not go on with them.
    pub(super) async fn cancel_runs_on_lapse(self: Arc<Self>) {
        loop {
            let later = || Instant::now() + self.db.catalog.settings.lease() / 2;
            let end = if let Term::Until(end) = self.db.lease.term() { end } else { later() };
            tokio::time::sleep_until(end.into()).await;
            if self.db.lease.holder().is_none() {
                let stopped = self.in_flight.cancel(|_| true);
                if stopped > 0 {
                    must_see!(WARN, "could not renew the lease in time, so {stopped} run(s) were cut off");
                }
                tokio::time::sleep(RETRY).await;
            }
        }
    }
}
