//! One job in memory.

use std::sync::Arc;

use scheduled_core::Moment;
use scheduled_core::rules::State;
use scheduled_core::spec::Spec;

use super::ended::Listed;
use super::history::History;
use crate::Schedule;
use crate::config::PoolIndex;
use crate::job::Code;

pub(super) struct Entry {
    pub(super) code: Arc<Code>,
    pub(super) spec: Spec,
    pub(super) state: State,
    /// Made when first needed, so that a job that only waits stays small.
    pub(super) details: Option<Box<Details>>,
    pub(super) pool: PoolIndex,
    /// It is gone, but its slot waits for its attempts to end.
    pub(super) is_removed: bool,
    /// Whether its details have a [`Listed`]. Each step checks this, and the details are seldom in the cache.
    pub(super) is_listed: bool,
}

#[derive(Default)]
pub(super) struct Details {
    pub(super) history: History,
    /// The spec that `reset` returns to, while another is in force.
    pub(super) declared: Option<Spec>,
    /// The value that the job keeps between runs, as JSON.
    pub(super) kept: Option<Box<str>>,
    pub(super) listed: Option<Listed>,
}

impl Entry {
    #[inline]
    pub(super) fn new(code: Arc<Code>, spec: Spec, pool: PoolIndex) -> Self {
        Self { code, spec, state: State::default(), details: None, pool, is_removed: false, is_listed: false }
    }

    #[inline]
    pub(super) fn details_mut(&mut self) -> &mut Details {
        self.details.get_or_insert_default()
    }

    pub(super) fn history(&self) -> Option<&History> {
        Some(&self.details.as_ref()?.history)
    }

    pub(super) fn declared(&self) -> Option<&Spec> {
        self.details.as_ref()?.declared.as_ref()
    }

    pub(super) fn take_declared(&mut self) -> Option<Spec> {
        self.details.as_mut()?.declared.take()
    }

    /// `None` unless it is among the ended jobs.
    pub(super) fn ended_at(&self) -> Option<Moment> {
        Some(self.details.as_ref()?.listed?.ended_at)
    }

    pub(super) fn is_failing(&self) -> bool {
        self.history().is_some_and(|history| history.is_failing)
    }

    pub(super) fn has_custom_trigger(&self) -> bool {
        let has_one = |spec: &Spec| spec.triggers().iter().any(Schedule::is_custom);
        has_one(&self.spec) || self.declared().is_some_and(has_one)
    }
}
