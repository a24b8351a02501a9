//! Checking everything, then starting.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::tz::TimeZone;
use scheduled_core::spec::{self, Key};
use tokio::runtime::{Handle, Runtime};
use tokio::sync::watch;

use super::Builder;
use crate::config::Config;
use crate::declare::{Annotated, job_problem};
use crate::executor::{Executor, Reporter};
use crate::job::{Checked, Target, WeakLink};
use crate::log::must_see;
use crate::memory::Engine;
use crate::scheduler::Shared;
use crate::{Error, ErrorKind, JobState, JobStatus, Scheduler, Scope};

const STANDBY_KEY: &str = "scheduled.standby";
const MAX_POOLS: usize = 1000;
/// With less, the scheduler's own code could overflow it.
const MIN_STACK: usize = 128 * 1024;

impl Builder {
    /// Checks every annotated job, then starts them all.
    ///
    /// Async jobs use the caller's tokio runtime, and the scheduler stops with it. In a plain `fn main` it makes its own.
    ///
    /// # Errors
    ///
    /// Nothing has started, and the message lists all that is wrong: state that a job needs and was not given, an
    /// unknown pool, a name used twice, a placeholder's value, or a job that another scheduler runs already.
    pub fn start(self) -> Result<Scheduler, Error> {
        self.prepare()?.start()
    }

    pub(super) fn prepare(mut self) -> Result<Prepared, Error> {
        let mut problems = Vec::new();
        let config = self.config(&mut problems);
        let standby = self.starts_in_standby(&mut problems);
        let annotated = self.declarations.jobs(self.only.as_deref(), &self.properties, &mut problems);
        let has_tasks = self.declarations.find_tasks(self.only.is_none(), &mut problems);
        if annotated.is_empty() && !has_tasks && problems.is_empty() && self.only.is_none() {
            must_see!(
                WARN,
                "found no #[scheduled] job. If they are in a crate that this program never names, the linker has \
                 dropped them: add `use the_crate as _;`. If there are none, call `.without_annotated_jobs()`."
            );
        }
        check_names_and_pools(&annotated, &config, &mut problems);
        let series: Vec<String> = annotated.iter().map(|job| job.name.clone()).collect();
        #[cfg(feature = "store")]
        let mut annotated = annotated;
        #[cfg(feature = "store")]
        let stored = self.stored_jobs(&mut annotated, &config, &mut problems);
        let held: Vec<_> = annotated.iter().map(|job| (job.location.clone(), job.name.clone())).collect();
        let jobs = check_jobs(annotated, &config, &mut problems);
        if !problems.is_empty() {
            return Err(Error::start(&problems));
        }

        let cannot = |error| Error::new(ErrorKind::Start, "the scheduler cannot start a thread").caused_by(error);
        let own_runtime =
            Handle::try_current().is_err().then(|| new_runtime(config.stack_size)).transpose().map_err(cannot)?;
        let runtime = own_runtime.as_ref().map_or_else(Handle::current, |runtime| runtime.handle().clone());
        if !config.clock.is_simulated() {
            self.declarations.hold(held.clone()).map_err(|problem| Error::start(&[problem]))?;
        }
        let config = Arc::new(config);
        let scheduler = Scheduler(Arc::new_cyclic(|shared| {
            let reporter = Reporter::new(self.observers, self.clock, WeakLink(shared.clone()));
            let executor = Arc::new(Executor::new(Engine::new(config.clone()), &config, runtime, reporter));
            let declarations = Arc::new(self.declarations);
            Shared {
                #[cfg(feature = "store")]
                node: self.store.map(|store| {
                    let catalog =
                        crate::cluster::Catalog::new(self.cluster, config.clone(), declarations.clone(), stored);
                    Arc::new(crate::cluster::Node::new(store, catalog, executor.clone()))
                }),
                executor,
                config,
                declarations,
                properties: self.properties,
                grace: self.grace,
                report: watch::Sender::new(None),
            }
        }));
        // This clone also keeps the scheduler alive until it has stopped, whatever the program drops.
        let own = scheduler.clone();
        scheduler
            .with_engine(|engine, _| engine.shutdown.on_stopped = Some(Box::new(move |report| own.publish(report))));
        // From here on, a failure must stop what has started and give up the jobs.
        let stop_on_drop = StopOnDrop(Some(scheduler.clone()));
        let reporter = &scheduler.0.executor.reporter;
        for series in &series {
            reporter.register_series(series);
        }
        #[cfg(feature = "tasks")]
        scheduler.tasks().for_each(|task| reporter.register_series(task.name()));
        scheduler.stop_when_main_returns();
        if standby {
            must_see!(WARN, "starting in standby: no job fires until `activate()` is called");
            scheduler.standby();
        }
        if let Some(runtime) = own_runtime {
            keep_alive(runtime, &scheduler).map_err(cannot)?;
        }
        scheduler.0.executor.start_workers().map_err(cannot)?;
        Ok(Prepared { stop_on_drop, jobs, names: held.into_iter().map(|(_, name)| name).collect() })
    }

    fn config(&mut self, problems: &mut Vec<String>) -> Config {
        let zone = match self.zone.as_deref().map(scheduled_core::zone::find) {
            Some(found) => found.map_err(|error| problems.push(error.to_string())).unwrap_or(TimeZone::UTC),
            None => system_zone(problems),
        };
        for pool in &self.pools {
            problems.extend(spec::check_name(Key::Pool, &pool.name).err().map(|error| error.to_string()));
            if pool.size == 0 {
                problems
                    .push(format!("pool {:?} has size 0, so nothing could run on it; give it at least 1", pool.name));
            }
        }
        problems.extend(self.stack_size.and_then(stack_problem));
        if self.pools.len() > MAX_POOLS {
            problems.push(format!("there are {} pools; the limit is {MAX_POOLS}", self.pools.len()));
            self.pools.truncate(MAX_POOLS);
        }
        let mut config = Config {
            clock: self.clock.clone(),
            zone,
            is_zone_given: self.zone.is_some(),
            misfire_threshold: self.misfire_threshold,
            history: self.history,
            failed_age: self.failed_age,
            stack_size: self.stack_size,
            pools: std::mem::take(&mut self.pools),
            has_listeners: !self.observers.listeners.is_empty(),
            seed: fastrand::Rng::new().u64(..) ^ crate::Clock::system().wall().nanos().rotate_left(32),
        };
        for (name, queue) in &self.queues {
            match config.find_pool(Some(name)) {
                Ok(pool) => config.pools[usize::from(pool) - 1].queue = *queue,
                Err(error) => problems.push(error.to_string()),
            }
        }
        config
    }

    fn starts_in_standby(&self, problems: &mut Vec<String>) -> bool {
        let value = self.properties.get(STANDBY_KEY);
        let switch = value.map(|value| spec::parse_flag(&value)).transpose();
        let switch = switch.map_err(|error| problems.push(format!("{STANDBY_KEY} (SCHEDULED_STANDBY): {error}")));
        self.standby || switch == Ok(Some(true))
    }
}

/// A scheduler whose workers run, and the annotated jobs that it has yet to be given.
pub(super) struct Prepared {
    stop_on_drop: StopOnDrop,
    jobs: Vec<Checked>,
    names: Vec<String>,
}

impl Prepared {
    pub(super) fn scheduler(&self) -> &Scheduler {
        self.stop_on_drop.0.as_ref().expect("it has not started yet")
    }

    pub(super) fn start(self) -> Result<Scheduler, Error> {
        let scheduler = self.scheduler().clone();
        let Self { mut stop_on_drop, jobs, names } = self;
        scheduler.add_all_in_memory(jobs)?;
        for name in &names {
            scheduler.status_in_memory(Target::Name(name)).iter().for_each(log_schedule);
        }
        stop_on_drop.0 = None;
        scheduler.stop_when_runtime_is_dropped();
        Ok(scheduler)
    }
}

/// A container with no zone files and no `TZ` runs on UTC. But a `TZ` that cannot be read would move every job.
fn system_zone(problems: &mut Vec<String>) -> TimeZone {
    TimeZone::try_system().unwrap_or_else(|_| {
        let Ok(name) = std::env::var("TZ") else { return TimeZone::UTC };
        let found = scheduled_core::zone::find(name.trim_start_matches(':'));
        found.map_err(|error| problems.push(format!("the environment variable TZ: {error}"))).unwrap_or(TimeZone::UTC)
    })
}

fn check_names_and_pools(annotated: &[Annotated], config: &Config, problems: &mut Vec<String>) {
    let mut locations = HashMap::new();
    for Annotated { job, name, location, .. } in annotated {
        let mut complain = |problem: String| problems.push(job_problem(location, name, problem));
        if let Some(first) = locations.insert(name, location) {
            complain(format!("the job at {first} has the same name; give one of them another `name`"));
        }
        if let Err(error) = config.find_pool(job.options.as_ref().and_then(|options| options.pool.as_deref())) {
            complain(error.to_string());
        }
    }
}

fn check_jobs(annotated: Vec<Annotated>, config: &Config, problems: &mut Vec<String>) -> Vec<Checked> {
    let mut jobs = Vec::new();
    for Annotated { job, name, location, .. } in annotated {
        let mut complain = |problem: String| problems.push(job_problem(&location, &name, problem));
        let Ok(job) = job.check().map_err(|error| complain(error.to_string())) else { continue };
        if job.spec.options().scope == Some(Scope::Cluster) && !config.clock.is_simulated() {
            complain("`scope = \"cluster\"` needs a store; start with `.start_with(store)`".to_owned());
        }
        jobs.push(job);
    }
    jobs
}

pub(super) fn log_schedule(status: &JobStatus) {
    let job = status.name();
    if status.state() == JobState::Finished && status.runs() == 0 {
        must_see!(WARN, job = job, "job {job:?} will never run: its schedule ({}) has ended", status.schedule());
    } else {
        let next_run =
            status.next_run().map(|next| tracing::field::display(next.to_zoned_datetime(status.zone().clone())));
        tracing::info!(target: "scheduled", job, next_run, "{job} runs {}", crate::log::one_line(&status.schedule()));
    }
}

/// It starts a thread to find out, since tokio would panic on a size that the system refuses.
fn stack_problem(bytes: usize) -> Option<String> {
    if bytes < MIN_STACK {
        return Some(format!("`thread_stack_size` is {bytes} bytes; give it at least {MIN_STACK}"));
    }
    let error = std::thread::Builder::new().stack_size(bytes).spawn(|| ()).err()?;
    Some(format!("`thread_stack_size` is {bytes} bytes, and the system refuses such a thread: {error}"))
}

fn new_runtime(stack_size: Option<usize>) -> std::io::Result<Runtime> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    if let Some(bytes) = stack_size {
        builder.thread_stack_size(bytes);
    }
    builder.thread_name("scheduled-async").enable_all().build()
}

/// A thread owns the runtime, since the last `Scheduler` may be dropped inside it.
fn keep_alive(runtime: Runtime, scheduler: &Scheduler) -> std::io::Result<()> {
    let stopped = scheduler.stopped();
    let thread = std::thread::Builder::new().name("scheduled-owner".to_owned()).spawn(move || {
        runtime.block_on(stopped);
        runtime.shutdown_background();
    });
    thread.map(drop)
}

/// Stops a scheduler whose start has failed, or was cancelled.
struct StopOnDrop(Option<Scheduler>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        if let Some(scheduler) = &self.0 {
            scheduler.shutdown_within(Duration::ZERO);
        }
    }
}
