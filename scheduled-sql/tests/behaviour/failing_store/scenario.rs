//! A short life of one node on a store that goes wrong once, and the promises that must hold all the same.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use scheduled_runtime::store::Timeouts;
use scheduled_runtime::transactions::{JobTransaction, add_through, store_of};
use scheduled_runtime::{
    Builder, Error, ErrorKind, IfExists, Job, JobContext, JobError, JobQuery, JobState, JobStatus, Scheduler,
    scheduled, task,
};
use scheduled_sql::SqlStore;

use super::wrapper::{FailingStore, Plan};
use crate::world::{Log, eventually, failing, job, job_doing, taking, trigger};

#[scheduled(fixed_rate = "10ms", repeat = 2, misfire = "all", scope = "cluster", name = "twice")]
async fn twice(log: &Log, cx: JobContext) {
    log.start(&cx);
}

/// It does what a `Transaction` parameter does, which cannot reach a store that is wrapped. Its write is a new job.
#[task]
async fn pay_once(cx: JobContext) -> Result<(), JobError> {
    let completion = JobTransaction::begin(&cx).unwrap();
    let begun = store_of(cx.scheduler()).unwrap().begin(Timeouts::of(Duration::from_secs(10))).await;
    let mut transaction = begun.inspect_err(|error| completion.fail(&**error)).map_err(|error| error.to_string())?;
    let receipt = job(&format!("receipt {}", fastrand::u64(..)), "after 1h").group("receipts");
    let added = add_through(cx.scheduler(), &mut *transaction, receipt).await;
    completion.give_back(Some(transaction));
    Ok(added.map(drop)?)
}

pub(super) struct Scenario {
    store: FailingStore,
    log: Arc<Log>,
}

impl Scenario {
    pub(super) fn new(store: &SqlStore, plan: Arc<Plan>) -> Self {
        Self { store: FailingStore { inner: store.clone(), plan }, log: Arc::default() }
    }

    pub(super) async fn run(&self) {
        let node = self.start().await;
        self.add_jobs(&node).await;
        self.operate(&node).await;
        self.let_jobs_end(&node).await;
        node.shutdown_within(Duration::ZERO).await;

        let sound = FailingStore { plan: Arc::default(), ..self.store.clone() };
        let next = self.builder().start_with(sound).await.unwrap();
        self.check_runs(&next).await;
        self.check_calls(&next).await;
        next.shutdown_within(Duration::ZERO).await;
    }

    fn builder(&self) -> Builder {
        let builder = Scheduler::builder().only(["twice"]).zone("UTC").poll_interval(Duration::from_millis(100));
        builder.shared_state(self.log.clone()).error_handler(|_| ())
    }

    async fn start(&self) -> Scheduler {
        self.repeat(async || self.builder().start_with(self.store.clone()).await).await.unwrap()
    }

    /// Makes a call again if the planned fault has failed it.
    async fn repeat<T>(&self, call: impl AsyncFn() -> Result<T, Error>) -> Result<T, Error> {
        match call().await {
            Err(error) if error.kind() == ErrorKind::Store => {
                assert!(error.to_string().contains(&self.store.plan.message), "{error}");
                call().await
            }
            answer => answer,
        }
    }

    /// The same for a call that is refused with `if_done` if its first try went through after all.
    async fn repeat_unless_done(&self, if_done: ErrorKind, call: impl AsyncFn() -> Result<(), Error>) {
        if let Err(error) = self.repeat(call).await {
            assert!(error.kind() == if_done && self.store.plan.happened().is_some(), "{error}");
        }
    }

    async fn add_jobs(&self, node: &Scheduler) {
        self.repeat(async || node.add(job("once", "after 0s").if_exists(IfExists::Keep)).await).await.unwrap();
        let jobs = || {
            let jobs = [
                job("at most once", "after 0s").recover(false),
                job_doing("flaky", "after 0s", &failing(1)),
                job_doing("doomed", "after 0s", &failing(9)).retries(0),
                job_doing("long", "after 0s", &taking(&[3600, 0])),
                Job::task("pay_once").name("pays").trigger(trigger("after 0s")),
                job("operated", "0 0 0 1 1 *"),
                job("removed", "after 1h"),
            ];
            jobs.map(|job| job.if_exists(IfExists::Keep).backoff(Duration::from_millis(1)))
        };
        self.repeat(async || node.add_all(jobs()).await).await.unwrap();
    }

    async fn operate(&self, node: &Scheduler) {
        self.repeat(async || node.pause("operated").await).await.unwrap();
        self.repeat(async || node.reschedule("operated", trigger("* * * * * *")).await).await.unwrap();
        self.repeat_unless_done(ErrorKind::UnknownJob, async || node.remove("removed").await).await;
        let add = async || node.add(job("cancelled", "after 1h").if_exists(IfExists::Keep)).await;
        self.repeat(add).await.unwrap().cancel();
    }

    async fn let_jobs_end(&self, node: &Scheduler) {
        let count =
            async |state| self.repeat(async || node.jobs(JobQuery::new().state(state)).await).await.unwrap().total();
        eventually(async || count(JobState::Failed).await == 1).await;
        self.repeat_unless_done(ErrorKind::Refused, async || node.retry("doomed").await).await;
        eventually(async || count(JobState::Finished).await == 5 && count(JobState::Failed).await == 1).await;
        eventually(async || self.log.of("long").len() == 1).await;
    }

    async fn check_runs(&self, node: &Scheduler) {
        eventually(async || status(node, "long").await.state() == JobState::Finished).await;
        let attempts = |job| self.log.of(job).iter().map(|start| start.attempt).collect::<Vec<_>>();
        let runs = |job| self.log.of(job).into_iter().map(|start| start.run_id).collect::<BTreeSet<_>>().len();

        // Each occurrence runs once: a call that fails cuts off no run.
        for (job, expected, count) in
            [("once", &[1][..], 1), ("at most once", &[1], 1), ("flaky", &[1, 2], 1), ("twice", &[1, 1], 2)]
        {
            assert_eq!((&attempts(job)[..], runs(job)), (expected, count), "{job}");
            let status = status(node, job).await;
            assert_eq!((status.state(), status.recent_runs().len()), (JobState::Finished, expected.len()), "{job}");
        }
        // A run that shutdown cut off runs again under its id.
        assert_eq!((attempts("long"), runs("long")), (vec![1, 1], 1));
        // What a job wrote through its transaction took effect once.
        assert_eq!(node.jobs(JobQuery::new().group("receipts")).await.unwrap().total(), 1);
        // Failed work stays. If the answer to `retry` was lost, the job may have failed again before it was repeated.
        let doomed = status(node, "doomed").await;
        assert_eq!((doomed.state(), doomed.last_error(), runs("doomed")), (JobState::Failed, Some("broken"), 1));
        assert!(matches!(attempts("doomed")[..], [1, 1] | [1, 1, 1]), "{:?}", attempts("doomed"));
    }

    /// Calls that have answered are committed, and outlive their node.
    async fn check_calls(&self, node: &Scheduler) {
        let operated = status(node, "operated").await;
        assert_eq!((operated.is_paused(), &*operated.schedule(), operated.runs()), (true, "every second", 0));
        for job in ["removed", "cancelled"] {
            assert_eq!(node.status(job).await.unwrap_err().kind(), ErrorKind::UnknownJob, "{job}");
        }
    }
}

async fn status(node: &Scheduler, job: &str) -> JobStatus {
    node.status(job).await.unwrap()
}
