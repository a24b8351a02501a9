//! The timetable in memory: every job's state, what is due, and which pools have room.
//!
//! It lives behind the scheduler's one lock and calls no user code, not even a destructor. It hands that out as
//! errands instead: runs and [`Call`]s.

mod commands;
mod directory;
mod dispatch;
mod guest;
mod handover;
mod jobs;
mod journal;
mod lists;
mod outlook;
mod reading;
mod slots;
mod stopping;
mod timeline;
mod timetable;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use jiff::tz::TimeZone;
use scheduled_core::rules::{Effect, Env, Event};
use scheduled_core::spec::{Options, Spec};

pub(crate) use commands::{Command, Target, never_fires, never_runs};
#[cfg(feature = "store")]
pub(crate) use commands::{annotated_name, job_is_gone, name_taken};
#[cfg(feature = "store")]
pub(crate) use directory::unknown_job;
pub(crate) use directory::{find_path, with_suggestion};
pub(crate) use guest::Guest;
pub(crate) use reading::Summary;
pub(crate) use slots::{JobId, SlotIndex};
pub(crate) use timeline::Now;
pub(crate) use timetable::PoolIndex;

use crate::clock::Tick;
use crate::executor::Attempt;
use crate::job::Code;
use crate::{Clock, Error, ErrorKind, RunRecord, Scheduler};

pub(crate) const DEFAULT_POOL: &str = "default";

/// What the builder has fixed.
pub(crate) struct Config {
    pub(crate) clock: Clock,
    pub(crate) zone: TimeZone,
    pub(crate) misfire_threshold: Duration,
    pub(crate) history: usize,
    /// The default pool is first. A [`PoolIndex`] counts them from 1.
    pub(crate) pools: Vec<PoolConfig>,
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
    pub(crate) fn key_of(&self, id: JobId) -> u64 {
        self.seed.wrapping_add(id.number())
    }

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
            Error::new(ErrorKind::Invalid, format!("there is no pool {name:?}; {fix}"))
        })
    }
}

/// Work to be done outside the lock, other than a run.
pub(crate) struct Call {
    pub(crate) call: Box<dyn FnOnce(&Scheduler) + Send>,
    /// Whether a control call that caused it does it before returning, rather than leave it to a worker.
    pub(crate) by_caller: bool,
}

pub(crate) struct Engine {
    config: Arc<Config>,
    timeline: timeline::Timeline,
    slots: slots::Slots,
    timetable: timetable::Timetable,
    directory: directory::Directory,
    /// Each attempt that has a timeout, by when that is.
    deadlines: BTreeMap<(Tick, JobId, u64), Arc<Attempt>>,
    /// For each full pool, when to log who holds it.
    full_pools: BTreeMap<PoolIndex, Tick>,
    /// For each pool, how many submitted closures wait.
    submitted: Vec<usize>,
    /// Named jobs whose schedules have ended, oldest first.
    finished: VecDeque<JobId>,
    /// In standby: the jobs that fell due, and were held.
    held: Option<Vec<JobId>>,
    phase: stopping::Phase,
    pub(crate) calls: VecDeque<Call>,
    handover: Option<handover::Handover>,
    /// `Some` while a worker has been sent to deliver them.
    notices: Option<Vec<Call>>,
    /// A removed job's code, for whoever holds the lock to drop afterwards. It spares each one-shot a [`Call`].
    pub(crate) spent_code: Option<Arc<Code>>,
    /// Those of the job that was added last.
    latest_options: Option<Arc<Options>>,
    /// Attempts that have ended and are not in their journals yet, oldest first.
    unfiled: Vec<(JobId, RunRecord)>,
    /// Kept to save an allocation for each step.
    effects: Vec<Effect>,
}

impl Engine {
    pub(crate) fn new(config: Arc<Config>) -> Self {
        let sizes = std::iter::once(usize::MAX).chain(config.pools.iter().map(|pool| pool.size));
        Self {
            timeline: timeline::Timeline::new(&config.clock),
            slots: slots::Slots::default(),
            timetable: timetable::Timetable::new(sizes),
            directory: directory::Directory::default(),
            deadlines: BTreeMap::new(),
            full_pools: BTreeMap::new(),
            submitted: vec![0; config.pools.len() + 1],
            finished: VecDeque::new(),
            held: None,
            phase: stopping::Phase::Running,
            calls: VecDeque::new(),
            handover: None,
            notices: None,
            spent_code: None,
            latest_options: None,
            unfiled: Vec::new(),
            effects: Vec::new(),
            config,
        }
    }

    /// Reads the clock, and follows it if it has stepped.
    #[inline]
    pub(crate) fn now(&mut self) -> Now {
        let (now, step) = self.timeline.read(&self.config.clock);
        if let Some(by) = step {
            self.follow_clock(by, now);
        }
        now
    }

    #[cold]
    fn follow_clock(&mut self, by: jiff::SignedDuration, now: Now) {
        for (slot, place) in (0..self.slots.end()).zip(self.timetable.clear(now.wall)) {
            if self.slots.job(slot).is_some() {
                self.step(slot, Event::ClockStepped(by), now);
            } else {
                self.timetable.set(slot, place.map(|place| timetable::Place { at: place.at.min(now.wall), ..place }));
            }
        }
    }

    pub(crate) fn later(&mut self, call: impl FnOnce(&Scheduler) + Send + 'static) {
        self.calls.push_back(Call { call: Box::new(call), by_caller: false });
    }

    /// Like `later`, but one at a time and in order, so that a slow listener takes one thread however much it must hear.
    pub(crate) fn notify(&mut self, notice: impl FnOnce(&Scheduler) + Send + 'static) {
        if self.notices.is_none() {
            self.later(Scheduler::deliver_notices);
        }
        self.notices.get_or_insert_default().push(Call { call: Box::new(notice), by_caller: false });
    }

    /// `None` ends the delivery.
    pub(crate) fn take_notices(&mut self) -> Option<Vec<Call>> {
        let notices = self.notices.take().filter(|notices| !notices.is_empty())?;
        self.notices = Some(Vec::new());
        Some(notices)
    }

    fn before_returning(&mut self, call: impl FnOnce(&Scheduler) + Send + 'static) {
        self.calls.push_back(Call { call: Box::new(call), by_caller: true });
    }

    /// Drops what may hold a user's value outside the lock.
    fn discard(&mut self, value: impl Send + 'static) {
        self.before_returning(move |_| drop(value));
    }
}
