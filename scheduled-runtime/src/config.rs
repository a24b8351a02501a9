//! The settings that are fixed when a scheduler starts.

use std::time::Duration;

use jiff::tz::TimeZone;
pub(crate) use scheduled_core::queue::PoolIndex;
use scheduled_core::rules::Env;
use scheduled_core::spec::Spec;

use crate::clock::Now;
use crate::{Clock, Error};

pub(crate) const DEFAULT_POOL: &str = "default";

pub(crate) struct Config {
    pub(crate) clock: Clock,
    pub(crate) zone: TimeZone,
    /// Whether `zone` is the builder's, and not the system's.
    pub(crate) is_zone_given: bool,
    pub(crate) misfire_threshold: Duration,
    pub(crate) history: usize,
    /// How long a failed job is kept. `None` is until it is retried or removed.
    pub(crate) failed_age: Option<Duration>,
    /// The default pool is first. A [`PoolIndex`] counts them from 1.
    pub(crate) pools: Vec<PoolConfig>,
    /// Of the threads that the scheduler starts for jobs. `None` is Rust's default.
    pub(crate) stack_size: Option<usize>,
    pub(crate) has_listeners: bool,
    /// Makes this scheduler's run ids differ from any other's.
    pub(crate) seed: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct PoolConfig {
    pub(crate) name: String,
    pub(crate) size: usize,
    /// How many submitted closures may wait.
    pub(crate) queue: usize,
}

impl Config {
    #[inline]
    pub(crate) fn env<'a>(&'a self, spec: &'a Spec, seed: u64, now: Now) -> Env<'a> {
        Env { spec, now: now.wall, zone: &self.zone, misfire_threshold: self.misfire_threshold, seed }
    }

    pub(crate) fn pool(&self, index: PoolIndex) -> &PoolConfig {
        &self.pools[usize::from(index) - 1]
    }

    #[inline]
    pub(crate) fn find_pool(&self, name: Option<&str>) -> Result<PoolIndex, Error> {
        name.map_or(Ok(1), |name| self.find_named_pool(name))
    }

    pub(crate) fn pool_index(&self, name: &str) -> Option<PoolIndex> {
        self.pools.iter().zip(1..).find(|(pool, _)| pool.name == name).map(|(_, index)| index)
    }

    fn find_named_pool(&self, name: &str) -> Result<PoolIndex, Error> {
        self.pool_index(name).ok_or_else(|| {
            let fix = match scheduled_core::nearest(name, self.pools.iter().map(|pool| pool.name.as_str())) {
                Some(nearest) => format!("did you mean {nearest:?}?"),
                None => format!("make it with `.pool({name:?}, size)` on the builder"),
            };
            Error::invalid(format!("there is no pool {name:?}; {fix}"))
        })
    }
}
