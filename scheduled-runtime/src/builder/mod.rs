//! A scheduler's settings.

mod starting;
#[cfg(feature = "store")]
mod with_store;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::config::{DEFAULT_POOL, PoolConfig};
use crate::declare::{Declarations, Properties};
use crate::executor::Observers;
use crate::{Clock, Failure, JobContext, JobEvent, Scheduler};

const DEFAULT_POOL_SIZE: usize = 256;
const DEFAULT_QUEUE: usize = 10_000;

/// The settings of a new scheduler, from [`Scheduler::builder`].
///
/// ```
/// use scheduled_runtime::Scheduler;
///
/// struct Db;
///
/// let scheduler = Scheduler::builder()
///     .pool_size(8)
///     .pool("reports", 2)
///     .state(Db)
///     .error_handler(|failure| eprintln!("{}: {failure}", failure.job()))
///     .start()?;
/// # Ok::<(), scheduled_runtime::Error>(())
/// ```
#[must_use = "nothing runs until `start` is called"]
pub struct Builder {
    clock: Clock,
    zone: Option<String>,
    pools: Vec<PoolConfig>,
    queues: Vec<(String, usize)>,
    observers: Observers,
    declarations: Declarations,
    properties: Properties,
    only: Option<Vec<String>>,
    history: usize,
    failed_age: Option<Duration>,
    misfire_threshold: Duration,
    grace: Duration,
    standby: bool,
    stack_size: Option<usize>,
    #[cfg(feature = "store")]
    cluster: crate::cluster::Settings,
    #[cfg(feature = "store")]
    store: Option<Arc<dyn crate::store::Store>>,
}

// Here, so that `scheduler` need not import `builder`.
impl Scheduler {
    /// The settings of a new scheduler.
    pub fn builder() -> Builder {
        Builder::default()
    }
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            clock: Clock::system(),
            zone: None,
            pools: vec![PoolConfig { name: DEFAULT_POOL.to_owned(), size: DEFAULT_POOL_SIZE, queue: DEFAULT_QUEUE }],
            queues: Vec::new(),
            observers: Observers::default(),
            declarations: Declarations::default(),
            properties: Properties::default(),
            only: None,
            history: 20,
            failed_age: None,
            misfire_threshold: Duration::from_mins(1),
            grace: Duration::from_secs(25),
            standby: false,
            stack_size: None,
            #[cfg(feature = "store")]
            cluster: crate::cluster::Settings::default(),
            #[cfg(feature = "store")]
            store: None,
        }
    }
}

impl Builder {
    /// How many runs the default pool allows at once, sync or async. The default is 256.
    pub fn pool_size(self, size: usize) -> Self {
        self.pool(DEFAULT_POOL, size)
    }

    /// Makes a pool that allows `size` runs at once, for jobs that name it in `pool`.
    pub fn pool(mut self, name: impl Into<String>, size: usize) -> Self {
        let name = name.into().trim().to_owned();
        match self.pools.iter_mut().find(|pool| pool.name == name) {
            Some(pool) => pool.size = size,
            None => self.pools.push(PoolConfig { name, size, queue: DEFAULT_QUEUE }),
        }
        self
    }

    /// How many [submitted](crate::Pool::submit) closures may wait for a slot in the pool. The default is 10,000.
    ///
    /// Jobs are never refused: each waits once, however late it is.
    pub fn pool_queue_limit(mut self, name: impl Into<String>, waiting: usize) -> Self {
        self.queues.push((name.into().trim().to_owned(), waiting));
        self
    }

    /// Gives annotated jobs a value, which they take as `&T` or `Arc<T>`. There is one value of each type.
    pub fn state<T: Send + Sync + 'static>(self, value: T) -> Self {
        self.shared_state(Arc::new(value))
    }

    /// Like [`state`](Self::state), for a value that the rest of the program holds too, or for a trait object.
    pub fn shared_state<T: ?Sized + Send + Sync + 'static>(mut self, value: Arc<T>) -> Self {
        self.declarations.states.insert(value);
        self
    }

    /// Gets each failed attempt of every job that has no `on_error`.
    ///
    /// It runs on the job's own thread, before the job can run again, so it should not block for long. The default
    /// logs through tracing, or to standard error when nothing listens.
    pub fn error_handler(mut self, handler: impl Fn(&Failure) + Send + Sync + 'static) -> Self {
        self.observers.handler = Some(Box::new(handler));
        self
    }

    /// Adds a listener, which hears what happens to every job. It should not block for long.
    pub fn listener(mut self, listener: impl Fn(&JobEvent<'_>) + Send + Sync + 'static) -> Self {
        self.observers.listeners.push(Box::new(listener));
        self
    }

    /// Adds a predicate that is asked before each run's first attempt. If it answers `true`, the run is skipped.
    ///
    /// It is not made up for, even if it is a one-shot's. To put runs off, use [`standby`](Scheduler::standby).
    pub fn skip_if(mut self, predicate: impl Fn(&JobContext) -> bool + Send + Sync + 'static) -> Self {
        self.observers.skip_if.push(Box::new(predicate));
        self
    }

    /// Adds a source of values for `${KEY}` placeholders. The environment is asked first, then the sources in order.
    pub fn properties(mut self, lookup: impl Fn(&str) -> Option<String> + Send + Sync + 'static) -> Self {
        self.properties.0.push(Box::new(lookup));
        self
    }

    /// Starts only these annotated jobs, by name or by a `::` suffix of it. Only their state is needed.
    pub fn only(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.only.get_or_insert_default().extend(names.into_iter().map(Into::into));
        self
    }

    /// Starts no annotated job, and does not warn that there is none.
    pub fn without_annotated_jobs(mut self) -> Self {
        self.only = Some(Vec::new());
        self
    }

    /// The clock to go by, such as [`Clock::simulated`] in a test.
    pub fn clock(mut self, clock: Clock) -> Self {
        self.clock = clock;
        self
    }

    /// The IANA zone of jobs that name none. The default is the system's.
    pub fn zone(mut self, name: impl Into<String>) -> Self {
        self.zone = Some(name.into());
        self
    }

    /// How many of each job's latest attempts are kept for status. The default is 20, and 0 keeps none.
    pub fn history(mut self, runs: usize) -> Self {
        self.history = runs;
        self
    }

    /// Deletes a [failed](crate::JobState::Failed) job this long after it failed. By default it stays until it is
    /// retried or removed. An annotated job is never deleted, since the next start would add it again.
    pub fn failed_age(mut self, age: Duration) -> Self {
        self.failed_age = Some(age);
        self
    }

    /// How late a run may be before `misfire = "skip"` drops it. The default is a minute.
    pub fn misfire_threshold(mut self, threshold: Duration) -> Self {
        self.misfire_threshold = threshold;
        self
    }

    /// How long shutdown waits for runs in progress. The default is 25 s, which ends before Kubernetes kills a pod.
    pub fn grace_period(mut self, grace: Duration) -> Self {
        self.grace = grace;
        self
    }

    /// The stack of the threads that the scheduler starts for jobs, in bytes. The default is Rust's, 2 MiB.
    ///
    /// Those threads run sync jobs, and async ones if the scheduler makes its own runtime. On the program's runtime, an
    /// async job has that runtime's stack.
    pub fn thread_stack_size(mut self, bytes: usize) -> Self {
        self.stack_size = Some(bytes);
        self
    }

    /// Starts in [standby](Scheduler::standby), with nothing firing.
    ///
    /// The property `scheduled.standby`, or `SCHEDULED_STANDBY=true` in the environment, does the same with no change
    /// to the code.
    pub fn standby(mut self, standby: bool) -> Self {
        self.standby = standby;
        self
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").field("pools", &self.pools).field("only", &self.only).finish_non_exhaustive()
    }
}
