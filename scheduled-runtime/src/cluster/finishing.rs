//! Writing how attempts ended, in batches, for as long as it takes.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::sync::Notify;

use super::ending::Ending;
use super::job::StoredJob;
use super::store::{self, Selection, Session, Timeouts};
use super::time::duration;
use super::{Node, RETRY, lock};

/// The most endings in one transaction.
const BATCH: usize = 1000;
/// With this many endings unwritten, the node claims no more: a crash would run them all again.
pub(super) const BACKLOG: usize = 2000;
/// How long a batch that is written unread waits for a lock, before it is written again around the locked rows.
const UNREAD_LOCK_WAIT: Duration = Duration::from_millis(100);
/// The least wait before an ending whose row was locked is tried again. It grows with the ending's age.
const LOCKED_RETRY: Duration = Duration::from_millis(5);

/// Each ending comes with its job as the claim wrote it, which saves reading a row that has not changed since. It is
/// boxed because it is large, and moves several times on its way.
type Queued = (Ending, Option<Box<StoredJob>>);
/// The jobs that were written, and the ids of those that were passed over because others have locked them.
type Written = (Vec<StoredJob>, HashSet<i64>);

#[derive(Default)]
pub(super) struct Endings {
    queue: Mutex<VecDeque<Queued>>,
    bell: Notify,
    /// Claims whose endings have not been written.
    open: AtomicUsize,
}

impl Endings {
    pub(super) fn expect(&self, claims: usize) {
        self.open.fetch_add(claims, Ordering::AcqRel);
    }

    pub(super) fn close(&self, claims: usize) {
        self.open.fetch_sub(claims, Ordering::AcqRel);
    }

    pub(super) fn push(&self, ending: Ending, job: Option<Box<StoredJob>>) {
        lock(&self.queue).push_back((ending, job));
        self.bell.notify_one();
    }

    pub(super) fn is_backed_up(&self) -> bool {
        lock(&self.queue).len() >= BACKLOG
    }

    pub(super) fn clear(&self) {
        lock(&self.queue).clear();
    }
}

impl Node {
    async fn push_later(self, endings: Vec<Ending>, wait: Duration) {
        let push = async {
            tokio::time::sleep(wait).await;
            for ending in endings {
                self.endings.push(ending, None);
            }
        };
        self.clone().until_left(push).await;
    }

    pub(super) async fn keep_finishing(self) {
        loop {
            let batch: Vec<Queued> = {
                let mut queue = lock(&self.endings.queue);
                let count = queue.len().min(BATCH);
                queue.drain(..count).collect()
            };
            if batch.is_empty() {
                self.endings.bell.notified().await;
                continue;
            }
            let (endings, mut claimed): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
            let (jobs, locked) = loop {
                let is_unread = claimed.iter().any(Option::is_some);
                match self.bounded(self.commit_endings(&endings, std::mem::take(&mut claimed))).await {
                    Ok(written) => break written,
                    Err(_) if is_unread => {}
                    Err(error) => self.back_off(error).await,
                }
            };
            self.carry_out(jobs);
            let (waiting, written): (Vec<_>, Vec<_>) =
                endings.into_iter().partition(|ending| locked.contains(&ending.job));
            self.endings.close(written.len());
            if let Some(latest) = waiting.iter().map(|ending| ending.at).max() {
                let wait = duration(self.now() - latest).clamp(LOCKED_RETRY, RETRY);
                tokio::spawn(self.clone().push_later(waiting, wait));
            }
        }
    }

    /// Waits until every claim of this node has its ending written, and every command told has committed.
    /// The executor has stopped.
    pub(super) async fn finish_all(&self) {
        drop(self.agenda.behind.lock().await);
        self.abandon_runs();
        while self.endings.open.load(Ordering::Acquire) > 0 || !self.telling.is_empty() {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    }

    async fn commit_endings(&self, endings: &[Ending], claimed: Vec<Option<Box<StoredJob>>>) -> store::Result<Written> {
        let (mut jobs, mut tried) = (Vec::with_capacity(endings.len()), HashMap::with_capacity(endings.len()));
        for (ending, mut job) in endings.iter().zip(claimed).filter_map(|(ending, job)| Some((ending, job?))) {
            // Redefining a row that was read long ago could undo an operator's edit.
            let has_told = ending.ticket.as_ref().is_some_and(|ticket| !lock(&ticket.told).is_empty());
            if !has_told && *tried.entry(ending.job).or_insert(ending.claim) == ending.claim {
                job.end(ending, self);
                jobs.push(*job);
            }
        }
        let changes: Vec<_> = jobs.iter_mut().map(|job| job.change(self)).collect();

        let mut timeouts = Timeouts::of(self.settings.lease);
        if !changes.is_empty() {
            timeouts.lock_wait = UNREAD_LOCK_WAIT;
        }
        let mut transaction = self.store.begin(timeouts).await?;
        let mut locked = HashSet::new();
        let written = transaction.write(&changes).await?;
        if written.len() < endings.len() {
            let written: HashSet<i64> = written.into_iter().collect();
            jobs.retain(|job| written.contains(&job.row.id));
            let is_written = |ending: &&Ending| written.contains(&ending.job) && tried[&ending.job] == ending.claim;
            let rest: Vec<&Ending> = endings.iter().filter(|ending| !is_written(ending)).collect();
            let reread;
            (reread, locked) = self.write_endings(&mut *transaction, &rest).await?;
            jobs.extend(reread);
        }
        transaction.commit().await?;
        Ok((jobs, locked))
    }

    /// Reads the jobs afresh, and ends the attempts whose claims still stand.
    pub(super) async fn write_endings(&self, session: &mut dyn Session, endings: &[&Ending]) -> store::Result<Written> {
        let mut by_job: HashMap<i64, Vec<&Ending>> = HashMap::new();
        for ending in endings {
            by_job.entry(ending.job).or_default().push(ending);
        }
        let ids: Vec<i64> = by_job.keys().copied().collect();
        let mut jobs = self.load_all(session.lock(Selection::Unlocked(&ids)).await?);
        let found: HashSet<i64> = jobs.iter().map(|job| job.row.id).collect();
        let missing: Vec<i64> = ids.into_iter().filter(|id| !found.contains(id)).collect();
        // A row that was passed over can still be read, unlike one that was removed.
        let locked = if missing.is_empty() { Vec::new() } else { self.store.read(Selection::Ids(&missing)).await? };
        jobs.retain_mut(|job| by_job[&job.row.id].iter().filter(|ending| job.end(ending, self)).count() > 0);
        self.write_back(session, &mut jobs).await?;
        Ok((jobs, locked.iter().map(|row| row.id).collect()))
    }
}
