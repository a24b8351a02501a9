//! One claimed attempt, as its job's code and its handle see it.

use std::any::Any;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use scheduled_core::rules::{Command, superseded_name};

use crate::cluster::db::{Db, within};
use crate::cluster::record::{Claim, StoredJob, StoredState};
use crate::declare::NOT_STORED;
use crate::job::{Code, Function, Started, StoredRun};
use crate::mutex::lock;
use crate::reply::block_on;
use crate::store::{self, Selection, Transaction};
use crate::{JobContext, JobError};

/// How long a failure waits to learn whether its job was replaced. After that, what this node last heard holds.
const REPLACED_CHECK: Duration = Duration::from_secs(1);

pub(crate) struct ClaimedRun {
    /// The id of the job's row.
    pub(crate) job: i64,
    pub(crate) key: u64,
    pub(crate) claim: Claim,
    pub(crate) db: Arc<Db>,
    /// The value that the job had kept when the attempt was claimed.
    kept: Option<String>,
    /// Since the claim, its job was removed, or replaced by one that gives this run no further attempt.
    is_denied_retry: AtomicBool,
    has_removed_itself: AtomicBool,
    /// Commands to its own job that must commit together with its transaction.
    deferred: Mutex<Vec<Command>>,
    transaction: Mutex<TransactionState>,
}

/// Where the run's transaction is.
#[derive(Default)]
pub(crate) enum TransactionState {
    #[default]
    None,
    WithJob,
    Returned(Box<dyn Transaction>),
    /// It could not begin, for this reason.
    Failed(String),
}

impl ClaimedRun {
    /// Takes the job's payload and kept value, and gives the code that runs it.
    pub(super) fn of(job: &mut StoredJob, claim: Claim, db: &Arc<Db>) -> (Arc<Self>, Arc<Code>) {
        let (is_denied_retry, has_removed_itself, deferred, transaction) = Default::default();
        let (db, kept) = (db.clone(), job.row.kept.take());
        let run = Arc::new(Self {
            job: job.row.id,
            key: job.state.key,
            claim,
            db,
            kept,
            is_denied_retry,
            has_removed_itself,
            deferred,
            transaction,
        });
        let (catalog, mut label) = (&run.db.catalog, job.label());
        (label.stored, job.row.payload) = (Some(run.clone() as _), None);
        let code = match (&label.task, catalog.declared.get(&job.row.name)) {
            (None, Some(annotated)) => Code::labelled(annotated.code.clone(), label),
            (task, _) => {
                let is_async =
                    task.as_ref().and_then(|call| catalog.tasks.task(&call.name)).is_none_or(crate::TaskInfo::is_async);
                // Nobody adds a job under a name that was generated.
                let is_named =
                    task.as_ref().is_none_or(|call| superseded_name(&call.name, job.state.key) != job.row.name);
                Code::labelled(StoredTask { run: run.clone(), is_async, is_named }, label)
            }
        };
        (run, code)
    }

    pub(crate) fn downcast(run: Arc<dyn StoredRun>) -> Option<Arc<Self>> {
        (run as Arc<dyn Any + Send + Sync>).downcast().ok()
    }

    /// Takes note of its job's state, which is `None` once that is removed. Returns whether the run may go on.
    pub(crate) fn follow(&self, state: Option<&StoredState>) -> bool {
        let Some(state) = state else { return self.has_removed_itself() };
        self.is_denied_retry.fetch_or(state.rules.is_superseded(self.claim.run), Ordering::Relaxed);
        state.run_of(&self.claim).is_some_and(|run| !run.cancelled)
    }

    /// Reads whether another node has replaced the job, so that the error handler is told rightly whether a retry follows.
    fn check_replaced(self: Arc<Self>) -> impl Future<Output = ()> {
        self.db.clone().spawn(async move {
            let rows = within(REPLACED_CHECK, self.db.store.read(Selection::Ids(&[self.job]))).await;
            let Ok(job) = rows.map(|rows| self.db.load(rows).pop()) else { return };
            let denies_retry = |job: StoredJob| {
                job.problem.is_none() && !job.state.rules.would_retry(self.claim.run, &job.stored.spec)
            };
            self.is_denied_retry.fetch_or(job.is_none_or(denies_retry), Ordering::Relaxed);
        })
    }

    pub(crate) fn has_removed_itself(&self) -> bool {
        self.has_removed_itself.load(Ordering::Acquire)
    }

    pub(crate) fn set_removed_itself(&self, is_removed: bool) {
        self.has_removed_itself.store(is_removed, Ordering::Release);
    }

    pub(crate) fn has_transaction(&self) -> bool {
        !matches!(*lock(&self.transaction), TransactionState::None)
    }

    pub(crate) fn take_transaction(&self) -> TransactionState {
        std::mem::take(&mut lock(&self.transaction))
    }

    /// Keeps the command for the run's ending if the run has a transaction, and says whether it did.
    pub(crate) fn defer(&self, command: &Command) -> bool {
        let transaction = lock(&self.transaction);
        let defers = !matches!(*transaction, TransactionState::None);
        lock(&self.deferred).extend(defers.then(|| command.clone()));
        defers
    }

    pub(crate) fn take_deferred(&self) -> Vec<Command> {
        std::mem::take(&mut lock(&self.deferred))
    }
}

impl StoredRun for ClaimedRun {
    fn kept(&self) -> Option<&str> {
        self.kept.as_deref().filter(|json| !json.is_empty())
    }

    fn can_retry(&self) -> bool {
        !self.is_denied_retry.load(Ordering::Relaxed) && !self.has_removed_itself()
    }
}

impl fmt::Debug for ClaimedRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClaimedRun").field("claim", &self.claim).finish_non_exhaustive()
    }
}

/// A task's function. It gets its payload only when it is called, since reading that runs the user's code.
struct StoredTask {
    run: Arc<ClaimedRun>,
    is_async: bool,
    is_named: bool,
}

impl Function for StoredTask {
    fn call(&self, cx: JobContext) -> Started {
        let call = cx.0.plan.code.label().task.as_ref().expect("only a job that this node has code for is claimed");
        let may_be_replaced = (self.is_named && cx.0.plan.has_retry).then(|| self.run.clone());
        let started = match self.run.db.catalog.tasks.bind_task(call) {
            Ok(job) => job.code.function.call(cx),
            Err(error) => return Started::Returned(Err(error.into())),
        };
        match (started, may_be_replaced) {
            (Started::Returned(Err(error)), Some(run)) => {
                block_on(run.check_replaced());
                Started::Returned(Err(error))
            }
            (Started::Future(future), Some(run)) => Started::Future(Box::pin(async move {
                let result: Result<(), JobError> = future.await;
                if result.is_err() {
                    run.check_replaced().await;
                }
                result
            })),
            (started, _) => started,
        }
    }

    fn is_blocking(&self) -> bool {
        !self.is_async
    }
}

/// Ties an attempt's completion to a transaction that its job is using.
#[derive(Clone, Debug)]
pub struct JobTransaction {
    run: Arc<ClaimedRun>,
    pub(crate) job: Arc<str>,
}

impl JobTransaction {
    /// From now on the attempt cannot succeed unless [`give_back`](Self::give_back) is called before it ends.
    ///
    /// # Errors
    ///
    /// The job is not stored, or the attempt has a transaction already.
    pub fn begin(cx: &JobContext) -> store::Result<Self> {
        let run = cx.0.plan.code.label().stored.clone().and_then(ClaimedRun::downcast).ok_or(NOT_STORED)?;
        match &mut *lock(&run.transaction) {
            state @ TransactionState::None => *state = TransactionState::WithJob,
            _ => return Err("a run has one transaction, and this one has taken it already".into()),
        }
        Ok(Self { run, job: cx.name().into() })
    }

    /// The transaction could not begin. That is not the job's fault, so the run is cut off rather than failed.
    pub fn fail(&self, error: &dyn std::error::Error) {
        *lock(&self.run.transaction) = TransactionState::Failed(error.to_string());
    }

    /// Hands the transaction over, or `None` if it never began. It commits if the attempt succeeds.
    pub fn give_back(&self, transaction: Option<Box<dyn Transaction>>) {
        if let state @ TransactionState::WithJob = &mut *lock(&self.run.transaction) {
            *state = transaction.map_or(TransactionState::None, TransactionState::Returned);
        }
    }
}
