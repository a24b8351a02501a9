//! The timetable in memory: every job's state, what is due, and which pools have room.
//!
//! It lives behind the executor's one lock and calls no user code, not even a destructor: such work is deferred. The
//! rules in `scheduled-core` make every decision about a job, and the [`Engine`] carries them out.

mod alarms;
mod commands;
mod directory;
mod dispatch;
mod ended;
mod entry;
mod external;
mod history;
mod reader;
mod report;
mod shutdown;
mod slots;
mod standby;
mod step;
mod timeline;

use std::sync::Arc;

use scheduled_core::queue::DueQueue;
use scheduled_core::rules::Effect;
use scheduled_core::spec::Options;

pub(crate) use external::ExternalRun;
pub use report::{CutOffRun, ShutdownReport};

use crate::Error;
use crate::config::Config;
use crate::executor::DeferredQueue;
use crate::job::JobId;

pub(crate) struct Engine {
    config: Arc<Config>,
    timeline: timeline::Timeline,
    slots: slots::Slots,
    queue: DueQueue,
    pub(crate) directory: directory::Directory,
    pub(crate) deferred: DeferredQueue<Self>,
    alarms: alarms::Alarms,
    ended: ended::EndedJobs,
    unfiled: history::UnfiledRecords,
    pub(crate) shutdown: shutdown::Shutdown,
    /// For each pool, how many submitted closures wait.
    submitted: Vec<usize>,
    standby: standby::Standby,
    /// Those of the job that was added last. Jobs that are added in a row mostly have equal ones, and share them.
    latest_options: Option<Arc<Options>>,
    /// Kept to save an allocation for each step.
    effects: Vec<Effect>,
}

impl Engine {
    pub(crate) fn new(config: Arc<Config>) -> Self {
        let sizes = std::iter::once(usize::MAX).chain(config.pools.iter().map(|pool| pool.size));
        Self {
            timeline: timeline::Timeline::new(&config.clock),
            slots: slots::Slots::default(),
            queue: DueQueue::new(sizes),
            directory: directory::Directory::default(),
            deferred: DeferredQueue::new(),
            alarms: alarms::Alarms::default(),
            ended: ended::EndedJobs::default(),
            unfiled: history::UnfiledRecords::default(),
            shutdown: shutdown::Shutdown::default(),
            submitted: vec![0; config.pools.len() + 1],
            standby: standby::Standby::default(),
            latest_options: None,
            effects: Vec::new(),
            config,
        }
    }

    #[inline]
    pub(crate) fn check_running(&self) -> Result<(), Error> {
        if self.shutdown.has_begun() { Err(Error::shut_down()) } else { Ok(()) }
    }

    /// A view of the jobs, with their histories up to date.
    pub(crate) fn reader(&mut self) -> reader::Reader<'_> {
        self.file_records();
        reader::Reader { config: &self.config, slots: &self.slots, directory: &self.directory }
    }

    /// The value that the job's runs have kept.
    pub(crate) fn kept(&self, id: JobId) -> Option<Box<str>> {
        self.slots.get(id)?.details.as_ref()?.kept.clone()
    }

    fn file_records(&mut self) {
        self.unfiled.file(&mut self.slots, self.config.history);
    }
}
