//! The transaction that the scheduler lends to a job.

use std::fmt;
use std::sync::Arc;

use super::Transaction;
use crate::cluster::ticket::Loan;
use crate::cluster::{Ticket, lock};
use crate::declare::{NOT_STORED, StoreCheck, StoreNeed};
use crate::{JobContext, ParameterSetup};

/// Has `start` and `add` refuse the function's jobs, unless they go into a store that passes `check`.
pub fn require_store(setup: &mut ParameterSetup<'_>, check: StoreCheck) {
    setup.store_need = StoreNeed(Some(check));
}

/// A promise that an attempt's completion commits in a transaction that its job is using.
#[derive(Clone, Debug)]
pub struct JobTransaction {
    pub(super) ticket: Arc<Ticket>,
}

impl JobTransaction {
    /// From now on the attempt cannot succeed unless [`give_back`](Self::give_back) is called before it ends.
    ///
    /// # Errors
    ///
    /// The job is not stored, or the attempt has a transaction already.
    pub fn begin(cx: &JobContext) -> super::Result<Self> {
        let ticket = cx.0.plan.code.label().stored.as_ref().map(Ticket::of).ok_or(NOT_STORED)?;
        match &mut *lock(&ticket.loan) {
            loan @ Loan::None => *loan = Loan::WithJob,
            _ => return Err("a run has one transaction, and this one has taken it already".into()),
        }
        Ok(Self { ticket })
    }

    /// The transaction could not begin. That is not the job's fault, so the run is cut off rather than failed.
    pub fn fail(&self, error: &dyn std::error::Error) {
        *lock(&self.ticket.loan) = Loan::Failed(error.to_string());
    }

    /// Hands the transaction over, or `None` if it never began. It commits if the attempt succeeds.
    pub fn give_back(&self, transaction: Option<Box<dyn Transaction>>) {
        if let loan @ Loan::WithJob = &mut *lock(&self.ticket.loan) {
            *loan = transaction.map_or(Loan::None, Loan::Returned);
        }
    }
}

/// A job's transaction ended while the job still had it.
#[derive(Debug)]
pub struct EndedEarly;

impl fmt::Display for EndedEarly {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            "its transaction ended before the job did, so only some of its writes may have been committed; return the \
             error of a query that fails, as in a deadlock, and run no statement that commits",
        )
    }
}

impl std::error::Error for EndedEarly {}
