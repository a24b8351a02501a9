//! How many jobs to claim from each queue that is due.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use scheduled_core::rules::{Class, Turns};

use super::Claimer;
use crate::cluster::Local;
use crate::cluster::db::Db;
use crate::cluster::in_flight::InFlight;
use crate::cluster::membership::Peers;
use crate::cluster::record::QueueKind;
use crate::cluster::time::length;
use crate::cluster::wakeups::Wakeups;
use crate::config::{DEFAULT_POOL, PoolIndex};
use crate::log::must_see;
use crate::mutex::lock;
use crate::store::{self, Due, Micros, Queue, Take};

/// How long a claim waits for a busy pool to free most of its slots. Each claim costs a commit, whatever its size.
const GATHER: Duration = Duration::from_millis(2);
/// How often to look for room in a pool that jobs in memory have filled, since their ends do not wake the poller.
const ROOM_POLL: Duration = Duration::from_millis(20);
/// For how long a node leaves the others their share of the due jobs. By default an idle one has polled by then.
const SHARE_WAIT: Duration = Duration::from_millis(1500);
/// How often it looks meanwhile at what they have taken.
const SHARE_POLL: Duration = Duration::from_millis(100);
/// The most due jobs of one queue that are counted for a share.
const MOST_COUNTED: usize = 10_000;
/// How often it says that suspects wait for each other.
const SUSPECTS_LOG_INTERVAL: Duration = Duration::from_mins(1);
/// In format 1, the `wake_pool` of jobs that no node could run.
const ORPHANED: &str = "(orphaned)";

pub(super) struct Planner {
    db: Arc<Db>,
    local: Local,
    wakeups: Arc<Wakeups>,
    in_flight: Arc<InFlight>,
    peers: Arc<Peers>,
    turns: HashMap<PoolIndex, Turns>,
    /// For each pool, since when it has had due jobs that this node left to others.
    sharing_since: HashMap<PoolIndex, Micros>,
    suspects_logged_at: Option<Micros>,
}

#[derive(Default)]
pub(super) struct Plan {
    pub(super) takes: Vec<Take>,
    /// Queues that turned out to have nothing due.
    pub(super) empty: Vec<Queue>,
    /// When to plan again, if something may change that does not wake the poller.
    pub(super) look_again: Option<Duration>,
}

/// A pool that has room, and several queues or several nodes to choose between.
struct Contest {
    pool: PoolIndex,
    room: usize,
    queues: usize,
    /// The slots that other nodes have in it, or 0 if they are not to be left anything.
    peer_slots: usize,
}

impl Planner {
    pub(super) fn new(claimer: &Claimer, local: Local, wakeups: Arc<Wakeups>) -> Self {
        let (db, in_flight, peers) = (claimer.db.clone(), claimer.in_flight.clone(), claimer.peers.clone());
        Self {
            db,
            local,
            wakeups,
            in_flight,
            peers,
            turns: HashMap::new(),
            sharing_since: HashMap::new(),
            suspects_logged_at: None,
        }
    }

    /// Gives each of the `due` queues, which come earliest first, its limit, with no more than about `most` in all.
    pub(super) async fn plan(&mut self, due: Vec<Take>, most: usize, now: Micros) -> store::Result<Plan> {
        let (mut plan, mut pools) = self.sort(due);
        let unpooled = (most / plan.takes.len().max(1)).max(1);
        plan.takes.iter_mut().for_each(|take| take.limit = unpooled);
        self.sharing_since.retain(|pool, _| pools.contains_key(pool));
        let most = (most / pools.len().max(1)).max(1);
        self.gather(&pools, most).await;
        let mut suspect_room = self.admit_suspects(&mut pools);

        let (mut contests, mut contested) = (Vec::new(), Vec::new());
        for (pool, mut takes) in pools {
            let (room, config) = (self.room(pool).min(most), self.db.catalog.config.pool(pool));
            if room == 0 || takes.is_empty() {
                if room == 0 && self.in_flight.count_in(pool) < config.size {
                    plan.look_again = Some(ROOM_POLL);
                }
                continue;
            }
            keep_contenders(&mut takes, room);
            let kinds: Vec<_> = takes.iter().filter_map(|take| QueueKind::parse(&take.queue.name)).collect();
            let has_waited = self.sharing_since.get(&pool).is_some_and(|since| now - since >= length(SHARE_WAIT));
            let peer_slots = if has_waited { 0 } else { self.peers.slots(&self.db, &config.name, &kinds) };
            let limit = if peer_slots == 0 { room } else { config.size.saturating_add(peer_slots).min(MOST_COUNTED) };
            for take in &mut takes {
                take.limit =
                    if kind(take).suspect.is_some() { std::mem::take(&mut suspect_room).min(limit) } else { limit };
            }
            if takes.len() == 1 && peer_slots == 0 {
                plan.takes.append(&mut takes);
            } else {
                contests.push(Contest { pool, room, queues: takes.len(), peer_slots });
                contested.append(&mut takes);
            }
        }
        if !contests.is_empty() {
            self.settle(&contests, contested, &mut plan, now).await?;
        }
        Ok(plan)
    }

    /// Returns a plan with the queues that need no room, and the others by pool. Forgets those that this node cannot run.
    fn sort(&self, due: Vec<Take>) -> (Plan, BTreeMap<PoolIndex, Vec<Take>>) {
        let (mut plan, mut pools, catalog) = (Plan::default(), BTreeMap::<_, Vec<_>>::new(), &self.db.catalog);
        for take in due {
            let (kind, pool) = (QueueKind::parse(&take.queue.name), take.queue.pool.as_str());
            // Any node can put a row into its right queue, so that none has to step over the jobs that it cannot run.
            let Some(kind) = kind.filter(|_| !pool.is_empty() && pool != ORPHANED) else {
                plan.takes.push(take);
                continue;
            };
            let has_code = kind.task.map_or(!catalog.declared.is_empty(), |task| catalog.tasks.task(task).is_some());
            match catalog.config.pool_index(pool).filter(|_| has_code) {
                Some(pool) => pools.entry(pool).or_default().push(take),
                None => _ = lock(&self.wakeups.next_due).remove(&take.queue),
            }
        }
        (plan, pools)
    }

    /// Leaves at most one queue of suspects, and returns how many of them may start.
    ///
    /// The larger groups go first. Otherwise a culprit would crash again and again while its earlier victims wait.
    /// Among equal ones, recurring jobs go first, so that a long one-shot does not stop their schedules.
    fn admit_suspects(&mut self, pools: &mut BTreeMap<PoolIndex, Vec<Take>>) -> usize {
        let suspects = pools.iter().flat_map(|(pool, takes)| takes.iter().map(move |take| (*pool, take)));
        let suspects = suspects.filter_map(|(pool, take)| Some((kind(take).suspect?, pool, take)));
        let suspects = suspects.filter(|(_, pool, _)| self.room(*pool) > 0);
        let first = suspects.max_by_key(|(limit, _, take)| (*limit, kind(take).class == Class::Recurring));
        let first = first.map(|(limit, _, take)| (limit.room_beside(&self.in_flight.suspects()), take.queue.clone()));
        if let Some((0, _)) = first
            && self.suspects_logged_at.is_none_or(|at| self.db.now() - at >= length(SUSPECTS_LOG_INTERVAL))
        {
            self.suspects_logged_at = Some(self.db.now());
            must_see!(WARN, "runs that were in several crashes take turns, to find the cause: some wait for others");
        }
        let (room, first) = first.filter(|(room, _)| *room > 0).unzip();
        for takes in pools.values_mut() {
            takes.retain(|take| kind(take).suspect.is_none() || Some(&take.queue) == first.as_ref());
        }
        room.unwrap_or_default()
    }

    fn room(&self, pool: PoolIndex) -> usize {
        let size = self.db.catalog.config.pool(pool).size;
        match self.local.update(|engine, now| engine.load(pool, now)) {
            // One may queue with the jobs in memory, or they could keep the pool to themselves for ever.
            (running, waiting @ 1..) if running + waiting >= size => usize::from(self.in_flight.count_in(pool) == 0),
            (running, waiting) => size.saturating_sub(running + waiting),
        }
    }

    async fn gather(&self, pools: &BTreeMap<PoolIndex, Vec<Take>>, most: usize) {
        let is_mostly_free = |pool: &PoolIndex| {
            let size = self.db.catalog.config.pool(*pool).size;
            self.room(*pool) >= (size - size / 4).min(most)
        };
        let gathered = async {
            while self.db.simulated.is_none() && !pools.is_empty() && !pools.keys().any(is_mostly_free) {
                self.wakeups.slot_freed.notified().await;
            }
        };
        _ = tokio::time::timeout(GATHER, gathered).await;
    }

    /// Looks at what is due in the contested queues, and shares each pool's room among them.
    async fn settle(
        &mut self,
        contests: &[Contest],
        takes: Vec<Take>,
        plan: &mut Plan,
        now: Micros,
    ) -> store::Result<()> {
        let due = Due { takes: &takes, by: now, declared: Some(&self.db.catalog.declared_names) };
        let backlog = self.db.store.backlog(due, contests.iter().any(|contest| contest.peer_slots > 0));
        let backlog = self.db.bounded(backlog).await?;
        let mut queues = takes.into_iter().zip(backlog.due);
        for &Contest { pool, mut room, queues: count, peer_slots } in contests {
            let (takes, wakes): (Vec<Take>, Vec<Vec<Micros>>) = queues.by_ref().take(count).unzip();
            if peer_slots > 0 {
                let (config, due) = (self.db.catalog.config.pool(pool), wakes.iter().map(Vec::len).sum::<usize>());
                let running =
                    backlog.running.iter().filter(|(name, _)| name.as_deref().unwrap_or(DEFAULT_POOL) == config.name);
                let work = due + running.map(|(_, count)| count).sum::<usize>();
                let share = work.saturating_mul(config.size).div_ceil(config.size.saturating_add(peer_slots));
                let allowed = share.saturating_sub(self.in_flight.count_in(pool));
                if allowed < room.min(due) {
                    self.sharing_since.entry(pool).or_insert(now);
                    (room, plan.look_again) = (allowed, plan.look_again.or(Some(SHARE_POLL)));
                }
            }
            let limits = divide(room, &takes, &wakes, self.turns.entry(pool).or_default());
            for ((take, wakes), limit) in takes.into_iter().zip(wakes).zip(limits) {
                match limit {
                    0 if wakes.is_empty() => plan.empty.push(take.queue),
                    0 => {}
                    _ => plan.takes.push(Take { limit, ..take }),
                }
            }
        }
        Ok(())
    }
}

/// Only the first `room` queues of each class can get a slot, however many priorities are in use.
fn keep_contenders(takes: &mut Vec<Take>, room: usize) {
    takes.sort_by_cached_key(|take| Reverse(kind(take).priority));
    let mut ranks = [(i32::MAX, 0, 0); 2];
    takes.retain(|take| {
        let kind = kind(take);
        let (priority, seen, ahead) = &mut ranks[kind.turn() as usize];
        if kind.priority != *priority {
            (*priority, *ahead) = (kind.priority, *seen);
        }
        let is_kept = *ahead < room;
        *seen += 1;
        // A queue that goes on from its last claim is ranked by that claim, and its next job may be due much later.
        *ahead += usize::from(take.from == Micros::MIN);
        is_kept
    });
}

/// How many of `room` slots each queue gets, given when its jobs fell due.
fn divide(room: usize, takes: &[Take], wakes: &[Vec<Micros>], turns: &mut Turns) -> Vec<usize> {
    let [mut recurring, mut one_shots] = [Class::Recurring, Class::OneShot].map(|class| {
        let queues = takes.iter().map(kind).zip(wakes).enumerate().filter(|(_, (kind, _))| kind.turn() == class);
        let jobs =
            queues.flat_map(|(queue, (kind, wakes))| wakes.iter().map(move |at| (kind.priority, Reverse(*at), queue)));
        jobs.collect::<std::collections::BinaryHeap<_>>()
    });
    let mut limits = vec![0; takes.len()];
    for _ in 0..room {
        let class = turns.take(recurring.peek().map(|job| job.0), one_shots.peek().map(|job| job.0));
        let jobs = if class == Some(Class::Recurring) { &mut recurring } else { &mut one_shots };
        let Some((_, _, queue)) = jobs.pop() else { break };
        limits[queue] += 1;
    }
    limits
}

fn kind(take: &Take) -> QueueKind<'_> {
    QueueKind::parse(&take.queue.name).expect("only queues with a kind wait for room")
}
