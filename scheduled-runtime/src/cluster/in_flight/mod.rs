//! The runs that this node has claimed, from the claim's commit until their endings are written.

mod run;

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

pub use run::JobTransaction;
pub(super) use run::{ClaimedRun, TransactionState};
use scheduled_core::rules::{Class, SuspectLimit};

use super::Local;
use super::db::Db;
use super::record::{Claim, StoredJob, StoredState};
use crate::config::PoolIndex;
use crate::executor::Report;
use crate::job::JobId;
use crate::memory::ExternalRun;
use crate::mutex::lock;
use crate::store::{self, Selection};

/// Called when an attempt has left the executor, with `None` if it never started.
pub(super) type OnEnd = Arc<dyn Fn(Box<StoredJob>, Arc<ClaimedRun>, Option<Report>) + Send + Sync>;

pub(super) struct InFlight {
    db: Arc<Db>,
    local: Local,
    /// The runs that are with the executor. It is locked after the engine, never before.
    executing: Mutex<HashMap<Claim, Executing>>,
    /// Every claim whose ending has not been written, with its limit if it is a suspect.
    open: Mutex<HashMap<Claim, Option<SuspectLimit>>>,
    tokens: AtomicU64,
}

struct Executing {
    run: Arc<ClaimedRun>,
    id: JobId,
    pool: PoolIndex,
}

impl InFlight {
    pub(super) fn new(db: Arc<Db>, local: Local) -> Self {
        Self { db, local, executing: Mutex::default(), open: Mutex::default(), tokens: AtomicU64::new(0) }
    }

    pub(super) fn next_token(&self) -> u64 {
        self.tokens.fetch_add(1, Ordering::Relaxed)
    }

    pub(super) fn count_in(&self, pool: PoolIndex) -> usize {
        lock(&self.executing).values().filter(|run| run.pool == pool).count()
    }

    /// A suspect counts until its ending is written, since a crash before that would still blame it.
    pub(super) fn suspects(&self) -> Vec<SuspectLimit> {
        lock(&self.open).values().flatten().copied().collect()
    }

    /// Notes each job's newest claim, before the commit that makes it.
    pub(super) fn open<'a>(&self, jobs: impl Iterator<Item = &'a StoredJob>) {
        let claim = |job: &StoredJob| Some((*job.state.claims.last()?, job.starting_run()?.suspect));
        lock(&self.open).extend(jobs.filter_map(claim));
    }

    pub(super) fn close<'a>(&self, claims: impl Iterator<Item = &'a Claim>) {
        let mut open = lock(&self.open);
        claims.for_each(|claim| _ = open.remove(claim));
    }

    pub(super) fn is_empty(&self) -> bool {
        lock(&self.open).is_empty()
    }

    /// Hands each job's newest claim to the executor.
    pub(super) fn start(self: &Arc<Self>, jobs: Vec<StoredJob>, on_end: &OnEnd) {
        let runs: Vec<_> = jobs.into_iter().filter_map(|job| self.external_run(Box::new(job), on_end)).collect();
        self.local.update(|engine, now| {
            let (mut executing, holder) = (lock(&self.executing), self.db.lease.holder());
            for (run, external) in runs {
                let (claim, pool, id) = (run.claim, external.pool, engine.enqueue(external, now));
                executing.insert(claim, Executing { run, id, pool });
                if holder != Some(claim.node) {
                    engine.cancel_external(id);
                }
            }
        });
    }

    fn external_run(
        self: &Arc<Self>,
        mut job: Box<StoredJob>,
        on_end: &OnEnd,
    ) -> Option<(Arc<ClaimedRun>, ExternalRun)> {
        let (run, claim) = (job.starting_run()?, *job.state.claims.last()?);
        let pool = self.db.catalog.config.pool_index(job.pool()).expect("it was claimed for one of this node's pools");
        let (claimed, code) = ClaimedRun::of(&mut job, claim, &self.db);
        let (spec, key) = (&job.stored.spec, job.state.key);
        let (priority, timeout, class) = (spec.options().priority, spec.options().timeout, Class::of(spec));
        let has_retry = job.state.rules.would_retry(run.number, spec);
        let zone = Some(spec.zone().unwrap_or(&job.stored.zone).clone());
        job.effects.clear();
        let (this, on_end, ended) = (self.clone(), on_end.clone(), claimed.clone());
        let done = Box::new(move |report| {
            // Shutdown has given it up already if it is missing.
            if lock(&this.executing).remove(&claim).is_some() {
                on_end(job, ended, report);
            }
        });
        Some((claimed, ExternalRun { code, key, run, zone, pool, priority, class, timeout, has_retry, done }))
    }

    /// Returns how many runs were told to stop for the first time.
    pub(super) fn cancel(&self, is_chosen: impl Fn(&ClaimedRun) -> bool) -> usize {
        let chosen: Vec<JobId> = lock(&self.executing).values().filter(|e| is_chosen(&e.run)).map(|e| e.id).collect();
        self.local.update(|engine, _| chosen.into_iter().filter(|id| engine.cancel_external(*id)).count())
    }

    /// Cancels the runs that other nodes have cancelled, removed or taken over.
    pub(super) async fn follow_the_store(&self) -> store::Result<()> {
        let jobs: HashMap<Claim, i64> = lock(&self.executing).iter().map(|(claim, e)| (*claim, e.run.job)).collect();
        if !jobs.is_empty() {
            let rows = self.db.read(Selection::Ids(&jobs.values().copied().collect::<Vec<_>>())).await?;
            let read: HashMap<_, _> =
                rows.iter().filter_map(|row| Some((row.id, StoredState::read(row).ok()??))).collect();
            self.cancel(|run| jobs.contains_key(&run.claim) && !run.follow(read.get(&run.job)));
        }
        Ok(())
    }

    /// Takes out the runs that outlasted shutdown's grace.
    pub(super) fn abandon(&self) -> Vec<Arc<ClaimedRun>> {
        self.local.update(|engine, _| {
            lock(&self.executing).extract_if(|_, e| engine.has_external(e.id)).map(|(_, e)| e.run).collect()
        })
    }
}
