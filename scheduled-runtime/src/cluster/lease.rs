//! Showing that this node lives, and seeing which others do not.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::store::{self, Heartbeat, Liveness, Micros, NodeRow};
use super::time::{DatabaseClock, duration, length};
use super::{Node, RETRY, lock, store_failed, threads, within};
use crate::log::must_see;

/// The longest between renewals, which also set this node's idea of the database's clock.
const LONGEST_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Lease(Mutex<Standing>);

#[derive(Default)]
struct Standing {
    id: i64,
    term: Term,
    clock: Option<DatabaseClock>,
}

#[derive(Clone, Copy, Default)]
enum Term {
    #[default]
    Lapsed,
    Until(Instant),
    /// The store asks the operating system who lives.
    ForLife,
}

impl Lease {
    pub(super) fn id(&self) -> i64 {
        lock(&self.0).id
    }

    /// This node's id, while no other node can have evicted it.
    pub(super) fn holder(&self) -> Option<i64> {
        let standing = lock(&self.0);
        match standing.term {
            Term::Until(end) if Instant::now() < end => Some(standing.id),
            Term::ForLife => Some(standing.id),
            Term::Until(_) | Term::Lapsed => None,
        }
    }

    pub(super) fn database_time(&self) -> Micros {
        lock(&self.0).clock.map_or(0, |clock| clock.now())
    }
}

/// What the renewals so far have shown.
struct Witness {
    /// Since when this node has been in touch with the database. Before that, an outage may have kept others silent.
    in_touch_since: Instant,
    last_pulse: Option<Micros>,
    members: Vec<i64>,
}

impl Node {
    /// Joins under a new id.
    pub(super) async fn enter(&self) -> Result<(), crate::Error> {
        let abilities = self.abilities().await?;
        let joined = self.when_free(|| self.store.join(&self.name, length(self.settings.lease), &abilities)).await;
        lock(&self.lease.0).id = joined.map_err(store_failed)?;
        // The lease's connection must belong to the lease's thread.
        let node = self.clone();
        let renewed = threads::LEASES.spawn(async move { node.renew().await });
        self.bounded(async { renewed.await? }).await.map(drop).map_err(store_failed)
    }

    async fn renew(&self) -> store::Result<Heartbeat> {
        let (id, asked) = (self.lease.id(), Instant::now());
        let pulse = self.store.renew(id).await?;
        let mut standing = lock(&self.lease.0);
        standing.clock.get_or_insert_with(|| DatabaseClock::new(pulse.now)).correct(pulse.now, asked);
        standing.term = match pulse.nodes.iter().find(|node| node.id == id).map(|node| node.liveness) {
            // Runs get the last twentieth to stop in.
            Some(Liveness::Lease(_)) => Term::Until(asked + self.settings.lease.mul_f32(0.95)),
            Some(Liveness::Alive) => Term::ForLife,
            Some(Liveness::Dead) | None => Term::Lapsed,
        };
        Ok(pulse)
    }

    pub(super) async fn keep_lease(self) {
        tokio::join!(self.keep_renewing(), self.stop_runs_on_lapse());
    }

    async fn keep_renewing(&self) {
        let lease = self.settings.lease;
        let mut witness = Witness { in_touch_since: Instant::now(), last_pulse: None, members: Vec::new() };
        loop {
            let had_lapsed = self.lease.holder().is_none();
            let renewed = within(lease / 2, self.renew()).await;
            let is_evicted = matches!(lock(&self.lease.0).term, Term::Lapsed) && renewed.is_ok();
            let wait = match renewed {
                Ok(_) if is_evicted => self.enter_again().await,
                Ok(pulse) => self.judge(&pulse, &mut witness),
                Err(error) => {
                    self.log_trouble(&error);
                    witness.last_pulse = Some(0);
                    RETRY
                }
            };
            if had_lapsed {
                self.agenda.poll();
            }
            tokio::time::sleep(wait).await;
        }
    }

    async fn enter_again(&self) -> Duration {
        must_see!(WARN, "the other nodes took this one for dead and have taken over its runs; joining again");
        self.cancel_runs(|_| true);
        let node = self.clone();
        let entered = threads::spawn(None, async move { node.enter().await }).await;
        entered.map_err(|error| self.log_trouble(&error.into())).map_or(RETRY, |()| Duration::ZERO)
    }

    /// Passes on who has died, come or gone. Returns how long to wait for the next renewal.
    fn judge(&self, pulse: &Heartbeat, witness: &mut Witness) -> Duration {
        let lease = self.settings.lease;
        // An outage, a freeze or a step of the database's clock kept this node silent too, so it may have kept others.
        if witness.last_pulse.replace(pulse.now).is_some_and(|last| pulse.now - last > length(lease / 2)) {
            witness.in_touch_since = Instant::now();
        }
        let watched = witness.in_touch_since.elapsed();
        let time_left = |node: &NodeRow| match node.liveness {
            Liveness::Lease(its_lease) => {
                let doubt = duration(its_lease).max(lease).saturating_sub(watched);
                duration(node.heartbeat_at.saturating_add(its_lease) - pulse.now).max(doubt)
            }
            Liveness::Alive => Duration::MAX,
            Liveness::Dead => Duration::ZERO,
        };
        let (dead, living): (Vec<_>, Vec<_>) = pulse.nodes.iter().partition(|node| time_left(node).is_zero());
        let mut members: Vec<i64> = living.iter().map(|node| node.id).collect();
        members.sort_unstable();
        if !dead.is_empty() || members != witness.members {
            witness.members = members;
            self.upkeep.members_changed(dead.into_iter().cloned().collect());
        }
        living.into_iter().map(time_left).fold((lease / 5).min(LONGEST_INTERVAL), Duration::min)
    }

    /// Others may take this node's runs over once its lease has lapsed, so it must not go on with them.
    async fn stop_runs_on_lapse(&self) {
        loop {
            let term = lock(&self.lease.0).term;
            let end = if let Term::Until(end) = term { end } else { Instant::now() + self.settings.lease / 2 };
            tokio::time::sleep_until(end.into()).await;
            if self.lease.holder().is_none() {
                let stopped = self.cancel_runs(|_| true);
                if stopped > 0 {
                    must_see!(WARN, "could not renew the lease in time, so {stopped} run(s) were cut off");
                }
                tokio::time::sleep(RETRY).await;
            }
        }
    }
}
