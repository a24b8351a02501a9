//! Noticing that the database's clock was set back by hours. Every job's wake then lies too far ahead to come up by itself.

use std::collections::HashSet;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};

use jiff::SignedDuration;
use scheduled_core::rules::CORRECTION;

use crate::cluster::db::Db;
use crate::cluster::effects::Effects;
use crate::mutex::lock;
use crate::store::{self, Change, JobRow, Micros, Progress, Selection, Write};

const BATCH: usize = 1000;

pub(crate) struct ClockCheck {
    db: Arc<Db>,
    effects: Arc<Effects>,
    /// The time at the last check. At first it is the last that any node recorded.
    checked_at: AtomicI64,
    /// The ids of jobs that were locked, and have yet to be made due.
    left_over: Mutex<Vec<i64>>,
}

impl ClockCheck {
    pub(crate) fn new(db: Arc<Db>, effects: Arc<Effects>) -> Self {
        Self { db, effects, checked_at: AtomicI64::new(0), left_over: Mutex::default() }
    }

    pub(crate) async fn load(&self) -> store::Result<()> {
        self.db.bounded(self.db.store.last_seen(None)).await.map(|seen| self.checked_at.store(seen, Ordering::Relaxed))
    }

    /// Leaves the time for the next node to start, unless that would hide a step which has not been dealt with.
    pub(crate) async fn record(&self) -> store::Result<()> {
        let now = self.db.now();
        if self.has_stepped(now) { Ok(()) } else { self.db.bounded(self.db.store.last_seen(Some(now))).await.map(drop) }
    }

    fn has_stepped(&self, now: Micros) -> bool {
        SignedDuration::from_micros(now - self.checked_at.load(Ordering::Relaxed)) < CORRECTION
    }

    /// After such a step, makes every waiting or running job due, so that it is loaded and follows the clock.
    pub(crate) async fn check(&self) -> store::Result<()> {
        let (now, mut after, left_over) = (self.db.now(), 0, lock(&self.left_over).clone());
        let mut locked = Vec::new();
        if !left_over.is_empty() {
            locked = self.make_due(&self.db.read(Selection::Ids(&left_over)).await?).await?;
        }
        while self.has_stepped(now) {
            let rows = self.db.read(Selection::Active { after, limit: BATCH }).await?;
            let Some(last) = rows.last() else { break };
            after = last.id;
            locked.extend(self.make_due(&rows).await?);
        }
        *lock(&self.left_over) = locked;
        self.checked_at.store(now, Ordering::Relaxed);
        Ok(())
    }

    /// Returns the ids of the jobs that are locked or gone.
    async fn make_due(&self, rows: &[JobRow]) -> store::Result<Vec<i64>> {
        let change = |row: JobRow| {
            let (version, progress) = (row.version(), Progress { wake_at: Some(0), ..row.progress });
            Change {
                version,
                write: Write::Update { progress, definition: None, payload: None, kept: None, runs: Vec::new() },
            }
        };
        let ids: HashSet<i64> = rows.iter().filter(|row| !row.is_newer()).map(|row| row.id).collect();
        let written = self.db.bounded(async {
            let mut transaction = self.db.store.begin(self.db.timeouts()).await?;
            let rows = transaction.lock(Selection::Unlocked(&ids.iter().copied().collect::<Vec<_>>())).await?;
            let written = transaction.write(&rows.into_iter().map(change).collect::<Vec<_>>()).await?;
            transaction.commit().await.map(|()| written)
        });
        let written = written.await?;
        if !written.is_empty() {
            self.effects.rows_unlocked();
        }
        Ok(ids.difference(&written.into_iter().collect()).copied().collect())
    }
}
