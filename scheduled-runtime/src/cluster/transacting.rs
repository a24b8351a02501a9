//! Changing jobs in a transaction of the scheduler's own.

use std::pin::Pin;
use std::time::Duration;

use super::job::StoredJob;
use super::store::{self, Session, StoreError, Timeouts};
use super::{CALL_TIMEOUT, Node, store_failed, within};
use crate::Error;

/// How often a transaction is tried. A deadlock or a broken connection may end it before its commit.
const TRIES: u32 = 4;
/// Added to a call's time limit for each job that it changes.
const TIME_PER_JOB: Duration = Duration::from_millis(2);

/// A transaction's answer and the jobs that it wrote.
pub(super) type Attempt<T> = Result<(T, Vec<StoredJob>), Refusal>;
type Work<'a, T> = Pin<Box<dyn Future<Output = Attempt<T>> + Send + 'a>>;

pub(super) enum Refusal {
    Call(Error),
    Store(StoreError),
}

impl Node {
    /// Like [`Self::transact_now`], in turn with the program's other calls.
    pub(super) async fn transact<A: Sync, T>(
        &self,
        jobs: usize,
        argument: A,
        work: impl for<'a> Fn(&'a Self, &'a mut dyn Session, &'a A) -> Work<'a, T>,
    ) -> Result<T, Error> {
        let _turn = self.turn(&self.turns.writing).await?;
        self.transact_now(jobs, argument, work).await
    }

    /// Runs `work` in a transaction and commits it, then carries out its effects. It changes about `jobs` jobs.
    pub(super) async fn transact_now<A: Sync, T>(
        &self,
        jobs: usize,
        argument: A,
        work: impl for<'a> Fn(&'a Self, &'a mut dyn Session, &'a A) -> Work<'a, T>,
    ) -> Result<T, Error> {
        let extra = TIME_PER_JOB.saturating_mul(jobs.try_into().unwrap_or(u32::MAX));
        let limit = self.settings.lease.max(CALL_TIMEOUT) + extra;
        let timeouts = Timeouts::of(self.settings.lease + extra / 10);
        let begin = || self.when_free(|| self.store.begin(timeouts));
        let mut transaction = begin().await.map_err(store_failed)?;
        let tried = within(limit, async {
            let mut tries = 1;
            loop {
                match work(self, &mut *transaction, &argument).await {
                    Ok((answer, jobs)) => {
                        self.hint_if_urgent(&mut *transaction, &jobs).await?;
                        transaction.commit().await?;
                        self.carry_out(jobs);
                        return Ok(Ok(answer));
                    }
                    Err(Refusal::Call(error)) => {
                        transaction.rollback().await?;
                        self.note_unlocked();
                        return Ok(Err(error));
                    }
                    Err(Refusal::Store(error)) if tries == TRIES => return Err(error),
                    Err(Refusal::Store(_)) => tries += 1,
                }
                drop(transaction);
                transaction = begin().await?;
            }
        });
        tried.await.map_err(store_failed)?
    }

    /// Writes jobs whose rows this transaction has locked.
    pub(super) async fn write_back(&self, session: &mut dyn Session, jobs: &mut [StoredJob]) -> store::Result<()> {
        let changes: Vec<_> = jobs.iter_mut().filter(|job| !job.row.is_newer()).map(|job| job.change(self)).collect();
        if session.write(&changes).await?.len() < changes.len() {
            return Err("a job's row changed while it was locked".into());
        }
        Ok(())
    }
}

impl Refusal {
    pub(super) fn into_error(self) -> Error {
        match self {
            Self::Call(error) => error,
            Self::Store(error) => store_failed(error),
        }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Call(error)
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}
