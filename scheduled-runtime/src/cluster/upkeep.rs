//! Following what other nodes do, taking over from the dead, and pruning.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};

use super::ending::{Ending, Verdict};
use super::members::Member;
use super::memory::Memory;
use super::store::{self, NodeRow, Retention, Selection};
use super::time::length;
use super::{Node, lock};
use crate::log::must_see;

/// How often a node looks for what others have written.
pub(super) const POLL: Duration = Duration::from_secs(1);
/// Hints that come closer together than this share one look at the runs in progress.
const HINT_GAP: Duration = Duration::from_millis(20);
/// A node that was evicted while frozen can wake, claim and die, and then no eviction announces its claims.
const SWEEP_INTERVAL: Duration = Duration::from_mins(1);
const PRUNE_INTERVAL: Duration = Duration::from_secs(10);
/// Pruning by age scans the history, so it is rare, and it leaves a starting node in peace.
const AGEING: (Duration, Duration) = (Duration::from_mins(1), Duration::from_hours(1));
/// How many task jobs stay readable after their schedules have ended.
const ENDED_KEPT: u64 = 10_000;

#[derive(Default)]
pub(super) struct Bells {
    members: Notify,
    dead: Mutex<Vec<NodeRow>>,
    hint: Notify,
    has_ended_jobs: AtomicBool,
}

impl Bells {
    pub(super) fn members_changed(&self, dead: Vec<NodeRow>) {
        *lock(&self.dead) = dead;
        self.members.notify_one();
    }

    pub(super) fn job_ended(&self) {
        self.has_ended_jobs.store(true, Ordering::Relaxed);
    }
}

impl Node {
    pub(super) async fn keep_up(self) {
        tokio::join!(
            self.keep_polling(),
            self.keep_listening(),
            self.keep_watching_runs(),
            self.keep_taking_over(),
            self.keep_pruning()
        );
    }

    async fn keep_polling(&self) {
        loop {
            sleep(POLL).await;
            self.take_hint();
        }
    }

    async fn keep_listening(&self) {
        // A hint is never needed, so a failure to listen is no news.
        while self.store.listen(&|| self.take_hint()).await.is_err() {
            sleep(POLL).await;
        }
    }

    fn take_hint(&self) {
        self.agenda.poll();
        self.upkeep.hint.notify_one();
    }

    async fn keep_watching_runs(&self) {
        loop {
            self.upkeep.hint.notified().await;
            if let Err(error) = self.stop_cancelled_runs().await {
                self.log_trouble(&error);
            }
            sleep(HINT_GAP).await;
        }
    }

    /// Stops the runs that another node has cancelled, replaced, removed or taken over.
    pub(super) async fn stop_cancelled_runs(&self) -> store::Result<()> {
        let held = self.runs.all();
        let ids: Vec<i64> = held.iter().map(|held| held.job).collect();
        if ids.is_empty() {
            return Ok(());
        }
        let mut ended: HashSet<u64> = held.iter().map(|held| held.claim.token).collect();
        let own: HashSet<(i64, u64)> = held.iter().map(|held| (held.claim.node, held.claim.token)).collect();
        for memory in self
            .bounded(self.store.read(Selection::Ids(&ids)))
            .await?
            .iter()
            .filter_map(|row| Memory::read(row).ok()?)
        {
            let standing = memory.claims.iter().filter(|claim| own.contains(&(claim.node, claim.token)));
            standing.filter(|claim| !memory.is_cancelled(claim)).for_each(|claim| _ = ended.remove(&claim.token));
        }
        self.cancel_runs(|held| ended.contains(&held.claim.token));
        Ok(())
    }

    async fn keep_taking_over(&self) {
        let mut names = HashMap::new();
        loop {
            let has_changed = timeout(SWEEP_INTERVAL, self.upkeep.members.notified()).await.is_ok();
            while let Err(error) = self.take_over(&mut names).await {
                self.back_off(error).await;
            }
            if has_changed && let Err(error) = self.store_declarations().await {
                self.back_off(error.into()).await;
                sleep(POLL).await;
                self.upkeep.members.notify_one();
            }
        }
    }

    /// Evicts the dead, then cuts off every attempt whose node is gone. `names` are those of the nodes last seen.
    async fn take_over(&self, names: &mut HashMap<i64, NodeRow>) -> store::Result<()> {
        names.extend(self.bounded(self.store.nodes()).await?.into_iter().map(|node| (node.id, node)));
        let dead = std::mem::take(&mut *lock(&self.upkeep.dead));
        for dead in dead {
            self.bounded(self.store.evict(dead.id, Some(dead.heartbeat_at))).await?;
        }
        // Claims first: a node joins before it claims, so one that is missing afterwards is gone for good.
        let running = self.bounded(self.store.read(Selection::Running)).await?;
        let members = Member::all(self.bounded(self.store.nodes()).await?);
        let living: HashSet<i64> = members.iter().map(|member| member.row.id).collect();
        let mut endings = Vec::new();
        for (job, memory) in running.iter().filter_map(|row| Some((row.id, Memory::read(row).ok()??))) {
            for claim in memory.claims.into_iter().filter(|claim| !living.contains(&claim.node)) {
                let unknown = || (format!("node {}", claim.node), claim.at);
                let (node, heartbeat_at) =
                    names.get(&claim.node).map_or_else(unknown, |node| (node.name.clone(), node.heartbeat_at));
                endings.push(self.ending(job, claim, Verdict::Died { node, heartbeat_at }));
            }
        }
        if !endings.is_empty() {
            let taken = self.transact_now(endings.len(), endings, |node, session, endings: &Vec<Ending>| {
                Box::pin(async move {
                    let (jobs, locked) = node.write_endings(session, &endings.iter().collect::<Vec<_>>()).await?;
                    Ok(((jobs.len(), locked.len()), jobs))
                })
            });
            let (taken, locked) = taken.await?;
            if taken > 0 {
                must_see!(WARN, "took over the runs of {taken} job(s) from a node that has died");
            }
            if locked > 0 {
                return Err(format!("{locked} job(s) of a node that has died are locked by another transaction").into());
            }
        }
        names.retain(|id, _| living.contains(id));
        Ok(())
    }

    async fn keep_pruning(&self) {
        let mut next_ageing = Instant::now() + AGEING.0;
        loop {
            sleep(PRUNE_INTERVAL).await;
            let is_ageing = Instant::now() >= next_ageing;
            if is_ageing {
                next_ageing += AGEING.1;
            }
            let before = self.now().saturating_sub(length(self.settings.history_age));
            let ended = self.upkeep.has_ended_jobs.swap(false, Ordering::Relaxed) || is_ageing;
            let ended = ended.then_some(Retention::EndedJobs { before, keep: ENDED_KEPT });
            for retention in ended.into_iter().chain(is_ageing.then_some(Retention::Runs(before))) {
                while self.bounded(self.store.prune(retention)).await.map_err(|error| self.log_trouble(&error))
                    == Ok(true)
                {}
            }
        }
    }
}
