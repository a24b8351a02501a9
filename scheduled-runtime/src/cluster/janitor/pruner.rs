//! Deleting old jobs and their history. The rules' `Retention` has decided for each row what may delete it.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::Error;
use crate::cluster::db::Db;
use crate::cluster::effects::Effects;
use crate::cluster::time::length;
use crate::store::{self, Prune, Selection, store_failed};

const PRUNE_INTERVAL: Duration = Duration::from_secs(10);
/// How often ended jobs are looked at even if this node has ended none.
const QUIET_INTERVAL: Duration = Duration::from_mins(1);
/// Pruning the history by age scans all of it, so that is rare, and it rests between batches.
const AGEING: (Duration, Duration) = (Duration::from_hours(1), Duration::from_millis(100));
/// How many task jobs that have finished stay readable, besides those that are remembered.
const ENDED_KEPT: u64 = 10_000;
const MARK_BATCH: usize = 1000;

pub(crate) struct Pruner {
    pub(crate) db: Arc<Db>,
    pub(crate) effects: Arc<Effects>,
}

impl Pruner {
    /// The first round is at once, since a node may live for only a moment.
    pub(crate) async fn keep_pruning_jobs(self: Arc<Self>) {
        let (db, mut looked_at) = (&self.db, Instant::now());
        loop {
            let (now, catalog) = (db.now(), &db.catalog);
            let ago = |age| now.saturating_sub(length(age));
            self.prune(Prune::Remembered(now), Duration::ZERO).await;
            if let Some(age) = catalog.config.failed_age {
                self.prune(Prune::FailedJobs(ago(age)), Duration::ZERO).await;
            }
            if self.effects.has_ended_jobs.swap(false, Ordering::Relaxed) || looked_at.elapsed() >= QUIET_INTERVAL {
                looked_at = Instant::now();
                self.mark_failures().await.unwrap_or_else(|error| db.log_error(&error.into()));
                self.prune(
                    Prune::EndedJobs { before: ago(catalog.settings.history_age), keep: ENDED_KEPT },
                    Duration::ZERO,
                )
                .await;
            }
            sleep(PRUNE_INTERVAL.max(catalog.settings.poll_interval)).await;
        }
    }

    pub(crate) async fn keep_pruning_runs(self: Arc<Self>) {
        loop {
            let before = self.db.now().saturating_sub(length(self.db.catalog.settings.history_age));
            self.prune(Prune::Runs { before, after_job: 0 }, AGEING.1).await;
            sleep(AGEING.0).await;
        }
    }

    async fn prune(&self, prune: Prune, rest: Duration) {
        let mut next: store::Result<_> = Ok(Some(prune));
        while let Ok(Some(prune)) = next.inspect_err(|error| self.db.log_error(error)) {
            next = self.db.bounded(self.db.store.prune(prune)).await;
            sleep(rest).await;
        }
    }

    /// Rewrites the one-shots that failed in format 1, where they count as finished and a node of that format would prune them.
    pub(crate) async fn mark_failures(&self) -> Result<(), Error> {
        loop {
            let rows = self.db.read(Selection::UnmarkedFailures(MARK_BATCH)).await.map_err(store_failed)?;
            let ids: Vec<i64> = rows.iter().map(|row| row.id).collect();
            if ids.is_empty() || self.effects.change_jobs(Selection::Unlocked(&ids), |_| {}).await? < MARK_BATCH {
                return Ok(());
            }
        }
    }
}
