//! Following what other nodes do.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::memory::Memory;
use super::store::{self, NodeRow, Selection};
use super::{Node, lock};

/// How often a node looks for what others have written.
pub(super) const POLL: Duration = Duration::from_secs(1);
/// Hints that come closer together than this share one look at the runs in progress.
const HINT_GAP: Duration = Duration::from_millis(20);
/// The longest between sweeps, which find what no change of members announces. For one, a node that was evicted while
/// frozen can wake, claim and die.
const SWEEP_INTERVAL: Duration = Duration::from_mins(1);

#[derive(Default)]
pub(super) struct Bells {
    members: Notify,
    pub(super) dead: Mutex<Vec<NodeRow>>,
    hint: Notify,
    pub(super) has_ended_jobs: AtomicBool,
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
            self.keep_sweeping(),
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

    async fn keep_sweeping(&self) {
        let mut known = HashMap::new();
        loop {
            let interval = (self.settings.lease * 6).min(SWEEP_INTERVAL);
            let has_changed = timeout(interval, self.upkeep.members.notified()).await.is_ok();
            while let Err(error) = self.take_over(&mut known).await {
                self.back_off(error).await;
            }
            if (has_changed || self.misses_a_declared_job().await)
                && let Err(error) = self.store_declarations().await
            {
                self.back_off(error.into()).await;
                sleep(POLL).await;
                self.upkeep.members.notify_one();
            }
            self.agenda.look_at_orphans();
            if let Err(error) = self.set_orphans_aside().await {
                self.log_trouble(&error);
            }
        }
    }
}
