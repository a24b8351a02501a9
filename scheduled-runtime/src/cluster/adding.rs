//! Adding task jobs.

use std::collections::{BTreeMap, HashSet};

use scheduled_core::rules::State;

use super::job::{Cause, StoredJob, new_key};
use super::plan::define;
use super::store::{self, JobRow, Session};
use super::transacting::{Attempt, Refusal};
use super::{Node, store_failed};
use crate::job::Checked;
use crate::job::TaskCall;
use crate::job::{annotated_name, name_taken, never_runs};
use crate::{Error, ErrorKind, IfExists, JobHandle, Reply, Schedule};

/// Jobs to add, in the order of their names, so that two calls cannot deadlock.
type Additions = BTreeMap<String, (JobRow, IfExists)>;

impl Node {
    pub(crate) fn add(&self, job: &Checked) -> Reply<JobHandle> {
        let additions = self.additions(std::slice::from_ref(job));
        self.reply(|node| async move {
            node.transact(1, additions?, |node, session, job| Box::pin(node.store_job(session, job))).await
        })
    }

    /// The jobs that stay in memory are added once the others have committed.
    pub(crate) fn add_all(&self, jobs: Vec<Checked>) -> Reply<()> {
        let (stored, local): (Vec<_>, Vec<_>) =
            jobs.into_iter().partition(|job| self.scheduler.node_for(job).is_some());
        let admitted = self.scheduler.with_engine(|engine, now| engine.admits_all(&local, now));
        let additions = admitted.and_then(|()| self.additions(&stored));
        self.reply(|node| async move {
            let additions = additions?;
            let count = additions.len();
            node.transact(count, additions, |node, session, jobs| Box::pin(node.store_jobs(session, jobs))).await?;
            node.scheduler.add_all_in_memory(local)
        })
    }

    /// Nothing is announced, since the program may yet roll back.
    pub(super) async fn add_through(&self, session: &mut dyn Session, job: Checked) -> Result<JobHandle, Error> {
        let additions = self.additions(&[job])?;
        let (handle, jobs) = self.store_job(session, &additions).await.map_err(Refusal::into_error)?;
        self.hint_if_urgent(session, &jobs).await.map_err(store_failed)?;
        Ok(handle)
    }

    fn additions(&self, jobs: &[Checked]) -> Result<Additions, Error> {
        // A run that shutdown is waiting for may still store the job that follows it.
        if *self.has_left.borrow() {
            return Err(Error::shut_down());
        }
        let mut additions = Additions::new();
        for job in jobs {
            let row = self.row_of(job)?;
            match (additions.contains_key(&row.name), job.if_exists) {
                (true, IfExists::Fail) => return Err(name_taken(&row.name)),
                (true, IfExists::Keep) => {}
                _ => _ = additions.insert(row.name.clone(), (row, job.if_exists)),
            }
        }
        Ok(additions)
    }

    fn row_of(&self, job: &Checked) -> Result<JobRow, Error> {
        let TaskCall { name: task, payload } = job.code.label().task.as_ref().expect("only task jobs are stored");
        if job.code.label().on_error.is_some() {
            let why = "`on_error` is code, so it cannot be stored; use the builder's `error_handler`, or `Scope::Node`";
            return Err(Error::new(ErrorKind::Invalid, why));
        }
        let config = &self.scheduler.0.config;
        config.find_pool(job.spec.options().pool.as_deref())?;
        check_storable(job.spec.triggers())?;
        let (spec, now, zone) = (&job.spec, super::time::moment(self.now()), &config.zone);
        let env = scheduled_core::rules::Env { spec, now, zone, misfire_threshold: config.misfire_threshold, seed: 0 };
        if !State::would_run(&env) {
            return Err(never_runs());
        }
        let unnamed = || format!("{}#{:016x}", &task[..task.floor_char_boundary(200)], new_key());
        let name = job.code.label().name.as_deref().map_or_else(unnamed, str::to_owned);
        if self.scheduler.read_engine(|engine| engine.directory.owns(&name)) {
            return Err(Error::new(
                ErrorKind::NameTaken,
                format!("the name {name:?} belongs to a job of this process"),
            ));
        }
        let definition = define(spec, self.scheduler.0.declarations.task(task));
        Ok(JobRow { name, definition, payload: Some(payload.to_string()), ..JobRow::default() })
    }

    async fn store_job(&self, session: &mut dyn Session, addition: &Additions) -> Attempt<JobHandle> {
        let ((), jobs) = self.store_jobs(session, addition).await?;
        Ok((self.handle(jobs[0].ticket()), jobs))
    }

    async fn store_jobs(&self, session: &mut dyn Session, additions: &Additions) -> Attempt<()> {
        let new = additions.values().map(|(row, _)| self.new_job(row.clone())).collect();
        let (inserted, existing) = self.insert(session, new).await?;
        let mut replaced = Vec::new();
        for row in existing {
            let Some((new, if_exists)) = additions.get(&row.name) else { continue };
            let mut job = StoredJob::load(row, self, self.now());
            let is_annotated = job.row.definition.task.is_none();
            match if_exists {
                IfExists::Keep => {}
                _ if is_annotated => return Err(annotated_name(&new.name).into()),
                IfExists::Fail if !job.has_ended() => return Err(name_taken(&new.name).into()),
                _ => job.check_format().map(|()| job.replace(new, self))?,
            }
            replaced.push(job);
        }
        self.write_back(session, &mut replaced).await?;
        replaced.extend(inserted);
        Ok(((), replaced))
    }

    pub(super) fn new_job(&self, row: JobRow) -> StoredJob {
        StoredJob::load(row, self, self.now())
    }

    /// Returns the jobs that were inserted, and the locked rows that hold the other names.
    pub(super) async fn insert(
        &self,
        session: &mut dyn Session,
        mut jobs: Vec<StoredJob>,
    ) -> store::Result<(Vec<StoredJob>, Vec<JobRow>)> {
        let row = |job: &mut StoredJob| {
            let (progress, payload) = (job.progress(self), job.row.payload.take());
            JobRow { progress, payload, ..job.row.clone() }
        };
        let existing = session.insert(&jobs.iter_mut().map(row).collect::<Vec<_>>()).await?;
        let taken: HashSet<&str> = existing.iter().map(|row| row.name.as_str()).collect();
        jobs.retain(|job| !taken.contains(job.row.name.as_str()));
        Ok((jobs, existing))
    }
}

impl StoredJob {
    fn replace(&mut self, new: &JobRow, node: &Node) {
        if self.has_ended() {
            // It is another job, which the old one's handles must not reach.
            (self.memory.key, self.changed.kept) = (0, Some(String::new()));
            (self.row.progress.failing, self.row.progress.last_error) = (false, None);
        }
        *self.definition_mut() = new.definition.clone();
        self.changed.payload.clone_from(&new.payload);
        self.row.progress.state = None;
        self.settle(node, Cause::Replacement);
    }
}

pub(super) fn check_storable(triggers: &[Schedule]) -> Result<(), Error> {
    if triggers.iter().any(Schedule::is_custom) {
        let why = "a custom trigger lives in code, so it cannot be stored; use one from the `trigger` module";
        return Err(Error::new(ErrorKind::Invalid, why));
    }
    Ok(())
}
