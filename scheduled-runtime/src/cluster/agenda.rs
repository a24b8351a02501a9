//! What a node knows of when its lanes have work. A lane is a pool, or one of two places for jobs that need none.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use tokio::sync::{Notify, watch};

use super::job::StoredJob;
use super::rerouting::ORPHANED;
use super::store::{self, Micros};
use super::time::length;
use super::upkeep::POLL;
use super::{Node, lock};
use crate::config::PoolIndex;

/// What wakes later than this, a later poll finds in time.
const HORIZON: Duration = POLL.saturating_mul(3);
/// Jobs that need no room in any pool wait in this lane.
pub(super) const NO_POOL: PoolIndex = 0;
/// Jobs that no node could run wait in this one. Searching it is slow, so no poll does.
pub(super) const ORPHANS: PoolIndex = PoolIndex::MAX;

/// Simulated time leaps past any poll, so nodes under simulated clocks tell each other of every commit.
pub(super) static SIMULATED_COMMITS: LazyLock<watch::Sender<()>> = LazyLock::new(Default::default);

/// When each lane next has something due, as far as this node knows. An entry that is too early costs an empty claim.
#[derive(Default)]
pub(super) struct Agenda {
    pub(super) wakes: Mutex<HashMap<PoolIndex, Micros>>,
    pub(super) is_stale: AtomicBool,
    pub(super) looked_at: AtomicI64,
    pub(super) bell: Notify,
    pub(super) freed: Notify,
    /// The lanes whose last claim was full. It is held through each round, so that shutdown can wait for the last.
    pub(super) behind: tokio::sync::Mutex<HashSet<PoolIndex>>,
}

impl Agenda {
    /// Others may have written: ask the store again.
    pub(super) fn poll(&self) {
        self.is_stale.store(true, Ordering::Release);
        self.bell.notify_one();
    }

    pub(super) fn look_at_orphans(&self) {
        self.note([(ORPHANS, Micros::MIN)]);
        self.bell.notify_one();
    }

    pub(super) fn slot_freed(&self) {
        self.freed.notify_one();
        self.bell.notify_one();
    }

    pub(super) fn note(&self, wakes: impl IntoIterator<Item = (PoolIndex, Micros)>) {
        let mut known = lock(&self.wakes);
        for (lane, at) in wakes {
            known.entry(lane).and_modify(|known| *known = at.min(*known)).or_insert(at);
        }
    }
}

impl Node {
    pub(crate) fn look_again(&self) {
        self.agenda.poll();
    }

    /// Notes when the jobs that this node has just written wake.
    pub(super) fn note_wakes(&self, jobs: &[StoredJob]) {
        let lane = |pool: &str| if pool.is_empty() { Some(NO_POOL) } else { self.scheduler.0.config.pool_index(pool) };
        let wake =
            |job: &StoredJob| job.row.progress.wake_at.and_then(|at| Some((lane(&job.row.progress.wake_pool)?, at)));
        self.agenda.note(jobs.iter().filter_map(wake));
        self.agenda.bell.notify_one();
        if self.is_simulated() && !jobs.is_empty() {
            SIMULATED_COMMITS.send_replace(());
        }
    }

    /// A claim passes over locked rows and trusts their holder to note them, even if it has left them as they were.
    pub(super) fn note_unlocked(&self) {
        self.agenda.poll();
        if self.is_simulated() {
            SIMULATED_COMMITS.send_replace(());
        }
    }

    pub(super) fn lane_name(&self, lane: PoolIndex) -> &str {
        match lane {
            NO_POOL => "",
            ORPHANS => ORPHANED,
            pool => &self.scheduler.0.config.pool(pool).name,
        }
    }

    /// Those of the lanes that are polled, in order.
    pub(super) fn lane_names(&self) -> Vec<String> {
        let lanes = (0..).take(self.scheduler.0.config.pools.len() + 1);
        lanes.map(|lane| self.lane_name(lane).to_owned()).collect()
    }

    pub(super) async fn read_wakes(&self, from: Micros) -> store::Result<()> {
        let names = self.lane_names();
        // A search with no end would step over every job that this node lacks the code for. Simulated time has no polls.
        let end = if self.is_simulated() { Micros::MAX } else { self.now().saturating_add(length(HORIZON)) };
        let wakes = self.bounded(self.store.next_wakes(&names, &self.handlers, from..end)).await?;
        self.agenda.note((0..).zip(wakes).filter_map(|(lane, at)| Some((lane, at?))));
        Ok(())
    }
}
