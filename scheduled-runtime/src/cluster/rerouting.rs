//! Changing when and where rows come up, without stepping their jobs.

use std::collections::HashSet;
use std::time::Duration;

use super::Node;
use super::members::Member;
use super::store::{self, Change, JobRow, Selection, Timeouts, Write};
use super::time::length;
use super::upkeep::POLL;
use crate::log::must_see;

/// The `wake_pool` of overdue jobs that no live node can run. Elsewhere, each claim would step over them.
pub(super) const ORPHANED: &str = "(orphaned)";
/// How long an orphan is overdue before it is set aside.
const OVERDUE: Duration = Duration::from_mins(1);
const BATCH: usize = 1000;

impl Node {
    /// A node that has their code takes them back when it starts.
    pub(super) async fn set_orphans_aside(&self) -> store::Result<()> {
        let members = Member::all(self.bounded(self.store.nodes()).await?);
        let handlers = &Member::handlers_of(&members);
        let by = self.now().saturating_sub(length(OVERDUE));
        for pool in &self.lane_names() {
            let orphaned = Selection::Orphaned { pool, handlers, by, limit: BATCH };
            while self.set_aside(self.bounded(self.store.read(orphaned)).await?, &members).await? == BATCH {}
        }
        Ok(())
    }

    /// Returns how many were set aside.
    async fn set_aside(&self, mut orphans: Vec<JobRow>, members: &[Member]) -> store::Result<usize> {
        let is_wanted = |row: &JobRow, members: &[Member]| members.iter().any(|member| member.has_code_for(row));
        orphans.retain(|row| !is_wanted(row, members));
        let Some(first) = orphans.first() else { return Ok(0) };
        let lack = if first.is_newer() { "is new enough to read it" } else { "has its code" };
        must_see!(WARN, "{} overdue job(s) cannot run, such as {:?}: no live node {lack}", orphans.len(), first.name);

        let _standstill = self.standstill();
        let ids: Vec<i64> = orphans.iter().filter(|row| !row.is_newer()).map(|row| row.id).collect();
        let unless_repaired = |row: &mut JobRow| {
            if !is_wanted(row, members) {
                ORPHANED.clone_into(&mut row.progress.wake_pool);
            }
        };
        let passed_over = self.reroute(&ids, unless_repaired).await?;
        // A node that has joined meanwhile may have looked for them too early.
        let members = Member::all(self.bounded(self.store.nodes()).await?);
        let wanted: Vec<i64> = orphans.iter().filter(|row| is_wanted(row, &members)).map(|row| row.id).collect();
        self.reroute(&wanted, |row| row.progress.wake_pool.clear()).await?;
        Ok(ids.len() - passed_over.len())
    }

    /// Makes every waiting or running job due, so that nodes look at each again. Rows that are locked follow in the background.
    pub(super) async fn wake_all(&self) -> store::Result<()> {
        let (mut after, mut locked) = (0, Vec::new());
        loop {
            let rows = self.bounded(self.store.read(Selection::Active { after, limit: BATCH })).await?;
            let Some(last) = rows.last() else { break };
            after = last.id;
            locked.extend(self.reroute(&rows.iter().map(|row| row.id).collect::<Vec<_>>(), wake_now).await?);
        }
        tokio::spawn(self.clone().until_left(self.clone().keep_waking(locked)));
        Ok(())
    }

    async fn keep_waking(self, mut ids: Vec<i64>) {
        while !ids.is_empty() {
            tokio::time::sleep(POLL).await;
            let woken = async {
                let locked = self.reroute(&ids, wake_now).await?;
                self.bounded(self.store.read(Selection::Ids(&locked))).await
            };
            match woken.await {
                Ok(still_there) => ids = still_there.iter().map(|row| row.id).collect(),
                Err(error) => self.log_trouble(&error),
            }
        }
    }

    /// Returns the ids of the jobs that are locked or gone.
    async fn reroute(&self, ids: &[i64], edit: impl Fn(&mut JobRow)) -> store::Result<Vec<i64>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let change = |mut row: JobRow| {
            let version = row.version();
            edit(&mut row);
            let write =
                Write::Update { progress: row.progress, definition: None, payload: None, kept: None, runs: Vec::new() };
            Change { version, write }
        };
        let rerouted = self.bounded(async {
            let mut transaction = self.store.begin(Timeouts::of(self.settings.lease)).await?;
            let rows = transaction.lock(Selection::Unlocked(ids)).await?;
            let found: HashSet<i64> = rows.iter().map(|row| row.id).collect();
            let known = rows.into_iter().filter(|row| !row.is_newer());
            transaction.write(&known.map(change).collect::<Vec<_>>()).await?;
            transaction.commit().await.map(|()| found)
        });
        let found = rerouted.await?;
        self.note_unlocked();
        Ok(ids.iter().copied().filter(|id| !found.contains(id)).collect())
    }
}

fn wake_now(row: &mut JobRow) {
    row.progress.wake_at = Some(0);
}
