//! Claiming what is due, as far as the pools have room.

use std::sync::atomic::Ordering;
use std::time::Duration;

use jiff::SignedDuration;
use scheduled_core::rules::{CORRECTION, Effect, Event};

use super::agenda::{NO_POOL, ORPHANS, SIMULATED_COMMITS};
use super::finishing::BACKLOG;
use super::job::StoredJob;
use super::memory::Claim;
use super::store::{self, Micros, Selection, Timeouts};
use super::time::duration;
use super::{Node, lock};
use crate::config::PoolIndex;

/// The most jobs in one claim.
const BATCH: usize = 1000;
/// A smaller claim is not worth a commit of its own.
const LEAST_SHARE: usize = 64;
/// How long a claim waits for a busy pool to free most of its slots. Each claim costs a commit, whatever its size.
const GATHER: Duration = Duration::from_millis(2);
/// How often to look for room in a pool that jobs in memory have filled, since their ends ring no bell.
const ROOM_POLL: Duration = Duration::from_millis(20);
/// tokio's timer reaches about two years ahead.
const LONGEST_SLEEP: Duration = Duration::from_hours(365 * 24);

impl Node {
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
        let mut behind = self.agenda.behind.lock().await;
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
            let is_behind = behind.contains(&lane);
            let most = if is_behind { BACKLOG.min(BATCH * self.store.claims_at_once()) } else { BATCH };
            let room = self.gather_room(lane, most).await;
            if room == 0 {
                full.push(lane);
                continue;
            }
            let earliest = lock(&self.agenda.wakes).remove(&lane);
            behind.remove(&lane);
            let reached = match earliest.filter(|_| is_behind) {
                Some(from) => self.catch_up(lane, from, room).await?,
                None => self.claim(lane, Micros::MIN, room).await?,
            };
            if let Some(reached) = reached {
                behind.insert(lane);
                self.agenda.note([(lane, reached)]);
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

    async fn gather_room(&self, lane: PoolIndex, most: usize) -> usize {
        if matches!(lane, NO_POOL | ORPHANS) {
            return BATCH;
        }
        let size = self.scheduler.0.config.pool(lane).size;
        let room = || match self.scheduler.with_engine(|engine, now| engine.load(lane, now)) {
            // One may queue with the jobs in memory, or they could keep the pool to themselves for ever.
            (running, waiting @ 1..) if running + waiting >= size => usize::from(self.runs.count_in(lane) == 0),
            (running, waiting) => size.saturating_sub(running + waiting).min(most),
        };
        if !self.is_simulated() {
            let gathered = async {
                while room() < (size - size / 4).min(most) {
                    self.agenda.freed.notified().await;
                }
            };
            _ = tokio::time::timeout(GATHER, gathered).await;
        }
        room()
    }

    /// Goes on `from` where the last claim ended, since the index keeps the rows before that until it is vacuumed.
    ///
    /// A claim keeps the database and this node busy by turns, so several go side by side.
    async fn catch_up(&self, lane: PoolIndex, from: Micros, room: usize) -> store::Result<Option<Micros>> {
        let shares = (room / LEAST_SHARE).clamp(1, self.store.claims_at_once());
        let claim = |share: usize| {
            let node = self.clone();
            self.spawn(async move { node.claim(lane, from, (room + share) / shares).await })
        };
        let mut answers = Vec::new();
        for claim in (0..shares).map(claim).collect::<Vec<_>>() {
            answers.push(claim.await);
        }
        answers.into_iter().try_fold(Some(Micros::MAX), |reached, answer| Ok(reached.min(answer?)))
    }

    /// If it was full, returns when its last row was due.
    async fn claim(&self, lane: PoolIndex, from: Micros, limit: usize) -> store::Result<Option<Micros>> {
        let (mut jobs, mut reached) = (Vec::new(), None);
        let committed = self.bounded(async {
            let mut transaction = self.store.begin(Timeouts::of(self.settings.lease)).await?;
            let (pool, handlers) = (self.lane_name(lane), &self.handlers);
            let rows = transaction.lock(Selection::Due { pool, handlers, from, by: self.now(), limit }).await?;
            reached = rows.get(limit - 1).map(|last| last.progress.wake_at.unwrap_or(from));
            jobs = self.load_all(rows);
            let node = self.lease.holder().ok_or("the lease has lapsed")?;
            for job in &mut jobs {
                match (&job.row.name, &job.row.progress.problem) {
                    (_, None) => self.take_due(job, lane != ORPHANS && job.pool() == pool, node),
                    (name, Some(problem)) => {
                        self.scheduler.0.executor.reporter.warn_limited(name, format_args!("cannot run: {problem}"));
                    }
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
        self.carry_out(jobs);
        Ok(reached)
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
