//! Whether this node may hold runs, and what time the database has. `membership` renews both.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::time::DatabaseClock;
use crate::mutex::lock;
use crate::store::{Heartbeat, Liveness, Micros};

#[derive(Default)]
pub(super) struct Lease(Mutex<Inner>);

#[derive(Default)]
struct Inner {
    node: i64,
    term: Term,
    clock: Option<DatabaseClock>,
}

#[derive(Clone, Copy, Default)]
pub(super) enum Term {
    /// The node has not joined, or the others have evicted it.
    #[default]
    None,
    Until(Instant),
    /// The store asks the operating system who lives.
    ForLife,
}

impl Lease {
    pub(super) fn node(&self) -> i64 {
        lock(&self.0).node
    }

    pub(super) fn term(&self) -> Term {
        lock(&self.0).term
    }

    /// This node's id, while no other node can have evicted it.
    pub(super) fn holder(&self) -> Option<i64> {
        let inner = lock(&self.0);
        match inner.term {
            Term::Until(end) if Instant::now() < end => Some(inner.node),
            Term::ForLife => Some(inner.node),
            Term::Until(_) | Term::None => None,
        }
    }

    pub(super) fn database_time(&self) -> Micros {
        lock(&self.0).clock.map_or(0, |clock| clock.now())
    }

    pub(super) fn joined_as(&self, node: i64) {
        lock(&self.0).node = node;
    }

    /// Takes the answer to a renewal that was sent at `asked`.
    pub(super) fn renewed(&self, heartbeat: &Heartbeat, asked: Instant, lease: Duration) {
        let inner = &mut *lock(&self.0);
        inner.clock.get_or_insert_with(|| DatabaseClock::new(heartbeat.now)).correct(heartbeat.now, asked);
        inner.term = match heartbeat.nodes.iter().find(|node| node.id == inner.node).map(|node| node.liveness) {
            // Runs get the last twentieth to stop in.
            Some(Liveness::Lease(_)) => Term::Until(asked + lease.mul_f32(0.95)),
            Some(Liveness::Alive) => Term::ForLife,
            Some(Liveness::Dead) | None => Term::None,
        };
    }
}
