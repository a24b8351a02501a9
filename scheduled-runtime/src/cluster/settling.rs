//! Committing or rolling back the transaction that a run has borrowed.

use std::sync::Arc;

use scheduled_core::rules::Outcome;

use super::ending::{Ending, Verdict};
use super::job::StoredJob;
use super::store::{self, EndedEarly, ErrorClass, Selection, Timeouts, Transaction};
use super::ticket::Loan;
use super::{Node, Ticket};
use crate::log::must_see;
use crate::{FailureKind, RunResult};

impl Node {
    /// Passes an attempt's ending on to be written, once it is known what became of its transaction.
    pub(super) fn finish(&self, mut ending: Ending, ticket: Arc<Ticket>, job: Box<StoredJob>) {
        let loan = ending.ticket.insert(ticket).take_loan();
        let result = if let Verdict::Reported(report) = &ending.verdict { Some(report.record.result) } else { None };
        match (loan, result) {
            (Loan::Returned(transaction), Some(RunResult::Succeeded)) => {
                return drop(self.spawn(self.clone().commit_with_job(transaction, ending, job)));
            }
            (Loan::Returned(transaction), Some(RunResult::Failed(FailureKind::Error | FailureKind::Panic))) => {
                return drop(self.spawn(self.clone().roll_back_failure(transaction, ending, job)));
            }
            (Loan::Failed(error), Some(RunResult::Failed(_))) => return self.interrupt(ending, error),
            (Loan::Returned(transaction), _) => drop(self.spawn(transaction.abandon())),
            (Loan::WithJob, Some(RunResult::Succeeded)) => ending.verdict = Verdict::Unreturned,
            _ => {}
        }
        self.endings.push(ending, Some(job));
    }

    /// The rollback tells a failure of the job's own from one that a broken connection caused.
    async fn roll_back_failure(self, transaction: Box<dyn Transaction>, ending: Ending, job: Box<StoredJob>) {
        // One that is merely slow waits behind a query that the job gave up on.
        match self.bounded(async { Ok(transaction.rollback().await) }).await {
            Ok(Err(error)) if self.store.classify(&error) != ErrorClass::Refused => {
                self.interrupt(ending, error.to_string());
            }
            _ => self.endings.push(ending, Some(job)),
        }
    }

    async fn commit_with_job(self, transaction: Box<dyn Transaction>, ending: Ending, job: Box<StoredJob>) {
        match self.commit_together(transaction, &ending).await {
            // If it is the job that deleted its row, the rollback has brought the claim back.
            Ok(jobs) if jobs.is_empty() => self.interrupt(ending, "the run had been taken over or removed".to_owned()),
            Ok(jobs) => {
                self.carry_out(jobs);
                self.endings.close(1);
            }
            // A retry would repeat what has been committed.
            Err(error) if error.is::<EndedEarly>() => self.fail_after_all(ending, &job, error.to_string(), false),
            Err(error) if self.store.classify(&error) == ErrorClass::Refused => {
                self.fail_after_all(ending, &job, format!("the database refused its transaction: {error}"), true);
            }
            Err(error) => self.interrupt(ending, error.to_string()),
        }
    }

    /// The job's writes and its completion commit together. If its claim is gone, neither does.
    async fn commit_together(
        &self,
        mut transaction: Box<dyn Transaction>,
        ending: &Ending,
    ) -> store::Result<Vec<StoredJob>> {
        let written = self.bounded(async {
            transaction.reclaim(Timeouts::of(self.settings.lease)).await?;
            let mut jobs = self.load_all(transaction.lock(Selection::Ids(&[ending.job])).await?);
            jobs.retain_mut(|job| job.end(ending, self));
            self.write_back(&mut *transaction, &mut jobs).await.map(|()| jobs)
        });
        match written.await {
            Ok(jobs) if !jobs.is_empty() => self.bounded(transaction.commit()).await.map(|()| jobs),
            unwritten => {
                // Dropping it would leave what `take_over` set on a connection of the program's.
                _ = self.bounded(transaction.rollback()).await;
                unwritten
            }
        }
    }

    fn fail_after_all(&self, mut ending: Ending, job: &StoredJob, error: String, may_retry: bool) {
        let Verdict::Reported(report) = &mut ending.verdict else { unreachable!("the attempt succeeded") };
        let will_retry = may_retry && job.plan.spec.retries_after(report.record.attempt);
        (report.outcome, report.kept) = (Outcome::Failed { retryable: will_retry }, None);
        report.record.result = RunResult::Failed(FailureKind::Error);
        report.record.error = Some(error.as_str().into());
        self.report_failure(job, FailureKind::Error, error, will_retry);
        self.endings.push(ending, None);
    }

    fn interrupt(&self, mut ending: Ending, error: String) {
        let job = ending.ticket.as_ref().map_or("", |ticket| &ticket.name);
        must_see!(WARN, job = job, "the transaction of job {job:?} was interrupted, so its run is cut off: {error}");
        ending.verdict = Verdict::Interrupted(error);
        self.endings.push(ending, None);
    }
}
