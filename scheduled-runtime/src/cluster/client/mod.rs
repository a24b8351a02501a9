//! The program's calls on stored jobs. They need the database, and nothing that runs jobs.

mod adding;
mod control;
mod order;
mod reading;

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub(crate) use adding::NewJob;
pub(super) use control::PendingCommands;
use order::CallOrder;
pub(crate) use order::Touches;
use tokio::sync::{Semaphore, oneshot};

use super::db::{Db, Work};
use super::effects::Effects;
use super::in_flight::ClaimedRun;
use crate::job::current;
use crate::store::{self, Session, store_failed};
use crate::{Error, ErrorKind, Reply};

/// How many calls may write, and read, at once. The rest queue, so that claims and completions always find a connection.
const PERMITS: (usize, usize) = (3, 2);
/// How often a call that is queueing checks that the database is still within reach.
const REACH_CHECK: Duration = Duration::from_secs(1);
/// How long a read waits for earlier calls. One that takes longer is waiting for a lock, which the reader may hold.
const READ_WAIT: Duration = Duration::from_secs(2);

pub(crate) struct Client {
    db: Arc<Db>,
    effects: Arc<Effects>,
    pending: Arc<PendingCommands>,
    order: Arc<CallOrder>,
    writing: Semaphore,
    reading: Semaphore,
    /// Set once the node has left. Until then, a run that shutdown waits for may still store the job that follows it.
    is_closed: AtomicBool,
}

impl Client {
    pub(super) fn new(db: Arc<Db>, effects: Arc<Effects>, pending: Arc<PendingCommands>) -> Self {
        let (writing, reading) = (Semaphore::new(PERMITS.0), Semaphore::new(PERMITS.1));
        Self { db, effects, pending, order: Arc::default(), writing, reading, is_closed: AtomicBool::new(false) }
    }

    pub(super) fn close(&self) {
        self.is_closed.store(true, Ordering::Release);
    }

    /// Makes a call on the store's threads, after the earlier calls that touch the same jobs.
    pub(crate) fn call<T: Send + 'static, F>(
        self: &Arc<Self>,
        touches: Touches,
        call: impl FnOnce(Arc<Self>) -> F,
    ) -> Reply<T>
    where
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        let holds_write_lock = self.caller_holds_write_lock();
        let writes = touches.writes();
        let is_blocked = holds_write_lock && writes;
        // An earlier call may be waiting for the caller's lock.
        let mut turn = self.order.enter(if holds_write_lock && !is_blocked { Touches::Nothing } else { touches });
        let (refuse, refused) = is_blocked.then(oneshot::channel::<()>).unzip();
        let (this, call) = (self.clone(), call(self.clone()));
        let answer = self.db.spawn(async move {
            if let Some(refused) = refused
                && refused.await.is_ok()
            {
                let why = "on SQLite, this job's `Transaction` holds the only write lock, so the call could never \
                           answer; use `add_in`, `remove_in`, `cx.end_schedule()` or `cx.handle().cancel()`";
                return Err(Error::new(ErrorKind::Refused, why));
            }
            if !writes {
                _ = tokio::time::timeout(READ_WAIT, turn.wait()).await;
            } else if !this.while_in_reach(turn.wait()).await? {
                return Err(store_failed("an earlier command to the same job has not been able to commit".into()));
            }
            call.await
        });
        let this = self.clone();
        Reply::later(async move {
            // A reply that is dropped, or awaited elsewhere, lets the call go ahead once the job has ended.
            refuse.filter(|_| this.caller_holds_write_lock()).map(|refuse| refuse.send(()));
            answer.await
        })
    }

    pub(crate) fn has_calls_on(&self, name: &str) -> bool {
        self.order.has_calls_on(name)
    }

    /// The run of this node whose code is making the call, if one is.
    fn calling_run(&self) -> Option<Arc<ClaimedRun>> {
        current::stored_run().and_then(ClaimedRun::downcast).filter(|run| Arc::ptr_eq(&run.db, &self.db))
    }

    fn caller_holds_write_lock(&self) -> bool {
        self.db.store.has_one_writer() && self.calling_run().is_some_and(|run| run.has_transaction())
    }

    /// Waits for as long as the database is within reach. In an outage, queued calls would each time out in turn.
    async fn while_in_reach<T>(&self, wait: impl Future<Output = T>) -> Result<T, Error> {
        let mut wait = pin!(wait);
        loop {
            match tokio::time::timeout(REACH_CHECK, &mut wait).await {
                Ok(done) => return Ok(done),
                Err(_) if self.db.lease.holder().is_none() => return Err(store_failed("it is out of reach".into())),
                Err(_) => {}
            }
        }
    }

    /// The time limit starts once it has a permit.
    async fn read<T>(&self, read: impl Future<Output = store::Result<T>>) -> Result<T, Error> {
        let _permit = self.while_in_reach(self.reading.acquire()).await?;
        self.db.bounded(read).await.map_err(store_failed)
    }

    /// [`Db::transact`], with a permit and with its effects applied.
    async fn write<A: Sync, T>(
        &self,
        jobs: usize,
        argument: A,
        work: impl for<'a> Fn(&'a Db, &'a mut dyn Session, &'a A) -> Work<'a, T>,
    ) -> Result<T, Error> {
        let _permit = self.while_in_reach(self.writing.acquire()).await?;
        let (answer, mut jobs) =
            self.db.transact(jobs, argument, work).await.inspect_err(|_| self.effects.rows_unlocked())?;
        self.effects.apply(&mut jobs);
        Ok(answer)
    }
}
