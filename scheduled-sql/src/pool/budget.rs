//! Dividing the connections that a node may open among their uses.

use super::CLAIMS_AT_ONCE;

/// One for the lease, one for jobs' transactions, and one for everything else.
pub(crate) const MIN_CONNECTIONS: u32 = 3;
const JOBS: usize = 10;
/// Claims, and 8 for completions, upkeep and the program's calls.
const WORK: usize = CLAIMS_AT_ONCE + 8;

/// How many connections each use gets. No use can take another's, so a node never starves its own lease.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Budget {
    pub(super) lease: usize,
    pub(super) work: usize,
    pub(super) listeners: usize,
    /// Jobs' transactions. With a pool of the program's, they come from there.
    pub(crate) jobs: usize,
}

impl Budget {
    /// For a store that also opens the connections for jobs' transactions.
    pub(crate) fn with_jobs(limit: usize) -> Self {
        let jobs = (limit.saturating_sub(1) / 2).clamp(1, JOBS);
        Self::new(limit.saturating_sub(jobs), jobs)
    }

    /// For a store beside a pool of the program's, of this size, with which it shares the login's limit.
    pub(crate) fn beside_pool(limit: usize, login_limit: usize, pool: usize) -> Self {
        let own = login_limit.saturating_sub(pool).max(login_limit / 2).max(2).min(limit);
        let left = pool.min(login_limit.saturating_sub(own));
        Self::new(own, left.div_ceil(2).max(1))
    }

    fn new(own: usize, jobs: usize) -> Self {
        // Nodes poll anyway, so listening is the first thing to do without.
        let listeners = usize::from(own >= 4);
        // Schedulers that share a store renew their leases side by side.
        let lease = if own > WORK + 2 { 2 } else { 1 };
        Self { lease, work: own.saturating_sub(lease + listeners).clamp(1, WORK), listeners, jobs }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_budget_exceeds_its_limit() {
        let total = |budget: Budget| budget.lease + budget.work + budget.listeners + budget.jobs;
        for limit in 3..40 {
            assert_eq!(total(Budget::with_jobs(limit)), limit.min(24));
            for pool in 1..40 {
                assert!(total(Budget::beside_pool(usize::MAX, limit, pool)) <= limit);
                let bounded = Budget::beside_pool(limit, usize::MAX, pool);
                assert!(total(bounded) - bounded.jobs <= limit);
            }
        }
    }
}
