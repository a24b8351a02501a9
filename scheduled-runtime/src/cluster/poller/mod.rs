//! Claiming what is due, as far as the pools have room.

mod claim;
mod listener;
mod plan;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use claim::Claimed;
pub(super) use claim::Claimer;
pub(super) use listener::Listener;
use plan::Planner;

use super::Local;
use super::completer::BACKLOG;
use super::db::Db;
use super::janitor::ClockCheck;
use super::time::{duration, length};
use super::wakeups::{SIMULATED_COMMITS, Wakeups};
use crate::mutex::lock;
use crate::store::{self, Due, Micros, Queue, Take};

/// The most jobs in one claim.
const BATCH: usize = 1000;
/// A smaller claim is not worth a commit of its own.
const LEAST_CLAIM: usize = 64;
/// While it works through a backlog, how often the poller looks for more urgent jobs that other nodes have added.
const BUSY_POLL: Duration = Duration::from_millis(250);
/// A job that wakes more than this many polls from now is left for a later poll to find.
const HORIZON_POLLS: u32 = 3;
/// tokio's timer reaches about two years ahead.
const LONGEST_SLEEP: Duration = Duration::from_hours(365 * 24);

pub(super) struct Poller {
    db: Arc<Db>,
    local: Local,
    wakeups: Arc<Wakeups>,
    claimer: Arc<Claimer>,
    clock_check: Arc<ClockCheck>,
    /// It is held through each round, so that shutdown can wait for the last.
    round: tokio::sync::Mutex<Round>,
}

/// What one round leaves for the next.
struct Round {
    planner: Planner,
    /// The queues that had more due than was claimed.
    behind: HashSet<Queue>,
    /// When each queue last had nothing more to claim.
    emptied_at: HashMap<Queue, Micros>,
    polled_at: Instant,
}

impl Poller {
    pub(super) fn new(claimer: Claimer, clock_check: Arc<ClockCheck>, local: Local, wakeups: Arc<Wakeups>) -> Self {
        let planner = Planner::new(&claimer, local.clone(), wakeups.clone());
        let round =
            Round { planner, behind: HashSet::new(), emptied_at: HashMap::new(), polled_at: Instant::now() }.into();
        Self { db: claimer.db.clone(), local, wakeups, claimer: Arc::new(claimer), clock_check, round }
    }

    pub(super) async fn wait_for_last_round(&self) {
        drop(self.round.lock().await);
    }

    /// Sleeps on the scheduler's own clock, and does each round in real time.
    pub(super) async fn keep_claiming(self: Arc<Self>) {
        let (mut steps, mut commits) = (self.db.catalog.config.clock.steps(), SIMULATED_COMMITS.subscribe());
        self.wakeups.mark_stale();
        loop {
            let this = self.clone();
            let wait = self.db.spawn(async move {
                match this.claim_once().await {
                    Ok(wait) => return wait,
                    Err(error) => this.db.back_off(error).await,
                }
                this.wakeups.mark_stale();
                Duration::ZERO
            });
            let wait = wait.await;
            if wait.is_zero() {
                continue;
            }
            tokio::select! {
                biased;
                _ = commits.changed(), if self.db.simulated.is_some() => self.wakeups.mark_stale(),
                () = self.wakeups.changed.notified() => {}
                _ = steps.changed() => {}
                () = tokio::time::sleep(wait) => {}
            }
        }
    }

    /// One round. Returns how long nothing more can be claimed.
    async fn claim_once(&self) -> store::Result<Duration> {
        let round = &mut *self.round.lock().await;
        let is_firing = self.local.read(|engine| engine.check_running().is_ok() && !engine.is_in_standby());
        if self.claimer.completer.is_backed_up() || self.db.lease.holder().is_none() {
            return Ok(LONGEST_SLEEP);
        }
        if is_firing {
            self.clock_check.check().await?;
        }
        let is_stale = self.wakeups.take_stale() || (!round.behind.is_empty() && round.polled_at.elapsed() > BUSY_POLL);
        if is_stale && self.db.simulated.is_some() {
            self.claimer.in_flight.follow_the_store().await?;
        }
        if !is_firing {
            return Ok(LONGEST_SLEEP);
        }
        if is_stale {
            self.poll(round).await?;
        }
        let now = self.db.now();
        let mut due: Vec<_> = lock(&self.wakeups.next_due)
            .iter()
            .filter(|(_, at)| **at <= now)
            .map(|(queue, at)| (*at, queue.clone()))
            .collect();
        due.sort_unstable_by_key(|(at, _)| *at);
        // The index keeps the rows that were claimed until it is vacuumed, so a backlog goes on where its last claim ended.
        let take =
            |(at, queue)| Take { from: if round.behind.contains(&queue) { at } else { Micros::MIN }, queue, limit: 0 };
        let due: Vec<Take> = due.into_iter().map(take).collect();
        let claims_at_once = if round.behind.is_empty() { 1 } else { self.db.store.claims_at_once() };
        let plan = round.planner.plan(due, BACKLOG.min(self.claimer.most_rows() * claims_at_once), now).await?;

        // Before the claim, so that a job that is added meanwhile is noted afresh.
        let read = plan.takes.iter().map(|take| &take.queue).chain(&plan.empty);
        read.clone().for_each(|queue| _ = lock(&self.wakeups.next_due).remove(queue));
        let claimed = self.claim(&plan.takes, &round.behind).await?;
        let mut emptied = Vec::new();
        for queue in read {
            if let Some(&reached) = claimed.unfinished.get(queue) {
                self.wakeups.note([(queue, reached)]);
                round.behind.insert(queue.clone());
            } else {
                round.behind.remove(queue);
                round.emptied_at.insert(queue.clone(), now);
                // What is still due by then is locked, and the node that holds it sees to it.
                emptied.push(Take { queue: queue.clone(), from: now + 1, limit: 1 });
            }
        }
        self.note_first(&emptied).await?;
        if !plan.takes.is_empty() || !plan.empty.is_empty() {
            return Ok(Duration::ZERO);
        }
        // What is due cannot start, and whatever changes that wakes the poller.
        let next = lock(&self.wakeups.next_due).values().copied().filter(|at| *at > now).min();
        let longest = plan.look_again.unwrap_or(LONGEST_SLEEP);
        Ok(next.map_or(longest, |next| duration(next.saturating_sub(self.db.now())).min(longest)))
    }

    /// A claim keeps the database and this node busy by turns, so a backlog is claimed in several parts side by side.
    async fn claim(&self, takes: &[Take], behind: &HashSet<Queue>) -> store::Result<Claimed> {
        let backlog: usize = takes.iter().filter(|take| behind.contains(&take.queue)).map(|take| take.limit).sum();
        let parts = (backlog / LEAST_CLAIM).clamp(1, self.db.store.claims_at_once());
        let claim = |part: usize| {
            let share = |take: &Take| {
                let is_split = behind.contains(&take.queue);
                let limit = if is_split { (take.limit + part) / parts } else { take.limit * usize::from(part == 0) };
                (limit > 0).then(|| Take { limit, ..take.clone() })
            };
            let (claimer, takes): (_, Vec<_>) = (self.claimer.clone(), takes.iter().filter_map(share).collect());
            (!takes.is_empty()).then(|| self.db.spawn(async move { claimer.claim(&takes).await }))
        };
        let mut answers = Vec::new();
        for claim in (0..parts).filter_map(claim).collect::<Vec<_>>() {
            answers.push(claim.await);
        }
        answers.into_iter().try_fold(Claimed::default(), |all, part| Ok(all.and(part?)))
    }

    /// Reads when each queue is next due.
    async fn poll(&self, round: &mut Round) -> store::Result<()> {
        let wakes = self.db.bounded(self.db.store.next_wakes(Micros::MIN..self.horizon())).await?;
        // A job that the last claim left may be one that this node can never claim. A read finds out for less than a claim.
        let (doubtful, fresh): (Vec<_>, Vec<_>) =
            wakes.into_iter().partition(|(queue, at)| round.emptied_at.get(queue).is_some_and(|emptied| at <= emptied));
        self.wakeups.note(fresh.iter().map(|(queue, at)| (queue, *at)));
        round.emptied_at = doubtful.iter().filter_map(|(queue, _)| round.emptied_at.remove_entry(queue)).collect();
        self.note_first(&doubtful.into_iter().map(|(queue, from)| Take { queue, from, limit: 1 }).collect::<Vec<_>>())
            .await?;
        round.polled_at = Instant::now();
        Ok(())
    }

    /// Notes when the first job of each take is due, among those that this node may claim.
    async fn note_first(&self, takes: &[Take]) -> store::Result<()> {
        if !takes.is_empty() {
            let due = Due { takes, by: self.horizon(), declared: Some(&self.db.catalog.declared_names) };
            let first = self.db.bounded(self.db.store.backlog(due, false)).await?.due;
            self.wakeups.note(takes.iter().zip(first).filter_map(|(take, first)| Some((&take.queue, *first.first()?))));
        }
        Ok(())
    }

    fn horizon(&self) -> Micros {
        let ahead = length(self.db.catalog.settings.poll_interval * HORIZON_POLLS);
        if self.db.simulated.is_some() { Micros::MAX } else { self.db.now().saturating_add(ahead) }
    }
}
