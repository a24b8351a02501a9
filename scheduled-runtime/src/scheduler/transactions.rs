//! What `scheduled-sql` needs to share a transaction with a job or with the program. Programs need nothing here.

use std::fmt;
use std::sync::Arc;

use super::stored::JobRef;
pub use crate::cluster::JobTransaction;
use crate::declare::{StoreCheck, StoreNeed};
use crate::job::Target;
use crate::store::{Session, Store};
use crate::{Error, ErrorKind, Job, JobHandle, ParameterSetup, Scheduler};

/// Has `start` and `add` refuse the function's jobs, unless they go into a store that passes `check`.
pub fn require_store(setup: &mut ParameterSetup<'_>, check: StoreCheck) {
    setup.store_need = StoreNeed(Some(check));
}

/// The scheduler's store, if it has one.
#[must_use]
pub fn store_of(scheduler: &Scheduler) -> Option<Arc<dyn Store>> {
    Some(scheduler.node()?.store().clone())
}

/// Adds a task job through a transaction that the program commits.
///
/// # Errors
///
/// Those of [`Scheduler::add`], or the job is not one that is stored.
pub async fn add_through(scheduler: &Scheduler, session: &mut dyn Session, job: Job) -> Result<JobHandle, Error> {
    let job = scheduler.check(job)?;
    let client = &scheduler.node_for(&job).ok_or_else(|| cannot_join("only task jobs are stored"))?.client;
    let new = client.prepare(job)?;
    let name = new.name.clone();
    Ok(JobHandle::stored(scheduler.clone(), name, client.add_through(session, new).await?))
}

/// Removes a stored job through a transaction that the program commits. `owner` is given if it is a job's.
///
/// # Errors
///
/// Those of [`Scheduler::remove`], the job is in memory, or the transaction is its own.
pub async fn remove_through(
    scheduler: &Scheduler,
    session: &mut dyn Session,
    owner: Option<&JobTransaction>,
    name: &str,
) -> Result<(), Error> {
    if owner.is_some_and(|owner| *owner.job == *name) {
        return Err(cannot_join("it is the job's own, whose run must still be recorded; call `cx.handle().cancel()`"));
    }
    match scheduler.locate(Target::Name(name)) {
        JobRef::Stored(node, job) => node.client.remove_through(session, &job).await,
        JobRef::Memory => Err(cannot_join(format!("job {name:?} is not stored"))),
    }
}

/// The error of a call that cannot be made through the program's transaction.
pub fn cannot_join(why: impl fmt::Display) -> Error {
    Error::new(ErrorKind::Refused, format!("the call cannot join the transaction: {why}"))
}
