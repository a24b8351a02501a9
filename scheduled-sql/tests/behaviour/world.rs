//! Nodes that share a database and a simulated clock, and a task that does as its payload says.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use scheduled_runtime::jiff::Timestamp;
use scheduled_runtime::store::on_store_thread;
use scheduled_runtime::{Builder, Clock, FailureKind, Job, JobContext, JobError, Payload, Scheduler, task};
use serde::{Deserialize, Serialize};

use crate::support::{Db, Kind};

pub(crate) const START: Timestamp = Timestamp::constant(1_806_537_600, 0); // 2027-04-01T00:00Z

pub(crate) struct World {
    db: Option<Db>,
    pub(crate) clock: Clock,
    pub(crate) log: Arc<Log>,
    nodes: Mutex<Vec<Scheduler>>,
}

#[derive(Default)]
pub(crate) struct Log {
    starts: Mutex<Vec<Start>>,
    failures: Mutex<Vec<(FailureKind, String)>>,
}

/// Times are in seconds from the start.
#[derive(Clone, Debug)]
pub(crate) struct Start {
    pub(crate) job: String,
    pub(crate) at: i64,
    pub(crate) scheduled: i64,
    pub(crate) attempt: u32,
    pub(crate) run_id: String,
    pub(crate) node: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Work {
    /// How many seconds each run takes. The last stands for all later ones.
    pub(crate) takes: Vec<u64>,
    pub(crate) failing_attempts: u32,
    pub(crate) error: String,
}

#[task]
async fn work(Payload(work): Payload<Work>, log: &Log, cx: JobContext) -> Result<(), JobError> {
    let earlier = log.start(&cx);
    sleep(work.takes.get(earlier).or(work.takes.last()).copied().unwrap_or(0)).await;
    if cx.attempt() <= work.failing_attempts { Err(format!("broken{}", work.error).into()) } else { Ok(()) }
}

/// A task job with this name and schedule, whose runs take no time.
pub(crate) fn job(name: &str, schedule: &str) -> Job {
    job_doing(name, schedule, &Work::default())
}

pub(crate) fn job_doing(name: &str, schedule: &str, what: &Work) -> Job {
    Job::call(work, what).name(name).trigger(trigger(schedule))
}

pub(crate) fn trigger(text: &str) -> scheduled_runtime::Schedule {
    text.parse().unwrap()
}

pub(crate) fn taking(seconds: &[u64]) -> Work {
    Work { takes: seconds.to_vec(), ..Work::default() }
}

pub(crate) fn failing(attempts: u32) -> Work {
    Work { failing_attempts: attempts, ..Work::default() }
}

pub(crate) async fn sleep(seconds: u64) {
    if seconds > 0 {
        tokio::time::sleep(Duration::from_secs(seconds)).await;
    }
}

/// Waits, in real time, for something that no simulated event causes.
pub(crate) async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    let began = std::time::Instant::now();
    while !holds().await {
        assert!(began.elapsed() < Duration::from_secs(30), "it did not happen");
        on_store_thread(async { tokio::time::sleep(Duration::from_millis(20)).await }).await;
    }
}

impl Log {
    /// Returns how many attempts of the job came before.
    pub(crate) fn start(&self, cx: &JobContext) -> usize {
        let earlier = self.of(cx.name()).len();
        self.starts.lock().unwrap().push(Start {
            job: cx.name().to_owned(),
            at: cx.started_at().duration_since(START).as_secs(),
            scheduled: cx.scheduled_at().duration_since(START).as_secs(),
            attempt: cx.attempt(),
            run_id: cx.run_id().to_string(),
            node: cx.scheduler().node_name().unwrap_or_default().to_owned(),
        });
        earlier
    }

    pub(crate) fn of(&self, job: &str) -> Vec<Start> {
        self.starts.lock().unwrap().iter().filter(|start| start.job == job).cloned().collect()
    }

    pub(crate) fn failures(&self) -> Vec<(FailureKind, String)> {
        self.failures.lock().unwrap().clone()
    }
}

impl World {
    pub(crate) fn db(&self) -> &Db {
        self.db.as_ref().expect("the test needs a store")
    }

    pub(crate) fn has_store(&self) -> bool {
        self.db.is_some()
    }

    /// A builder with no annotated job.
    pub(crate) fn builder(&self) -> Builder {
        let log = self.log.clone();
        let name = format!("node-{}", self.nodes.lock().unwrap().len() + 1);
        let builder =
            Scheduler::builder().without_annotated_jobs().clock(self.clock.clone()).zone("UTC").node_name(name);
        let builder = builder.grace_period(Duration::ZERO).shared_state(self.log.clone());
        builder.error_handler(move |failure| log.failures.lock().unwrap().push((failure.kind(), failure.to_string())))
    }

    pub(crate) async fn try_start(&self, builder: Builder) -> Result<Scheduler, scheduled_runtime::Error> {
        let node = match &self.db {
            Some(db) => builder.start_with(db.open().await.unwrap()).await?,
            None => builder.start()?,
        };
        self.nodes.lock().unwrap().push(node.clone());
        Ok(node)
    }

    pub(crate) async fn start(&self, builder: Builder) -> Scheduler {
        self.try_start(builder).await.unwrap()
    }

    pub(crate) async fn node(&self) -> Scheduler {
        self.start(self.builder()).await
    }

    /// Replaces a node, if there is a store for its jobs to outlive it in.
    pub(crate) async fn restart(&self, node: Scheduler) -> Scheduler {
        self.restart_with(node, self.builder()).await
    }

    pub(crate) async fn restart_with(&self, node: Scheduler, builder: Builder) -> Scheduler {
        if !self.has_store() {
            return node;
        }
        node.shutdown().await;
        self.start(builder).await
    }

    /// Sleeps until just after this second.
    pub(crate) async fn until(&self, second: u64) {
        let then = START + Duration::from_secs(second) + Duration::from_millis(100);
        tokio::time::sleep(self.clock.now().duration_until(then).try_into().unwrap()).await;
    }

    /// When the job's attempts started.
    pub(crate) fn starts(&self, job: &str) -> Vec<i64> {
        self.log.of(job).iter().map(|start| start.at).collect()
    }

    pub(crate) fn occurrences(&self, job: &str) -> Vec<i64> {
        self.log.of(job).iter().map(|start| start.scheduled).collect()
    }
}

pub(crate) fn simulate(kind: impl Into<Option<Kind>>, test: impl AsyncFnOnce(&World)) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().start_paused(true).build().unwrap();
    runtime.block_on(async {
        let (db, clock) = (kind.into().map(Db::new), Clock::simulated(START));
        let world = World { db, clock, log: Arc::default(), nodes: Mutex::default() };
        test(&world).await;
        for node in world.nodes.into_inner().unwrap() {
            node.shutdown().await;
        }
    });
}

macro_rules! with_and_without_a_store {
    ($($test:ident),+ $(,)?) => {
        mod memory {
            $(#[test] fn $test() { $crate::world::simulate(None, super::$test) })+
        }
        $crate::support::on_each_database!($crate::world::simulate: $($test),+);
    };
}
pub(crate) use with_and_without_a_store;
