//! Background work that any node may do for the cluster, and that is harmless if several do it at once.

mod clock_check;
mod pruner;
mod takeover;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

pub(super) use clock_check::ClockCheck;
pub(super) use pruner::Pruner;
use takeover::Takeover;
use tokio::time::{sleep, timeout};

use super::db::Db;
use super::effects::Effects;
use super::membership::{Declarer, Member, Membership};
use super::record::QueueKind;
use super::time::length;
use crate::log::must_see;
use crate::store::{self, Due, JobRow, Micros, Queue, Selection, Take};

/// The longest between sweeps, which find what no change of members announces. For one, a node that was evicted while
/// frozen can wake, claim and die.
const SWEEP_INTERVAL: Duration = Duration::from_mins(1);
/// How long a job that no node can run is overdue before that is logged.
const OVERDUE: Duration = Duration::from_mins(1);
/// How many overdue jobs of each queue are checked for that.
const OVERDUE_CHECKED: usize = 20;

pub(super) struct Janitor {
    pub(super) db: Arc<Db>,
    pub(super) effects: Arc<Effects>,
    pub(super) membership: Arc<Membership>,
    pub(super) declarer: Declarer,
    pub(super) clock_check: Arc<ClockCheck>,
}

impl Janitor {
    /// Sweeps whenever the members change, and now and then besides.
    pub(super) async fn keep_sweeping(self: Arc<Self>) {
        let (db, settings) = (&self.db, &self.db.catalog.settings);
        let mut takeover = Takeover::new(db.clone(), self.effects.clone(), self.membership.clone());
        let interval = (settings.lease() * 6).min(SWEEP_INTERVAL).max(settings.poll_interval);
        let mut orphaned = HashSet::new();
        loop {
            let has_changed = timeout(interval, self.membership.changed.notified()).await.is_ok();
            let members = loop {
                match takeover.take_over().await {
                    Ok(members) => break members,
                    Err(error) => db.back_off(error).await,
                }
            };
            if (has_changed || self.declarer.misses_a_job().await)
                && let Err(error) = self.declarer.declare().await
            {
                db.log_error(&error.into());
                sleep(Duration::from_secs(1)).await;
                self.membership.changed.notify_one();
            }
            let logged = self.check_overdue(&members, &mut orphaned).await;
            logged.and(self.clock_check.record().await).unwrap_or_else(|error| db.log_error(&error));
        }
    }

    /// Looks at the oldest jobs of each queue that is overdue, and warns once if no live node can run them.
    async fn check_overdue(&self, members: &[Member], logged: &mut HashSet<Queue>) -> store::Result<()> {
        let by = self.db.now().saturating_sub(length(OVERDUE));
        let overdue = self.db.bounded(self.db.store.next_wakes(1..by)).await?;
        let takes: Vec<_> =
            overdue.into_iter().map(|(queue, _)| Take { queue, from: Micros::MIN, limit: OVERDUE_CHECKED }).collect();
        let mut rows = if takes.is_empty() {
            Vec::new()
        } else {
            self.db.read(Selection::Due(Due { takes: &takes, by, declared: None })).await?
        };
        // A node of format 1 does not write `wake_queue`, so it leaves a job in the wrong one if it changes its task.
        let is_misplaced = |row: &&JobRow| {
            QueueKind::parse(&row.progress.queue.name).is_some_and(|kind| kind.task != row.definition.task.as_deref())
        };
        let misplaced: Vec<i64> = rows.iter().filter(is_misplaced).map(|row| row.id).collect();
        if !misplaced.is_empty() {
            self.effects.change_jobs(Selection::Unlocked(&misplaced), |_| {}).await?;
        }
        rows.retain(|row| !members.iter().any(|member| member.has_code_for(row)));
        logged.retain(|queue| rows.iter().any(|row| row.progress.queue == *queue));
        for row @ JobRow { name, progress, .. } in &rows {
            if logged.insert(progress.queue.clone()) {
                let lack = if row.is_newer() { "is new enough to read it" } else { "has its code" };
                must_see!(WARN, "overdue job(s) cannot run, such as {name:?}: no live node {lack}");
            }
        }
        Ok(())
    }
}
