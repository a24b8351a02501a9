//! Deleting what is past keeping.

use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::Node;
use super::store::Retention;
use super::time::length;

const PRUNE_INTERVAL: Duration = Duration::from_secs(10);
/// Pruning by age scans the history, so it is rare, and it leaves a starting node in peace.
const AGEING: (Duration, Duration) = (Duration::from_mins(1), Duration::from_hours(1));
/// How many task jobs stay readable after their schedules have ended.
const ENDED_KEPT: u64 = 10_000;

impl Node {
    pub(super) async fn keep_pruning(&self) {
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
