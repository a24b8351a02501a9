//! Writing how attempts ended, in batches, for as long as it takes.

mod job_transaction;

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Notify;

use super::client::PendingCommands;
use super::db::{Db, RETRY, write_back};
use super::effects::Effects;
use super::in_flight::{ClaimedRun, InFlight};
use super::record::{Claim, Ending, StoredJob, Verdict};
use super::time::duration;
use crate::executor::Report;
use crate::log::must_see;
use crate::mutex::lock;
use crate::store::threads::ClockHold;
use crate::store::{self, ErrorClass, Selection, Session, StoreError};
use crate::{JobContext, RunResult};

/// The most endings in one transaction.
const BATCH: usize = 1000;
/// With this many endings unwritten, the node claims no more: a crash would run them all again.
pub(super) const BACKLOG: usize = 2000;
/// How long a batch that is written unread waits for a lock, before it is written again around the locked rows.
const UNREAD_LOCK_WAIT: Duration = Duration::from_millis(100);
/// The least wait before an ending whose row was locked is tried again. It grows with the ending's age.
const LOCKED_RETRY: Duration = Duration::from_millis(5);
/// The wait before an ending that the database refuses in any form is tried again.
const REFUSED_RETRY: Duration = Duration::from_secs(5);
/// After this many failures in a row, a batch is halved whatever the error is.
const LASTING_FAILURES: u32 = 4;

pub(super) struct Completer {
    db: Arc<Db>,
    in_flight: Arc<InFlight>,
    effects: Arc<Effects>,
    pending: Arc<PendingCommands>,
    queue: Mutex<VecDeque<Completion>>,
    queued: Notify,
}

/// An ending on its way to the store.
struct Completion {
    ending: Ending,
    /// The job as the claim wrote it, which saves reading a row that has not changed since.
    claimed: Option<Box<StoredJob>>,
    /// A success that listeners have yet to hear of, and how long it took.
    unannounced: Option<(JobContext, Duration)>,
    /// With either of these, a success stands even if the claim is gone.
    has_removed_itself: bool,
    may_have_committed: bool,
    failed_writes: u32,
    /// Simulated time waits until the ending is written.
    hold: Option<ClockHold>,
}

/// What one transaction did with its endings.
#[derive(Default)]
pub(super) struct Ended {
    pub(super) jobs: Vec<StoredJob>,
    applied: HashSet<Claim>,
    /// The ids of the jobs that were passed over because others have locked them.
    pub(super) locked: HashSet<i64>,
}

impl Completer {
    pub(super) fn new(
        db: Arc<Db>,
        in_flight: Arc<InFlight>,
        effects: Arc<Effects>,
        pending: Arc<PendingCommands>,
    ) -> Self {
        Self { db, in_flight, effects, pending, queue: Mutex::default(), queued: Notify::new() }
    }

    pub(super) fn is_backed_up(&self) -> bool {
        lock(&self.queue).len() >= BACKLOG
    }

    /// Takes an attempt that has left the executor. `report` is `None` if it never started.
    pub(super) fn run_ended(self: &Arc<Self>, job: Box<StoredJob>, run: &ClaimedRun, mut report: Option<Report>) {
        let unannounced =
            report.as_mut().and_then(|report| Some((report.unannounced.take()?, report.record.duration())));
        let mut completion = self.completion(run.job, run.claim, report.map_or(Verdict::Unstarted, Verdict::Reported));
        completion.ending.commands = run.take_deferred();
        let has_removed_itself = run.has_removed_itself();
        self.end_transaction(Completion { claimed: Some(job), unannounced, has_removed_itself, ..completion }, run);
    }

    /// Ends a claim whose attempt will not report.
    pub(super) fn release(&self, job: i64, claim: Claim, verdict: Verdict) {
        self.push(self.completion(job, claim, verdict));
    }

    fn completion(&self, job: i64, claim: Claim, verdict: Verdict) -> Completion {
        let ending = Ending::new(job, claim, verdict, self.db.now());
        let (claimed, unannounced, has_removed_itself, may_have_committed, failed_writes) = Default::default();
        Completion {
            ending,
            claimed,
            unannounced,
            has_removed_itself,
            may_have_committed,
            failed_writes,
            hold: self.db.hold_clock(),
        }
    }

    fn push(&self, completion: Completion) {
        lock(&self.queue).push_back(completion);
        self.queued.notify_one();
    }

    pub(super) fn clear(&self) {
        let dropped = std::mem::take(&mut *lock(&self.queue));
        drop(dropped);
    }

    pub(super) async fn keep_completing(self: Arc<Self>) {
        // Dropping it, as when the node leaves, drops the endings that wait to be tried again.
        let mut delayed = tokio::task::JoinSet::new();
        loop {
            let mut batches = vec![{
                let mut queue = lock(&self.queue);
                let count = queue.len().min(BATCH);
                queue.drain(..count).collect::<Vec<_>>()
            }];
            if batches[0].is_empty() {
                self.queued.notified().await;
                continue;
            }
            while let Some(batch) = batches.pop() {
                if let Some((later, wait)) = self.write_batch(batch, &mut batches).await {
                    let this = self.clone();
                    delayed.spawn(async move {
                        tokio::time::sleep(wait).await;
                        lock(&this.queue).extend(later);
                        this.queued.notify_one();
                    });
                }
            }
            while delayed.try_join_next().is_some() {}
        }
    }

    /// What must be tried again at once goes into `again`. Returns what must be tried later, and when.
    async fn write_batch(
        &self,
        mut batch: Vec<Completion>,
        again: &mut Vec<Vec<Completion>>,
    ) -> Option<(Vec<Completion>, Duration)> {
        let is_unread = batch.iter().any(|completion| completion.claimed.is_some());
        let error = match self.db.bounded(self.commit(&mut batch)).await {
            Ok(ended) => {
                let locked: Vec<_> = batch.extract_if(.., |done| ended.locked.contains(&done.ending.job)).collect();
                self.finish(batch, ended);
                let age = duration(self.db.now() - locked.iter().map(|later| later.ending.at).max()?);
                return Some((locked, age.clamp(LOCKED_RETRY, RETRY)));
            }
            Err(error) => error,
        };
        let is_refused = self.db.store.classify(&error) == ErrorClass::Refused;
        batch[0].failed_writes += 1;
        // While the lease is renewed the database is up, so an error that lasts is likely to come from one ending.
        let is_lasting = batch[0].failed_writes >= LASTING_FAILURES && self.db.lease.holder().is_some();
        if is_refused && batch.len() == 1 {
            return self.refused(batch, &error, again).await;
        }
        if is_lasting && batch.len() == 1 {
            self.db.log_error(&error);
            return Some((batch, RETRY));
        }
        // Halving finds that ending, and fits a batch to a slow link.
        if batch.len() > 1 && (is_refused || is_lasting || error.is::<super::db::NoAnswer>()) {
            again.push(batch.split_off(batch.len() / 2));
        } else if !is_unread {
            self.db.back_off(error).await;
        }
        again.push(batch);
        None
    }

    /// Tries the ending again with less to write. If that is refused too, the run stays claimed, so that it does not repeat.
    async fn refused(
        &self,
        mut batch: Vec<Completion>,
        error: &StoreError,
        again: &mut Vec<Vec<Completion>>,
    ) -> Option<(Vec<Completion>, Duration)> {
        let (ending, why) =
            (&mut batch[0].ending, format!("the database refused to record the end of its run: {error:.300}"));
        if ending.refusal.replace(why.clone()).is_none() {
            must_see!(WARN, "the job with the id {}: {why}", ending.job);
            again.push(batch);
            return None;
        }
        let marked = self
            .effects
            .change_jobs(Selection::Unlocked(&[ending.job]), |job| job.state.refusal = Some(why.clone()))
            .await;
        _ = marked.map_err(|error| self.db.log_error(&error.into()));
        (batch[0].ending.refusal, batch[0].hold) = (None, None);
        Some((batch, REFUSED_RETRY))
    }

    async fn commit(&self, batch: &mut [Completion]) -> store::Result<Ended> {
        let (mut jobs, mut unread) = (Vec::with_capacity(batch.len()), HashMap::with_capacity(batch.len()));
        for Completion { ending, claimed, .. } in batch.iter_mut() {
            // A command may redefine the row, and doing so from an old copy could undo an operator's edit.
            if let Some(mut job) =
                claimed.take().filter(|job| ending.commands.is_empty() && self.pending.of(job.state.key).is_empty())
                && *unread.entry(ending.job).or_insert(ending.claim) == ending.claim
            {
                job.end(ending, &[], self.db.now());
                jobs.push(*job);
            }
        }
        let changes: Vec<_> = jobs.iter_mut().map(StoredJob::change).collect();
        let mut timeouts = self.db.timeouts();
        if !changes.is_empty() {
            timeouts.lock_wait = UNREAD_LOCK_WAIT;
        }
        let mut transaction = self.db.store.begin(timeouts).await?;
        let written = transaction.write(&changes).await?;
        let mut ended = Ended::default();
        if written.len() < batch.len() {
            let written: HashSet<i64> = written.into_iter().collect();
            jobs.retain(|job| written.contains(&job.row.id));
            unread.retain(|job, _| written.contains(job));
            let endings = batch.iter().map(|completion| &completion.ending);
            let rest: Vec<_> = endings.filter(|ending| unread.get(&ending.job) != Some(&ending.claim)).collect();
            ended = end_claims(&self.db, &mut *transaction, &rest, &self.pending).await?;
        }
        for completion in batch {
            completion.may_have_committed |= matches!(completion.ending.verdict, Verdict::Reported(_));
        }
        transaction.commit().await?;
        ended.jobs.extend(jobs);
        ended.applied.extend(unread.into_values());
        Ok(ended)
    }

    /// Follows the commit of these endings.
    fn finish(&self, batch: Vec<Completion>, mut ended: Ended) {
        let claims: Vec<Claim> = batch.iter().map(|completion| completion.ending.claim).collect();
        let (mut holds, mut ends) = (Vec::new(), Vec::new());
        for Completion { ending, unannounced, has_removed_itself, may_have_committed, hold, .. } in batch {
            holds.extend(hold);
            let Some((run, took)) = unannounced else { continue };
            let result = match (&ending.verdict, ended.applied.contains(&ending.claim)) {
                (Verdict::Reported(report), true) => report.record.result,
                (_, true) => RunResult::CutOff,
                (Verdict::Reported(report), false) if has_removed_itself || may_have_committed => report.record.result,
                (Verdict::Interrupted(_), false) if may_have_committed => RunResult::Succeeded,
                (_, false) => RunResult::Cancelled,
            };
            ends.push((run, result, took));
        }
        if !ends.is_empty() {
            self.effects.announce_ends(ends);
        }
        // Before the poller is woken, since it counts the suspects that are open.
        self.in_flight.close(claims.iter());
        self.effects.apply(&mut ended.jobs);
    }
}

/// Reads the jobs afresh, and ends the attempts whose claims still stand.
pub(super) async fn end_claims(
    db: &Db,
    session: &mut dyn Session,
    endings: &[&Ending],
    pending: &PendingCommands,
) -> store::Result<Ended> {
    let ids: HashSet<i64> = endings.iter().map(|ending| ending.job).collect();
    let rows = session.lock(Selection::Unlocked(&ids.iter().copied().collect::<Vec<_>>())).await?;
    let mut found: HashMap<i64, StoredJob> = db.load(rows).into_iter().map(|job| (job.row.id, job)).collect();
    let missing: Vec<i64> = ids.into_iter().filter(|id| !found.contains_key(id)).collect();
    // A row that was passed over can still be read, unlike one that was removed.
    let locked = if missing.is_empty() { Vec::new() } else { session.read(Selection::Ids(&missing)).await? };
    let is_applied = |ending: &&&Ending| {
        found.get_mut(&ending.job).is_some_and(|job| job.end(ending, &pending.of(job.state.key), db.now()))
    };
    let (changed, applied): (HashSet<i64>, _) =
        endings.iter().filter(is_applied).map(|ending| (ending.job, ending.claim)).unzip();
    let mut jobs: Vec<_> = found.into_values().filter(|job| changed.contains(&job.row.id)).collect();
    write_back(session, &mut jobs).await?;
    Ok(Ended { jobs, applied, locked: locked.iter().map(|row| row.id).collect() })
}
