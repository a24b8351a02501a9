//! Calls that join a transaction of the program's.

use std::fmt;
use std::sync::Arc;

use super::{JobTransaction, Session, Store};
use crate::job::Target;
use crate::{Error, ErrorKind, Job, JobHandle, Scheduler};

/// The scheduler's store, if it has one.
#[must_use]
pub fn store_of(scheduler: &Scheduler) -> Option<Arc<dyn Store>> {
    Some(scheduler.node()?.store.clone())
}

/// Adds a task job through a transaction that the program commits.
///
/// # Errors
///
/// Those of [`Scheduler::add`], or the job is not one that is stored.
pub async fn add_through(scheduler: &Scheduler, session: &mut dyn Session, job: Job) -> Result<JobHandle, Error> {
    let job = scheduler.check(job)?;
    let node = scheduler.node_for(&job).ok_or_else(|| cannot_join("only task jobs are stored"))?;
    node.add_through(session, job).await
}

/// Removes a stored job through a transaction that the program commits. `lending` is given if it is a job's.
///
/// # Errors
///
/// Those of [`Scheduler::remove`], the job is in memory, or the transaction is its own.
pub async fn remove_through(
    scheduler: &Scheduler,
    session: &mut dyn Session,
    lending: Option<&JobTransaction>,
    name: &str,
) -> Result<(), Error> {
    if lending.is_some_and(|lending| *lending.ticket.name == *name) {
        return Err(cannot_join("it is the job's own, whose run must still be recorded; call `cx.handle().cancel()`"));
    }
    let stored = scheduler.address_in_store(Target::Name(name));
    let (node, address) = stored.ok_or_else(|| cannot_join(format!("job {name:?} is not stored")))?;
    node.remove_through(session, &address).await
}

/// The error of a call that cannot be made through the program's transaction.
pub fn cannot_join(why: impl fmt::Display) -> Error {
    Error::new(ErrorKind::Refused, format!("the call cannot join the transaction: {why}"))
}
