//! Controlling stored jobs: one, a group, or all that match a query.

use std::collections::HashMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use scheduled_core::rules::{Command, superseded_name};

use super::reading::listing;
use super::{Client, Touches};
use crate::cluster::db::{Db, Written, write_back};
use crate::cluster::in_flight::ClaimedRun;
use crate::cluster::membership::Member;
use crate::cluster::record::StoredJob;
use crate::job::{StoredJobRef, job_is_gone, unknown_job};
use crate::log::must_see;
use crate::mutex::lock;
use crate::store::{JobRow, Selection, Session, store_failed};
use crate::{Error, ErrorKind, JobQuery, JobState};

/// A group's size is not known before it is locked, so its transaction gets time for this many jobs.
const LARGE_GROUP: usize = 100_000;
/// How many jobs a call such as `retry_all` changes in each transaction. Other work goes on between them.
const BULK_BATCH: usize = 500;

/// Commands with no reply, such as `JobHandle::cancel`, by their jobs' keys. Each is retried until it commits.
#[derive(Default)]
pub(crate) struct PendingCommands(Mutex<HashMap<u64, Vec<Command>>>);

impl PendingCommands {
    pub(crate) fn of(&self, key: u64) -> Vec<Command> {
        lock(&self.0).get(&key).cloned().unwrap_or_default()
    }

    pub(crate) fn is_empty(&self) -> bool {
        lock(&self.0).is_empty()
    }

    fn remove_first(&self, key: u64) {
        let mut all = lock(&self.0);
        if all.get_mut(&key).is_some_and(|commands| commands.drain(..1).count() > 0 && commands.is_empty()) {
            all.remove(&key);
        }
    }
}

impl Client {
    /// Notes which run is making a call, while that is still known: on the caller's thread.
    pub(crate) fn with_caller(&self, mut job: StoredJobRef) -> StoredJobRef {
        job.run = job.run.or_else(|| self.calling_run().map(|run| run as _));
        job
    }

    pub(crate) async fn command(&self, job: &StoredJobRef, command: &Command) -> Result<(), Error> {
        let answer = self
            .write(1, (job.clone(), command.clone()), |db, session, (job, command)| {
                Box::pin(command_one(db, session, job, command))
            })
            .await;
        if matches!(command, Command::Remove) && answer.as_ref().is_err_and(|error| error.kind() == ErrorKind::Store) {
            job.run.clone().and_then(ClaimedRun::downcast).inspect(|run| run.set_removed_itself(false));
        }
        answer
    }

    /// Gives a command that nobody awaits. Until it commits, this node's claims and endings apply it too.
    pub(crate) fn send(self: &Arc<Self>, job: StoredJobRef, command: Command) {
        let (job, is_removal) = (self.with_caller(job), matches!(command, Command::Remove));
        let key = job.key.unwrap_or_default();
        let will_be_refused = is_removal && self.db.catalog.declares(&job.name);
        let own_run = job.run.clone().and_then(ClaimedRun::downcast).filter(|run| run.key == key && !will_be_refused);
        if own_run.is_some_and(|run| run.defer(&command)) {
            return;
        }
        let mut pending = lock(&self.pending.0);
        pending.entry(key).or_default().push(command.clone());
        let (this, mut turn) = (self.clone(), self.order.enter(Touches::Changes(vec![job.name.clone()])));
        drop(pending);
        drop(self.db.spawn(async move {
            turn.wait_without_limit().await;
            loop {
                match this.command(&job, &command).await {
                    Err(error) if error.kind() == ErrorKind::Store && !this.is_closed.load(Ordering::Acquire) => {
                        turn.report_failure();
                        this.db.back_off(error.into()).await;
                        continue;
                    }
                    Err(error) if error.kind() != ErrorKind::UnknownJob => {
                        must_see!(WARN, "a command to job {:?} failed: {error}", job.name);
                    }
                    _ => {}
                }
                break this.pending.remove_first(key);
            }
        }));
    }

    /// Nodes that run the job stop once they see that the program has committed.
    pub(crate) async fn remove_through(&self, session: &mut dyn Session, job: &StoredJobRef) -> Result<(), Error> {
        let ((), jobs) = command_one(&self.db, session, job, &Command::Remove).await?;
        self.db.notify_if_urgent(session, &jobs).await.map_err(store_failed)
    }

    /// Returns how many jobs it applied to.
    pub(crate) async fn command_group(&self, group: String, command: Command) -> Result<usize, Error> {
        let counted = self.write(LARGE_GROUP, (group, command), |db, session, (group, command)| {
            Box::pin(async move {
                let jobs = db.load(session.lock(Selection::Group(group)).await?);
                jobs.iter().try_for_each(StoredJob::check_format)?;
                command_many(session, jobs, command).await
            })
        });
        counted.await
    }

    /// Returns how many jobs it applied to. Each batch commits by itself.
    pub(crate) async fn command_all(&self, query: JobQuery, command: Command) -> Result<usize, Error> {
        let mut listing = listing(&query, 0, BULK_BATCH);
        if matches!(command, Command::Retry) {
            listing.status.get_or_insert("failed");
        }
        let (call, mut after, mut count) = (Arc::new((query, command)), 0, 0);
        loop {
            let rows = self.read(self.db.store.read(Selection::Matching { listing: &listing, after })).await?;
            let Some(last) = rows.last() else { return Ok(count) };
            after = last.id;
            let ids: Vec<i64> = rows.iter().filter(|row| !row.is_newer()).map(|row| row.id).collect();
            let counted = self.write(ids.len(), (ids, call.clone()), |db, session, (ids, call)| {
                Box::pin(async move {
                    let mut jobs = db.load(session.lock(Selection::Ids(ids)).await?);
                    // It may have changed since it was read.
                    jobs.retain(|job| {
                        let (state, progress) = (JobState::of(&job.state.rules, &job.stored.spec), &job.row.progress);
                        job.problem.is_some()
                            || call.0.admits_state(state, progress.failing, progress.last_error.as_deref())
                    });
                    command_many(session, jobs, &call.1).await
                })
            });
            count += counted.await?;
        }
    }
}

async fn command_one(db: &Db, session: &mut dyn Session, target: &StoredJobRef, command: &Command) -> Written<()> {
    let mut job = find(db, target, session.lock(Selection::Names(&names(target))).await?)?;
    job.check_format()?;
    let refusal = match command {
        Command::Remove
            if job.row.definition.task.is_none() && is_declared(&job.row, &Member::all(session.nodes().await?)) =>
        {
            Some("is annotated, and a live node declares it, so it would come back; `pause` it instead")
        }
        Command::RunNow if !Member::all(session.nodes().await?).iter().any(|node| node.has_code_for(&job.row)) => {
            Some("cannot run now: no live node has its code, or all have it turned off")
        }
        _ => None,
    };
    if let Some(why) = refusal {
        return Err(Error::new(ErrorKind::Refused, format!("job {:?} {why}", target.name)).into());
    }
    job.apply(command)?;
    let caller = target.run.clone().and_then(ClaimedRun::downcast).filter(|run| job.state.run_of(&run.claim).is_some());
    caller.filter(|_| job.changed.is_removed).inspect(|run| run.set_removed_itself(true));
    let mut jobs = vec![job];
    Ok(write_back(session, &mut jobs).await.map(|()| ((), jobs))?)
}

/// Passes over the jobs that the command does not apply to. A declared job is not removed, since it would come back.
async fn command_many(session: &mut dyn Session, mut jobs: Vec<StoredJob>, command: &Command) -> Written<usize> {
    if matches!(command, Command::Remove) {
        let members = Member::all(session.nodes().await?);
        jobs.retain(|job| !is_declared(&job.row, &members));
    }
    jobs.retain_mut(|job| {
        (job.problem.is_some() || command.applies_in_bulk(&job.state.rules)) && job.apply(command).is_ok()
    });
    Ok(write_back(session, &mut jobs).await.map(|()| (jobs.len(), jobs))?)
}

/// The names that the job may have. A handle's job has another if it failed and a newer one took its name.
pub(super) fn names(job: &StoredJobRef) -> Vec<String> {
    [job.name.to_string()].into_iter().chain(job.key.map(|key| superseded_name(&job.name, key))).collect()
}

/// The job, among the rows that have its [`names`].
pub(super) fn find(db: &Db, job: &StoredJobRef, rows: Vec<JobRow>) -> Result<StoredJob, Error> {
    let found = db.load(rows).into_iter().find(|found| job.key.is_none_or(|key| key == found.state.key));
    found.ok_or_else(|| if job.key.is_some() { job_is_gone() } else { unknown_job(&job.name) })
}

fn is_declared(job: &JobRow, members: &[Member]) -> bool {
    job.definition.task.is_none() && members.iter().any(|member| member.has_code_for(job))
}
