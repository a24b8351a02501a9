//! The instants at which the engine must act although no job is due: timeouts, and warnings of pools that stay full.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::clock::{Tick, earliest};
use crate::config::PoolIndex;
use crate::job::{Attempt, JobId};

/// A pool that has been full for this long, with work waiting, logs who holds it.
const STUCK: Tick = 60_000_000_000;

#[derive(Default)]
pub(super) struct Alarms {
    /// Each attempt that has a timeout, by when that is.
    deadlines: BTreeMap<(Tick, JobId, u64), Arc<Attempt>>,
    /// For each full pool, when to log who holds it. In a burst each run adds and removes one, so this is no tree.
    full_pools: Vec<(PoolIndex, Tick)>,
}

impl Alarms {
    #[inline]
    pub(super) fn attempt_began(&mut self, attempt: &Arc<Attempt>, fills_pool: bool) {
        let plan = &attempt.plan;
        if fills_pool {
            self.full_pools.push((plan.pool, attempt.started.tick.saturating_add(STUCK)));
        }
        if let Some(deadline) = plan.deadline {
            self.deadlines.insert((deadline, plan.id, plan.run.number), attempt.clone());
        }
    }

    #[inline]
    pub(super) fn attempt_ended(&mut self, attempt: &Attempt, filled_pool: bool) {
        let plan = &attempt.plan;
        if filled_pool {
            self.full_pools.retain(|(pool, _)| *pool != plan.pool);
        }
        if let Some(deadline) = plan.deadline {
            self.deadlines.remove(&(deadline, plan.id, plan.run.number));
        }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.deadlines.is_empty() && self.full_pools.is_empty()
    }

    #[inline]
    pub(super) fn next(&self) -> Option<Tick> {
        let timeout = self.deadlines.first_key_value().map(|((deadline, ..), _)| *deadline);
        self.full_pools.iter().map(|(_, at)| *at).fold(timeout, |first, at| earliest(first, Some(at)))
    }

    pub(super) fn pop_timed_out(&mut self, now: Tick) -> Option<Arc<Attempt>> {
        Some(self.deadlines.first_entry().filter(|deadline| deadline.key().0 <= now)?.remove())
    }

    /// A pool that has been full for too long. It comes up again if it stays so.
    pub(super) fn next_stuck_pool(&mut self, now: Tick) -> Option<PoolIndex> {
        let (pool, at) = self.full_pools.iter_mut().find(|(_, at)| *at <= now)?;
        *at = now + STUCK;
        Some(*pool)
    }
}
