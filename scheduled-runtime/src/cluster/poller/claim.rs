//! One claim: lock the due rows, step each job, write which runs this node holds, commit, and start them.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use scheduled_core::rules::{Effect, Event};

use super::BATCH;
use crate::cluster::client::PendingCommands;
use crate::cluster::completer::Completer;
use crate::cluster::db::{Db, write_back};
use crate::cluster::effects::Effects;
use crate::cluster::in_flight::{InFlight, OnEnd};
use crate::cluster::membership::Peers;
use crate::cluster::record::{Claim, StoredJob, Verdict};
use crate::cluster::wakeups::Wakeups;
use crate::mutex::lock;
use crate::store::{self, Due, JobRow, Micros, Queue, Selection, Session, Take};

/// How many bytes one claim may read: the least, the first and the most. It follows the speed of the link.
const BUDGETS: [usize; 3] = [16 << 10, 1 << 20, 16 << 20];
/// What a row is taken to weigh, with a small payload.
const ROW_BYTES: usize = 1 << 10;
/// A claim that takes longer than this halves the budget, and one that takes a quarter of it doubles it.
const SLOW_CLAIM: Duration = Duration::from_secs(1);
/// A claim of several jobs first checks which nodes there are, unless one has done so within this time.
const PEERS_FRESH: Duration = Duration::from_millis(250);

pub(crate) struct Claimer {
    pub(super) db: Arc<Db>,
    pub(super) in_flight: Arc<InFlight>,
    pub(super) completer: Arc<Completer>,
    pub(super) peers: Arc<Peers>,
    effects: Arc<Effects>,
    pending: Arc<PendingCommands>,
    on_end: OnEnd,
    budget: AtomicUsize,
    peers_read_at: Mutex<Option<Instant>>,
}

#[derive(Default)]
pub(super) struct Claimed {
    /// The queues that may have more due, each with the time to go on from.
    pub(super) unfinished: HashMap<Queue, Micros>,
}

impl Claimed {
    pub(super) fn and(mut self, other: Self) -> Self {
        for (queue, at) in other.unfinished {
            self.go_on_from(&queue, at);
        }
        self
    }

    fn come_back_for(&mut self, rows: &[JobRow]) {
        for row in rows {
            self.go_on_from(&row.progress.queue, row.progress.wake_at.unwrap_or_default());
        }
    }

    fn go_on_from(&mut self, queue: &Queue, at: Micros) {
        self.unfinished.entry(queue.clone()).and_modify(|known| *known = at.min(*known)).or_insert(at);
    }
}

impl Claimer {
    pub(crate) fn new(
        (db, in_flight, effects): (Arc<Db>, Arc<InFlight>, Arc<Effects>),
        completer: Arc<Completer>,
        peers: Arc<Peers>,
        pending: Arc<PendingCommands>,
        wakeups: Arc<Wakeups>,
    ) -> Self {
        let ends = completer.clone();
        let on_end: OnEnd = Arc::new(move |job, run, report| {
            ends.run_ended(job, &run, report);
            wakeups.free_slot();
        });
        let (budget, peers_read_at) = (AtomicUsize::new(BUDGETS[1]), Mutex::default());
        Self { db, in_flight, completer, peers, effects, pending, on_end, budget, peers_read_at }
    }

    pub(super) fn most_rows(&self) -> usize {
        (self.budget.load(Ordering::Relaxed) / ROW_BYTES).min(BATCH)
    }

    pub(super) async fn claim(&self, takes: &[Take]) -> store::Result<Claimed> {
        let (mut jobs, began, budget) = (Vec::new(), Instant::now(), self.budget.load(Ordering::Relaxed));
        let committed = self.db.bounded(self.commit(takes, budget, &mut jobs)).await;
        let budget = match began.elapsed() {
            took if took > SLOW_CLAIM => budget / if committed.is_ok() { 2 } else { 8 },
            took if took < SLOW_CLAIM / 4 && committed.as_ref().is_ok_and(|claimed| !claimed.unfinished.is_empty()) => {
                budget * 2
            }
            _ => budget,
        };
        self.budget.store(budget.clamp(BUDGETS[0], BUDGETS[2]), Ordering::Relaxed);
        if committed.is_ok() {
            self.effects.apply(&mut jobs);
            self.in_flight.start(jobs, &self.on_end);
        } else {
            // The commit may have gone through, and nobody else would take these runs from a live node.
            for job in jobs.iter().filter(|job| job.starting_run().is_some()) {
                job.state
                    .claims
                    .last()
                    .inspect(|claim| self.completer.release(job.row.id, **claim, Verdict::Unstarted));
            }
        }
        committed
    }

    async fn commit(&self, takes: &[Take], budget: usize, jobs: &mut Vec<StoredJob>) -> store::Result<Claimed> {
        let mut transaction = self.db.store.begin(self.db.timeouts()).await?;
        let due = Due { takes, by: self.db.now(), declared: Some(&self.db.catalog.declared_names) };
        let mut rows = transaction.lock(Selection::Due(due)).await?;
        let mut claimed = full_queues(takes, &rows);
        // The plan may have given this node the share of one that it had not heard of.
        let is_outdated = rows.len() > 1 && self.must_read_peers() && self.peers.update(transaction.nodes().await?);
        if rows.is_empty() || is_outdated {
            claimed.come_back_for(&rows);
            transaction.rollback().await?;
            if is_outdated {
                self.effects.rows_unlocked();
            }
            return Ok(claimed);
        }
        let passed_over = self.read_payloads(&mut *transaction, &mut rows, budget).await?;
        claimed.come_back_for(&passed_over);

        let node = self.db.lease.holder().ok_or("the lease has lapsed")?;
        *jobs = self.db.load(rows);
        for job in &mut *jobs {
            self.take_due(job, node);
        }
        self.in_flight.open(jobs.iter());
        write_back(&mut *transaction, jobs).await?;
        if jobs.iter().any(StoredJob::cancels_a_run) {
            transaction.notify().await?;
        }
        transaction.commit().await.map(|()| claimed)
    }

    fn must_read_peers(&self) -> bool {
        let mut read_at = lock(&self.peers_read_at);
        let is_stale = self.db.simulated.is_some() || read_at.is_none_or(|at| at.elapsed() > PEERS_FRESH);
        *read_at = if is_stale { Some(Instant::now()) } else { *read_at };
        is_stale
    }

    /// Reads the large payloads that fit the budget, and at least one. Takes out and returns the rows that do not fit.
    async fn read_payloads(
        &self,
        session: &mut dyn Session,
        rows: &mut Vec<JobRow>,
        budget: usize,
    ) -> store::Result<Vec<JobRow>> {
        let (mut large, mut bytes) = (Vec::new(), 0);
        let passed_over = rows.extract_if(.., |row| {
            // A row that is only being put into its queue needs no payload.
            if row.bytes_left_out == 0 || row.progress.queue.pool.is_empty() || row.progress.queue.name.is_empty() {
                return false;
            }
            let fits = bytes < budget;
            bytes += row.bytes_left_out;
            large.extend(fits.then_some(row.id));
            !fits
        });
        let passed_over = passed_over.collect();
        if !large.is_empty() {
            let mut whole: HashMap<_, _> =
                session.lock(Selection::Payloads(&large)).await?.into_iter().map(|row| (row.id, row)).collect();
            *rows = std::mem::take(rows).into_iter().map(|row| whole.remove(&row.id).unwrap_or(row)).collect();
        }
        Ok(passed_over)
    }

    fn take_due(&self, job: &mut StoredJob, node: i64) {
        if let Some(problem) = &job.problem {
            return self.effects.log_problem(&job.row.name, problem);
        }
        // A claim may reach a job's row before a command that was given earlier.
        job.apply_own(&self.pending.of(job.state.key), true);
        if job.changed.is_removed {
            return;
        }
        if job.state.rules.is_asking() {
            job.effects.retain(|effect| !matches!(effect, Effect::Ask(_)));
            job.step(Event::AskAgain);
        }
        if !job.waits_for_its_attempt() {
            let queue = &job.row.progress.queue;
            // The room was planned for the queue that the row was in.
            let room = queue.pool == job.pool() && queue.name == job.queue_name();
            job.step(Event::Due { room: room && self.db.catalog.has_code_for(&job.row) });
        }
        if let Some(run) = job.starting_run() {
            job.state.claims.push(Claim { run: run.number, node, token: self.in_flight.next_token(), at: job.now });
        }
    }
}

/// The queues that gave as many rows as were asked for.
fn full_queues(takes: &[Take], rows: &[JobRow]) -> Claimed {
    let mut found: HashMap<&Queue, (usize, Micros)> = HashMap::new();
    for row in rows {
        let (count, latest) = found.entry(&row.progress.queue).or_insert((0, Micros::MIN));
        (*count, *latest) = (*count + 1, row.progress.wake_at.unwrap_or_default().max(*latest));
    }
    let if_full =
        |take: &Take| Some((take.queue.clone(), found.get(&take.queue).filter(|(count, _)| *count == take.limit)?.1));
    Claimed { unfinished: takes.iter().filter_map(if_full).collect() }
}
