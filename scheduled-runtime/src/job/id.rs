//! What identifies a job in memory, and a run.

use std::fmt;

use scheduled_core::queue::SlotIndex;

use crate::config::Config;

/// A slot in memory, with a count of its reuses so that an old id never reaches a later job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct JobId {
    pub(crate) generation: u32,
    pub(crate) slot: SlotIndex,
}

const UNNAMED: &str = "unnamed#";

impl JobId {
    /// Stands for any job in the store, which has no slot.
    pub(crate) const STORED: Self = Self { generation: u32::MAX, slot: SlotIndex::MAX };

    #[inline]
    fn number(self) -> u64 {
        u64::from(self.generation) << 32 | u64::from(self.slot)
    }

    /// The job's key, which is the first half of its run ids.
    #[inline]
    pub(crate) fn key(self, config: &Config) -> u64 {
        config.seed.wrapping_add(self.number())
    }

    /// The name of a job that was given none.
    pub(crate) fn name(self) -> String {
        format!("{UNNAMED}{}", self.number())
    }

    pub(crate) fn from_name(name: &str) -> Option<Self> {
        let number: u64 = name.strip_prefix(UNNAMED)?.parse().ok()?;
        Some(Self { generation: (number >> 32).try_into().ok()?, slot: (number & 0xffff_ffff).try_into().ok()? })
    }
}

/// Which job a call is for.
#[derive(Clone, Copy)]
pub(crate) enum Target<'a> {
    Name(&'a str),
    Id(JobId),
}

/// Identifies one run of one job. It prints as the job's key and the run's number, such as `9f3c60d27be41a05-12`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RunId {
    pub(crate) job: u64,
    pub(crate) number: u64,
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}-{}", self.job, self.number)
    }
}

impl fmt::Debug for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
