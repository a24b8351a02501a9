//! Claiming what is due, as far as the pools have room.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use jiff::SignedDuration;
use scheduled_core::rules::{CORRECTION, Effect, Event};
use tokio::sync::{Notify, watch};

use super::job::StoredJob;
use super::memory::Claim;
use super::rerouting::ORPHANED;
use super::store::{self, Micros, Patience, Selection};
use super::time::{duration, length};
use super::upkeep::POLL;
use super::{Node, lock};
use crate::engine::PoolIndex;

/// The most jobs in one claim.
const BATCH: usize = 1000;
/// How long a claim waits for a busy pool to free most of its slots. Each claim costs a commit, whatever its size.
const GATHER: Duration = Duration::from_millis(2);
/// How often to look for room in a pool that jobs in memory have filled, since their ends ring no bell.
const ROOM_POLL: Duration = Duration::from_millis(20);
/// tokio's timer reaches about two years ahead.
const LONGEST_SLEEP: Duration = Duration::from_hours(365 * 24);
/// What wakes later than this, a later poll finds in time.
const HORIZON: Duration = POLL.saturating_mul(3);
/// Jobs that need no room in any pool wait in this lane.
const NO_POOL: PoolIndex = 0;
/// Jobs that no node could run wait in this one. Searching it is slow, so no poll does.
const ORPHANS: PoolIndex = PoolIndex::MAX;

/// Simulated time leaps past any poll, so nodes under simulated clocks tell each other of every commit.
static SIMULATED_COMMITS: LazyLock<watch::Sender<()>> = LazyLock::new(Default::default);

/// When each lane next has something due, as far as this node knows. An entry that is too early costs an empty claim.
#[derive(Default)]
pub(super) struct Agenda {
    wakes: Mutex<HashMap<PoolIndex, Micros>>,
    is_stale: AtomicBool,
    looked_at: AtomicI64,
    bell: Notify,
    freed: Notify,
    /// Held through each round, so that shutdown can wait for the last.
    pub(super) round: tokio::sync::Mutex<()>,
}

impl Agenda {
    /// Others may have written: ask the store again.
    pub(super) fn poll(&self) {
        self.is_stale.store(true, Ordering::Release);
        self.bell.notify_one();
    }

    pub(super) fn look_at_orphans(&self) {
        self.note([(ORPHANS, Micros::MIN)]);
        self.bell.notify_one();
    }

    pub(super) fn slot_freed(&self) {
        self.freed.notify_one();
        self.bell.notify_one();
    }

    fn note(&self, wakes: impl IntoIterator<Item = (PoolIndex, Micros)>) {
        let mut known = lock(&self.wakes);
        for (lane, at) in wakes {
            known.entry(lane).and_modify(|known| *known = at.min(*known)).or_insert(at);
        }
    }
}

impl Node {
    pub(crate) fn look_again(&self) {
        self.agenda.poll();
    }

    /// Notes when the jobs that this node has just written wake.
    pub(super) fn note_wakes(&self, jobs: &[StoredJob]) {
        let lane = |pool: &str| if pool.is_empty() { Some(NO_POOL) } else { self.pool_index(pool) };
        let wake =
            |job: &StoredJob| job.row.progress.wake_at.and_then(|at| Some((lane(&job.row.progress.wake_pool)?, at)));
        self.agenda.note(jobs.iter().filter_map(wake));
        self.agenda.bell.notify_one();
        if self.is_simulated() && !jobs.is_empty() {
            SIMULATED_COMMITS.send_replace(());
        }
    }

    /// A claim passes over locked rows and trusts their holder to note them, even if it has left them as they were.
    pub(super) fn note_unlocked(&self) {
        self.agenda.poll();
        if self.is_simulated() {
            SIMULATED_COMMITS.send_replace(());
        }
    }

    pub(super) fn pool_index(&self, name: &str) -> Option<PoolIndex> {
        self.scheduler.0.config.pools.iter().zip(1..).find(|(pool, _)| pool.name == name).map(|(_, index)| index)
    }

    fn lane_name(&self, lane: PoolIndex) -> &str {
        match lane {
            NO_POOL => "",
            ORPHANS => ORPHANED,
            pool => &self.scheduler.0.config.pool(pool).name,
        }
    }

    /// Those of the lanes that are polled, in order.
    pub(super) fn lane_names(&self) -> Vec<String> {
        let lanes = (0..).take(self.scheduler.0.config.pools.len() + 1);
        lanes.map(|lane| self.lane_name(lane).to_owned()).collect()
    }

    /// Sleeps on the scheduler's own clock, and does each round in real time.
    pub(super) async fn keep_claiming(self) {
        let (mut steps, mut commits) = (self.scheduler.clock().steps(), SIMULATED_COMMITS.subscribe());
        self.agenda.poll();
        self.agenda.look_at_orphans();
        loop {
            let node = self.clone();
            let wait = self.spawn(async move {
                match node.round().await {
                    Ok(wait) => return wait,
                    Err(error) => node.back_off(error).await,
                }
                node.agenda.poll();
                Duration::ZERO
            });
            let wait = wait.await;
            if wait.is_zero() {
                continue;
            }
            tokio::select! {
                biased;
                _ = commits.changed(), if self.is_simulated() => self.agenda.is_stale.store(true, Ordering::Release),
                () = self.agenda.bell.notified() => {}
                _ = steps.changed() => {}
                () = tokio::time::sleep(wait) => {}
            }
        }
    }

    /// Claims once in each lane that is due. Returns how long nothing more can be claimed.
    async fn round(&self) -> store::Result<Duration> {
        let _round = self.agenda.round.lock().await;
        if self.is_simulated() && self.agenda.is_stale.load(Ordering::Acquire) {
            self.stop_cancelled_runs().await?;
        }
        let is_firing = self.scheduler.read_engine(|engine| engine.check_running().is_ok() && !engine.is_in_standby());
        if !is_firing || self.endings.is_backed_up() || self.lease.holder().is_none() {
            return Ok(LONGEST_SLEEP);
        }
        self.notice_correction().await?;
        if self.agenda.is_stale.swap(false, Ordering::AcqRel) {
            self.read_wakes(Micros::MIN).await?;
        }
        let now = self.now();
        let due: Vec<PoolIndex> =
            lock(&self.agenda.wakes).iter().filter(|(_, at)| **at <= now).map(|(lane, _)| *lane).collect();
        let (mut full, mut has_drained_a_lane) = (Vec::new(), false);
        for lane in due {
            let room = self.gather_room(lane).await;
            if room == 0 {
                full.push(lane);
                continue;
            }
            lock(&self.agenda.wakes).remove(&lane);
            if self.claim(lane, room).await? == room {
                self.agenda.note([(lane, now)]);
            } else {
                has_drained_a_lane = true;
            }
        }
        if has_drained_a_lane {
            // What is still due by then is locked, and the node that holds it sees to it.
            self.read_wakes(now + 1).await?;
        }
        let next = lock(&self.agenda.wakes).iter().filter(|(lane, _)| !full.contains(lane)).map(|(_, at)| *at).min();
        let is_shared = full.iter().any(|lane| self.runs.count_in(*lane) < self.scheduler.0.config.pool(*lane).size);
        let longest = if is_shared { ROOM_POLL } else { LONGEST_SLEEP };
        Ok(next.map_or(longest, |next| duration(next.saturating_sub(self.now())).min(longest)))
    }

    /// Once the clock has been set back by hours, every row's wake lies too far ahead to come up by itself.
    async fn notice_correction(&self) -> store::Result<()> {
        let now = self.now();
        if SignedDuration::from_micros(now - self.agenda.looked_at.load(Ordering::Relaxed)) < CORRECTION {
            self.wake_all().await?;
        }
        self.agenda.looked_at.store(now, Ordering::Relaxed);
        Ok(())
    }

    async fn read_wakes(&self, from: Micros) -> store::Result<()> {
        let names = self.lane_names();
        // A search with no end would step over every job that this node lacks the code for. Simulated time has no polls.
        let end = if self.is_simulated() { Micros::MAX } else { self.now().saturating_add(length(HORIZON)) };
        let wakes = self.bounded(self.store.next_wakes(&names, &self.handlers, from..end)).await?;
        self.agenda.note((0..).zip(wakes).filter_map(|(lane, at)| Some((lane, at?))));
        Ok(())
    }

    async fn gather_room(&self, lane: PoolIndex) -> usize {
        if matches!(lane, NO_POOL | ORPHANS) {
            return BATCH;
        }
        let size = self.scheduler.0.config.pool(lane).size;
        let room = || match self.scheduler.with_engine(|engine, now| engine.load(lane, now)) {
            // One may queue with the jobs in memory, or they could keep the pool to themselves for ever.
            (running, waiting @ 1..) if running + waiting >= size => usize::from(self.runs.count_in(lane) == 0),
            (running, waiting) => size.saturating_sub(running + waiting).min(BATCH),
        };
        if !self.is_simulated() {
            let gathered = async {
                while room() < (size - size / 4).min(BATCH) {
                    self.agenda.freed.notified().await;
                }
            };
            _ = tokio::time::timeout(GATHER, gathered).await;
        }
        room()
    }

    /// Returns how many rows were due.
    async fn claim(&self, lane: PoolIndex, limit: usize) -> store::Result<usize> {
        let mut jobs = Vec::new();
        let committed = self.bounded(async {
            let mut transaction = self.store.begin(Patience::of(self.settings.lease)).await?;
            let (pool, handlers) = (self.lane_name(lane), &self.handlers);
            jobs = self.load_all(transaction.lock(Selection::Due { pool, handlers, by: self.now(), limit }).await?);
            let node = self.lease.holder().ok_or("the lease has lapsed")?;
            for job in &mut jobs {
                match (&job.row.name, &job.row.progress.problem) {
                    (_, None) => self.take_due(job, lane != ORPHANS && job.pool() == pool, node),
                    (name, Some(problem)) => self.scheduler.log_rationed(name, format_args!("cannot run: {problem}")),
                }
            }
            self.write_back(&mut *transaction, &mut jobs).await?;
            self.hint_of_cancellations(&mut *transaction, &jobs).await?;
            transaction.commit().await
        });
        if let Err(error) = committed.await {
            // The commit may have gone through, and nobody else would take these runs from a live node.
            self.give_back(&jobs);
            return Err(error);
        }
        let count = jobs.len();
        self.carry_out(jobs);
        Ok(count)
    }

    fn take_due(&self, job: &mut StoredJob, room: bool, node: i64) {
        self.obey_waiting_commands(job);
        if job.changed.is_removed {
            return;
        }
        if job.memory.rules.is_asking() {
            job.effects.retain(|effect| !matches!(effect, Effect::Ask(_)));
            job.step(Event::AskAgain, self);
        }
        if !job.waits_for_its_attempt(self) {
            job.step(Event::Due { room }, self);
        }
        if let Some(run) = job.starting_run() {
            job.memory.claims.push(Claim { run: run.number, node, token: self.runs.next_token(), at: job.now });
        }
    }
}
