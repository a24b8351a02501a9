//! Ending a run that took the store's transaction: its writes and its ending commit together, or neither does.

use std::sync::Arc;

use scheduled_core::rules::Outcome;

use super::{Completer, Completion, Ended};
use crate::cluster::db::write_back;
use crate::cluster::in_flight::{ClaimedRun, TransactionState};
use crate::cluster::record::Verdict;
use crate::log::must_see;
use crate::store::{self, EndedEarly, ErrorClass, Selection, Transaction};
use crate::{FailureKind, RunResult};

impl Completer {
    /// Queues the ending, once it is known what became of the run's transaction, if it had one.
    pub(super) fn end_transaction(self: &Arc<Self>, mut completion: Completion, run: &ClaimedRun) {
        let verdict = &mut completion.ending.verdict;
        let result = if let Verdict::Reported(report) = verdict { Some(report.record.result) } else { None };
        match (run.take_transaction(), result) {
            (TransactionState::Returned(transaction), Some(RunResult::Succeeded)) => {
                return drop(self.db.spawn(self.clone().commit_success(transaction, completion)));
            }
            (
                TransactionState::Returned(transaction),
                Some(RunResult::Failed(FailureKind::Error | FailureKind::Panic)),
            ) => {
                return drop(self.db.spawn(self.clone().roll_back_failure(transaction, completion)));
            }
            (TransactionState::Failed(error), Some(RunResult::Failed(_))) => return self.interrupt(completion, error),
            (TransactionState::Returned(transaction), _) => drop(self.db.spawn(transaction.abandon())),
            (TransactionState::WithJob, Some(RunResult::Succeeded)) => *verdict = Verdict::Unreturned,
            _ => {}
        }
        self.push(completion);
    }

    /// The rollback tells a failure of the job's own from one that a broken connection caused.
    async fn roll_back_failure(self: Arc<Self>, transaction: Box<dyn Transaction>, completion: Completion) {
        // One that is merely slow waits behind a query that the job gave up on.
        match self.db.bounded(async { Ok(transaction.rollback().await) }).await {
            Ok(Err(error)) if self.db.store.classify(&error) != ErrorClass::Refused => {
                self.interrupt(completion, error.to_string());
            }
            _ => self.push(completion),
        }
    }

    async fn commit_success(self: Arc<Self>, transaction: Box<dyn Transaction>, mut completion: Completion) {
        match self.commit_together(transaction, &mut completion).await {
            Ok(Some(ended)) => self.finish(vec![completion], ended),
            // If it is the job that deleted its row in the transaction, the rollback has brought the claim back.
            Ok(None) => self.interrupt(completion, "the run had been taken over or removed".to_owned()),
            // A retry would repeat what has been committed.
            Err(error) if error.is::<EndedEarly>() => self.fail_after_all(completion, error.to_string(), false),
            Err(error) if self.db.store.classify(&error) == ErrorClass::Refused => {
                self.fail_after_all(completion, format!("the database refused its transaction: {error}"), true);
            }
            Err(error) => self.interrupt(completion, error.to_string()),
        }
    }

    /// `None` if the run's claim is gone, and nothing was committed.
    async fn commit_together(
        &self,
        mut transaction: Box<dyn Transaction>,
        completion: &mut Completion,
    ) -> store::Result<Option<Ended>> {
        let (db, ending) = (&self.db, &completion.ending);
        let written = db.bounded(async {
            transaction.reclaim(db.timeouts()).await?;
            let mut jobs = db.load(transaction.lock(Selection::Ids(&[ending.job])).await?);
            jobs.retain_mut(|job| job.end(ending, &self.pending.of(job.state.key), db.now()));
            write_back(&mut *transaction, &mut jobs).await.map(|()| jobs)
        });
        match written.await {
            Ok(jobs) if !jobs.is_empty() || completion.has_removed_itself => {
                completion.may_have_committed = true;
                db.bounded(transaction.commit()).await?;
                Ok(Some(Ended { jobs, ..Ended::default() }))
            }
            unwritten => {
                // Dropping it would leave what `reclaim` set on a connection of the program's.
                _ = db.bounded(transaction.rollback()).await;
                unwritten.map(|_| None)
            }
        }
    }

    fn fail_after_all(&self, mut completion: Completion, error: String, may_retry: bool) {
        if let (Verdict::Reported(report), Some(job)) = (&mut completion.ending.verdict, completion.claimed.take()) {
            let will_retry = may_retry && job.state.rules.would_retry(completion.ending.claim.run, &job.stored.spec);
            (report.outcome, report.kept) = (Outcome::Failed { retryable: will_retry }, None);
            (report.record.result, report.record.error) =
                (RunResult::Failed(FailureKind::Error), Some(error.as_str().into()));
            self.effects.report_failure(&job, FailureKind::Error, error, will_retry);
        }
        self.push(completion);
    }

    fn interrupt(&self, mut completion: Completion, error: String) {
        let claimed = completion.claimed.take();
        let job = claimed.as_ref().map_or("", |job| &job.row.name);
        must_see!(WARN, job = job, "the transaction of job {job:?} was interrupted, so its run is cut off: {error}");
        completion.ending.verdict = Verdict::Interrupted(error);
        self.push(completion);
    }
}
