//! A store that passes each call on to a real one, except for the one call that is to go wrong.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use scheduled_runtime::store::{
    Activity, Backlog, Change, Due, ErrorClass, ForecastGroup, Heartbeat, JobRow, Listed, Listing, Micros, NodeRow,
    Prune, Queue, Result, RunRow, Selection, Session, Store, StoreError, Timeouts, Transaction, async_trait,
};
use scheduled_sql::SqlStore;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    /// The call fails, and does not reach the database.
    Error,
    /// The call takes effect, and then fails.
    LostAnswer,
    /// The call takes effect, and other calls overtake its answer.
    Delay,
    /// The call panics, as a driver may.
    Panic,
    /// The call fails, and the scheduler panics as it looks at the error. That stands for a bug in its caller.
    PanicInCaller,
}

/// Which call goes wrong and how. Calls are counted by method, since the order of a node's services varies.
#[derive(Debug, Default)]
pub(super) struct Plan {
    pub(super) target: Option<(Fault, &'static str, usize)>,
    calls: Mutex<BTreeMap<&'static str, usize>>,
    /// It tells this plan's error or panic from others in the log.
    pub(super) message: String,
}

impl Plan {
    pub(super) fn new(fault: Fault, method: &'static str, nth: usize) -> Self {
        let message = format!("planned fault {:x}", fastrand::u64(..));
        Self { target: Some((fault, method, nth)), calls: Mutex::default(), message }
    }

    pub(super) fn calls(&self) -> BTreeMap<&'static str, usize> {
        self.calls.lock().unwrap().clone()
    }

    /// The fault, once it has happened.
    pub(super) fn happened(&self) -> Option<Fault> {
        let (fault, method, nth) = self.target?;
        (*self.calls().get(method)? >= nth).then_some(fault)
    }

    async fn call<T>(&self, method: &'static str, call: impl Future<Output = Result<T>>) -> Result<T> {
        let nth = *self.calls.lock().unwrap().entry(method).and_modify(|calls| *calls += 1).or_insert(1);
        let broken = || std::io::Error::new(std::io::ErrorKind::ConnectionReset, self.message.clone());
        match self.target.filter(|target| (target.1, target.2) == (method, nth)) {
            None => call.await,
            Some((Fault::Error | Fault::PanicInCaller, ..)) => Err(sqlx::Error::Io(broken()).into()),
            Some((Fault::LostAnswer, ..)) => call.await.and(Err(sqlx::Error::Io(broken()).into())),
            Some((Fault::Delay, ..)) => {
                let answer = call.await;
                tokio::time::sleep(Duration::from_millis(200)).await;
                answer
            }
            Some((Fault::Panic, ..)) => panic!("{}", self.message),
        }
    }
}

#[derive(Clone)]
pub(super) struct FailingStore {
    pub(super) inner: SqlStore,
    pub(super) plan: Arc<Plan>,
}

#[async_trait]
impl Store for FailingStore {
    async fn begin(&self, timeouts: Timeouts) -> Result<Box<dyn Transaction>> {
        let inner = self.plan.call("begin", self.inner.begin(timeouts)).await?;
        Ok(Box::new(FailingTransaction { inner, plan: self.plan.clone() }))
    }

    fn claims_at_once(&self) -> usize {
        self.inner.claims_at_once()
    }

    fn transactions_at_once(&self) -> usize {
        self.inner.transactions_at_once()
    }

    fn has_one_writer(&self) -> bool {
        self.inner.has_one_writer()
    }

    fn classify(&self, error: &StoreError) -> ErrorClass {
        if self.plan.happened() == Some(Fault::PanicInCaller) {
            assert!(!error.to_string().contains(&self.plan.message), "{error}");
        }
        self.inner.classify(error)
    }

    async fn insert(&self, job: &JobRow, notify: bool) -> Result<bool> {
        self.plan.call("insert", self.inner.insert(job, notify)).await
    }

    async fn read(&self, selection: Selection<'_>) -> Result<Vec<JobRow>> {
        self.plan.call("read", self.inner.read(selection)).await
    }

    async fn list(&self, listing: &Listing) -> Result<(Vec<Listed>, u64)> {
        self.plan.call("list", self.inner.list(listing)).await
    }

    async fn forecast_groups(&self, before: Micros) -> Result<Vec<ForecastGroup>> {
        self.plan.call("forecast_groups", self.inner.forecast_groups(before)).await
    }

    async fn history(&self, jobs: &[i64]) -> Result<Vec<(i64, RunRow)>> {
        self.plan.call("history", self.inner.history(jobs)).await
    }

    async fn last_successes(&self) -> Result<Vec<(i64, Micros)>> {
        self.plan.call("last_successes", self.inner.last_successes()).await
    }

    async fn next_wakes(&self, span: Range<Micros>) -> Result<Vec<(Queue, Micros)>> {
        self.plan.call("next_wakes", self.inner.next_wakes(span)).await
    }

    async fn backlog(&self, due: Due<'_>, count_running: bool) -> Result<Backlog> {
        self.plan.call("backlog", self.inner.backlog(due, count_running)).await
    }

    async fn number_declarations(&self, declarations: &[(String, i64)]) -> Result<Vec<i64>> {
        self.plan.call("number_declarations", self.inner.number_declarations(declarations)).await
    }

    async fn join(&self, name: &str, lease: Micros, abilities: &str) -> Result<i64> {
        self.plan.call("join", self.inner.join(name, lease, abilities)).await
    }

    async fn renew(&self, node: i64, activity: Activity) -> Result<Heartbeat> {
        self.plan.call("renew", self.inner.renew(node, activity)).await
    }

    async fn mark_silent(&self, node: i64) -> Result<()> {
        self.plan.call("mark_silent", self.inner.mark_silent(node)).await
    }

    async fn evict(&self, node: i64, unless_after: Option<Micros>) -> Result<()> {
        self.plan.call("evict", self.inner.evict(node, unless_after)).await
    }

    async fn nodes(&self) -> Result<Vec<NodeRow>> {
        self.plan.call("nodes", self.inner.nodes()).await
    }

    async fn last_seen(&self, now: Option<Micros>) -> Result<Micros> {
        self.plan.call("last_seen", self.inner.last_seen(now)).await
    }

    async fn prune(&self, prune: Prune) -> Result<Option<Prune>> {
        self.plan.call("prune", self.inner.prune(prune)).await
    }

    async fn listen(&self, on_notify: &(dyn Fn() + Sync)) -> Result<()> {
        self.plan.call("listen", self.inner.listen(on_notify)).await
    }

    /// The next scenario uses the same connections, which are slow to open.
    async fn close(&self) {}
}

struct FailingTransaction {
    inner: Box<dyn Transaction>,
    plan: Arc<Plan>,
}

#[async_trait]
impl Session for FailingTransaction {
    async fn lock(&mut self, selection: Selection<'_>) -> Result<Vec<JobRow>> {
        self.plan.call("lock", self.inner.lock(selection)).await
    }

    async fn insert(&mut self, jobs: &[JobRow]) -> Result<Vec<JobRow>> {
        self.plan.call("insert in a transaction", self.inner.insert(jobs)).await
    }

    async fn read(&mut self, selection: Selection<'_>) -> Result<Vec<JobRow>> {
        self.plan.call("read in a transaction", self.inner.read(selection)).await
    }

    async fn write(&mut self, changes: &[Change]) -> Result<Vec<i64>> {
        self.plan.call("write", self.inner.write(changes)).await
    }

    async fn nodes(&mut self) -> Result<Vec<NodeRow>> {
        self.plan.call("nodes in a transaction", self.inner.nodes()).await
    }

    async fn notify(&mut self) -> Result<()> {
        self.plan.call("notify", self.inner.notify()).await
    }
}

#[async_trait]
impl Transaction for FailingTransaction {
    async fn commit(self: Box<Self>) -> Result<()> {
        self.plan.call("commit", self.inner.commit()).await
    }

    async fn rollback(self: Box<Self>) -> Result<()> {
        self.plan.call("rollback", self.inner.rollback()).await
    }

    async fn reclaim(&mut self, timeouts: Timeouts) -> Result<()> {
        self.plan.call("reclaim", self.inner.reclaim(timeouts)).await
    }
}
